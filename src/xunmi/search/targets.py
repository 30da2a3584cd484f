"""What a query asks for, with the matchers that find it in a hit, and what fuzzy mode counts as close."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from xunmi.index import fields as f
from xunmi.index.plan import Bool, Plan, Similar, Term, any_of
from xunmi.search import matching
from xunmi.search.matching import all_sounds, in_streams, name_piece, sounding
from xunmi.search.words import Shape, Word
from xunmi.text.matchers import Abbreviation, Keyed, Matcher, NearRun, NearWord, Piece, Stem, phrase_matcher
from xunmi.text.pinyin import SILENT, Syllables, readings, splits
from xunmi.text.spellings import mixed_words, padded_pairs, plain_numbers
from xunmi.text.unigrams import stem

_MAX_INITIALS_LENGTH = 12
_MAX_SWAPPED_LENGTH = 12
_MAX_SIMILAR_LENGTH = 40


class FuzzyWord:
    """A Latin word, or a whole run of Han characters: a typo spoils its cut into words."""

    def __init__(self, words: Sequence[Word]) -> None:
        self.typed = "".join(word.typed for word in words)
        self.folded = text = "".join(word.folded for word in words)
        self._run = words[0].shape == Shape.RUN
        self.sounds: tuple[Syllables, ...] = ()
        self.distance = 0
        if len(text) > _MAX_SIMILAR_LENGTH:
            return
        if self._run:
            self.distance = (len(text) >= 3) + (len(text) >= 7) + (len(text) >= 13)
            self.sounds = tuple(s for _, s in readings(self.typed) if len(s) > 1 and SILENT not in s)
        elif text.isalpha():
            self.distance = (len(text) >= 3) + (len(text) >= 8)
            self.sounds = splits(text)
            if 2 <= len(text) <= _MAX_INITIALS_LENGTH and text.isascii():
                self.sounds += (tuple(text.upper()),)

    def plan(self) -> Plan:
        text = self.folded
        ways = [sounding(self.sounds)] if self.sounds else []
        if self._run:
            ways += [plan for swapped in self._swaps() for plan in in_streams(swapped)]
            if self.distance:
                enough = len(set(text)) - self.distance or 1
                pairs = [Term(f.TEXT, a + b) for a, b in pairwise(text)]
                in_text = [
                    Bool(should=[Term(f.TERMS, c) for c in set(text)], least=enough),
                    Bool(should=pairs, least=max(1, len(pairs) - 2 * self.distance)),
                ]
                ways += Bool(in_text), Bool(should=[Term(f.TITLE_TERMS, c) for c in set(text)], least=enough)
        elif self.distance:
            ways += [Similar(field, text, self.distance) for field in (f.TEXT, f.TITLE, f.PATH)]
            ways += map(name_piece, self._swaps() if len(text) > 3 else ())
        return any_of(ways)

    def matchers(self) -> list[Matcher]:
        """For texts and titles; `name_matchers` adds to these for names."""
        if self._run:
            return [*map(Piece, self._swaps()), NearRun(self.folded, self.distance)]
        return [NearWord(self.folded, self.distance)] if self.distance else []

    def name_matchers(self) -> list[Matcher]:
        return [] if self._run or len(self.folded) <= 3 else list(map(Piece, self._swaps()))

    def _swaps(self) -> list[str]:
        text = self.folded if len(self.folded) <= _MAX_SWAPPED_LENGTH else ""
        return [text[:at] + b + a + text[at + 2 :] for at, (a, b) in enumerate(pairwise(text)) if a != b]


class Way(Struct, frozen=True, gc=False):
    """Another way for a hit to have a word. All of its matchers must match."""

    matchers: Sequence[Matcher]
    where: Literal["anywhere", "names", "path"] = "anywhere"
    via: str = ""
    is_always_marked: bool = False
    """Also where the word itself occurs: a stray 3 must not leave 第三条 unmarked."""


class Target(Struct, frozen=True, gc=False):
    typed: str
    direct: Sequence[Matcher] = ()
    in_names: Sequence[Matcher] = ()
    """Count in a file's name only."""
    synonyms: Sequence[Matcher] = ()
    sounds: tuple[Syllables, ...] = ()
    similar: Sequence[Matcher] = ()
    similar_in_names: Sequence[Matcher] = ()
    characters: str = ""
    """Of a Chinese word. They are marked one by one in a partial match that lacks it."""
    plan: Plan | None = None
    """Given for a required word: matches the entries that have it."""
    parts: Sequence["Target"] = ()
    """The words of a run that fuzzy mode keeps together. Having them all is having the target."""
    spellings: Sequence[Way] = ()
    last_resorts: Sequence[Way] = ()
    """Tried after all else, because a word with a typo may look like an abbreviation."""
    is_alternative: bool = False
    """It stands under OR, so a hit that lacks it is no partial match."""


def word_target(word: Word, plan: Plan) -> Target:
    synonyms = [Stem(stem(s)) if s.isascii() and s.isalnum() else phrase_matcher(s) for s in word.synonyms]
    piece = (Piece(word.folded),)
    target = Target(word.typed, piece, synonyms=synonyms, plan=plan, spellings=list(_spellings(word)))
    if word.shape == Shape.RUN:
        return replace(target, characters=word.folded, last_resorts=list(_last_resorts(word)))
    if matching.is_bound(word):
        return replace(target, direct=list(map(phrase_matcher, word.beside)))
    is_stemmed = word.shape == Shape.LATIN and not matching.is_unstemmed(word)
    direct = Stem(stem(word.folded)) if is_stemmed else phrase_matcher(word.folded)
    return replace(target, direct=(direct,), in_names=piece, sounds=all_sounds(word))


def _spellings(word: Word) -> Iterator[Way]:
    """This and `_last_resorts` find in a hit what `matching.alternatives` finds in the index."""
    for each in matching.sure_spellings(word):
        matcher = Keyed(each.text, each.find) if each.find else phrase_matcher(each.text)
        yield Way([matcher], "names" if each.names_only else "anywhere", is_always_marked=True)
    if word.shape == Shape.RUN:
        if keys := matching.padded_keys(word):
            padded = [Keyed(key, padded_pairs, f"{key[0]} ") for key in keys]
            yield Way(padded)
            if surname := matching.double_surname(word):
                yield Way([padded[1], Piece(surname)])
    elif key := matching.key_of(word):
        yield Way([Keyed(key, mixed_words, key[:-2] or key[0])])
        if key[0].isdigit():
            yield Way([Keyed(key, plain_numbers)])


def _last_resorts(word: Word) -> Iterator[Way]:
    if matching.may_abbreviate(word):
        yield Way([Abbreviation(word.folded)], "names", "abbreviation")
    if parts := matching.parts_of(word):
        yield Way(list(map(Piece, parts)), "path")
    if word.parts:
        yield Way([Piece(part.folded) for part in word.parts])


def fuzzy_target(fuzzy: FuzzyWord, parts: Sequence[Target], plan: Plan) -> Target:
    return Target(
        fuzzy.typed,
        sounds=fuzzy.sounds,
        similar=fuzzy.matchers(),
        similar_in_names=fuzzy.name_matchers(),
        characters="".join(part.characters for part in parts),
        plan=plan,
        parts=parts,
    )


def phrase_target(typed: str, folded: str) -> Target:
    return Target(typed, (phrase_matcher(folded),), (Piece(folded),)) if folded else Target(typed)


def piece_target(folded: str) -> Target:
    return Target(folded, in_names=(Piece(folded),))
