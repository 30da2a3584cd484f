"""The vector index: derived from the catalog's passages, in files of the home or in pgvector.

It knows nothing of who may see what, and may still have passages that the catalog has dropped.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, Protocol

from xunmi.catalog import Catalog
from xunmi.index.vectors import files
from xunmi.index.vectors.packing import Floats
from xunmi.model.embedding import Model


class VectorIndex(Protocol):
    """Of one model. Safe to share between threads, and any number of processes may have it open."""

    @property
    def kind(self) -> Literal["files", "pgvector"]: ...

    def is_current(self) -> bool:
        """Whether it has all passages of the catalog."""

    def follow(self) -> None:
        """Add those that it lacks. Processes take turns."""

    def nearest(self, query: Floats, count: int, among: Sequence[int] | None) -> list[tuple[int, float]]:
        """The entry and the cosine of about the `count` nearest passages, of all entries or of those."""

    def cosines(self, query: Floats, passage_ids: Sequence[int]) -> dict[int, float]:
        """Of those that it has."""


def open_vector_index(home: Path, catalog: Catalog, model: Model, seconds: float = 0) -> VectorIndex:
    """With `seconds`, a server gives up a search after so long."""
    if catalog.database.dialect == "postgresql":
        from xunmi.index.vectors.postgresql import open_in_database

        if index := open_in_database(catalog, model, seconds):
            return index
    return files.FileIndex(home, catalog, model)


def drop_other_indexes(home: Path, catalog: Catalog, kept: Collection[Model]) -> None:
    """Those of other models and of earlier generations."""
    files.drop_others(home, catalog, kept)
    if catalog.database.dialect == "postgresql":
        from xunmi.catalog.pgvector import drop_tables

        drop_tables(catalog.database, [model.id for model in kept])
