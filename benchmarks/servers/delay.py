"""Putting the relay of `latency` in front of a server."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness.processes import running


@contextmanager
def delayed(round_trip: float, first_port: int, last_port: int) -> Iterator[str]:
    """Yields the host at which a server is to listen, so that 127.0.0.1 answers after `round_trip`."""
    if not round_trip:
        yield "127.0.0.1"
        return
    arguments = map(str, (round_trip, first_port, last_port))
    with running([sys.executable, Path(__file__).with_name("latency.py"), *arguments], first_port):
        yield "127.0.0.2"
