"""Cuts an entry into the texts that get a vector each.

Sizes are in bytes of UTF-8, because a token is about 4.5 of them in Chinese and in English alike. A file's
name is a text of its own, so that a copy under another name shares all the other vectors.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from xunmi.model.content import unpack_text
from xunmi.model.entry import Entry

MAX_PASSAGES = 64
"""Of one entry's text. What follows them is found by its words only."""
_MAX_HEADING = 120
# The last passage may be this much longer, since a few words by themselves say little.
_LAST = 1.25
_BREAKS = (re.compile(r"(?s).*(?:[。！？；\n\f]|[.!?;]\s)"), re.compile(r"(?s).*[，、：\s]"))
# A text without a word gets no vector. In a name, three letters are mostly such as IMG or DSC.
_WORD, _NAME_WORD = (re.compile(rf"[^\W\d_]{{{letters}}}|[^\W\x00-\u2e7f]{{2}}") for letters in (3, 4))
_VISIBLE = re.compile(r"\S")


class Passage(NamedTuple):
    text: str
    start: int = 0
    end: int = 0
    """Its place in the entry's text, which is empty for a name or a title alone."""
    is_opening: bool = True


def passages(entry: Entry, packed: bytes | None, size: int) -> list[Passage]:
    """The name, then the title with the opening, then the rest. No passage reaches over two pages."""
    facts = entry.facts
    text = unpack_text(packed, 2 * size * MAX_PASSAGES)[: facts.own_length or None]
    found = []
    name = entry.name.removesuffix(f".{entry.type}").replace("_", " ")
    # The name of a page or a record is a piece of its address, which says less than its title.
    if (entry.folder_id or not entry.title) and name != entry.title and _NAME_WORD.search(name):
        found.append(Passage(_tidy(name[:_MAX_HEADING])))
    title = _tidy(entry.title[:_MAX_HEADING])
    pages = pairwise([0, *(start for start in facts.page_starts if start < len(text)), len(text)])
    spans = (span for page in pages for span in _spans(text, *page, size))
    for number, (start, end) in enumerate(islice(spans, MAX_PASSAGES)):
        body = _tidy(text[start:end])
        if number == 0:
            body = body if body.startswith(title) else f"{title}\n{body}"
        if _WORD.search(body):
            found.append(Passage(body, start, end, is_opening=number == 0))
    if not text.strip() and _WORD.search(title):
        found.append(Passage(title))
    return found


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _spans(text: str, end: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    while visible := _VISIBLE.search(text, end, stop):
        start = visible.start()
        ahead = text[start : min(stop, start + 2 * size)].encode(errors="replace")
        if len(ahead) <= size * _LAST:
            yield start, stop
            return
        end = start + len(ahead[:size].decode(errors="ignore"))
        breaks = (each.match(text, (start + end) // 2, end) for each in _BREAKS)
        end = next((found.end() for found in breaks if found), end)
        yield start, end
