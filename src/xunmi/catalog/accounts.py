"""Users and their groups; their sessions, API tokens and setup link; and the forms that they have sent."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from xunmi.catalog.database import CLOCK_SKEW, Store, change_among, change_rows
from xunmi.catalog.secrets import digest, new_token
from xunmi.model.users import ADMINS, Token, User

KeyKind = Literal["session", "token", "setup", "view"]
# Only local users are in `members`, so only they count as the administrator that a home must keep.
_USERS = """SELECT users.id, users.name, coalesce(group_name, group_names, '') FROM users
            LEFT JOIN members ON members.user_id = users.id
            LEFT JOIN external_users ON external_users.user_id = users.id"""
# A session from the future would last until the clock has caught up. A token has a list to be revoked in.
_VALID = "digest = ? AND kind = ? AND expires > ? AND (created < ? OR kind = 'token')"


def _valid(kind: KeyKind, key: str) -> tuple[str, str, float, float]:
    now = time.time()
    return digest(key), kind, now, now + CLOCK_SKEW


class Accounts(Store):
    def _users(self, condition: str, *values: object) -> list[User]:
        groups: dict[tuple[int, str], list[str]] = defaultdict(list)
        for id, name, group in self._database.rows(f"{_USERS} {condition} ORDER BY 2, 3", values):
            groups[id, name] += group.splitlines()
        return [User(id, name, tuple(names)) for (id, name), names in groups.items()]

    def all(self) -> list[User]:
        return self._users("")

    def named(self, name: str) -> User | None:
        return next(iter(self._users("WHERE users.name = ?", name)), None)

    def of_providers_named(self, name: str) -> list[User]:
        """Those whose name is this one behind any provider's."""
        return self._users("WHERE users.name IN (SELECT name || '/' || ? FROM providers)", name)

    def group_sizes(self) -> dict[str, int]:
        return dict(self._database.rows("SELECT group_name, count(*) FROM members GROUP BY group_name"))

    def has_administrator(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM members WHERE group_name = ? LIMIT 1", (ADMINS,)))

    def password_hash(self, name: str) -> str | None:
        return self._database.value("SELECT password FROM users WHERE name = ?", (name,)) or None

    def save(self, name: str, password_hash: str | None, groups: Sequence[str] | None) -> None:
        """None leaves a value as it is. A new password ends the user's sessions and tokens."""
        database = self._database
        with database.transaction():
            if password_hash:
                sql = """INSERT INTO users (name, password) VALUES (?, ?)
                         ON CONFLICT (name) DO UPDATE SET password = excluded.password"""
                database.change(sql, (name, password_hash))
            if id := database.value("SELECT id FROM users WHERE name = ?", (name,)):
                if password_hash:
                    database.change("DELETE FROM user_keys WHERE user_id = ?", (id,))
                    database.change("DELETE FROM attempts WHERE name = ?", (name,))
                if groups is not None:
                    database.change("DELETE FROM members WHERE user_id = ?", (id,))
                    change_rows(database, "INSERT INTO members VALUES {}", [(id, each) for each in groups])

    def remove(self, user_id: int) -> None:
        with self._database.transaction():
            for table in ("user_keys", "members", "external_users", "follows"):
                self._database.change(f"DELETE FROM {table} WHERE user_id = ?", (user_id,))
            self._database.change("DELETE FROM users WHERE id = ?", (user_id,))

    def issue(self, kind: KeyKind, user_id: int, seconds: float, label: str = "") -> str:
        """Only a hash of the key is kept."""
        key, now = new_token(), time.time()
        with self._database.transaction():
            # A token that has expired stays, since it may be the clock that is wrong.
            self._database.change("DELETE FROM user_keys WHERE expires < ? AND kind != 'token'", (now,))
            self._database.change(
                "INSERT INTO user_keys (digest, kind, user_id, label, created, expires) VALUES (?,?,?,?,?,?)",
                (digest(key), kind, user_id, label, now, now + seconds),
            )
        return key

    def holder(self, kind: KeyKind, key: str, label: str | None = None) -> User | None:
        condition = f"JOIN user_keys k ON k.user_id = users.id WHERE {_VALID} AND label = coalesce(?, label)"
        return next(iter(self._users(condition, *_valid(kind, key), label)), None)

    def is_valid(self, kind: KeyKind, key: str) -> bool:
        return bool(self._database.rows(f"SELECT 1 FROM user_keys WHERE {_VALID}", _valid(kind, key)))

    def withdraw(self, key: str) -> None:
        self._database.change("DELETE FROM user_keys WHERE digest = ?", (digest(key),))

    def withdraw_setup_links(self) -> None:
        self._database.change("DELETE FROM user_keys WHERE kind = 'setup'")

    def tokens(self, user_id: int) -> list[Token]:
        sql = """SELECT id, label, created, expires FROM user_keys
                 WHERE user_id = ? AND kind = 'token' AND expires > ? ORDER BY id"""
        return [Token(*row) for row in self._database.rows(sql, (user_id, time.time()))]

    def withdraw_tokens(self, user_id: int, ids: Sequence[int]) -> None:
        change_among(self._database, "DELETE FROM user_keys WHERE user_id = ? AND id IN {}", ids, user_id)

    def try_attempt(
        self, name: str, client: str, seconds: float, limits: Mapping[tuple[str, ...], int]
    ) -> bool:
        """Count an attempt to sign in, unless as many as a limit allows lie within the last `seconds`.

        `limits` says how many attempts may share the name, the client, or both.
        """
        now, given = time.time(), {"name": name, "client": client}
        with self._database.transaction("attempts"):
            self._database.change("DELETE FROM attempts WHERE abs(moment - ?) > ?", (now, seconds))
            for columns, most in limits.items():
                sql = "SELECT count(*) FROM attempts WHERE " + " AND ".join(f"{c} = ?" for c in columns)
                if self._database.number(sql, [given[column] for column in columns]) >= most:
                    return False
            self._database.change("INSERT INTO attempts VALUES (?, ?, ?)", (name, client, now))
        return True

    def take_back_attempt(self, name: str, client: str) -> None:
        """Only the latest one."""
        sql = """DELETE FROM attempts WHERE name = ? AND client = ?
                 AND moment = (SELECT max(moment) FROM attempts WHERE name = ? AND client = ?)"""
        self._database.change(sql, (name, client) * 2)

    def forget_attempts(self, name: str, client: str) -> None:
        self._database.change("DELETE FROM attempts WHERE name = ? AND client = ?", (name, client))


class Submissions(Store):
    def claim(self, digest: str, seconds: float) -> bool:
        """Whether nobody has within the last `seconds`."""
        now = time.time()
        with self._database.transaction("submissions"):
            self._database.change("DELETE FROM submissions WHERE abs(moment - ?) > ?", (now, seconds))
            sql = "INSERT INTO submissions (digest, moment) VALUES (?, ?) ON CONFLICT DO NOTHING"
            return bool(self._database.change(sql, (digest, now)))

    def finish(self, digest: str, answer: str) -> None:
        self._database.change("UPDATE submissions SET answer = ? WHERE digest = ?", (answer, digest))

    def give_up(self, digest: str) -> None:
        self._database.change("DELETE FROM submissions WHERE digest = ?", (digest,))

    def answer(self, digest: str) -> str | None:
        """None while the first is still being worked on."""
        return self._database.value("SELECT answer FROM submissions WHERE digest = ?", (digest,))
