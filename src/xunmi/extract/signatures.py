"""Telling formats by their bytes. These run on every page, so each looks at the first bytes first."""

import re

from xunmi.model.decoding import without_utf16

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
ZIP, ZIP_END, ZIP_FIRST_VOLUME = b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08"
BACKUP_MANIFEST = "xunmi-backup.json"
"""The first member of each of our backups."""
BACKUP_OPENING_BYTES = 64
"""So much of a file is enough for `is_backup`."""
PAGE_OPENINGS = (b"<!DOCTYPE html", b"<!doctype html", b"<!DOCTYPE HTML", b"<html", b"<HTML")
_HEAD_BYTES = 4096
# Server scripts often send a byte order mark or empty lines before the file.
_LEAD = b"\xef\xbb\xbf \t\r\n"
_ZIP_END_BYTES = 22 + 0xFFFF
_ZIP_ENTRY, _ZIP_ENTRY_BYTES = b"PK\x01\x02", 46
_ZIP_NAME_LENGTH_AT, _ZIP_NAME_AT = 26, 30
_ZIP64 = 0xFFFFFFFF
_OFFICE_PARTS = (b"word/document", b"xl/workbook", b"ppt/presentation")
_ODF_FIRST = (b"mimetypeapplication/vnd.oasis",)
_OFFICE_FIRST = (b"[Content_Types].xml", b"_rels/", b"docProps/")
_AUDIO = (
    *(b"ID3\x02", b"ID3\x03", b"ID3\x04", b"fLaC", b"OggS\0"),
    # Layer III frames. Other frame headers include the byte order mark of UTF-16.
    *(b"\xff\xfb", b"\xff\xfa", b"\xff\xf3", b"\xff\xf2", b"\xff\xe3"),
)
_PICTURES = (b"\xff\xd8\xff", b"\x89PNG\r\n", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*", b"II+\0")
_HTML = rb"(?is)(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype\s+html|html|head|body)[\s>]"
_OFFICE_XML = rb"<(?:w:wordDocument|(?:ss:)?Workbook|pkg:package|office:document)\s"
_MAIL = rb"(?i)(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?(?:mime-version|message-id|received):"


def _start(data: bytes) -> bytes:
    return data[:64].lstrip(_LEAD)


def _zip_directory(data: bytes) -> bytes | None:
    """None for a cut file, even one that stops just after an archive that is stored inside it."""
    end = data.rfind(ZIP_END, -_ZIP_END_BYTES)
    offset = int.from_bytes(data[end + 16 : end + 20], "little")
    if end >= 0 and offset == _ZIP64:
        offset = int.from_bytes(data[end - 28 : end - 20], "little")
    return data[offset:end] if end >= 0 and data.startswith(_ZIP_ENTRY, offset) else None


def _zip_holds(data: bytes, *prefixes: bytes, first: tuple[bytes, ...] = (), any_case: bool = False) -> bool:
    """Whether the name of a member starts so. Of a cut file, the name of the `first` member must do."""
    if not data.startswith(ZIP):
        return False
    directory = _zip_directory(data)
    if directory is None:
        return data.startswith((*prefixes, *first), _ZIP_NAME_AT)
    return any(
        directory.startswith(_ZIP_ENTRY, match.start() - _ZIP_ENTRY_BYTES)
        for prefix in prefixes
        for match in re.finditer(re.escape(prefix), directory, re.IGNORECASE if any_case else 0)
    )


def is_pdf(data: bytes) -> bool:
    return _start(data).startswith(b"%PDF-")


def is_rtf(data: bytes) -> bool:
    return _start(data).startswith(b"{\\rtf")


def is_office(data: bytes) -> bool:
    return data.startswith(OLE) or _zip_holds(data, *_OFFICE_PARTS, first=_OFFICE_FIRST)


def is_office_xml(data: bytes) -> bool:
    head = without_utf16(data[:_HEAD_BYTES])
    return _start(head).startswith(b"<?xml") and bool(re.search(_OFFICE_XML, head))


def is_opendocument(data: bytes) -> bool:
    return _zip_holds(data, b"content.xml", first=_ODF_FIRST) and _zip_holds(
        data, b"META-INF/", first=_ODF_FIRST
    )


def is_epub(data: bytes) -> bool:
    return _zip_holds(data, b"META-INF/container.xml", first=(b"mimetypeapplication/epub",))


def is_ofd(data: bytes) -> bool:
    return _zip_holds(data, b"OFD.xml", b"/OFD.xml", any_case=True)


def is_zip(data: bytes) -> bool:
    return data.startswith((ZIP, ZIP_END, ZIP_FIRST_VOLUME + ZIP))


def is_tar(data: bytes) -> bool:
    return (
        data.startswith((b"\x1f\x8b\x08", b"\xfd7zXZ\0"))
        or data.startswith((b"ustar\0", b"ustar  \0"), 257)
        or (data.startswith(b"BZh") and data.startswith(b"1AY&SY", 4))
    )


def is_rar(data: bytes) -> bool:
    return data.startswith(b"Rar!\x1a\x07")


def is_7z(data: bytes) -> bool:
    return data.startswith(b"7z\xbc\xaf\x27\x1c")


def is_chm(data: bytes) -> bool:
    return data.startswith((b"ITSF\3\0\0\0", b"ITSF\2\0\0\0"))


def is_heif(data: bytes) -> bool:
    return data.startswith((b"ftypheic", b"ftypheix", b"ftypmif1"), 4)


def is_picture(data: bytes) -> bool:
    return (
        data.startswith(_PICTURES)
        or data.startswith(b"ftypavif", 4)
        or is_heif(data)
        or (data.startswith(b"RIFF") and data.startswith(b"WEBP", 8))
        or (data.startswith(b"BM") and data.startswith(bytes(4), 6) and data.startswith(bytes(3), 15))
    )


def is_audio(data: bytes) -> bool:
    return data.startswith(_AUDIO) or data.startswith((b"ftypM4A", b"ftypM4B"), 4) or data[8:15] == b"WAVEfmt"


def is_mail(data: bytes) -> bool:
    return _start(data)[:1].isalpha() and bool(re.match(_MAIL, data[:_HEAD_BYTES].lstrip(_LEAD)))


def is_html(data: bytes) -> bool:
    if data.startswith(PAGE_OPENINGS):
        return True
    return _start(data).startswith(b"<") and bool(re.match(_HTML, data[:_HEAD_BYTES].lstrip(_LEAD)))


def is_backup(data: bytes) -> bool:
    length = int.from_bytes(data[_ZIP_NAME_LENGTH_AT : _ZIP_NAME_LENGTH_AT + 2], "little")
    return data.startswith(ZIP) and data[_ZIP_NAME_AT : _ZIP_NAME_AT + length] == BACKUP_MANIFEST.encode()
