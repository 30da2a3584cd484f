"""Whole names with `*` and `?`.

An engine can try a pattern on every name, which takes a second for seven million. Two ways spare that:
the pieces of `*report*.pdf` cannot be in another order, and few names have both pieces of `*test*data*`.
"""

import re
from fnmatch import fnmatchcase

from xunmi.errors import QueryError
from xunmi.index import fields as f
from xunmi.index.plan import EVERYTHING, Among, Bool, Glob, Plan, all_of
from xunmi.search.matching import name_piece
from xunmi.search.request import DEEPEST_HIT
from xunmi.search.scope import Scope
from xunmi.text.folding import fold_texts
from xunmi.text.names import CLOSE, GRAM, OPEN, solid

MOST_STARS = 8
_LONGEST = 100
# An engine reads through this many names while one is fetched from the catalog and tried.
SCANNED_FOR_ONE_TRIED = 200


def glob_pieces(folded: str) -> list[str]:
    return [piece for piece in re.split(r"[*?]", folded) if piece]


def name_pattern(folded: str, position: int, scope: Scope) -> tuple[Plan, bool]:
    """The plan, and whether the pattern is of a kind that may have to be tried on all names."""
    pattern = re.sub(r"\*+", "*", solid(folded))
    if pattern.count("*") > MOST_STARS or len(pattern) > _LONGEST or _too_ambiguous(pattern):
        raise QueryError(
            f"This pattern is too complex: use at most {MOST_STARS} * and few ? after one", position
        )
    pieces = glob_pieces(OPEN + pattern + CLOSE)
    literal = [piece for piece in pieces if piece not in (OPEN, CLOSE)]
    if "?" not in pattern and _have_one_order(pieces):
        return (all_of(list(map(name_piece, literal))) if literal else EVERYTHING), False
    scans = pattern[0] in "*?"
    rare = [name_piece(piece) for piece in literal if piece[1:] or not piece.isascii()]
    if scans and rare and (ids := _tried_on_few(pattern, all_of(rare), scope)) is not None:
        return Among(f.ID, ids), True
    # The trigrams come first: where they match nothing, the engine never starts on the pattern.
    hints = [name_piece(piece) for piece in literal if len(piece) >= GRAM]
    return Bool([*hints, Glob(f.NAME, pattern)]), scans


def _too_ambiguous(pattern: str) -> bool:
    """Each `?` between a literal after a `*` and the next `*` doubles the automaton."""
    return any(part.lstrip("?").count("?") > 3 for part in pattern.split("*")[1:])


def _have_one_order(pieces: list[str]) -> bool:
    """Whether any name that has them all has each after the last. The first and the last are anchored."""
    match pieces:
        case [head, tail]:
            return not _may_start_in(tail, head)
        case [head, middle, tail]:
            return not _may_start_in(middle, head) and not _may_start_in(middle[::-1], tail[::-1])
    return len(pieces) == 1


def _may_start_in(piece: str, other: str) -> bool:
    return any(piece.startswith(other[at : at + len(piece)]) for at in range(len(other)))


def _tried_on_few(pattern: str, candidates: Plan, scope: Scope) -> list[int] | None:
    """The ids of the matches, or None if there are too many candidates."""
    if not (most := min(scope.highest_id() // SCANNED_FOR_ONE_TRIED, DEEPEST_HIT)):
        return None
    if (found := scope.search(candidates, most, sort=None)).total > most:
        return None
    entries = scope.load_entries(found.ids)
    names = map(solid, fold_texts([entry.name for entry in entries.values()]))
    plain = pattern.replace("[", "[[]")
    return [id for id, name in zip(entries, names, strict=True) if fnmatchcase(name, plain)]
