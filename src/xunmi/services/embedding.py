"""Making vectors, as two kinds of background task: each entry's name and opening, then its other passages.

A task is for one entry, and is deleted when it is done. What spares copies, moves and rebuilds the work is
that the catalog is first asked for a vector of each text.
"""

from collections.abc import Sequence
from functools import partial

from xunmi.catalog.database import chunks
from xunmi.catalog.entries import EntryWithText
from xunmi.catalog.tasks import Need
from xunmi.catalog.vectors import Embedded
from xunmi.embedding import check_usable, open_embedder
from xunmi.embedding.passages import passages
from xunmi.errors import ModelError
from xunmi.model.embedding import FOLDER, KINDS, Model
from xunmi.model.entry import content_id
from xunmi.services.batches import Batch, BatchKind
from xunmi.services.components import Components
from xunmi.services.vector_upkeep import follow, retire_previous
from xunmi.workers import SentFolder

_OPENINGS_A_BATCH, _ENTRIES_A_BATCH = 64, 4
_TEXTS_IN_MEMORY = 100


def kinds(components: Components) -> tuple[BatchKind, ...]:
    """None on a machine that cannot run the model."""
    if not (model := components.catalog.models.all().get("current")):
        return ()
    try:
        check_usable(components.home, model.description)
    except ModelError:
        return ()
    return tuple(
        BatchKind(
            name=name,
            version=model.id,
            size=_OPENINGS_A_BATCH if openings else _ENTRIES_A_BATCH,
            needs=partial(_needs, components, model, openings),
            load=partial(_load, components, model, openings),
            stored=partial(follow, components, model),
            when_idle=partial(retire_previous, components) if openings else lambda: None,
            # A server does the work itself, and the cluster's machines may not reach it.
            stays_here=not model.description.fingerprint,
        )
        for name, openings in zip(KINDS, (True, False), strict=True)
    )


def _reading(stored: EntryWithText) -> int:
    entry, packed = stored
    facts = entry.facts
    said = entry.name, entry.type, entry.title, bool(entry.folder_id), facts.own_length, facts.page_starts
    return content_id(repr(said).encode() + (packed or b""))


def _due(components: Components, model: Model, openings: bool, ids: Sequence[int]) -> list[EntryWithText]:
    """It also drops the passages of what has changed or gone, those of the previous model too."""
    catalog = components.catalog
    embedded = catalog.vectors.embedded(ids)
    if not openings:
        ids = [each.entry_id for each in embedded if each.model == model.id and not each.whole]
        embedded = [each for each in embedded if each.entry_id in ids]
    stored = catalog.entries.with_text(ids)
    readings = {each[0].id: _reading(each) for each in stored}
    outdated = {each.entry_id for each in embedded if readings.get(each.entry_id) != each.reading}
    if openings:
        catalog.vectors.displace(sorted(outdated))
    begun = {each.entry_id for each in embedded if each.model == model.id} - outdated
    return [each for each in stored if (each[0].id in begun) != openings]


def _needs(components: Components, model: Model, openings: bool, ids: Sequence[int]) -> list[Need]:
    needs = []
    for part in chunks(ids, _TEXTS_IN_MEMORY):
        for entry, packed in _due(components, model, openings, part):
            key = content_id(f"{entry.id} {_reading((entry, packed))}".encode())
            needs.append(Need(entry.id, entry.source_id, key, key ^ model.id, len(packed or b""), 1))
    return needs


def _load(components: Components, model: Model, openings: bool, ids: Sequence[int]) -> Batch:
    catalog = components.catalog
    texts: dict[int, str] = {}
    places: dict[Embedded, list[tuple[int, int, int, int, int]]] = {}
    for entry, packed in _due(components, model, openings, ids):
        found = passages(entry, packed, model.description.passage_bytes)
        chosen = [each for each in found if each.is_opening == openings]
        digests = [content_id(each.text.encode(errors="replace")) for each in chosen]
        texts.update(zip(digests, (each.text for each in chosen), strict=True))
        done = Embedded(model.id, entry.id, _reading((entry, packed)), not openings or chosen == found)
        places[done] = [(model.id, entry.id, d, p.start, p.end) for d, p in zip(digests, chosen, strict=True)]
    known = catalog.vectors.known(model.id, list(texts))
    texts = {digest: text for digest, text in texts.items() if digest not in known}

    def store(vectors: list[bytes] | ModelError) -> bool:
        catalog.models.note_problem(model.id, vectors.message if isinstance(vectors, ModelError) else None)
        if isinstance(vectors, ModelError):
            return False
        # An entry may have changed or been hidden meanwhile, and a known vector may have been pruned.
        still = {(each[0].id, _reading(each)) for each in _due(components, model, openings, ids)}
        lost = known - catalog.vectors.known(model.id, list(known))
        kept = {
            done: its
            for done, its in places.items()
            if (done.entry_id, done.reading) in still and lost.isdisjoint(place[2] for place in its)
        }
        rows = [place for its in kept.values() for place in its]
        used = {place[2] for place in rows}
        catalog.vectors.add(model.id, {d: v for d, v in zip(texts, vectors, strict=True) if d in used})
        catalog.vectors.place(list(kept), rows)
        return True

    files = SentFolder(components.home, f"{FOLDER}/{model.description.fingerprint}")
    run = partial(_embed, files, model, catalog.models.key(model.id))
    return Batch(run, list(texts.values()), store, frozenset(texts))


def _embed(files: SentFolder, model: Model, key: str | None, texts: list[str]) -> list[bytes] | ModelError:
    """Runs in a worker. An error that is returned is an outage, and one that is raised fails these texts."""
    from xunmi.embedding.calibration import centred
    from xunmi.index.vectors.packing import pack

    embedder = None
    try:
        embedder = open_embedder(files.home, model.description, key)
        return pack(centred(embedder.passages(texts), model.calibration))
    except ModelError as error:
        if embedder and model.description.fingerprint:
            raise
        return error
