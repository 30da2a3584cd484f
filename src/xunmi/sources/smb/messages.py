"""The SMB 2 requests that a crawl sends, and what their replies say ([MS-SMB2] 2.2, [MS-FSCC] 2.4).

They are packed with `struct`, since smbprotocol's structures take longer than the server does.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from xunmi.model import reasons
from xunmi.model.descriptors import OWNER_GROUP_AND_DACL
from xunmi.model.reasons import Reason
from xunmi.sources.connections import Refused

TREE_CONNECT, CREATE, CLOSE, READ, IOCTL, ECHO = 3, 5, 6, 8, 11, 13
QUERY_DIRECTORY, CHANGE_NOTIFY, QUERY_INFO = 14, 15, 16
HEADER_BYTES = 64
CREDIT_BYTES = 64 * 1024
"""One credit pays for a reply of this size."""
JUST_OPENED = b"\xff" * 16
"""In a compound, this stands for the file that its first request opens."""

SUCCESS, PENDING, NOTIFY_ENUM_DIR = 0, 0x103, 0x10C
NO_MORE_FILES = 0x8000_0006
NO_SUCH_FILE, END_OF_FILE, MORE_PROCESSING, ACCESS_DENIED = 0xC000_000F, 0xC000_0011, 0xC000_0016, 0xC000_0022
BAD_NETWORK_NAME = 0xC000_00CC

READ_DATA, READ_ATTRIBUTES, READ_CONTROL, READ_AND_WRITE = 0x1, 0x80, 0x2_0000, 0x12_019F
A_FOLDER, NO_FOLDER, THE_LINK_ITSELF, NO_RECALL = 0x1, 0x40, 0x20_0000, 0x40_0000
_BACKUP_INTENT, _IMPERSONATION, _SHARE_EVERYTHING, _OPEN_EXISTING = 0x4000, 2, 7, 1

FOLDER_ATTRIBUTE, REPARSE_ATTRIBUTE = 0x10, 0x400
_FILE_ID_FULL_DIRECTORY, _ATTRIBUTE_TAG = 38, 35
_ON_DISK_ID = struct.pack("<IHHHHI8s", 0, 16, 4, 0, 0, 0, b"QFid")
_WATCH_TREE = 1
# Names of files and of folders, attributes, size, the last write, and security. Not the last access.
_WATCHED = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x100
_TICKS_A_SECOND, _TICKS_TO_1970, _TICKS_TO_9999 = 10**7, 116_444_736 * 10**9, 2_650_000_000 * 10**9

_REASONS = {
    ACCESS_DENIED: reasons.NO_PERMISSION,
    0xC000_0061: reasons.NO_PERMISSION,  # PRIVILEGE_NOT_HELD
    NO_SUCH_FILE: reasons.NO_SUCH_FILE,
    0xC000_0034: reasons.NO_SUCH_FILE,  # OBJECT_NAME_NOT_FOUND
    0xC000_003A: reasons.NO_SUCH_FILE,  # OBJECT_PATH_NOT_FOUND
    0xC000_0056: reasons.NO_SUCH_FILE,  # DELETE_PENDING
    0xC000_0043: reasons.LOCKED,  # SHARING_VIOLATION
    0xC000_0054: reasons.LOCKED,  # FILE_LOCK_CONFLICT
    0xC000_0103: reasons.NOT_A_FOLDER,
    0xC000_0257: reasons.DFS_LINK,  # PATH_NOT_COVERED
    0xC000_0267: reasons.OFFLINE,
    0x8000_002D: reasons.LINK,  # STOPPED_ON_SYMLINK
    0xC000_0279: reasons.LINK,  # IO_REPARSE_TAG_NOT_HANDLED, which is also Samba's word for one.
}

_CREATE = struct.Struct("<H2xI16xIIIIIHHII")
_CREATED = struct.Struct("<8xQ8xQ16xQI4x16sII")
_ENTRY = struct.Struct("<I4xQ8xQ8xQ8xIII4xQ")
_CHANGE = struct.Struct("<I4xI")


class Request(NamedTuple):
    command: int
    body: bytes
    credits: int = 1


class Reply(NamedTuple):
    status: int
    message: bytes
    """With its header, from whose start the offsets in it count."""

    def checked(self) -> "Reply":
        if self.status:
            raise Refused(reason_of(self.status))
        return self

    def output(self) -> bytes:
        """Of a query or a notification."""
        return self._part(*struct.unpack_from("<2xHI", self.message, HEADER_BYTES))

    def data(self) -> bytes:
        """Of a read."""
        return self._part(*struct.unpack_from("<2xBxI", self.message, HEADER_BYTES))

    def control_output(self) -> bytes:
        return self._part(*struct.unpack_from("<32xII", self.message, HEADER_BYTES))

    def _part(self, offset: int, length: int) -> bytes:
        if length and offset + length > len(self.message):
            raise struct.error
        return self.message[offset : offset + length]


class Entry(NamedTuple):
    """A line of a listing, or what opening a file tells."""

    name: str
    attributes: int
    size: int
    modified: float | None
    identity: tuple[int, int] | None
    tag: int = 0
    """The kind of a reparse point."""


def reason_of(status: int) -> Reason:
    from smbprotocol.header import NtStatus

    names = (name for name, value in vars(NtStatus).items() if value == status)
    return _REASONS.get(status) or reasons.FTP_REPLY(reply=next(names, f"0x{status:08X}"))


def to_wire(text: str) -> bytes:
    """Windows allows half of a surrogate pair in a name."""
    return text.encode("utf-16-le", "surrogatepass")


def _from_wire(data: bytes) -> str:
    return data[: len(data) & ~1].decode("utf-16-le", "surrogatepass")


def _credits(length: int) -> int:
    return max(1, -(-length // CREDIT_BYTES))


def tree_connect(host: str, share: str) -> Request:
    path = to_wire(f"\\\\{host}\\{share}")
    return Request(TREE_CONNECT, struct.pack("<H2xHH", 9, HEADER_BYTES + 8, len(path)) + path)


def create(path: str, access: int, options: int, *, with_identity: bool = False) -> Request:
    """Others may go on reading, writing and deleting the file, and no lease is asked for."""
    name, start = to_wire(path)[:0xFFFE], HEADER_BYTES + _CREATE.size
    padded = name + bytes(8 - len(name) % 8)
    context = _ON_DISK_ID if with_identity else b""
    fixed = _CREATE.pack(
        *(57, _IMPERSONATION, access, 0, _SHARE_EVERYTHING, _OPEN_EXISTING, options | _BACKUP_INTENT),
        *(start, len(name), start + len(padded) if context else 0, len(context)),
    )
    return Request(CREATE, fixed + padded + context)


def close(file: bytes = JUST_OPENED) -> Request:
    return Request(CLOSE, struct.pack("<H6x16s", 24, file))


def read(offset: int, length: int, file: bytes = JUST_OPENED) -> Request:
    return Request(READ, struct.pack("<HBxIQ16s17x", 49, 80, length, offset, file), _credits(length))


def query_directory(length: int, file: bytes = JUST_OPENED) -> Request:
    fixed = struct.pack("<HB5x16sHHI", 33, _FILE_ID_FULL_DIRECTORY, file, HEADER_BYTES + 32, 2, length)
    return Request(QUERY_DIRECTORY, fixed + to_wire("*"), _credits(length))


def change_notify(file: bytes) -> Request:
    return Request(CHANGE_NOTIFY, struct.pack("<HHI16sI4x", 32, _WATCH_TREE, CREDIT_BYTES, file, _WATCHED))


def control(code: int, file: bytes, given: bytes, length: int) -> Request:
    fixed = struct.pack("<H2xI16sII12xII4x", 57, code, file, HEADER_BYTES + 56, len(given), length, 1)
    return Request(IOCTL, fixed + given)


def _query(kind: int, info_class: int, length: int, parts: int = 0) -> Request:
    return Request(
        QUERY_INFO, struct.pack("<HBBI8xI4x16sx", 41, kind, info_class, length, parts, JUST_OPENED)
    )


CLOSE_IT = close()
QUERY_SECURITY = _query(3, 0, CREDIT_BYTES, OWNER_GROUP_AND_DACL)
QUERY_TAG = _query(1, _ATTRIBUTE_TAG, 8)
PING = Request(ECHO, struct.pack("<H2x", 4))


def tree_id_of(connected: Reply) -> int:
    return int.from_bytes(connected.checked().message[36:40], "little")


def handle_of(created: Reply) -> bytes:
    handle: bytes = _CREATED.unpack_from(created.checked().message, HEADER_BYTES)[4]
    return handle


def entry_of(created: Reply) -> Entry:
    born, written, size, attributes, _, at, length = _CREATED.unpack_from(created.message, HEADER_BYTES)
    file_id = 0
    if length and created.message[at + 16 : at + 20] == b"QFid":
        (data_at,) = struct.unpack_from("<10xH", created.message, at)
        (file_id,) = struct.unpack_from("<Q", created.message, at + data_at)
    return Entry("", attributes, size, _time(written), _identity(file_id, born))


def entries(listing: bytes) -> Iterator[Entry]:
    at = 0
    while True:
        step, born, written, size, attributes, length, tag, file_id = _ENTRY.unpack_from(listing, at)
        name = _from_wire(listing[at + _ENTRY.size : at + _ENTRY.size + length])
        tag = tag if attributes & REPARSE_ATTRIBUTE else 0
        yield Entry(name, attributes, size, _time(written), _identity(file_id, born), tag)
        if not step:
            return
        at += step


def changed_names(notification: bytes) -> Iterator[str]:
    at = 0
    while True:
        step, length = _CHANGE.unpack_from(notification, at)
        yield _from_wire(notification[at + _CHANGE.size : at + _CHANGE.size + length])
        if not step:
            return
        at += step


def _time(ticks: int) -> float | None:
    return (ticks - _TICKS_TO_1970) / _TICKS_A_SECOND if 0 < ticks < _TICKS_TO_9999 else None


def _identity(file_id: int, born: int) -> tuple[int, int] | None:
    """The top folders of two volumes may have the same id, but were hardly made at the same moment."""
    return (file_id, born) if 0 < file_id < (1 << 64) - 1 else None
