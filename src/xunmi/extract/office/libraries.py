"""What office-oxide reads for us: .xlsb, the formats before 1997, and damaged files."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
import office_oxide

from xunmi.extract.document import DAMAGED, PROTECTED, Unreadable
from xunmi.extract.office.body import Body
from xunmi.model.content import TEXT_LIMIT

Kind = Literal["docx", "xlsx", "pptx", "doc", "xls", "ppt"]

# What the library adds to the text. The label of a comment holds its author.
_LABELS = re.compile(r"(?m)^(?:---$|\[Notes\]$|\[Embedded [\w ]+\]$|(?:Comment|[A-Z]{1,3}\d+) \((.*?)\): )")


def read_with_library(data: bytes, kind: Kind) -> Body | Unreadable:
    try:
        with office_oxide.Document.from_bytes(data, kind) as document:
            text = document.plain_text()
            # The tree of a huge sheet would take far more memory than its text.
            has_pages = kind in ("xls", "xlsx") and len(text) < TEXT_LIMIT
            sections = msgspec.json.decode(document.to_ir_json())["sections"] if has_pages else []
    except office_oxide.OfficeOxideError as error:
        return PROTECTED if "encrypted" in str(error) else _second_opinion(data) or DAMAGED
    body = Body()
    for section in sections:
        body.start_page(section.get("title") or "")
        body.add(["".join(_texts(section))])
    # Twice the limit is enough to be marked as cut.
    return body or Body([_LABELS.sub(r"\1\n", text[: 2 * TEXT_LIMIT])]) or _second_opinion(data) or body


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for child in node:
            yield from _texts(child)
    elif isinstance(node, dict):
        yield node.get("text") or ""
        yield from _texts([value for value in node.values() if isinstance(value, list | dict)])
        yield "" if node.get("type") == "text" else "\n"


def _second_opinion(data: bytes) -> Body:
    import anydoc

    from xunmi.extract.blocks import anydoc_paragraphs

    try:
        return Body(anydoc_paragraphs(data, None))
    except anydoc.ConvertError:
        return Body()
