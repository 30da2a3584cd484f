"""The plans for one word or phrase: where it must occur, and what adds to its score."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

from xunmi.index import fields as f
from xunmi.index.plan import Bool, Fixed, Phrase, Plan, Prefix, Term, all_of, any_of
from xunmi.index.tags import title_tag
from xunmi.search import weights
from xunmi.search.words import Shape, Spelling, Word
from xunmi.text.abbreviations import MAX_ABBREVIATION_LENGTH
from xunmi.text.characters import RUN, WORD, kind_of
from xunmi.text.folding import typed_forms
from xunmi.text.names import GRAM, covering_trigrams, solid
from xunmi.text.pinyin import Syllables
from xunmi.text.segmenting import split_compound
from xunmi.text.spellings import acronym_key, padded_key
from xunmi.text.stream import FREQUENT, phrase
from xunmi.text.unigrams import stem

NOTHING = Bool(least=1)
_NAMES = {f.TITLE: 1, f.PATH: 1}
_MAX_PADDED_LENGTH = 6


def in_streams(folded: str, share: float = 1.0, where: Mapping[str, float] = weights.RUN) -> list[Plan]:
    """`folded` as a phrase, in each of the fields."""
    terms = phrase(folded)
    if len(terms) == 1 and len(lone := terms[0][1]) == 1 and kind_of(lone) == RUN:
        # In a stream a character may be the first half of any pair; the bags have it by itself.
        if where is weights.RUN:
            return anywhere(lone, share)
        return [
            Term(f.UNIGRAMS[at], lone, share) if at in f.UNIGRAMS else Fixed(Prefix(at, lone), share)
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
    return any_of([*ways(word), *abbreviations(word)])


def ways(word: Word) -> list[Plan]:
    """In which the word may occur, other than as an abbreviation."""
    if word.shape == Shape.RUN:
        plans = in_streams(word.folded, weights.REQUIRED_RUN if word.folded[1:] else 1)
        if word.parts:
            plans.append(all_of([any_of(anywhere(part.folded, weights.APART)) for part in word.parts]))
    elif is_bound(word):
        plans = [way for pair in word.beside for way in in_streams(pair, weights.REQUIRED_RUN)]
        plans += [Fixed(name_piece(pair), weights.NAME_PIECE) for pair in word.beside]
        plans += [Fixed(Term(f.KEYS, word.label), weights.KEY)] if word.label else []
    else:
        # A Han piece of a name needs no such clause: the name is part of the path's stream.
        plans = [Fixed(name_piece(word.folded), weights.NAME_PIECE)]
        if word.shape == Shape.LATIN:
            plans += _latin(word)
        elif word.shape == Shape.COMPOUND:
            plans += in_streams(word.folded, 1 / weights.RUN[f.TEXT])
    return plans + alternatives(word)


def is_bound(word: Word) -> bool:
    """Whether it is the letter of a word such as P波, whose two halves mean nothing apart."""
    return bool(word.beside) and all(len(pair) == 2 for pair in word.beside)


def is_unstemmed(word: Word) -> bool:
    return word.acronym and stem(word.folded) != word.folded


def _latin(word: Word) -> list[Plan]:
    """The index has stems, so ICS must be matched as it is written, and IC must not be matched in ICS."""
    if not word.acronym:
        return anywhere(stem(word.folded))
    as_written = in_streams(word.folded, 1 / weights.RUN[f.TEXT])
    if is_unstemmed(word):
        return as_written
    only_longer = Bool((Term(f.KEYS, acronym_key(word.folded + "s")),), must_not=tuple(as_written))
    return [Bool((any_of(anywhere(word.folded)),), must_not=(only_longer,))]


def all_sounds(word: Word) -> tuple[Syllables, ...]:
    return word.sounds + tuple(sound for _, sounds in word.stretches for sound in sounds)


def alternatives(word: Word) -> list[Plan]:
    """Pinyin, synonyms, other spellings and keys."""
    plans: list[Plan] = [Fixed(sounding(word.sounds), weights.PINYIN)] if word.sounds else []
    if word.stretches:
        each = [
            any_of([name_piece(text), Term(f.TITLE, text), sounding(sounds)])
            for text, sounds in word.stretches
        ]
        plans.append(Fixed(all_of([*each, sounding(all_sounds(word))]), weights.PINYIN))
    for synonym in word.synonyms:
        latin = synonym.isascii() and synonym.isalnum()
        plans += anywhere(stem(synonym), weights.SYNONYM) if latin else in_streams(synonym, weights.SYNONYM)
    if word.spellings:
        plans.append(Fixed(_spelled(sure_spellings(word)), weights.SPELLED))
    if word.shape == Shape.RUN:
        plans += _chinese_alternatives(word)
    elif key := key_of(word):
        plans.append(Fixed(Term(f.KEYS, key), weights.KEY))
    return plans


def key_of(word: Word) -> str | None:
    """By which it is found as a part of iPhone13, or as 128,500 without its grouping."""
    if len(word.folded) < 2 or word.folded in FREQUENT or is_unstemmed(word):
        return None
    return stem(word.folded) if word.folded.isalpha() or word.folded.replace(".", "").isdigit() else None


def _spelled(spellings: Iterable[Spelling], where: Mapping[str, float] = weights.RUN) -> Plan:
    plans: list[Plan] = []
    for each in spellings:
        if not each.find:
            plans += in_streams(each.text, 1, _NAMES if each.names_only and where is weights.RUN else where)
        elif each.names_only or where is weights.RUN:
            plans.append(Term(f.KEYS, each.text))
    return any_of(plans)


def sure_spellings(word: Word) -> list[Spelling]:
    """With the typed one, unless that is one character: a 三 as such may be no number at all.

    A Chinese word is looked for as it stands anyway, and a phrase such as 第十二条 is costly to find twice.
    """
    itself = word.folded if word.shape == Shape.RUN else None
    return [
        each
        for each in word.spellings
        if not (each.as_typed and len(each.text) == 1) and (each.find or each.text != itself)
    ]


def padded_keys(word: Word) -> list[str]:
    return [padded_key(*pair) for pair in pairwise(word.folded) if len(word.folded) <= _MAX_PADDED_LENGTH]


def double_surname(word: Word) -> str | None:
    """What would be the surname if the word were a name such as 欧阳锋, which is padded only after it."""
    return word.folded[:2] if len(word.folded) == 3 else None


def parts_of(word: Word) -> list[str]:
    """Of a compound such as 期末考试, the words that a folder and a name may have between them."""
    parts = split_compound(word.folded) if word.shape == Shape.RUN and len(word.folded) > 3 else ()
    joined: list[str] = []
    for part in parts:
        if joined and len(part) == 1:  # It stays with the word before it, as in 计算机.
            joined[-1] += part
        else:
            joined.append(part)
    return joined if joined[1:] and len(joined[0]) > 1 else []


def may_abbreviate(word: Word) -> bool:
    return word.shape == Shape.RUN and 1 < len(word.folded) <= MAX_ABBREVIATION_LENGTH


def _abbreviated(word: Word) -> Plan:
    pairs = [first + second for first, second in pairwise(word.folded)]
    keys = [Term(f.KEYS, pair) for pair in pairs]
    if not keys[1:]:
        return keys[0]
    each = [any_of([key, *in_streams(key.text, where=_NAMES)]) for key in keys]
    return all_of([any_of(keys), *each])


def _characters_in_title(word: Word) -> Plan:
    return all_of([Term(f.TITLE_TERMS, character) for character in word.folded])


def abbreviations(word: Word) -> list[Plan]:
    if not may_abbreviate(word):
        return []
    titled = Fixed(_characters_in_title(word), weights.ABBREVIATION_IN_TITLE)
    return [Bool((Fixed(_abbreviated(word), weights.ABBREVIATION),), (titled,))]


def abbreviated_in_title(word: Word) -> list[Plan]:
    if not may_abbreviate(word):
        return []
    return [Fixed(all_of([_abbreviated(word), _characters_in_title(word)]), weights.ABBREVIATION)]


def _chinese_alternatives(word: Word) -> list[Plan]:
    plans: list[Plan] = []
    if keys := padded_keys(word):
        padded: list[Plan] = [Term(f.KEYS, key) for key in keys]
        if surname := double_surname(word):
            padded = [padded[1], any_of([padded[0], *in_streams(surname)])]
        plans.append(Fixed(all_of(padded), weights.KEY))
    if parts := parts_of(word):
        plans.append(Fixed(all_of([in_streams(part, where={f.PATH: 1})[0] for part in parts]), weights.PARTS))
    return plans


def parts_in_names(word: Word) -> list[Plan]:
    return [plan for part in parts_of(word) for plan in in_streams(part, where=_NAMES)]


def bonuses(word: Word) -> list[Plan]:
    """What makes one entry with the word better than another."""
    typed = [each for each in word.spellings if each.as_typed]
    return [*_bonuses(word), *([Fixed(_spelled(typed), weights.SPELLED_AS_TYPED)] if typed else ())]


def _bonuses(word: Word) -> list[Plan]:
    if word.label or word.beside:
        together = [way for pair in word.beside for way in in_streams(pair)]
        labelled = [Term(f.KEYS, word.label)] if word.label else []
        return [Fixed(any_of([*labelled, *together]), weights.LABEL)]
    if is_unstemmed(word):
        return []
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
    return plans


def in_title(word: Word, share: float = 1.0) -> Plan:
    if word.shape == Shape.LATIN and not is_unstemmed(word):
        plans: list[Plan] = [Term(f.TITLE_TERMS, stem(word.folded), share)]
    else:
        plans = in_streams(word.folded, share, {f.TITLE: 1})
    if word.parts and word.shape == Shape.RUN:
        plans.append(all_of([Term(f.TITLE_TERMS, part.folded, share * weights.APART) for part in word.parts]))
    if word.spellings:
        plans.append(Fixed(_spelled(sure_spellings(word), {f.TITLE: 1}), share * weights.SPELLED))
    return any_of(plans)


def in_names(word: Word) -> Plan:
    """Where each of several words stands in the title or in the path, the entry is about them."""
    if word.label:
        return Fixed(Term(f.KEYS, word.label))
    plans = [in_title(word, weights.FULL_TITLE)]
    if len(word.folded) > 1:
        plans += in_streams(word.folded, weights.FULL_TITLE * weights.FOLDER, {f.PATH: 1})
    if may_abbreviate(word):
        plans.append(Fixed(_abbreviated(word)))
    return any_of(plans)


def form_as_typed(typed: str) -> list[Plan]:
    present, absent = typed_forms(typed)
    if not present and not absent:
        return []
    written_so = Bool(
        tuple(Term(f.FORMS, c) for c in present), must_not=tuple(Term(f.FORMS, c) for c in absent)
    )
    return [Fixed(written_so, weights.FORM_AS_TYPED)]


def fragments(word: Word) -> list[Plan]:
    """Every sign of the word in an entry that need not have all of it."""
    if word.parts:
        inner = [plan for part in word.parts for plan in fragments(part)]
        return [
            occurrence(word),
            *inner,
            *(plan for pair in pairwise(word.parts) for plan in nearness(*pair)),
        ]
    if word.shape != Shape.RUN:
        return [occurrence(word), *bonuses(word), *(anywhere(word.folded) if is_bound(word) else ())]
    plans = alternatives(word)
    for character in word.folded:
        plans += Term(f.TERMS, character), Term(f.TITLE_TERMS, character, weights.TITLE)
    if len(word.folded) > 1:
        plans += [Term(f.TEXT, pair, weights.RUN[f.TEXT]) for _, pair in phrase(word.folded)]
    if len(word.folded) > 2:
        plans += in_streams(word.folded, weights.LONG_WORD, {f.TEXT: 1, f.TITLE: 1})
    return plans


def nearness(first: Word, second: Word) -> list[Plan]:
    """Two neighbouring words of the query, close together in the text."""
    if Shape.SIGNS in (first.shape, second.shape):
        return []
    are_chinese = first.shape == Shape.RUN == second.shape
    joint = first.folded[-1] + second.folded[0]
    if are_chinese and first.end == second.position:
        return [Term(f.TEXT, joint, weights.RUN[f.TEXT])]
    before, after = phrase(first.folded)[-1][1], phrase(second.folded)[0][1]
    if before == after:
        return []
    # A run has a term for its lone first and last characters, which stand between two pairs.
    apart = 1 + sum(word.shape == Shape.RUN and len(word.folded) > 1 for word in (first, second))
    terms = (0, before), (apart, after)
    near = Phrase(f.TEXT, terms, weights.NEAR, weights.NEAR_SLOP, dispensable=are_chinese)
    # Where two Chinese words touch, the pair between them shows it without any position being read.
    return [near, Term(f.TEXT, joint, weights.NEAR)] if are_chinese else [near]
