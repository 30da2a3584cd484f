"""What one word asks of the index and of a hit. Queries differ, but their words recur, so this is kept."""

from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from xunmi.index.plan import Plan, any_of
from xunmi.search import matching, weights
from xunmi.search.targets import Target, word_target
from xunmi.search.words import LONGEST_KEPT, MOST_KEPT, Word


class Prepared(Struct, frozen=True, gc=False):
    ways: list[Plan]
    occurrence: Plan
    merits: list[Plan]
    in_full_title: Plan
    target: Target


def prepared(word: Word) -> Prepared:
    return _kept(replace(word, position=0)) if len(word.typed) <= LONGEST_KEPT else _prepare(word)


def _prepare(word: Word) -> Prepared:
    occurrence = any_of(ways := matching.ways(word))
    in_title = matching.in_title(word, weights.FULL_TITLE)
    return Prepared(ways, occurrence, matching.merits(word), in_title, word_target(word, occurrence))


_kept = lru_cache(maxsize=MOST_KEPT)(_prepare)
