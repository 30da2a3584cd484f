"""Running the real command, and killing it at a moment when it is at work.

Most of a small crawl is start-up, so a moment is not a time: it is the n-th sign of work of one kind,
and a short delay after that.
"""

import os
import signal
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from tests.driving import started
from xunmi.settings import load_settings

_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_QUESTIONS = 0.003, 0.015
_MAX_SECONDS = 300
# `serve` does not end when its work does, so a sign that is this late will not come.
_SECONDS_OF_CALM = 1.5
_MAX_SIGNS = {"request": 24, "catalog": 14, "index": 6, "task": 6}
_LAST_WRITES = " UNION ALL ".join(
    f"SELECT count(*), max(xmin::text::bigint) FROM xunmi.{table}"
    for table in ("entries", "sources", "tasks")
)


@dataclass(frozen=True)
class Moment:
    sign: str
    count: int
    delay: float

    @classmethod
    def draw(cls, random):
        sign = random.choice(list(_MAX_SIGNS))
        return cls(sign, random.randint(1, _MAX_SIGNS[sign]), random.choice([0, random.uniform(0, 0.03)]))


class _Changes:
    """Counts the times that something is seen to have changed."""

    def __init__(self, look):
        self._look, self._last, self._count = look, look(), 0

    def __call__(self):
        now = self._look()
        self._count += bool(now) and now != self._last
        self._last = now
        return self._count


def _sizes_and_times(home, glob):
    with suppress(FileNotFoundError):
        return [(s.st_size, s.st_mtime_ns) for s in map(os.stat, home.glob(glob)) if s.st_size]
    return []


class Killer:
    """`requests` and `tasks` count what the sources have been asked, and what tasks have begun."""

    def __init__(self, home, opensearch, requests, tasks):
        self._home, self._requests, self._closing = home, requests, ExitStack()
        self._counted = {"request": requests, "task": tasks}
        self._looks = {
            "catalog": partial(_sizes_and_times, home, "catalog.db-wal"),
            "index": partial(_sizes_and_times, home, "index/*"),
        }
        self._on_servers = set()
        if (catalog := load_settings(home).catalog) != "embedded":
            import psycopg

            connection = self._closing.enter_context(psycopg.connect(catalog, autocommit=True))
            self._looks["catalog"] = lambda: connection.execute(_LAST_WRITES).fetchall()
            self._on_servers.add("catalog")
        if opensearch:
            counts = "_all.primaries.indexing.index_total,_all.primaries.refresh.total"
            route = f"/{opensearch.prefix}-*/_stats/indexing,refresh?filter_path={counts}"
            self._looks["index"] = lambda: opensearch.get(route).text
            self._on_servers.add("index")

    def close(self):
        self._closing.close()

    def _counter(self, sign):
        if sign in self._looks:
            return _Changes(self._looks[sign])
        before = self._counted[sign]()
        return lambda: self._counted[sign]() - before

    def kill(self, command, moment, meanwhile):
        """Whether the process was still alive to be killed. `meanwhile` is called at the first request."""
        signs = {sign: self._counter(sign) for sign in ("request", moment.sign)}
        pause = _SECONDS_BETWEEN_QUESTIONS if moment.sign in self._on_servers else _SECONDS_BETWEEN_LOOKS
        with started(self._home, *command) as process:
            seen, last = dict.fromkeys(signs, 0), time.monotonic()
            while process.poll() is None and seen[moment.sign] < moment.count:
                time.sleep(pause)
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
