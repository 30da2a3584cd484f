"""The audit log: sign-ins, downloads and administrators' changes."""

import time

from xunmi.catalog.database import Database
from xunmi.model.account import Action, Actor, Event

_LONGEST_SUBJECT = 2000


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, actor: Actor, action: Action, subject: str = "") -> None:
        subject = subject[:_LONGEST_SUBJECT].encode(errors="replace").decode().replace("\0", "")
        self._database.change(
            "INSERT INTO audit (moment, name, address, action, subject) VALUES (?, ?, ?, ?, ?)",
            (time.time(), actor.name, actor.address, action, subject),
        )

    def read(self, offset: int, limit: int, action: str = "") -> list[Event]:
        """The latest first. An empty `action` means all."""
        sql = """SELECT id, moment, name, address, action, subject FROM audit
                 WHERE ? IN ('', action) ORDER BY id DESC LIMIT ? OFFSET ?"""
        return [Event(*row) for row in self._database.rows(sql, (action, limit, offset))]

    def prune(self, before: float) -> None:
        self._database.change("DELETE FROM audit WHERE moment < ?", (before,))
