"""Running the real command, and killing it at a moment when it is at work.

Most of a small crawl is start-up, so a moment is not a time: it is the n-th sign of work of one kind,
and a short delay after that.
"""

import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass

from tests.driving import started

_SECONDS_BETWEEN_LOOKS = 0.002
_MAX_SECONDS = 120
# `serve` does not end when its work does, so a sign that is this late will not come.
_SECONDS_OF_CALM = 1.5
_MAX_SIGNS = {"request": 24, "catalog": 14, "index": 6}


@dataclass(frozen=True)
class Moment:
    sign: str
    count: int
    delay: float

    @classmethod
    def draw(cls, random):
        sign = random.choice(list(_MAX_SIGNS))
        return cls(sign, random.randint(1, _MAX_SIGNS[sign]), random.choice([0, random.uniform(0, 0.03)]))


class _Writes:
    """Counts the times that the files or folders which match a glob are seen to have changed."""

    def __init__(self, home, glob):
        self._home, self._glob, self._count = home, glob, 0
        self._last = self._look()

    def _look(self):
        with suppress(FileNotFoundError):
            return [
                (s.st_size, s.st_mtime_ns) for s in map(os.stat, self._home.glob(self._glob)) if s.st_size
            ]
        return []

    def __call__(self):
        now = self._look()
        self._count += bool(now) and now != self._last
        self._last = now
        return self._count


def kill(home, command, moment, requests, meanwhile):
    """Whether the process was still alive to be killed. `meanwhile` is called at the first sign of work."""
    before = requests()
    signs = {
        "request": lambda: requests() - before,
        "catalog": _Writes(home, "catalog.db-wal"),
        "index": _Writes(home, "index/*"),
    }
    with started(home, *command) as process:
        seen, last = dict.fromkeys(signs, 0), time.monotonic()
        while process.poll() is None and seen[moment.sign] < moment.count:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            if (now := {sign: count() for sign, count in signs.items()}) != seen:
                if now["request"] and not seen["request"]:
                    meanwhile()
                seen, last = now, time.monotonic()
            calm = time.monotonic() - last
            if command[0] == "serve" and seen["request"] and calm > _SECONDS_OF_CALM:
                break
            assert calm < _MAX_SECONDS, process.output()
        time.sleep(moment.delay)
        process.kill()
        # 1 says that a source could not be read.
        assert process.wait() in (0, 1, -signal.SIGKILL), process.output()
        return process.returncode == -signal.SIGKILL
