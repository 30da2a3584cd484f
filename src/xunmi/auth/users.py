"""The rules for users, groups and passwords, and saving users by them. Passwords are hashed with Argon2id.

`services/users.py` applies them for an administrator, and `services/accounts.py` for the users themselves.
"""

import os
import re
import secrets
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from difflib import get_close_matches

from msgspec import Struct

from xunmi.catalog import Catalog
from xunmi.errors import NotFound, UsageError
from xunmi.messages import msg
from xunmi.model.users import (
    ADMINS,
    EVERYONE,
    GROUP_NAME,
    INTRANET,
    MAX_DISPLAY_NAME_LENGTH,
    STANDARD_AUDIENCES,
    USERS,
    Actor,
    SavedUser,
    User,
    UserChanges,
    normal_name,
    visible_name,
)

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 8, 200
# About 19 MB and a few hundredths of a second for each guess.
_COST = 19 * 1024, 2
# A password that we make up has 59 random bits, which no guessing gets through even at a hundredth of that
# cost. So a whole school is added in seconds.
_MADE_UP_COST = 256, 1
_MAX_HASHING_THREADS = 8
# Without those that look alike, since such a password is read off paper.
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"

MAX_NAME_LENGTH = 80
_NAME = re.compile(rf"\w[\w.@· -]{{0,{MAX_NAME_LENGTH - 1}}}")

_MAX_NAMED = 20

NO_ADMINISTRATOR_LEFT = msg("That would leave no administrator. Make another one first.")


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
    accounts, audit, people = catalog.accounts, catalog.audit, [checked(each) for each in wanted]
    names = [person.name for person in people]
    # Hashing is slow, so it is done before the catalog is locked.
    known = {user.name for user in accounts.with_names(names)}
    made_up = {p.name: random_password() for p in people if p.password is None and p.name not in known}
    hashes = {name: hash_password(password, _MADE_UP_COST) for name, password in made_up.items()}
    hashes |= _hash_all({person.name: person.password for person in people if person.password})
    groups = {person.name: person.groups for person in people if person.groups is not None}
    if ADMINS in actor.viewer.audiences and ADMINS not in groups.get(actor.name, (ADMINS,)):
        raise UsageError(msg("You cannot take away your own rights. Ask another administrator."))
    with catalog.database.transaction():
        had_one, old = accounts.has_administrator(), {user.name: user for user in accounts.with_names(names)}
        if old.keys() != known:
            raise UsageError(msg("Somebody has added or removed these users meanwhile. Try again."))
        accounts.set_passwords(hashes)
        accounts.set_groups(groups)
        regrouped = [n for n in names if n not in old or groups.get(n, old[n].groups) != old[n].groups]
        audit.note_each(actor, "user", [f"{name} ({', '.join(groups.get(name, ()))})" for name in regrouped])
        audit.note_each(actor, "password", [name for name in hashes if name in old])
        for person in people:
            before = old.get(person.name)
            if person.display_name not in (None, before.display_name if before else ""):
                accounts.set_display_name(person.name, person.display_name or "")
                if before:
                    audit.note(actor, "display-name", person.name)
        keep_an_administrator(catalog, had_one)
        saved = {user.name: user for user in accounts.with_names(names)}
    return [SavedUser(n, n not in old, made_up.get(n), saved[n].groups, saved[n].display_name) for n in names]


def _hash_all(passwords: dict[str, str]) -> dict[str, str]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_HASHING_THREADS)) as threads:
        return dict(zip(passwords, threads.map(hash_password, passwords.values()), strict=True))


def keep_an_administrator(catalog: Catalog, had_one: bool) -> None:
    """Call this at the end of each transaction that changes users."""
    if catalog.accounts.has_administrator():
        catalog.accounts.withdraw_setup_links()
    elif had_one:
        raise UsageError(NO_ADMINISTRATOR_LEFT)


def checked(wanted: UserChanges) -> UserChanges:
    """In the form that is stored."""
    if not (name := normal_name(wanted.name)):
        raise UsageError(msg("The user name is missing."))
    if not _NAME.fullmatch(name):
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
    groups = None if wanted.groups is None else _groups(wanted.groups)
    shown = wanted.display_name and checked_display_name(wanted.display_name)
    return UserChanges(name, wanted.password, groups, shown)


def checked_display_name(typed: str) -> str:
    if len(shown := visible_name(typed)) > MAX_DISPLAY_NAME_LENGTH:
        raise UsageError(msg("A display name has at most {most} characters.", most=MAX_DISPLAY_NAME_LENGTH))
    return shown


def _groups(given: Iterable[str]) -> tuple[str, ...]:
    names = [normal_name(name) for each in given for name in re.split("[,，;；、|\n]", each) if name.strip()]
    for name in names:
        if not GROUP_NAME.fullmatch(name) or name in (EVERYONE, INTRANET, USERS):
            raise UsageError(msg('"{name}" cannot be the name of a group.', name=name[:80]))
    return tuple(sorted(set(names)))


def hash_password(password: str, cost: tuple[int, int] = _COST) -> str:
    """The `cost` is the memory in KB, and the number of passes."""
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    hasher = Argon2id(salt=os.urandom(16), length=32, iterations=cost[1], lanes=1, memory_cost=cost[0])
    return hasher.derive_phc_encoded(_bytes(password))


def is_password(password: str, stored: str | None) -> bool:
    """Takes as long with a cheap hash or with none, so that the time does not tell which users exist."""
    from cryptography.exceptions import InvalidKey
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    if stored is None or f"$m={_MADE_UP_COST[0]}," in stored:
        hash_password(password)
    if stored is None:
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
