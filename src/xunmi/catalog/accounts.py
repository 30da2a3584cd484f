"""Users and their groups; their sessions, API tokens and setup link; and the forms that they have sent."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from xunmi.catalog.database import CLOCK_SKEW, Row, Store, change_among, change_rows, like_literal, rows_among
from xunmi.catalog.secrets import digest, new_token
from xunmi.model.users import ADMINS, LOCAL, Token, User

KeyKind = Literal["session", "token", "setup", "view"]
# Only local users are in `members`, so only they count as the administrator that a home must keep.
_USERS = """SELECT users.name, users.id, display_name, disabled, coalesce(group_name, group_names, '')
            FROM users
            LEFT JOIN members ON members.user_id = users.id
            LEFT JOIN external_users ON external_users.user_id = users.id"""
_IN_GROUP = """id IN (SELECT user_id FROM members WHERE group_name = ?
               UNION ALL SELECT user_id FROM external_users WHERE ? || group_names || ? LIKE ? ESCAPE '!')"""
_OF_PROVIDER = (
    "id IN (SELECT user_id FROM external_users JOIN providers p ON p.id = provider_id AND p.name = ?)"
)
# A session from the future would last until the clock has caught up. A token has a list to be revoked in.
_VALID = "digest = ? AND kind = ? AND expires > ? AND (created < ? OR kind = 'token')"


def _valid(kind: KeyKind, key: str) -> tuple[str, str, float, float]:
    now = time.time()
    return digest(key), kind, now, now + CLOCK_SKEW


def _users(rows: Iterable[Row]) -> list[User]:
    """In the order of their names."""
    groups: dict[Row, list[str]] = defaultdict(list)
    for row in rows:
        groups[row[:-1]] += row[-1].splitlines()
    return [
        User(id, name, tuple(sorted(names)), shown, bool(disabled))
        for (name, id, shown, disabled), names in sorted(groups.items())
    ]


class Accounts(Store):
    def _users(self, condition: str, *values: object) -> list[User]:
        return _users(self._database.rows(f"{_USERS} {condition}", values))

    def all(self) -> list[User]:
        return self._users("")

    def with_ids(self, ids: Sequence[int]) -> list[User]:
        return _users(rows_among(self._database, _USERS + " WHERE users.id IN {}", ids))

    def with_names(self, names: Sequence[str]) -> list[User]:
        return _users(rows_among(self._database, _USERS + " WHERE users.name IN {}", names))

    def names(self, group: str, provider: str, disabled: bool | None) -> list[tuple[int, str, str]]:
        """The id, name and display name of each user who fits as in a `UserFilter`, sorted by name."""
        conditions: dict[str, tuple[object, ...]] = {"TRUE": ()}
        if group:
            conditions[_IN_GROUP] = group, "\n", "\n", f"%\n{like_literal(group)}\n%"
        if provider == LOCAL:
            conditions["name NOT LIKE ?"] = ("%/%",)
        elif provider:
            conditions[_OF_PROVIDER] = (provider,)
        if disabled is not None:
            conditions["disabled = ?"] = (disabled,)
        sql = f"SELECT id, name, display_name FROM users WHERE {' AND '.join(conditions)} ORDER BY name"
        return self._database.rows(sql, [value for values in conditions.values() for value in values])

    def named(self, name: str) -> User | None:
        return next(iter(self._users("WHERE users.name = ?", name)), None)

    def of_providers_named(self, name: str) -> list[User]:
        """Those whose name is this one behind any provider's."""
        return self._users("WHERE users.name IN (SELECT name || '/' || ? FROM providers)", name)

    def group_sizes(self) -> dict[str, int]:
        return dict(self._database.rows("SELECT group_name, count(*) FROM members GROUP BY group_name"))

    def provided_group_sizes(self) -> Counter[str]:
        """As `group_sizes`, of the providers' users."""
        sizes: Counter[str] = Counter()
        sql = "SELECT group_names, count(*) FROM external_users GROUP BY group_names"
        for names, count in self._database.rows(sql):
            for name in names.splitlines():
                sizes[name] += count
        return sizes

    def administrators(self) -> set[int]:
        """The ids of the local ones who can sign in."""
        sql = "SELECT id FROM members JOIN users ON id = user_id WHERE group_name = ? AND NOT disabled"
        return set(self._database.column(sql, (ADMINS,)))

    def has_administrator(self) -> bool:
        return bool(self.administrators())

    def password_hash(self, name: str) -> str | None:
        return self._database.value("SELECT password FROM users WHERE name = ?", (name,)) or None

    def set_passwords(self, hashes: Mapping[str, str]) -> None:
        """By the users' names. It adds those who are new, and ends the others' sessions and tokens."""
        database, names = self._database, list(hashes)
        with database.transaction():
            sql = """INSERT INTO users (name, password) VALUES {}
                     ON CONFLICT (name) DO UPDATE SET password = excluded.password"""
            change_rows(database, sql, list(hashes.items()))
            sql = "DELETE FROM user_keys WHERE user_id IN (SELECT id FROM users WHERE name IN {})"
            change_among(database, sql, names)
            change_among(database, "DELETE FROM attempts WHERE name IN {}", names)

    def set_groups(self, groups: Mapping[str, Sequence[str]]) -> None:
        """By the users' names."""
        database = self._database
        with database.transaction():
            ids = rows_among(database, "SELECT id, name FROM users WHERE name IN {}", list(groups))
            change_among(database, "DELETE FROM members WHERE user_id IN {}", [id for id, _ in ids])
            rows = [(id, group) for id, name in ids for group in groups[name]]
            change_rows(database, "INSERT INTO members VALUES {}", rows)

    def set_display_name(self, name: str, display_name: str) -> None:
        self._database.change("UPDATE users SET display_name = ? WHERE name = ?", (display_name, name))

    def set_disabled(self, user_ids: Sequence[int], disabled: bool) -> None:
        """Enabling ends sessions too, since a sign-in that was under way may have begun one meanwhile."""
        with self._database.transaction():
            change_among(self._database, "UPDATE users SET disabled = ? WHERE id IN {}", user_ids, disabled)
            change_among(self._database, "DELETE FROM user_keys WHERE user_id IN {}", user_ids)

    def remove(self, user_ids: Sequence[int]) -> None:
        with self._database.transaction():
            for table in ("user_keys", "members", "external_users", "follows"):
                change_among(self._database, f"DELETE FROM {table} WHERE user_id IN {{}}", user_ids)
            change_among(self._database, "DELETE FROM users WHERE id IN {}", user_ids)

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
        condition = f"""JOIN user_keys k ON k.user_id = users.id
                        WHERE {_VALID} AND label = coalesce(?, label) AND NOT disabled"""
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

    def withdraw_token(self, user_id: int, id: int) -> None:
        self._database.change("DELETE FROM user_keys WHERE user_id = ? AND id = ?", (user_id, id))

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
