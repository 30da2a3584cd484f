"""Who may read a file or folder by POSIX's rules, on this machine or on another."""

from collections.abc import Set
from itertools import combinations

from msgspec import Struct

from xunmi.model.users import Identity

READ, ENTER = 4, 1
_ANY_OTHER_USER = -1

Grants = tuple[tuple[int, bool], ...]
"""Ids of users or of groups in rising order, each with whether it may read."""


class PosixAcl(Struct, frozen=True, array_like=True, cache_hash=True, tag="posix"):
    """A plain mode is a list of one user and one group."""

    owner: int = _ANY_OTHER_USER
    users: Grants = ()
    groups: Grants = ()
    others: bool = True
    pairs: tuple[tuple[int, int], ...] = ()
    """Two groups of which one may only list a folder and the other only enter it. Together they may read."""

    def admits(self, identity: Identity) -> bool:
        if not identity.uid:  # Root may open everything, so nobody is taken for root.
            return self == OPEN_TO_ALL
        return self.allows(identity.uid, identity.gids)

    def allows(self, user: int, groups: Set[int]) -> bool:
        """As POSIX decides: by the user's own entry, or else by their groups', or else as for all others."""
        for id, allowed in self.users:
            if id == user:
                return allowed
        if self.pairs and any(set(pair) <= groups for pair in self.pairs):
            return True
        grants = [allowed for group, allowed in self.groups if group in groups]
        return any(grants) if grants else self.others

    def is_narrower(self, root: "PosixAcl") -> bool:
        """Whether somebody could pass `root` and fail this, whichever groups people are in.

        The root's owner is taken for a member of the groups that may read the root. Otherwise every file of a
        shared folder that a colleague owns would be restricted.
        """
        users = {_ANY_OTHER_USER, *dict(root.users), *dict(self.users)}
        groups = {*dict(root.groups), *dict(self.groups)}
        # Such a user needs at most a group or a pair that the root lets in, and a group that this keeps out.
        memberships = [set(each) for count in range(3) for each in combinations(groups, count)]
        memberships += [{*pair, group} for pair in root.pairs for group in (*groups, pair[0])]
        owners = {group for group, allowed in root.groups if allowed}
        return any(
            root.allows(user, its_groups) and not self.allows(user, its_groups)
            for user in users
            for its_groups in ([each | owners for each in memberships] if user == root.owner else memberships)
        )


OPEN_TO_ALL = PosixAcl()
"""Stands for a list of any kind that keeps nobody out."""


class RemoteAcl(Struct, frozen=True, array_like=True, tag="remote"):
    """A mode on another machine, where the same number or the same name may be somebody else's."""

    mode: PosixAcl
    owner_name: str
    group_name: str

    def admits(self, identity: Identity) -> bool:
        if not identity.uid:
            return False
        [(uid, as_owner)] = self.mode.users
        agreements = identity.uid == uid, bool(identity.login) and identity.login == self.owner_name
        if all(agreements) or (any(agreements) and not as_owner):
            return as_owner
        if not self.mode.groups:
            return False
        [(gid, as_member)] = self.mode.groups
        # Anybody may be in a group of that machine, so one that may not read keeps everybody out.
        return as_member and (self.mode.others or (gid, self.group_name) in identity.group_names)


def make_acl(owner: int, users: dict[int, bool], groups: dict[int, bool], *, others: bool) -> PosixAcl:
    if others and all(users.values()) and all(groups.values()):
        return OPEN_TO_ALL
    # Where others may not read, a group that may not read changes nothing.
    telling = {group: allowed for group, allowed in groups.items() if allowed or others}
    return PosixAcl(owner, tuple(sorted(users.items())), tuple(sorted(telling.items())), others)


def may_read(bits: int, *, is_folder: bool) -> bool:
    """By the last three bits of a mode. A folder must let one both list and enter it."""
    needed = READ | ENTER if is_folder else READ
    return bits & needed == needed


def remote_acl(
    mode: int, owner: tuple[int, str], group: tuple[int, str], *, is_folder: bool
) -> PosixAcl | RemoteAcl:
    """`owner` and `group` are a number and a name each. A name that the server does not tell is empty."""
    as_owner, as_member, as_other = (may_read(mode >> shift, is_folder=is_folder) for shift in (6, 3, 0))
    acl = make_acl(owner[0], {owner[0]: as_owner}, {group[0]: as_member}, others=as_other)
    return acl if acl == OPEN_TO_ALL else RemoteAcl(acl, owner[1], group[1] if acl.groups else "")
