"""Runs batch functions, such as parsing and analysis, in processes that can be killed."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from xunmi.model.timezones import use_time_zone

In = TypeVar("In")
Out = TypeVar("Out")

Label = TypeVar("Label")


class Failure(Struct, frozen=True):
    """Stands in for the result of an item that raised, crashed its worker or ran out of time."""

    reason: str


class SentFolder(Struct, frozen=True):
    """A folder of files that a function reads, such as a model. Its name must stand for its contents.

    Where it is part of a function, a cluster sends it to each worker once, and gives it another `home` there.
    """

    home: Path
    name: str
    """Its path in the home, with slashes."""


class Workers(Protocol):
    @property
    def size(self) -> int:
        """How many batches run at once."""

    def submit(
        self, function: Callable[[Sequence[In]], Sequence[Out]], items: Sequence[In]
    ) -> Future[list[Out | Failure]]:
        """`function` can be pickled, and gives one result for each item. A bad item costs only itself."""

    def close(self) -> None: ...


class Pipeline(Generic[Label, In, Out]):
    def __init__(self, workers: Workers, function: Callable[[Sequence[In]], Sequence[Out]]) -> None:
        self._workers = workers
        self.function = function
        self._running: deque[tuple[Label, Future[list[Out | Failure]] | None]] = deque()

    def __len__(self) -> int:
        return len(self._running)

    def put(self, label: Label, items: Sequence[In]) -> None:
        """`label` comes back with the results."""
        self._running.append((label, self._workers.submit(self.function, items) if items else None))

    def take(self, *, wait: int = 0) -> Iterator[tuple[Label, list[Out | Failure]]]:
        """What is ready. Waits for `wait` batches, and for as long as too many are under way."""
        while self._running:
            label, future = self._running[0]
            crowded = len(self._running) > self._workers.size + 1
            if future and not future.done() and not crowded and wait <= 0:
                return
            results = future.result() if future else []
            self._running.popleft()
            wait -= 1
            yield label, results

    def drain(self) -> Iterator[tuple[Label, list[Out | Failure]]]:
        return self.take(wait=len(self._running))


class ZonedWorkers:
    def __init__(self, workers: Workers, zone: Callable[[], tzinfo | None]) -> None:
        self._workers = workers
        self._zone = zone

    @property
    def size(self) -> int:
        return self._workers.size

    def submit(
        self, function: Callable[[Sequence[In]], Sequence[Out]], items: Sequence[In]
    ) -> Future[list[Out | Failure]]:
        return self._workers.submit(partial(_call_in_zone, self._zone(), function), items)

    def close(self) -> None:
        self._workers.close()


def in_background(work: Callable[[], Out], name: str) -> Future[Out]:
    """In a thread that does not keep the process from ending, as that of an executor would."""
    future: Future[Out] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future


def _call_in_zone(
    zone: tzinfo | None, function: Callable[[Sequence[In]], Sequence[Out]], items: Sequence[In]
) -> list[Out]:
    with use_time_zone(zone):
        return list(function(items))
