"""The keys by which a name, a title or a path is found when people shorten it or number it their own way.

A Chinese abbreviation takes the first characters of some words, so each such pair is a key. A longer one,
such as 北师大, is a chain of pairs.

    高等数学（三）     高数   #3   数#3   学#3
    高等数学B         高数        数#b   学#b
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise

from xunmi.text.characters import RUNS
from xunmi.text.numerals import numerals
from xunmi.text.segmenting import segment, split_compound
from xunmi.text.spellings import Key

MAX_ABBREVIATION_LENGTH = 4
_PARTICLES = frozenset("的与和及之")
# So many words may be passed over, as by 人大 in 人民代表大会, and one more after the first word.
_MAX_SKIPPED = 1
_MAX_SHORT_NAME_LENGTH = 5
_LABEL = re.compile(r"(?<![a-z0-9])(?:[a-z]|[0-9]{1,2})(?![a-z0-9])")


def abbreviations(folded: str) -> Iterator[Key]:
    """Each pair, with the stretch of the words that it stands for."""
    for run in RUNS.finditer(folded):
        for pair, start, end in _pairs(run[0]):
            yield pair, run.start() + start, run.start() + end


@lru_cache(maxsize=4096)
def _words(run: str) -> list[tuple[int, int]]:
    lengths = (len(part) for word in segment(run) for part in split_compound(word))
    spans = pairwise(accumulate(lengths, initial=0))
    return [(start, end) for start, end in spans if run[start:end] not in _PARTICLES]


@lru_cache(maxsize=4096)
def _pairs(run: str) -> list[Key]:
    words, pairs = _words(run), []
    for at, (start, _) in enumerate(words):
        may_skip = _MAX_SKIPPED + (at == 0)
        for other, end in words[at + 1 :]:
            pairs.append((run[start] + run[other], start, end))
            if (may_skip := may_skip - (end - other > 1)) < 0:
                break
    if words[2:]:  # However long the name is, as in 毛概 for 毛泽东思想和中国特色社会主义理论体系概论.
        pairs.append((run[words[0][0]] + run[words[-1][0]], words[0][0], words[-1][1]))
    if words[1:] and len(run) <= _MAX_SHORT_NAME_LENGTH:  # As in 形策 for 形势与政策.
        pairs.append((run[0] + run[-1], 0, len(run)))
    return pairs


def numbers(folded: str) -> Iterator[Key]:
    """Chinese and Roman numerals. Digits need no key, because they can be looked up as they are."""
    return ((label_key("", value), start, end) for value, start, end in numerals(folded))


def label_key(before: str, label: int | str) -> str:
    """For a number or a letter, with the character of the word that it follows."""
    return f"{before}#{label}"


def name_keys(folded: str) -> set[str]:
    labels: list[tuple[int | str, int]] = [(value, start) for value, start, _ in numerals(folded)]
    keys = {label_key("", value) for value, _ in labels}
    if folded.isascii():
        return keys
    runs = list(RUNS.finditer(folded))
    keys.update(pair for run in runs for pair, _, _ in _pairs(run[0]))
    labels += [(int(m[0]) if m[0].isdigit() else m[0], m.start()) for m in _LABEL.finditer(folded)]
    for label, start in labels:
        end = len(folded[:start].rstrip(" (_-"))
        if run := next((run for run in runs if run.start() < end <= run.end()), None):
            # The word is typed in full or abbreviated, and so ends in its last character or in its first.
            before = folded[run.start() : end]
            firsts = [before[at] for at, _ in _words(before)[-1:]]
            keys.update(label_key(character, label) for character in (before[-1], *firsts))
    return keys
