"""Sign-in providers, and what they have last said of their users.

A provider's user has a row in `users` too, without a password, under the name `PROVIDER/NAME`. No local
user's name can hold a slash.
"""

import time
from collections.abc import Iterable, Sequence
from functools import lru_cache

from xunmi.catalog.database import Row, Store, rows_among
from xunmi.catalog.packing import pack, pack_message, unpack, unpack_message
from xunmi.catalog.secrets import StoreWithSecrets
from xunmi.errors import NotFound
from xunmi.messages import msg
from xunmi.model.providers import ExternalUser, Provider, ProviderSettings
from xunmi.model.users import Identity, User

_PROVIDERS = "SELECT id, settings, secret, admin_group, revision, refused, problem FROM providers"
_USERS = """SELECT user_id, name, group_names, provider_id, subject, directory_id, directory_subject,
                   identity, active, confirmed, credential, display_name, disabled
            FROM external_users JOIN users ON users.id = user_id"""
_SAVE_USER = """INSERT INTO external_users VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '')
                ON CONFLICT (user_id) DO UPDATE SET directory_id = excluded.directory_id,
                    directory_subject = excluded.directory_subject, group_names = excluded.group_names,
                    identity = excluded.identity, active = excluded.active, confirmed = excluded.confirmed"""
# Pairs of users who come through different providers, and have one account in a directory.
_SAME_PERSON = """external_users one JOIN external_users other ON one.directory_id > 0
    AND other.directory_id = one.directory_id AND other.directory_subject = one.directory_subject"""


def _provider(row: Row) -> Provider:
    id, settings, secret, admin_group, revision, refused, problem = row
    chosen, problem = unpack(settings, ProviderSettings), problem and unpack_message(problem)
    return Provider(id, chosen, secret, admin_group, revision, bool(refused), problem)


@lru_cache(1024)
def _identity(packed: str) -> Identity | None:
    return unpack(packed, Identity) if packed else None


def _external(row: Row) -> ExternalUser:
    id, name, groups, provider, subject, directory, listed_as, identity, active, confirmed, *rest = row
    credential, display_name, disabled = rest
    user = User(id, name, tuple(groups.splitlines()), display_name, bool(disabled))
    key = provider, subject, directory, listed_as
    return ExternalUser(user, *key, _identity(identity), bool(active), confirmed, credential)


class Providers(StoreWithSecrets):
    def all(self) -> list[Provider]:
        return [_provider(row) for row in self._database.rows(f"{_PROVIDERS} ORDER BY id")]

    def get(self, id: int) -> Provider:
        if not (rows := self._database.rows(f"{_PROVIDERS} WHERE id = ?", (id,))):
            raise NotFound(msg("This way to sign in has been removed."))
        return _provider(rows[0])

    def save(self, settings: ProviderSettings, secret: str, admin_group_id: str) -> Provider:
        """Adds it, or replaces the one with its name."""
        sql = """INSERT INTO providers (name, settings, secret, admin_group) VALUES (?, ?, ?, ?)
                 ON CONFLICT (name) DO UPDATE SET settings = excluded.settings, secret = excluded.secret,
                     admin_group = excluded.admin_group, revision = providers.revision + 1,
                     refused = FALSE, problem = NULL RETURNING id"""
        with self._database.transaction():
            sealed = self._secret_store.seal(secret)
            return self.get(
                self._database.number(sql, (settings.name, pack(settings), sealed, admin_group_id))
            )

    def remove(self, id: int) -> None:
        self._database.change("DELETE FROM providers WHERE id = ?", (id,))

    def note_problem(self, provider: Provider, problem: str | None, *, refused: bool = False) -> None:
        """Unless the provider has been saved since. A refusal stays until `clear_refusal`."""
        sql = "UPDATE providers SET problem = ?, refused = ? WHERE id = ? AND revision = ? AND NOT refused"
        self._database.change(
            sql, (problem and pack_message(problem), refused, provider.id, provider.revision)
        )

    def clear_refusal(self, id: int) -> None:
        sql = "UPDATE providers SET refused = FALSE, problem = NULL, revision = revision + 1 WHERE id = ?"
        self._database.change(sql, (id,))

    def note_groups(self, id: int, names: Iterable[str]) -> None:
        sql = "UPDATE providers SET group_names = ?, groups_listed = ? WHERE id = ?"
        self._database.change(sql, ("\n".join(sorted(set(names))), time.time(), id))

    def groups_listed(self, id: int) -> float:
        return float(self._database.number("SELECT groups_listed FROM providers WHERE id = ?", (id,)))

    def group_names(self, *, listed_only: bool = False) -> set[str]:
        """Those that a directory has listed and, which takes longer, those that a provider's user is in."""
        sql = "SELECT group_names FROM providers"
        sql += "" if listed_only else " UNION SELECT group_names FROM external_users"
        return {name for names in self._database.column(sql) for name in names.splitlines()}


class ExternalUsers(Store):
    def _one(self, condition: str, *values: object) -> ExternalUser | None:
        rows = self._database.rows(f"{_USERS} WHERE {condition}", values)
        return _external(rows[0]) if rows else None

    def get(self, user_id: int) -> ExternalUser | None:
        return self._one("user_id = ?", user_id)

    def keyed(self, provider_id: int, subject: str) -> ExternalUser | None:
        return self._one("provider_id = ? AND subject = ?", provider_id, subject)

    def listed_as(self, provider_id: int, directory_id: int, subject: str) -> ExternalUser | None:
        """The provider's user who has that account in a directory."""
        condition = "provider_id = ? AND directory_id = ? AND directory_subject = ?"
        return self._one(condition, provider_id, directory_id, subject)

    def claimed(self, provider_id: int, claim: str) -> ExternalUser | None:
        return self._one("provider_id = ? AND claim = ?", provider_id, claim)

    def among(self, user_ids: Sequence[int]) -> list[ExternalUser]:
        return [
            _external(row) for row in rows_among(self._database, _USERS + " WHERE user_id IN {}", user_ids)
        ]

    def resting_on(self, provider_id: int) -> list[int]:
        """The ids of the provider's own users, and of those who have their groups from it."""
        sql = "SELECT user_id FROM external_users WHERE ? IN (provider_id, directory_id)"
        return self._database.column(sql, (provider_id,))

    def same_people(self, user_ids: Sequence[int]) -> set[int]:
        """These users, and those who have the same accounts in a directory."""
        sql = f"SELECT other.user_id FROM {_SAME_PERSON} WHERE one.user_id IN {{}}"
        return {*user_ids, *(id for (id,) in rows_among(self._database, sql, user_ids))}

    def save(self, said: ExternalUser) -> int:
        """Returns the user's id. Call it in a transaction. Whoever had the name before gives it up."""
        database, name = self._database, said.user.name
        old = self.keyed(said.provider_id, said.subject)
        if not old or old.user.name != name:
            if holder := database.value("SELECT id FROM users WHERE name = ?", (name,)):
                self._rename(holder, f"{name}/{holder}")
                database.change("UPDATE external_users SET confirmed = 0 WHERE user_id = ?", (holder,))
            if old:
                self._rename(old.user.id, name)
            else:
                database.change("INSERT INTO users (name, password) VALUES (?, '')", (name,))
        id = database.number("SELECT id FROM users WHERE name = ?", (name,))
        key = id, said.provider_id, said.subject, said.directory_id, said.directory_subject
        groups, identity = "\n".join(said.user.groups), pack(said.identity) if said.identity else ""
        database.change(_SAVE_USER, (*key, groups, identity, said.active, said.confirmed, ""))
        if shown := said.user.display_name:
            database.change("UPDATE users SET display_name = ? WHERE id = ?", (shown, id))
        if said.directory_id and not (old and old.directory_id):
            # Somebody who is disabled must not get in by trying another provider.
            sql = f"""UPDATE users SET disabled = TRUE WHERE id = ? AND EXISTS (SELECT 1 FROM {_SAME_PERSON}
                      JOIN users u ON u.id = other.user_id WHERE one.user_id = ? AND u.disabled)"""
            database.change(sql, (id, id))
        if not said.active:
            database.change("DELETE FROM user_keys WHERE user_id = ? AND kind = 'session'", (id,))
            # The name in a proxy's header may be somebody else's by now.
            database.change("UPDATE external_users SET claim = '' WHERE user_id = ?", (id,))
        return id

    def _rename(self, user_id: int, name: str) -> None:
        self._database.change("UPDATE users SET name = ? WHERE id = ?", (name, user_id))
        self._database.change("UPDATE external_users SET claim = '' WHERE user_id = ?", (user_id,))

    def set_claim(self, user: ExternalUser, claim: str) -> None:
        """A claim is a hash of what a proxy's headers say, by which later requests find the user."""
        sql = "UPDATE external_users SET claim = '' WHERE provider_id = ? AND claim = ?"
        self._database.change(sql, (user.provider_id, claim))
        self._database.change("UPDATE external_users SET claim = ? WHERE user_id = ?", (claim, user.user.id))

    def set_credential(self, user_id: int, sealed: str, replacing: str | None = None) -> None:
        sql = """UPDATE external_users SET credential = ?
                 WHERE user_id = ? AND credential = coalesce(?, credential)"""
        self._database.change(sql, (sealed, user_id, replacing))

    def expire(self, provider_id: int | None = None) -> None:
        """What was said of the users who rest on this provider, or of all, has to be asked again."""
        sql = "UPDATE external_users SET confirmed = 0"
        if provider_id is None:
            self._database.change(sql)
        else:
            self._database.change(f"{sql} WHERE ? IN (provider_id, directory_id)", (provider_id,))
