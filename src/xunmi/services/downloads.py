"""Opening a catalogued file at its source, for a browser that cannot go there itself."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from inspect import GEN_RUNNING, getgeneratorstate
from itertools import islice

import xxhash
from msgspec import Struct
from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.database import Lease
from xunmi.catalog.reviews import unchecked_key
from xunmi.crawl.files.listings import UrlMapper, as_listed, is_same, time_and_clock
from xunmi.crawl.reading import leaves_text_unread
from xunmi.errors import Forbidden, LoginRefused, NotFound, SourceBusy, SourceError, SourceStalled, XunmiError
from xunmi.extract.signatures import BACKUP_OPENING_BYTES, ZIP, is_backup
from xunmi.messages import msg
from xunmi.model import reasons
from xunmi.model.entry import Due, Entry
from xunmi.model.permissions import Visibility
from xunmi.model.source import Kind, Source
from xunmi.model.urls import origin_of
from xunmi.search.scope import Scope
from xunmi.services import Context
from xunmi.sources.plugin import open_source
from xunmi.sources.tree import (
    ChecksPermissions,
    FileRequest,
    FolderRequest,
    GivesUpEarly,
    Item,
    LooksUpFiles,
    Tree,
)

# Downloads from one FTP server at a time, over all our processes. `--connections` can lower it.
MAX_CONNECTIONS = 4
SECONDS_TO_WAIT_FOR_A_CONNECTION = 5.0
_SECONDS_TO_WAIT_FOR_A_READING = 2.0
SECONDS_OF_SILENCE = 8.0

NO_SUCH_FILE = msg("There is no such file.")
_CHANGED = msg("The file has changed, and has not been read again yet.")
_UNREAD = msg("The file has not been read yet.")
_CROWDED = msg("Too many downloads from this server are running.")
_WRONG_PASSWORD = msg("The server refuses the stored password.")


class Urgency(Struct, frozen=True):
    """How much of a source a request may take, and for how long it waits. It never changes who may ask."""

    share: float = 1.0
    """Of the connections for downloads, rounded down. A request that has none is refused."""
    at_least: int = 1
    seconds_for_a_connection: float = SECONDS_TO_WAIT_FOR_A_CONNECTION
    seconds_of_silence: float = SECONDS_OF_SILENCE


_WHOLE_FILE = Urgency()
_BACKUP = reasons.UNREADABLE(cause=reasons.HOLDS_BACKUP).stored


class Download:
    """Holds a connection to the source until it is closed."""

    def __init__(self, context: Context, entry_id: int, urgency: Urgency = _WHOLE_FILE) -> None:
        catalog, scope, self._context = context.catalog, context.scope(), context
        entry = _once_read(scope, entry_id)
        source = entry and scope.download(entry) and catalog.sources.get(entry.source_id)
        if not entry or not source or entry.reason == _BACKUP:
            raise NotFound(NO_SUCH_FILE)
        is_checked = not scope.visibility.unreviewed and _rests_on_a_check(catalog, entry)
        self.name, self.url = entry.name, entry.url
        self._path = UrlMapper(source).raw_path(entry)
        with ExitStack() as stack:
            self._tree, start = _connect(context, source, urgency, stack)
            if not self._is_allowed(scope.visibility):
                raise NotFound(NO_SUCH_FILE)
            self.size = self._tree.size(self._path)
            """As the file is now; None where the server cannot say."""
            edited = self._tree.stamp(self._path) or entry.modified
            if is_checked and self._has_changed(entry):
                catalog.change_events.put(source.id, [self._path.removeprefix(start).rpartition(b"/")[0]])
                raise SourceBusy(_CHANGED)
            self.version = xxhash.xxh3_64_hexdigest(f"{entry.id} {self.size} {edited}".encode())
            self._closing = stack.pop_all()

    def _is_allowed(self, visibility: Visibility) -> bool:
        """By the permissions as they are now, which the catalog may not know yet."""
        if visibility.restricted or not isinstance(tree := self._tree, ChecksPermissions):
            return True
        return visibility.allows_at_source(tree.permissions(self._path), tree.root)

    def _has_changed(self, entry: Entry) -> bool:
        """Since it was listed and read, by the rule that a crawl goes by."""
        if self.size is not None and entry.size is not None and self.size != entry.size:
            return True
        if entry.recheck:  # It was so fresh that its time proves nothing.
            listed = as_listed(entry.modified, entry.version)[0]
            [fetched] = self._tree.fetch([FileRequest(self._path, 1, listed, entry.recheck)])
            return not fetched.unchanged
        return not any(
            is_same(entry, entry.size if item.size is None else item.size, *time_and_clock(item))
            for item in self._items(entry)
        )

    def _items(self, entry: Entry) -> Sequence[Item]:
        """What the source says of the file now. Only a listing can agree with an entry that has no time."""
        tree, has_time = self._tree, entry.modified is not None
        if has_time and isinstance(tree, LooksUpFiles) and (items := tree.look_up(self._path)):
            return items
        folder, _, name = self._path.rpartition(b"/")
        [listing] = tree.list([FolderRequest(folder)])
        return [item for item in listing.items if item.name == name]

    @property
    def can_time_out(self) -> bool:
        """Otherwise a read may never return, as from a folder on a share that hangs."""
        return isinstance(self._tree, GivesUpEarly)

    def stream(self, offset: int) -> Generator[bytes, None, None]:
        """Raises NotFound in place of the first chunk of a backup, whatever its name and the offset."""
        chunks = self._chunks(offset)
        self._closing.callback(_close_unless_hanging, chunks)
        return chunks

    def _chunks(self, offset: int) -> Generator[bytes, None, None]:
        if offset:
            with closing(self._tree.stream(self._path, 0)) as chunks:
                _opening_unless_backup(chunks)
        with closing(self._tree.stream(self._path, offset)) as chunks:
            yield from islice(chunks, 1) if offset else [_opening_unless_backup(chunks)]
            # Once it has begun, nobody can be told a reason, and resuming it is better than losing it.
            if isinstance(self._tree, GivesUpEarly):
                self._tree.set_patience(None)
            yield from chunks

    def audit(self) -> None:
        self._context.audit("download", self.url)

    def close(self) -> None:
        self._closing.close()


def _opening_unless_backup(chunks: Iterator[bytes]) -> bytes:
    """A backup holds all text and the key to the passwords, and a crawl does not read every file."""
    opening = b""
    for chunk in chunks:
        opening += chunk
        if len(opening) >= BACKUP_OPENING_BYTES or not ZIP.startswith(opening[: len(ZIP)]):
            break
    if is_backup(opening):
        raise NotFound(NO_SUCH_FILE)
    return opening


def _close_unless_hanging(chunks: Generator[bytes, None, None]) -> None:
    """One that hangs in a read cannot be closed. It closes its file when it is dropped, after that read."""
    if getgeneratorstate(chunks) != GEN_RUNNING:
        chunks.close()


def public_reason(error: XunmiError) -> str:
    """Why a file cannot be had, for any visitor. The error itself may name a host, a login or a path."""
    if isinstance(error, SourceStalled):
        return msg("Its server has stopped answering.")
    if isinstance(error, LoginRefused):
        return _WRONG_PASSWORD
    if error.message in (_CHANGED, _UNREAD, _CROWDED, _WRONG_PASSWORD):
        return error.message
    if isinstance(error, SourceError) and not isinstance(error, SourceBusy):
        return msg("Its server does not answer, or no longer has it.")
    return msg("Try again in a moment.")


@contextmanager
def turn_at(catalog: Catalog, source: Source, urgency: Urgency) -> Iterator[None]:
    """Goes around each use of a source for a visitor. It limits connections, and tries of a bad password."""
    if source.status.login_refused:
        raise SourceError(_WRONG_PASSWORD)
    with ExitStack() as stack:
        if source.kind != Kind.FOLDER:
            stack.callback(_connection_slot(catalog, source, urgency).release)
        try:
            yield
        except LoginRefused as error:
            catalog.sources.note_refusal(source, error)
            raise


def _connect(context: Context, source: Source, urgency: Urgency, stack: ExitStack) -> tuple[Tree, bytes]:
    """The open tree, which `stack` closes, and the path at which the source starts."""
    catalog = context.catalog
    stack.enter_context(turn_at(catalog, source, urgency))
    # The limit on bandwidth is for the crawl: nobody waits for that.
    unlimited = replace(source, options=replace(source.options, bandwidth=None))
    tree: Tree = open_source(
        context.plugins, unlimited, catalog.sources.login(source), context.components.home
    )
    stack.callback(tree.close)
    if isinstance(tree, GivesUpEarly):
        tree.set_patience(urgency.seconds_of_silence)
    return tree, tree.open()


def _once_read(scope: Scope, entry_id: int) -> Entry | None:
    """Names are in before contents. Only reading a file tells whether it is to be withheld from outsiders."""
    deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_A_READING
    while (entry := scope.load_entries([entry_id]).get(entry_id)) and entry.due == Due.FETCH:
        if scope.visibility.unreviewed:
            break
        if time.monotonic() > deadline:
            raise SourceBusy(_UNREAD)
        time.sleep(0.1)
    return entry


def _rests_on_a_check(catalog: Catalog, entry: Entry) -> bool:
    """Whether an outsider may have the file only as it was read, or as it was released.

    Raises Forbidden for one that should have been checked for identity numbers, but was not read whole.
    """
    if not (entry.cut or leaves_text_unread(entry.reason)):
        return entry.fetched is not None and entry.reason != reasons.NAMES_ONLY.stored
    if not catalog.reviews.released([unchecked_key(entry)]):
        raise Forbidden(
            msg("This file could not be checked, so it is not given out until an administrator releases it.")
        )
    return True


def _connection_slot(catalog: Catalog, source: Source, urgency: Urgency) -> Lease:
    server = xxhash.xxh3_64_hexdigest(origin_of(source.address).partition("://")[2].encode())
    count = min(MAX_CONNECTIONS, source.options.connections or MAX_CONNECTIONS)
    allowed = max(urgency.at_least, int(count * urgency.share))
    # From the last one on, so that a request with a smaller share finds its own ones free.
    slots = [catalog.database.lease(f"download-{server}-{number}") for number in reversed(range(allowed))]
    deadline = time.monotonic() + urgency.seconds_for_a_connection
    while (slot := next((slot for slot in slots if slot.take()), None)) is None:
        if not slots or time.monotonic() > deadline:
            raise SourceBusy(_CROWDED)
        time.sleep(0.05)
    return slot
