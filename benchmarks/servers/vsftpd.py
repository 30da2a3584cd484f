"""An anonymous FTP server on loopback, near or made to look far away."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.harness.errors import Absent, Failed, installed
from benchmarks.harness.processes import is_open, running
from benchmarks.servers.delay import delayed

# Below the range from which the system picks the ports of outgoing connections.
PORT, _LAST_DATA_PORT = 21210, 21610
ADDRESS = f"ftp://127.0.0.1:{PORT}/"


def check_vsftpd() -> None:
    installed("vsftpd")
    if os.geteuid():
        raise Absent("vsftpd needs root")
    if is_open(PORT):
        raise Failed(f"port {PORT} is taken")


@contextmanager
def vsftpd(root: Path, round_trip: float = 0) -> Iterator[None]:
    """Answers at `ADDRESS`."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        host = stack.enter_context(delayed(round_trip, PORT, _LAST_DATA_PORT))
        Path(scratch, "empty").mkdir()
        settings = f"""listen=YES listen_address={host} listen_port={PORT} anonymous_enable=YES
            ftp_username=daemon seccomp_sandbox=NO isolate=NO isolate_network=NO pasv_promiscuous=YES
            pasv_address=127.0.0.1 pasv_min_port={PORT + 1} pasv_max_port={_LAST_DATA_PORT}""".split()
        settings += [f"anon_root={root}", f"secure_chroot_dir={scratch}/empty"]
        config = Path(scratch, "vsftpd.conf")
        config.write_text("\n".join(settings) + "\n")
        stack.enter_context(running(["vsftpd", config], PORT, host))
        yield
