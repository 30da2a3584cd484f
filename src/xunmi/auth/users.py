"""The rules for users, groups and passwords, and saving users by them. Passwords are hashed with Argon2id.

`services/users.py` applies them for an administrator, and `services/accounts.py` for the users themselves.
"""

import os
import re
import secrets
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from msgspec import Struct

from xunmi.catalog import Catalog
from xunmi.errors import NotFound, UsageError
from xunmi.messages import msg
from xunmi.model.users import (
    EVERYONE,
    GROUP_NAME,
    INTRANET,
    STANDARD_AUDIENCES,
    USERS,
    Actor,
    SavedUser,
    User,
    UserChanges,
    normal_name,
)

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 8, 200
# About 19 MB and a few hundredths of a second for each guess.
_MEMORY_KB, _PASSES = 19 * 1024, 2
# Without those that look alike, since such a password is read off paper.
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"

MAX_NAME_LENGTH = 80
_NAME = re.compile(rf"\w[\w.@· -]{{0,{MAX_NAME_LENGTH - 1}}}")

_MAX_NAMED = 20


def user_named(catalog: Catalog, name: str) -> User:
    """A provider's user needs the provider's name before theirs only where somebody else has the same."""
    normal = stored_name(name)
    if user := catalog.accounts.named(normal):
        return user
    if not (users := catalog.accounts.of_providers_named(normal)):
        raise NotFound(msg('There is no user "{name}".', name=name))
    if len(users) > 1:
        raise UsageError(
            msg("Say which user you mean: {names}.", names=", ".join(user.name for user in users))
        )
    return users[0]


def stored_name(typed: str) -> str:
    return normal_name(typed).encode(errors="replace").decode().replace("\0", "?")


def local_only(user: User) -> User:
    if user.provider:
        raise UsageError(
            msg('The password and the groups of "{name}" are kept by its sign-in provider.', name=user.name)
        )
    return user


def save_users(catalog: Catalog, wanted: Sequence[UserChanges], actor: Actor) -> list[SavedUser]:
    """All or none."""
    accounts, people = catalog.accounts, [checked(each) for each in wanted]
    known = {user.name: user.groups for user in accounts.all()}
    made_up = {p.name: random_password() for p in people if p.password is None and p.name not in known}
    # Hashing is slow, so it is done before the catalog is locked.
    hashes = [(password := p.password or made_up.get(p.name)) and hash_password(password) for p in people]
    with catalog.database.transaction():
        had_one = accounts.has_administrator()
        for person, password_hash in zip(people, hashes, strict=True):
            accounts.save(person.name, password_hash, person.groups)
            if person.name not in known or person.groups is not None:
                catalog.audit.note(actor, "user", f"{person.name} ({', '.join(person.groups or ())})")
            if person.name in known and password_hash:
                catalog.audit.note(actor, "password", person.name)
        keep_an_administrator(catalog, had_one)
    groups = known | {person.name: person.groups for person in people if person.groups is not None}
    return [
        SavedUser(p.name, p.name not in known, made_up.get(p.name), groups.get(p.name, ())) for p in people
    ]


def keep_an_administrator(catalog: Catalog, had_one: bool) -> None:
    """Call this at the end of each transaction that changes users."""
    if catalog.accounts.has_administrator():
        catalog.accounts.withdraw_setup_links()
    elif had_one:
        raise UsageError(msg("That would leave no administrator. Make another one first."))


def checked(wanted: UserChanges) -> UserChanges:
    """In the form that is stored."""
    if not _NAME.fullmatch(name := normal_name(wanted.name)):
        raise UsageError(
            msg(
                '"{name}" cannot be a user name. Use up to {most} letters, digits and . _ - @',
                name=wanted.name[:80],
                most=MAX_NAME_LENGTH,
            )
        )
    least, most = MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH
    if wanted.password is not None and not least <= len(wanted.password) <= most:
        raise UsageError(msg("A password has {least} to {most} characters.", least=least, most=most))
    return UserChanges(name, wanted.password, None if wanted.groups is None else _groups(wanted.groups))


def _groups(given: Iterable[str]) -> tuple[str, ...]:
    names = [normal_name(name) for each in given for name in re.split("[,，;；、|\n]", each) if name.strip()]
    for name in names:
        if not GROUP_NAME.fullmatch(name) or name in (EVERYONE, INTRANET, USERS):
            raise UsageError(msg('"{name}" cannot be the name of a group.', name=name[:80]))
    return tuple(sorted(set(names)))


def hash_password(password: str) -> str:
    hasher = Argon2id(salt=os.urandom(16), length=32, iterations=_PASSES, lanes=1, memory_cost=_MEMORY_KB)
    return hasher.derive_phc_encoded(_bytes(password))


def is_password(password: str, stored: str | None) -> bool:
    """Takes as long without a stored hash, so that the time does not tell which users exist."""
    if stored is None:
        hash_password(password)
        return False
    try:
        Argon2id.verify_phc_encoded(_bytes(password), stored)
    except InvalidKey:
        return False
    return True


def random_password() -> str:
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(3))


def _bytes(password: str) -> bytes:
    """A Chinese input method may type the same password in full width."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


class UnknownGroup(Struct, frozen=True):
    name: str
    nearest: str | None
    """A group or an audience with a like name."""


def groups_without_members(catalog: Catalog, audience: str) -> list[UnknownGroup]:
    names = [name for name in audience.split(",") if name not in STANDARD_AUDIENCES]
    if not names:
        return []
    known = {
        *STANDARD_AUDIENCES,
        *catalog.accounts.group_sizes(),
        *catalog.providers.group_names(listed_only=True),
    }
    if not known.issuperset(names):
        known |= catalog.providers.group_names()
    return [_unknown(name, known) for name in names if name not in known]


def groups_of_one(catalog: Catalog, groups: Iterable[str]) -> list[UnknownGroup]:
    """Those of the groups that only one user is in and that no source is for."""
    sizes = Counter(catalog.accounts.group_sizes())
    named = {name for *_, audience in catalog.sources.audiences() for name in audience.split(",")}
    named |= STANDARD_AUDIENCES | catalog.providers.group_names()
    known = named | set(sizes)
    lonely = [name for name in dict.fromkeys(groups) if sizes[name] == 1 and name not in named]
    return [_unknown(name, known - {name}) for name in lonely[:_MAX_NAMED]]


def _unknown(name: str, known: set[str]) -> UnknownGroup:
    # Two letters that have changed places in a short name are too unlike for difflib.
    swapped = [other for other in sorted(known) if sorted(other) == sorted(name)]
    return UnknownGroup(name, next(iter(swapped or get_close_matches(name, known, 1)), None))
