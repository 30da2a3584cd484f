"""Turns a query's tree into a plan for the index, and into the targets that are marked in its hits."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from msgspec.structs import replace

from xunmi.errors import QueryError
from xunmi.index import fields as f
from xunmi.index.plan import EVERYTHING, Bool, Fixed, Plan, Term, all_of, any_of, recurring
from xunmi.index.tags import title_tag
from xunmi.messages import msg
from xunmi.model.results import Mode
from xunmi.search import filters, matching, weights
from xunmi.search.scope import Scope
from xunmi.search.spellings import with_spellings
from xunmi.search.syntax import (
    Address,
    And,
    Filter,
    Node,
    Not,
    Or,
    Quoted,
    Wildcard,
    Words,
    check_length,
    is_plain,
    parse,
)
from xunmi.search.targets import FuzzyWord, Target, fuzzy_target, phrase_target, piece_target, word_target
from xunmi.search.vocabulary import Vocabulary
from xunmi.search.words import (
    MAX_KEPT,
    MAX_KEPT_LENGTH,
    Chunk,
    Shape,
    Word,
    analyse_chunks,
    is_acronym,
    whole_runs,
)
from xunmi.text.characters import RUNS
from xunmi.text.folding import fold
from xunmi.text.names import OPEN, solid
from xunmi.text.stream import FREQUENT, phrase

MAX_WILDCARDS = 8
# Patterns such as *a*b*, for which the engine may read through every name.
MAX_SCANS = 2
MAX_FUZZY_WORDS = 12
# Only the first words of a very long query earn bonuses; all of them must still occur.
_MAX_RANKED_WORDS = 48
# A sentence is spared the second set of clauses by which abbreviations rank last.
_MAX_WORDS_WITH_TIERS = 6
# Up to this many Chinese characters in quotes are taken for one word.
_MAX_WORD_LENGTH = 4


class PreparedWord:
    """A word's plans, each of which is worked out when a query first needs it."""

    def __init__(self, word: Word) -> None:
        self._word = word
        self.in_full = recurring(any_of(matching.ways(word)))
        self.abbreviations = list(map(recurring, matching.abbreviations(word)))
        self.occurrence = recurring(any_of([self.in_full, *self.abbreviations]))
        self.bonuses = matching.bonuses(word)
        self.target = word_target(word, self.occurrence)

    @cached_property
    def bonuses_alone(self) -> list[Plan]:
        """Where it is the only word. A term that earns twice is named once, so that its list is read once."""
        full = matching.in_title(self._word, weights.FULL_TITLE)
        if type(full) is Term and (twin := replace(full, boost=weights.TITLE)) in self.bonuses:
            return [*(b for b in self.bonuses if b != twin), replace(full, boost=full.boost + twin.boost)]
        return [*self.bonuses, full]

    @cached_property
    def in_names(self) -> Plan:
        return recurring(matching.in_names(self._word))

    @cached_property
    def has_parts(self) -> bool:
        return bool(matching.parts_of(self._word))

    @cached_property
    def in_part(self) -> Plan:
        """Its occurrence or, for a compound, a part of it in a name or a title. It has no score."""
        return recurring(Bool((Fixed(any_of([self.occurrence, *matching.parts_in_names(self._word)])),)))

    @cached_property
    def fragments(self) -> list[Plan]:
        return list(map(recurring, matching.fragments(self._word)))


def prepared(word: Word) -> PreparedWord:
    return _kept(replace(word, position=0)) if len(word.typed) <= MAX_KEPT_LENGTH else PreparedWord(word)


_kept = lru_cache(maxsize=MAX_KEPT)(PreparedWord)


class Planner:
    """Serves one query."""

    def __init__(self, vocabulary: Vocabulary, scope: Scope, mode: Mode = "smart") -> None:
        self._vocabulary = vocabulary
        self._scope = scope
        self._exact, self._fuzzy = mode == "exact", mode == "fuzzy"
        self._wildcards = self._scans = self._fuzzy_words = 0
        self.chunks: list[Chunk] = []
        self.targets: list[Target] = []
        self.is_plain = False
        """Whether it has only words and phrases, so that partial matches and corrections make sense."""
        self._phrases: list[Plan] = []

    def plan_query(self, query: str) -> Plan:
        if self._exact:
            return self._exact_query(query)
        if not (tree := parse(query)):
            return matching.NOTHING
        plan = self.plan(tree)
        self.is_plain = is_plain(tree) and bool(self.chunks)
        return plan

    def _exact_query(self, query: str) -> Plan:
        """A pasted name or title may look like syntax, even like wrong syntax, and still comes first."""
        check_length(query)
        folded = fold(query.strip())
        pasted = matching.whole_name_or_title(folded, weights.WHOLE_QUERY)
        try:
            if not (tree := parse(query, exact=True)):
                return matching.NOTHING
            if isinstance(tree, Words):
                return self._exactly(query)
            plan = any_of([*pasted, self.plan(tree)])
        except QueryError:
            if not self._scope.count(plan := any_of(pasted)):
                raise
        self.targets.append(phrase_target(query, folded))
        return plan

    def plan(self, node: Node) -> Plan:
        match node:
            case Words() | Not():
                return self._all([node])
            case And():
                return self._all(node.operands)
            case Or():
                first = len(self.targets)
                plan = any_of([self.plan(operand) for operand in node.operands])
                self.targets[first:] = [replace(each, is_alternative=True) for each in self.targets[first:]]
                return plan
            case Quoted():
                self._phrases.append(plan := self._phrase(node))
                return plan
            case Wildcard():
                return self._pattern(node.text, node.position)
            case Address():
                mention = matching.in_streams(fold(node.text), where={f.TEXT: weights.WHOLE_RUN})
                self.targets.append(phrase_target(node.text, fold(node.text)))
                return any_of([Fixed(filters.address(node.text), weights.EXACT_TITLE), *mention])
            case Filter():
                return self._filter(node.name, node.value)

    def partials(self) -> Iterator[Plan]:
        """Ever looser plans, down to any sign of the words, after `plan` has seen a plain query.

        What stands in quotes stays required, and is then enough by itself.
        """
        words = _key_words([word for chunk in self.chunks for word in chunk.words])
        ready = list(map(prepared, words))
        if self._phrases:
            yield Bool(self._phrases, _partial_scores(words))
            return
        if any(each.has_parts for each in ready):
            yield Bool([each.in_part for each in ready], _partial_scores(words))
        # Chinese words that were typed apart are meant as words, unlike those that we cut out of a sentence.
        if words[1:] and len(words) == len(self.chunks) and all(word.shape == Shape.RUN for word in words):
            bonuses = [
                replace(plan, dispensable=True) if type(plan) is Fixed else plan
                for each in ready
                for plan in each.bonuses
            ]
            yield Bool([any_of([each.occurrence for each in ready])], bonuses)
        yield Bool([any_of([plan for each in ready for plan in each.fragments])], _nearness(words))

    def _all(self, operands: Sequence[Node]) -> Plan:
        must: list[Plan] = []
        should: list[Plan] = []
        must_not: list[Plan] = []
        texts = [node for node in operands if isinstance(node, Words)]
        for node in operands:
            if isinstance(node, Not):
                must_not.append(self._excluded(node.operand))
            elif not isinstance(node, Words) and not _is_blank(node):
                must.append(self.plan(node))
        # Stray signs beside real conditions say nothing.
        if (must or must_not) and all(map(_is_signs, texts)):
            texts = []
        if self._exact:
            must += [self._exactly(text.text) for text in [t for t in texts if not _is_signs(t)] or texts]
        elif texts and (
            chunks := analyse_chunks(
                texts, self._vocabulary, alone=not any(isinstance(node, Quoted) for node in operands)
            )
        ):
            self.chunks += (chunks := with_spellings(chunks, texts))
            required = self._required(chunks)
            should = self._bonuses(chunks, fold(" ".join(text.text for text in texts)))
            ready = [prepared(word) for chunk in chunks for word in chunk.words if not word.optional]
            has_tiers = 1 < len(ready) <= _MAX_WORDS_WITH_TIERS and not self._fuzzy
            if has_tiers and any(each.abbreviations for each in ready):
                required, should = [_abbreviations_last(ready, should)], []
            must += required
        if not must and not must_not:
            return matching.NOTHING
        return Bool(must or [Fixed(EVERYTHING, 1)], should, must_not)

    def _exactly(self, text: str) -> Plan:
        folded = fold(text.strip())
        self.targets.append(phrase_target(text, folded))
        in_text = matching.in_streams(folded, where={f.TEXT: 1, f.BOILERPLATE: weights.BOILERPLATE})
        return any_of([*matching.whole_name_or_title(folded), *in_text])

    def _excluded(self, node: Node) -> Plan:
        """The entries that hold the words themselves. No looser way to match a word excludes an entry."""
        match node:
            case Words() | Quoted():
                return matching.literal(fold(node.text), stemmed=_is_stemmed(node) and not self._exact)
            case Filter("title", value) if fold(value.text).strip():
                return matching.literal(fold(value.text), stemmed=_is_stemmed(value), title_only=True)
            case Filter("path", value) if fold(value.text).strip():
                return any_of(matching.in_streams(fold(value.text), where={f.PATH: 1}))
            case Not():
                return Bool(must_not=[self._excluded(node.operand)])
            case Or():
                return any_of([self._excluded(operand) for operand in node.operands])
            case And():
                operands = [each for each in node.operands if not _is_blank(each) and not _is_signs(each)]
                return all_of(list(map(self._excluded, operands))) if operands else matching.NOTHING
        marked = len(self.targets)
        plan = self.plan(node)
        del self.targets[marked:]
        return plan

    def _required(self, chunks: list[Chunk]) -> list[Plan]:
        plans = []
        for words in (group for chunk in chunks for group in whole_runs(chunk)):
            if not (words := [word for word in words if not word.optional]):
                continue
            ready = list(map(prepared, words))
            direct, targets = [each.occurrence for each in ready], [each.target for each in ready]
            if self._fuzzy:
                self._fuzzy_words += 1
                if self._fuzzy_words > MAX_FUZZY_WORDS:
                    raise QueryError(
                        msg("A fuzzy query can have at most {most} words", most=MAX_FUZZY_WORDS),
                        words[0].position,
                    )
                fuzzy = FuzzyWord(words)
                direct = [any_of([all_of(direct), Fixed(fuzzy.plan(), weights.SIMILAR)])]
                targets = [fuzzy_target(fuzzy, targets, direct[0])]
            plans += direct
            self.targets += targets
        return plans

    def _bonuses(self, chunks: list[Chunk], whole: str) -> list[Plan]:
        words = _key_words([word for chunk in chunks for word in chunk.words])
        ready = list(map(prepared, words))
        plans = [plan for each in ready for plan in (each.bonuses if ready[1:] else each.bonuses_alone)]
        plans += _nearness(words)
        for chunk in chunks[:_MAX_RANKED_WORDS]:
            if chunk.words[1:]:
                plans += matching.in_streams(chunk.folded, weights.WHOLE_RUN / weights.RUN[f.TEXT])
                self.targets.append(phrase_target(chunk.folded, chunk.folded))
        if ready[1:]:
            plans.append(all_of([each.in_names for each in ready]))
        if chunks[1:] and any(word.shape == Shape.COMPOUND for word in words):
            plans += matching.in_streams(whole, 1 / weights.RUN[f.TEXT])
        return [*plans, Fixed(whole_name(whole), weights.WHOLE_NAME)]

    def _phrase(self, node: Quoted, where: Mapping[str, float] = weights.RUN) -> Plan:
        folded = fold(node.text.strip())
        target = phrase_target(node.text, folded)
        is_word = len(folded) <= _MAX_WORD_LENGTH and RUNS.fullmatch(folded)
        self.targets.append(replace(target, characters=folded) if is_word else target)
        ways = matching.in_streams(folded, 1 / weights.RUN[f.TEXT], where)
        # Quotes mean whole words, unless there are signs in them, as in a piece of a file's name.
        if folded and where is weights.RUN and not folded.replace(" ", "").isalnum():
            ways.append(Fixed(matching.name_piece(folded), weights.NAME_PIECE))
        named = matching.whole_name_or_title(folded) if self._exact else []
        return Bool([any_of(ways)], [*matching.form_as_typed(node.text), *named])

    def _pattern(self, text: str, position: int) -> Plan:
        folded = fold(text)
        plan, scans = filters.name_pattern(folded, position, self._scope)
        self._wildcards += 1
        self._scans += scans
        if self._wildcards > MAX_WILDCARDS or self._scans > MAX_SCANS:
            raise QueryError(
                msg(
                    "A query can have at most {most} patterns, {scans} of them like *a*b* or ?a*",
                    most=MAX_WILDCARDS,
                    scans=MAX_SCANS,
                ),
                position,
            )
        self.targets += map(piece_target, filters.glob_pieces(folded))
        return Fixed(plan, 1)

    def _filter(self, name: str, value: Words | Quoted) -> Plan:
        folded = fold(value.text)
        if not folded.strip():
            raise QueryError(msg("{name}: needs a value", name=name), value.position)
        if name == "title":
            return self._phrase(value, {f.TITLE: 1}) if isinstance(value, Quoted) else self._in_title(value)
        if name in (f.AUTHOR, f.ARTIST):
            return Fixed(any_of(matching.in_streams(folded, where={name: 1})), 1)
        if name == "name" and isinstance(value, Words) and ("*" in folded or "?" in folded):
            return self._pattern(value.text, value.position)
        if name in ("name", "path"):
            self.targets.append(piece_target(folded))
            return Fixed(matching.name_piece(folded) if name == "name" else filters.path_filter(folded), 1)
        return Fixed(filters.value_filter(name, value.text, value.position, self._scope.ids), 1)

    def _in_title(self, value: Words) -> Plan:
        plans = []
        chunks = with_spellings(analyse_chunks([value], self._vocabulary), [value])
        for word in (word for chunk in chunks for word in chunk.words):
            sounds = [Fixed(matching.sounding(word.sounds), weights.PINYIN)] if word.sounds else []
            plans.append(any_of([matching.in_title(word), *sounds, *matching.abbreviated_in_title(word)]))
            self.targets.append(word_target(word, plans[-1]))
        return all_of(plans) if plans else matching.NOTHING


def _abbreviations_last(words: list[PreparedWord], bonuses: list[Plan]) -> Plan:
    """The entries that have every word in full, and below them those that have some as abbreviations."""
    some = any_of([plan for each in words for plan in each.abbreviations])
    abbreviated = Bool(
        [Fixed(some), *(each.occurrence for each in words)],
        [*(plan for each in words for plan in each.bonuses), all_of([each.in_names for each in words])],
        boost=weights.ABBREVIATED,
    )
    return any_of([Bool([each.in_full for each in words], bonuses), abbreviated])


def whole_name(folded: str) -> Plan:
    """The entries of which this is the title, or the name with or without its extension."""
    in_names = Term(f.NAME, solid(folded)), Term(f.TAGS, title_tag(folded))
    return any_of([*in_names, matching.name_piece(f"{OPEN}{folded}.")])


def _nearness(words: list[Word]) -> list[Plan]:
    return [plan for pair in pairwise(words) for plan in matching.nearness(*pair)]


def _partial_scores(words: list[Word]) -> list[Plan]:
    return [*(plan for word in words for plan in prepared(word).fragments), *_nearness(words)]


def _is_stemmed(node: Words | Quoted) -> bool:
    word = Word(node.text, fold(node.text), Shape.LATIN, node.position, acronym=is_acronym(node.text))
    return isinstance(node, Words) and not matching.is_unstemmed(word)


def _is_blank(node: Node) -> bool:
    return isinstance(node, Quoted) and not node.text.strip()


def _is_signs(node: Node) -> bool:
    return isinstance(node, Words) and not phrase(fold(node.text))


def _key_words(words: list[Word]) -> list[Word]:
    """The words that say what a query is about."""
    required = [word for word in words if not word.optional]
    return ([word for word in required if word.folded not in FREQUENT] or required)[:_MAX_RANKED_WORDS]
