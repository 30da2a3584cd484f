"""Random Windows permissions, as the bytes of a security descriptor ([MS-DTYP] 2.4.6)."""

import struct
from typing import NamedTuple

EVERYONE, AUTHENTICATED, USERS, NETWORK = "S-1-1-0", "S-1-5-11", "S-1-5-32-545", "S-1-5-2"
CREATOR_OWNER, OWNER_RIGHTS, SYSTEM, GUESTS = "S-1-3-0", "S-1-3-4", "S-1-5-18", "S-1-5-32-546"
ALLOW, DENY, ALLOW_IF, DENY_IF = 0x0, 0x1, 0x9, 0xA
INHERIT_ONLY, INHERITED = 0xB, 0x10
FULL, READ, READ_AND_ENTER, WRITE = 0x1F_01FF, 0x12_0089, 0x12_00A9, 0x12_0116
GENERIC_READ, GENERIC_ALL = 0x8000_0000, 0x1000_0000


class Ace(NamedTuple):
    kind: int
    sid: str
    mask: int
    flags: int = 0


def packed_sid(sid):
    authority, *parts = map(int, sid.split("-")[2:])
    return bytes([1, len(parts)]) + authority.to_bytes(6) + struct.pack(f"<{len(parts)}I", *parts)


def descriptor(aces, owner=SYSTEM, group=SYSTEM):
    """`aces` is None for a null DACL. It is protected, so nothing is inherited into it."""
    owner, group = packed_sid(owner), packed_sid(group)
    body = b"".join(
        struct.pack("<BBHI", kind, flags, 8 + len(packed_sid(sid)), mask) + packed_sid(sid)
        for kind, sid, mask, flags in aces or ()
    )
    dacl = b"" if aces is None else struct.pack("<BxHH2x", 2, 8 + len(body), len(aces)) + body
    places = 20, 20 + len(owner), 0, (20 + len(owner + group)) * bool(dacl)
    return struct.pack("<BxHIIII", 1, 0x9004, *places) + owner + group + dacl


def random_aces(random, sids, masks):
    """In any order, also those that Windows' own dialog would not write."""
    return [
        Ace(
            random.choices((ALLOW, DENY), (4, 1))[0],
            random.choice(sids),
            random.choice(masks),
            random.choices((0, INHERITED, INHERIT_ONLY), (6, 2, 1))[0],
        )
        for _ in range(random.randrange(7))
    ]
