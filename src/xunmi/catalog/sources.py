"""The table of sources, with their secrets and their leases."""

from msgspec.structs import replace

from xunmi.catalog.database import Lease, Row, is_held, marks
from xunmi.catalog.entries import DEPENDENT_TABLES
from xunmi.catalog.packing import pack, pack_message, unpack, unpack_message
from xunmi.catalog.queue import IndexJob, Queue
from xunmi.catalog.secrets import KEY_FILE, StoreWithSecrets
from xunmi.errors import LoginRefused, NotFound, SourceError
from xunmi.messages import Advice, msg, translatable
from xunmi.model.permissions import Root
from xunmi.model.share_paths import ShownRoot, shown_roots
from xunmi.model.source import CrawlState, Kind, Login, Options, Secrets, Source, Status

_COLUMNS = (
    "name, kind, address, login, audience, options, revision, status, memory, root, weight, former_names"
)
_SELECT = f"SELECT id, {_COLUMNS} FROM sources"


def _pack_status(status: Status) -> str:
    return pack(replace(status, problem=status.problem and pack_message(status.problem)))


def _unpack_status(packed: str) -> Status:
    status = unpack(packed, Status)
    return replace(status, problem=unpack_message(status.problem)) if status.problem else status


def _source(row: Row) -> Source:
    id, name, kind, address, user, audience, options, revision, status, state, root, weight, former = row
    return Source(
        id=id,
        name=name,
        kind=Kind(kind),
        address=address,
        user=user,
        audience=audience,
        options=unpack(options, Options),
        revision=revision,
        status=_unpack_status(status),
        state=unpack(state, CrawlState),
        root=unpack(root, Root),
        weight=weight,
        former_names=tuple(former.split("/")) if former else (),
    )


class Sources(StoreWithSecrets):
    def all(self) -> list[Source]:
        return [_source(row) for row in self._database.rows(f"{_SELECT} ORDER BY id")]

    def get(self, source_id: int) -> Source | None:
        rows = self._database.rows(f"{_SELECT} WHERE id = ?", (source_id,))
        return _source(rows[0]) if rows else None

    def named(self, name: str) -> Source:
        name = name.encode(errors="backslashreplace").decode()  # An argument may be in another encoding.
        rows = self._database.rows(f"{_SELECT} WHERE name = ?", (name,))
        if not rows:
            raise NotFound(msg('There is no source named "{name}".', name=name), Advice("list_sources"))
        return _source(rows[0])

    def audiences(self) -> list[tuple[int, str, str, str]]:
        """The id, name, kind and audience of every source: all that a search needs to know."""
        return self._database.rows("SELECT id, name, kind, audience FROM sources")

    def revision(self, source_id: int) -> int | None:
        return self._database.value("SELECT revision FROM sources WHERE id = ?", (source_id,))

    def save(self, source: Source, secrets: Secrets | None = None) -> Source:
        """Add a source (id 0) or change one. Without `secrets`, it keeps those that it has."""
        with self._database.transaction():
            values = (
                *(source.name, source.kind.value, source.address, source.user, source.audience),
                *(pack(source.options), source.revision, _pack_status(source.status), pack(source.state)),
                *(pack(source.root), source.weight, "/".join(source.former_names)),
            )
            if source.id:
                sql = f"UPDATE sources SET ({_COLUMNS}) = {marks(len(values))} WHERE id = ?"
                self._database.change(sql, (*values, source.id))
            else:
                self._database.change(f"INSERT INTO sources ({_COLUMNS}) VALUES {marks(len(values))}", values)
            if secrets is not None:
                sealed = None if secrets == Secrets() else self._secret_store.seal(pack(secrets))
                self._database.change("UPDATE sources SET secrets = ? WHERE name = ?", (sealed, source.name))
            return self.named(source.name)

    def secrets(self, source: Source) -> Secrets:
        """None of them, if the source has moved since it was read."""
        sql = "SELECT secrets FROM sources WHERE id = ? AND address = ?"
        if not (sealed := self._database.value(sql, (source.id, source.address))):
            return Secrets()
        if (plain := self._secret_store.unseal(sealed)) is None:
            problem = translatable('The password of "{name}" cannot be read without its {file}.')
            raise SourceError(msg(problem, name=source.name, file=KEY_FILE), Advice("restore_key"))
        return unpack(plain, Secrets)

    def login(self, source: Source) -> Login | None:
        if source.user is None:
            return None
        secrets = self.secrets(source)
        return Login(source.user, secrets.password or "", secrets.key)

    def note_refusal(self, source: Source, error: LoginRefused) -> None:
        """Of the password, outside a crawl. Nothing sends it again until it is set anew."""
        if source.user:
            status = replace(source.status, problem=error.message, advice=error.advice, login_refused=True)
            self.set_status(source, status)

    def pin(self, source: Source, host_key: str | None) -> None:
        """Unless the source has got a pin or another address since it was read."""
        with self._database.transaction():
            if (now := self.get(source.id)) and now.address == source.address and not now.options.pin:
                self.save(replace(now, options=replace(now.options, pin=host_key)))

    def shown_root(self, source_id: int) -> ShownRoot | None:
        rows = self._database.rows("SELECT kind, address, options FROM sources WHERE id = ?", (source_id,))
        for kind, address, options in rows:
            return next(iter(shown_roots(kind, address, unpack(options, Options))), None)
        return None

    def set_status(self, source: Source, status: Status) -> None:
        """Ignored where the source has been changed since it was read: the status is about the old one."""
        sql = "UPDATE sources SET status = ? WHERE id = ? AND revision = ?"
        self._database.change(sql, (_pack_status(status), source.id, source.revision))

    def set_state(self, source_id: int, state: CrawlState) -> None:
        self._database.change("UPDATE sources SET memory = ? WHERE id = ?", (pack(state), source_id))

    def set_root(self, source_id: int, root: Root) -> None:
        self._database.change("UPDATE sources SET root = ? WHERE id = ?", (pack(root), source_id))

    def remove(self, source_id: int, *, one_by_one: bool = False) -> None:
        """Remove a source with its entries. `one_by_one` also queues each, for those who need the ids."""
        with self._database.transaction():
            self._database.change("DELETE FROM sources WHERE id = ?", (source_id,))
            for table in ("hints", "agents", "steering", "censuses"):
                self._database.change(f"DELETE FROM {table} WHERE source_id = ?", (source_id,))
            ids = "SELECT id FROM entries WHERE source_id = ?"
            for table in DEPENDENT_TABLES:
                self._database.change(f"DELETE FROM {table} WHERE entry_id IN ({ids})", (source_id,))
            Queue(self._database).put(IndexJob.DROP_SOURCE, [source_id])
            if one_by_one:
                sql = f"""INSERT INTO queue (job, subject)
                          SELECT {IndexJob.ENTRY:d}, id FROM entries WHERE source_id = ?"""
                self._database.change(sql, (source_id,))
            self._database.change("DELETE FROM entries WHERE source_id = ?", (source_id,))

    def lease(self, source_id: int) -> Lease:
        """Held by whoever is crawling the source."""
        return self._database.lease(f"source-{source_id}")

    def is_being_crawled(self, source_id: int) -> bool:
        return is_held(self.lease(source_id))
