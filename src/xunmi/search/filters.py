"""Conditions that are met or not, and add no score: filters, pasted addresses and wildcard patterns.

An engine can try a pattern on every name, which takes a second for seven million. Two ways spare that:
the pieces of `*report*.pdf` cannot be in another order, and few names have both pieces of `*test*data*`.
"""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from xunmi.errors import QueryError
from xunmi.index import fields as f
from xunmi.index.plan import EVERYTHING, Among, Bool, Glob, Plan, Range, Term, all_of, any_of
from xunmi.index.tags import folder_tag, site_tag
from xunmi.messages import msg
from xunmi.model.entry import FOLDER
from xunmi.model.filetypes import FAMILIES
from xunmi.model.units import parse_moment, parse_size
from xunmi.model.urls import host_of, path_and_name, resolve
from xunmi.search.matching import in_streams, name_piece
from xunmi.search.request import MAX_RESULT_WINDOW
from xunmi.search.scope import Scope
from xunmi.search.syntax import narrow
from xunmi.text.folding import fold, fold_texts
from xunmi.text.names import CLOSE, GRAM, OPEN, solid

_COMPARISON = re.compile(r"(>=|<=|>|<|=|)(.*)", re.DOTALL)
_TYPE_NAMES = {
    "文档": "document",
    "表格": "spreadsheet",
    "幻灯片": "presentation",
    "网页": "page",
    "音频": "audio",
    "视频": "video",
    "图片": "image",
    "压缩包": "archive",
    "文件夹": FOLDER,
    "目录": FOLDER,
}

MAX_STARS = 8
_MAX_LENGTH = 100
# An engine reads through this many names while one is fetched from the catalog and tried.
SCANNED_FOR_ONE_TRIED = 200


def value_filter(name: str, typed: str, position: int, sources: Mapping[str, int]) -> Plan:
    """`sources` has only those that the viewer may see, so an unknown and a forbidden name look alike."""
    value = narrow(typed).strip()
    match name:
        case "type":
            names = [part.strip().rpartition(".")[2] for part in re.split("[,、|]", value.lower())]
            names = [_TYPE_NAMES.get(name, name) for name in names]
            return Among(f.TYPE, sorted({kind for name in names for kind in FAMILIES.get(name, (name,))}))
        case "source":
            alike = [id for known, id in sources.items() if fold(known) == fold(typed)]
            return Among(f.SOURCE, [sources[typed]] if typed in sources else alike)
        case "site":
            return address(value if "://" in value else f"http://{value.lstrip('*.')}", as_folder=True)
        case "folder":
            return Term(f.TAGS, folder_tag(typed)) if typed.strip("/") else EVERYTHING
        case "size":
            return _size(value, position)
    moment = parse_moment(value)
    if moment is None:
        raise QueryError(
            msg(
                '{name}: needs a date such as 2026-03-01, 2026-03 or 2026, not "{typed}"',
                name=name,
                typed=typed,
            ),
            position,
        )
    return (
        Range(f.MODIFIED, int(moment), None) if name == "after" else Range(f.MODIFIED, None, int(moment) - 1)
    )


def _size(value: str, position: int) -> Plan:
    low, dots, high = value.replace("-", "..").partition("..")
    match = _COMPARISON.fullmatch(low)
    assert match
    sign, size = match[1], parse_size(match[2])
    upper = parse_size(high) if dots else size
    if size is None or upper is None or (dots and sign) or max(size, upper) >= 1 << 62:
        raise QueryError(
            msg('size: needs a size such as >10MB, <=500KB or 1MB..5MB, not "{value}"', value=value), position
        )
    bounds = {">": (size + 1, None), ">=": (size, None), "<": (None, size - 1), "<=": (None, size)}
    return Range(f.SIZE, *bounds.get(sign, (size, upper)))


def address(text: str, *, as_folder: bool = False) -> Plan:
    """Entries on the address's host, or one under it, whose path holds its path."""
    url = resolve(text, text) or text
    try:
        path = path_and_name(url)[0]
    except ValueError:
        path = text
    host = host_of(url)
    parts: list[Plan] = [Term(f.TAGS, site_tag(host))] if host else []
    if as_folder and path.strip("/") and "." not in path.rpartition("/")[2]:
        parts.append(Term(f.TAGS, folder_tag(path)))
    elif host:
        parts += in_streams(fold(path), where={f.PATH: 1})
    else:  # The path of a file starts at its source's folder, which the address does not show.
        parts.append(Term(f.NAME, solid(fold(path.rstrip("/").rpartition("/")[2]))))
    return all_of(parts)


def path_filter(folded: str) -> Plan:
    """The words in this order anywhere in the path, or a piece of the name."""
    return any_of([*in_streams(folded, where={f.PATH: 1}), name_piece(folded)])


def glob_pieces(folded: str) -> list[str]:
    return [piece for piece in re.split(r"[*?]", folded) if piece]


def name_pattern(folded: str, position: int, scope: Scope) -> tuple[Plan, bool]:
    """The plan, and whether the pattern is of a kind that may have to be tried on all names."""
    pattern = re.sub(r"\*+", "*", solid(folded))
    if pattern.count("*") > MAX_STARS or len(pattern) > _MAX_LENGTH or _too_ambiguous(pattern):
        raise QueryError(
            msg("This pattern is too complex: use at most {most} * and few ? after one", most=MAX_STARS),
            position,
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
    trigrams = [name_piece(piece) for piece in literal if len(piece) >= GRAM]
    return Bool([*trigrams, Glob(f.NAME, pattern)]), scans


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
    if not (most := min(scope.highest_id() // SCANNED_FOR_ONE_TRIED, MAX_RESULT_WINDOW)):
        return None
    if (found := scope.search(candidates, most, sort=None)).total > most:
        return None
    entries = scope.load_entries(found.ids)
    names = map(solid, fold_texts([entry.name for entry in entries.values()]))
    plain = pattern.replace("[", "[[]")
    return [id for id, name in zip(entries, names, strict=True) if fnmatchcase(name, plain)]
