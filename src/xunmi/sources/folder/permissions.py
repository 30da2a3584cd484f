"""Reading the permissions of files on this machine, and what the system says about its mounts."""

import errno
import os
import re
import stat
import struct
import sys
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from xunmi.model import reasons
from xunmi.model.descriptors import windows_acl
from xunmi.model.permissions import Acl, unknown_acl
from xunmi.model.posix_acls import ENTER, OPEN_TO_ALL, READ, make_acl, may_read

MOUNT_TABLE = Path("/proc/self/mounts")
MOUNTED_SHARE = unknown_acl(reasons.MOUNTED_SHARE, of_share=True)
"""A share's own permissions cannot be read through a mount or a network drive."""

# On these, modes are made up from the options of the mount, as they are on Windows itself.
_SHARES = (b"cifs", b"smb3")
_WINDOWS_FILE_SYSTEMS = (*_SHARES, b"drvfs")
_DESCRIPTOR_ATTRIBUTE = "system.cifs_acl"
_OCTAL_ESCAPE = re.compile(rb"\\([0-7]{3})")
# For statx(2): AT_FDCWD, AT_STATX_FORCE_SYNC | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, and the result's size.
_CURRENT_FOLDER, _FROM_THE_SERVER, _BASIC_STATUS, _STATX_BYTES = -100, 0x2000 | 0x100, 0x7FF, 256

# How Linux stores an ACL: a version of four bytes, then the tag, the permissions and the id of each entry.
_ACL_ATTRIBUTE = "system.posix_acl_access"
_ACL_ENTRY = struct.Struct("<HHI")
_USER, _OWNING_GROUP, _GROUP = 0x02, 0x04, 0x08


class AclReader:
    """It remembers which devices are mounted shares, so one serves a single crawl or download."""

    def __init__(self) -> None:
        self._is_share: dict[int, bool] = {}

    def read(self, path: bytes, status: os.stat_result) -> Acl:
        """Who may read a file, or both list and enter a folder. `path` is no link."""
        try:
            if (descriptor := self._descriptor(path, status)) is not None:
                return windows_acl(descriptor, "folder" if stat.S_ISDIR(status.st_mode) else "file")
        except FileNotFoundError:
            raise
        except OSError as error:
            return unknown_acl(reasons.of_os_error(error, error.strerror or ""))
        extended = b""
        if sys.platform == "linux" and _ACL_ATTRIBUTE in _attributes(path):
            extended = os.getxattr(path, _ACL_ATTRIBUTE)
        return _acl(status.st_mode, status.st_uid, status.st_gid, extended)

    def status_now(self, path: bytes, earlier: os.stat_result) -> os.stat_result:
        """Linux caches the sizes and times of a mounted share, though not its permissions."""
        if sys.platform == "linux" and self._on_share(path, earlier):
            _refresh_cached_status(path)
        return os.lstat(path)

    def share(self, path: bytes, status: os.stat_result) -> Acl:
        is_remote = path.startswith(b"\\\\") if sys.platform == "win32" else self._on_share(path, status)
        return MOUNTED_SHARE if is_remote else OPEN_TO_ALL

    def _descriptor(self, path: bytes, status: os.stat_result) -> bytes | None:
        """None where the file system has none."""
        if sys.platform == "win32":
            from xunmi.sources.folder.windows import read_descriptor

            return read_descriptor(path)
        if sys.platform == "linux" and self._on_share(path, status):
            try:
                return os.getxattr(path, _DESCRIPTOR_ATTRIBUTE)
            except OSError as error:
                if error.errno != errno.ENOTSUP:
                    raise
        return None

    def _on_share(self, path: bytes, status: os.stat_result) -> bool:
        if status.st_dev not in self._is_share:
            self._is_share[status.st_dev] = _file_system_at(path) in _SHARES
        return self._is_share[status.st_dev]


def _refresh_cached_status(path: bytes) -> None:
    import ctypes

    if statx := getattr(ctypes.CDLL(None), "statx", None):  # Older versions of musl have none.
        result = ctypes.create_string_buffer(_STATX_BYTES)
        statx(_CURRENT_FOLDER, path, _FROM_THE_SERVER, _BASIC_STATUS, result)


def _attributes(path: bytes) -> list[str]:
    assert sys.platform == "linux"
    try:
        return os.listxattr(path)
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            return []
        raise


@lru_cache(maxsize=4096)
def _acl(mode: int, owner: int, group: int, extended: bytes) -> Acl:
    reads = partial(may_read, is_folder=stat.S_ISDIR(mode))
    users, groups, mask = {}, {group: reads(mode >> 3)}, mode >> 3 & 7
    halves: dict[int, set[int]] = {READ: set(), ENTER: set()}
    # With an ACL, the group bits of the mode are its mask. Linux passes over an ACL whose mask is empty.
    if extended and mask:
        groups = {}
        for tag, bits, id in _ACL_ENTRY.iter_unpack(extended[4:]):
            if tag == _USER:
                users[id] = reads(bits & mask)
            elif tag in (_OWNING_GROUP, _GROUP):
                named = id if tag == _GROUP else group
                groups[named] = groups.get(named, False) or reads(bits & mask)
                halves.get(bits & mask & (READ | ENTER), set()).add(named)
    acl = make_acl(owner, users | {owner: reads(mode >> 6)}, groups, others=reads(mode))
    pairs = sorted(product(halves[READ], halves[ENTER])) if stat.S_ISDIR(mode) else []
    return replace(acl, pairs=tuple(pairs)) if pairs else acl


def mounts() -> dict[bytes, bytes]:
    """The kind of file system at each mount point. It is empty on a system without such a table."""
    rows = [line.split() for line in MOUNT_TABLE.read_bytes().splitlines()] if MOUNT_TABLE.exists() else []
    return {_OCTAL_ESCAPE.sub(lambda code: bytes([int(code[1], 8)]), row[1]): row[2] for row in rows}


def _file_system_at(real_path: bytes) -> bytes | None:
    table = mounts()
    above = [point for point in table if (real_path + b"/").startswith(os.path.join(point, b""))]
    return table.get(max(above, key=len, default=b""))


def has_windows_permissions(real_path: bytes) -> bool:
    """Whether modes say nothing about who may read there."""
    return sys.platform == "win32" or _file_system_at(real_path) in _WINDOWS_FILE_SYSTEMS
