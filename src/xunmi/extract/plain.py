"""Plain text, source code and delimited tables."""

import re

from xunmi.extract.document import NOT_TEXT, UNKNOWN_ENCODING, Document, Raw, Unreadable
from xunmi.model.decoding import UnknownEncodingError

_SAMPLE_CHARACTERS = 4096
_CONTROLS = tuple(map(chr, (*range(1, 8), *range(14, 27))))
_NUL_SHARE, _CONTROL_SHARE = 0.25, 0.01
# What a terminal takes for a colour or a move of its cursor, as saved logs have it.
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[\d;?]{0,40}[A-Za-z]")


def read_plain(raw: Raw) -> Document | Unreadable:
    try:
        text = raw.text()
    except UnknownEncodingError:
        opening = raw.data[:_SAMPLE_CHARACTERS]
        binary = _is_binary(opening.decode("latin-1")) and not _may_be_utf16(opening)
        return NOT_TEXT if binary else UNKNOWN_ENCODING
    sample = text[:_SAMPLE_CHARACTERS]
    if "\0" in sample and _is_binary(sample.rstrip("\0")):
        return NOT_TEXT
    return Document(_ESCAPE_SEQUENCE.sub("", text))


def _is_binary(sample: str) -> bool:
    """Logs and exports hold a stray NUL now and then, but hardly any other control characters."""
    controls = sum(map(sample.count, _CONTROLS))
    return sample.count("\0") > _NUL_SHARE * len(sample) or controls > _CONTROL_SHARE * len(sample)


def _may_be_utf16(opening: bytes) -> bool:
    readings = (opening.decode(codec, "ignore") for codec in ("utf-16-le", "utf-16-be"))
    return any("".join(text.split()).isprintable() for text in readings)


read_code = read_plain


def read_table(raw: Raw) -> Document | Unreadable:
    """The end of a row does not run on into the next row."""
    answer = read_plain(raw)
    if isinstance(answer, Unreadable):
        return answer
    return Document("\n\n".join(filter(None, answer.text.splitlines())))
