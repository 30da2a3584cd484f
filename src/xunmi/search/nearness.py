"""Which entries are close in meaning to a query or to another entry, among those that a `Scope` allows.

The vector index knows no permissions. The word index is asked instead: for all entries that pass, where they
are few, and otherwise about ever more of the nearest, until enough of those have passed.
"""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xunmi.catalog import Catalog
from xunmi.embedding import open_embedder
from xunmi.embedding.calibration import centred, opinion_of, without_noise
from xunmi.errors import HomeError, ModelError
from xunmi.index import fields as f
from xunmi.index.plan import EVERYTHING, Fixed, Plan, Range, narrowed
from xunmi.index.vectors import files, open_vector_index
from xunmi.index.vectors.packing import Floats, records_of, unpack
from xunmi.model.embedding import KINDS, Model
from xunmi.search.request import MAX_RESULT_WINDOW
from xunmi.search.scope import Scope
from xunmi.workers import in_background

_log = logging.getLogger(__name__)

CLOSE = 3.0
"""In deviations above the mean of unrelated texts. An entry below this is never added."""
MAX_QUERY_CHARACTERS = 200
_FIRST_COUNT, _WIDENING = 400, 8
# To list an entry that passes costs far less than to consider one more passage.
_LISTED_FOR_A_PASSAGE = 30
# If a quarter of so many entries pass, all that pass need not be counted.
_SAMPLE = 24
_KEPT_QUERIES, _MAX_UNANSWERED = 256, 64
_SECONDS_BETWEEN_WARNINGS = 60.0


class EmbeddedQuery(NamedTuple):
    vector: Floats
    opinion: float
    """How much the model takes it for a real query."""


class Closeness(NamedTuple):
    """Of an entry's best passage, and how many it has."""

    deviations: float
    start: int
    end: int
    passages: int

    @property
    def is_close(self) -> bool:
        return self.deviations >= CLOSE


class Nearness:
    """For the model that answers. Safe to share between threads.

    What fails or takes more than `seconds` marks the scope as incomplete, and raises nothing.
    """

    def __init__(self, home: Path, catalog: Catalog, model: Model, seconds: float) -> None:
        self._catalog, self._model, self._seconds = catalog, model, seconds
        self._embedder = open_embedder(home, model.description, catalog.models.key(model.id))
        self._index = open_vector_index(home, catalog, model, seconds)
        self._embedded = lru_cache(_KEPT_QUERIES)(self._embed)
        self._unanswered = threading.Semaphore(_MAX_UNANSWERED)
        self._following: Future[None] | None = None
        self._is_new, self._warned = True, -math.inf
        files.drop_others(home, catalog, catalog.models.all().values())

    def set_deadline(self, seconds: float) -> None:
        self._seconds = seconds

    def of_query(self, text: str, scope: Scope) -> Callable[[], EmbeddedQuery | None]:
        """Starts on its vector, and returns what waits for it. The words can be searched meanwhile."""
        until, asking = time.monotonic() + self._seconds, None
        if self._unanswered.acquire(blocking=False):
            asking = in_background(lambda: self._embedded(text[:MAX_QUERY_CHARACTERS]), "meaning")
            asking.add_done_callback(lambda _: self._unanswered.release())

        def wait() -> EmbeddedQuery | None:
            try:
                if not asking:
                    raise TimeoutError
                self._catch_up(scope)
                return asking.result(max(0, until - time.monotonic()))
            except (ModelError, TimeoutError) as error:
                self._fail(scope, error)
                return None

        return wait

    def of_entry(self, entry_id: int, scope: Scope) -> Floats | None:
        """None while it has no vector."""
        self._catch_up(scope)
        if not (packed := self._catalog.vectors.of_entry(self._model.id, entry_id)):
            return None
        total: Floats = unpack(records_of(packed)).sum(axis=0)
        return without_noise(total / max(float(np.linalg.norm(total)), 1e-9), self._model.calibration)

    def closeness(self, vector: Floats, scope: Scope, entry_ids: Sequence[int]) -> dict[int, Closeness]:
        """Of those entries that have vectors."""
        passages = self._catalog.vectors.passages(self._model.id, entry_ids)
        cosines: dict[int, float] = {}
        with self._may_fail(scope):
            cosines = self._index.cosines(vector, [passage[0] for passage in passages])
        best: dict[int, tuple[float, int, int]] = {}
        for id, entry_id, start, end in passages:
            if (cosine := cosines.get(id, -math.inf)) > best.get(entry_id, (-math.inf,))[0]:
                best[entry_id] = cosine, start, end
        counts = Counter(passage[1] for passage in passages)
        return {
            id: Closeness(self._deviations(cosine), start, end, counts[id])
            for id, (cosine, start, end) in best.items()
        }

    def nearest(self, vector: Floats, scope: Scope, condition: Plan | None, wanted: int) -> list[int]:
        """The nearest entries that are `CLOSE`, in the scope, and meet the condition."""
        until, count, among = time.monotonic() + self._seconds, _FIRST_COUNT, None
        allowed = Fixed(condition or EVERYTHING, 1)
        passing = None
        if (condition or scope.is_narrowed) and not _many_pass(scope, allowed):
            passing = scope.count(allowed)
        while True:
            if among is None and passing is not None and passing <= count * _LISTED_FOR_A_PASSAGE:
                among = _all_passing(scope, allowed, 0, scope.highest_id())
            found = None
            with self._may_fail(scope):
                found = self._index.nearest(vector, count, among)
            if found is None:
                return []
            close = [id for id, cosine in found if self._deviations(cosine) >= CLOSE]
            ids = list(dict.fromkeys(close))
            ids = _passing(scope, allowed, ids, wanted) if among is None else ids[:wanted]
            if len(ids) == wanted or len(close) < len(found) or (among is not None and len(found) < count):
                return ids
            if time.monotonic() > until:
                scope.incomplete = True
                return ids
            count *= _WIDENING
            passing = scope.count(allowed) if passing is None else passing

    def _deviations(self, cosine: float) -> float:
        return (cosine - self._model.calibration.mean) / self._model.calibration.deviation

    def _embed(self, text: str) -> EmbeddedQuery:
        # A late answer is still kept, for the next page or a second try.
        answer = self._embedder.queries([text], 4 * self._seconds)
        [vector] = centred(answer, calibration := self._model.calibration)
        return EmbeddedQuery(without_noise(vector, calibration), opinion_of(vector, calibration))

    def _catch_up(self, scope: Scope) -> None:
        """Whoever stores vectors adds them too, so this is for another machine, a kill or a restore."""
        is_new, self._is_new = self._is_new, False
        with self._may_fail(scope):
            if self._index.is_current():
                return
            if self._following is None or self._following.done():
                self._following = in_background(self._index.follow, "meaning")
            # While vectors are being made, the index is often a batch behind, and no search waits for that.
            if is_new or not any(self._catalog.tasks.any_waiting(kind, self._model.id) for kind in KINDS):
                self._following.result(self._seconds / 2)

    @contextmanager
    def _may_fail(self, scope: Scope) -> Iterator[None]:
        """An index in the database may be slow, or have gone with its model since the search began."""
        try:
            yield
        except (HomeError, TimeoutError) as error:
            self._fail(scope, error)

    def _fail(self, scope: Scope, error: Exception) -> None:
        scope.incomplete = True
        if time.monotonic() > self._warned + _SECONDS_BETWEEN_WARNINGS:
            self._warned = time.monotonic()
            _log.warning("A search went without meaning: %s", str(error) or "it took too long.")


def _many_pass(scope: Scope, allowed: Plan) -> bool:
    """Whether they are clearly too many to list. To count them would take as long as the index is large."""
    if (highest := scope.highest_id()) < 4 * _FIRST_COUNT * _LISTED_FOR_A_PASSAGE:
        return False
    sample = list(range(highest, 0, -(highest // _SAMPLE + 1)))
    return scope.search_among(allowed, sample).total >= _SAMPLE // 4


def _passing(scope: Scope, allowed: Plan, ids: list[int], wanted: int) -> list[int]:
    """The first of these that the word index lets through."""
    passed: list[int] = []
    start, step = 0, wanted + wanted // 4
    while len(passed) < wanted and (part := ids[start : start + step]):
        found = set(scope.search_among(allowed, part).ids)
        passed += [id for id in part if id in found]
        start, step = start + step, min(_WIDENING * step, MAX_RESULT_WINDOW)
    return passed[:wanted]


def _all_passing(scope: Scope, allowed: Plan, low: int, high: int) -> list[int]:
    """With ids from `low` to `high`. An engine gives only so many at once."""
    found = scope.search(narrowed(allowed, Range(f.ID, low, high)), MAX_RESULT_WINDOW, sort=None)
    if found.total <= MAX_RESULT_WINDOW or low == high:
        return found.ids
    step = (high - low) // (2 * found.total // MAX_RESULT_WINDOW) + 1
    parts = ((start, min(high, start + step - 1)) for start in range(low, high + 1, step))
    return [id for part in parts for id in _all_passing(scope, allowed, *part)]
