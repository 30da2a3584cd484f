"""Coordinates crawls between processes: requests, progress, host locks, and what watchers report."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from xunmi.catalog.database import KEY, Database, Store, change_among, change_rows, rows_among
from xunmi.catalog.packing import pack_message, unpack, unpack_message
from xunmi.catalog.secrets import digest, new_token
from xunmi.catalog.sources import Sources
from xunmi.messages import encode_json
from xunmi.model.status import ControlState, Report

# What the transactions on each are about.
_HOST_LOCKS, CHANGE_EVENTS = "turns", "hints"
_HAND_OVER = "UPDATE turns SET holder = waiter, waiter = NULL WHERE holder = ? AND waiter IS NOT NULL"
_AT_ORIGINS = f"origin{KEY} IN {{}}"
# With more change events than this waiting for one source, listing all of it is simpler and no slower.
_MAX_WAITING = 50_000


def _pack_report(report: Report) -> str:
    return encode_json(replace(report, stage=pack_message(report.stage), notes=[])).decode()


def _unpack_report(packed: str) -> Report:
    report = unpack(packed, Report)
    return replace(report, stage=unpack_message(report.stage))


class CrawlControl(Store):
    """How the admin pages steer the scheduler, and see its progress."""

    def all(self) -> dict[int, ControlState]:
        """By source. One that is missing has the defaults."""
        rows = self._database.rows("SELECT source_id, paused, wanted, progress FROM steering")
        return {
            id: ControlState(bool(paused), bool(wanted), progress and _unpack_report(progress))
            for id, paused, wanted, progress in rows
        }

    def pause(self, source_id: int, paused: bool) -> None:
        self._set(source_id, paused=paused)

    def want(self, source_id: int, *, accept_removals: bool = False) -> None:
        """Ask for a crawl now, which also ends a pause."""
        self._set(source_id, paused=False, wanted=True, accept_removals=accept_removals)

    def take(self, source_id: int) -> bool | None:
        """Begin the crawl that was wanted: whether it may carry out held removals; None if another has."""
        with self._database.transaction():
            sql = "SELECT accept_removals FROM steering WHERE source_id = ? AND wanted"
            accepted = self._database.value(sql, (source_id,))
            self._set(source_id, wanted=False, accept_removals=False)
        return None if accepted is None else bool(accepted)

    def show(self, source_id: int, report: Report | None) -> None:
        """Only by the holder of the source's lease. It outlasts a crawl that is killed."""
        self._set(source_id, progress=report and _pack_report(report))

    def _set(self, source_id: int, **values: object) -> None:
        changes = ", ".join(f"{name} = excluded.{name}" for name in values)
        self._database.change(
            f"""INSERT INTO steering (source_id, {", ".join(values)}) VALUES (?{", ?" * len(values)})
                ON CONFLICT (source_id) DO UPDATE SET {changes}""",
            (source_id, *values.values()),
        )


class HostLocks(Store):
    """A lock counts only while its source is being crawled, so a killed crawl holds nobody up."""

    def __init__(self, database: Database, sources: Sources) -> None:
        super().__init__(database)
        self._sources = sources

    def claim(self, source_id: int, origins: Sequence[str]) -> set[str]:
        """Those that the source has now. For the others it gets in line."""
        database = self._database
        with database.transaction(_HOST_LOCKS):
            rows = [(origin, source_id) for origin in origins]
            change_rows(database, "INSERT INTO turns (origin, holder) VALUES {} ON CONFLICT DO NOTHING", rows)
            sql = f"SELECT origin, holder FROM turns WHERE {_AT_ORIGINS}"
            holders: dict[str, int] = dict(rows_among(database, sql, origins))
            busy = {id for id in set(holders.values()) - {source_id} if self._sources.is_being_crawled(id)}
            left = [origin for origin, id in holders.items() if id != source_id and id not in busy]
            sql = f"UPDATE turns SET holder = ?, waiter = NULL WHERE {_AT_ORIGINS}"
            change_among(database, sql, left, source_id)
            taken = [origin for origin, id in holders.items() if id in busy]
            sql = f"UPDATE turns SET waiter = ? WHERE waiter IS NULL AND {_AT_ORIGINS}"
            change_among(database, sql, taken, source_id)
        return set(origins).difference(taken)

    def wanted(self, source_id: int) -> list[str]:
        """The servers of this source for which another waits."""
        sql = "SELECT origin FROM turns WHERE holder = ? AND waiter IS NOT NULL"
        return self._database.column(sql, (source_id,))

    def hand_over(self, source_id: int, origins: Sequence[str]) -> None:
        with self._database.transaction(_HOST_LOCKS):
            change_among(self._database, f"{_HAND_OVER} AND {_AT_ORIGINS}", origins, source_id)

    def leave(self, source_id: int) -> None:
        with self._database.transaction(_HOST_LOCKS):
            self._database.change("UPDATE turns SET waiter = NULL WHERE waiter = ?", (source_id,))
            self._database.change(_HAND_OVER, (source_id,))
            self._database.change("DELETE FROM turns WHERE holder = ?", (source_id,))


class ChangeEvents(Store):
    def put(self, source_id: int, folders: Iterable[bytes | None]) -> None:
        """Paths are relative to the source's start folder, which is `b""`. None means every folder."""
        rows = [(source_id, folder) for folder in folders]
        with self._database.transaction(CHANGE_EVENTS):
            waiting = self._database.number("SELECT count(*) FROM hints WHERE source_id = ?", (source_id,))
            if waiting + len(rows) > _MAX_WAITING:
                self._database.change("DELETE FROM hints WHERE source_id = ?", (source_id,))
                rows = [(source_id, None)]
            change_rows(self._database, "INSERT INTO hints (source_id, path) VALUES {}", rows)

    def sources(self) -> set[int]:
        return set(self._database.column("SELECT DISTINCT source_id FROM hints"))

    def read(self, source_id: int) -> dict[int, bytes | None]:
        return dict(self._database.rows("SELECT id, path FROM hints WHERE source_id = ?", (source_id,)))

    def finish(self, ids: Sequence[int]) -> None:
        change_among(self._database, "DELETE FROM hints WHERE id IN {}", ids)


class Agents(Store):
    def issue_token(self, source_id: int) -> str:
        """The source's earlier token stops working, and its agent is forgotten. Only a hash is kept."""
        token = new_token()
        sql = """INSERT INTO agents (source_id, token) VALUES (?, ?)
                 ON CONFLICT (source_id) DO UPDATE SET token = excluded.token, heard = NULL,
                     problem = CASE WHEN agents.heard IS NULL THEN agents.problem END"""
        self._database.change(sql, (source_id, digest(token)))
        return token

    def source_of(self, token: str) -> int | None:
        return self._database.value("SELECT source_id FROM agents WHERE token = ?", (digest(token),))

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
