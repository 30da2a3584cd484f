"""Bytes to text, in whatever encoding they were saved.

turbohtml's detector names the encoding. It always has an answer, so this module says when that answer counts.
"""

import codecs
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

from xunmi.errors import UsageError
from xunmi.model.names import is_plausible_utf8

if TYPE_CHECKING:
    from turbohtml.detect import EncodingMatch

#: Of a list or a settings file, which is held whole.
LARGEST_LIST = 32 << 20
SAMPLE_BYTES = 4 << 20
#: With fewer non-ASCII bytes than this, almost any alphabet fits, and only Chinese is believed.
MIN_EVIDENCE_BYTES = 24
#: Valid UTF-8 of this length is UTF-8. Anything shorter may be a word of GBK.
MIN_SURE_UTF8_BYTES = 256
#: Text fits an encoding if it loses one character, and no more than this share of the rest that is not ASCII.
MAX_BROKEN_SHARE = 0.05
# With a threshold, the detector names nothing where it has no evidence. Below the second, it is guessing.
_MIN_CONFIDENCE, _SURE_CONFIDENCE = 0.01, 0.6
# The detector names these for damaged Chinese far more often than anybody has a file in them.
_RARE = frozenset({"IBM866", *(f"ISO-8859-{part}" for part in (2, 4, 5, 6, 7, 8, 13))})
# The detector believes a <meta charset> in so many first bytes, though plain text only quotes one.
_PRESCAN_BYTES = 1024
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ASCII, _NOT_ASCII = bytes(range(128)), bytes(range(128, 256))
_CONTROLS = bytes((*range(1, 7), *range(14, 26)))
_NON_ASCII_RUN = re.compile(rb"[\x80-\x9f\xa1-\xff]{3}")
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
    if data.startswith(_MARKS):
        return _detect(data[:4]).codec
    if codec := _codec_of_label(declared):
        return codec
    if _has_wide_units(data):
        return _if_it_fits(data, assumed) if assumed and "a".encode(assumed) != b"a" else None
    # Half a character rules out GBK and Big5, whose bytes pair up from the last one that is ASCII.
    whole = data[:-1] if cut and (len(data) - len(data.rstrip(_NOT_ASCII))) % 2 else data
    match = _detect(whole, language)
    if data.isascii():
        return match.codec or "utf-8"  # ISO-2022-JP is written in ASCII too.
    if (match.encoding == "UTF-8" and len(data) >= MIN_SURE_UTF8_BYTES) or _is_nearly_utf8(data):
        return "utf-8"
    return _legacy_codec(whole, match, assumed)


def _legacy_codec(data: bytes, match: "EncodingMatch", assumed: str | None) -> str | None:
    if match.encoding == "UTF-8":  # It is valid, but not plausible.
        common_gbk = "\ufffd" not in data.decode("gb2312", "replace")
        return _if_it_fits(data, assumed) or ("whatwg-gbk" if common_gbk else "utf-8")
    evidence = len(data.translate(None, _ASCII))
    scant = evidence < MIN_EVIDENCE_BYTES
    # Western accents and signs are scattered among ASCII letters. Signs are no evidence to the detector.
    if match.language is None and 32 * len(_NON_ASCII_RUN.findall(data)) <= evidence:
        return match.codec or _WESTERN
    doubtful = scant and match.confidence < _SURE_CONFIDENCE
    match = _detect(data, _CHINESE) if doubtful else match
    if not match.codec or (scant and match.language != _CHINESE):
        return _if_it_fits(data, assumed)
    # The detector forgives user-defined characters, which damaged text in another encoding also has.
    if assumed and (doubtful or "\ufffd" in data.decode(match.codec)):
        return _if_it_fits(data, assumed) or match.codec
    return match.codec


def _detect(data: bytes, preferred_language: str | None = None) -> "EncodingMatch":
    from turbohtml.detect import Detection, detect

    options = Detection(_MIN_CONFIDENCE, preferred_language, excluded=_RARE)
    return detect(data[:_PRESCAN_BYTES].replace(b"<", b">") + data[_PRESCAN_BYTES:], options)


def _codec_of_label(label: str | None) -> str | None:
    """As in a browser, `gb2312` means GBK and an unknown label means nothing."""
    import turbohtml.detect  # noqa: F401  # It registers the codecs.

    try:
        return codecs.lookup(f"whatwg-{label}").name if label else None
    except (LookupError, ValueError):
        return None


def _has_wide_units(data: bytes) -> bool:
    """UTF-16, which the detector knows only by its mark, looks like a binary file: NULs and controls."""
    opening = data[:_PRESCAN_BYTES].rstrip(b"\0")
    controls = len(opening) - len(opening.translate(None, _CONTROLS))
    return 4 * opening.count(0) > len(opening) or (
        100 * controls > len(opening) and not _is_nearly_utf8(data)
    )


def _is_nearly_utf8(data: bytes) -> bool:
    """One broken character rules UTF-8 out for the detector, and a word of GBK can be valid UTF-8."""
    text = data.decode("utf-8", "ignore")
    broken = len(data) - len(text.encode())
    evidence = len(data.translate(None, _ASCII))
    # A broken character leaves up to three bytes, and the whole ones must outweigh it.
    if broken > 3 + MAX_BROKEN_SHARE * evidence or 2 * broken >= evidence:
        return False
    return evidence >= MIN_EVIDENCE_BYTES or is_plausible_utf8(text)


def _if_it_fits(data: bytes, name: str | None) -> str | None:
    if name is None:
        return None
    codec = _codec_of_label(name) or name
    text = data.decode(codec, "replace")
    others = len(text) - len(text.encode("ascii", "ignore"))
    return codec if text.count("\ufffd") <= 1 + MAX_BROKEN_SHARE * others else None


def read_text(file: Path) -> str:
    """A small file of the administrator's, with plain line ends. It may have just one Chinese word."""
    try:
        with file.open("rb") as opened:
            data = opened.read(LARGEST_LIST + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
    if len(data) > LARGEST_LIST:
        raise UsageError(f"{file} is larger than {LARGEST_LIST >> 20} MB.")
    return list_text(data, str(file))


def list_text(data: bytes, name: str) -> str:
    """As `read_text`, for the bytes of the file called `name`."""
    try:
        return decode(data, language=_CHINESE, strict=True).replace("\r\n", "\n").replace("\r", "\n")
    except UnknownEncodingError:
        raise UsageError(f"The encoding of {name} cannot be told. Save it as UTF-8.") from None


def text_lines(file: io.BufferedReader) -> io.TextIOWrapper:
    """For files too large to hold. Open with a buffer of SAMPLE_BYTES. Bad bytes become lone surrogates."""
    sample = file.peek(SAMPLE_BYTES)
    codec = find_codec(sample, cut=len(sample) >= SAMPLE_BYTES)
    return io.TextIOWrapper(file, _STREAM_CODECS.get(codec or "", "utf-8-sig"), "surrogateescape")
