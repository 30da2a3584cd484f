"""The vector index in the catalog's own database, on pgvector. A serving machine then holds no vectors."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from xunmi.catalog import Catalog
from xunmi.catalog.pgvector import MAX_DIMENSIONS, VectorTable, extension_schema
from xunmi.index.vectors.packing import Floats, records_of, unpack
from xunmi.model.embedding import Model

# Each row takes milliseconds to link into the graph, and other tasks wait for the transaction.
_ROWS_AT_ONCE = 500


def _text(vector: Floats) -> str:
    return msgspec.json.encode(vector.astype(float).round(5).tolist()).decode()


def open_in_database(catalog: Catalog, model: Model, seconds: float) -> "DatabaseIndex | None":
    if model.dimensions > MAX_DIMENSIONS or not (schema := extension_schema(catalog.database)):
        return None
    table = VectorTable(catalog.database, schema, model.id, model.dimensions, seconds)
    return DatabaseIndex(catalog, model.id, table)


class DatabaseIndex:
    kind: Literal["pgvector"] = "pgvector"

    def __init__(self, catalog: Catalog, model: int, table: VectorTable) -> None:
        self._catalog, self._model, self._table = catalog, model, table

    def is_current(self) -> bool:
        return self._catalog.vectors.last(self._model) <= self._table.last()

    def follow(self) -> None:
        while not self.is_current():
            with self._catalog.database.transaction("tasks"):
                if not (rows := self._catalog.vectors.after(self._model, self._table.last())[:_ROWS_AT_ONCE]):
                    return
                vectors = map(_text, unpack(records_of([vector for _, _, vector in rows])))
                self._table.add([(*row[:2], vector) for row, vector in zip(rows, vectors, strict=True)])

    def nearest(self, query: Floats, count: int, among: Sequence[int] | None) -> list[tuple[int, float]]:
        if among is not None:
            return self._table.nearest_among(_text(query), count, among)
        return sorted(self._table.nearest(_text(query), count), key=lambda found: (-found[1], found[0]))

    def cosines(self, query: Floats, passage_ids: Sequence[int]) -> dict[int, float]:
        return self._table.cosines(_text(query), passage_ids)
