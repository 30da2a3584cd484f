"""Changing the administrator's dictionary and synonyms."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from xunmi.catalog.site_data import WordList
from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.search.vocabulary import synonym_group
from xunmi.services import Context, admin_only
from xunmi.text.characters import RUNS
from xunmi.text.folding import fold

MAX_WORD_LENGTH = 50
MAX_SYNONYMS = 20
_MAX_GROUPS_NAMED = 5


@admin_only
def listed(context: Context, kind: WordList) -> tuple[str, ...]:
    return context.catalog.words.lines(kind)


@admin_only
def change(context: Context, kind: WordList, add: Sequence[str], remove: Sequence[str]) -> None:
    """Queries use the change at once."""
    if kind == "synonyms":
        removed = _groups_to_remove(listed(context, kind), remove)
        context.catalog.words.change(kind, [", ".join(_group(line)) for line in _meaningful(add)], removed)
    else:
        added = [word for line in _meaningful(add) for word in _words(line)]
        context.catalog.words.change(kind, added, remove)
    context.audit("words", " ".join([*add, *(f"−{line}" for line in remove)]))


def _groups_to_remove(lines: Sequence[str], remove: Iterable[str]) -> list[str]:
    """Each of `remove` names one group: by all of its words, or by one word that no other group has."""
    groups: dict[frozenset[str], list[str]] = defaultdict(list)
    for line in lines:
        groups[_folded_words(line)].append(line)
    removed = []
    for typed in (line for line in remove if line in lines or _meaningful([line])):
        words = _folded_words(typed)
        if words in groups:
            fitting = [words]
        else:
            # A blank may be part of a word, as in "machine learning", so only last is it a separator.
            holding = [group for group in groups if words <= group] if len(words) == 1 else []
            fitting = holding or [group for group in groups if _pieces(group) == _pieces(words)]
        if len(fitting) != 1:
            related = fitting or [group for group in groups if group & (words | _pieces(words))]
            named = [groups[group][0] for group in related]
            raise UsageError(_why_not_removed(typed, named, ambiguous=bool(fitting)))
        removed += groups[fitting[0]]
    return removed


def _folded_words(line: str) -> frozenset[str]:
    return frozenset(" ".join(fold(word).split()) for word in synonym_group(line))


def _pieces(words: frozenset[str]) -> set[str]:
    return {piece for word in words for piece in word.split()}


def _why_not_removed(typed: str, related: list[str], *, ambiguous: bool) -> str:
    named = "; ".join(related[:_MAX_GROUPS_NAMED]) + "; …" * (len(related) > _MAX_GROUPS_NAMED)
    facts = {"typed": typed.strip()[:100], "named": named}
    if ambiguous:
        return msg(
            '"{typed}" is in several groups, so nothing was removed. Name one in full: {named}', **facts
        )
    if related:
        return msg(
            'There is no group "{typed}", so nothing was removed. These share a word: {named}', **facts
        )
    return msg('There is no group "{typed}", so nothing was removed.', **facts)


def _meaningful(lines: Iterable[str]) -> list[str]:
    filled = (line.strip() for line in lines if line.strip(" \t\u3000,，、;；"))
    return [line for line in filled if not line.startswith("#")]


def _words(line: str) -> list[str]:
    """A line of a jieba dictionary goes on with a count and a tag, which we do not need."""
    first, *rest = (piece.strip('"') for piece in re.findall(r"[^\s,，、;；]+", line))
    words = [first, *(piece for piece in rest if not piece.isascii())]
    for word in words:
        if len(word) > MAX_WORD_LENGTH or not RUNS.fullmatch(word):
            raise UsageError(
                msg(
                    '"{word}" is not a word of up to {most} Chinese characters. Letters and digits are '
                    "words of their own: search for a mixed term in quotes.",
                    word=word[:MAX_WORD_LENGTH],
                    most=MAX_WORD_LENGTH,
                )
            )
    return words


def _group(line: str) -> list[str]:
    group = synonym_group(line)
    if not 2 <= len(group) <= MAX_SYNONYMS or max(map(len, group)) > MAX_WORD_LENGTH:
        raise UsageError(
            msg(
                '"{line}" is not 2 to {most} short words with commas between them.',
                line=line[:100],
                most=MAX_SYNONYMS,
            )
        )
    return group
