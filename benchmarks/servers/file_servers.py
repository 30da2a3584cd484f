"""Samba and OpenSSH on loopback, near or made to look far away. Neither reads the machine's own settings."""

import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.errors import Absent, installed
from benchmarks.harness.processes import Word, free_port, running, timed
from benchmarks.servers.delay import delayed

# The account exists on every system. The password is known only to this server.
_USER, _PASSWORD = "daemon", "benchmark"


@dataclass(frozen=True)
class Access:
    words: tuple[Word, ...]
    """For `xunmi add`."""
    remote: str
    """For rclone, with `{password}` for the obscured password."""
    password: str = _PASSWORD


@contextmanager
def smbd(root: Path, round_trip: float = 0) -> Iterator[Access]:
    with _place("smbd", round_trip) as (stack, scratch, host, port):
        places = ("private dir", "lock directory", "state directory", "cache directory", "pid directory")
        (config := scratch / "smb.conf").write_text(
            "[global]\n"
            + "".join(f"{place} = {scratch}\n" for place in places)
            + f"ncalrpc dir = {scratch}/rpc\nlog file = {scratch}/log\ninterfaces = {host}/8\n"
            f"bind interfaces only = yes\nsmb ports = {port}\nserver role = standalone server\n"
            f"disable netbios = yes\nload printers = no\n[files]\npath = {root}\n"
        )
        enter = f'printf "{_PASSWORD}\\n{_PASSWORD}\\n" | smbpasswd -c "$0" -s -a {_USER}'
        timed("sh", "-c", enter, config, _NO_WINBINDD="1")
        stack.callback(_end, scratch / "samba-dcerpcd.pid")
        command = ["smbd", "--foreground", "--no-process-group", "-s", config]
        stack.enter_context(running(command, port, host, _NO_WINBINDD="1"))
        remote = f":smb,host=127.0.0.1,port={port},user={_USER},pass={{password}}:files"
        yield Access((f"smb://{_USER}:{_PASSWORD}@127.0.0.1:{port}/files",), remote)


@contextmanager
def sshd(root: Path, round_trip: float = 0) -> Iterator[Access]:
    with _place("sshd", round_trip) as (stack, scratch, host, port):
        for key in (host_key := scratch / "host_key", login := scratch / "login"):
            timed("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        Path("/run/sshd").mkdir(exist_ok=True)
        (config := scratch / "sshd_config").write_text(
            f"ListenAddress {host}:{port}\nHostKey {host_key}\nAuthorizedKeysFile {login}.pub\nPidFile none\n"
            "AuthenticationMethods publickey\nStrictModes no\nSubsystem sftp internal-sftp\n"
            "ForceCommand internal-sftp -R\nDisableForwarding yes\n"
        )
        stack.enter_context(running([shutil.which("sshd") or "sshd", "-D", "-e", "-f", config], port, host))
        remote = f":sftp,host=127.0.0.1,port={port},user=root,key_file={login},shell_type=none:{root}"
        yield Access((f"sftp://root@127.0.0.1:{port}{root}", "--key", login), remote)


@contextmanager
def _place(program: str, round_trip: float) -> Iterator[tuple[ExitStack, Path, str, int]]:
    installed(program)
    if os.geteuid():
        raise Absent(f"{program} needs root")
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        Path(scratch).chmod(0o755)
        port = free_port()
        yield stack, Path(scratch), stack.enter_context(delayed(round_trip, port, port)), port


def _end(pid_file: Path) -> None:
    with suppress(OSError, ValueError):
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
