"""Office documents saved as one XML file, which is what many web applications export as .doc and .xls."""

import re

from xunmi.extract.document import DAMAGED, Document, Raw, Unreadable
from xunmi.extract.markup import Dialect, paragraphs, properties
from xunmi.extract.opendocument import OPENDOCUMENT
from xunmi.extract.properties import office_document

WORD = Dialect(
    paragraphs=frozenset({"p"}),
    # `rt` is the reading printed above a character, and `Fallback` repeats a text box.
    dropped=frozenset({"pPr", "del", "rt", "Fallback"}),
    only="t",
    stand_ins={"tab": "\t", "br": "\n\n"},
)
_EXCEL = Dialect(paragraphs=frozenset({"Data"}), named=frozenset({("Workbook", "Worksheet")}))
_ROOT = re.compile(rb"<(?:\w+:)?(Workbook|wordDocument|package|document)\s")
_DIALECTS = {b"Workbook": _EXCEL, b"wordDocument": WORD, b"package": WORD, b"document": OPENDOCUMENT}


def read_office_xml(raw: Raw) -> Document | Unreadable:
    root = _ROOT.search(raw.data)
    found, cut = paragraphs(raw.data, _DIALECTS[root[1]], raw.encoding) if root else ([], True)
    if cut and not found:
        return DAMAGED
    return office_document("\n\n".join(found), properties(raw.data, raw.encoding), cut=cut)
