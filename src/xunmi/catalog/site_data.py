"""What holds for the whole site: its appearance, allowed origins, word lists and audit log."""

import time
from collections.abc import Sequence
from typing import Literal

from xunmi.catalog.database import Facts, Store, change_among, change_rows
from xunmi.catalog.packing import unpack_message
from xunmi.model.status import Appearance
from xunmi.model.users import Action, Actor, Event

WordList = Literal["dictionary", "synonyms"]

_LATEST_EVENTS = 200
_MAX_SUBJECT_LENGTH = 2000


class AppearanceStore(Store):
    def get(self) -> Appearance:
        return Appearance(*self._database.rows("SELECT name, footer, logo_type FROM appearance")[0])

    def logo(self) -> tuple[str, bytes | None]:
        """With its media type."""
        return self._database.rows("SELECT logo_type, logo FROM appearance")[0]

    def set_words(self, name: str, footer: str) -> None:
        self._database.change("UPDATE appearance SET name = ?, footer = ?", (name, footer))

    def set_logo(self, media_type: str, logo: bytes | None) -> None:
        self._database.change("UPDATE appearance SET logo_type = ?, logo = ?", (media_type, logo))


class Origins(Store):
    """The other sites that may show the search box."""

    def all(self) -> list[str]:
        return self._database.column("SELECT origin FROM origins ORDER BY origin")

    def has(self, origin: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM origins WHERE origin = ?", (origin,)))

    def add(self, origin: str) -> None:
        self._database.change("INSERT INTO origins VALUES (?) ON CONFLICT DO NOTHING", (origin,))

    def remove(self, origin: str) -> bool:
        return bool(self._database.change("DELETE FROM origins WHERE origin = ?", (origin,)))


class Words(Store):
    def lines(self, kind: WordList) -> tuple[str, ...]:
        sql = "SELECT line FROM vocabulary WHERE kind = ? ORDER BY line"
        return tuple(self._database.column(sql, (kind,)))

    def change(self, kind: WordList, add: Sequence[str], remove: Sequence[str]) -> None:
        with self._database.transaction():
            change_among(self._database, "DELETE FROM vocabulary WHERE kind = ? AND line IN {}", remove, kind)
            rows = [(kind, line) for line in add]
            change_rows(self._database, "INSERT INTO vocabulary VALUES {} ON CONFLICT DO NOTHING", rows)
            Facts(self._database)["vocabulary"] += 1


def _storable(subject: str) -> str:
    return subject[:_MAX_SUBJECT_LENGTH].encode(errors="replace").decode().replace("\0", "")


class Audit(Store):
    def note(self, actor: Actor, action: Action, subject: str = "") -> None:
        self.note_each(actor, action, [subject])

    def note_each(self, actor: Actor, action: Action, subjects: Sequence[str]) -> None:
        now, sql = time.time(), "INSERT INTO audit (moment, name, address, action, subject) VALUES {}"
        rows = [(now, actor.name, actor.address, action, _storable(each)) for each in subjects]
        change_rows(self._database, sql, rows)

    def note_once(self, actor: Actor, action: Action, subject: str, seconds: float) -> None:
        """Unless the same is among the latest events, and younger than this."""
        sql = """SELECT 1 FROM audit WHERE id > (SELECT max(id) FROM audit) - ?
                 AND moment > ? AND name = ? AND address = ? AND action = ? AND subject = ?"""
        same = actor.name, actor.address, action, _storable(subject)
        if not self._database.rows(sql, (_LATEST_EVENTS, time.time() - seconds, *same)):
            self.note(actor, action, subject)

    def read(self, offset: int, limit: int, action: str = "") -> list[Event]:
        """The latest first. An empty `action` means all."""
        sql = """SELECT id, moment, name, address, action, subject FROM audit
                 WHERE ? IN ('', action) ORDER BY id DESC LIMIT ? OFFSET ?"""
        # Why a sign-in failed is stored as a message, so that it can be translated.
        return [
            Event(id, moment, name, address, kind, unpack_message(text) if kind == "failed-sign-in" else text)
            for id, moment, name, address, kind, text in self._database.rows(sql, (action, limit, offset))
        ]

    def prune(self, before: float) -> None:
        self._database.change("DELETE FROM audit WHERE moment < ?", (before,))
