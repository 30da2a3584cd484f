"""Finds what a document may write in another way than the query: dates, numbers, and names like GB/T7714.

A thing may reach over several words, as `iphone 13` does. Each of those then gets the thing's spellings as
further ways to match, so an entry that has the thing has all of its words.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from msgspec.structs import replace

from xunmi.model.numerals import in_words
from xunmi.search.syntax import Words
from xunmi.search.words import Chunk, Shape, Spelling, Word, whole_runs
from xunmi.text.abbreviations import label_key, numbers
from xunmi.text.folding import Folded, fold, fold_all
from xunmi.text.numerals import numerals
from xunmi.text.spellings import Finder, dates, plain_numbers, without_zeros

# Only so many things of a long query get other spellings, each of which is a few clauses for the engine.
_MAX_THINGS = 24
_MAX_JOINED_WORDS, _MAX_JOINTS = 3, 3
_WORTH_A_LOOK = re.compile(r"[0-9a-z一二三四五六七八九十]")
_JOINT = re.compile(r"(?<=[a-z])[ _.-]?(?=[0-9])|(?<=[0-9])[ _-]?(?=[a-z])")
_AMOUNT = re.compile(r"[0-9]+\.(?:00+|[1-9]0?)|[0-9]{5,}\.[0-9]*0")
# In a version such as 3.10, or a date such as 2026.10 or 9.30, the zero counts.
_VERSION_OR_DATE = re.compile(r"(?:[0-2]?[0-9]|(?:19|20)[0-9]{2})\.[1-3]0?")
# Such as GB/T, whose slash a file's name cannot hold.
_STANDARD = re.compile(r"([a-z]{2})[/_]?([tz])")
_MAX_LABEL, _MAX_ORDINAL = 99, 9999

_Thing = tuple[int, int, list[Spelling]]
"""Its start and its end in the query, and its spellings."""


def with_spellings(chunks: list[Chunk], texts: Sequence[Words]) -> list[Chunk]:
    """`chunks` are what `analyse_chunks` made of `texts`."""
    chunks = list(map(_with_pairs_joined, chunks))
    if not any(_WORTH_A_LOOK.search(chunk.folded) for chunk in chunks):
        return chunks
    typed = ""
    for text in texts:
        typed = typed.ljust(text.position) + text.text
    [query] = fold_all([typed])
    words = [word for chunk in chunks for word in chunk.words]
    its_dates = list(_keyed(query, dates))
    words = _with_labels(_with_dates_joined(words, query, its_dates), query)
    things = [*its_dates, *_numbers(words, query), *_joined_or_apart(words, query), *_numerals(words, query)]
    for start, end, spellings in things[:_MAX_THINGS]:
        as_typed = Spelling(fold(typed[start:end]), names_only=spellings[0].names_only, as_typed=True)
        for at in _covered(words, start, end):
            words[at] = replace(words[at], spellings=(*words[at].spellings, as_typed, *spellings))
    placed = {word.position: word for word in words}
    chunks = [Chunk(c.folded, [placed[w.position] for w in c.words if w.position in placed]) for c in chunks]
    return [chunk for chunk in chunks if chunk.words]


def _covered(words: Sequence[Word], start: int, end: int) -> list[int]:
    """Which words make up this stretch. None do if it cuts through one."""
    touched = [at for at, word in enumerate(words) if word.position < end and word.end > start]
    return (
        touched if touched and start <= words[touched[0]].position and words[touched[-1]].end <= end else []
    )


def _with_pairs_joined(chunk: Chunk) -> Chunk:
    """Two characters that the segmenter left apart, such as 马原, may be a name or an abbreviation."""
    if not chunk.words[1:]:
        return chunk
    words = []
    for run in whole_runs(chunk):
        if [(len(word.typed), word.optional, word.synonyms) for word in run] == [(1, False, ())] * 2:
            typed, folded = run[0].typed + run[1].typed, run[0].folded + run[1].folded
            words.append(Word(typed, folded, Shape.RUN, run[0].position, parts=_unplaced(run)))
        else:
            words += run
    return Chunk(chunk.folded, words)


def _unplaced(words: Sequence[Word]) -> tuple[Word, ...]:
    """A prepared word is kept for later queries, in which it stands elsewhere."""
    return tuple(replace(word, position=word.position - words[0].position) for word in words)


def _keyed(query: Folded, find: Finder) -> Iterator[_Thing]:
    """Of a thing's keys, the longest say all that was typed."""
    keys: dict[tuple[int, int], list[str]] = {}
    for key, start, end in find(query.text):
        keys.setdefault(query.span(start, end), []).append(key)
    for span, found in keys.items():
        yield *span, [Spelling(key, find) for key in found if len(key) == max(map(len, found))]


def _with_dates_joined(words: list[Word], query: Folded, its_dates: list[_Thing]) -> list[Word]:
    """So 2026年5月3日 is not found in 2026年3月5日."""
    for start, end, _ in its_dates:
        typed, covered = query.original[start:end], _covered(words, start, end)
        # Two words such as "may 2026" may just as well be two things.
        if len(covered) > 2 or (len(covered) == 2 and "月" in typed):
            parts = _unplaced(words[covered[0] : covered[-1] + 1])
            date = Word(typed, fold(typed), Shape.COMPOUND, words[covered[0]].position, parts=parts)
            words[covered[0] : covered[-1] + 1] = [date]
    return words


def _numbers(words: Sequence[Word], query: Folded) -> Iterator[_Thing]:
    things = list(_keyed(query, plain_numbers))
    for word in words:
        if _AMOUNT.fullmatch(word.folded) and not _VERSION_OR_DATE.fullmatch(word.folded):
            things.append((word.position, word.end, [Spelling(word.folded)]))
    for start, end, found in things:
        plain = dict.fromkeys(form for each in found for form in _amount_forms(each.text))
        if not _covered(words, start, end) and query.original[end : end + 1] == "年":
            end += 1  # The segmenter makes a word of the 六年 in 二〇二六年.
        yield start, end, [Spelling(number, find) for number in plain for find in (plain_numbers, None)]


def _amount_forms(number: str) -> list[str]:
    """As it is, without the zeros at its end, and with two decimals in place of one."""
    short = without_zeros(number)
    return [number, short, *([f"{short}0"] if short[-2:-1] == "." else [])]


def _joined_or_apart(words: Sequence[Word], query: Folded) -> Iterator[_Thing]:
    """Wherever letters meet digits, within a word or between neighbours."""
    for first, word in enumerate(words):
        for last, other in enumerate(words[first : first + _MAX_JOINED_WORDS], first):
            if other.shape not in (Shape.LATIN, Shape.COMPOUND) or other.parts:
                break
            if last > first:
                between = fold(query.original[words[last - 1].end : other.position])
                pair = words[last - 1].folded[-1] + between + other.folded[0]
                if len(between) > 1 or not _JOINT.match(pair, 1):
                    break
            head, *rest = _JOINT.split(fold(query.original[word.position : other.end]))
            if 0 < len(rest) <= _MAX_JOINTS + 1:
                ways = product(("", " "), repeat=len(rest)) if len(rest) <= _MAX_JOINTS else ()
                forms = [head + "".join(map(str.__add__, joints, rest)) for joints in ways]
                forms = forms or ["".join([head, *rest]), " ".join([head, *rest])]
                if (standard := _STANDARD.fullmatch(head)) and rest[0][2:]:
                    heads = "".join(standard.groups()), "/".join(standard.groups())
                    forms = [each + form.removeprefix(head) for each in heads for form in forms]
                yield word.position, other.end, list(map(Spelling, forms))


def _values(words: Sequence[Word], query: Folded) -> Iterator[tuple[int, int, int]]:
    """The small numbers of the query, with their places, whether they are in digits or in numerals."""
    yield from ((value, *query.span(start, end)) for value, start, end in numerals(query.text))
    for word in words:
        if word.folded.isascii() and word.folded.isdigit() and 0 < int(word.folded[:9]) <= _MAX_ORDINAL:
            yield int(word.folded[:9]), word.position, word.end


def _numerals(words: Sequence[Word], query: Folded) -> Iterator[_Thing]:
    """三, 3 and III are the same in a name. After 第 they are the same in any text."""
    for value, start, end in _values(words, query):
        touched = [word for word in words if word.position < end and word.end > start]
        if not touched:
            continue
        first, last = touched[0].position, touched[-1].end
        forms = dict.fromkeys((str(value), f"{value:02}", in_words(value)))
        if query.original[start - 1 : start] == "第":
            counted = fold(query.original[end : max(last, end + 1)]).strip()
            spellings = [Spelling(f"第{form}{counted}") for form in forms]
            yield min(first, start - 1), last, spellings
        if value > _MAX_LABEL:
            continue
        if (first, last) == (start, end):
            digits = [Spelling(form, names_only=True) for form in forms if form.isascii()]
            yield start, end, [*digits, Spelling(label_key("", value), numbers, names_only=True)]
        else:  # It is inside a word, such as 四级.
            head, tail = fold(query.original[first:start]), fold(query.original[end:last])
            phrases = [f"{head}{each}{tail}" for form in forms for each in (form, f"({form})")]
            yield first, last, [Spelling(phrase, names_only=True) for phrase in phrases]


def _with_labels(words: list[Word], query: Folded) -> list[Word]:
    """A letter or a number belongs to the Chinese word before it, and a letter also to the one after it."""
    values = {(start, end): value for value, start, end in _values(words, query) if value <= _MAX_LABEL}
    for at, word in enumerate(words):
        is_letter = word.shape == Shape.LATIN and len(word.folded) == 1 and word.folded.isalpha()
        value = values.get((word.position, word.end))
        before, after = words[at - 1] if at else None, words[at + 1] if words[at + 1 :] else None
        if (value or is_letter) and before and before.shape == Shape.RUN:
            words[at] = replace(word, label=label_key(before.folded[-1], value or word.folded))
        if is_letter and not value:
            pairs = [(a, b) for a, b in ((before, word), (word, after)) if a and b and a.end == b.position]
            beside = tuple(a.folded + b.folded for a, b in pairs if Shape.RUN in (a.shape, b.shape))
            words[at] = replace(words[at], beside=beside)
    return words
