"""Counts searches in memory, and stores them in batches from a thread of its own."""

import logging
import time
from bisect import bisect_left
from collections import Counter, defaultdict, deque

from xunmi.catalog.site_data import Statistics
from xunmi.errors import XunmiError
from xunmi.model.identity_numbers import holds_identity_number
from xunmi.model.status import LATENCY_BOUNDS
from xunmi.model.timezones import today

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_WRITES = 5.0
_MAX_WAITING = 200_000
# A flood of different queries must not fill the catalog.
_MAX_QUERIES_A_WRITE, _MAX_QUERY_LENGTH = 200, 100


class QueryStatistics:
    def __init__(self, statistics: Statistics) -> None:
        self._statistics = statistics
        self._waiting: deque[tuple[str, int, float]] = deque(maxlen=_MAX_WAITING)
        self.note = self._waiting.append
        """Takes a query (empty for a later page), its total and its milliseconds."""

    def keep_writing(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_WRITES)
            try:
                self.write()
            except XunmiError as error:
                _log.warning("Some searches were not counted: %s", error)

    def write(self) -> None:
        times: dict[int, list[float]] = defaultdict(list)
        asked: Counter[str] = Counter()
        in_vain: Counter[str] = Counter()
        for _ in range(len(self._waiting)):
            try:
                query, total, took = self._waiting.popleft()
            except IndexError:  # Another thread is writing too.
                break
            times[bisect_left(LATENCY_BOUNDS, took)].append(took)
            asked[query] += 1
            if not total:
                in_vain[query] += 1
        queries: dict[str, tuple[int, int]] = {}
        for query, count in asked.most_common(_MAX_QUERIES_A_WRITE):
            text = " ".join(query.replace("\0", " ").lower().split())[:_MAX_QUERY_LENGTH]
            # People look for their own number, which would say who asked.
            if text and not holds_identity_number(query):
                before = queries.get(text, (0, 0))
                queries[text] = before[0] + count, before[1] + in_vain[query]
        if times:
            self._statistics.add(
                today(),
                [(number, len(each), sum(each)) for number, each in times.items()],
                [(text, *counts) for text, counts in queries.items()],
            )
