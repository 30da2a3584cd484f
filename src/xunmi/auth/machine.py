"""The accounts of this machine, by which POSIX permissions name their users."""

import os
import sys
import time
from functools import lru_cache

from xunmi.model.users import Identity

SECONDS_OF_TRUST = 60
"""An account and its groups are looked up again after this long."""
MIN_UID = 500 if sys.platform == "darwin" else 1000
"""Lower ids are the system's."""

# `nobody` under its two numbers, and the users that systemd makes up for its services.
_RESERVED_UIDS = (range(61_184, 65_536), range(2**32 - 2, 2**32))


def machine_identity(name: str) -> Identity:
    """The account of that name. It is empty for root, a system account and an unknown name."""
    return _look_up(name, time.monotonic() // SECONDS_OF_TRUST)


@lru_cache(maxsize=4096)
def _look_up(name: str, period: float) -> Identity:
    if sys.platform == "win32":
        return Identity()
    import pwd

    try:
        account = pwd.getpwnam(name)
        uid, login = account.pw_uid, account.pw_name
        if uid < MIN_UID or any(uid in reserved for reserved in _RESERVED_UIDS):
            return Identity()
        gids = frozenset(os.getgrouplist(login, account.pw_gid))
    except (KeyError, ValueError, OSError):
        return Identity()
    names = frozenset((gid, group) for gid in gids if (group := group_name(gid)))
    return Identity(login=login, uid=uid, gids=gids, group_names=names)


def group_name(gid: int) -> str:
    """Empty for a group that this machine does not know."""
    if sys.platform == "win32":
        return ""
    import grp

    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return ""
