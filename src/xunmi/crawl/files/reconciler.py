"""Compares listings with the catalog: the one place where a tree's additions and changes are found.

What a complete listing lacks is only marked as gone here. `removals` decides about it when the pass ends.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from xunmi.catalog.edits import Edit
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.files.contents import TRY_AGAIN, put_off
from xunmi.crawl.files.hidden_moves import set_aside_suspects
from xunmi.crawl.files.listings import UrlMapper, as_listed, is_same, time_and_clock
from xunmi.crawl.reading import clear_content, was_looked_at
from xunmi.crawl.rules import FileFilter
from xunmi.model import reasons
from xunmi.model.entry import FOLDER, Due, Entry, Role, State
from xunmi.model.filetypes import type_of
from xunmi.model.names import NameReader
from xunmi.model.permissions import ADMINS_ONLY, UNRESTRICTED, PermissionSet
from xunmi.model.source import Kind
from xunmi.model.urls import quote_path
from xunmi.sources.tree import Item, Listing


def _listed_facts(entry: Entry) -> tuple[int | None, float | None, int, bool]:
    """What is kept up to date of an entry that is hidden, or may be."""
    return entry.size, entry.modified, entry.permission_set, entry.gone


class Reconciler:
    def __init__(self, run: CrawlRun) -> None:
        self._run = run
        self._filter = FileFilter(run.source.options, run.plugins)
        self._urls = UrlMapper(run.source)
        encoding = "utf-8" if run.source.kind == Kind.SMB else run.source.options.encoding
        self._names = NameReader(encoding, run.state.names)
        self._has_read_names = run.state.revision >= 0
        self._parsers_changed = run.plugins_changed
        self.misread_names = False
        """Later names have shown that earlier ones were read in the wrong encoding."""
        self.problems: dict[str, str] = {}
        """For each folder that could not be listed whole, by address: why."""
        self._set_ids: dict[PermissionSet, int] = {}
        self._new: list[Entry] = []
        self._changed: dict[int, Entry] = {}
        self._noted: dict[int, Entry] = {}
        self._pruned: tuple[str, ...] = ()

    def readable(self, path: bytes) -> str:
        return path.decode() if path.isascii() else "/".join(map(self._names.read, path.split(b"/")))

    def lists(self, folder: Entry) -> bool:
        """A hidden folder is listed unless it would be skipped anyway."""
        if folder.reason != reasons.TAKEN_DOWN.stored:
            return folder.state != State.SKIPPED
        return self._filter.folder(folder)[0] != State.SKIPPED

    def apply(self, listings: Sequence[tuple[int, Listing]]) -> None:
        """Each listing comes with the id of its folder."""
        run = self._run
        with run.edit() as edit:
            self._learn_names(edit, listings)
            sets = (item.permissions for _, listing in listings for item in listing.items if item.permissions)
            self._set_ids = run.catalog.permission_sets.add(sets)
            folders = {entry.id: entry for entry in run.entries.by_id([id for id, _ in listings])}
            known: dict[int | None, dict[str, Entry]] = defaultdict(dict)
            for entry in run.entries.in_folders([id for id, listing in listings if not listing.unchanged]):
                known[entry.folder_id][entry.url] = folders.get(entry.id, entry)
            untouched = []
            # Parents go first: what they say of a folder may void that folder's own listing,
            # also one that comes in a later batch.
            for id, listing in sorted(listings, key=lambda pair: len(pair[1].path)):
                folder = folders.get(id)
                if folder is None or not self.lists(folder) or folder.url.startswith(self._pruned):
                    continue
                if not listing.unchanged:
                    self._compare(edit, folder, listing, known[id])
                elif folder.version == listing.digest:
                    untouched.append(id)
            set_aside_suspects(run, self._new)
            edit.insert(self._new)
            edit.update(list(self._changed.values()))
            edit.note([entry for id, entry in self._noted.items() if id not in self._changed])
            edit.finish(untouched)
        states = [entry.state for entry in self._new]  # What is hidden has lost its state on the way in.
        run.report.added += states.count(State.NAMED)
        run.report.skipped += states.count(State.SKIPPED)
        self._new, self._changed, self._noted, self._pruned = [], {}, {}, ()

    def _learn_names(self, edit: Edit, listings: Sequence[tuple[int, Listing]]) -> None:
        foreign = [item.name for _, listing in listings for item in listing.items if not item.name.isascii()]
        if foreign:
            verdict = self._names.verdict
            self._names.learn(foreign)
            self._run.remember(edit, names=self._names.sample)
            if self._has_read_names and verdict != self._names.verdict:
                self.misread_names = True
                self._run.remember(edit, revision=-1)
            self._has_read_names = True

    def _compare(self, edit: Edit, folder: Entry, listing: Listing, known: dict[str, Entry]) -> None:
        path = self.readable(listing.path)
        seen = set()
        for item in listing.items:
            entry = self._entry(folder, path, item)
            if entry.url in seen:
                continue
            seen.add(entry.url)
            if not (old := known.get(entry.url)):
                self._new.append(entry)
            elif old.reason not in (reasons.TAKEN_DOWN.stored, reasons.MAY_BE_HIDDEN.stored):
                self._revise(edit, old, entry)
            elif _listed_facts(old) != _listed_facts(entry):
                old.size, old.modified, old.permission_set, old.gone = _listed_facts(entry)
                self._noted[old.id] = old
        if listing.problem:
            self.problems[folder.url] = listing.problem
            folder.reason = reasons.INCOMPLETE_LISTING(cause=listing.problem).stored
        else:
            self.problems.pop(folder.url, None)
            if reasons.INCOMPLETE_LISTING.matches(folder.reason):
                folder.reason = None
            for url in known.keys() - seen:
                known[url].gone = True
                put_off(known[url])
                self._noted[known[url].id] = known[url]
        folder.version, folder.due = listing.digest, Due.NOTHING
        self._noted[folder.id] = folder

    def _entry(self, folder: Entry, folder_path: str, item: Item) -> Entry:
        """The entry as it would be if it were new."""
        name = self._names.read(item.name)
        path, url = f"{folder_path}/{name}", folder.url + quote_path(item.name)
        modified, clock = time_and_clock(item)
        entry = Entry(0, folder.source_id, url, path, name, modified=modified, folder_id=folder.id)
        entry.depth = entry.turn = folder.depth + 1
        if item.is_folder:
            entry.type, entry.url = FOLDER, url + "/"
            entry.role = Role.MOUNT_POINT if item.is_mount else Role.PAGE
        else:
            entry.type, entry.size, entry.version = type_of(name), item.size, clock
        if item.target:
            entry.role, entry.referrer = Role.LINK, self._urls.folder_url(item.target).rstrip("/")
        if item.permissions:
            entry.permission_set = self._set_ids[item.permissions]
        elif item.owner_only or folder.permission_set:
            entry.permission_set = ADMINS_ONLY
        self._filter.apply(entry)
        if item.skipped and entry.state != State.SKIPPED:
            entry.state, entry.reason, entry.due = State.SKIPPED, item.skipped, Due.NOTHING
        elif item.offline and (entry.due == Due.FETCH or entry.reason in reasons.OCR_PENDING):
            entry.reason, entry.due = reasons.OFFLINE.stored, Due.NOTHING
        return entry

    def _revise(self, edit: Edit, entry: Entry, now: Entry) -> None:
        before = replace(entry)
        entry.path, entry.name, entry.gone = now.path, now.name, False
        entry.permission_set, entry.referrer = now.permission_set, now.referrer
        # A mount point is needed most when nothing is mounted on it.
        entry.role = entry.role if entry.role == Role.MOUNT_POINT else now.role
        if entry.type == FOLDER:
            self._revise_folder(edit, entry, before, now)
        else:
            self._revise_file(edit, entry, before, now)
        if entry != before:
            report = self._run.report
            self._changed[entry.id] = entry
            report.added += entry.searchable and not before.searchable
            report.removed += before.searchable and not entry.searchable

    def _revise_folder(self, edit: Edit, entry: Entry, before: Entry, now: Entry) -> None:
        entry.modified = now.modified
        if entry.state != now.state or now.state == State.SKIPPED:
            entry.state, entry.reason, entry.due, entry.version = now.state, now.reason, now.due, None
        if now.state == State.SKIPPED != before.state:
            self._run.report.removed += edit.delete_under(entry)
            self._pruned += (entry.url,)
        elif now.state != State.SKIPPED and entry.permission_set != before.permission_set:
            entry.due, entry.version = Due.VISIT, None
            # At once and at every depth: the folder may no longer let us list it.
            if entry.permission_set and before.permission_set != ADMINS_ONLY:
                edit.restrict_under(entry)
                self._pruned += (entry.url,)
        elif now.state != State.SKIPPED and (before.gone or entry.modified != before.modified):
            entry.due = Due.VISIT  # It may be another folder under the old name.

    def _revise_file(self, edit: Edit, entry: Entry, before: Entry, now: Entry) -> None:
        edited = not is_same(entry, now.size, now.modified, now.version or "")
        if edited:
            entry.size, entry.modified, entry.version = now.size, now.modified, now.version
            self._run.report.updated += entry.searchable and now.searchable
        elif as_listed(entry.modified, entry.version) == as_listed(now.modified, now.version):
            entry.modified, entry.version = now.modified, now.version  # Our own zone may have changed.
        is_outdated = edited or before.gone or before.due == Due.FETCH or before.recheck == TRY_AGAIN
        if is_outdated and before.permission_set not in (UNRESTRICTED, now.permission_set):
            # Those who may read the new version may never have been allowed to read the old one.
            clear_content(entry, now.state, now.reason)
            edit.forget_contents([entry.id])
            entry.due, entry.recheck, entry.streak = now.due, None, 0
            return
        has_failed = reasons.UNREADABLE.matches(entry.reason) or reasons.NOT_FETCHED.matches(entry.reason)
        is_up_to_date = before.state == State.READ and not before.due and not edited
        if now.reason == reasons.OFFLINE.stored and is_up_to_date:
            return  # The text that was read before it went offline is still its text.
        if now.reason in reasons.OCR_PENDING and not edited and was_looked_at(entry):
            entry.due, entry.recheck = Due.NOTHING, None
        elif now.due == Due.NOTHING:
            if clear_content(entry, now.state, now.reason):
                edit.forget_contents([entry.id])
            entry.due, entry.recheck = Due.NOTHING, None
        elif before.state != State.READ and not has_failed:
            entry.state, entry.reason, entry.due = now.state, now.reason, now.due
        elif edited or before.gone or self._parsers_changed:
            # The old text stays until the new one is in.
            entry.due, entry.recheck, entry.streak = Due.FETCH, None, 0
