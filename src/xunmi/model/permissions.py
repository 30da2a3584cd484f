"""Who may open a file at its source, and whether those are fewer than may open the source's root.

A source's audience sees what everyone who can read the root can read. Any other entry is restricted, and
carries a permission set: the access lists of the file and of the folders above it, all of which a user must
pass. Under a root of mode 0755, a file of 0644 is for the audience, and one of 0640 is restricted.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from xunmi.model import reasons
from xunmi.model.posix_acls import OPEN_TO_ALL, PosixAcl, RemoteAcl
from xunmi.model.reasons import Reason, StoredReason
from xunmi.model.users import Identity
from xunmi.model.windows_acls import WindowsAcl, doubt_in, token_of

if TYPE_CHECKING:
    from xunmi.model.entry import Entry

UNRESTRICTED = 0
"""In place of a permission set's id: the entry is for the source's audience."""
ADMINS_ONLY = 1
"""In place of a permission set's id: the entry is restricted, and nothing says who may open it."""


class UnknownAcl(Struct, frozen=True, array_like=True, tag="unknown"):
    """Stands for a list that could not be read. Nobody passes it."""

    reason: StoredReason

    def admits(self, identity: Identity) -> bool:
        return False


Acl = PosixAcl | RemoteAcl | WindowsAcl | UnknownAcl
"""Who may read one file, folder or share."""


def admission(identity: Identity) -> Callable[[Acl], bool]:
    """Tells of any list whether it surely lets this identity read."""
    token = token_of(identity.sids)
    return lambda acl: acl.admits(token) if isinstance(acl, WindowsAcl) else acl.admits(identity)


def is_kept_from_share(identity: Identity, share: Acl) -> bool:
    """Then they see nothing of the source. Those whose SIDs are not known are left to its audience."""
    return bool(identity.sids) and isinstance(share, WindowsAcl) and not admission(identity)(share)


def unknown_acl(cause: str, *, of_share: bool = False) -> UnknownAcl:
    """`cause` is a reason or a clause. It names no path, since entries are counted by it."""
    code = reasons.UNKNOWN_SHARE_PERMISSIONS if of_share else reasons.UNKNOWN_PERMISSIONS
    return UnknownAcl(code(cause=cause).stored)


class Root(Struct, frozen=True, cache_hash=True, omit_defaults=True):
    """The top folder of a source. A source keeps who could read it when its audience was chosen."""

    real_path: bytes = b""
    """Of a folder on this machine, with links resolved, so that it can be told which sources lie in which."""
    acl: Acl = OPEN_TO_ALL
    share: Acl = OPEN_TO_ALL
    """The permissions of the share that it lies in."""
    above: tuple[Acl, ...] = ()
    """On a server, those of the folders that a user passes through on the way to it."""
    pending: bool = False
    """It is on a server that has not been asked since the audience was chosen."""

    def is_narrower(self, chosen: "Root") -> bool:
        """Whether fewer may read it than could read `chosen`."""

        def has_closed(acl: Acl, *before: Acl) -> bool:
            return all(acl != old and is_narrower(acl, old) for old in before)

        return not chosen.pending and (
            has_closed(self.acl, chosen.acl)
            or (not isinstance(chosen.share, UnknownAcl) and has_closed(self.share, chosen.share))
            or any(has_closed(acl, *chosen.above, chosen.acl) for acl in self.above)
        )


class PermissionSet(Struct, frozen=True, array_like=True, cache_hash=True):
    acls: tuple[Acl, ...]

    @classmethod
    def of(cls, acls: Iterable[Acl]) -> "PermissionSet":
        return cls(tuple(sorted(set(acls) - {OPEN_TO_ALL}, key=msgspec.json.encode)))

    def admits(self, identity: Identity) -> bool:
        return all(map(admission(identity), self.acls))

    def problem(self) -> Reason | None:
        """What cannot be resolved in it, and so may keep out users who could open the file."""
        for acl in self.acls:
            if isinstance(acl, UnknownAcl):
                return reasons.load(acl.reason)
        return doubt_in([acl for acl in self.acls if isinstance(acl, WindowsAcl)])

    def packed(self) -> str:
        return msgspec.json.encode(self).decode()


class Visibility(Struct, frozen=True, gc=False):
    """What one viewer may see. Only `auth.visibility` makes one."""

    sources: frozenset[int]
    forbidden_sources: tuple[int, ...]
    forbidden_inner_sources: tuple[int, ...]
    """What lies inside these is not shown through any other source."""
    restricted: bool
    """Every entry, whatever its permission set."""
    permission_sets: frozenset[int]
    """Otherwise those that the viewer passes, and UNRESTRICTED."""
    identity: Identity | None
    unreviewed: bool
    """Entries that hold identity numbers, and files that have not been checked for them."""
    stored_text: bool
    server_paths: bool

    def allows(self, entry: "Entry") -> bool:
        return (
            entry.source_id in self.sources
            and (self.restricted or entry.permission_set in self.permission_sets)
            and (self.unreviewed or not entry.withheld)
            and not (entry.nested_in and set(entry.inner_sources).intersection(self.forbidden_inner_sources))
        )

    def allows_at_source(self, permissions: PermissionSet | None, root: Callable[[], Root]) -> bool:
        """For an entry that `allows` has passed, by what its source says now."""
        if self.identity is None:
            return permissions is None
        if permissions:
            return permissions.admits(self.identity)
        return not (self.identity.sids and is_kept_from_share(self.identity, root().share))


@lru_cache(maxsize=4096)
def is_narrower(acl: Acl, root: Acl) -> bool:
    """Whether somebody could pass `root` and fail `acl`. Where that cannot be told, they could."""
    match acl, root:
        case PosixAcl() as own, PosixAcl() as above:
            return own.is_narrower(above)
        case RemoteAcl(mode=own), RemoteAcl(mode=above):
            return own.is_narrower(above)
        case WindowsAcl() as own_rules, WindowsAcl() as rules_above:
            return own_rules.is_narrower(rules_above)
    return acl != OPEN_TO_ALL


@lru_cache(maxsize=4096)
def restriction(
    acls: tuple[Acl, ...], chosen: Root, share: Acl = OPEN_TO_ALL, above: tuple[Acl, ...] = ()
) -> PermissionSet | None:
    """The permission set of an entry, or None if it is for the source's audience.

    `acls` go from the root's to the entry's own. They, `share` and `above` are as they are now. `chosen` is
    the root as it was when the audience was chosen. If it is closed later, all that it holds is restricted,
    rather than its private files becoming as open as the root.
    """
    roots = (acls[0],) if chosen.pending else (acls[0], chosen.acl)
    narrower = any(is_narrower(acl, root) for acl in acls for root in roots)
    closed = Root(acl=acls[0], share=share, above=above).is_narrower(chosen)
    return PermissionSet.of((share, *above, *acls)) if narrower or closed else None
