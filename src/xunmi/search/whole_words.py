"""Moves a hit down where a Chinese word of the query only straddles other words, as 和服 does in 产品和服务.

The index knows no word boundaries, because segmenting every document would take a quarter of all indexing
time. They are looked for in the best hits instead. Which hits those are depends on the query alone, never on
the page that is asked for, which keeps paging stable.
"""

from collections.abc import Sequence
from itertools import pairwise

from xunmi.search import weights
from xunmi.search.highlighting import Highlighter, Highlighters
from xunmi.search.targets import Target
from xunmi.text.lexicon import Lexicon
from xunmi.text.segmenting import straddles_words

# Hits are looked through in steps that start here, until a page of them has all the words whole.
_STEPS, _ENOUGH = (0, 10, 14, 30), 10
# In each of a hit's text, headings, path and anchors.
_MAX_OCCURRENCES = 20

Straddling = dict[int, list[str]]
"""By the id of a hit, the words that it has only across other words."""


def words_of(targets: Sequence[Target]) -> list[str]:
    return [target.characters for target in targets if target.characters[1:]]


def find_straddling(ids: Sequence[int], highlighters: Highlighters, lexicon: Lexicon) -> Straddling:
    found: Straddling = {}
    words = words_of(highlighters.targets)
    for start, end in pairwise((*_STEPS, len(ids))):
        for hit in highlighters.of(ids[start:end]):
            if straddling := [word for word in words if _only_straddles(word, hit, lexicon)]:
                found[hit.entry.id] = straddling
        if end - len(found) >= _ENOUGH or end >= len(ids):
            break
    return found


def share_lost(targets: Sequence[Target]) -> float:
    """Of a hit's score, for each such word."""
    return weights.STRADDLING / len(words_of(targets))


def _only_straddles(word: str, hit: Highlighter, lexicon: Lexicon) -> bool:
    found = False
    for text in hit.folded_texts():
        at, seen = -1, 0
        while seen < _MAX_OCCURRENCES and (at := text.find(word, at + 1)) >= 0:
            if not straddles_words(text, at, at + len(word), lexicon):
                return False
            found, seen = True, seen + 1
    return found
