"""Counts searches and opened results in memory, and stores them in batches from a thread of its own."""

import logging
import threading
import time
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import TypeVar

from xunmi.catalog.statistics import QueryCounts, Statistics
from xunmi.errors import XunmiError
from xunmi.model.identity_numbers import holds_identity_number
from xunmi.model.status import LATENCY_BOUNDS
from xunmi.model.timezones import today

_log = logging.getLogger(__name__)
_T = TypeVar("_T")
_SECONDS_BETWEEN_WRITES = 5.0
_MAX_WAITING = 200_000
# A flood of different queries must not keep the catalog busy.
_MAX_QUERIES_A_WRITE, MAX_QUERY_LENGTH = 200, 100


class QueryStatistics:
    def __init__(self, statistics: Statistics) -> None:
        self._statistics = statistics
        self._writing = threading.Lock()
        self._searches: deque[tuple[str, bool, bool, float]] = deque(maxlen=_MAX_WAITING)
        self._openings: deque[tuple[str, int]] = deque(maxlen=_MAX_WAITING)
        self.note = self._searches.append
        """Takes a query (empty for a later page), whether it found anything, whether the opening of a
        result would be reported, and its milliseconds."""
        self.note_opening = self._openings.append
        """Takes a query, and the id of the entry that was opened after it, or 0 for a pinned link."""

    def keep_writing(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_WRITES)
            try:
                self.write()
            except XunmiError as error:
                _log.warning("Some searches were not counted: %s", error)

    def write(self) -> None:
        """Returns once all that was noted is stored, also what another thread had begun to store."""
        with self._writing:
            self._write()

    def _write(self) -> None:
        times: dict[int, list[float]] = defaultdict(list)
        asked, in_vain, shown, opened = (Counter[str]() for _ in range(4))
        entries: Counter[int] = Counter()
        for query, found, reports, took in _taken(self._searches):
            times[bisect_left(LATENCY_BOUNDS, took)].append(took)
            asked[query] += 1
            in_vain[query] += not found
            shown[query] += found and reports
        for query, entry_id in _taken(self._openings):
            opened[query] += 1
            entries[entry_id] += 1
        queries: dict[str, QueryCounts] = {}
        for query, _ in (asked + opened).most_common(_MAX_QUERIES_A_WRITE):
            spelling = " ".join(query.replace("\0", " ").split())[:MAX_QUERY_LENGTH]
            # People look for their own number, which would say who asked.
            if spelling and not holds_identity_number(query):
                counts = queries.setdefault(key := _key(spelling), QueryCounts(key, spelling))
                counts.asked += asked[query]
                counts.in_vain += in_vain[query]
                counts.shown += shown[query]
                counts.opened += opened[query]
        if times or queries:
            latencies = [(number, len(each), sum(each)) for number, each in times.items()]
            self._statistics.add(today(), latencies, list(queries.values()))
        if entries:
            self._statistics.add_openings(today(), entries)


def _taken(waiting: deque[_T]) -> Iterator[_T]:
    for _ in range(len(waiting)):
        yield waiting.popleft()


def _key(query: str) -> str:
    """Case and width do not matter, except that `a OR b` is another query than `a or b`."""
    from xunmi.search.syntax import narrow, tokenize

    letters = [character.lower() for character in narrow(query)]
    for token in tokenize(query):
        if token.kind in ("AND", "OR", "NOT"):
            letters[token.start : token.end] = token.kind
    return "".join(letters)
