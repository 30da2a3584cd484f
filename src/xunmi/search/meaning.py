"""What meaning does to one search: it reorders the first full matches, and adds entries after the last.

Both depend on the query alone, never on the page that is asked for, which keeps paging stable.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

from xunmi.index.plan import Bool, Fixed, Plan, all_of, any_of
from xunmi.search import matching
from xunmi.search.planner import Planner, prepared, whole_name
from xunmi.search.scope import Scope
from xunmi.search.sense import makes_sense
from xunmi.search.syntax import Filter, words_and_filters
from xunmi.search.words import Shape, Word
from xunmi.text.folding import fold
from xunmi.text.lexicon import Lexicon

if TYPE_CHECKING:
    from xunmi.search.nearness import Closeness, Nearness

WEIGHT = 0.17
"""Of one deviation of closeness, where the best score by words counts 1."""
# Among full matches, closeness beyond this many deviations counts only by this share: all such are on topic.
_ON_TOPIC, _BEYOND = 3.0, 0.02
_MAX_DISCOUNT = 4
MAX_ADDED = 20
_CANDIDATES = 50
# Unless copies are left out, the only entries that drop out of the nearest are those that have just changed.
_SPARE = 5
# With fewer full matches than this, entries that have some of the words make up the number.
_FILLED = 10
_MIN_CODE_LENGTH = 5


def _has_digit(word: Word) -> bool:
    return any(map(str.isdigit, word.folded))


def _is_code(word: Word) -> bool:
    """Such as an order's number. A year or a chapter's number is in too many entries to go first."""
    return _has_digit(word) and len(word.folded) >= _MIN_CODE_LENGTH and not word.parts


def _weight(by_words: Sequence[int], closeness: Mapping[int, "Closeness"]) -> float:
    """The words of long texts are better evidence than those of short ones, and one passage is worse."""
    sizes = [closeness[id].passages for id in by_words[:_FILLED] if id in closeness]
    return WEIGHT / min(_MAX_DISCOUNT, sorted(sizes or [1])[len(sizes) // 2])


def _levelled(deviations: float) -> float:
    return min(deviations, _ON_TOPIC + _BEYOND * (deviations - _ON_TOPIC))


def meaning_of(
    query: str,
    planner: Planner,
    scope: Scope,
    nearness: "Nearness",
    plan_filter: Callable[[Filter], Plan],
    lexicon: Lexicon,
) -> "Meaning | None":
    """None unless the query is only words and filters. `planner` has planned it."""
    texts, filters = words_and_filters(query)
    words = [word for chunk in planner.chunks for word in chunk.words if not word.optional]
    if not texts or all(_has_digit(word) or word.shape not in (Shape.RUN, Shape.LATIN) for word in words):
        return None
    text = " ".join(each.text for each in texts)
    condition = all_of(list(map(plan_filter, filters))) if filters else None
    return Meaning(scope, nearness, planner, text, words, condition, lexicon)


def without_copies(scope: Scope, ids: Sequence[int], shown: Sequence[int]) -> list[int]:
    """The first of each content, unless one of `shown` has it."""
    entries = scope.load_entries([*shown, *ids])
    firsts: dict[int, int] = {}
    for id in chain(shown, ids):
        if id in entries:
            firsts.setdefault(entries[id].identity, id)
    return [id for id in ids if id in entries and firsts[entries[id].identity] == id]


class Meaning:
    def __init__(
        self,
        scope: Scope,
        nearness: "Nearness",
        planner: Planner,
        text: str,
        words: Sequence[Word],
        condition: Plan | None,
        lexicon: Lexicon,
    ) -> None:
        self._scope, self._nearness, self._lexicon = scope, nearness, lexicon
        self._planner, self._text, self._words, self._condition = planner, text, words, condition
        self._query = cache(nearness.of_query(text, scope))
        self.passages: dict[int, Closeness] = {}
        """For those of the added entries that are close."""

    def reordered(self, ids: list[int], scores: Sequence[float]) -> list[int]:
        """Entries that have the words as typed change places with each other. All others keep theirs.

        So a whole name stays first, and an abbreviation or a synonym stays where the words have put it. A
        model hardly tells one number from another, so a query with one is left to the words.
        """
        if not ids[1:] or any(_has_digit(word) or word.label or word.spellings for word in self._words):
            return ids
        literal = [matching.literal(word.folded, stemmed=not word.acronym) for word in self._words]
        movable = self._matching(Bool(literal, must_not=[whole_name(fold(self._text))]), ids)
        if (query := self._query()) is None:
            return ids
        closeness = self._nearness.closeness(query.vector, self._scope, sorted(movable))
        weight, top = _weight(ids, closeness), max(scores) or 1
        fused = {
            id: score / top + weight * _levelled(closeness[id].deviations)
            for id, score in zip(ids, scores, strict=True)
            if id in closeness
        }
        best = iter(sorted(fused, key=lambda id: -fused[id]))
        return [next(best) if id in fused else id for id in ids]

    def added(self, full: Sequence[int], *, group: bool) -> list[int]:
        """What follows the `full` matches, which are all that there are."""
        from xunmi.search.nearness import CLOSE

        scope, matched = self._scope, set(full)
        room = _FILLED - len(full) if self._planner.is_plain else 0
        by_words = self._partial_scores(len(full)) if room > 0 else {}
        query = self._query()
        if query is None or not makes_sense(self._text, query.opinion, self._lexicon):
            return []
        wanted = (_CANDIDATES if group else MAX_ADDED + _SPARE) + len(full)
        near = self._nearness.nearest(query.vector, scope, self._condition, wanted)
        ids = [id for id in dict.fromkeys(chain(by_words, near)) if id not in matched]
        closeness = self._nearness.closeness(query.vector, scope, ids)
        deviations = {id: closeness[id].deviations if id in closeness else 0 for id in ids}
        codes = [prepared(word).occurrence for word in self._words if _is_code(word)]
        first = self._matching(any_of(codes), ids) if codes and ids else set()
        best = sorted((id for id in ids if id in by_words), key=lambda id: -by_words[id])
        # Where even the best partial match is far from the query, it has its words by chance.
        weight = _weight(best, closeness) if best and deviations[best[0]] >= CLOSE else WEIGHT
        ids.sort(key=lambda id: (id not in first, -by_words.get(id, 0) - weight * deviations[id], id))
        ids = [id for id in ids if id in by_words or deviations[id] >= CLOSE]
        ids = without_copies(scope, ids, full) if group else ids
        ids = [id for at, id in enumerate(ids) if at < room or deviations[id] >= CLOSE][:MAX_ADDED]
        self.passages = {id: closeness[id] for id in ids if deviations[id] >= CLOSE}
        return ids

    def _partial_scores(self, full: int) -> dict[int, float]:
        """Each as a share of the best under the same plan."""
        scores: dict[int, float] = {}
        for plan in self._planner.partials():
            found = self._scope.search(plan, _CANDIDATES + full)
            for id, score in zip(found.ids, found.scores, strict=True):
                scores[id] = max(scores.get(id, 0), score / (found.scores[0] or 1))
        return scores

    def _matching(self, plan: Plan, ids: Sequence[int]) -> set[int]:
        return set(self._scope.search_among(Fixed(plan), ids).ids)
