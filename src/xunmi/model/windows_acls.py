"""Who may read a file or folder by Windows' rules: the access check of [MS-DTYP] 2.5.3.2.

Windows settles each right by the first entry that names both that right and one of the user's SIDs. So a
DACL comes down to one list of rules for each right that reading needs, and a user must pass them all. Mostly
they are the same list, which is then kept once.

A directory knows the groups of its own domain, but not those of a file server or of another domain. Such a
group is taken to hold everybody where it is denied, and nobody where it is allowed.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct

from xunmi.model import reasons
from xunmi.model.reasons import Reason

EVERYONE = "S-1-1-0"
GROUPS_OF_ALL_USERS = {
    EVERYONE: "Everyone",
    "S-1-5-2": "Network",
    "S-1-5-11": "Authenticated Users",
    "S-1-5-15": "This Organization",
    "S-1-5-32-545": "BUILTIN\\Users",
}
_DOMAIN, _DOMAIN_USERS = "S-1-5-21-", "-513"
# The null SID, the placeholders for a creator, anonymous logons, and the system with its services.
_NO_USERS = frozenset(
    ("S-1-0-0", "S-1-3-0", "S-1-3-1", "S-1-5-6", "S-1-5-7", "S-1-5-18", "S-1-5-19", "S-1-5-20")
)
_SERVICES_AND_APPS = ("S-1-5-80-", "S-1-15-")

Rule = tuple[str, bool]
"""A SID, and whether it is allowed or denied."""
Rules = tuple[Rule, ...]
"""The first that names the user decides. If none does, they are kept out."""


class AccessToken(NamedTuple):
    """What is known of the SIDs that a file server gives a user."""

    sids: frozenset[str]
    domain: str
    """Their own domain, in whose other groups they surely are not. Empty where that cannot be told."""

    def may_have(self, sid: str) -> bool:
        return sid in self.sids or not (is_nobody(sid) or _domain_of(sid) == self.domain)

    def deciding_rule(self, rules: Rules) -> Rule | None:
        for rule in rules:
            sid, allowed = rule
            if sid in self.sids or (not allowed and self.may_have(sid)):
                return rule
        return None

    def passes(self, rules: Rules) -> bool:
        rule = self.deciding_rule(rules)
        return rule is not None and rule[1]


def token_of(sids: frozenset[str]) -> AccessToken:
    """The built-in groups that a directory lists are its domain controllers', and so are left out."""
    own = {sid for sid in sids if sid.startswith(_DOMAIN)}
    domains = set(map(_domain_of, own))
    if len(domains) > 1:
        domains = {_domain_of(sid) for sid in own if sid.endswith(_DOMAIN_USERS)}
    known = frozenset((*own, *GROUPS_OF_ALL_USERS) if own else (EVERYONE,))
    return AccessToken(known, domains.pop() if len(domains) == 1 else "")


class WindowsAcl(Struct, frozen=True, array_like=True, cache_hash=True, tag="windows"):
    checks: tuple[Rules, ...]
    """Whoever passes all of these can surely read."""
    widest: Rules | None = None
    """Whoever might be able to list a folder passes these. None where that is the only check."""
    conditional: bool = False
    """An entry with a condition, which cannot be evaluated here, may keep out more than it should."""

    def admits(self, token: AccessToken) -> bool:
        return all(map(token.passes, self.checks))

    def is_narrower(self, root: "WindowsAcl") -> bool:
        """Whether somebody could pass `root` and fail this, whichever groups people are in."""
        readers = root.checks[0] if root.widest is None else root.widest
        return not readers or any(_lets_in_fewer(rules, readers) for rules in self.checks)


def doubt_in(acls: Sequence[WindowsAcl]) -> Reason | None:
    """Why these lists may keep out users who could read, as far as that shows without knowing a user."""
    checks = [rules for acl in acls for rules in acl.checks]
    named = [rule for rules in checks for rule in rules]
    domains = {_domain_of(sid) for sid, allowed in named if allowed and sid.startswith(_DOMAIN)}
    if any(acl.conditional for acl in acls):
        return reasons.CONDITIONAL_PERMISSIONS
    for sid in (sid for sid, allowed in named if not allowed):
        if _is_local(sid):
            return reasons.LOCAL_GROUP_DENIED(sid=sid)
        if domains and sid.startswith(_DOMAIN) and _domain_of(sid) not in domains:
            return reasons.FOREIGN_SID_DENIED(sid=sid)
    for rules in checks:
        readers = [sid for sid, allowed in rules if allowed and not is_nobody(sid)]
        if readers and all(map(_is_local, readers)):
            return reasons.LOCAL_GROUPS_ALLOWED
    return None


def _is_local(sid: str) -> bool:
    """Whether only the file server knows who has it."""
    return not (sid.startswith(_DOMAIN) or sid in GROUPS_OF_ALL_USERS or is_nobody(sid))


def is_nobody(sid: str) -> bool:
    """Whether no person who signs in has this SID."""
    return sid in _NO_USERS or sid.startswith(_SERVICES_AND_APPS)


def simplified(rules: Iterable[Rule]) -> Rules:
    """Rules that decide alike, in a form that most such lists share, so that permission sets stay few."""
    first: dict[str, bool] = {}
    for sid, allowed in rules:
        first.setdefault(sid, allowed)
        if sid == EVERYONE:
            break
    runs = [sorted(run) for _, run in groupby(first.items(), key=lambda rule: rule[1])]
    if runs and not runs[-1][0][1]:
        runs.pop()
    elif first.get(EVERYONE):
        runs[-1] = [(EVERYONE, True)]
    return tuple(rule for run in runs for rule in run)


def without_implied(checks: Iterable[Rules]) -> tuple[Rules, ...]:
    """Less each check that everybody passes who passes one of the others."""
    kept: list[Rules] = []
    for rules in dict.fromkeys(checks):
        if all(_lets_in_fewer(rules, other) for other in kept):
            kept = [*(other for other in kept if _lets_in_fewer(other, rules)), rules]
    return tuple(kept)


def _lets_in_fewer(rules: Rules, than: Rules) -> bool:
    """Whether somebody could pass `than` and fail `rules`.

    Besides Everyone they need at most two SIDs: one that `than` allows, and one that `rules` denies.
    """
    places = [{sid: (at, allowed) for at, (sid, allowed) in enumerate(each)} for each in (than, rules)]

    def passes(place: dict[str, tuple[int, bool]], *sids: str) -> bool:
        return min((place[sid] for sid in (EVERYONE, *sids) if sid in place), default=(0, False))[1]

    denied = [EVERYONE, *(sid for sid, allowed in rules if not allowed)]
    return any(
        passes(places[0], one, other) and not passes(places[1], one, other)
        for one, allowed in than
        if allowed
        for other in denied
    )


def _domain_of(sid: str) -> str:
    return sid.rpartition("-")[0]
