"""Groups that may be mistyped. A group is only a name, so a slip makes a new one."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

from msgspec import Struct

from xunmi.catalog import Catalog
from xunmi.model.users import ADMINS, EVERYONE, INTRANET, USERS

_STANDARD = {EVERYONE, INTRANET, USERS, ADMINS}
_MAX_NAMED = 20


class UnknownGroup(Struct, frozen=True):
    name: str
    nearest: str | None
    """A group or an audience with a like name."""


def groups_without_members(catalog: Catalog, audience: str) -> list[UnknownGroup]:
    names = [name for name in audience.split(",") if name not in _STANDARD]
    known = _STANDARD | set(catalog.accounts.group_sizes() if names else ())
    return [_unknown(name, known) for name in names if name not in known]


def groups_of_one(catalog: Catalog, groups: Iterable[str]) -> list[UnknownGroup]:
    """Those of the groups that only one user is in and that no source is for."""
    sizes = Counter(catalog.accounts.group_sizes())
    named = _STANDARD | {name for *_, audience in catalog.sources.audiences() for name in audience.split(",")}
    known = named | set(sizes)
    lonely = [name for name in dict.fromkeys(groups) if sizes[name] == 1 and name not in named]
    return [_unknown(name, known - {name}) for name in lonely[:_MAX_NAMED]]


def _unknown(name: str, known: set[str]) -> UnknownGroup:
    # Two letters that have changed places in a short name are too unlike for difflib.
    swapped = [other for other in sorted(known) if sorted(other) == sorted(name)]
    return UnknownGroup(name, next(iter(swapped or get_close_matches(name, known, 1)), None))
