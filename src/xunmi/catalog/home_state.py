"""Small values that hold for the whole home, such as its schedule of backups, each as JSON under a name."""

from typing import Literal, TypeVar

from xunmi.catalog.database import Store
from xunmi.catalog.packing import pack, unpack

_T = TypeVar("_T")
Subject = Literal[
    "settings",  # Those that were changed on the pages.
    "backup plan",
    "backup history",
    "episodes",  # When each recent trouble was there.
    "trouble",  # By the check that has found it.
    "certificate",  # Its validity, by its fingerprint, or without a key for our own.
]


class HomeState(Store):
    def get(self, subject: Subject, type: type[_T], key: str = "") -> _T | None:
        packed = self._packed(subject, key)
        return unpack(packed, type) if packed else None

    def all(self, subject: Subject, type: type[_T]) -> dict[str, _T]:
        rows = self._database.rows("SELECT name, value FROM home_state WHERE subject = ?", (subject,))
        return {key: unpack(packed, type) for key, packed in sorted(rows)}

    def put(self, subject: Subject, value: object, key: str = "") -> None:
        """None deletes it. Nothing is written unless it differs."""
        if (packed := None if value is None else pack(value)) == self._packed(subject, key):
            return
        if packed is None:
            self._database.change("DELETE FROM home_state WHERE subject = ? AND name = ?", (subject, key))
        else:
            sql = """INSERT INTO home_state VALUES (?, ?, ?)
                     ON CONFLICT (subject, name) DO UPDATE SET value = excluded.value"""
            self._database.change(sql, (subject, key, packed))

    def _packed(self, subject: Subject, key: str) -> str | None:
        sql = "SELECT value FROM home_state WHERE subject = ? AND name = ?"
        return self._database.value(sql, (subject, key))
