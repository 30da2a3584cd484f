"""Completions and “did you mean”. Both come only from entries that the viewer may see."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise, product

from xunmi.index import fields as f
from xunmi.index.analysis import has_two_headings
from xunmi.index.plan import Bool, Fixed, Glob, Plan, Prefix, all_of, any_of
from xunmi.model.content import unpack_text
from xunmi.model.entry import Entry
from xunmi.search import matching
from xunmi.search.filters import value_filter
from xunmi.search.highlighting import Highlighter, highlight
from xunmi.search.scope import Scope
from xunmi.search.syntax import Words, narrow
from xunmi.search.targets import FuzzyWord, fuzzy_target
from xunmi.search.vocabulary import Vocabulary
from xunmi.search.words import Chunk, Shape, Word, analyse_chunks, whole_runs
from xunmi.text.characters import RUNS, SYLLABLES
from xunmi.text.folding import Folded, fold, fold_all
from xunmi.text.matchers import Opening, Piece
from xunmi.text.pinyin import fitting, loose_splits, readings, splits
from xunmi.text.segmenting import segment

MAX_COMPLETIONS = 8
_MAX_QUERY_LENGTH = 100
_MAX_TITLE_LENGTH = 60
_ENTRIES_TO_COMPLETE_FROM = 30
_CHARACTERS_READ = 20_000
# Shorter beginnings are looked for in titles only: too many words of the texts start so.
_MIN_IN_TEXT_LENGTH = 3
_CONTEXT = 8
# A word of a name or a title counts as much as this many of texts.
_TITLE_VOTES = 3
_FILTER = re.compile(r'(?i)(?<!\S)(folder|source|type|site):("[^"]*"|\S+)(?=\s)')

_MAX_WORDS = 6
_MAX_RUN_LENGTH = 12
_ENTRIES_TO_CORRECT_FROM = 20


def complete(query: str, scope: Scope, vocabulary: Vocabulary) -> list[str]:
    texts = _without_filters(query, scope) if len(query) <= _MAX_QUERY_LENGTH else []
    groups = (
        [group for chunk in analyse_chunks(texts, vocabulary) for group in whole_runs(chunk)] if texts else []
    )
    if not groups or query[texts[-1].position + len(texts[-1].text) :].strip():
        return []
    last = groups[-1]
    tail, run = "".join(word.folded for word in last), last[0].shape == Shape.RUN
    ways: list[Plan] = [Fixed(matching.name_piece(tail), 1)] if last[0].shape != Shape.LATIN else []
    if run:
        ways += matching.in_streams(tail, where={f.TITLE: 10, f.TEXT: 1} if tail[1:] else {f.TITLE: 1})
        ways += matching.in_streams(tail)
    else:
        ways.append(Fixed(_starting(f.TITLE, tail), 10))
        ways += [Fixed(_starting(f.TEXT, tail), 1)] if len(tail) >= _MIN_IN_TEXT_LENGTH else []
    stored = scope.load(
        scope.search(Bool([any_of(ways), *_required(groups[:-1])]), _ENTRIES_TO_COMPLETE_FROM).ids
    )
    bodies = fold_all([unpack_text(packed, _CHARACTERS_READ) for _, packed in stored])
    votes: Counter[str] = Counter()
    head, whole = query[: last[0].position], []
    for (entry, _), body in zip(stored, bodies, strict=True):
        headings = fold_all(_headings(entry))
        in_headings = {ending for heading in headings for ending in _endings(heading, tail, run, vocabulary)}
        votes.update({head + ending: _TITLE_VOTES for ending in sorted(in_headings)})
        votes.update(head + ending for ending in sorted(set(_endings(body, tail, run, vocabulary))))
        whole += [
            h.original
            for h in headings
            if fold(query.strip()) in h.text and len(h.original) <= _MAX_TITLE_LENGTH
        ]
    if spelled := _pinyin_at_the_end(groups):
        head, letters = query[: spelled[0].position], "".join(word.folded for word in spelled)
        found = _sounding_like(letters, _required(groups[: -len(spelled)]), scope, vocabulary)
        votes.update({head + word: count for word, count in found.items()})
    words = [text for text, _ in votes.most_common()]
    half = MAX_COMPLETIONS // 2
    distinct: dict[str, str] = {}
    typed = "".join(word.typed for word in last) if run else ""
    # Those in the script that was typed come first, and so stand for their twins in the other one.
    for text in sorted(words[:half] + whole + words[half:], key=lambda each: typed not in each):
        distinct.setdefault(fold(text), text)
    distinct.pop(fold(query.strip()), None)
    return list(distinct.values())[:MAX_COMPLETIONS]


def _starting(field: str, text: str) -> Plan:
    """A pattern is quicker for a common beginning, but it would take a typed * or ? as a wildcard."""
    return Prefix(field, text) if "*" in text or "?" in text else Glob(field, f"{text}*")


def _without_filters(query: str, scope: Scope) -> list[Words]:
    """The words of the query. Its filters of places and types narrow the scope."""
    for match in _FILTER.finditer(narrow(query)):
        scope.narrow(value_filter(match[1].lower(), query[slice(*match.span(2))].strip('"“”'), 0, scope.ids))
        query = query[: match.start()] + " " * len(match[0]) + query[match.end() :]
    return [Words(match[0], match.start()) for match in re.finditer(r"\S+", query)]


def _required(groups: Sequence[Sequence[Word]]) -> list[Plan]:
    return [matching.occurrence(word) for words in groups for word in words if not word.optional]


def _headings(entry: Entry) -> list[str]:
    return [entry.name, entry.title] if has_two_headings(entry) else [entry.title or entry.name]


def _pinyin_at_the_end(groups: Sequence[Sequence[Word]]) -> list[Word]:
    """The last word, and any single syllables before it, as in `tu shu g`."""
    words = [groups[-1][0]]
    if words[0].shape == Shape.RUN:
        return []
    for group in reversed(groups[:-1]):
        if group[0].folded not in SYLLABLES:
            break
        words.insert(0, group[0])
    return words


def _sounding_like(
    letters: str, required: Sequence[Plan], scope: Scope, vocabulary: Vocabulary
) -> Counter[str]:
    """The words of names and titles whose pinyin begins so, or nearly so, with votes for each."""
    letters = letters.replace("'", "")
    patterns = [pattern for pattern in loose_splits(letters) if pattern[1:]]
    if not patterns:
        return Counter()
    loosely = [
        all_of([matching.sounding(tuple(product(sorted(a), sorted(b)))) for a, b in pairwise(pattern)])
        for pattern in patterns
    ]
    exactly = [matching.sounding(splits(letters))] if splits(letters) else []
    plan = Bool([Fixed(any_of(loosely), 1), *required], [Fixed(each, _TITLE_VOTES) for each in exactly])
    votes: Counter[str] = Counter()
    for entry in scope.load_entries(scope.search(plan, _ENTRIES_TO_COMPLETE_FROM).ids).values():
        found: dict[str, int] = {}
        for heading in _headings(entry):
            for start, syllables in fitting(patterns, heading):
                is_exact = "".join(syllables).startswith(letters)
                word = _whole_words(heading, start, start + len(syllables), vocabulary)
                found[word] = _TITLE_VOTES if is_exact else 1
        votes.update(found)
    return votes


def _whole_words(text: str, start: int, end: int, vocabulary: Vocabulary) -> str:
    """`text[start:end]`, carried on to the end of the word in which it stops."""
    run = RUNS.match(text, start, end + _CONTEXT)
    ends = accumulate(map(len, segment(run[0], vocabulary.lexicon)) if run else (), initial=start)
    return text[start : next((each for each in ends if each >= end), end)]


def _endings(text: Folded, tail: str, run: bool, vocabulary: Vocabulary) -> Iterator[str]:
    """What was typed last, carried on to the end of the next word, as this text writes it."""
    for span in islice((Piece if run else Opening)(tail).scan(text.text, 0, len(text.text)), 3):
        start, end = text.span(*span)
        if not run:
            yield text.original[start:end].lower()
        elif following := RUNS.match(text.original, start, end + _CONTEXT):
            ending = ""
            for word in segment(following[0], vocabulary.lexicon):
                before, ending = len(ending), ending + word
                # A next word of one character is nearly always a particle.
                if len(ending) > end - start:
                    if len(word) > 1 or before < end - start:
                        yield ending
                    break


def corrected(
    query: str, chunks: Sequence[Chunk], partial: Sequence[Highlighter], scope: Scope, vocabulary: Vocabulary
) -> str | None:
    """For a plain query without a full match: the query with its unknown words replaced by known ones."""
    groups = [group for chunk in chunks for group in whole_runs(chunk)]
    if len(groups) > _MAX_WORDS:
        return None
    lacking = [{target.typed for target in highlighter.lacking} for highlighter in partial]
    result = query
    for words in reversed(groups):
        required = [word for word in words if not word.optional]
        seen = any(lacks.isdisjoint(word.typed for word in required) for lacks in lacking)
        if not required or seen or (sum(len(word.folded) for word in words) > _MAX_RUN_LENGTH and words[1:]):
            continue
        if scope.count(all_of(list(map(matching.occurrence, required)))):
            continue
        if better := _nearest(words, scope) or _nearest_in_sound(words, scope, vocabulary):
            result = result[: words[0].position] + better + result[words[-1].end :]
    return result if result != query else None


def _nearest_in_sound(words: list[Word], scope: Scope, vocabulary: Vocabulary) -> str | None:
    typed = "".join(word.typed for word in words)
    letters = "".join(syllable for _, syllables in readings(typed) for syllable in syllables) or fold(typed)
    found = _sounding_like(letters, (), scope, vocabulary).most_common()
    alike = (word if typed.isascii() else word[: len(typed)] for word, _ in found)
    return next((word for word in alike if fold(word) != fold(typed)), None)


def _nearest(words: list[Word], scope: Scope) -> str | None:
    from rapidfuzz.distance import OSA

    fuzzy = FuzzyWord(words)
    plan = fuzzy.plan()
    candidates = scope.load(
        scope.search(plan if words[0].shape == Shape.RUN else Fixed(plan, 1), _ENTRIES_TO_CORRECT_FROM).ids
    )
    votes: Counter[str] = Counter()
    same_sound = set()
    for highlighter in highlight(candidates, [fuzzy_target(fuzzy, (), plan)]):
        if not highlighter.lacking:
            marked = {
                mark.lower() for mark in highlighter.marked_in_headings() + highlighter.marked_in_text()
            }
            votes.update(mark for mark in marked if fold(mark) != fuzzy.folded and len(mark.split()) == 1)
            same_sound |= marked if "pinyin" in highlighter.via else set()

    def merit(mark: str) -> tuple[float, int, int, str]:
        edits = OSA.distance(fuzzy.folded, fold(mark))
        return (
            -(min(edits, 1.5) - 0.6 if mark in same_sound else edits),
            len(mark) >= len(fuzzy.folded),
            votes[mark],
            mark,
        )

    return max(votes, key=merit, default=None)
