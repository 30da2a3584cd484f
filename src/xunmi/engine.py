"""`Engine` opens a home. It is the Python API, and gives the other fronts their way to the services."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar, Unpack

from msgspec.structs import replace

from xunmi.catalog.site_data import WordList
from xunmi.errors import DiskFull, IndexDamaged
from xunmi.model.content import Record
from xunmi.model.pins import PinSummary
from xunmi.model.results import Folder, Mode, Order, Results, Sort, Text
from xunmi.model.source import Kind, Source, SourceSummary
from xunmi.model.status import HideResult, Progress, Report, unwatched
from xunmi.model.users import ADMINISTRATOR, COMMAND_LINE, Actor, Viewer
from xunmi.plugins import PluginSummary
from xunmi.services import Context, browsing, search
from xunmi.services.components import Components
from xunmi.services.source_options import SourceChanges
from xunmi.settings import Settings

# The other services are imported when they are used, so that a command starts quickly.
if TYPE_CHECKING:
    from xunmi.auth import Authenticator
    from xunmi.search.analyze import Analysis
    from xunmi.services.backups import Backup
    from xunmi.services.doctor import DoctorReport
    from xunmi.services.providers import Providers
    from xunmi.services.semantic import Semantic
    from xunmi.services.tracing import Trace
    from xunmi.services.users import Users

_T = TypeVar("_T")


class Engine:
    """One home. Any number of engines, commands and servers may use the same home at once.

    `home` defaults to `XUNMI_HOME`, then to the platform's data folder. Problems raise `XunmiError`.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self._components = Components(home)
        self._admin = self.context()
        self._caught_up = False
        self.home = self._components.home

    @property
    def settings(self) -> Settings:
        return self._components.settings

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._components.close()

    def context(self, actor: Actor = COMMAND_LINE) -> Context:
        """The first argument of every service."""
        return Context(self._components, actor)

    @property
    def authenticator(self) -> "Authenticator":
        return self._components.authenticator

    def add(self, source: str | os.PathLike[str], **choices: Unpack[SourceChanges]) -> Source:
        """Add a source, or update the one with that name, or with that address and login."""
        from xunmi.services import sources

        self._caught_up = False  # What lies inside it in other sources has to be indexed again.
        return sources.add(self._admin, os.fspath(source), choices)

    def sources(self) -> list[SourceSummary]:
        from xunmi.services import sources

        return [sources.summarize(self._admin, source) for source in sources.all_sources(self._admin)]

    def remove(self, name: str) -> int:
        """Remove a source with its entries, and return how many of those could be found."""
        from xunmi.services import sources

        with self._components.indexing():
            return sources.remove(self._admin, name)

    def token(self, name: str) -> str:
        """A new token for the source's agent. The one before it stops working."""
        from xunmi.services import crawling, sources

        return crawling.issue_token(self._admin, sources.named(self._admin, name))

    def crawl(
        self,
        *sources: str | os.PathLike[str] | Source,
        accept_removals: bool = False,
        wait: bool = True,
        progress: Progress = unwatched,
    ) -> list[Report]:
        """Visit everything in these sources, or in all, and return once it can be found.

        A new address is added. A source that cannot be read raises nothing: its report has the `problem`.
        Raises `HomeError` before the disk is full. `wait=False` leaves the background tasks to `serve`.
        """
        from xunmi.services import crawling

        chosen = [each if isinstance(each, Source) else os.fspath(each) for each in sources]
        return crawling.crawl(self._admin, chosen, progress, accept_removals=accept_removals, wait=wait)

    def search(
        self,
        query: str,
        *,
        mode: Mode = "smart",
        sort: Sort = "relevance",
        offset: int = 0,
        limit: int = 10,
        source: str | None = None,
        folder: str | None = None,
        type: str | None = None,
        year: int | None = None,
        facets: bool = False,
        group: bool = False,
        explain: bool = False,
        viewer: Viewer = ADMINISTRATOR,
    ) -> Results:
        """Raises `QueryError` for a query that is wrong."""
        within = search.filters(source, type, folder, year)
        request = search.Request(
            query, mode, sort, offset, limit, facets, group, explain, within, repeat_pinned=True
        )
        results = self._answer(lambda: search.search(self.context(Actor(viewer)), request))
        return results if self._caught_up else replace(results, incomplete=True)

    def similar(
        self,
        entry_id: int,
        *,
        source: str | None = None,
        folder: str | None = None,
        type: str | None = None,
        year: int | None = None,
        viewer: Viewer = ADMINISTRATOR,
    ) -> Results:
        """The entries that are closest in meaning to the one with this `Hit.id`."""
        within = search.filters(source, type, folder, year)
        return self._answer(lambda: search.similar(self.context(Actor(viewer)), entry_id, within)[1])

    def suggest(
        self,
        query: str,
        *,
        source: str | None = None,
        folder: str | None = None,
        type: str | None = None,
        year: int | None = None,
        viewer: Viewer = ADMINISTRATOR,
    ) -> list[str]:
        """Ways to complete what has been typed so far."""
        within = search.filters(source, type, folder, year)
        return self._answer(lambda: search.suggest(self.context(Actor(viewer)), query, within))

    def text(
        self, id: int, *, page: int | None = None, part: int | None = None, viewer: Viewer = ADMINISTRATOR
    ) -> Text:
        """The stored text of the hit with this id: all of it, one page, or one part of a page."""
        from xunmi.services.texts import read

        return self._answer(lambda: read(self.context(Actor(viewer)), id, page, part, audited=False))

    def analyze(self, text: str) -> "Analysis":
        return search.analyze(self._admin, text)

    def browse(
        self,
        source: str,
        path: str = "/",
        *,
        order: Order = "name",
        offset: int = 0,
        limit: int = 1000,
        viewer: Viewer = ADMINISTRATOR,
    ) -> Folder:
        return browsing.browse(self.context(Actor(viewer)), source, path, order, offset, limit)

    def why(self, address: str, *, as_user: str | None = None) -> "Trace":
        """Whether a web address or a file is indexed and, if not, what stopped it.

        With `as_user`, also the rule that lets that user find it or keeps them out. That is audited.
        """
        from xunmi.services.tracing import trace

        return trace(self._admin, address, as_user)

    def hide(self, address: str, *, copies: bool = False) -> HideResult:
        """Take an entry or a folder out of every route, erase its text, and keep it out.

        It is out of sight at once; erasing takes as long as `reindex`. `copies` hides identical ones too.
        """
        from xunmi.services.hiding import ERASURE, hide

        with self._components.indexing() as follower:
            result = hide(self._admin, address, copies=copies)
            ERASURE.run(self._components, follower, at_once=True)
        return result

    def unhide(self, address: str) -> None:
        """The next crawl or import brings it back."""
        from xunmi.services.hiding import unhide

        unhide(self._admin, address)

    def import_file(
        self,
        file: str | os.PathLike[str],
        *,
        name: str | None = None,
        audience: str | None = None,
        wait: bool = True,
        progress: Progress = unwatched,
    ) -> Report:
        """Load JSON Lines or CSV into the source `name`, or the file's own. Returns once all can be found.

        `wait=False` leaves the background tasks to `serve`.
        """
        from xunmi.services import sources
        from xunmi.services.task_runner import finish_tasks
        from xunmi.services.transfer import import_file

        report = import_file(self._admin, Path(file), name, audience, progress)
        if wait:
            imported = [each.id for each in sources.all_sources(self._admin) if each.kind == Kind.IMPORT]
            finish_tasks(self._components, imported, progress)
        return report

    def export(self, name: str | None = None) -> Iterator[Record]:
        """Every entry of one source, or of all, that can be found."""
        from xunmi.services.transfer import export

        return export(self._admin, name)

    def words(
        self, kind: WordList, *, add: Iterable[str] = (), remove: Iterable[str] = ()
    ) -> tuple[str, ...]:
        """Change the dictionary (a word a line) or the synonyms (a group a line); return its lines."""
        from xunmi.services import words

        added, removed = ([lines] if isinstance(lines, str) else list(lines) for lines in (add, remove))
        if added or removed:
            with self._components.indexing():
                words.change(self._admin, kind, added, removed)
        return words.listed(self._admin, kind)

    def pin(
        self,
        words: str | Iterable[str],
        address: str | os.PathLike[str],
        *,
        title: str | None = None,
        description: str = "",
        audience: str | None = None,
        replace: int = 0,
    ) -> PinSummary:
        """Put an indexed document first for these words or, with a `title`, a link.

        Commas part alternatives. `audience` is a link's, and `replace` the id of a pin to change.
        """
        from xunmi.services.pins import PinChanges, save

        lines = [words] if isinstance(words, str) else list(words)
        return save(self._admin, PinChanges(lines, os.fspath(address), title, description, audience), replace)

    def pins(self) -> list[PinSummary]:
        from xunmi.services.pins import listed

        return listed(self._admin)

    def unpin(self, id: int) -> None:
        from xunmi.services.pins import remove

        remove(self._admin, id)

    @property
    def users(self) -> "Users":
        from xunmi.services.users import manage

        return manage(self._admin)

    @property
    def providers(self) -> "Providers":
        from xunmi.services.providers import manage

        return manage(self._admin)

    @property
    def semantic(self) -> "Semantic":
        """Search by meaning: `enable`, `status` and `disable`."""
        from xunmi.services.semantic import Semantic

        return Semantic(self._admin)

    def viewer(self, name: str, purpose: str = "") -> Viewer:
        """What a user is once signed in on the inside network, for `search` and `browse`. It is audited."""
        from xunmi.services.viewing import as_user

        return as_user(self._admin, name, purpose).viewer

    def plugins(self, *, clear_failures: bool = False) -> list[PluginSummary]:
        if clear_failures:
            self._components.plugins.clear_problems()
        return self._components.plugins.summaries()

    def reindex(self, *, progress: Progress = unwatched) -> Report:
        """Build the index anew from the catalog. Searches go on meanwhile, on the old one."""
        from xunmi.services.doctor import reindex

        return reindex(self._admin, progress)

    def doctor(self, *, progress: Progress = unwatched) -> "DoctorReport":
        """Check the catalog, the stored passwords, the disk and the index, and repair what can be."""
        from xunmi.services.doctor import examine

        return examine(self._admin, progress)

    def backup(self, file: str | os.PathLike[str]) -> "Backup":
        """Copy all that cannot be rebuilt into one private file, the key to the stored passwords too."""
        from xunmi.services.backups import create

        return create(self._admin, Path(file))

    def prepare_to_serve(self) -> None:
        """Before HTTP workers start: they search the index, but never make or repair it."""
        self._components.repair_index()

    def run_scheduler(
        self,
        at_once: Iterable[Source],
        progress: Progress,
        finished: Callable[[Report, bool], None],
        keep_going: Callable[[], bool],
    ) -> None:
        """Do the background work of `serve`. The arguments are those of `scheduler.Scheduler`."""
        from xunmi.scheduler import Scheduler
        from xunmi.scheduler.upkeep import upkeep

        scheduler = Scheduler(self._components, progress, finished)
        with upkeep(self._components):
            scheduler.run([source.id for source in at_once], keep_going)

    def _answer(self, ask: Callable[[], _T]) -> _T:
        """From an index that has been brought up to date, and rebuilt if it turns out to be damaged."""
        if not self._caught_up:
            with suppress(DiskFull):  # What the index has can be found all the same.
                self._components.catch_up()
                self._caught_up = True
        try:
            return ask()
        except IndexDamaged:
            self._components.settle()
            return ask()
