"""Fetching and reading the files whose names are already in."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from xunmi.catalog.edits import MAX_QUICK_TRIES
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.files.listings import UrlMapper, as_listed
from xunmi.crawl.ocr_need import pending_reason
from xunmi.crawl.reading import (
    NOTHING_TO_READ,
    READ_PAST_END,
    Reader,
    clear_content,
    formats_of,
    read_files,
    set_content,
    with_piece,
    with_recognised_text,
)
from xunmi.errors import SourceError
from xunmi.extract.document import Needs, Raw, Unreadable
from xunmi.model import reasons
from xunmi.model.content import Content
from xunmi.model.entry import Due, Entry, State
from xunmi.model.permissions import ADMINS_ONLY
from xunmi.sources.tree import ChecksPermissions, Fetched, FileRequest, Tree
from xunmi.workers import Failure

_FILES_AT_ONCE = 500
_SECONDS_BETWEEN_WRITES = 0.25
# As a `recheck`, this asks for nothing but another try.
TRY_AGAIN = ""

_Sent = tuple[Entry, Raw | None]
"""An entry at the workers, with its bytes if they may ask for more."""
_Outcome = Content | Unreadable | Needs | Failure


def put_off(entry: Entry) -> None:
    """For what has vanished. A reading that it is owed stays owed, wherever it turns up again."""
    if entry.due == Due.FETCH and entry.recheck is None:
        entry.recheck = TRY_AGAIN
    entry.due = Due.NOTHING


def _is_replaced(entry: Entry, fetched: Fetched) -> bool:
    if fetched.problem or fetched.unchanged:
        return False
    resized = not fetched.cut and entry.size not in (None, len(fetched.data))
    return resized or fetched.modified not in (None, entry.modified)


class ContentFetch:
    def __init__(self, run: CrawlRun, tree: Tree, urls: UrlMapper) -> None:
        self._run = run
        self._tree = tree
        self._urls = urls
        self._formats = formats_of(run.plugins)
        self._reader: Reader[_Sent, Raw, Content | Unreadable | Needs]
        self._reader = Reader(run.crawl_context.workers, partial(read_files, run.plugins))
        self._busy: set[int] = set()
        self._unread: list[Entry] = []
        self._wanting: list[tuple[Entry, Raw, Needs]] = []
        self._caught_up = time.monotonic()

    def run(self, give_way: Callable[[], bool]) -> None:
        """Until all is read, or `give_way` says that there is something more urgent."""
        run = self._run
        try:
            while entries := run.entries.due(run.source.id, Due.FETCH, _FILES_AT_ONCE, self._busy):
                whole = self._fetch(entries, give_way)
                self._fetch_pieces()
                if not whole:
                    break
            while self._reader or self._wanting:
                self._drain()
                self._fetch_pieces()
        finally:
            if not run.stopped():
                self._drain()  # Also after an outage: what has been fetched need not be fetched again.

    def _drain(self) -> None:
        self._reader.flush()
        while self._unread or self._reader:
            self._store(list(self._reader.take(wait=True)), always=True)

    def _fetch(self, entries: list[Entry], give_way: Callable[[], bool]) -> bool:
        by_path = {self._urls.raw_path(entry): entry for entry in entries}
        self._busy.update(entry.id for entry in entries)
        requests = [self._request(path, entry) for path, entry in by_path.items()]
        replaced = []
        with closing(self._tree.fetch(requests, self._catch_up)) as answers:
            for fetched in answers:
                entry = by_path[fetched.path]
                if _is_replaced(entry, fetched) and isinstance(self._tree, ChecksPermissions):
                    replaced.append(fetched.path)
                else:
                    self._accept(entry, fetched)
                self._store(list(self._reader.take()))
                if time.monotonic() - self._caught_up > _SECONDS_BETWEEN_WRITES:
                    self._catch_up()
                    if give_way():
                        return False
        for path in replaced:
            self._fetch_replaced(path, by_path[path])
        return True

    def _fetch_replaced(self, path: bytes, entry: Entry) -> None:
        """The entry has the permissions of the version that was listed. This one may be for fewer people."""
        [fetched] = self._tree.fetch([self._request(path, entry)], self._catch_up)
        if not fetched.problem and not self._may_show(path, entry):
            fetched = Fetched(path, problem=reasons.CHANGED_WHILE_READ)
        self._accept(entry, fetched)
        self._store(list(self._reader.take()))

    def _may_show(self, path: bytes, entry: Entry) -> bool:
        assert isinstance(self._tree, ChecksPermissions)
        stored = self._run.catalog.permission_sets.by_id([entry.permission_set]).get(entry.permission_set)
        try:
            return entry.permission_set == ADMINS_ONLY or self._tree.permissions(path) in (None, stored)
        except SourceError:
            return False

    def _request(self, path: bytes, entry: Entry) -> FileRequest:
        limit = self._formats.first_bytes(entry.name, None, entry.size)
        return FileRequest(path, limit, as_listed(entry.modified, entry.version)[0], entry.recheck or None)

    def _fetch_pieces(self) -> None:
        """The further parts that parsers have asked for, such as the tag at the end of a recording."""
        wanting = {self._urls.raw_path(each[0]): each for each in self._wanting}
        self._wanting = []
        requests = [
            FileRequest(path, needs.length, offset=needs.offset) for path, (_, _, needs) in wanting.items()
        ]
        with closing(self._tree.fetch(requests, self._catch_up)) as answers:
            for fetched in answers:
                entry, raw, needs = wanting[fetched.path]
                self._send(entry, with_piece(raw, needs, None if fetched.problem else fetched.data))
                self._store(list(self._reader.take()))

    def _catch_up(self) -> None:
        self._reader.flush()
        self._store(list(self._reader.take()), always=True)
        self._run.tick()
        self._caught_up = time.monotonic()

    def _accept(self, entry: Entry, fetched: Fetched) -> None:
        entry.due, entry.recheck = Due.NOTHING, fetched.recheck
        if fetched.problem:
            entry.reason, entry.recheck = reasons.NOT_FETCHED(cause=fetched.problem).stored, TRY_AGAIN
            self._run.fail(entry.path, fetched.problem)
        if fetched.problem or fetched.unchanged:
            self._unread.append(entry)
        else:
            entry.fetched = time.time()
            if _is_replaced(entry, fetched):
                entry.recheck = TRY_AGAIN  # This is not the file that was listed, which may yet come back.
            size = entry.size if fetched.cut else len(fetched.data)
            encoding = self._run.source.options.encoding
            self._send(entry, Raw(fetched.data, entry.name, size, fetched.cut, encoding=encoding))

    def _send(self, entry: Entry, raw: Raw) -> None:
        self._reader.put((entry, raw if raw.cut else None), raw, len(raw.data))

    def _store(self, outcomes: list[tuple[_Sent, _Outcome]], *, always: bool = False) -> None:
        if not outcomes and not always:
            return
        noted, self._unread = self._unread, []
        changed: list[Entry] = []
        contents, emptied = [], []
        for (entry, raw), outcome in outcomes:
            if isinstance(outcome, Needs) and raw:
                self._wanting.append((entry, raw, outcome))
                continue
            entry.streak = entry.streak + 1 if isinstance(outcome, Failure) else 0
            if isinstance(outcome, Failure):  # The machine may be at fault, and not the file.
                entry.recheck = TRY_AGAIN
            if isinstance(outcome, Content):
                outcome = with_recognised_text(self._run.entries, entry, outcome)
                differs = set_content(entry, outcome, pending_reason(self._run.source.options))
                contents += [(entry.id, outcome)] * differs
            elif isinstance(outcome, Failure) and entry.streak < MAX_QUICK_TRIES:
                differs, entry.reason = False, reasons.UNREADABLE(cause=outcome.reason).stored
                self._run.fail(entry.path, outcome.reason)
            else:
                reason = (READ_PAST_END if isinstance(outcome, Needs) else outcome).reason
                differs = clear_content(entry, State.NAMED, reasons.UNREADABLE(cause=reason).stored)
                emptied.append(entry.id)
                if outcome not in NOTHING_TO_READ:
                    self._run.fail(entry.path, reason)
            (changed if differs else noted).append(entry)
        if changed or noted:
            with self._run.edit() as edit:
                edit.store(contents)
                edit.forget_contents(emptied)
                edit.update(changed)
                edit.note(noted)
        self._busy.difference_update(entry.id for entry in changed + noted)
        report = self._run.report
        report.done += len(changed) + len(noted)
        report.waiting = max(0, report.waiting - len(changed) - len(noted))
