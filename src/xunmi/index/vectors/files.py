"""The vector index in files of the home, which all processes map.

Faiss scans the signs of all vectors, a bit for each dimension, and the closest are scored again by their
bytes. There is no graph to build or to repair, and a filter is just a choice of rows.

The three files only grow, a record for each passage. One that is longer than another was being written when
its process ended, and the rest of it is written again.
"""

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from xunmi.catalog import Catalog
from xunmi.errors import disk_full
from xunmi.index.vectors.packing import Floats, Records, record_type, records_of
from xunmi.model.embedding import INDEX_FOLDER, Model

_LOCK = "lock"
# For each passage that is wanted, this many are scored again.
_SHORTLIST = 20
_ROW = np.dtype([("passage", "<i8"), ("entry", "<i8")])
_BLOCK = 256


class _View(NamedTuple):
    signs: NDArray[np.uint8]
    vectors: Records
    rows: Records

    @property
    def last(self) -> int:
        return int(self.rows["passage"][-1]) if len(self.rows) else 0


def _name(catalog: Catalog, model: Model) -> str:
    return f"{catalog.facts['identity']:x}-{model.id}-{model.generation}"


def drop_others(home: Path, catalog: Catalog, kept: Collection[Model]) -> None:
    names = {_LOCK, *(_name(catalog, model) for model in kept)}
    if all(each.name in names for each in (home / INDEX_FOLDER).glob("*")):
        return
    with FileLock(home / INDEX_FOLDER / _LOCK):
        for folder in [each for each in (home / INDEX_FOLDER).iterdir() if each.name not in names]:
            shutil.rmtree(folder, ignore_errors=True)
            for file in folder.glob("*"):  # Windows deletes no file that is mapped, but lets it be written.
                with suppress(OSError, ValueError):
                    np.memmap(file, mode="r+")[:] = 0


class FileIndex:
    kind: Literal["files"] = "files"

    def __init__(self, home: Path, catalog: Catalog, model: Model) -> None:
        self._home, self._stored, self._model = home, catalog.vectors, model.id
        self._folder = home / INDEX_FOLDER / _name(catalog, model)
        signs = np.dtype((np.uint8, (-(-model.dimensions // 8),)))
        self._types = {"signs": signs, "vectors": record_type(model.dimensions), "rows": _ROW}
        self._view = self._mapped()

    def __len__(self) -> int:
        return len(self._view.rows)

    def is_current(self) -> bool:
        if self._view.last < (last := self._stored.last(self._model)):
            self._view = self._mapped()
        return self._view.last >= last

    def follow(self) -> None:
        try:
            self._folder.parent.mkdir(mode=0o700, exist_ok=True)
            while not self.is_current():
                with FileLock(self._folder.parent / _LOCK):
                    view = self._mapped()
                    if not (rows := self._stored.after(self._model, view.last)):
                        return
                    self._append(len(view.rows), rows)
        except OSError as error:
            raise disk_full(self._home, error.strerror) from None

    def nearest(self, query: Floats, count: int, among: Sequence[int] | None) -> list[tuple[int, float]]:
        view, shortlist = self._view, _SHORTLIST * count
        chosen = None if among is None else np.flatnonzero(np.isin(view.rows["entry"], among))
        if len(view.rows if chosen is None else chosen) > shortlist:
            closest = _closest(query, view.signs if chosen is None else view.signs.take(chosen, 0), shortlist)
            chosen = closest if chosen is None else chosen[closest]
        elif chosen is None:
            chosen = np.arange(len(view.rows))
        cosines = _cosines(view, query, chosen)
        best = np.argsort(-cosines, stable=True)[:count]
        return list(zip(view.rows["entry"][chosen[best]].tolist(), cosines[best].tolist(), strict=True))

    def cosines(self, query: Floats, passage_ids: Sequence[int]) -> dict[int, float]:
        view = self._view
        known, wanted = view.rows["passage"], np.array(passage_ids, np.int64)
        wanted = wanted[wanted <= view.last]
        places = np.searchsorted(known, wanted)
        places = places[known[places] == wanted]
        return dict(zip(known[places].tolist(), _cosines(view, query, places).tolist(), strict=True))

    def _mapped(self) -> _View:
        arrays: list[Any] = [np.empty(0, type) for type in self._types.values()]
        with suppress(FileNotFoundError):
            files = [(self._folder / name, type) for name, type in self._types.items()]
            if count := min(file.stat().st_size // type.itemsize for file, type in files):
                arrays = [np.asarray(np.memmap(file, type, "r", shape=count)) for file, type in files]
        return _View(*arrays)

    def _append(self, at: int, rows: Sequence[tuple[int, int, bytes]]) -> None:
        records = records_of([vector for _, _, vector in rows])
        arrays = np.packbits(records["values"] > 0, axis=1), records, np.array([r[:2] for r in rows], _ROW)
        self._folder.mkdir(exist_ok=True)
        for (name, type), array in zip(self._types.items(), arrays, strict=True):
            (self._folder / name).touch()
            with (self._folder / name).open("r+b") as file:
                file.seek(at * type.itemsize)
                file.write(array.tobytes())
                file.flush()
                os.fsync(file.fileno())


def _closest(query: Floats, signs: NDArray[np.uint8], count: int) -> NDArray[np.intp]:
    import faiss  # Only a search in a large index pays for the import.

    faiss.omp_set_num_threads(1)
    _, [places] = faiss.knn_hamming(np.packbits(query > 0)[None], signs, count, "mc")
    return np.sort(places)


def _cosines(view: _View, query: Floats, places: NDArray[np.intp]) -> Floats:
    cosines = np.empty(len(places), np.float32)
    for start in range(0, len(places), _BLOCK):
        records = view.vectors.take(places[start : start + _BLOCK])
        products = np.vecdot(records["values"].astype(np.float32), query)
        cosines[start : start + _BLOCK] = products * records["scale"]
    return cosines
