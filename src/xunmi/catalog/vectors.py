"""Embedding models and their vectors.

A vector is stored once for each model and text, under a digest of that text. `passages` says where the texts
stand, and `embedded` for which reading of each entry that holds. Ids of passages only go up, and are
committed in order, so a vector index follows the catalog by remembering the last one.
"""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xunmi.catalog.database import Facts, Store, change_among, change_rows, chunks, rows_among
from xunmi.catalog.entries import IS_SEARCHABLE
from xunmi.catalog.packing import pack, unpack
from xunmi.catalog.secrets import StoreWithSecrets
from xunmi.model import reasons
from xunmi.model.embedding import Calibration, Description, Model, Role

_WITH_VECTORS = "FROM passages JOIN vectors USING (model, digest)"
_ROWS_AT_ONCE = 5000


class Embedded(NamedTuple):
    model: int
    entry_id: int
    reading: int
    """A hash of all that its passages are made from."""
    whole: bool
    """It has the passages after its opening too."""


class Models(StoreWithSecrets):
    def all(self) -> dict[Role, Model]:
        """No two have the same role."""
        sql = "SELECT id, role, description, calibration, generation, problem FROM embedding_models"
        return {
            role: Model(
                id,
                role,
                unpack(description, Description),
                unpack(calibration, Calibration),
                generation,
                problem and reasons.load(problem),
            )
            for id, role, description, calibration, generation, problem in self._database.rows(sql)
        }

    def key(self, id: int) -> str | None:
        sealed = self._database.value("SELECT secret FROM embedding_models WHERE id = ?", (id,))
        return self._secret_store.unseal(sealed) if sealed else None

    def lacks_key(self, id: int) -> bool:
        """It has a stored key, which cannot be read."""
        sealed = self._database.value("SELECT secret FROM embedding_models WHERE id = ?", (id,))
        return bool(sealed) and self.key(id) is None

    def add(self, calibration: Calibration) -> int:
        """`describe` and `assign` follow, in the same transaction."""
        sql = "INSERT INTO embedding_models (calibration) VALUES (?) RETURNING id"
        return self._database.number(sql, (pack(calibration),))

    def describe(self, id: int, description: Description, key: str | None) -> None:
        sql = "UPDATE embedding_models SET description = ?, secret = ?, problem = NULL WHERE id = ?"
        sealed = self._secret_store.seal(key) if key else ""
        self._database.change(sql, (pack(description), sealed, id))

    def assign(self, roles: Mapping[Role, int]) -> None:
        """Other models are deleted, and leave their vectors to `Vectors.drop_unused`."""
        with self._database.transaction():
            self._database.change("UPDATE embedding_models SET role = ''")
            for role, id in roles.items():
                self._database.change("UPDATE embedding_models SET role = ? WHERE id = ?", (role, id))
            self._database.change("DELETE FROM embedding_models WHERE role = ''")
            self._stamp()

    def start_anew(self) -> None:
        """Have the vector indexes made again."""
        with self._database.transaction():
            self._database.change("UPDATE embedding_models SET generation = generation + 1")
            self._stamp()

    def note_problem(self, id: int, problem: str | None) -> None:
        sql = "UPDATE embedding_models SET problem = ? WHERE id = ?"
        self._database.change(sql, (problem and reasons.store(problem), id))

    def _stamp(self) -> None:
        facts = Facts(self._database)
        is_on = self._database.rows("SELECT 1 FROM embedding_models WHERE role = 'current'")
        facts["meaning"] = max(time.time_ns(), facts["meaning"] + 1) if is_on else 0


class Vectors(Store):
    def known(self, model: int, digests: Sequence[int]) -> set[int]:
        sql = "SELECT digest FROM vectors WHERE model = ? AND digest IN {}"
        return {digest for (digest,) in rows_among(self._database, sql, digests, model)}

    def add(self, model: int, vectors: Mapping[int, bytes]) -> None:
        rows = [(model, digest, vector) for digest, vector in vectors.items()]
        change_rows(self._database, "INSERT INTO vectors VALUES {} ON CONFLICT DO NOTHING", rows)

    def embedded(self, entry_ids: Sequence[int]) -> list[Embedded]:
        sql = "SELECT model, entry_id, reading, whole FROM embedded WHERE entry_id IN {}"
        return [Embedded(*row) for row in rows_among(self._database, sql, entry_ids)]

    def place(self, entries: Sequence[Embedded], passages: Sequence[tuple[int, int, int, int, int]]) -> None:
        """Each passage is a model, an entry's id, a digest, a start and an end."""
        with self._database.transaction("tasks"):
            sql = "INSERT INTO embedded VALUES {} ON CONFLICT (entry_id, model) DO UPDATE SET whole = TRUE"
            change_rows(self._database, sql, entries)
            sql = "INSERT INTO passages (model, entry_id, digest, start, stop) VALUES {}"
            change_rows(self._database, sql, passages)

    def displace(self, entry_ids: Sequence[int]) -> None:
        """Their vectors stay for now, since the same texts may turn up elsewhere."""
        if entry_ids:
            with self._database.transaction("tasks"):
                for table in ("embedded", "passages"):
                    change_among(self._database, f"DELETE FROM {table} WHERE entry_id IN {{}}", entry_ids)

    def passages(self, model: int, entry_ids: Sequence[int]) -> list[tuple[int, int, int, int]]:
        """The id, the entry, the start and the end of each."""
        # The sum keeps the database from going through all passages of the model.
        sql = "SELECT id, entry_id, start, stop FROM passages WHERE model + 0 = ? AND entry_id IN {}"
        return rows_among(self._database, sql, entry_ids, model)

    def of_entry(self, model: int, entry_id: int) -> list[bytes]:
        sql = f"SELECT vector {_WITH_VECTORS} WHERE passages.model + 0 = ? AND entry_id = ?"
        return self._database.column(sql, (model, entry_id))

    def after(self, model: int, id: int) -> list[tuple[int, int, bytes]]:
        """The id, the entry and the vector of the next passages."""
        sql = f"""SELECT id, entry_id, vector {_WITH_VECTORS}
                  WHERE passages.model + 0 = ? AND id > ? ORDER BY id LIMIT {_ROWS_AT_ONCE}"""
        return self._database.rows(sql, (model, id))

    def last(self, model: int) -> int:
        return self._database.number("SELECT max(id) FROM passages WHERE model = ?", (model,))

    def count(self, model: int) -> tuple[int, int]:
        """Entries and passages."""
        sql = "SELECT count(*) FROM {} WHERE model = ?"
        entries, passages = (self._database.number(sql.format(t), (model,)) for t in ("embedded", "passages"))
        return entries, passages

    def drop_unused(self, *, vectors_too: bool) -> None:
        """Delete what belongs to no model, or to no entry that can be found."""
        database = self._database
        no_model = "NOT EXISTS (SELECT 1 FROM embedding_models WHERE embedding_models.id = model)"
        gone = f"NOT EXISTS (SELECT 1 FROM entries WHERE entries.id = entry_id AND {IS_SEARCHABLE})"
        unplaced = "NOT EXISTS (SELECT 1 FROM passages AS p WHERE p.digest = vectors.digest)"
        # Looking takes long, so it is done apart from deleting, and holds up no writer.
        self.displace(database.column(f"SELECT DISTINCT entry_id FROM embedded WHERE {gone}"))
        for table, key, condition in (
            ("embedded", "entry_id", no_model),
            ("passages", "id", no_model),
            ("vectors", "digest", f"({no_model} OR {unplaced})" if vectors_too else no_model),
        ):
            keys = database.column(f"SELECT {key} FROM {table} WHERE {condition}")
            for part in chunks(keys, _ROWS_AT_ONCE):
                with database.transaction("tasks"):
                    sql = f"DELETE FROM {table} WHERE {condition} AND {key} IN {{}}"
                    change_among(database, sql, part)
