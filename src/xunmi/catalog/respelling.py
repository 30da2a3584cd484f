"""Bringing stored names into the spelling that format 3 compares them in."""

from xunmi.catalog.database import KEY, Database, change_rows
from xunmi.model.account import normal_name
from xunmi.model.urls import place_of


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
