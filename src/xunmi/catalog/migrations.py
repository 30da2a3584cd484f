"""Migrations. The catalog's format is a number among its facts, which each step in `STEPS` raises by one.

A new catalog is made of `schema.TABLES` and then of every step, so it cannot differ from an upgraded one.
To change the tables, append a step. Neither the first tables nor a step that was released are ever edited.
"""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from xunmi.catalog.database import KEY, Database, Dialect, Facts, change_rows, wait_for
from xunmi.catalog.schema import FIRST_FORMAT, TABLES, spelled
from xunmi.errors import HomeError, NewerHome
from xunmi.messages import msg
from xunmi.model.urls import place_of
from xunmi.model.users import normal_name


class Step(NamedTuple):
    """The statements from one format to the next, with types written as in `schema`."""

    sqlite: tuple[str, ...]
    postgresql: tuple[str, ...]


_FORMAT_3 = (
    "CREATE TABLE permission_sets (id {key}, acls TEXT NOT NULL)",
    "ALTER TABLE entries RENAME COLUMN owner_only TO permission_set",
    "ALTER TABLE entries ADD COLUMN nested_in TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE sources ADD COLUMN root TEXT NOT NULL DEFAULT '{{}}'",
    "ALTER TABLE sources ADD COLUMN nested TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE hidden ADD COLUMN moved_from TEXT",
    """CREATE TABLE hidden_files (
        id {id}, url TEXT NOT NULL, size BIGINT, modified DOUBLE PRECISION NOT NULL
    )""",
    "CREATE INDEX hidden_files_by_time ON hidden_files (modified)",
    f"CREATE INDEX hidden_files_by_url ON hidden_files (url{KEY})",
    "ALTER TABLE reviews ADD COLUMN address TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE reviews ADD COLUMN moment DOUBLE PRECISION NOT NULL DEFAULT 0",
    "CREATE TABLE submissions (digest TEXT PRIMARY KEY, moment DOUBLE PRECISION NOT NULL, answer TEXT)",
    """CREATE TABLE tasks (
        kind TEXT NOT NULL, version INTEGER NOT NULL, content BIGINT NOT NULL, part INTEGER NOT NULL,
        size BIGINT NOT NULL, tries INTEGER NOT NULL DEFAULT 0, next_try DOUBLE PRECISION NOT NULL DEFAULT 0,
        done BOOLEAN NOT NULL DEFAULT FALSE, failure TEXT, result {bytes},
        PRIMARY KEY (content, kind, version, part)
    )""",
    "CREATE INDEX tasks_waiting ON tasks (kind, version, size, content, part) WHERE NOT done",
    """CREATE TABLE task_entries (
        entry_id BIGINT NOT NULL, source_id BIGINT NOT NULL, kind TEXT NOT NULL, version INTEGER NOT NULL,
        content BIGINT NOT NULL, stamp BIGINT NOT NULL, stale BOOLEAN NOT NULL DEFAULT TRUE,
        PRIMARY KEY (entry_id, kind)
    )""",
    "CREATE INDEX task_entries_by_content ON task_entries (content, kind, version)",
    "CREATE INDEX task_entries_stale ON task_entries (kind, version, source_id) WHERE stale",
)

STEPS = [
    Step(
        _FORMAT_3,
        (
            *_FORMAT_3,
            "ALTER TABLE entries ALTER permission_set TYPE BIGINT USING CAST(permission_set AS INTEGER)",
        ),
    ),
]


def current_format() -> int:
    return FIRST_FORMAT + len(STEPS)


def making(dialect: Dialect, format: int) -> list[str]:
    """The statements that make an empty catalog."""
    identity = f"INSERT INTO facts VALUES ('identity', {secrets.randbits(63)})"
    return [*(spelled(sql, dialect) for sql in TABLES), identity, *_steps(dialect, FIRST_FORMAT, format)]


def refuse_newer(what: str, found: int, known: int) -> None:
    if found > known:
        raise NewerHome(
            msg(
                "{what} has format {found}, from a newer release, and this Xunmi reads {known}. "
                "Upgrade Xunmi, or start it again if it was upgraded while it ran.",
                what=what,
                found=found,
                known=known,
            )
        )


def check_format(database: Database) -> int:
    """Also in each transaction: a newer release may have upgraded the catalog since it was opened."""
    refuse_newer(
        msg("The catalog {label}", label=database.label), found := Facts(database)["format"], current_format()
    )
    return found


def upgrade(database: Database, back_up: Callable[[int], None], convert: Callable[[int], None]) -> None:
    """By one process, and wholly or not at all.

    `back_up` comes first. `convert` comes once the tables are new, to do what SQL cannot. Both are told
    the old format.
    """
    if (found := check_format(database)) == current_format():
        return
    if found < FIRST_FORMAT:
        raise HomeError(
            msg(
                "The catalog {label} has format {found}, which no release has made.",
                label=database.label,
                found=found,
            )
        )
    wait_for(lease := database.lease("upgrade"), lambda: None)
    try:
        if (found := check_format(database)) < current_format():
            back_up(found)
            if found == FIRST_FORMAT and database.dialect == "sqlite":
                # Its backups were made without `secure_delete`, so one that was restored has stray copies of
                # rows, which hiding would miss.
                database.change("VACUUM")
            with database.transaction():
                for statement in _steps(database.dialect, found, current_format()):
                    database.change(statement)
                convert(found)
    finally:
        lease.release()


def _steps(dialect: Dialect, old: int, new: int) -> list[str]:
    steps = STEPS[old - FIRST_FORMAT : new - FIRST_FORMAT]
    statements = [spelled(sql, dialect) for step in steps for sql in getattr(step, dialect)]
    return [*statements, f"UPDATE facts SET value = {new} WHERE name = 'format'"]


def respell_groups(database: Database) -> None:
    """Groups whose names differ only in case or width become one."""
    rows = {
        (id, normal_name(group)) for id, group in database.rows("SELECT user_id, group_name FROM members")
    }
    database.change("DELETE FROM members")
    change_rows(database, "INSERT INTO members VALUES {}", sorted(rows))


def respell_hidden_places(database: Database) -> None:
    for id, place, address, subtree in database.rows("SELECT id, place, address, subtree FROM hidden"):
        if (new := place_of(address)) != place:
            sql = f"UPDATE hidden SET subtree = subtree OR ? WHERE place{KEY} = ?{KEY}"
            if database.change(sql, (subtree, new)):
                database.change("DELETE FROM hidden WHERE id = ?", (id,))
            else:
                database.change("UPDATE hidden SET place = ? WHERE id = ?", (new, id))
            sql = """INSERT INTO hidden_contents SELECT ?, content, with_copies FROM hidden_contents
                     WHERE place = ? ON CONFLICT DO NOTHING"""
            database.change(sql, (new, place))
            database.change("DELETE FROM hidden_contents WHERE place = ?", (place,))
