"""Readings of Chinese names and titles, and ways to read typed letters as syllables."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice, product
from pathlib import Path

import msgspec

from xunmi.text.characters import RUNS, SYLLABLES
from xunmi.text.segmenting import segment, simplify

Syllables = tuple[str, ...]
Pattern = tuple[frozenset[str], ...]
"""For each character, the syllables that it may have."""
# Stands for whatever has no reading, so that syllables on its two sides are not neighbours.
SILENT = "_"
_MAX_SYLLABLE_LENGTH = 6
_MAX_SPLITS = 4
_MAX_PINYIN_LENGTH = 60
_MAX_WORD_LENGTH = 12


class _Table(msgspec.Struct):
    characters: dict[str, str]
    words: dict[str, str]


@cache
def _table() -> tuple[dict[str, str], dict[str, str]]:
    """Each character's usual syllable, and the words in which it may be read otherwise."""
    table = msgspec.json.decode(Path(__file__).with_name("readings.json").read_bytes(), type=_Table)
    return {c: syllable for syllable, characters in table.characters.items() for c in characters}, table.words


@lru_cache(maxsize=20_000)
def _read_word(word: str) -> Syllables:
    """By the longest pieces that the table knows, from the left."""
    usual, words = _table()
    syllables: list[str] = []
    while (at := len(syllables)) < len(word):
        ends = range(min(len(word), at + _MAX_WORD_LENGTH), at + 1, -1)
        end = next((end for end in ends if word[at:end] in words), at + 1)
        syllables += words[word[at:end]].split() if end > at + 1 else [usual.get(word[at], SILENT)]
    return tuple(syllables)


@lru_cache(maxsize=1000)
def _read_run(run: str) -> Syllables:
    return tuple(syllable for word in segment(simplify(run)) for syllable in _read_word(word))


def readings(text: str) -> Iterator[tuple[int, Syllables]]:
    """Where each run of Han characters starts, and one syllable for each of its characters."""
    if not text.isascii():
        for run in RUNS.finditer(text):
            yield run.start(), _read_run(run[0])


def romanize(text: str) -> str:
    """Han characters as their syllables, which is how Chinese readers expect names to be sorted."""
    return text if text.isascii() else RUNS.sub(lambda run: _spelled(run[0]), text)


@lru_cache(maxsize=1000)
def _spelled(run: str) -> str:
    pairs = zip(run, _read_run(run), strict=False)
    return "".join([character if sound == SILENT else f"{sound} " for character, sound in pairs])


def initials(syllables: Syllables) -> Syllables:
    """In capitals, which keeps them apart from the syllables `a`, `e` and `o`."""
    return tuple([syllable[0].upper() for syllable in syllables])


def pinyin_terms(text: str) -> str:
    runs = [syllables for _, syllables in readings(text)]
    return f" {SILENT} ".join(map(" ".join, runs + list(map(initials, runs))))


@lru_cache(maxsize=4096)
def splits(letters: str) -> tuple[Syllables, ...]:
    """The likeliest ways to read folded letters as whole syllables: `xian` and `xi an`."""
    if not letters:
        return ((),)
    if len(letters) > _MAX_PINYIN_LENGTH:
        return ()
    ways = (
        (syllable, *rest)
        for length in range(min(_MAX_SYLLABLE_LENGTH, len(letters)), 0, -1)
        for syllable in _spellings(letters[:length])
        for rest in splits(letters[length:])
    )
    return tuple(sorted(islice(ways, _MAX_SPLITS * 4), key=len)[:_MAX_SPLITS])


def _spellings(typed: str) -> list[str]:
    """People type 略 as `lve` or `lue`."""
    syllable = {"lue": "lve", "nue": "nve"}.get(typed, typed)
    return [syllable] if syllable in SYLLABLES else []


def _blurred(letters: str) -> str:
    """Many speakers do not tell z from zh, or in from ing."""
    return re.sub("(?<=^[zcs])h|(?<=n)g$", "", letters.replace("lue", "lve").replace("nue", "nve"))


@lru_cache(maxsize=4096)
def _alike(letters: str, *, begun: bool = False) -> frozenset[str]:
    blurred = _blurred(letters)
    return frozenset(
        s for s, each in _blurred_syllables() if (each.startswith(blurred) if begun else each == blurred)
    )


@cache
def _blurred_syllables() -> list[tuple[str, str]]:
    return [(syllable, _blurred(syllable)) for syllable in SYLLABLES]


@lru_cache(maxsize=4096)
def loose_splits(letters: str) -> tuple[Pattern, ...]:
    """Like `splits`, for letters that may end within a syllable, and may confuse similar ones."""
    if len(letters) > _MAX_PINYIN_LENGTH:
        return ()
    ways: list[Pattern] = [(last,)] if (last := _alike(letters, begun=True)) else []
    for length in range(min(_MAX_SYLLABLE_LENGTH, len(letters) - 1), 0, -1):
        if first := _alike(letters[:length]):
            ways += [(first, *rest) for rest in loose_splits(letters[length:])]
    return tuple(sorted(ways, key=len)[:_MAX_SPLITS])


def fitting(patterns: Sequence[Pattern], text: str) -> Iterator[tuple[int, Syllables]]:
    """Where the characters of a text are read as one of the patterns, and how they are read."""
    for start, syllables in readings(text):
        for pattern, at in product(patterns, range(len(syllables))):
            found = syllables[at : at + len(pattern)]
            if len(found) == len(pattern) and all(map(frozenset.__contains__, pattern, found)):
                yield start + at, found
