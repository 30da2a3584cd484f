"""Finds a home's index, tells whether it is the catalog's own and sound, and makes it anew if not."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from xunmi.catalog import Catalog
from xunmi.catalog.migrations import refuse_newer
from xunmi.catalog.queue import Job
from xunmi.errors import HomeError
from xunmi.index import Index, Verifiable
from xunmi.index import fields as f
from xunmi.messages import msg

FOLDER = "index"

LEASE = "index"
_SECONDS_FOR_ANOTHER_TO_REPAIR = 15


def index_folder(home: Path) -> Path:
    return home / FOLDER / f"v{f.FORMAT}"


def newest_format(home: Path) -> int:
    numbers = (folder.name[1:] for folder in (home / FOLDER).glob("v*"))
    return max((int(number) for number in numbers if number.isdecimal()), default=0)


def index_size(home: Path) -> int:
    """In bytes, and roughly: files come and go meanwhile."""
    size = 0
    with suppress(OSError), os.scandir(index_folder(home)) as files:
        for file in files:
            with suppress(OSError):
                size += file.stat().st_size
    return size


class ForeignIndex(HomeError):
    """The index cannot be made right from here."""


def refuse_newer_index(found: int) -> None:
    refuse_newer(msg("The index"), found, f.FORMAT)


def is_own_index(catalog: Catalog, index: Index) -> bool:
    """Whether it can be read, and is the one that has followed this catalog."""
    refuse_newer_index(catalog.facts["index format"])
    return index.stamp() == catalog.facts["index"]


def find_damage(index: Index, *, afresh: bool = False) -> str | None:
    """Reads all of the index. A server's engine does that by itself."""
    return index.verify(afresh=afresh) if isinstance(index, Verifiable) else None


def make_anew(catalog: Catalog, index: Index) -> None:
    """Empty, with its refill queued. Only for the holder of the lease, which has no writer open."""
    with catalog.database.transaction():
        catalog.facts["index"] = stamp = secrets.randbits(63)
        if catalog.entries.last_id() and not catalog.queue.lag().refilling:
            catalog.queue.put(Job.REBUILD)
            catalog.facts["refill"] = catalog.queue.last()
    index.create(stamp)


def repair(catalog: Catalog, index: Index) -> None:
    """An index that is missing, damaged, outdated or not the catalog's own is made anew, by any process."""
    deadline = time.monotonic() + _SECONDS_FOR_ANOTHER_TO_REPAIR
    while not is_own_index(catalog, index):
        if catalog.facts["index format"] < f.FORMAT:
            catalog.facts["index format"] = f.FORMAT  # An older release that has the lease stops at this.
        lease = catalog.database.lease(LEASE)
        if lease.take():
            try:
                if not is_own_index(catalog, index):
                    make_anew(catalog, index)
            finally:
                lease.release()
        elif time.monotonic() > deadline:
            raise ForeignIndex(
                msg(
                    "This index is damaged or not the catalog's own, and another process is indexing. Homes "
                    "that share a catalog must all name the same OpenSearch cluster."
                )
            )
        else:
            time.sleep(0.02)
