"""Plays the crawler's part: fetches what the formats ask for, out of bytes."""

import re
from dataclasses import dataclass

from msgspec.structs import replace

from xunmi.extract.formats import BUILT_IN, MAX_ROUNDS, Formats, Needs, Raw
from xunmi.extract.reading import Document, Unreadable, pack, read
from xunmi.model import reasons
from xunmi.model.content import Details, unpack_text

FORMATS = Formats(BUILT_IN)


@dataclass
class Outcome:
    fetched: int
    reason: str | None = None
    text: str = ""
    title: str = ""
    cut: bool = False
    id: int | None = None
    details: Details | None = None
    shortfall: str | None = None

    @property
    def pictures(self):
        """How many are left for OCR."""
        return len(self.details.scans.spans) if self.details and self.details.scans else 0

    @property
    def blocks(self):
        assert self.reason is None
        return re.split("\n\n\n?", self.text)


def fetch(name, data, media_type=None, *, ranges=True, sized=True, formats=FORMATS, encoding=None):
    size = len(data) if sized else None
    first = formats.first_bytes(name, media_type, size)
    if not first:
        return Outcome(0, formats.refusal(name, media_type, size))
    raw = Raw(data[:first], name, size, len(data) > first, media_type, encoding=encoding)
    while isinstance(answer := read(formats, raw), Needs):
        assert not raw.final and answer.length > 0
        if ranges and len(raw.pieces) < MAX_ROUNDS:
            piece = data[answer.offset : answer.offset + answer.length]
            raw = replace(raw, pieces=(*raw.pieces, (answer.offset, piece)))
        else:
            raw = replace(raw, final=True)
    fetched = len(raw.data) + sum(len(piece) for _, piece in raw.pieces)
    if isinstance(answer, Unreadable):
        return Outcome(fetched, answer.reason)
    assert isinstance(answer, Document)
    answer = pack(answer)
    text = unpack_text(answer.text)
    details, shortfall = answer.details or Details(), answer.reason and reasons.load(answer.reason)
    return Outcome(fetched, None, text, answer.title, answer.cut, answer.id, details, shortfall)
