"""Answering many requests over several connections, each exactly once, while the caller consumes."""

import math
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import Generic, Protocol, TypeVar

from xunmi.sources.connections import C, Connection
from xunmi.sources.pool import ATTEMPTS, Pool
from xunmi.sources.tree import Fetched, FileRequest, FolderRequest, Idle, Listing

#: The threads pause while this many answers, or this many bytes of them, wait for the caller.
WAITING_ANSWERS = 1024
WAITING_BYTES = 32 * 1024 * 1024
IDLE_SECONDS = 0.1
#: About what one line of a listing takes in memory.
ITEM_BYTES = 200

Request = TypeVar("Request")
Answer = TypeVar("Answer")
Asked = TypeVar("Asked", contravariant=True)
Used = TypeVar("Used", bound=Connection, contravariant=True)


class Job(Protocol[Used, Asked, Answer]):
    @property
    def share(self) -> int:
        """How many requests one connection takes at a time."""

    def work(self, connection: Used, requests: Sequence[Asked]) -> Iterator[tuple[int, Answer]]:
        """Yield answers with the positions of their requests. A refusal may be raised for a lone request."""

    def give_up(self, request: Asked, problem: str) -> Answer: ...

    def weigh(self, answer: Answer) -> int:
        """About how many bytes of memory the answer takes."""


class FolderJob:
    """What any `Job` that lists folders has."""

    def give_up(self, request: FolderRequest, problem: str) -> Listing:
        return Listing(request.path, problem=problem)

    def weigh(self, answer: Listing) -> int:
        return len(answer.items) * ITEM_BYTES


class FileJob:
    """What any `Job` that reads files has."""

    def give_up(self, request: FileRequest, problem: str) -> Fetched:
        return Fetched(request.path, problem=problem)

    def weigh(self, answer: Fetched) -> int:
        return len(answer.data)


class Batch(Generic[C, Request, Answer]):
    def __init__(self, pool: Pool[C], job: Job[C, Request, Answer], requests: Sequence[Request]) -> None:
        self._pool = pool
        self._job = job
        self._requests = requests
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._todo = deque(range(len(requests)))
        #: Requests that were under way when a connection broke, with the number of their failures.
        self._suspects: deque[tuple[int, int]] = deque()
        self._unanswered = len(requests)
        self._answers: deque[tuple[Answer, int]] = deque()
        self._waiting_bytes = 0
        self._working: dict[threading.Thread, Connection] = {}
        self._error: Exception | None = None

    def run(self, idle: Idle) -> Generator[Answer, None, None]:
        for _ in range(min(self._pool.size, math.ceil(len(self._requests) / self._job.share))):
            threading.Thread(target=self._serve, name="xunmi-batch", daemon=True).start()
        try:
            for _ in self._requests:
                while (answer := self._next_answer()) is None:
                    idle()
                yield answer
        finally:
            self._finish()

    def _next_answer(self) -> Answer | None:
        with self._changed:
            while not self._answers:
                if self._error:
                    raise self._error
                if not self._changed.wait(IDLE_SECONDS):
                    return None
            was_full = self._is_full()
            answer, weight = self._answers.popleft()
            self._waiting_bytes -= weight
            if was_full:
                self._changed.notify_all()
            return answer

    def _finish(self) -> None:
        # A thread that is still logging in is not waited for: its connection will serve the next batch.
        with self._changed:
            self._stop.set()
            if self._unanswered:
                for connection in self._working.values():
                    connection.abort_now()
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._working)
        self._pool.wake()

    def _is_full(self) -> bool:
        return len(self._answers) >= WAITING_ANSWERS or self._waiting_bytes >= WAITING_BYTES

    def _serve(self) -> None:
        try:
            while (self._todo or self._suspects) and not self._stop.is_set():
                self._use_one_connection()
        except Exception as error:
            with self._changed:
                self._error = self._error or error
                self._changed.notify_all()

    def _use_one_connection(self) -> None:
        taken: dict[int, int] = {}
        connection = None
        failures = 0
        try:
            with self._pool.borrow(self._stop) as connection:
                while connection.usable:
                    taken, failures = self._take(connection)
                    if not taken:
                        break
                    requests = [self._requests[number] for number in taken.values()]
                    for position, answer in self._job.work(connection, requests):
                        del taken[position]
                        self._deliver(answer)
                    if self._pool.is_in_the_way():
                        break
        except self._pool.failures as error:
            refused = isinstance(error, self._pool.dialer.refused)
            failures += refused or connection is None or self._pool.is_to_blame(connection)
            self._put_back(list(taken.values()), failures, error)
        finally:
            with self._changed:
                self._working.pop(threading.current_thread(), None)
                self._changed.notify_all()

    def _take(self, connection: Connection) -> tuple[dict[int, int], int]:
        with self._changed:
            if self._stop.is_set():
                return {}, 0
            self._working[threading.current_thread()] = connection
            if self._suspects:
                number, failures = self._suspects.popleft()
                return {0: number}, failures
            return {n: self._todo.popleft() for n in range(min(self._job.share, len(self._todo)))}, 0

    def _put_back(self, numbers: list[int], failures: int, error: Exception) -> None:
        if len(numbers) == 1 and (failures >= ATTEMPTS or isinstance(error, self._pool.dialer.refused)):
            self._deliver(self._job.give_up(self._requests[numbers[0]], self._pool.dialer.explain(error)))
        elif numbers:
            with self._changed:
                self._suspects.append((numbers[0], failures))
                self._todo.extendleft(reversed(numbers[1:]))

    def _deliver(self, answer: Answer) -> None:
        weight = self._job.weigh(answer)
        with self._changed:
            self._answers.append((answer, weight))
            self._waiting_bytes += weight
            self._unanswered -= 1
            if len(self._answers) == 1:
                self._changed.notify_all()
            while self._is_full() and not self._stop.is_set():
                self._changed.wait()
