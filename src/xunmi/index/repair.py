"""Finds a home's index, compares it with the catalog, and makes it anew where it is not sound."""

import os
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from xunmi.catalog import Catalog
from xunmi.catalog.database import chunks
from xunmi.catalog.migrations import refuse_newer
from xunmi.catalog.queue import IndexJob
from xunmi.errors import HomeError, Unreachable
from xunmi.index import MAX_COUNTED_VALUES, Counts, Index, Matches, Reader, Verifiable
from xunmi.index import fields as f
from xunmi.index.plan import Among, Bool, Fixed, Plan, Range
from xunmi.messages import msg
from xunmi.model.entry import unseal_entry

FOLDER = "index"

LEASE = "index"
_SECONDS_FOR_ANOTHER_TO_REPAIR = 15

_Answer = TypeVar("_Answer", Matches, Counts)
# This leaves room for as many surplus entries again among the digests that an engine counts.
_AT_A_TIME = MAX_COUNTED_VALUES // 2
_TEXTS_AT_A_TIME = 100
_NO_ID = 1 << 62
_MAX_TRIES = 3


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
            catalog.queue.put(IndexJob.REBUILD)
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


class Differences(NamedTuple):
    """In one stretch."""

    last_id: int
    compared: int
    missing: set[int]
    surplus: set[int]
    doubled: set[int]
    outdated: set[int]
    """Indexed with another text, title, visibility or other fact than the catalog has."""


def differences(catalog: Catalog, index: Index) -> Iterator[Differences]:
    """What waits in the queue, or changes meanwhile, is no difference."""
    low = 0
    while low <= _NO_ID:
        found = _compare(catalog, index, low, _NO_ID)
        # An entry may have come and gone, or changed and changed back, during the first look.
        if found.missing or found.surplus or found.outdated:
            again = _compare(catalog, index, low, found.last_id)
            found = again._replace(
                missing=again.missing & found.missing,
                surplus=again.surplus & found.surplus,
                outdated=again.outdated & found.outdated,
            )
        yield found
        low = found.last_id + 1


def _compare(catalog: Catalog, index: Index, low: int, high: int) -> Differences:
    """From `low` up to `high`, or as far as one batch goes."""
    wanted = catalog.entries.searchable_ids(low - 1, _AT_A_TIME)
    high = min(high, wanted[-1]) if len(wanted) == _AT_A_TIME else high
    digests = _digests(catalog, [id for id in wanted if id <= high])
    # In this order: a change from before the catalog was read is in the queue or in the index.
    queued, leaving = catalog.queue.entries_between(low, high), catalog.queue.lag().sources
    while True:
        stretch = Bool(
            [Fixed(Range(f.ID, low, high))], must_not=[Among(f.SOURCE, leaving)] if leaving else []
        )
        found = _search(index, stretch)
        if found.total == len(found.ids) or low == high:
            break
        high = (low + high) // 2
    expected, counts = {id for id in wanted if id <= high}, Counter(found.ids)
    odd = expected.symmetric_difference(counts) - queued
    still = {entry.id for entry in catalog.entries.by_id(list(odd)) if entry.searchable}
    doubled = {id for id, count in counts.items() if count > 1} & expected
    # A digest covers the id too, so it is enough to know which ones the stretch holds.
    [indexed] = _ask(index, lambda reader: reader.count_by(stretch, [f.DIGEST])).by_field
    unlike = [id for id in (digests.keys() & counts) - queued if digests[id] not in indexed]
    outdated = {id for id, now in _digests(catalog, unlike).items() if now == digests[id]}
    return Differences(high, len(expected), odd & expected & still, odd - expected - still, doubled, outdated)


def _digests(catalog: Catalog, ids: Sequence[int]) -> dict[int, int]:
    """From the sealed entries that the indexer reads, since sealing evens out the databases' types."""
    from xunmi.index.analysis import digest  # Slow to load.

    return {
        id: digest(unseal_entry(entry), text)
        for part in chunks(ids, _TEXTS_AT_A_TIME)
        for id, entry, text in catalog.entries.sealed(part)
    }


def _search(index: Index, plan: Plan) -> Matches:
    return _ask(index, lambda reader: reader.search(plan, 2 * _AT_A_TIME, sort=None))


def _ask(index: Index, question: Callable[[Reader], _Answer]) -> _Answer:
    for _ in range(_MAX_TRIES):
        if not (answer := question(index.reader())).incomplete:
            return answer
    raise Unreachable(
        msg("Part of the index does not answer within search_deadline, so it cannot be checked.")
    )
