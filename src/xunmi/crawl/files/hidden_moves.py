"""Hiding follows a file or a folder that is moved or renamed.

A new entry that has the name, or the size and the time, of a hidden one is kept from view from the start.
Once everything is listed, it is hidden if that one has left its place, and let in otherwise.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from xunmi.catalog.edits import Edit
from xunmi.catalog.hidden import HiddenFile, name_of
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.files.removals import MIN_RENAMED_SIZE, find_moves
from xunmi.crawl.rules import FileFilter
from xunmi.model import reasons
from xunmi.model.entry import FOLDER, Due, Entry, State
from xunmi.model.urls import place_of
from xunmi.model.users import ADMINISTRATOR, Actor

_ALL = 1 << 62
_CRAWLER = Actor(ADMINISTRATOR, "crawler")


def set_aside_suspects(run: CrawlRun, new: Sequence[Entry]) -> None:
    hidden = run.catalog.hidden
    if new and (names := hidden.addresses().names):
        # Many folders have the same time to the minute. Such a one is known by the files in it.
        alike = hidden.files.like([entry for entry in new if entry.type != FOLDER or _is_exact(entry)])
        for entry in new:
            if entry.state != State.SKIPPED and (entry.url in alike or name_of(entry.url) in names):
                entry.state, entry.due = State.SKIPPED, Due.NOTHING
                entry.reason = reasons.MAY_BE_HIDDEN.stored


def settle_suspects(run: CrawlRun, newer_than: int) -> bool:
    """Whether there were any. A folder that is let in has yet to be listed."""
    if not run.entries.with_reason(run.source.id, reasons.MAY_BE_HIDDEN.stored, 0, 1):
        return False
    file_filter = FileFilter(run.source.options, run.plugins)
    with run.edit() as edit:
        suspects = run.entries.with_reason(run.source.id, reasons.MAY_BE_HIDDEN.stored, 0, _ALL)
        _MoveFinder(run, edit, newer_than).follow(suspects)
        for entry in suspects:
            file_filter.apply(entry)
        edit.update(suspects)  # Those that are hidden by now are blanked on the way in.
    let_in = sum(entry.searchable for entry in suspects)
    run.report.added += let_in
    run.report.skipped -= min(run.report.skipped, let_in)
    return True


def follow_renamed_folders(run: CrawlRun, newer_than: int) -> None:
    """A hidden folder whose files were all edited as well is known by their names alone."""
    hidden, entries = run.catalog.hidden, run.entries
    places = hidden.addresses().places
    left = [e for e in entries.gone(run.source.id) if e.type == FOLDER and place_of(e.url) in places]
    if not left:
        return
    added = {entry.id: entry for entry in entries.added_since(run.source.id, newer_than)}
    for old in left:
        names = {child.name for child in entries.in_folders([old.id])}
        shared = Counter(e.folder_id for e in added.values() if e.name in names and e.folder_id in added)
        for id, count in shared.most_common(1):
            if (new := added[id or 0]).searchable and 2 * count > len(names):
                with run.edit() as edit:
                    _hide_at(run, new, place_of(old.url))
                    edit.update([new, *entries.under(new)])


def _hide_at(run: CrawlRun, new: Entry, moved_from: str) -> None:
    run.catalog.hidden.add([new.url], subtree=new.type == FOLDER, moved_from=moved_from)
    run.catalog.audit.note(_CRAWLER, "hide", new.url)


def _is_exact(entry: Entry) -> bool:
    return bool((entry.modified or 0) % 1)


def _difference_in_size(old: Entry, new: Entry) -> int:
    return abs((old.size or 0) - (new.size or 0))


class _MoveFinder:
    def __init__(self, run: CrawlRun, edit: Edit, newer_than: int) -> None:
        self._run = run
        self._edit = edit
        self._newer_than = newer_than
        self._hidden = run.catalog.hidden
        self._addresses = self._hidden.addresses()
        self._leaving = run.entries.vanished(run.source.id)
        self._found: set[str] = set()
        """The old addresses of what has been found again."""
        self._folders: tuple[str, ...] = ()
        """The new addresses of the folders among those."""

    def follow(self, suspects: Sequence[Entry]) -> None:
        """The surest evidence goes first: name, size and time; then size and time; then the name."""
        olds = [e for e in self._leaving.values() if e.searchable or e.reason == reasons.TAKEN_DOWN.stored]
        explained = {new.id for old, new in find_moves(olds, list(suspects)) if old.searchable}
        suspects = [entry for entry in suspects if entry.id not in explained | self._leaving.keys()]
        alike = self._hidden.files.like(suspects)
        pairs = [(file, entry) for entry in suspects for file in alike.get(entry.url, ())]
        known = self._run.entries.by_url(self._run.source.id, list({file.url for file, _ in pairs}))
        for same_name in (True, False):
            taken = set(self._found)
            for file, entry in pairs:
                fits = (name_of(file.url) == name_of(entry.url)) == same_name and file.url not in taken
                if fits and self._has_moved(file, known.get(file.url), entry, same_name=same_name):
                    self._hide(file.url, entry, file)
        left = [e for e in olds if place_of(e.url) in self._addresses.places and e.url not in self._found]
        namesakes: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in suspects:
            namesakes[name_of(entry.url), entry.type].append(entry)
        for old in left:
            # One file has moved at most. Of several folders, the right one is told by what it holds.
            news = namesakes[name_of(old.url), old.type]
            if len(news) == 1 or (news and old.type != FOLDER):
                self._hide(old.url, min(news, key=partial(_difference_in_size, old)))

    def _has_moved(self, file: HiddenFile, old: Entry | None, new: Entry, *, same_name: bool) -> bool:
        """`old` is what this source has at the hidden address."""
        if old and old.id in self._leaving:
            return True
        if old and not file.fits(old):  # An editor may have renamed it aside, as a.txt to a.bak.
            return _is_exact(new) or old.name.partition(".")[0] == new.name.partition(".")[0]
        if not old and (new.size or 0) >= MIN_RENAMED_SIZE and (new.modified or 0) % 60:
            return True  # FTP gives no more than seconds, which tell a file of this size.
        # The folder that it has left may not have been listed in this pass.
        is_unseen = old is None or place_of(file.url) not in self._addresses.places
        return is_unseen and (same_name or (_is_exact(new) and new.type != FOLDER))

    def _hide(self, old_url: str, new: Entry, file: HiddenFile | None = None) -> None:
        self._found.add(old_url)
        if new.url.startswith(self._folders):
            return
        place = self._addresses.hidden_by(old_url)
        old_url, new = self._whole_folder(place, old_url, new) or (old_url, new)
        _hide_at(self._run, new, place)
        if new.type == FOLDER:
            self._found.add(old_url)
            self._folders += (new.url,)
            self._hidden.files.move_folder(old_url, new.url)
            self._edit.update([new, *self._run.entries.under(new)])
        elif file:
            self._hidden.files.forget([file])

    def _whole_folder(self, place: str, old_url: str, new: Entry) -> tuple[str, Entry] | None:
        """The hidden folder's old address and its new entry, if `new` has moved as a part of it."""
        inside = place_of(old_url).removeprefix(place)
        if not inside or not place_of(new.url).endswith(inside):
            return None
        levels = inside.count("/")
        old_top, new_top = (url.rstrip("/").rsplit("/", levels)[0] + "/" for url in (old_url, new.url))
        known = self._run.entries.by_url(self._run.source.id, [old_top, new_top])
        has_left = old_top not in known or known[old_top].id in self._leaving
        is_new = new_top in known and known[new_top].id > self._newer_than and known[new_top].folder_id
        return (old_top, known[new_top]) if has_left and is_new else None
