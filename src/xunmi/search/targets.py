"""A target is something that the query asks for, with the needles that find it in a hit."""

from collections.abc import Sequence

from msgspec import Struct

from xunmi.index.plan import Plan
from xunmi.search.fuzzy import Loose
from xunmi.search.matching import all_sounds
from xunmi.search.words import Shape, Word
from xunmi.text.matchers import Matcher, Piece, Stem, phrase_matcher
from xunmi.text.pinyin import Syllables
from xunmi.text.stems import stem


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
    """Marked in a partial match that lacks the word."""
    plan: Plan | None = None
    """Given for a required word: matches the entries that have it."""
    parts: Sequence["Target"] = ()
    """The words of a run that fuzzy mode keeps together. Having them all is having the target."""


def word_target(word: Word, plan: Plan) -> Target:
    synonyms = [Stem(stem(s)) if s.isascii() and s.isalnum() else phrase_matcher(s) for s in word.synonyms]
    piece = (Piece(word.folded),)
    if word.shape == Shape.RUN:
        return Target(word.typed, piece, synonyms=synonyms, characters=word.folded, plan=plan)
    direct = Stem(stem(word.folded)) if word.shape == Shape.LATIN else phrase_matcher(word.folded)
    return Target(word.typed, (direct,), piece, synonyms, all_sounds(word), plan=plan)


def loose_target(loose: Loose, parts: Sequence[Target], plan: Plan) -> Target:
    return Target(
        loose.typed,
        sounds=loose.sounds,
        similar=loose.matchers(),
        similar_in_names=loose.name_matchers(),
        characters="".join(part.characters for part in parts),
        plan=plan,
        parts=parts,
    )


def phrase_target(typed: str, folded: str) -> Target:
    return Target(typed, (phrase_matcher(folded),), (Piece(folded),)) if folded else Target(typed)


def piece_target(folded: str) -> Target:
    return Target(folded, in_names=(Piece(folded),))
