"""The index: derived from the catalog, behind one small protocol that any engine can meet."""

from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from xunmi.index.plan import Plan
from xunmi.model.results import Sort

MAX_FACET_VALUES = 1000
# An engine counts more values than a facet shows, since years and digests are counted by it too.
MAX_COUNTED_VALUES = 10_000


class Matches(Struct, frozen=True, gc=False):
    total: int
    ids: list[int]
    scores: list[float]
    """Empty unless sorted by relevance."""
    incomplete: bool = False


class Counts(Struct, frozen=True, gc=False):
    by_field: list[dict[str | int, int]]
    incomplete: bool = False


class Writer(Protocol):
    """Searches may see a change before its commit, but never a `clear` or what follows it."""

    def add(self, entry_id: int, document: bytes) -> None:
        """Add or replace an entry. `document` is a JSON object of `fields`."""

    def delete(self, entry_id: int) -> None: ...

    def delete_source(self, source_id: int) -> None: ...

    def clear(self) -> None:
        """Start a rebuild. Its commit also takes all that was there before off the disk."""

    def commit(self) -> None:
        """Returns once every change is durable and seen by searches."""

    def close(self) -> None:
        """What was not committed may be lost."""


class Reader(Protocol):
    """For one request. Its calls share one deadline, and say when that has left something out."""

    def search(self, plan: Plan, limit: int, offset: int = 0, sort: Sort | None = "relevance") -> Matches:
        """Sees every commit made so far. With `sort` None, it goes by the plan's score alone."""

    def identities(self, plan: Plan, limit: int, sort: Sort) -> tuple[Matches, list[int]]:
        """A search that also gives each match's `Entry.identity`."""

    def count_by(self, plan: Plan, fields: Sequence[str]) -> Counts:
        """For each field, how many matches have each of its MAX_COUNTED_VALUES commonest values."""


class Index(Protocol):
    """An engine that cannot reach its server raises `Unreachable`, from `stamp` too."""

    def stamp(self) -> int | None:
        """The number that it was created with; None unless there is a readable index of this format."""

    def create(self, stamp: int) -> None:
        """Replace whatever is there with an empty index."""

    def reader(self) -> Reader: ...

    def worn(self) -> Iterator[list[int]]:
        """Batches of entries that keep many deleted ones on the disk until they are added again."""

    def writer(self) -> Writer:
        """Only for the holder of the catalog's index lease."""

    def close(self) -> None: ...


@runtime_checkable
class HasDeadline(Protocol):
    """An index that obeys `search_deadline`, which may change while it is open."""

    def set_deadline(self, seconds: float) -> None: ...


@runtime_checkable
class Verifiable(Protocol):
    """An index whose files nobody else looks after."""

    def verify(self, *, afresh: bool = False) -> str | None:
        """Read all of it, and say what is damaged. After damage it has no stamp, in any process.

        Unless `afresh`, what was found sound a moment ago is not read again.
        """
