"""OpenLDAP, django-cas-server and oidc-provider on loopback, as `.ci/sign-in-servers` unpacks them.

Every user has the password of the domain's users. CAS and OpenID Connect read theirs from a file for each
request, so a test changes them by changing `server.users`.
"""

import base64
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.driving import eventually
from tests.servers.domain import PASSWORD
from tests.servers.ftp_certificate import make_certificate
from tests.servers.ports import own_port

SUFFIX = "dc=school,dc=test"
ROOT = f"cn=root,{SUFFIX}"
CLIENT, CLIENT_SECRET = "xunmi", "a secret of the client"

_SLAPD = """
{schemas}
modulepath {root}/usr/lib/ldap
moduleload back_mdb
moduleload ppolicy
pidfile {folder}/pid
allow bind_anon_dn
{tls}
database mdb
suffix "{suffix}"
rootdn "{admin}"
rootpw {password}
directory {folder}
dbnosync
overlay ppolicy
"""


def unpacked():
    if "XUNMI_TEST_SIGN_IN_SERVERS" not in os.environ:
        pytest.skip("XUNMI_TEST_SIGN_IN_SERVERS does not name the folder that .ci/sign-in-servers has filled")
    return Path(os.environ["XUNMI_TEST_SIGN_IN_SERVERS"])


@contextmanager
def _running(command, port, log, **options):
    def listens():
        assert process.poll() is None, log.read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with log.open("w") as sink, subprocess.Popen(command, stdout=sink, stderr=sink, **options) as process:
        try:
            eventually(listens)
            yield process
        finally:
            process.kill()


class Editor:
    """Changes a directory through `ldapmodify`."""

    def __init__(self, address, authority, name):
        self.address, self.authority, self._name = address, authority, name
        # OpenLDAP then lets its root account set what is otherwise the server's to set.
        self._options = ("-e", "relax") if name == ROOT else ()

    def apply(self, *changes):
        done = subprocess.run(
            ["ldapmodify", "-x", *self._options, "-H", self.address, "-D", self._name, "-w", PASSWORD],
            input="\n".join(changes),
            env=os.environ | {"LDAPTLS_CACERT": str(self.authority)},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr


def _lines(name, values):
    values = values if isinstance(values, list) else [values]
    packed = (value if isinstance(value, bytes) else str(value).encode() for value in values)
    return "".join(f"{name}:: {base64.b64encode(value).decode()}\n" for value in packed)


def added(dn, **attributes):
    return _lines("dn", dn) + "changetype: add\n" + "".join(_lines(*each) for each in attributes.items())


def changed(dn, **attributes):
    parts = (f"replace: {name}\n{_lines(name, values)}-\n" for name, values in attributes.items())
    return _lines("dn", dn) + "changetype: modify\n" + "".join(parts)


def renamed(dn, rdn):
    return f"{_lines('dn', dn)}changetype: modrdn\nnewrdn: {rdn}\ndeleteoldrdn: 1\n"


def deleted(dn):
    return _lines("dn", dn) + "changetype: delete\n"


def user_dn(name):
    return f"uid={name},ou=people,{SUFFIX}"


def group_dn(name, unit="groups"):
    return f"cn={name.replace(',', chr(92) + ',')},ou={unit},{SUFFIX}"


def ldap_user(name, classes=(), **attributes):
    classes = ["inetOrgPerson", *classes]
    return added(
        user_dn(name), objectClass=classes, uid=name, cn=name, sn=name, userPassword=PASSWORD, **attributes
    )


def ldap_group(name, *members, unit="groups"):
    """Each has the root account too, since a group cannot be empty."""
    return added(group_dn(name, unit), objectClass="groupOfNames", cn=name, member=[ROOT, *members])


@contextmanager
def slapd(folder, *, tls=True):
    """`address` is for ldaps, and `plain` for StartTLS. It takes an empty password for anonymous."""
    root, plain, secure = unpacked() / "slapd", own_port("127.0.0.1"), own_port("127.0.0.1")
    pem = make_certificate(folder).file
    schemas = (
        f"include {root}/etc/ldap/schema/{name}.schema" for name in ("core", "cosine", "inetorgperson", "nis")
    )
    (folder / "slapd.conf").write_text(
        _SLAPD.format(
            schemas="\n".join(schemas),
            root=root,
            folder=folder,
            tls=f"TLSCertificateFile {pem}\nTLSCertificateKeyFile {pem}" * tls,
            suffix=SUFFIX,
            admin=ROOT,
            password=PASSWORD,
        )
    )
    addresses = f"ldap://127.0.0.1:{plain}", f"ldaps://127.0.0.1:{secure}"
    command = [
        root / "usr/sbin/slapd",
        "-d",
        "stats",
        "-f",
        folder / "slapd.conf",
        "-h",
        " ".join(addresses[: 1 + tls]),
    ]
    libraries = {"LD_LIBRARY_PATH": str(next(root.rglob("libslapi*")).parent)}
    with _running(command, plain, folder / "log", env=os.environ | libraries) as process:
        server = Editor(addresses[tls], pem, ROOT)
        server.plain = addresses[0]
        server.binds = lambda dn: (folder / "log").read_text().count(f'BIND dn="{dn}" method')
        server.hanging = lambda: _stopped(process)
        units = (
            added(f"ou={name},{SUFFIX}", objectClass="organizationalUnit", ou=name)
            for name in ("people", "groups", "other")
        )
        top = added(SUFFIX, objectClass=["dcObject", "organization"], dc="school", o="school")
        server.apply(top, *units, ldap_user("reader"))
        yield server


@contextmanager
def _stopped(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Users:
    """`users[name] = attributes` adds or changes one, and None disables them."""

    def __init__(self, file):
        self.file, self._all = file, {}
        file.write_text("{}")

    def __setitem__(self, name, attributes):
        self._all[name] = attributes
        (draft := self.file.with_suffix(".new")).write_text(json.dumps(self._all))
        draft.replace(self.file)


@contextmanager
def cas_server(folder):
    port, users = own_port("127.0.0.1"), Users(folder / "users.json")
    command = [sys.executable, Path(__file__).with_name("cas_site.py"), str(port), PASSWORD]
    with _running(
        command,
        port,
        folder / "log",
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(unpacked() / "cas"), "PYTHONSAFEPATH": "1"},
    ) as process:
        process.users, process.address = users, f"http://127.0.0.1:{port}/cas"
        yield process


@contextmanager
def oidc_server(folder, callbacks):
    """The client `CLIENT` gets refresh tokens, each good for one use. The client "brief" gets none."""
    port, users = own_port("127.0.0.1"), Users(folder / "users.json")
    script, library = (
        Path(__file__).with_name("oidc_site.mjs"),
        unpacked() / "oidc/node_modules/oidc-provider/lib/index.js",
    )
    command = ["node", script, library, str(port), CLIENT_SECRET, *callbacks]
    with _running(command, port, folder / "log", cwd=folder) as process:
        process.users, process.address = users, f"http://127.0.0.1:{port}"
        yield process
