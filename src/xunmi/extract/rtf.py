"""RTF, in any code page."""

import re

import anydoc
from msgspec.structs import replace

from xunmi.extract.blocks import anydoc_paragraphs
from xunmi.extract.document import DAMAGED, Document, Raw, Unreadable
from xunmi.extract.office.fields import shown_by_code
from xunmi.extract.office.pictures import RTF_DRAWING, noting_drawings, rtf_blips, standing_for_text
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
_LABEL = re.compile(rb"\{\\(?:listtext|pntext)(?![a-z]) ?(?:\\pard(?![a-z]) ?)?(%s)\}" % _INSIDE, re.DOTALL)
_LIST = re.compile(rb"\\(?:ls|outlinelevel)\d+")
_FIELD_CODE = re.compile(rb"\{\\field[a-z\\ ]{0,40}\{\\\*\\fldinst(?![a-z])(%s)\}" % _INSIDE, re.DOTALL)
_DRAWN = re.compile(rb"(?i)[\s{](?:EQ|MACROBUTTON)[\s\\}]")
# Labels and codes pass through the library as text, between characters that Unicode keeps for such a use.
_AS_LABEL, _AS_CODE = (rb"{\uc0\u%d }{%%s}{\uc0\u-560 }" % mark for mark in (-559, -558))
_MARKED = re.compile("([\ufdd1\ufdd2])([^\ufdd0-\ufdd2]*)\ufdd0")
# Some are letters of a symbol font.
_BULLET = re.compile(r"(?:[\W_]*|[olnpuvØü§])\s*")
_TEXT_BOX = re.compile(rb"\{\\shptxt(?![a-z])")
_BRACE = re.compile(rb"\\.|[{}]", re.DOTALL)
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
        text = "\n\n".join(anydoc_paragraphs(_as_shown(data), "rtf"))
    except anydoc.MalformedError:
        return DAMAGED
    text = _MARKED.sub(_shown, text)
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
    document = replace(office_document(text, stated), members=standing_for_text(len(text), rtf_blips(data)))
    # Word repeats each picture as a drawing, for older readers.
    return noting_drawings(document, lambda: not document.members and RTF_DRAWING.search(data))


def _as_shown(data: bytes) -> bytes:
    """Rewrites what the library would leave out, or put in the middle of a word."""
    # Headers and footers are read if they look like any other group.
    data = _IGNORABLE_STYLE.sub(b"", _HEADER_OR_FOOTER.sub(b"{", data))
    data, labels = _LABEL.subn(lambda label: _AS_LABEL % label[1], data)
    # The library would number the headings a second time, and not in Chinese.
    data = _LIST.sub(rb"\\ql", data) if labels else data
    data = _FIELD_CODE.sub(
        lambda code: b"{" + _AS_CODE % code[1] if _DRAWN.search(code[1]) else code[0], data
    )
    pieces, boxes, done = [], [], 0
    while box := _TEXT_BOX.search(data, done):
        end = _end_of_group(data, box.start())
        pieces.append(data[done : box.start()])
        boxes.append(b"\\par\\pard{" + data[box.end() : end])
        done = end
    rest, brace, tail = data[done:].rpartition(b"}")
    return b"".join([*pieces, rest, *boxes, brace, tail])


def _shown(marked: re.Match[str]) -> str:
    if marked[1] == "\ufdd2":
        return shown_by_code(marked[2])
    return "" if _BULLET.fullmatch(marked[2]) else marked[2].strip() + " "


def _end_of_group(data: bytes, start: int) -> int:
    depth = 0
    for brace in _BRACE.finditer(data, start):
        depth += (brace[0] == b"{") - (brace[0] == b"}")
        if not depth:
            return brace.end()
    return len(data)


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
