"""The accounts of this machine, by which POSIX permissions name their users."""

import os
import re
import sys
import time
from functools import lru_cache
from pathlib import Path

from xunmi.model.users import Identity

SECONDS_OF_TRUST = 60
"""An account and its groups are looked up again after this long."""
MIN_UID = 500 if sys.platform == "darwin" else 1000
"""Lower ids are the system's."""
LOCAL_ACCOUNTS = Path("/etc/passwd")
NAME_SERVICES = Path("/etc/nsswitch.conf")

# `nobody` under its two numbers, and the users that systemd makes up for its services.
_RESERVED_UIDS = (range(61_184, 65_536), range(2**32 - 2, 2**32))
_DIRECTORY_SERVICE = re.compile(rb"(?m)^passwd:[^#\n]*\b(?:sss|winbind|ldap|nis)\b")


def machine_identity(name: str, *, from_directory_only: bool) -> Identity:
    """The account of that name. It is empty for root, a system account and an unknown name.

    `from_directory_only` is for a name that a provider gave, which must not open a local account's files.
    """
    return _look_up(name, from_directory_only, time.monotonic() // SECONDS_OF_TRUST)


@lru_cache(maxsize=4096)
def _look_up(name: str, from_directory_only: bool, period: float) -> Identity:
    if sys.platform == "win32":
        return Identity()
    import pwd

    try:
        account = pwd.getpwnam(name)
        uid, login = account.pw_uid, account.pw_name
        is_the_systems = uid < MIN_UID or any(uid in reserved for reserved in _RESERVED_UIDS)
        if is_the_systems or (from_directory_only and not _is_from_a_directory(login, uid)):
            return Identity()
        gids = frozenset(os.getgrouplist(login, account.pw_gid))
    except (KeyError, ValueError, OSError):
        return Identity()
    names = frozenset((gid, group) for gid in gids if (group := group_name(gid)))
    return Identity(login=login, uid=uid, gids=gids, group_names=names)


def _is_from_a_directory(login: str, uid: int) -> bool:
    rows = (line.split(b":") for line in LOCAL_ACCOUNTS.read_bytes().splitlines())
    is_local = any(row[0] == os.fsencode(login) or row[2:3] == [b"%d" % uid] for row in rows)
    return not is_local and bool(_DIRECTORY_SERVICE.search(NAME_SERVICES.read_bytes()))


def group_name(gid: int) -> str:
    """Empty for a group that this machine does not know."""
    if sys.platform == "win32":
        return ""
    import grp

    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return ""
