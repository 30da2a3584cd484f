"""RTF, in any code page."""

import re

import anydoc

from xunmi.extract.blocks import anydoc_paragraphs
from xunmi.extract.document import DAMAGED, Document, Raw, Unreadable
from xunmi.extract.properties import office_document
from xunmi.model.decoding import find_codec

_HEADER_OR_FOOTER = re.compile(rb"\{\\(?:header|footer)[lrf]?(?![a-z])")
# OpenOffice marks a character style as ignorable in mid-group, and the library then skips the text.
_IGNORABLE_STYLE = re.compile(rb"(?<=[a-z0-9])\\\*(?=\\cs\d)")
# The inside of a group, with groups in it up to three deep.
_FLAT = rb"[^{}\\]++|\\."
_INSIDE = rb"(?:%s|\{(?:%s|\{(?:%s|\{(?:%s)*+\})*+\})*+\})*+" % (_FLAT, _FLAT, _FLAT, _FLAT)
_PROPERTY = re.compile(rb"\{\\(title|subject|author|keywords)(?![a-z]) ?(%s)\}" % _INSIDE, re.DOTALL)
_FONTS = re.compile(rb"\{\\fonttbl%s\}" % _INSIDE, re.DOTALL)
_CODE_PAGE = re.compile(rb"\\ansicpg(\d{1,5})")
_DEFAULT_FONT = re.compile(rb"\\deff(\d+)")
_FONT_CHARSET = re.compile(rb"\\f(\d+)[^;{}]{0,100}?\\fcharset(\d+)")
_FALLBACK_LENGTH = re.compile(rb"\\uc\d")
_ESCAPED_BYTE = re.compile(rb"\\'([0-9a-fA-F]{2})")
_WESTERN = 1252
_PAGES_OF_CHARSETS = {b"128": 932, b"129": 949, b"134": 936, b"136": 950}
_PAGES_OF_CODECS = {"gbk": 936, "gb2312": 936, "gb18030": 936, "big5": 950, "shift_jis": 932, "euc-kr": 949}
_PAGES_OF_CODECS |= {f"cp{page}": page for page in _PAGES_OF_CHARSETS.values()}


def read_rtf(raw: Raw) -> Document | Unreadable:
    data = raw.data[max(0, raw.data.find(b"{\\rtf")) :]
    fonts = found[0] if (found := _FONTS.search(data)) else b""
    page = int(found[1]) if (found := _CODE_PAGE.search(data)) else None
    # Small programs write Chinese without naming a code page anywhere.
    if page is None and (told := _code_page(data, raw.encoding)):
        data = data.replace(b"\\rtf1", b"\\rtf1\\ansicpg%d" % told, 1)
    try:
        # The library leaves out headers and footers, unless they look like any other group.
        text = "\n\n".join(
            anydoc_paragraphs(_IGNORABLE_STYLE.sub(b"", _HEADER_OR_FOOTER.sub(b"{", data)), "rtf")
        )
    except anydoc.MalformedError:
        return DAMAGED
    # Of a property written twice, the second is in Unicode.
    values = dict(_PROPERTY.findall(data))
    if page in (None, _WESTERN):
        page = _page_of_properties(data, fonts, b" ".join(values.values()), raw.encoding)
    # How many bytes follow a Unicode escape, for readers that do not know it.
    fallback = _FALLBACK_LENGTH.findall(data, 0, max(0, data.find(b"{\\info")))[:1]
    head = b"{\\rtf1\\ansi\\ansicpg%d%s%s" % (page or _WESTERN, b"".join(fallback), fonts)
    stated = {
        key.decode(): " ".join(anydoc_paragraphs(b"%s{%s}}" % (head, value), "rtf"))
        for key, value in values.items()
    }
    return office_document(text, stated)


def _page_of_properties(data: bytes, fonts: bytes, values: bytes, assumed: str | None) -> int | None:
    """Properties name no font, and many programs call a file Western whose fonts alone say otherwise."""
    pages = {
        font: _PAGES_OF_CHARSETS[charset]
        for font, charset in _FONT_CHARSET.findall(fonts)
        if charset in _PAGES_OF_CHARSETS
    }
    default = _DEFAULT_FONT.search(data)
    if page := pages.get(default[1] if default else b"0"):
        return page
    return _code_page(values, next((f"cp{page}" for page in pages.values()), assumed))


def _code_page(rtf: bytes, assumed: str | None) -> int | None:
    """That of the escaped bytes, if it is one with two bytes to a character."""
    data = _ESCAPED_BYTE.sub(lambda match: bytes.fromhex(match[1].decode()), rtf)
    codec = (find_codec(data, assumed=assumed) or "").removeprefix("whatwg-")
    return _PAGES_OF_CODECS.get(codec)
