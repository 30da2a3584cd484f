"""The name under which a provider's group works as an audience.

A group keeps its own name only if that can mean nothing else. Any other gets a name that ends in a hash of
its id, such as `admins.5f0c1d2e3a4b`, so that it grants nothing until an administrator chooses it.
"""

import hashlib
import re
import unicodedata

from xunmi.model.providers import Group
from xunmi.model.users import ADMINS, GROUP_NAME, STANDARD_AUDIENCES, normal_name

_HASH_LENGTH, _MAX_STEM_LENGTH = 12, 40
_HASHED = re.compile(rf".*\.[0-9a-f]{{{_HASH_LENGTH}}}")


def is_plain(name: str) -> bool:
    """Whether only its case can make it differ from a name that looks the same."""
    return " ".join(unicodedata.normalize("NFKC", name).split()) == name


def audience_of(group: Group) -> str:
    name = normal_name(group.name)
    is_taken = group.ambiguous or name in STANDARD_AUDIENCES or _HASHED.fullmatch(name)
    if not is_taken and is_plain(group.name) and GROUP_NAME.fullmatch(name):
        return name
    stem = "-".join(re.findall(r"\w+", name))[:_MAX_STEM_LENGTH] or "group"
    return f"{stem}.{hashlib.sha256(group.id.encode(errors='replace')).hexdigest()[:_HASH_LENGTH]}"


def audiences_of(groups: tuple[Group, ...], admin_group_id: str) -> tuple[str, ...]:
    names = {audience_of(group) for group in groups}
    if admin_group_id and any(group.id == admin_group_id for group in groups):
        names.add(ADMINS)
    return tuple(sorted(names))
