"""The Dask cluster that XUNMI_TEST_DASK names, and clusters whose processes a test may kill."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.driving import eventually
from tests.servers.ports import own_port

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def shared_cluster():
    if "XUNMI_TEST_DASK" not in os.environ:
        pytest.skip("XUNMI_TEST_DASK does not name a scheduler, as tcp://host:port")
    return os.environ["XUNMI_TEST_DASK"]


class OwnCluster:
    def __init__(self, stack):
        self._stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._port = own_port("127.0.0.1")
        self.address = f"tcp://127.0.0.1:{self._port}"

    def start(self, workers):
        """The scheduler's process, and then the workers'. It listens by then, and they soon join it."""
        scheduler = self._start("scheduler", "--port", str(self._port))
        processes = [scheduler, *(self._start_worker() for _ in range(workers))]
        eventually(lambda: scheduler.poll() is not None or self._listens())
        assert scheduler.poll() is None, "The scheduler has ended."
        return processes

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def _start_worker(self):
        """Without a nanny, so that it stays dead once it is killed."""
        return self._start(
            "worker", self.address, "--no-nanny", "--nthreads", "1", "--local-directory", self.folder
        )

    def _start(self, *arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = self._stack.enter_context(
            subprocess.Popen([DASK, *arguments, *LOOPBACK], cwd=self.folder, **quiet)
        )
        self._stack.callback(process.kill)
        return process


@contextmanager
def own_cluster():
    with ExitStack() as stack:
        yield OwnCluster(stack)
