"""Outlook's .msg: a compound file with a stream for each property and a folder for each attachment."""

import io
from collections.abc import Iterator
from functools import partial

import olefile

from xunmi.extract.document import Document, Member, Raw
from xunmi.model.content import Details
from xunmi.model.decoding import decode

_HEADER_BYTES = 16
_STORED = b"MELA"
_RING_BYTES = 4096
# The format fixes what the ring holds at the start.
_PRELOADED = (
    rb"{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript \fdecor "
    rb"MS Sans SerifSymbolArialTimes New RomanCourier{\colortbl\red0\green0\blue0"
    b"\r\n"
    rb"\par \pard\plain\f0\fs20\b\i\u\tab\tx"
)

_PROPERTY = "__substg1.0_"
_UNICODE, _ANSI, _BINARY = "001F", "001E", "0102"
_SUBJECT, _SENDER, _SENDER_ADDRESS, _TO, _CC = "0037", "0C1A", "0C1F", "0E04", "0E03"
_ADDRESS, _SMTP_ADDRESS, _LONG_NAME, _SHORT_NAME, _CONTENT = "3003", "39FE", "3707", "3704", "3701"
_BODY, _RTF, _HTML = "1000", "1009", "1013"
_SHOWN = (_SUBJECT, _SENDER, _SENDER_ADDRESS, _TO, _CC, _ADDRESS, _SMTP_ADDRESS, _BODY)
_TEXTS = (*_SHOWN, _LONG_NAME, _SHORT_NAME)
_SEPARATOR = "\x1f"

Path = tuple[str, ...]


def decompress(data: bytes) -> bytes:
    """Each control byte says, lowest bit first, which of the next eight items refer to earlier bytes."""
    if data[8:12] == _STORED:
        return data[_HEADER_BYTES:]
    # A ring's worth of zeros comes first, so that no reference reaches before the start.
    written = bytearray(_RING_BYTES) + _PRELOADED
    start = len(written)
    stream = iter(data[_HEADER_BYTES:])
    for control in stream:
        for bit, byte in zip(range(8), stream, strict=False):
            if not control >> bit & 1:
                written.append(byte)
                continue
            offset, length = divmod(byte << 8 | next(stream, 0), 16)
            if not (distance := (len(written) - offset) % _RING_BYTES):
                return bytes(written[start:])
            for _ in range(length + 2):
                written.append(written[-distance])
    return bytes(written[start:])


def is_message(compound: "olefile.OleFileIO[str]") -> bool:
    return compound.exists("__properties_version1.0")


def read_message(compound: "olefile.OleFileIO[str]", encoding: str | None) -> Document:
    """An attached message is a folder of the same shape, and is read as part of this one."""
    streams = {
        (tuple(path[:-1]), path[-1].removeprefix(_PROPERTY)): compound.openstream(path).read()
        for path in compound.listdir()
        if path[-1].startswith(_PROPERTY)
    }
    texts = _texts(streams, encoding)
    blocks: list[str] = []
    for folder in sorted({folder for folder, _ in streams}):
        if not texts.get((folder, _BODY), "").strip():
            texts[folder, _BODY] = _rich_body(streams, folder, encoding)
        blocks += [texts.get((folder, tag), "").strip() for tag in _SHOWN]
    # Exchange addresses its own people by a directory path, which nobody searches for.
    text = "\n\n".join(
        block for block in dict.fromkeys(blocks) if block and not block.upper().startswith("/O=")
    )
    details = Details(author=texts.get(((), _SENDER)))
    return Document(
        text, texts.get(((), _SUBJECT), ""), details=details, members=_attachments(streams, texts)
    )


def _rich_body(streams: dict[tuple[Path, str], bytes], folder: Path, encoding: str | None) -> str:
    """RTF comes first, because it states its code page. HTML is stored as bytes or as a string."""
    if packed := streams.get((folder, _RTF + _BINARY)):
        from xunmi.extract.rtf import read_rtf

        answer = read_rtf(Raw(decompress(packed), encoding=encoding))
        if isinstance(answer, Document) and answer.text.strip():
            return answer.text
    for kind, charset in ((_BINARY, None), (_ANSI, None), (_UNICODE, "utf-16le")):
        if html := streams.get((folder, _HTML + kind)):
            from xunmi.extract.html import read_html

            return read_html(Raw(html, charset=charset, encoding=encoding)).text
    return ""


def _texts(streams: dict[tuple[Path, str], bytes], encoding: str | None) -> dict[tuple[Path, str], str]:
    def of_kind(kind: str) -> dict[tuple[Path, str], bytes]:
        return {
            (path, tag[:4]): data
            for (path, tag), data in streams.items()
            if tag[4:] == kind and tag[:4] in _TEXTS
        }

    # Together these say more about their encoding than the message's own, often wrong, code page.
    ansi = of_kind(_ANSI)
    separator = _SEPARATOR.encode()
    together = separator.join(data.replace(separator, b" ").rstrip(b"\0") for data in ansi.values())
    joined = decode(together, assumed=encoding, strict=True)
    wide = {key: data.decode("utf-16-le", "replace").rstrip("\0") for key, data in of_kind(_UNICODE).items()}
    return dict(zip(ansi, joined.split(_SEPARATOR), strict=False)) | wide


def _attachments(
    streams: dict[tuple[Path, str], bytes], texts: dict[tuple[Path, str], str]
) -> Iterator[Member]:
    for (folder, tag), data in streams.items():
        if tag == _CONTENT + _BINARY:
            name = texts.get((folder, _LONG_NAME)) or texts.get((folder, _SHORT_NAME), "")
            yield Member(name, len(data), partial(io.BytesIO, data))
