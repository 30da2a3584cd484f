"""Writing to Tantivy. Commits are made by hand: its context manager would commit after an error.

Tantivy starts a new thread at each commit, and glibc keeps what each thread has freed in a heap of its own.
"""

import errno
import math
import re
import sys
import time
from contextlib import suppress

import tantivy

from xunmi.errors import DiskFull, HomeError
from xunmi.index import fields as f
from xunmi.index.embedded.schema import register_tokenizers
from xunmi.messages import msg

# One thread keeps up with two that analyse. Fewer and larger segments spare merging and searching.
_HEAP_FOR_A_THREAD, _CORES_FOR_A_THREAD = 250_000_000, 2
_MAX_THREADS, _MAX_HEAP = 4, 400_000_000
# Windows cannot replace a file that is open elsewhere, as in a search or a virus scanner. It then says
# "Access is denied" or "sharing violation", in the system's language, so only the numbers tell.
_FILE_IN_USE = (5, 32) if sys.platform == "win32" else ()
_NOT_THE_DISK = () if sys.platform == "win32" else (errno.EPERM, errno.EACCES, errno.EMFILE, errno.ENFILE)
_PAUSES_BEFORE_RETRIES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 1.0, 2.0)
# Rust shows an error of the system in either of two ways.
_ERROR_NUMBER = re.compile(r"(?:os error |Os \{ code: )(\d+)")

# Memory that is given back has to be cleared again when it is next used.
_SECONDS_BETWEEN_TRIMS = 8


class TantivyWriter:
    def __init__(self, index: tantivy.Index, searcher: tantivy.Searcher, cores: int) -> None:
        threads = min(math.ceil(cores / _CORES_FOR_A_THREAD), _MAX_THREADS)
        register_tokenizers(index)
        try:
            self._writer = index.writer(min(_HEAP_FOR_A_THREAD * threads, _MAX_HEAP), threads)
            # A killed commit may have left lists of deletions, under the names that its replay will need.
            self._writer.garbage_collect_files()
            # A writer's first operation gets the last commit's number, so a merge that was cut short takes
            # it for done, and loses it. No entry has this id.
            self._writer.delete_documents_by_term(f.ID, 0)
        except ValueError as error:
            raise _cannot_write(error) from None
        # A delete is looked up in every segment, so it is left out for ids that cannot be there.
        newest = searcher.search(tantivy.Query.all_query(), 1, count=False, order_by_field=f.ID).hits
        self._highest_id: int = newest[0][0] if newest else 0
        self._uncommitted = False
        self._heap = Heap()

    def add(self, entry_id: int, document: bytes) -> None:
        self.delete(entry_id)
        self._highest_id = max(self._highest_id, entry_id)
        try:
            self._writer.add_json(document.decode())
        except ValueError as error:
            raise _cannot_write(error) from None

    def delete(self, entry_id: int) -> None:
        self._uncommitted = True
        if entry_id <= self._highest_id:
            self._writer.delete_documents_by_term(f.ID, entry_id)

    def delete_source(self, source_id: int) -> None:
        self._uncommitted = True
        self._writer.delete_documents_by_term(f.SOURCE, source_id)

    def clear(self) -> None:
        self._uncommitted = True
        self._writer.delete_documents_by_query(tantivy.Query.all_query())
        self._highest_id = 0

    def commit(self) -> None:
        for pause in (*_PAUSES_BEFORE_RETRIES, None):
            try:
                self._writer.commit()
                break
            except ValueError as error:
                if pause is None or not _may_commit_again(error):
                    raise _cannot_write(error) from None
                time.sleep(pause)
        self._uncommitted = False
        self._heap.trim()

    def close(self) -> None:
        try:
            if self._uncommitted:
                with suppress(ValueError):  # Or half a segment would keep a full disk full.
                    self._writer.rollback()
                    self._writer.garbage_collect_files()
            else:
                self._writer.wait_merging_threads()
        except ValueError as error:
            raise _cannot_write(error) from None
        finally:
            del self._writer  # Frees Tantivy's lock.


def error_number(error: BaseException) -> int | None:
    return int(found[1]) if (found := _ERROR_NUMBER.search(str(error))) else None


def _may_commit_again(error: ValueError) -> bool:
    """Only if `meta.json` could not be replaced, which is the last step and Tantivy's plain "IO error".

    A segment's file that could not be opened has another message. The documents of that segment are then
    gone from the writer, and a second commit would succeed without them.
    """
    return str(error).startswith("An IO error occurred") and error_number(error) in _FILE_IN_USE


def _cannot_write(error: ValueError) -> HomeError:
    number = error_number(error)
    if number in _FILE_IN_USE:
        return HomeError(
            msg(
                "Cannot write the index: another program keeps its files open, or this user may not change "
                "them. Exclude the home folder from virus scans and from syncing. ({error})",
                error=error,
            )
        )
    if number in _NOT_THE_DISK:
        return HomeError(msg("Cannot write the index. ({error})", error=error))
    # When one of its threads fails, Tantivy does not say why.
    return DiskFull(
        msg("Cannot write the index. If the home's disk is full, make room there. ({error})", error=error)
    )


class Heap:
    def __init__(self) -> None:
        self._trimmed = time.monotonic()

    def trim(self) -> None:
        """Unless that was done just now."""
        if sys.platform == "linux" and time.monotonic() - self._trimmed >= _SECONDS_BETWEEN_TRIMS:
            import ctypes

            if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # musl has none.
                malloc_trim(ctypes.c_size_t(0))
            self._trimmed = time.monotonic()
