"""The index in a folder of the home, on Tantivy."""

import math
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import tantivy

from xunmi.errors import IndexDamaged, Unreachable, disk_full
from xunmi.index import MAX_COUNTED_VALUES, Counts, Matches, Reader, Writer
from xunmi.index import fields as f
from xunmi.index.embedded.permissions import MAX_WORK_TRIED, split_filter
from xunmi.index.embedded.queries import Translation, integers, known_in
from xunmi.index.embedded.ranking import View, search
from xunmi.index.embedded.schema import SCHEMA
from xunmi.index.embedded.segments import COMMIT_FILE, LOST, Files, Segment, segments_in, worn_entries
from xunmi.index.embedded.writer import TantivyWriter, error_number
from xunmi.index.plan import Plan
from xunmi.index.repair import index_folder
from xunmi.index.tags import ORDINARY
from xunmi.messages import known, msg
from xunmi.model.results import Sort

_P = ParamSpec("_P")
_T = TypeVar("_T")
_STAMP = "stamp"
# A query or a full disk that makes Tantivy fail must not have all files read again at each try.
_SECONDS_OF_TRUST = 60.0


def _is_tantivys(error: BaseException) -> bool:
    """Its panics are not Exceptions, and their class cannot be imported."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"


def _damaged(flaw: object) -> IndexDamaged:
    return IndexDamaged(
        msg("The index is damaged or gone ({flaw}). It is being rebuilt from the catalog.", flaw=flaw)
    )


def _check_cause(error: BaseException) -> None:
    """Raises for what says nothing about the index, such as too many open files."""
    number = error.errno if isinstance(error, OSError) else error_number(error)
    if number and number not in LOST:
        raise Unreachable(
            msg("The index cannot be read now: {cause}.", cause=known(os.strerror(number)))
        ) from None


def _reporting_damage(
    method: Callable[Concatenate["TantivyIndex", _P], _T],
) -> Callable[Concatenate["TantivyIndex", _P], _T]:
    @wraps(method)
    def reporting(index: "TantivyIndex", /, *arguments: _P.args, **options: _P.kwargs) -> _T:
        try:
            return method(index, *arguments, **options)
        except BaseException as error:
            if _is_tantivys(error) and (flaw := index._replaced() or index.verify()):
                raise _damaged(flaw) from None
            raise

    return reporting


class TantivyIndex:
    """Whichever process finds damage deletes the stamp, and the one that indexes then starts anew."""

    def __init__(self, home: Path, cores: int) -> None:
        self._home = home
        self._folder = index_folder(home)
        self._commit_file = str(self._folder / COMMIT_FILE)
        self._files = Files(self._folder)
        self._cores = cores
        self._opening = threading.Lock()
        self._view: View | None = None
        self._index: tantivy.Index | None = None
        self._trusted_until = -math.inf

    def stamp(self) -> int | None:
        # The files first: to read a mapped one past its new end would kill the process.
        if (stamp := self._written_stamp()) is None or self._unstamp_if_damaged(thorough=False):
            return None
        try:
            self._current()
        except IndexDamaged:
            return None
        return stamp

    def verify(self, *, afresh: bool = False) -> str | None:
        thorough = afresh or time.monotonic() > self._trusted_until
        if not (flaw := self._unstamp_if_damaged(thorough=thorough)) and thorough:
            self._trusted_until = time.monotonic() + _SECONDS_OF_TRUST
        return flaw

    def create(self, stamp: int) -> None:
        with self._opening:
            self.close()
            try:
                (self._folder / _STAMP).unlink(missing_ok=True)
                shutil.rmtree(self._folder.parent, ignore_errors=True)
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                tantivy.Index(SCHEMA, str(self._folder), reuse=False)
                (self._folder / _STAMP).write_text(str(stamp))
            except (OSError, ValueError) as error:
                raise disk_full(self._home, error) from None

    def close(self) -> None:
        self._index = self._view = None

    def reader(self) -> Reader:
        """Nothing here waits for a server, so requests need not be told apart."""
        return self

    @_reporting_damage
    def search(self, plan: Plan, limit: int, offset: int = 0, sort: Sort | None = "relevance") -> Matches:
        return search(self._current(), plan, limit, offset, sort)[0]

    @_reporting_damage
    def identities(self, plan: Plan, limit: int, sort: Sort) -> tuple[Matches, list[int]]:
        matches, places = search(view := self._current(), plan, limit, 0, sort)
        return matches, integers(view.searcher, f.IDENTITY, places)

    @_reporting_damage
    def count_by(self, plan: Plan, fields: Sequence[str]) -> Counts:
        _, searcher, known_terms, *_ = self._current()
        (plan, sets), translation = split_filter(plan), Translation(searcher, known_terms)
        if (query := translation.of(plan)) is None:
            return Counts([{} for _ in fields])
        if sets:
            is_cheap = translation.work <= MAX_WORK_TRIED
            query = sets.applied_to_few(searcher, query) if is_cheap else sets.applied(query)
        wanted = {field: {"terms": {"field": field, "size": MAX_COUNTED_VALUES}} for field in fields}
        found = searcher.aggregate(query, wanted)
        return Counts([{b["key"]: b["doc_count"] for b in found[field]["buckets"]} for field in fields])

    def worn(self) -> Iterator[list[int]]:
        return worn_entries(*self._with_segments())

    def writer(self) -> Writer:
        # Tantivy deletes only the files that it knew of on opening, and other processes have written since.
        index = tantivy.Index.open(str(self._folder))
        index.config_reader("manual")
        return TantivyWriter(index, self._current().searcher, self._cores)

    def _written_stamp(self) -> int | None:
        try:
            return int((self._folder / _STAMP).read_bytes())
        except (OSError, ValueError) as error:
            _check_cause(error)
            return None

    def _replaced(self) -> str | None:
        """Since the last search began."""
        view = self._view
        return None if view and view.stamp == self._written_stamp() else msg("it has been given up")

    def _unstamp_if_damaged(self, *, thorough: bool) -> str | None:
        stamp = self._written_stamp()
        flaw = self._files.flaw(thorough=thorough) or (self._miscount() if thorough else None)
        if flaw and stamp == self._written_stamp():
            with suppress(OSError):
                (self._folder / _STAMP).unlink()
        return flaw

    def _miscount(self) -> str | None:
        """The list of segments has no checksum. But every entry has one type."""
        with suppress(IndexDamaged):  # Then it has no stamp either.
            searcher, segments = self._with_segments()
            if _count_typed(searcher) != sum(segment.max_doc for segment in segments):
                return msg("{file}: its counts are wrong", file=COMMIT_FILE)
        return None

    def _with_segments(self) -> tuple[tantivy.Searcher, list[Segment]]:
        while True:
            view = self._current()
            description = Path(self._commit_file).read_bytes()
            if self._current() is view:  # A merge may have ended in between.
                return view.searcher, segments_in(description)

    def _current(self) -> View:
        """Tantivy's own polling would notice a commit up to half a second late."""
        try:
            status = os.stat(self._commit_file)
            commit = (status.st_ino, status.st_mtime_ns, status.st_size)
            if (view := self._view) and view.commit == commit:
                return view
            with self._opening:
                if (index := self._index) is None:
                    index = tantivy.Index.open(str(self._folder))
                    if index.schema != SCHEMA:
                        raise ValueError(msg("it has other fields"))
                    index.config_reader("manual")
                index.reload()
                searcher = index.searcher()
                all_ordinary = searcher.doc_freq(f.TAGS, ORDINARY) == _count_typed(searcher)
                view = View(commit, searcher, known_in(searcher), self._written_stamp(), all_ordinary)
                self._index, self._view = index, view
            return view
        except BaseException as error:
            if not isinstance(error, OSError) and not _is_tantivys(error):
                raise
            _check_cause(error)
            self.close()
            raise _damaged(error) from None


def _count_typed(searcher: tantivy.Searcher) -> int:
    """All entries, deleted ones included."""
    return sum(entries for _, entries in searcher.terms_with_prefix(f.TYPE, ""))
