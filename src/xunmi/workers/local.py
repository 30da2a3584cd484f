"""Worker processes on this machine. Each is started when first needed, and replaced when it dies."""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import LifoQueue
from typing import Any

from xunmi.model import reasons
from xunmi.workers import Failure, In, Out

SECONDS_FOR_AN_ITEM = 30.0
#: A batch gets this share of an item's time. Batches are small, so a slow one holds a slow or hanging item.
_BATCH_SHARE = 1 / 6
MEMORY_LIMIT = 2 << 30
_PIPE_BYTES = 1 << 20
# glibc would give each batch's arrays back to the system, only to fault them in again for the next.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(24 << 20),
}


class _Process:
    def __init__(self, memory: int) -> None:
        self._memory = memory
        self._popen: subprocess.Popen[bytes] | None = None
        self.overdue = False
        """Whether the last call ran out of time."""

    def start(self) -> subprocess.Popen[bytes]:
        if self._popen is not None and self._popen.poll() is not None:
            self.stop()
        if self._popen is None:
            self._popen = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("child.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _ENVIRONMENT,
            )
            assert self._popen.stdin and self._popen.stdout
            _widen(self._popen.stdin.fileno(), self._popen.stdout.fileno())
            pickle.dump((sys.path, self._memory), self._popen.stdin)
        return self._popen

    def call(self, function: object, items: Sequence[object], seconds: float) -> list[Any] | str:
        """The results, or why there are none."""
        request = pickle.dumps((function, items, seconds), pickle.HIGHEST_PROTOCOL)
        popen = self.start()
        assert popen.stdin and popen.stdout
        self.overdue = False
        alarm = threading.Timer(seconds, self._expire)
        alarm.daemon = True
        alarm.start()
        try:
            popen.stdin.write(request)
            popen.stdin.flush()
            answer: list[Any] | str = pickle.load(popen.stdout)
            return answer
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()
            return reasons.TOO_SLOW(seconds=f"{seconds:g}") if self.overdue else reasons.CRASHED
        finally:
            alarm.cancel()

    def _expire(self) -> None:
        self.overdue = True
        self.kill()

    def kill(self) -> None:
        if popen := self._popen:
            popen.kill()

    def stop(self) -> None:
        if popen := self._popen:
            self._popen = None
            with contextlib.suppress(OSError), popen:
                popen.kill()
            popen.wait()


def _widen(*pipes: int) -> None:
    """With room for a whole batch in the pipe, neither side waits for the other to read."""
    if sys.platform == "linux":
        import fcntl

        for pipe in pipes:
            with contextlib.suppress(OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


class LocalWorkers:
    def __init__(self, size: int, seconds: float = SECONDS_FOR_AN_ITEM, memory: int = MEMORY_LIMIT) -> None:
        """One item may take `seconds`, and one process `memory` bytes."""
        self.size = size
        self._seconds = seconds
        self._processes = [_Process(memory) for _ in range(size)]
        # Last in, first out: light work keeps to one warm process.
        self._idle: LifoQueue[_Process] = LifoQueue()
        for process in self._processes:
            self._idle.put(process)
        self._threads = ThreadPoolExecutor(size, "worker")
        self._closed = False

    def submit(
        self, function: Callable[[Sequence[In]], Sequence[Out]], items: Sequence[In]
    ) -> Future[list[Out | Failure]]:
        return self._threads.submit(self._run, function, items)

    def _run(self, function: object, items: Sequence[object]) -> list[Any]:
        process = self._idle.get()
        try:
            alone = len(items) == 1
            answer = self._call(process, function, items, self._seconds * (1 if alone else _BATCH_SHARE))
            if isinstance(answer, list):
                return answer
            if alone and process.overdue:
                return [Failure(answer)]
            # Each item gets a try alone, also a single one: the worker may have been killed from outside.
            answers = (self._call(process, function, [item], self._seconds) for item in items)
            return [Failure(answer) if isinstance(answer, str) else answer[0] for answer in answers]
        finally:
            self._idle.put(process)

    def _call(
        self, process: _Process, function: object, items: Sequence[object], seconds: float
    ) -> list[Any] | str:
        answer = None if self._closed else process.call(function, items, seconds)
        if answer is None or self._closed:
            raise InterruptedError("The workers were closed.")
        return answer

    def close(self) -> None:
        self._closed = True
        for process in self._processes:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.stop()
