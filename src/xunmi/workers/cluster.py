"""Workers on a Dask cluster. Dask runs a task again when its worker dies, so every task here may repeat."""

import logging
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, TypeVar

import dask.config
import distributed
from distributed.comm.core import CommClosedError

from xunmi.errors import HomeError, Unreachable
from xunmi.messages import msg
from xunmi.plugins import Plugins
from xunmi.workers import Failure, In, Out, SentFolder, Workers
from xunmi.workers.dask_worker import (
    WorkerContext,
    complete_folder,
    deliver,
    has_folder,
    pack,
    run_batch,
    store_piece,
)

_T = TypeVar("_T")
SECONDS_TO_CONNECT = 10
SECONDS_WITHOUT_WORKERS = 60.0
_SECONDS_BETWEEN_COUNTS = 2.0
_SECONDS_A_WAIT = 0.2
_MAX_BATCHES = 256
# Dask gives a task up once three workers have died under it. Ours harm no worker, so they get more tries.
_TRIES = 3
_PIECE_BYTES = 4 << 20


def _is_not_a_lost_connection(record: logging.LogRecord) -> bool:
    """Dask logs a traceback for each message that is on its way when the scheduler goes."""
    return not (record.exc_info and isinstance(record.exc_info[1], CommClosedError))


class Cluster:
    """One connection to a scheduler. It meets `Workers`, and runs longer tasks too."""

    def __init__(self, address: str, plugins: Plugins) -> None:
        self._address = address
        self._plugins = plugins
        self._closed = False
        self._lock, self._sending = threading.Lock(), threading.Lock()
        self._counted = -_SECONDS_BETWEEN_COUNTS
        self._threads_by_worker: dict[str, int] = {}
        # A batch's documents are its arguments, and we say in our own words what has gone wrong.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        for name in ("distributed.batched", "tornado.application"):
            logging.getLogger(name).addFilter(_is_not_a_lost_connection)
        self._client: Any = None
        self._next_try = 0.0
        self._context = WorkerContext.of(plugins.home)
        self._delivered: Any = None
        self._waiters = ThreadPoolExecutor(_MAX_BATCHES, "cluster")

    @property
    def size(self) -> int:
        """Twice the threads, since a batch spends much of its time on its way."""
        return min(max(2 * sum(self.workers().values()), 1), _MAX_BATCHES)

    def workers(self) -> dict[str, int]:
        """The threads of each, by its address, as of a moment ago."""
        with self._lock:
            if time.monotonic() - self._counted >= _SECONDS_BETWEEN_COUNTS:
                self._connect()
                with self._talking(self._client):
                    self._threads_by_worker = self._client.nthreads(callback_timeout=SECONDS_TO_CONNECT)
                self._counted = time.monotonic()
            return self._threads_by_worker

    def submit(
        self, function: Callable[[Sequence[In]], Sequence[Out]], items: Sequence[In], *seconds: float
    ) -> Future[list[Out | Failure]]:
        def run_and_unpack() -> list[Out | Failure]:
            (packed, folders), pickled = pack(function), pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
            lacking = None
            while isinstance(answer := self.run(run_batch, packed, pickled, *seconds, near=lacking), str):
                lacking = answer
                for folder in folders:
                    self._send(folder, lacking)
            results: list[Out | Failure] = pickle.loads(answer)
            return results

        return self._waiters.submit(run_and_unpack)

    def allowing(self, seconds: float) -> Workers:
        """The same cluster, with this time limit for an item."""
        return _TimeLimited(self, seconds)

    def run(
        self,
        task: Callable[..., tuple[_T, dict[str, str]]],
        *arguments: object,
        near: str | None = None,
        idle: Callable[[], None] = lambda: None,
    ) -> _T:
        """`task` gets the worker context first, and returns the plugins' problems after its result."""
        for _ in range(_TRIES):
            future = self._start(task, arguments, near)
            try:
                result: _T
                result, problems = self._wait_for(future, idle)
            except distributed.KilledWorker:
                continue
            finally:
                future.release()
            self._plugins.adopt_problems(problems)
            return result
        raise Unreachable(msg("The workers of {address} keep dying. See their logs.", address=self._address))

    def close(self) -> None:
        self._closed = True
        self._waiters.shutdown(cancel_futures=True)
        self._disconnect()

    def _send(self, folder: SentFolder, worker: str) -> None:
        """In pieces, so that neither the scheduler nor the worker holds it in memory."""
        with self._sending:
            if self._ask(worker, has_folder, folder.name):
                return
            for file in (folder.home / folder.name).iterdir():
                with file.open("rb") as stream:
                    for offset in range(0, max(1, file.stat().st_size), _PIECE_BYTES):
                        self._ask(
                            worker, store_piece, folder.name, file.name, offset, stream.read(_PIECE_BYTES)
                        )
            self._ask(worker, complete_folder, folder.name)

    def _ask(self, worker: str, function: Callable[..., object], *arguments: object) -> object:
        """It runs beside the worker's tasks, so it need not wait for a thread."""
        if self._closed:
            raise InterruptedError("The workers were closed.")
        with self._lock:
            self._connect()
            client = self._client
        with self._talking(client):
            answers = client.run(
                function,
                *arguments,
                workers=[worker],
                on_error="return",
                callback_timeout=SECONDS_WITHOUT_WORKERS,
            )
        if isinstance(answer := answers[worker], Exception):
            raise Unreachable(
                msg("Cannot send the model to the worker {address}: {cause}", address=worker, cause=answer)
            )
        return answer

    def _start(self, task: object, arguments: Sequence[object], near: str | None) -> Any:
        with self._lock:
            self._connect()
            with self._talking(self._client):
                if self._delivered is None or self._delivered.status not in ("pending", "finished"):
                    self._delivered = self._client.submit(deliver, self._context, pure=False)
                where = {"workers": [near], "allow_other_workers": True} if near else {}
                return self._client.submit(task, self._delivered, *arguments, pure=False, **where)

    def _wait_for(self, future: Any, idle: Callable[[], None]) -> Any:
        done, last_with_workers = threading.Event(), time.monotonic()
        future.add_done_callback(lambda _: done.set())
        while not done.wait(_SECONDS_A_WAIT):
            if self._closed:
                raise InterruptedError("The workers were closed.")
            idle()
            if self.workers():
                last_with_workers = time.monotonic()
            elif time.monotonic() - last_with_workers > SECONDS_WITHOUT_WORKERS:
                raise Unreachable(
                    msg("The Dask scheduler at {address} has no workers.", address=self._address)
                )
        if future.cancelled():  # Its client may be closed by now.
            raise self._lost()
        with nullcontext() if future.status == "error" else self._talking(future.client):
            # A result whose worker has just died is made again, which Dask would wait for without end.
            return future.result(SECONDS_WITHOUT_WORKERS)

    def _connect(self) -> None:
        """When first needed, and anew after a loss: Dask's own reconnecting gives up for good."""
        if self._client and self._client.status == "running":
            return
        self._disconnect()
        silent = Unreachable(msg("The Dask scheduler at {address} does not answer.", address=self._address))
        if time.monotonic() < self._next_try:  # Or each who waits for the lock would wait as long again.
            raise silent
        try:
            self._client = distributed.Client(  # type: ignore[no-untyped-call]
                self._address, timeout=SECONDS_TO_CONNECT, set_as_default=False, name="xunmi"
            )
        except OSError:
            self._next_try = time.monotonic() + _SECONDS_BETWEEN_COUNTS
            raise silent from None
        except (TypeError, ValueError) as error:
            raise HomeError(
                msg("Cannot use the Dask scheduler at {address}: {cause}", address=self._address, cause=error)
            ) from None

    def _disconnect(self) -> None:
        client, self._client, self._delivered = self._client, None, None
        if client:
            with suppress(OSError):
                client.close(timeout=SECONDS_TO_CONNECT)

    @contextmanager
    def _talking(self, client: Any) -> Iterator[None]:
        """A client that is losing its scheduler raises errors of many kinds, down to AttributeError."""
        try:
            yield
        except Exception as error:
            if client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise self._lost() from None

    def _lost(self) -> Unreachable:
        return Unreachable(
            msg("The connection to the Dask scheduler at {address} broke.", address=self._address)
        )


class _TimeLimited:
    def __init__(self, cluster: Cluster, seconds: float) -> None:
        self._cluster, self._seconds = cluster, seconds

    @property
    def size(self) -> int:
        """One of the cluster's threads is left to crawling and indexing."""
        return max(1, self._cluster.size // 2 - 1)

    def submit(
        self, function: Callable[[Sequence[In]], Sequence[Out]], items: Sequence[In]
    ) -> Future[list[Out | Failure]]:
        return self._cluster.submit(function, items, self._seconds)

    def close(self) -> None:
        """The connection is not its own."""
