"""What holds for the whole site: its name, logo and footer, the dictionary and the synonyms."""

from collections.abc import Sequence
from typing import Literal

from xunmi.catalog.database import Database, Facts, change_among, change_rows
from xunmi.model.status import Appearance

WordList = Literal["dictionary", "synonyms"]


class AppearanceStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self) -> Appearance:
        return Appearance(*self._database.rows("SELECT name, footer, logo_type FROM appearance")[0])

    def logo(self) -> tuple[str, bytes | None]:
        """With its media type."""
        return self._database.rows("SELECT logo_type, logo FROM appearance")[0]

    def set_words(self, name: str, footer: str) -> None:
        self._database.change("UPDATE appearance SET name = ?, footer = ?", (name, footer))

    def set_logo(self, media_type: str, logo: bytes | None) -> None:
        self._database.change("UPDATE appearance SET logo_type = ?, logo = ?", (media_type, logo))


class Words:
    def __init__(self, database: Database) -> None:
        self._database = database

    def lines(self, kind: WordList) -> tuple[str, ...]:
        rows = self._database.rows("SELECT line FROM vocabulary WHERE kind = ? ORDER BY line", (kind,))
        return tuple(line for (line,) in rows)

    def change(self, kind: WordList, add: Sequence[str], remove: Sequence[str]) -> None:
        with self._database.transaction():
            change_among(self._database, "DELETE FROM vocabulary WHERE kind = ? AND line IN {}", remove, kind)
            rows = [(kind, line) for line in add]
            change_rows(self._database, "INSERT INTO vocabulary VALUES {} ON CONFLICT DO NOTHING", rows)
            Facts(self._database)["vocabulary"] += 1
