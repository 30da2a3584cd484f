"""Threads that each do one piece of work again and again, whatever goes wrong in it."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from xunmi.errors import HomeError

SECONDS_AFTER_A_FAILURE = 60.0
_log = logging.getLogger(__name__)


@contextmanager
def repeating(
    works: Iterable[tuple[Callable[[], None], float]],
    stopping: threading.Event,
    on_outage: Callable[[HomeError], None],
) -> Iterator[None]:
    """Each work comes with the seconds between its runs. Leaving sets `stopping`, and waits for all."""

    def repeat(work: Callable[[], None], seconds: float) -> None:
        while not stopping.is_set():
            try:
                work()
            except HomeError as error:
                on_outage(error)
            except Exception:
                if not stopping.is_set():
                    _log.exception("A background task failed. It is tried again later.")
                stopping.wait(SECONDS_AFTER_A_FAILURE)
            stopping.wait(seconds)

    threads = []
    try:
        for each in works:
            (thread := threading.Thread(target=repeat, args=each, daemon=True)).start()
            threads.append(thread)
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
