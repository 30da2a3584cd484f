"""A plan to a Tantivy query. Parts that cannot match are left out, which spares a union each."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import itemgetter

from tantivy import DocAddress, FieldType, Occur, Query, Searcher, SearchResult

from xunmi.errors import QueryError
from xunmi.index.embedded.schema import INDEX_OPTIONS, SCHEMA
from xunmi.index.plan import (
    TOO_MUCH_WORK,
    Among,
    Bool,
    Fixed,
    Glob,
    Phrase,
    Plan,
    Prefix,
    Range,
    Similar,
    Term,
)
from xunmi.messages import msg

# A query may read this many occurrences of its terms: about two seconds of one core.
MAX_WORK = 200_000_000
# What reading positions, or every name, costs in those.
_POSITIONS, _SCAN = 2, 12

_MUST, _SHOULD, _MUST_NOT = Occur.Must, Occur.Should, Occur.MustNot
_ALL = Query.const_score_query(Query.all_query(), 0.0)
_WILDCARDS = {"*": ".*", "?": "."}
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$#&~-]")
# The characters of all alphabets come before those of Chinese.
_LETTER, _SHORT_WORD = r"[\x{0}-\x{2e7f}]", re.compile("[a-z]{3,7}")
# Up to this many values, a union of terms is quicker than a set, which fills a bitmap of all entries.
_FEW = 8
_MAX_KNOWN, _MAX_KNOWN_LENGTH = 40_000, 16
_MAX_DEPTH = 24
# Reading the positions in more entries than this would be the largest cost of an ordinary search.
_MAX_DISPENSABLE_ENTRIES = 500
# A phrase is costly beside a word if it reads this many times as many occurrences, and this many more.
_COSTLY_FACTOR, _COSTLY_MARGIN = 3, 2000
_work_of = itemgetter(1)


Costed = tuple[Query, int]
"""With how many occurrences it reads."""
Known = Callable[[Term | Phrase | Bool], tuple[Query | None, int]]
"""Looks a term, a phrase or a recurring plan up in one state of the index."""


def count_of(result: SearchResult) -> int:
    return result.count  # type: ignore[attr-defined, no-any-return]  # The library's stub lacks it.


def integers(searcher: Searcher, field: str, places: list[DocAddress]) -> list[int]:
    return searcher.fast_field_values(field, places)  # type: ignore[return-value]


def known_in(searcher: Searcher) -> Known:
    return lru_cache(maxsize=_MAX_KNOWN)(partial(_look_up, searcher))


def _look_up(searcher: Searcher, plan: Term | Phrase | Bool) -> tuple[Query | None, int]:
    if isinstance(plan, Bool):
        translation = Translation(searcher, partial(_look_up, searcher))
        return translation.of(plan), translation.work
    terms = plan.terms if isinstance(plan, Phrase) else ((0, plan.text),)
    work = searcher.num_docs
    for _, term in terms:
        if not (work := min(work, searcher.doc_freq(plan.field, term))):
            return None, 0
    if isinstance(plan, Phrase) and terms[1:]:  # Tantivy panics at a phrase of one term.
        if plan.dispensable and work > _MAX_DISPENSABLE_ENTRIES:
            return None, 0
        query = Query.phrase_query(SCHEMA, plan.field, list(terms), plan.slop)
        work *= len(terms) * _POSITIONS
    else:
        option = "basic" if INDEX_OPTIONS[plan.field] == "basic" else "freq"
        query = Query.term_query(SCHEMA, plan.field, terms[0][1], option)
    return _boosted(query, plan.boost), work


class Translation:
    """Of one plan. Raises QueryError as soon as the plan is seen to be too much work."""

    __slots__ = ("_allowed", "_known", "_searcher", "work")

    def __init__(self, searcher: Searcher, known: Known) -> None:
        self._searcher = searcher
        self._known = known
        self.work, self._allowed = 0, MAX_WORK

    def of(self, plan: Plan) -> Query | None:
        """None where nothing can match."""
        if type(plan) is Bool:
            query = self._bool(plan)
            return query and _boosted(query, plan.boost)
        match plan:
            case Term() | Phrase():
                is_long = isinstance(plan, Phrase) and len(plan.terms) > _MAX_KNOWN_LENGTH
                query, work = _look_up(self._searcher, plan) if is_long else self._known(plan)
                self._charge(work)
                return query
            case Fixed():
                inner = self.of(plan.plan)
                if plan.dispensable and inner is _ALL:
                    return None
                return inner and Query.const_score_query(inner, plan.score)
            case Among():
                counted = [(value, self._searcher.doc_freq(plan.field, value)) for value in plan.values]
                return self._among(plan.field, counted)
            case Prefix():
                return self._among(plan.field, self._searcher.terms_with_prefix(plan.field, plan.text))
            case Glob():
                return self._glob(plan)
            case Similar():
                return _similar(plan)
            case Range():
                self._charge(self._searcher.num_docs)
                return Query.range_query(SCHEMA, plan.field, FieldType.Integer, plan.low, plan.high)
        raise TypeError(plan)

    def _charge(self, work: int) -> None:
        self.work += work
        if self.work > self._allowed:
            raise QueryError(TOO_MUCH_WORK)

    def _glob(self, plan: Glob) -> Query:
        self._charge(self._searcher.num_docs * _SCAN * (plan.pattern[0] in _WILDCARDS))
        pattern = _SPECIAL.sub(lambda match: _WILDCARDS.get(match[0], "\\" + match[0]), plan.pattern)
        try:
            return Query.regex_query(SCHEMA, plan.field, pattern)
        except ValueError:  # Its automaton would have over 1,000 states.
            raise QueryError(msg("This pattern is too complex: use fewer * and ?")) from None

    def _among(self, field: str, counted: Sequence[tuple[int | str, int]]) -> Query | None:
        values = [value for value, entries in counted if entries]
        self._charge(sum(entries for _, entries in counted))
        if len(values) > _FEW:
            return Query.term_set_query(SCHEMA, field, values)
        terms = [Query.term_query(SCHEMA, field, value, "basic") for value in values]
        return (
            Query.boolean_query([(_SHOULD, term) for term in terms]) if terms[1:] else next(iter(terms), None)
        )

    def _costed(self, plans: Sequence[Plan], *, required: bool = False) -> list[Costed]:
        """Those that can match. If they are `required`, none is looked up after one that cannot."""
        found = []
        for plan in plans:
            if (
                type(plan) is Term
                or (type(plan) is Bool and plan.recurs)
                or (type(plan) is Phrase and len(plan.terms) <= _MAX_KNOWN_LENGTH)
            ):
                query, work = self._known(plan)
                self.work += work
            else:
                before, query = self.work, self.of(plan)
                work = self.work - before
            if query is not None:
                found.append((query, work))
            elif required:
                break
        self._charge(0)
        return found

    def _bool(self, plan: Bool) -> Query | None:
        required = self._costed(plan.must, required=True) if plan.must else []
        if len(required) < len(plan.must) or len(optional := self._costed(plan.should)) < plan.least:
            return None
        if not required and not plan.least:
            required.append((_ALL, everything := self._searcher.num_docs))
            # As long as any list, and so better skipped through; but there is nothing to read.
            self.work, self._allowed = self.work + everything, self._allowed + everything
        if required[1:]:
            self._confine_phrases(plan.must, required)
        clauses = [(_MUST, query) for query, _ in required]
        if plan.must_not:
            clauses += [(_MUST_NOT, query) for query, _ in self._costed(plan.must_not)]
        if plan.least or not optional:
            return _joined(clauses + [(_SHOULD, query) for query, _ in optional], plan.least)
        # Tantivy reads all that a union of optional parts holds, but skips through one that stands alone.
        optional.sort(key=_work_of)
        matches = min(map(_work_of, required))
        together = max(bisect_left(optional, matches // 2, key=_work_of), len(optional) - _MAX_DEPTH)
        query = _joined(clauses + [(_SHOULD, query) for query, _ in optional[:together]])
        for common, _ in optional[together:]:
            query = Query.boolean_query([(_MUST, query), (_SHOULD, common)])
        return query

    def _confine_phrases(self, plans: Sequence[Plan], required: list[Costed]) -> None:
        """Tantivy looks for a phrase that is part of a union in all entries, even beside a rare word.

        So where several words are required, each costly phrase gets the rarest word as a condition.
        """
        words = {at: plan for at, plan in enumerate(plans) if type(plan) is Bool and plan.recurs}
        if len(words) > 1:
            rarest, work = min((required[at] for at in words), key=_work_of)
            costly = _COSTLY_FACTOR * work + _COSTLY_MARGIN
            for at, word in words.items():
                if required[at][1] > costly:
                    query, work = _confined(self._searcher, self._known, rarest, costly, word)
                    assert query
                    required[at] = query, work


def _similar(plan: Similar) -> Query:
    """Tantivy's fuzzy query reads every pair of Han characters in the index, which an expression passes over.

    For two edits, though, the expression would have more states than Tantivy allows.
    """
    word = plan.text
    if plan.distance != 1 or not _SHORT_WORD.fullmatch(word):
        return Query.fuzzy_term_query(SCHEMA, plan.field, word, plan.distance)
    edited = [word + _LETTER]
    for at, letter in enumerate(word):
        before, after = word[:at], word[at + 1 :]
        replaced_or_dropped, inserted = f"{_LETTER}?{after}", _LETTER + letter + after
        edited.append(f"{before}(?:{replaced_or_dropped}|{inserted}|{after[:1]}{letter}{after[1:]})")
    return Query.regex_query(SCHEMA, plan.field, "|".join(edited))


def _confined(
    searcher: Searcher, known: Known, condition: Query, costly: int, plan: Term | Phrase | Bool
) -> tuple[Query | None, int]:
    """As `known`, with the condition on each phrase whose work is above `costly`. The scores stay."""
    query, work = known(plan)
    if query is None or work <= costly or isinstance(plan, Term):
        return query, work
    if isinstance(plan, Bool):
        return Translation(searcher, partial(_confined, searcher, known, condition, costly)).of(plan), work
    return Query.boolean_query([(_MUST, query), (_MUST, Query.const_score_query(condition, 0.0))]), work


def _boosted(query: Query, boost: float) -> Query:
    return query if boost == 1 else Query.boost_query(query, boost)


def _joined(clauses: list[tuple[Occur, Query]], least: int = 0) -> Query:
    return clauses[0][1] if len(clauses) == 1 else Query.boolean_query(clauses, least or None)
