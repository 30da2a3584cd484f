"""What every search must know first. One statement reads it all, and so at one moment."""

from typing import NamedTuple

from xunmi.catalog.database import Database
from xunmi.catalog.queue import LAG, Lag, lag_of

_SOURCE, _ENCLOSING_SOURCE, _VOCABULARY = -1, -2, -3
_PREMISES = f"""SELECT id, CASE WHEN nested = '' THEN {_SOURCE} ELSE {_ENCLOSING_SOURCE} END,
                       name, kind, audience FROM sources UNION ALL
                SELECT value, {_VOCABULARY}, '', '', '' FROM facts WHERE name = 'vocabulary' UNION ALL
                SELECT *, '', '', '' FROM ({LAG}) AS lag"""


class Premises(NamedTuple):
    sources: list[tuple[int, str, str, str]]
    """As `Sources.audiences` gives them."""
    has_nesting: bool
    """Some source lies inside another."""
    vocabulary: int
    """The fact of that name."""
    lag: Lag


def read_premises(database: Database) -> Premises:
    sources, has_nesting, vocabulary, behind = [], False, 0, []
    for number, what, name, kind, audience in database.rows(_PREMISES):
        if what in (_SOURCE, _ENCLOSING_SOURCE):
            sources.append((number, name, kind, audience))
            has_nesting |= what == _ENCLOSING_SOURCE
        elif what == _VOCABULARY:
            vocabulary = number
        else:
            behind.append((number, what))
    return Premises(sources, has_nesting, vocabulary, lag_of(behind))
