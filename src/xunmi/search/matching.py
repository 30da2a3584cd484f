"""The plans for one word or phrase: where it must occur, and what adds to its score."""

from collections.abc import Mapping

from xunmi.index import fields as f
from xunmi.index.plan import Bool, Fixed, Phrase, Plan, Prefix, Term, any_of
from xunmi.index.tags import title_tag
from xunmi.search import weights
from xunmi.search.words import Shape, Word
from xunmi.text.characters import RUN, WORD, kind_of
from xunmi.text.folding import typed_forms
from xunmi.text.names import GRAM, covering_trigrams, solid
from xunmi.text.pinyin import Syllables
from xunmi.text.stream import phrase
from xunmi.text.unigrams import stem

NOTHING = Bool(least=1)
_UNIGRAMS = {f.TITLE: f.TITLE_TERMS, f.ANCHORS: f.ANCHOR_TERMS, f.BOILERPLATE: f.BOILERPLATE_TERMS}


def in_streams(folded: str, share: float = 1.0, where: Mapping[str, float] = weights.RUN) -> list[Plan]:
    """`folded` as a phrase, in each of the fields."""
    terms = phrase(folded)
    if len(terms) == 1 and len(lone := terms[0][1]) == 1 and kind_of(lone) == RUN:
        # In a stream a character may be the first half of any pair; the bags have it by itself.
        if where is weights.RUN:
            return anywhere(lone, share)
        return [
            Term(_UNIGRAMS[at], lone, share) if at in _UNIGRAMS else Fixed(Prefix(at, lone), share)
            for at in where
        ]
    return [Phrase(field, terms, weight * share) for field, weight in where.items()] if terms else []


def anywhere(term: str, share: float = 1.0) -> list[Plan]:
    """A stem or a single character."""
    return [Term(f.TERMS, term, share), Term(f.BOILERPLATE_TERMS, term, share * weights.BOILERPLATE)]


def literal(folded: str, *, stemmed: bool, title_only: bool = False) -> Plan:
    """The entries that hold the text itself, in one piece. If `stemmed`, a lone Latin word has any form."""
    terms = phrase(folded)
    if stemmed and len(terms) == 1 and kind_of(terms[0][1][0]) == WORD:
        term = stem(terms[0][1])
        return Term(f.TITLE_TERMS, term) if title_only else any_of(anywhere(term))
    return any_of(in_streams(folded, where={f.TITLE: 1} if title_only else weights.RUN))


def whole_name_or_title(folded: str, share: float = 1.0) -> list[Plan]:
    return [
        Fixed(Term(f.NAME, solid(folded)), share * weights.EXACT_NAME),
        Fixed(Term(f.TAGS, title_tag(folded)), share * weights.EXACT_TITLE),
    ]


def name_piece(folded: str) -> Plan:
    piece = solid(folded)
    return Phrase(f.GRAMS, covering_trigrams(piece)) if len(piece) >= GRAM else Prefix(f.GRAMS, piece)


def sounding(sounds: tuple[Syllables, ...]) -> Plan:
    return any_of([Phrase(f.PINYIN, tuple(enumerate(sound))) for sound in sounds])


def occurrence(word: Word) -> Plan:
    """Matches exactly the entries that count as having the word."""
    return any_of(ways(word))


def ways(word: Word) -> list[Plan]:
    """In which the word may occur."""
    if word.shape == Shape.RUN:
        plans = in_streams(word.folded, weights.REQUIRED_RUN if word.folded[1:] else 1)
    else:
        # A Han piece of a name needs no such clause: the name is part of the path's stream.
        plans = [Fixed(name_piece(word.folded), weights.NAME_PIECE)]
        if word.shape == Shape.LATIN:
            plans += anywhere(stem(word.folded))
        elif word.shape == Shape.COMPOUND:
            plans += in_streams(word.folded, 1 / weights.RUN[f.TEXT])
    return plans + stand_ins(word)


def all_sounds(word: Word) -> tuple[Syllables, ...]:
    return word.sounds + tuple(sound for _, sounds in word.stretches for sound in sounds)


def stand_ins(word: Word) -> list[Plan]:
    ways: list[Plan] = [Fixed(sounding(word.sounds), weights.PINYIN)] if word.sounds else []
    if word.stretches:
        each = [
            any_of([name_piece(text), Term(f.TITLE, text), sounding(sounds)])
            for text, sounds in word.stretches
        ]
        ways.append(Fixed(Bool([*each, sounding(all_sounds(word))]), weights.PINYIN))
    for synonym in word.synonyms:
        latin = synonym.isascii() and synonym.isalnum()
        ways += anywhere(stem(synonym), weights.SYNONYM) if latin else in_streams(synonym, weights.SYNONYM)
    return ways


def merits(word: Word) -> list[Plan]:
    """What makes one entry with the word better than another."""
    if word.shape == Shape.LATIN:
        term = stem(word.folded)
        return [
            Term(f.TITLE_TERMS, term, weights.TITLE),
            Term(f.ANCHOR_TERMS, term, weights.ANCHOR),
            Term(f.TEXT, word.folded, weights.INFLECTION),
        ]
    if word.shape != Shape.RUN:
        return []
    plans = form_as_typed(word.typed)
    if len(word.folded) == 1:
        return [*plans, Term(f.TITLE_TERMS, word.folded, weights.TITLE)]
    return [*plans, Term(f.WORDS, word.folded, weights.REQUIRED_WORD)]


def in_title(word: Word, share: float = 1.0) -> Plan:
    if word.shape == Shape.LATIN:
        return Term(f.TITLE_TERMS, stem(word.folded), share)
    return any_of(in_streams(word.folded, share, {f.TITLE: 1}))


def form_as_typed(typed: str) -> list[Plan]:
    present, absent = typed_forms(typed)
    if not present and not absent:
        return []
    written_so = Bool([Term(f.FORMS, c) for c in present], must_not=[Term(f.FORMS, c) for c in absent])
    return [Fixed(written_so, weights.FORM_AS_TYPED)]


def traces(word: Word) -> list[Plan]:
    """Every sign of the word in an entry that need not have all of it."""
    if word.shape != Shape.RUN:
        return [occurrence(word), *merits(word)]
    plans = stand_ins(word)
    for character in word.folded:
        plans += Term(f.TERMS, character), Term(f.TITLE_TERMS, character, weights.TITLE)
    if len(word.folded) > 1:
        plans.append(Term(f.WORDS, word.folded, weights.BOUNDED_WORD))
        plans += [Term(f.TEXT, pair, weights.RUN[f.TEXT]) for _, pair in phrase(word.folded)]
    return plans


def nearness(first: Word, second: Word) -> list[Plan]:
    """Two neighbouring words of the query, close together in the text."""
    if Shape.SIGNS in (first.shape, second.shape):
        return []
    if first.shape == Shape.RUN == second.shape and first.position + len(first.typed) == second.position:
        return [Term(f.TEXT, first.folded[-1] + second.folded[0], weights.RUN[f.TEXT])]
    before, after = phrase(first.folded)[-1][1], phrase(second.folded)[0][1]
    if before == after:
        return []
    # A run has a term for its lone first and last characters, which stand between two pairs.
    apart = 1 + sum(word.shape == Shape.RUN and len(word.folded) > 1 for word in (first, second))
    return [Phrase(f.TEXT, ((0, before), (apart, after)), weights.NEAR, weights.NEAR_SLOP)]
