"""What a home holds and shows, as triples of a source, a path and a word."""

import re
from collections import Counter

import numpy as np

from tests.driving import full_hits, unmarked
from tests.faults.histories.model import GROUPS
from tests.faults.histories.places import sid_of
from tests.faults.histories.scans import lines_of
from xunmi.index.vectors import open_vector_index
from xunmi.model.users import INSIDER, Identity, Viewer

_WORD = re.compile(r"\bw[a-j]{5}\b")
_WORDS_A_QUERY = 20


def _member_of(group):
    sids = frozenset({sid_of(group + 1000), sid_of(group)})
    return Viewer(INSIDER.audiences, identity=Identity(sids, "reader", group + 1000, frozenset({group})))


VIEWERS = {None: INSIDER} | {group: _member_of(group) for group in GROUPS}


def exported(engine):
    """What the catalog holds. A scan that has been read must have each of its pages once, in order."""
    found = []
    for record in engine.export():
        words = _WORD.findall(record.text or "")
        if words and record.path.endswith(".tif"):
            assert record.text.split() == " ".join(lines_of(words[0])).split(), record
        found += [(record.source, record.path, word) for word in words or [None]]
    return found


def searched(engine, words, expected):
    """What the index holds: each hit with each word, of all that there ever were, that finds it."""
    asked = {word for *_, word in expected if word}
    others = [word for word in words if word not in asked]
    for start in range(0, len(others), _WORDS_A_QUERY):
        if full_hits(engine, " OR ".join(some := others[start : start + _WORDS_A_QUERY]), mode="exact"):
            asked.update(some)
    worded = [(hit.source, hit.path, word) for word in asked for hit in full_hits(engine, word, mode="exact")]
    bare = Counter((hit.source, hit.path) for hit in full_hits(engine, "*"))
    bare -= Counter({(source, path) for source, path, _ in worded})
    return [*worded, *((*place, None) for place in bare.elements())]


def shown(engine, group, sources):
    """What a member of the group finds in these sources, with the word that the snippet gives away."""
    return [
        (hit.source, hit.path, word)
        for hit in full_hits(engine, " OR ".join(f"source:{name}" for name in sources), viewer=VIEWERS[group])
        for word in _WORD.findall(unmarked(hit.snippet_html)) or [None]
    ]


def check_vectors(engine):
    """Every text has its passages once, and the vector index has them all."""
    status, catalog = engine.semantic.status(), engine.context().catalog
    hits = full_hits(engine, "*")
    ids = [hit.id for hit in hits]
    assert (status.entries, status.waiting, status.failed, status.problem) == (len(ids), 0, 0, None), status
    model = catalog.models.all()["current"]
    passages = catalog.vectors.passages(model.id, ids)
    assert len({passage[1:] for passage in passages}) == len(passages) == status.passages
    assert {passage[1] for passage in passages} >= {hit.id for hit in hits if _WORD.search(hit.snippet_html)}
    index = open_vector_index(engine.home, catalog, model)
    index.follow()
    own = {passage[0] for passage in passages}
    assert index.cosines(np.ones(status.dimensions, "f"), sorted(own)).keys() == own
