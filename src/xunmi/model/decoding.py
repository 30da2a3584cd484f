"""Bytes to text, in whatever encoding they were saved; and the lists and tables that people hand in as files.

turbohtml's detector names the encoding. Where it names none, the source's own setting may.
"""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from xunmi.errors import UsageError, unreadable_file
from xunmi.messages import msg
from xunmi.model.names import is_plausible_utf8

if TYPE_CHECKING:
    from _csv import Reader

#: Of a list or a settings file, which is held whole.
MAX_LIST_BYTES = 32 << 20
SAMPLE_BYTES = 4 << 20
#: Text fits an encoding if it loses two characters, and this share of the others that are not ASCII.
MAX_BROKEN_SHARE = 0.05
# With a threshold, the detector names nothing where it has no evidence.
_MIN_CONFIDENCE = 0.01
# Almost any alphabet fits fewer bytes than this, so the detector is asked to prefer Chinese.
_MIN_EVIDENCE_BYTES = 12
# The detector names these for damaged Chinese far more often than anybody has a file in them.
_RARE = frozenset({"IBM866", *(f"ISO-8859-{part}" for part in (2, 4, 5, 6, 7, 8, 13))})
# The detector believes a <meta charset> in so many first bytes, though plain text only quotes one.
_PRESCAN_BYTES = 1024
_ASCII, _NOT_ASCII = bytes(range(128)), bytes(range(128, 256))
_NON_ASCII_RUN = re.compile(rb"[\x80-\x9f\xa1-\xff]{2}")
_BROKEN = re.compile("[\x01-\x06\x0e-\x19\ufffd]")
_WESTERN = "whatwg-windows-1252"
_CHINESE = "Chinese"
# The detector's own codecs cannot decode a stream. Anything else is read as UTF-8, where a wrong
# byte shows as an error instead of turning into other letters.
_STREAM_CODECS = {
    "whatwg-gbk": "gb18030",
    "whatwg-big5": "cp950",
    "whatwg-utf-16le": "utf-16",
    "whatwg-utf-16be": "utf-16",
    _WESTERN: "cp1252",
}

LINES_TO_THE_HEADER = 20
_SEPARATORS = ",;\t|"
_MAX_HEADER_LENGTH = 1 << 16


class UnknownEncodingError(ValueError):
    """Nothing declares the encoding of some bytes, and they do not show it."""


def decode(
    data: bytes,
    declared: str | None = None,
    *,
    assumed: str | None = None,
    cut: bool = False,
    language: str | None = None,
    strict: bool = False,
) -> str:
    """Where `find_codec` has no answer, this raises if `strict`, and otherwise keeps what is valid UTF-8."""
    codec = find_codec(data, declared, assumed=assumed, cut=cut, language=language)
    if codec is None and strict:
        raise UnknownEncodingError
    text = data.decode(codec or "utf-8", "replace").removeprefix("\ufeff")
    return text.removesuffix("\ufffd") if cut else text


def find_codec(
    data: bytes,
    declared: str | None = None,
    *,
    assumed: str | None = None,
    cut: bool = False,
    language: str | None = None,
) -> str | None:
    """The codec for `data`, or None if it cannot be told.

    A byte-order mark decides, then a `declared` label as a browser understands it, then the bytes.
    `assumed` is a Python codec for bytes that leave it open. `cut` data may end in the middle of a character.
    The encodings of `language` win wherever they fit, so give it only where it is known.
    """
    from turbohtml.detect import Detection, detect  # It also registers the codecs.

    # Half a character rules out GBK and Big5, whose bytes pair up from the last one that is ASCII.
    whole = data[:-1] if cut and (len(data) - len(data.rstrip(_NOT_ASCII))) % 2 else data
    is_short = len(data.translate(None, _ASCII)) < _MIN_EVIDENCE_BYTES
    sample = whole[:_PRESCAN_BYTES].replace(b"<", b">") + whole[_PRESCAN_BYTES:]
    match = detect(sample, Detection(_MIN_CONFIDENCE, _CHINESE if is_short else language, excluded=_RARE))
    if codec := (match.codec if match.bom else _codec_of_label(declared)):
        return codec
    if 4 * data[:_PRESCAN_BYTES].rstrip(b"\0").count(0) > len(data[:_PRESCAN_BYTES]):
        return assumed if assumed and b"\0" in "a".encode(assumed) else None  # It is UTF-16, or no text.
    if match.encoding == "UTF-8" or data.isascii():
        if is_short and not is_plausible_utf8(data.decode(errors="ignore")) and _fits(data, "gb2312"):
            return "whatwg-gbk"  # A word or two of GBK can be valid UTF-8 by chance.
        return match.codec or "utf-8"
    # A few words of GBK are often all but valid UTF-8, which would fit below.
    if match.encoding == "GBK" and "\ufffd" not in whole.decode("gb2312", "replace"):
        return match.codec
    # The detector gives UTF-8 up at one broken byte, and takes lone quotes and dashes for no evidence.
    detected = match.codec or (None if _NON_ASCII_RUN.search(data) else _WESTERN)
    given = assumed and (_codec_of_label(assumed) or assumed)
    is_likely = match.language == _CHINESE or detected == _WESTERN
    answers = ("utf-8", detected, given) if is_likely else ("utf-8", given, detected)
    return next((codec for codec in answers if codec and _fits(data, codec)), None)


def without_utf16(data: bytes) -> bytes:
    """For a format that is read as bytes. What is marked as UTF-16 becomes UTF-8, and keeps a mark."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16", "replace").encode("utf-8-sig") if is_utf16 else data


def _codec_of_label(label: str | None) -> str | None:
    """As in a browser, `gb2312` means GBK and an unknown label means nothing."""
    try:
        return codecs.lookup(f"whatwg-{label}").name if label else None
    except (LookupError, ValueError):
        return None


def _fits(data: bytes, codec: str) -> bool:
    text = data.decode(codec, "replace")
    broken = len(_BROKEN.findall(text))
    whole = len(text) - len(text.encode("ascii", "ignore")) - broken
    return not broken or (broken <= whole and broken <= 2 + MAX_BROKEN_SHARE * whole)


def read_text(file: Path) -> str:
    """A small file of the administrator's, with plain line ends. It may have just one Chinese word."""
    return list_text(read_list(file), str(file))


def read_list(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            data = opened.read(MAX_LIST_BYTES + 1)
    except OSError as error:
        raise unreadable_file(file, error) from None
    if len(data) > MAX_LIST_BYTES:
        raise UsageError(msg("{file} is larger than {most} MB.", file=file, most=MAX_LIST_BYTES >> 20))
    return data


def list_text(data: bytes, name: str) -> str:
    """As `read_text`, for the bytes of the file called `name`."""
    try:
        return decode(data, language=_CHINESE, strict=True).replace("\r\n", "\n").replace("\r", "\n")
    except UnknownEncodingError:
        raise UsageError(msg("The encoding of {name} cannot be told. Save it as UTF-8.", name=name)) from None


def text_lines(file: io.BufferedReader) -> io.TextIOWrapper:
    """For files too large to hold. Open with a buffer of SAMPLE_BYTES. Bad bytes become lone surrogates."""
    sample = file.peek(SAMPLE_BYTES)
    codec = find_codec(sample, cut=len(sample) >= SAMPLE_BYTES)
    return io.TextIOWrapper(file, _STREAM_CODECS.get(codec or "", "utf-8-sig"), "surrogateescape")


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]

    def rows(self, lines: Iterable[str]) -> "Reader":
        skips_blanks = self.separator != "\t"
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=skips_blanks, strict=True)


def find_header(file: TextIO, merit: Callable[[list[str]], int]) -> Header | None:
    """Reads up to the first line whose names have any `merit`, with the separator that gives them most."""
    for number in range(1, LINES_TO_THE_HEADER + 1):
        line = file.readline(_MAX_HEADER_LENGTH)
        readings = [
            Header(number, each, next(csv.reader([line], delimiter=each, skipinitialspace=True), []))
            for each in _SEPARATORS
        ]
        best = max(readings, key=lambda each: (merit(each.names), len(each.names)))
        if merit(best.names):
            return best
    return None
