"""Who may open a file at its source, and whether those are fewer than may open the source's root.

A source's audience sees what everyone who can read the root can read. Any other entry is restricted, and
carries a permission set: the access lists of the file and of the folders above it, all of which a user must
pass. Under a root of mode 0755, a file of 0644 is for the audience, and one of 0640 is restricted.
"""

import hashlib
from collections.abc import Iterable, Set
from functools import lru_cache
from itertools import combinations
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

if TYPE_CHECKING:
    from xunmi.model.entry import Entry

UNRESTRICTED = 0
"""In place of a permission set's id: the entry is for the source's audience."""
ADMINS_ONLY = 1
"""In place of a permission set's id: the entry is restricted, and nothing says who may open it."""

_ANY_OTHER_USER = -1

Grants = tuple[tuple[int, bool], ...]
"""Ids of users or of groups in rising order, each with whether it may read."""


class Acl(Struct, frozen=True, order=True, array_like=True):
    """Who may read one file or folder. A plain POSIX mode is a list of one user and one group."""

    owner: int = _ANY_OTHER_USER
    users: Grants = ()
    groups: Grants = ()
    others: bool = True

    def allows(self, user: int, groups: Set[int]) -> bool:
        """As POSIX decides: by the user's own entry, or else by their groups', or else as for all others."""
        if (own := dict(self.users).get(user)) is not None:
            return own
        grants = [allowed for group, allowed in self.groups if group in groups]
        return any(grants) if grants else self.others


OPEN_TO_ALL = Acl()


class PermissionSet(Struct, frozen=True, array_like=True):
    acls: tuple[Acl, ...]

    @classmethod
    def of(cls, acls: Iterable[Acl]) -> "PermissionSet":
        return cls(tuple(sorted(set(acls) - {OPEN_TO_ALL})))

    def packed(self) -> str:
        return msgspec.json.encode(self).decode()


class Visibility(Struct, frozen=True, gc=False):
    """What one viewer may see. Only `auth.visibility` makes one."""

    sources: frozenset[int]
    forbidden_sources: tuple[int, ...]
    forbidden_inner_sources: tuple[int, ...]
    """What lies inside these is not shown through any other source."""
    restricted: bool
    """Entries that have a permission set."""
    unreviewed: bool
    """Entries that hold identity numbers, and files that have not been checked for them."""
    stored_text: bool
    server_paths: bool

    def allows(self, entry: "Entry") -> bool:
        return (
            entry.source_id in self.sources
            and (self.restricted or not entry.permission_set)
            and (self.unreviewed or not entry.withheld)
            and not (entry.nested_in and set(entry.inner_sources).intersection(self.forbidden_inner_sources))
        )


def make_acl(owner: int, users: dict[int, bool], groups: dict[int, bool], *, others: bool) -> Acl:
    if others and all(users.values()) and all(groups.values()):
        return OPEN_TO_ALL
    # Where others may not read, a group that may not read changes nothing.
    telling = {group: allowed for group, allowed in groups.items() if allowed or others}
    return Acl(owner, tuple(sorted(users.items())), tuple(sorted(telling.items())), others)


@lru_cache(maxsize=4096)
def permission_set_id(permissions: PermissionSet) -> int:
    """A hash, so that every process and machine gives a set the same id without asking the catalog."""
    digest = hashlib.blake2b(permissions.packed().encode(), digest_size=8).digest()
    return max(int.from_bytes(digest) >> 1, ADMINS_ONLY + 1)


@lru_cache(maxsize=4096)
def is_narrower(acl: Acl, root: Acl) -> bool:
    """Whether somebody could pass `root` and fail `acl`, whichever groups people are in.

    The root's owner is taken for a member of the groups that may read the root. Otherwise every file of a
    shared folder that a colleague owns would be restricted.
    """
    users = {_ANY_OTHER_USER, *dict(root.users), *dict(acl.users)}
    groups = {*dict(root.groups), *dict(acl.groups)}
    # Such a user needs at most two groups: one that the root lets in, and one that `acl` keeps out.
    memberships = [set(each) for count in range(3) for each in combinations(groups, count)]
    owners = {group for group, allowed in root.groups if allowed}
    return any(
        root.allows(user, its_groups) and not acl.allows(user, its_groups)
        for user in users
        for its_groups in ([each | owners for each in memberships] if user == root.owner else memberships)
    )
