"""Where the text of pictures goes in a document's text.

A reader leaves a placeholder for each picture that needs OCR: two characters that Unicode keeps for such a
use. Before the text is stored, they are taken out, and their places become `Scans.spans`. Recognised text is
later put between such characters again, so its spans survive whatever plugins and packing do to the text.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

from msgspec.structs import replace

from xunmi.extract.document import PLACEHOLDER
from xunmi.model.content import TEXT_LIMIT, Details
from xunmi.model.scans import Line, Scans, text_of

_START, _END = PLACEHOLDER[0], PLACEHOLDER[1]
_FILLED = re.compile(f"{_START}[^{PLACEHOLDER}]*{_END}")
_EMPTY = re.compile(PLACEHOLDER)


def without_placeholders(text: str, details: Details, scans: Scans) -> tuple[str, Details]:
    found = list((_FILLED if scans.done else _EMPTY).finditer(text))
    if not found:
        return text, replace(details, scans=scans)
    marks = [at for each in found for at in (each.start(), each.end() - 1)]

    def moved(offset: int) -> int:
        return offset - bisect_left(marks, offset)

    text = "".join(text[start + 1 : end] for start, end in pairwise([-1, *marks, len(text)]))
    # A plugin may have dropped some, and a file may bring such characters of its own.
    spans = [(moved(each.start()), moved(each.end())) for each in found]
    spans = (spans + [(len(text), len(text))] * len(scans.spans))[: len(scans.spans)]
    kept = tuple((min(start, TEXT_LIMIT), min(end, TEXT_LIMIT)) for start, end in spans)
    return text, replace(
        details,
        scans=replace(scans, spans=kept),
        page_starts=tuple(map(moved, details.page_starts)),
        own_length=details.own_length and moved(details.own_length),
    )


def filled(
    text: str, details: Details, scans: Scans, pictures: Sequence[Sequence[Line]]
) -> tuple[str, Details]:
    """With the lines of each picture in its span, in place of any earlier ones."""
    starts, ends = [start for start, _ in scans.spans], [end for _, end in scans.spans]
    between = [text[start:end] for start, end in zip([0, *ends], [*starts, len(text)], strict=True)]
    pieces = [between[0]]
    for number, lines in enumerate(pictures):
        # A page that is rendered also shows the text that it has of its own.
        page = bisect_right(details.page_starts, starts[number]) - 1
        own = "".join(text[details.page_starts[page] : starts[number]].split()) if page >= 0 else ""
        shown = text_of(line for line in lines if line.text.replace(" ", "") not in own).strip()
        is_last = number + 1 == len(pictures) and not between[-1]
        gap = "\n\n" if shown and not is_last and not between[number + 1].startswith("\n\n") else ""
        pieces += [f"{_START}{shown}{_END}{gap}", between[number + 1]]
    growth = [
        0,
        *accumulate(
            len(piece) - (end - start) for piece, (start, end) in zip(pieces[1::2], scans.spans, strict=True)
        ),
    ]
    own_length = details.own_length
    return "".join(pieces), replace(
        details,
        scans=replace(scans, done=True),
        page_starts=tuple(start + growth[bisect_left(starts, start)] for start in details.page_starts),
        own_length=None if own_length is None else own_length + growth[bisect_right(starts, own_length)],
    )
