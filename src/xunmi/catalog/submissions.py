"""Forms that have been sent, so that sending one again does not do its work again."""

import time

from xunmi.catalog.database import Database


class Submissions:
    def __init__(self, database: Database) -> None:
        self._database = database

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
        rows = self._database.rows("SELECT answer FROM submissions WHERE digest = ?", (digest,))
        return rows[0][0] if rows else None
