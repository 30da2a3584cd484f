"""vsftpd, ProFTPD and Pure-FTPd on loopback, as `.ci/ftp-servers` unpacks them.

Each serves `root` to anonymous as an unprivileged user, who must be able to reach it: take it from
`public_folder`, since pytest's `tmp_path` is private. The daemons chroot, so root must start them.
"""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.patience import PATIENT
from tests.servers.ports import own_port

#: An account on ProFTPD and Pure-FTPd, whose home is `root`. vsftpd would need PAM.
USER, PASSWORD = "li", "open sesame"
PASSWORD_HASH = (
    "$6$xunmi$Ech2Xq2cKW3wsABP7hmjQDOePuPTu7iZ0jfMncEPVv/sKc6O1CEMdWs2xnNd1yT1nxF6LUsXyk5KKu2S93a8X."
)


@dataclass(frozen=True)
class Daemon:
    url: str
    port: int


@contextmanager
def public_folder():
    """A temporary folder that everybody can read."""
    with tempfile.TemporaryDirectory(prefix="ftpd-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@contextmanager
def vsftpd(root, *, certificate=None, environment=None, **settings):
    """`settings` are lines of vsftpd.conf, such as `max_per_ip=2`. A certificate makes TLS compulsory."""
    program = _find("vsftpd")
    with public_folder() as folder:
        (folder / "empty").mkdir()
        options = {
            "listen": "YES",
            "listen_address": "127.0.0.1",
            "anonymous_enable": "YES",
            "secure_chroot_dir": folder / "empty",
            "seccomp_sandbox": "NO",
            "isolate": "NO",
            "isolate_network": "NO",
        }
        if certificate:
            options["rsa_cert_file"] = certificate.file
            for switch in ("ssl_enable", "allow_anon_ssl", "force_anon_logins_ssl", "force_anon_data_ssl"):
                options[switch] = "YES"

        def command(port):
            lines = {**options, "listen_port": port, **settings}
            (folder / "conf").write_text("".join(f"{name}={value}\n" for name, value in lines.items()))
            return [program, folder / "conf"]

        with _run(command, folder, _accounts(program, folder, root) | (environment or {})) as daemon:
            yield daemon


@contextmanager
def proftpd(root, *, certificate=None, directives=""):
    """`directives` are further lines of proftpd.conf."""
    program = _find("proftpd")
    modules = program.parents[1] / "lib" / "proftpd"
    tls = (
        f"LoadModule mod_tls.c\nTLSEngine on\nTLSRequired on\nTLSRSACertificateFile {certificate.file}"
        if certificate
        else ""
    )
    with public_folder() as folder:

        def command(port):
            (folder / "conf").write_text(f"""
                ModulePath {modules}
                {tls}
                DefaultAddress 127.0.0.1
                SocketBindTight on
                Port {port}
                UseIPv6 off
                UseReverseDNS off
                WtmpLog off
                DelayTable none
                ControlsEngine off
                PidFile {folder}/pid
                ScoreboardFile {folder}/scoreboard
                User nobody
                Group nogroup
                RequireValidShell off
                UseFtpUsers off
                AuthOrder mod_auth_unix.c
                {directives}
                <Anonymous {root}>
                    User nobody
                    Group nogroup
                    UserAlias anonymous nobody
                </Anonymous>
            """)
            return [program, "--nodaemon", "--config", folder / "conf"]

        with _run(command, folder, _accounts(program, folder, root)) as daemon:
            yield daemon


@contextmanager
def pure_ftpd(root, *, certificate=None, arguments=()):
    """`arguments` are further switches, such as `("-L", "50:8")`."""
    program = _find("pure-ftpd")
    tls = ["--tls", "3", "--certfile", certificate.file] if certificate else []
    with public_folder() as folder:

        def command(port):
            quiet = ["--dontresolve", "--syslogfacility", "none", "--pidfile", folder / "pid"]
            return [program, "--bind", f"127.0.0.1,{port}", "--login", "unix", *quiet, *tls, *arguments]

        with _run(command, folder, _accounts(program, folder, root)) as daemon:
            yield daemon


def _find(name):
    unpacked = os.environ.get("XUNMI_TEST_FTP_SERVERS")
    if not unpacked:
        pytest.skip("XUNMI_TEST_FTP_SERVERS does not name a folder made by .ci/ftp-servers")
    if os.geteuid() != 0:
        pytest.skip(f"{name} must be started by root")
    return Path(unpacked).resolve() / "usr" / "sbin" / name


def _accounts(program, folder, root):
    """An environment in which the accounts "ftp" and `USER` exist, and have `root` as their home."""
    (folder / "passwd").write_text(
        "nobody:x:65534:65534::/:/bin/sh\n"
        f"ftp:x:65533:65534::{root}:/bin/sh\n"
        f"{USER}:{PASSWORD_HASH}:65532:65534::{root}:/bin/sh\n"
    )
    return {
        "LD_PRELOAD": next(program.parents[1].glob("lib/*/libnss_wrapper.so")),
        "NSS_WRAPPER_PASSWD": folder / "passwd",
        "NSS_WRAPPER_GROUP": "/etc/group",
    }


@contextmanager
def _run(command, folder, environment):
    with run_daemon(command, folder, environment) as (port, _):
        yield Daemon(f"ftp://127.0.0.1:{port}/", port)


@contextmanager
def run_daemon(command, folder, environment, port=None):
    """Yields its port and the id of its process."""
    port = port or own_port("127.0.0.1")
    with open(folder / "log", "ab") as log:
        process = subprocess.Popen(
            command(port),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**os.environ, **environment},
            start_new_session=True,
        )
    try:
        if not _listens(process):
            raise RuntimeError(f"{process.args[0]} did not start: {(folder / 'log').read_text()}")
        yield port, process.pid
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _listens(process):
    # A trial connection would count against the server's limit.
    deadline = time.monotonic() + PATIENT
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(psutil.Error):
            if any(
                c.status == psutil.CONN_LISTEN for c in psutil.Process(process.pid).net_connections("tcp")
            ):
                return True
        time.sleep(0.01)
    return False
