"""PowerPoint 97 to 2003, after [MS-PPT]: the slides in the order of the show, each with its notes."""

import struct
from collections.abc import Iterable, Iterator

from xunmi.extract.office.body import Body

_NOTES_ATOM, _REFERENCE, _LIST, _EDIT, _DIRECTORY = 1009, 1011, 4080, 4085, 6002
_TEXT_KIND, _WIDE_TEXT, _TEXT, _STRING, _SHAPE_PROPERTIES = 3999, 4000, 4008, 4026, 0xF00B
# Strings also name fonts and links. Only those in these containers are text.
_FOOTERS, _COMMENT = 4057, 12000
# What later versions added, such as comments, is in a record that holds others without saying so.
_EXTENSION = 5003
_SLIDES, _MASTERS, _NOTES = 0, 1, 2
_NO_PLACEHOLDER = 4
_WORD_ART, _HAS_DATA = 0xC0, 0x8000
_EDIT_BYTES = 28
_HEAD = struct.Struct("<HHI")
_CONTAINER = 0xF

_Record = tuple[int, int, bytes]
"""Its kind, its instance, and its data, which is empty for a container."""


def read_ppt(stream: bytes) -> Body:
    """The body is empty for a file that has a password, or is older."""
    body = Body()
    offsets, document = _directory(stream)
    if document not in offsets:
        return body
    unread = set(offsets.values())

    def stored(reference: int) -> list[_Record]:
        """Each object is given once, however often it is named."""
        if (offset := offsets.get(reference, -1)) not in unread:
            return []
        unread.remove(offset)
        return list(_records(stream, offset))

    lists, general = _lists(stored(document))
    pages = {}
    for reference, slide, outline in lists[_SLIDES]:
        if not body.is_full:
            pages[slide] = len(body.names)
            body.start_page()
            body.add(_texts([*outline, *stored(reference)]))
    for reference, _, _ in lists[_NOTES]:
        notes = stored(reference)
        slide = next(
            (int.from_bytes(data[:4], "little") for kind, _, data in notes if kind == _NOTES_ATOM), 0
        )
        body.add(_texts(notes), pages.get(slide, 0))
    masters = [
        text for reference, _, _ in lists[_MASTERS] for text in _texts(stored(reference), prompts=True)
    ]
    body.add(dict.fromkeys([*masters, *_texts(general)]), 0)
    return body


def _lists(document: Iterable[_Record]) -> tuple[list[list[tuple[int, int, list[_Record]]]], list[_Record]]:
    """The slides, masters and notes, each with its object, its id and its outline; and the other records."""
    lists: list[list[tuple[int, int, list[_Record]]]] = [[], [], []]
    general: list[_Record] = []
    listing, records = None, general
    for kind, instance, data in document:
        if kind == _LIST and instance < len(lists):
            listing = lists[instance]
        elif kind == _REFERENCE and listing is not None:
            reference, slide = struct.unpack_from("<I8xI", data)
            listing.append((reference, slide, records := []))
        else:
            records = general if kind == _FOOTERS else records
            records.append((kind, instance, data))
    return lists, general


def _texts(records: Iterable[_Record], *, prompts: bool = False) -> Iterator[str]:
    """With `prompts`, the text of placeholders only says what to type there, and is left out."""
    is_prompt = has_strings = False
    for kind, instance, data in records:
        if kind == _TEXT_KIND:
            is_prompt = prompts and data[0] != _NO_PLACEHOLDER
        elif (kind in (_WIDE_TEXT, _TEXT) and not is_prompt) or (kind == _STRING and has_strings):
            text = data.decode("latin-1" if kind == _TEXT else "utf-16-le", "replace")
            # A lone asterisk is the field for a slide's number or the date.
            yield text if text.strip("*") else ""
        elif kind == _SHAPE_PROPERTIES:
            yield _word_art(data, instance)
        elif not data:
            has_strings = kind in (_FOOTERS, _COMMENT)


def _word_art(properties: bytes, count: int) -> str:
    """A property that has data gives its length. The data of all follow the last one."""
    at = 6 * count
    for code, length in struct.iter_unpack("<HI", properties[:at]):
        if code & _HAS_DATA:
            if code & 0x3FFF == _WORD_ART:
                return properties[at : at + length].decode("utf-16-le", "replace").rstrip("\0")
            at += length
    return ""


def _directory(stream: bytes) -> tuple[dict[int, int], int]:
    """Where the newest version of each object begins, and the number of the one that is the document."""
    offsets: dict[int, int] = {}
    document = at = 0
    while at + _HEAD.size <= len(stream):
        _, kind, size = _HEAD.unpack_from(stream, at)
        start, at = at + _HEAD.size, min(at + _HEAD.size + size, len(stream))
        if kind == _EDIT:
            # A longer record names the keys of a password.
            document = (
                int.from_bytes(stream[start + 16 : start + 20], "little") if size <= _EDIT_BYTES else -1
            )
        elif kind == _DIRECTORY:
            numbers = iter(struct.unpack_from(f"<{(at - start) // 4}I", stream, start))
            for run in numbers:
                first, count = run & 0xFFFFF, run >> 20
                offsets.update(zip(range(first, first + count), numbers, strict=False))
    return offsets, document


def _records(stream: bytes, at: int) -> Iterator[_Record]:
    """The record at an offset, and all that it holds."""
    end = min(at + _HEAD.size + _HEAD.unpack_from(stream, at)[2], len(stream))
    while at + _HEAD.size <= end:
        flags, kind, size = _HEAD.unpack_from(stream, at)
        start = at + _HEAD.size
        at = start if flags & _CONTAINER == _CONTAINER or kind == _EXTENSION else start + size
        yield kind, flags >> 4, stream[start:at]
