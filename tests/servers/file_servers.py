"""Samba's smbd and OpenSSH's sshd on loopback, each with settings and accounts of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.servers.ftp_daemons import PASSWORD, PASSWORD_HASH, run_daemon

UID, GID = 65532, 65531
"""Of the account li, and of its group staff."""


@dataclass
class FileServer:
    scheme: str
    folder: Path
    port: int
    pid: int

    @property
    def files(self):
        return self.folder / "files"

    def address(self, path, login=f"li:{PASSWORD}@"):
        return f"{self.scheme}://{login}127.0.0.1:{self.port}/{str(path).lstrip('/')}"

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def smbclient(self, commands):
        options = ("-U", f"li%{PASSWORD}", "-p", self.port, "-s", self.folder / "smb.conf")
        _run("smbclient", "//127.0.0.1/files", *options, "-c", commands)

    def sharesec(self, share, *arguments):
        _run("sharesec", share, *arguments, "-s", self.folder / "smb.conf")

    def map_group(self, gid, sid):
        """Samba then shows that SID for the group."""
        names = f"unixgroup={gid}", f"ntgroup=group{gid}", f"sid={sid}"
        _run("net", "groupmap", "add", *names, "-s", self.folder / "smb.conf")

    def hang_up(self):
        """On every client."""
        for child in psutil.Process(self.pid).children(recursive=True):
            with suppress(psutil.Error):
                if child.name() in ("smbd", "sshd", "sshd-session"):
                    child.kill()


@contextmanager
def server_folder():
    """Unlike pytest's own, it can be entered by the servers' accounts."""
    with tempfile.TemporaryDirectory(prefix="xunmi-") as scratch:
        (folder := Path(scratch)).chmod(0o755)
        (folder / "files").mkdir()
        os.chown(folder / "files", UID, GID)
        yield folder


@contextmanager
def smbd(folder, settings="", shares="", port=None):
    """It has the share "files" and the user li. Without its helpers, it tells no share's permissions."""
    program, environment = _program("smbd"), _accounts(folder)
    environment["_NO_WINBINDD"] = "1"  # It would ask that of the domain, which is one for the machine.
    places = ("private dir", "lock directory", "state directory", "cache directory", "pid directory")
    (folder / "smb.conf").write_text(
        "[global]\n"
        + "".join(f"{place} = {folder}/state\n" for place in places)
        + f"ncalrpc dir = {folder}/state/rpc\nlog file = {folder}/log\nlog level = 0 auth_audit:2\n"
        "interfaces = 127.0.0.1\nbind interfaces only = yes\ndisable netbios = yes\nload printers = no\n"
        "server role = standalone server\nread only = no\nrpc start on demand helpers = no\n"
        f"{settings}\n[files]\npath = {folder}/files\n{shares}\n"
    )
    if not (folder / "state").exists():
        (folder / "state").mkdir()
        twice = f"{PASSWORD}\n{PASSWORD}\n"
        _run(
            "smbpasswd",
            "-c",
            folder / "smb.conf",
            "-s",
            "-a",
            "li",
            input=twice,
            env=os.environ | environment,
        )

    def command(port):
        options = ("--foreground", "--no-process-group", f"--option=smb ports={port}")
        return [program, *options, "-s", folder / "smb.conf"]

    try:
        with run_daemon(command, folder, environment, port) as (port, pid):
            yield FileServer("smb", folder, port, pid)
    finally:
        with suppress(OSError, ValueError):
            os.kill(int((folder / "state/samba-dcerpcd.pid").read_text()), signal.SIGTERM)


def new_key(file, kind="ed25519", passphrase=""):
    """Gives its fingerprint."""
    file.unlink(missing_ok=True)
    _run("ssh-keygen", "-q", "-t", kind, "-a", 1, "-N", passphrase, "-f", file)
    return _run("ssh-keygen", "-l", "-f", f"{file}.pub").split()[1]


@contextmanager
def sshd(folder, settings="", port=None):
    """It has the user li, whose home is `files`, and who may use the keys in `authorized_keys`."""
    program, environment = _program("sshd"), _accounts(folder)
    Path("/run/sshd").mkdir(exist_ok=True)
    if not (folder / "host_key").exists():
        new_key(folder / "host_key")
    (folder / "sshd_config").write_text(
        f"{settings}\nListenAddress 127.0.0.1\nHostKey {folder}/host_key\nPidFile none\nUsePAM no\n"
        f"AuthorizedKeysFile {folder}/authorized_keys\nStrictModes no\n"
        "Subsystem sftp /usr/lib/openssh/sftp-server\n"
        "KexAlgorithms curve25519-sha256\n"
        f"SetEnv {' '.join(f'{name}={value}' for name, value in environment.items())}\n"
    )

    def command(port):
        return [program, "-D", "-e", "-p", str(port), "-f", folder / "sshd_config"]

    with run_daemon(command, folder, environment, port) as (port, pid):
        yield FileServer("sftp", folder, port, pid)


def _program(name):
    if os.geteuid() or not (program := shutil.which(name, path="/usr/sbin")):
        pytest.skip(f"It needs root and {name}")
    return program


def _accounts(folder):
    if not (wrapper := next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None)):
        pytest.skip("It needs libnss-wrapper")
    (folder / "passwd").write_text(
        "root:*:0:0::/:/bin/sh\nnobody:*:65534:65534::/:/bin/sh\nsshd:*:65533:65534::/:/bin/false\n"
        f"li:{PASSWORD_HASH}:{UID}:{GID}::{folder}/files:/bin/sh\n"
    )
    (folder / "group").write_text(f"root:x:0:\nnogroup:x:65534:\nstaff:x:{GID}:\n")
    files = {"NSS_WRAPPER_PASSWD": folder / "passwd", "NSS_WRAPPER_GROUP": folder / "group"}
    return {"LD_PRELOAD": wrapper, **files}


def _run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60, **options)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout
