"""What a search must know of the catalog, read in one statement before each search."""

from typing import NamedTuple

from xunmi.catalog.database import Database
from xunmi.catalog.queue import LAG, Lag, lag_of

_SOURCE, _ENCLOSING_SOURCE, _VOCABULARY, _PERMISSIONS, _MEANING, _RENAMED = -1, -2, -3, -4, -5, -6
_SNAPSHOT = f"""SELECT id, CASE WHEN nested = '' THEN {_SOURCE} ELSE {_ENCLOSING_SOURCE} END,
                       name, kind, audience, weight FROM sources UNION ALL
                SELECT id, {_RENAMED}, former_names, '', '', 1 FROM sources WHERE former_names <> '' UNION ALL
                SELECT value, {_VOCABULARY}, '', '', '', 1 FROM facts WHERE name = 'vocabulary' UNION ALL
                SELECT value, {_PERMISSIONS}, '', '', '', 1 FROM facts WHERE name = 'permissions' UNION ALL
                SELECT value, {_MEANING}, '', '', '', 1 FROM facts WHERE name = 'meaning' UNION ALL
                SELECT *, '', '', '', 1 FROM ({LAG}) AS lag"""


class SearchSnapshot(NamedTuple):
    sources: list[tuple[int, str, str, str]]
    """As `Sources.audiences` gives them."""
    has_nesting: bool
    """Some source lies inside another."""
    vocabulary: int
    permissions: int
    meaning: int
    """The facts of these three names."""
    lag: Lag
    weights: dict[int, float]
    """By the source's id, for those whose weight is not 1."""
    former_names: dict[str, int]


def read_snapshot(database: Database) -> SearchSnapshot:
    sources, has_nesting, vocabulary, permissions, meaning, behind = [], False, 0, 0, 0, []
    weights: dict[int, float] = {}
    former_names: dict[str, int] = {}
    for number, what, name, kind, audience, weight in database.rows(_SNAPSHOT):
        if what in (_SOURCE, _ENCLOSING_SOURCE):
            sources.append((number, name, kind, audience))
            has_nesting |= what == _ENCLOSING_SOURCE
            if weight != 1:
                weights[number] = weight
        elif what == _RENAMED:
            former_names |= dict.fromkeys(name.split("/"), number)
        elif what == _VOCABULARY:
            vocabulary = number
        elif what == _PERMISSIONS:
            permissions = number
        elif what == _MEANING:
            meaning = number
        else:
            behind.append((number, what))
    return SearchSnapshot(
        sources, has_nesting, vocabulary, permissions, meaning, lag_of(behind), weights, former_names
    )
