"""What watchers and agents report: folders that have changed, and when each was last heard."""

from collections.abc import Iterable, Sequence

from xunmi.catalog.database import Database, change_among, change_rows
from xunmi.catalog.secrets import digest, new_token
from xunmi.catalog.stored_messages import pack_message, unpack_message

# With more than this waiting for one source, listing all of it is simpler and no slower.
_MAX_WAITING = 50_000
CHANGE_EVENTS = "hints"
"""What transactions on them are about."""


class ChangeEvents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, source_id: int, folders: Iterable[bytes | None]) -> None:
        """Paths are relative to the source's start folder, which is `b""`. None means every folder."""
        rows = [(source_id, folder) for folder in folders]
        with self._database.transaction(CHANGE_EVENTS):
            [(waiting,)] = self._database.rows("SELECT count(*) FROM hints WHERE source_id = ?", (source_id,))
            if waiting + len(rows) > _MAX_WAITING:
                self._database.change("DELETE FROM hints WHERE source_id = ?", (source_id,))
                rows = [(source_id, None)]
            change_rows(self._database, "INSERT INTO hints (source_id, path) VALUES {}", rows)

    def sources(self) -> set[int]:
        return {id for (id,) in self._database.rows("SELECT DISTINCT source_id FROM hints")}

    def read(self, source_id: int) -> dict[int, bytes | None]:
        return dict(self._database.rows("SELECT id, path FROM hints WHERE source_id = ?", (source_id,)))

    def finish(self, ids: Sequence[int]) -> None:
        change_among(self._database, "DELETE FROM hints WHERE id IN {}", ids)


class Agents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue_token(self, source_id: int) -> str:
        """The source's earlier token stops working. Only a hash is kept."""
        token = new_token()
        sql = """INSERT INTO agents (source_id, token) VALUES (?, ?)
                 ON CONFLICT (source_id) DO UPDATE SET token = excluded.token"""
        self._database.change(sql, (source_id, digest(token)))
        return token

    def source_of(self, token: str) -> int | None:
        rows = self._database.rows("SELECT source_id FROM agents WHERE token = ?", (digest(token),))
        return rows[0][0] if rows else None

    def note(self, source_id: int, heard: float | None, problem: str | None) -> None:
        self._database.change(
            """INSERT INTO agents (source_id, heard, problem) VALUES (?, ?, ?) ON CONFLICT (source_id)
               DO UPDATE SET heard = coalesce(excluded.heard, agents.heard), problem = excluded.problem""",
            (source_id, heard, problem and pack_message(problem)),
        )

    def state(self, source_id: int) -> tuple[float | None, str | None]:
        """When the agent was last heard, and why changes are not being noticed."""
        rows = self._database.rows("SELECT heard, problem FROM agents WHERE source_id = ?", (source_id,))
        heard, problem = rows[0] if rows else (None, None)
        return heard, problem and unpack_message(problem)
