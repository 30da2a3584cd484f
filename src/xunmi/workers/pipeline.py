"""Keeps the workers busy with a bounded number of batches, and hands the results back in order."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from xunmi.workers import Failure, In, Out, Workers

Label = TypeVar("Label")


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
