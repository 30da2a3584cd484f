"""Vectors for large homes. To embed a million passages takes half a day of one core, so they are derived."""

from collections.abc import Sequence

import numpy as np

from xunmi import Engine
from xunmi.catalog.vectors import Embedded
from xunmi.embedding import open_embedder
from xunmi.embedding.calibration import centred
from xunmi.index.vectors import open_vector_index
from xunmi.index.vectors.packing import pack
from xunmi.services.tasks import fingerprint

_AT_ONCE = 10_000


def enable_with_derived(engine: Engine, name: str | None, texts: Sequence[str], an_entry: int) -> list[int]:
    """Gives each entry so many vectors, derived from those of the texts. Returns the entries' ids."""
    engine.semantic.enable(name, wait=False)
    context, rng = engine.context(), np.random.default_rng(1)
    catalog = context.catalog
    model = catalog.models.all()["current"]
    real = centred(open_embedder(engine.home, model.description, None).passages(texts), model.calibration)
    ids = catalog.entries.searchable_ids(0, catalog.entries.last_id())
    owners = np.repeat(ids, an_entry).tolist()
    for start in range(0, len(owners), _AT_ONCE):
        part = owners[start : start + _AT_ONCE]
        with catalog.database.transaction():
            catalog.vectors.add(model.id, dict(enumerate(pack(_derived(real, len(part), rng)), start)))
            places = [(model.id, id, digest, 0, 20) for digest, id in enumerate(part, start)]
            catalog.vectors.place([Embedded(model.id, id, 0, True) for id in set(part)], places)
    open_vector_index(engine.home, catalog, model).follow()
    # Or `serve` would set about making the real ones.
    catalog.facts["task kinds"] = fingerprint(context.components.current_task_kinds())
    return ids


def _derived(real: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each is half a real vector, and half noise with the covariance of all of them."""
    noise = rng.standard_normal((count, len(real)), np.float32) @ (real - real.mean(axis=0))
    vectors = real[rng.integers(len(real), size=count)] + noise / len(real) ** 0.5
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
