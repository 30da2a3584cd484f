"""Keeps the vector indexes and the models' files in step with the catalog."""

import shutil
from collections.abc import Sized

from xunmi.catalog.database import holding_if_free
from xunmi.model.embedding import FOLDER, KINDS, Model
from xunmi.services.components import Components

MODELS_LEASE = "models"
"""Is held while a model is being enabled, whose files the catalog does not name yet."""
# An index is made anew once it has this many times the passages of the catalog.
_MAX_SIZE_RATIO = 1.25


def follow(components: Components, model: Model) -> None:
    from xunmi.index.vectors import open_vector_index

    if model.id in {each.id for each in _in_use(components) if each.generation == model.generation}:
        open_vector_index(components.home, components.catalog, model).follow()


def _in_use(components: Components) -> list[Model]:
    return [model for model in components.catalog.models.all().values() if model.role != "off"]


def _is_filling(components: Components, model: Model) -> bool:
    return any(components.catalog.tasks.any_waiting(kind, model.id) for kind in KINDS)


def retire_previous(components: Components) -> None:
    """Once the current model has all its vectors. The tasks of all entries must have been planned."""
    catalog = components.catalog
    if "previous" not in catalog.models.all():
        return
    with catalog.database.transaction():
        models = catalog.models.all()
        if "previous" not in models or not catalog.facts["task kinds"]:
            return
        if _is_filling(components, models["current"]):
            return
        catalog.models.assign({"current": models["current"].id})
    tidy(components)


def tidy(components: Components) -> None:
    """After a change of the models: deletes what none of them needs, and fills their indexes."""
    from xunmi.index.vectors import drop_other_indexes

    catalog, models = components.catalog, _in_use(components)
    drop_other_indexes(components.home, catalog, models)
    for model in models:
        follow(components, model)
    catalog.vectors.drop_unused(vectors_too=False)
    with holding_if_free(catalog.database.lease(MODELS_LEASE)) as taken:
        if taken:
            kept = {model.description.fingerprint for model in catalog.models.all().values()}
            for folder in (components.home / FOLDER).glob("*"):
                if folder.name not in kept:
                    shutil.rmtree(folder, ignore_errors=True)


def rebuild(components: Components) -> None:
    """Makes the index's files anew, from the stored vectors."""
    if components.catalog.models.all():
        components.catalog.models.start_anew()
        tidy(components)


def prune(components: Components, *, erasing: bool = False) -> None:
    """Deletes the vectors of texts that are gone. Unless `erasing`, those that a task may claim stay."""
    catalog, models = components.catalog, _in_use(components)
    catalog.vectors.drop_unused(vectors_too=erasing or not any(_is_filling(components, m) for m in models))
    if erasing or any(_needs_compacting(components, model) for model in models):
        rebuild(components)


def _needs_compacting(components: Components, model: Model) -> bool:
    from xunmi.index.vectors import open_vector_index

    index = open_vector_index(components.home, components.catalog, model)
    return (
        isinstance(index, Sized)
        and len(index) > _MAX_SIZE_RATIO * components.catalog.vectors.count(model.id)[1]
    )
