"""Giving freed memory back to the system.

Tantivy starts a new thread at each commit, and glibc keeps what each thread has freed in a heap of its own.
"""

import sys
import time

# Memory that is given back has to be cleared again when it is next used.
_SECONDS_BETWEEN_TRIMS = 8


class Heap:
    def __init__(self) -> None:
        self._trimmed = time.monotonic()

    def trim(self) -> None:
        """Unless that was done just now."""
        if sys.platform == "linux" and time.monotonic() - self._trimmed >= _SECONDS_BETWEEN_TRIMS:
            import ctypes

            if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # musl has none.
                malloc_trim(ctypes.c_size_t(0))
            self._trimmed = time.monotonic()
