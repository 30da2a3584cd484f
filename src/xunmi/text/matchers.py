"""Matchers find, in folded text, the places that the index matched."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Protocol

from msgspec import Struct

from xunmi.text.abbreviations import abbreviations
from xunmi.text.characters import KIND_BYTES, RUN, WORD, kind_of
from xunmi.text.pinyin import Syllables, initials, readings
from xunmi.text.spellings import Finder
from xunmi.text.stream import SIGNS
from xunmi.text.unigrams import stem

Span = tuple[int, int]

_MAX_KEYED_LENGTH = 64
_LATIN_WORD = re.compile(r"[a-z\u00c0-\u052f]+")


class Matcher(Protocol):
    @property
    def text(self) -> str: ...

    def scan(self, text: str, start: int, end: int) -> Iterator[Span]:
        """The matches that begin between `start` and `end`, from left to right."""


def _in_word(text: str, at: int) -> bool:
    return 0 <= at < len(text) and KIND_BYTES[ord(text[at])] == WORD


def word_end(text: str, at: int) -> int:
    while _in_word(text, at):
        at += 1
    return at


class Piece(Struct, frozen=True, gc=False):
    """These very characters, wherever they stand."""

    text: str

    def scan(self, text: str, start: int, end: int) -> Iterator[Span]:
        length = len(self.text)
        while (start := text.find(self.text, start, end + length - 1)) >= 0:
            yield start, start + length
            start += length


class Opening(Struct, frozen=True, gc=False):
    """Whole words that begin so."""

    text: str

    def scan(self, text: str, start: int, end: int) -> Iterator[Span]:
        while (start := text.find(self.text, start, end + len(self.text) - 1)) >= 0:
            finish = word_end(text, start + 1)
            if not _in_word(text, start - 1):
                yield start, finish
            start = finish


class Stem(Struct, frozen=True, gc=False):
    """Whole words with this stem."""

    text: str

    def scan(self, text: str, start: int, end: int) -> Iterator[Span]:
        # Stemming may rewrite the last letter (happy, happi), and for dying, lying and tying two.
        rewritten = 2 if self.text.endswith("ie") else self.text.endswith(tuple("eily"))
        for span in Opening(self.text[: max(1, len(self.text) - rewritten)]).scan(text, start, end):
            if stem(text[span[0] : span[1]]) == self.text:
                yield span


class Sequence(Struct, frozen=True, gc=False):
    """Words and runs in this order, with nothing but blanks and punctuation between them."""

    text: str

    def scan(self, text: str, start: int, end: int) -> Iterator[Span]:
        pattern = _pattern(self.text)
        while (match := pattern.search(text, start, end + 4 * len(self.text))) and match.start() < end:
            first, last = match.span()
            cuts_a_word = any(_in_word(text, at - 1) and _in_word(text, at) for at in (first, last))
            if not cuts_a_word:
                yield first, last
            start = first + 1 if cuts_a_word else max(last, first + 1)


@lru_cache(maxsize=256)
def _pattern(folded: str) -> re.Pattern[str]:
    pattern, previous = "", None
    for kind, group in groupby(folded, kind_of):
        piece = "".join(group)
        if kind in (WORD, RUN):
            between = "" if previous is None else r"[\W_]+" if previous == kind else r"[\W_]*"
            pattern, previous = pattern + between + re.escape(piece), kind
        elif previous == WORD and (signs := piece[: len(piece) - len(piece.lstrip(SIGNS))][:2]):
            pattern, previous = pattern + re.escape(signs), -1
    return re.compile(pattern or "(?!)")


def phrase_matcher(folded: str) -> Matcher:
    return Piece(folded) if set(map(kind_of, folded)) == {RUN} else Sequence(folded)


class Keyed(Struct, frozen=True, gc=False):
    """The things to which `find` gives this key, however they are written."""

    key: str
    find: Finder
    text: str = ""
    """What each of them holds. A text without it is not looked through."""

    def scan(self, text: str, start: int, end: int) -> Iterator[Span]:
        if self.text in text:
            earliest = max(0, start - _MAX_KEYED_LENGTH)
            found = self.find(text[earliest : end + _MAX_KEYED_LENGTH])
            spans = {(earliest + first, earliest + last) for key, first, last in found if key == self.key}
            yield from sorted(span for span in spans if start <= span[0] < end)


class Abbreviation(Struct, frozen=True, gc=False):
    """The words that these characters are short for. Some may stand in full, as 理工 does in 北理工."""

    text: str

    def scan(self, text: str, start: int, end: int) -> Iterator[Span]:
        if not all(character in text for character in self.text):
            return
        pairs = [first + second for first, second in pairwise(self.text)]
        found = [each for each in abbreviations(text) if each[0] in pairs]
        if found and all(pair in text or any(pair == each[0] for each in found) for pair in pairs):
            yield from ((first, last) for _, first, last in found if start <= first < end)


class NearWord(Struct, frozen=True, gc=False):
    """Words within some edits of this one."""

    text: str
    distance: int

    def scan(self, text: str, start: int, end: int) -> Iterator[Span]:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        words = list(set(_LATIN_WORD.findall(text, start, word_end(text, end))))
        near = process.extract(self.text, words, scorer=OSA.distance, score_cutoff=self.distance, limit=5)
        yield from sorted(span for word, _, _ in near for span in Sequence(word).scan(text, start, end))


class NearRun(Struct, frozen=True, gc=False):
    """The one stretch that is closest to this run, if it is within some edits."""

    text: str
    distance: int

    def scan(self, text: str, start: int, end: int) -> Iterator[Span]:
        from rapidfuzz.distance import OSA
        from rapidfuzz.fuzz import partial_ratio_alignment

        rough = partial_ratio_alignment(self.text, text[start:end], score_cutoff=40)
        if rough is None:
            return
        reach = range(-self.distance - 1, self.distance + 2)
        firsts = {max(start, start + rough.dest_start + step) for step in reach}
        lasts = {min(len(text), start + rough.dest_end + step) for step in reach}
        # Of equally close stretches the longest is taken: 图书官 is 图书馆 mistyped, not 图书.
        choices = [
            (
                OSA.distance(self.text, text[first:last]),
                text[first] != self.text[0],
                first - last,
                first,
                last,
            )
            for first in firsts
            for last in lasts
            if last - first > 1 and kind_of(text[first]) == RUN == kind_of(text[last - 1])
        ]
        if choices and (best := min(choices))[0] <= self.distance:
            yield best[3:]


def sounding_like(sounds: tuple[Syllables, ...], original: str) -> list[Span]:
    """Where characters of the original text are read as one of these sequences of syllables or initials."""
    return [
        (start + at, start + at + len(sound))
        for start, syllables in readings(original)
        for spelled in (syllables, initials(syllables))
        for sound in sounds
        for at in range(len(spelled) - len(sound) + 1)
        if spelled[at : at + len(sound)] == sound
    ]
