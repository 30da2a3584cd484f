"""Keeps worker processes alive from one engine to the next, since starting them costs more than most tests.

An engine borrows a real pool, has it to itself, and gives it back when it closes. Commands and servers run in
processes of their own, so they start and stop their workers as they always do.
"""

import inspect
import os
import sys
import threading
from pathlib import Path

import pytest

from xunmi.workers.local import LocalWorkers

_ENGINES_POOL = "xunmi.services.components.LocalWorkers"
# For each size, an idle pool and what its processes have inherited.
_spare = {}


def _inherited():
    """Xunmi's own variables are left out, because a worker reads no settings."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("XUNMI_")}
    variables.pop("PYTEST_CURRENT_TEST", None)
    return variables, Path.cwd(), list(sys.path)


class BorrowedWorkers:
    def __init__(self, size):
        self.size = size
        # The caller is the engine's `Components`.
        self._plugins = inspect.currentframe().f_back.f_locals["self"].home / "plugins"
        self._inherited = _inherited()
        self._running = set()
        self._reusable = True
        self._pool = None
        self._closed = False
        self._borrowing = threading.Lock()

    def _borrow(self):
        """Only for the first batch: an engine on a cluster drops its local pool unused and unclosed."""
        pool, inherited = _spare.pop(self.size, (None, None))
        if pool and inherited != self._inherited:
            pool.close()
            pool = None
        return pool or LocalWorkers(self.size)

    def submit(self, function, items):
        with self._borrowing:
            if self._closed:
                raise RuntimeError("The workers were closed.")
            pool = self._pool = self._pool or self._borrow()
        # A plugin may change its process, and a process that starts now inherits what the test has changed.
        if self._plugins.exists() or _inherited() != self._inherited:
            self._reusable = False
        future = pool.submit(function, items)
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        return future

    def close(self):
        with self._borrowing:
            pool, self._pool, self._closed = self._pool, None, True
        if pool is None:
            return
        idle = all(future.done() for future in self._running.copy())
        if not (idle and self._reusable and _spare.setdefault(self.size, (pool, self._inherited))[0] is pool):
            pool.close()


def _close_spare_pools():
    while _spare:
        _, (pool, _) = _spare.popitem()
        pool.close()


@pytest.fixture(scope="session", autouse=True)
def warm_workers(quick_starts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_ENGINES_POOL, BorrowedWorkers)
        yield
    _close_spare_pools()


@pytest.fixture
def cold_workers(monkeypatch, real_starts):
    """For tests that depend on when a worker starts or stops, or on what it has loaded."""
    _close_spare_pools()
    monkeypatch.setattr(_ENGINES_POOL, LocalWorkers)
