"""Completions and “did you mean”. Both come only from entries that the viewer may see."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from xunmi.index import fields as f
from xunmi.index.plan import Bool, Fixed, Plan, Prefix, all_of, any_of
from xunmi.model.content import unpack_text
from xunmi.search import matching
from xunmi.search.highlighting import Highlighter, inspect
from xunmi.search.scope import Scope
from xunmi.search.syntax import Words
from xunmi.search.targets import Loose, loose_target
from xunmi.search.words import Chunk, Shape, Vocabulary, Word, analyse_chunks, whole_runs
from xunmi.text.characters import RUNS
from xunmi.text.folding import Folded, fold, fold_all
from xunmi.text.matchers import Opening, Piece, sounding_like
from xunmi.text.segmenting import segment

MAX_COMPLETIONS = 8
_MAX_QUERY_LENGTH = 100
_MAX_TITLE_LENGTH = 60
_ENTRIES_TO_COMPLETE_FROM = 30
_CHARACTERS_READ = 20_000
# Shorter beginnings are looked for in titles only: too many words of the texts start so.
_MIN_IN_TEXT_LENGTH = 3
_CONTEXT = 8

_MAX_WORDS = 6
_MAX_RUN_LENGTH = 12
_ENTRIES_TO_CORRECT_FROM = 20


def complete(query: str, scope: Scope, vocabulary: Vocabulary) -> list[str]:
    texts = [Words(match[0], match.start()) for match in re.finditer(r"\S+", query)]
    chunks = analyse_chunks(texts, vocabulary) if texts and len(query) <= _MAX_QUERY_LENGTH else []
    groups = [group for chunk in chunks for group in whole_runs(chunk)]
    if not groups:
        return []
    *earlier, last = groups
    tail, run = "".join(word.folded for word in last), last[0].shape == Shape.RUN
    head = query[: last[0].position]

    ways: list[Plan] = [Fixed(matching.name_piece(tail), 1)] if last[0].shape != Shape.LATIN else []
    if run:
        ways += matching.in_streams(tail, where={f.TITLE: 10, f.TEXT: 1} if tail[1:] else {f.TITLE: 1})
        ways += matching.in_streams(tail)
    else:
        ways += [Fixed(Prefix(f.TITLE, tail), 10), *matching.stand_ins(last[0])]
        ways += [Fixed(Prefix(f.TEXT, tail), 1)] if len(tail) >= _MIN_IN_TEXT_LENGTH else []
    required = [matching.occurrence(word) for words in earlier for word in words if not word.optional]
    stored = scope.load(scope.search(Bool([any_of(ways), *required]), _ENTRIES_TO_COMPLETE_FROM).ids)

    titles = fold_all([entry.title or entry.name for entry, _ in stored])
    bodies = fold_all([unpack_text(packed, _CHARACTERS_READ) for _, packed in stored])
    votes: Counter[str] = Counter()
    for title, body in zip(titles, bodies, strict=True):
        in_title = set(_endings(title, tail, run, vocabulary))
        in_title.update(title.original[a:b] for a, b in sounding_like(last[0].sounds, title.original))
        votes.update(dict.fromkeys(sorted(in_title), 3))
        votes.update(sorted(set(_endings(body, tail, run, vocabulary))))
    words = [head + ending for ending, _ in votes.most_common()]
    whole = [
        t.original for t in titles if fold(query.strip()) in t.text and len(t.original) <= _MAX_TITLE_LENGTH
    ]
    half = MAX_COMPLETIONS // 2
    distinct: dict[str, str] = {}
    for text in words[:half] + whole + words[half:]:
        distinct.setdefault(fold(text), text)
    distinct.pop(fold(query.strip()), None)
    return list(distinct.values())[:MAX_COMPLETIONS]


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
    query: str, chunks: Sequence[Chunk], partial: Sequence[Highlighter], scope: Scope
) -> str | None:
    """For a plain query without a full match: the query with its unknown words replaced by known ones."""
    groups = [group for chunk in chunks for group in whole_runs(chunk)]
    if len(groups) > _MAX_WORDS:
        return None
    lacking = [{target.typed for target in inspection.lacking} for inspection in partial]
    result = query
    for words in reversed(groups):
        required = [word for word in words if not word.optional]
        seen = any(lacks.isdisjoint(word.typed for word in required) for lacks in lacking)
        if not required or seen or (sum(len(word.folded) for word in words) > _MAX_RUN_LENGTH and words[1:]):
            continue
        if scope.search(all_of([matching.occurrence(word) for word in required]), 0, sort=None).total:
            continue
        if better := _nearest(words, scope):
            result = (
                result[: words[0].position] + better + result[words[-1].position + len(words[-1].typed) :]
            )
    return result if result != query else None


def _nearest(words: list[Word], scope: Scope) -> str | None:
    from rapidfuzz.distance import OSA

    loose = Loose(words)
    plan = loose.plan()
    witnesses = scope.load(
        scope.search(plan if words[0].shape == Shape.RUN else Fixed(plan, 1), _ENTRIES_TO_CORRECT_FROM).ids
    )
    votes: Counter[str] = Counter()
    same_sound = set()
    for inspection in inspect(witnesses, [loose_target(loose, (), plan)]):
        if not inspection.lacking:
            marked = {mark.lower() for mark in inspection.marked_in_title() + inspection.marked_in_text()}
            votes.update(mark for mark in marked if fold(mark) != loose.folded and len(mark.split()) == 1)
            same_sound |= marked if "pinyin" in inspection.via else set()

    def merit(mark: str) -> tuple[float, int, int, str]:
        edits = OSA.distance(loose.folded, fold(mark))
        return (
            -(min(edits, 1.5) - 0.6 if mark in same_sound else edits),
            len(mark) >= len(loose.folded),
            votes[mark],
            mark,
        )

    return max(votes, key=merit, default=None)
