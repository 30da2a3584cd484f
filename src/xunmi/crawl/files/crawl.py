"""One pass over a tree: names first, then removals, then contents.

What remains to be done is marked on the entries themselves, so a killed pass goes on where it was.
"""

import time
from contextlib import closing

from msgspec.structs import replace

from xunmi.catalog.edits import Edit, SourceChanged
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.files.contents import ContentFetch
from xunmi.crawl.files.hidden_moves import follow_renamed_folders, settle_suspects
from xunmi.crawl.files.listings import UrlMapper
from xunmi.crawl.files.reconciler import Reconciler
from xunmi.crawl.files.removals import settle_removals
from xunmi.crawl.rules import MAX_FOLDER_DEPTH
from xunmi.errors import SourceError
from xunmi.extract.formats import BYTE_LIMIT
from xunmi.messages import msg, plural, translatable
from xunmi.model.entry import FOLDER, Due, Entry, State
from xunmi.model.permissions import Root, UnknownAcl
from xunmi.model.units import show_size
from xunmi.sources.tree import ChecksPermissions, FolderRequest, Listing, RemembersRoot, Tree

_FOLDERS_AT_ONCE = 4000
_ITEMS_A_WRITE = 5000
_SECONDS_BETWEEN_WRITES = 0.25


class FileCrawl:
    def __init__(self, run: CrawlRun, tree: Tree) -> None:
        self._run = run
        self._tree = tree
        self._urls = UrlMapper(run.source)
        self._reconciler = Reconciler(run)
        self._change_events = run.catalog.change_events
        self._watched = False
        self._start = tree.open()
        self._start_url = self._urls.folder_url(self._start)

    def crawl(self) -> None:
        run, report = self._run, self._run.report
        self._watched = not run.request.everything and not run.state.unfinished
        root = self._read_root()  # Not in the transaction, which would hold up all writers meanwhile.
        with run.edit() as edit:
            if (root and self._root_has_changed(edit, root)) or run.owes_everything or run.rules_changed:
                self._visit_everything(edit)
                run.note_everything_due(edit)
        while True:
            self._list_folders()
            files, size = run.entries.to_fetch(run.source.id, BYTE_LIMIT)
            if files:
                stage = plural(
                    files,
                    "reading {count:,} file ({size})",
                    "reading {count:,} files ({size})",
                    size=show_size(size),
                )
                report.begin(stage, files)
                run.tick()
                ContentFetch(run, self._tree, self._urls).run(give_way=self._has_change_events)
            if not self._has_change_events():
                break
        with run.edit() as edit:
            run.remember(edit, unfinished=False)

    def _read_root(self) -> Root | None:
        return self._tree.root() if isinstance(self._tree, ChecksPermissions) else None

    def _start_over_if_root_has_changed(self) -> None:
        if isinstance(self._tree, RemembersRoot):
            self._tree.forget_root()
        if (root := self._read_root()) and replace(root, real_path=b"") != self._run.state.root:
            raise SourceChanged(self._run.source.name)

    def _root_has_changed(self, edit: Edit, root: Root) -> bool:
        """Then any entry may be restricted that was not, or the other way round."""
        run, catalog = self._run, self._run.catalog
        before = run.state.root
        if run.source.root.pending and not isinstance(root.acl, UnknownAcl):
            catalog.sources.set_root(run.source.id, root)
        elif root.real_path != run.source.root.real_path:
            catalog.sources.set_root(run.source.id, replace(run.source.root, real_path=root.real_path))
            catalog.nesting.refresh()
        run.remember(edit, root=replace(root, real_path=b""))
        if root.share != before.share or run.source.root.pending:
            catalog.permission_sets.note_change()
        return run.state.root != before

    def _has_change_events(self) -> bool:
        return self._run.source.id in self._change_events.sources()

    def _visit_everything(self, edit: Edit) -> None:
        run = self._run
        self._watched = False
        path = self._reconciler.readable(self._start) or "/"
        start = Entry(0, run.source.id, self._start_url, path, "", FOLDER, State.PASSED)
        if (old := run.catalog.browsing.start_folder(run.source.id)) and old.url != start.url:
            edit.note([replace(old, gone=True)])  # The server spells it otherwise than was expected.
        edit.insert([start])
        edit.visit_folders(forget_digests=run.rules_changed)
        edit.recheck_files(scheduled=run.request.scheduled)
        run.begin_pass(edit)
        run.remember(edit, newest=self._newest())

    def _newest(self) -> int:
        """The highest id from before this listing, which a killed crawl may have begun."""
        run = self._run
        return run.entries.last_id() if run.state.newest is None else run.state.newest

    def _list_folders(self) -> None:
        run, reconciler = self._run, self._reconciler
        run.report.begin(msg("listing"))
        newest = self._newest()
        while True:
            self._take_change_events()
            if folders := run.entries.due(run.source.id, Due.VISIT, _FOLDERS_AT_ONCE):
                self._list(folders)
            elif reconciler.misread_names:
                reconciler.misread_names = False
                with run.edit() as edit:
                    self._visit_everything(edit)
            elif not settle_suspects(run, newest):
                break
        follow_renamed_folders(run, newest)
        settle_removals(run, newest, watched=self._watched)
        if run.state.newest is not None:
            with run.edit() as edit:
                run.remember(edit, newest=None)
        if not self._watched:
            run.catalog.permission_sets.prune()
        problems, reconciler.problems = reconciler.problems, {}
        # A folder that has just been removed could not be listed either, which is no failure.
        for url, folder in run.entries.by_url(run.source.id, list(problems)).items():
            if url == self._start_url and not run.report.added:
                problem = translatable("{address} cannot be listed whole: {cause}.")
                run.report.problem = msg(problem, address=run.source.address, cause=problems[url])
            elif not run.report.held:
                run.fail(folder.path, problems[url])

    def _take_change_events(self) -> None:
        run = self._run
        if not (change_events := self._change_events.read(run.source.id)):
            return
        # A watcher reports new permissions of the root, or of its share, as a change to everything.
        if everything := None in change_events.values():
            self._start_over_if_root_has_changed()
        with run.edit() as edit:
            self._change_events.finish(list(change_events))
            if everything:
                self._visit_everything(edit)
            ids = self._folders_to_list([path for path in change_events.values() if path is not None])
            edit.visit(ids)
            edit.recheck_files(ids)
            run.remember(edit, unfinished=True)

    def _folders_to_list(self, changed: list[bytes]) -> list[int]:
        """A folder that we do not know yet is found by listing the nearest one above it."""
        run, ids = self._run, []
        # Nothing deeper is listed, and each level of a path takes a round below.
        paths = {self._start + b"/".join(path.split(b"/")[: MAX_FOLDER_DEPTH + 1]) for path in changed}
        while paths:
            urls = {path: self._urls.folder_url(path) for path in paths}
            known = run.entries.by_url(run.source.id, list(urls.values()))
            ids += [folder.id for folder in known.values() if self._reconciler.lists(folder)]
            # An agent may spell a name in UTF-8 that its FTP server spells in GBK.
            readable = [self._reconciler.readable(path) for path in paths if not path.isascii()]
            ids += [folder.id for folder in run.entries.folders_at(run.source.id, readable)]
            paths = {p.rpartition(b"/")[0] for p in paths if urls[p] not in known and p != self._start}
        return ids

    def _list(self, folders: list[Entry]) -> None:
        run = self._run
        by_path = {self._urls.raw_path(each): each for each in folders if self._reconciler.lists(each)}
        if len(by_path) < len(folders):
            with run.edit() as edit:
                edit.finish([folder.id for folder in folders if not self._reconciler.lists(folder)])
        batch: list[tuple[int, Listing]] = []
        items, written = 0, time.monotonic()

        def write() -> None:
            nonlocal items, written
            if batch:
                self._reconciler.apply(batch)
                run.report.done += len(batch)
                run.report.waiting = run.entries.count_due(run.source.id, Due.VISIT)
                batch.clear()
            items, written = 0, time.monotonic()
            run.tick()

        requests = [FolderRequest(path, folder.version) for path, folder in by_path.items()]
        try:
            with closing(self._tree.list(requests, write)) as listings:
                for listing in listings:
                    batch.append((by_path[listing.path].id, listing))
                    items += len(listing.items)
                    if items >= _ITEMS_A_WRITE or time.monotonic() - written > _SECONDS_BETWEEN_WRITES:
                        write()
        except SourceError:
            write()
            raise
        write()
