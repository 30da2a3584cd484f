"""Reading POSIX modes and ACLs, and what the system says about its mounts."""

import errno
import os
import re
import stat
import struct
import sys
from functools import lru_cache, partial
from pathlib import Path

from xunmi.model.permissions import Acl
from xunmi.model.posix_acls import make_acl, may_read

MOUNT_TABLE = Path("/proc/self/mounts")

# On these, modes are made up from the options of the mount, as they are on Windows itself.
_WINDOWS_FILE_SYSTEMS = (b"cifs", b"smb3", b"drvfs")
_OCTAL_ESCAPE = re.compile(rb"\\([0-7]{3})")

# How Linux stores an ACL: a version of four bytes, then the tag, the permissions and the id of each entry.
_ACL_ATTRIBUTE = "system.posix_acl_access"
_ACL_ENTRY = struct.Struct("<HHI")
_USER, _OWNING_GROUP, _GROUP = 0x02, 0x04, 0x08


def read_acl(path: bytes, status: os.stat_result) -> Acl:
    """Who may read a file, or both list and enter a folder. `path` is no link."""
    extended = b""
    if sys.platform == "linux" and _ACL_ATTRIBUTE in _attributes(path):
        extended = os.getxattr(path, _ACL_ATTRIBUTE)
    return _acl(status.st_mode, status.st_uid, status.st_gid, extended)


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
    # With an ACL, the group bits of the mode are its mask. Linux passes over an ACL whose mask is empty.
    if extended and mask:
        groups = {}
        for tag, bits, id in _ACL_ENTRY.iter_unpack(extended[4:]):
            if tag == _USER:
                users[id] = reads(bits & mask)
            elif tag in (_OWNING_GROUP, _GROUP):
                named = id if tag == _GROUP else group
                groups[named] = groups.get(named, False) or reads(bits & mask)
    return make_acl(owner, users | {owner: reads(mode >> 6)}, groups, others=reads(mode))


def mounts() -> dict[bytes, bytes]:
    """The kind of file system at each mount point. It is empty on a system without such a table."""
    rows = [line.split() for line in MOUNT_TABLE.read_bytes().splitlines()] if MOUNT_TABLE.exists() else []
    return {_OCTAL_ESCAPE.sub(lambda code: bytes([int(code[1], 8)]), row[1]): row[2] for row in rows}


def has_windows_permissions(real_path: bytes) -> bool:
    """Whether modes say nothing about who may read there."""
    table = mounts()
    above = [point for point in table if (real_path + b"/").startswith(os.path.join(point, b""))]
    return sys.platform == "win32" or table.get(max(above, key=len, default=b"")) in _WINDOWS_FILE_SYSTEMS
