"""Reading a self-relative security descriptor ([MS-DTYP] 2.4.6) for what it says about reading."""

import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from xunmi.model import reasons
from xunmi.model.permissions import Acl, unknown_acl
from xunmi.model.posix_acls import OPEN_TO_ALL
from xunmi.model.windows_acls import EVERYONE, Rules, WindowsAcl, simplified, without_implied

OWNER_GROUP_AND_DACL = 0x7
"""The parts of a descriptor to ask for, as SECURITY_INFORMATION."""

_READ_DATA, _READ_EA, _TRAVERSE, _READ_CONTROL, _SYNCHRONIZE = 0x1, 0x8, 0x20, 0x2_0000, 0x10_0000
# Programs open a file with GENERIC_READ. Its fifth right, to read attributes, comes with listing the folder.
_TO_OPEN = (_READ_DATA, _READ_EA, _READ_CONTROL, _SYNCHRONIZE)
_NEEDED = {"file": _TO_OPEN, "share": _TO_OPEN, "folder": (_READ_DATA, _TRAVERSE)}
_GENERIC = {0x8000_0000: 0x12_0089, 0x4000_0000: 0x12_0116, 0x2000_0000: 0x12_00A0, 0x1000_0000: 0x1F_01FF}

_DACL_PRESENT, _SELF_RELATIVE, _INHERIT_ONLY = 0x4, 0x8000, 0x8
_ALLOWING, _DENYING = (0x0, 0x5, 0x9, 0xB), (0x1, 0x6, 0xA, 0xC)
_UNCONDITIONAL, _WITH_OBJECT_TYPES = (0x0, 0x1), (0x5, 0x6, 0xB, 0xC)
_OWNER_RIGHTS = "S-1-3-4"
_HEADER = struct.Struct("<BxHIIII")
_ACL_HEADER, _ACE_HEADER = struct.Struct("<2xHH2x"), struct.Struct("<BBHI")


class _Ace(NamedTuple):
    sid: str
    allows: bool
    mask: int
    conditional: bool = False


@lru_cache(maxsize=4096)
def windows_acl(descriptor: bytes, of: Literal["file", "folder", "share"]) -> Acl:
    """Never raises: what cannot be understood gives a list that nobody passes."""
    try:
        aces = _effective_aces(descriptor)
    except (struct.error, ValueError):
        return unknown_acl(reasons.BAD_DESCRIPTOR)
    if aces is None:
        return OPEN_TO_ALL
    checks = without_implied(_rules(aces, right, in_doubt=False) for right in _NEEDED[of])
    if checks == (((EVERYONE, True),),):
        return OPEN_TO_ALL
    widest = _rules(aces, _READ_DATA, in_doubt=True)
    conditional = any(ace.conditional and ace.mask & sum(_NEEDED[of]) for ace in aces)
    return WindowsAcl(checks, None if checks == (widest,) else widest, conditional)


def _rules(aces: Sequence[_Ace], right: int, *, in_doubt: bool) -> Rules:
    """`in_doubt` says whether a condition is taken to let the user in, or to keep them out."""
    counting = (ace for ace in aces if ace.mask & right and (not ace.conditional or ace.allows == in_doubt))
    return simplified((ace.sid, ace.allows) for ace in counting)


def _effective_aces(descriptor: bytes) -> list[_Ace] | None:
    """With the owner's rights spelled out. None for a null DACL, which lets everybody in."""
    revision, control, owner_at, group_at, _, dacl_at = _HEADER.unpack_from(descriptor)
    # A descriptor without the flag looks just like one whose DACL the server has left out.
    if revision != 1 or not control & _SELF_RELATIVE or not control & _DACL_PRESENT:
        raise ValueError
    if not dacl_at:
        return None
    owner, group = (read_sid(descriptor, at) if at else "" for at in (owner_at, group_at))
    aces = _with_posix_denials(list(_aces(descriptor, dacl_at)), owner, group)
    if not owner:
        return aces
    if any(ace.sid == _OWNER_RIGHTS for ace in aces):
        return [ace._replace(sid=owner) if ace.sid == _OWNER_RIGHTS else ace for ace in aces]
    return [_Ace(owner, True, _READ_CONTROL), *aces]


def _with_posix_denials(aces: list[_Ace], owner: str, group: str) -> list[_Ace]:
    """Samba shows a POSIX entry without rights as a grant of nothing, though it keeps its holder out.

    That of the file's group overrides only what all others may do. Any other may be a user's own entry,
    which overrides their groups' too. The grants that come before such a denial are taken out of order only
    where the list has no denial of its own, as one made from POSIX has none.
    """
    empty = {ace.sid for ace in aces if not ace.mask} - {ace.sid for ace in aces if ace.mask}
    empty -= {EVERYONE, _OWNER_RIGHTS}
    if not empty or not all(ace.allows for ace in aces):
        return aces
    denials = [_Ace(sid, False, ~0) for sid in sorted(empty)]

    def precedence(ace: _Ace) -> int:
        if ace.allows:
            return 0 if ace.sid == owner else 4 if ace.sid == EVERYONE else 2
        return 3 if ace.sid == group else 1

    return sorted([*aces, *denials], key=precedence)


def _aces(descriptor: bytes, start: int) -> Iterator[_Ace]:
    size, count = _ACL_HEADER.unpack_from(descriptor, start)
    acl, at = descriptor[start : start + size], _ACL_HEADER.size
    for _ in range(count):
        kind, flags, length, mask = _ACE_HEADER.unpack_from(acl, at)
        body, at = acl[at + _ACE_HEADER.size : at + length], at + length
        if length < _ACE_HEADER.size or at > len(acl) or kind not in (*_ALLOWING, *_DENYING):
            raise ValueError
        if flags & _INHERIT_ONLY:
            continue
        # Two flags say which of two GUIDs stand before the SID.
        sid_at = (
            4 + 16 * (struct.unpack_from("<I", body)[0] & 3).bit_count() if kind in _WITH_OBJECT_TYPES else 0
        )
        for generic, specific in _GENERIC.items():
            mask |= specific if mask & generic else 0
        yield _Ace(read_sid(body, sid_at), kind in _ALLOWING, mask, kind not in _UNCONDITIONAL)


def read_sid(data: bytes, at: int = 0) -> str:
    revision, count, authority = struct.unpack_from("<BB6s", data, at)
    if revision != 1:
        raise ValueError
    parts = int.from_bytes(authority), *struct.unpack_from(f"<{count}I", data, at + 8)
    return "S-1-" + "-".join(map(str, parts))
