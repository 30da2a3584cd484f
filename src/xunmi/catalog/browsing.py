"""Reading one folder's entries in order, a page at a time."""

import sys
from collections.abc import Sequence
from functools import lru_cache
from itertools import starmap

from msgspec.structs import replace

from xunmi.catalog.censuses import Censuses
from xunmi.catalog.database import KEY, KEY_LENGTH, Database, Store, like_literal, marks
from xunmi.catalog.entries import SELECT
from xunmi.model.entry import Entry
from xunmi.model.permissions import UNRESTRICTED, Visibility
from xunmi.model.results import Order

# The order by name, and `_NOT_FOR_ALL`, are spelled as in their indexes.
_ORDERS = {
    "name": "lower(substr(name, 1, 100))",
    "size": "size DESC NULLS LAST",
    "date": "modified DESC NULLS LAST",
}
_NOT_FOR_ALL = "(state NOT IN ('read', 'named') OR permission_set > 0 OR withheld OR nested_in != '')"
# Folders that no include matches are shown all the same: they lead to what does.
_SHOWN = "(state IN ('read', 'named') OR state = 'passed' AND type = 'folder')"
_LAST_CHARACTER = chr(sys.maxunicode)
_FIRST_LIMIT, _START_LENGTH = 1, 50
_MAX_KEPT_COUNTS = 64
_LOOSE = f"source_id = ? AND folder_id IS NULL AND path{KEY} >= ? AND path{KEY} < ?"

LooseFile = tuple[int, str, int | None, float | None]
"""Its id, name, size and date."""


def _shown(visibility: Visibility) -> str:
    """It holds `Visibility.allows` as a condition on the entries of a source that is visible."""
    conditions = [f"nested_in NOT LIKE '%,{id:d},%'" for id in visibility.forbidden_inner_sources]
    if not visibility.restricted:
        conditions.append(f"permission_set IN ({_listed(visibility.permission_sets)})")
    if not visibility.unreviewed:
        conditions.append("NOT withheld")
    return " AND ".join([_SHOWN, *conditions])


@lru_cache(maxsize=64)
def _listed(ids: frozenset[int]) -> str:
    """As literals, since there may be more than a statement can have values."""
    return ",".join(f"{id:d}" for id in sorted(ids))


def _loose(source_id: int, prefix: str) -> tuple[int, str, str]:
    """Values for `_LOOSE`. The prefix ends in a slash, after which "0" comes next."""
    return source_id, prefix, prefix[:-1] + "0"


def _inside(folder_ids: Sequence[int], visibility: Visibility) -> str:
    return f"WHERE folder_id IN {marks(len(folder_ids))} AND {_shown(visibility)}"


class Browsing(Store):
    """What is shown is counted as all less the few that are not, so that only indexes have to be read."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._kept_counts = lru_cache(_MAX_KEPT_COUNTS)(self._count_paths)

    def _not_shown(
        self, source_id: int, condition: str, values: Sequence[object], visibility: Visibility
    ) -> int:
        hint = "INDEXED BY entries_not_for_all" if self._database.dialect == "sqlite" else ""
        sql = f"""SELECT count(*) FROM entries {hint} WHERE source_id = ? AND {_NOT_FOR_ALL}
                  AND {condition} AND NOT ({_shown(visibility)})"""
        return self._database.number(sql, (source_id, *values))

    def children(
        self,
        source_id: int,
        folder_ids: Sequence[int],
        order: Order,
        offset: int,
        limit: int,
        visibility: Visibility,
    ) -> tuple[int, list[Entry]]:
        """How many entries the folders hold, and one page of them, folders first."""
        where = _inside(folder_ids, visibility)
        inside = f"folder_id IN {marks(len(folder_ids))}"
        total = self._database.number(f"SELECT count(*) FROM entries WHERE {inside}", folder_ids)
        total = max(0, total - self._not_shown(source_id, inside, folder_ids, visibility))
        ordering = f"ORDER BY type != 'folder', {_ORDERS[order]}, id"
        # Sorting ids rather than whole rows makes a deep page several times quicker.
        page = f"SELECT id FROM entries {where} {ordering} LIMIT ? OFFSET ?"
        rows = self._database.rows(f"{SELECT} WHERE id IN ({page}) {ordering}", (*folder_ids, limit, offset))
        return total, list(starmap(Entry, rows))

    def names(
        self, folder_ids: Sequence[int], limit: int, visibility: Visibility
    ) -> list[tuple[bool, str, int]]:
        """Of the entries in the folders, in no order: whether each is a file, its name and its id."""
        sql = f"SELECT type != 'folder', name, id FROM entries {_inside(folder_ids, visibility)} LIMIT ?"
        return self._database.rows(sql, (*folder_ids, limit))

    def named(self, names: Sequence[str], limit: int) -> list[Entry]:
        """Of any source, with one of these names, or with that and an extension. This reads all entries."""
        fits = " OR ".join(["lower(name) = lower(?) OR lower(name) LIKE lower(?) ESCAPE '!'"] * len(names))
        values = [each for name in names for each in (name, f"{like_literal(name)}.%")]
        return list(starmap(Entry, self._database.rows(f"{SELECT} WHERE {fits} LIMIT ?", (*values, limit))))

    def starting_with(self, folder_id: int, start: str) -> list[Entry]:
        """The folder's entries whose names start so, in either case. `start` holds no wildcard."""
        sql = f"{SELECT} WHERE folder_id = ? AND {_ORDERS['name']} LIKE lower(?)"
        return list(starmap(Entry, self._database.rows(sql, (folder_id, f"{start[:_START_LENGTH]}%"))))

    def start_folder(self, source_id: int) -> Entry | None:
        sql = f"{SELECT} WHERE source_id = ? AND type = 'folder' AND folder_id IS NULL LIMIT 1"
        return next(starmap(Entry, self._database.rows(sql, (source_id,))), None)

    def _is_file_in(self, prefix: str) -> str:
        """For a path with that start: no slash follows, unless in its query. It takes "?" as a value."""
        find = "instr" if self._database.dialect == "sqlite" else "strpos"
        rest, start = f"substr(path, {len(prefix) + 1})", "_" * len(prefix)
        return f"(path NOT LIKE '{start}%/%' OR {find}({rest}, ?) BETWEEN 1 AND {find}({rest}, '/'))"

    def loose_files(
        self, source_id: int, prefix: str, order: Order, offset: int, limit: int, visibility: Visibility
    ) -> list[int]:
        """The ids of one page of the files that `paths_in` has found too many."""
        ordering = f"path{KEY}" if order == "name" else f"{_ORDERS[order]}, path{KEY}"
        sql = f"""SELECT id FROM entries WHERE {_LOOSE} AND {self._is_file_in(prefix)}
                  AND {_shown(visibility)} ORDER BY {ordering}, id LIMIT ? OFFSET ?"""
        return self._database.column(sql, (*_loose(source_id, prefix), "?", limit, offset))

    def count_loose_files(self, source_id: int, prefix: str, visibility: Visibility) -> int:
        condition, values = f"{_LOOSE} AND {self._is_file_in(prefix)}", (*_loose(source_id, prefix), "?")
        return max(
            0, self._counts(source_id, prefix)[0] - self._not_shown(source_id, condition, values, visibility)
        )

    def _counts(self, source_id: int, prefix: str) -> tuple[int, int]:
        """Of all paths with that start: the files, and those in folders. Kept until the source changes."""
        return self._kept_counts(source_id, prefix, Censuses(self._database).read(source_id)[0])

    def _count_paths(self, source_id: int, prefix: str, changes: int) -> tuple[int, int]:
        is_file = self._is_file_in(prefix)
        sql = f"SELECT count(*), count(*) FILTER (WHERE NOT {is_file}) FROM entries WHERE {_LOOSE}"
        [(everything, deeper)] = self._database.rows(sql, ("?", *_loose(source_id, prefix)))
        return everything - deeper, deeper

    def paths_in(
        self, source_id: int, prefix: str, most: int, visibility: Visibility
    ) -> tuple[set[str], list[LooseFile] | None]:
        """For a source without folder entries: the folders that its paths show after `prefix`, and the files.

        It goes through the paths in order, and leaps over the rest of each folder that it meets. Once there
        are more than `most` files, it leaves them to the database to pass over, and gives None for them.
        """
        start = prefix[:KEY_LENGTH]
        # Such a source has no permission sets, and a long list would slow each of many statements.
        visibility = replace(visibility, permission_sets=frozenset({UNRESTRICTED}))
        sql = f"""SELECT id, path, size, modified FROM entries
                  WHERE source_id = ? AND folder_id IS NULL AND path{KEY} > ?{KEY} AND path{KEY} < ?
                  AND {{}} AND {_shown(visibility)} ORDER BY path{KEY}, id LIMIT ?"""
        folders: set[str] = set()
        files: dict[int, LooseFile] = {}
        after, limit = start[:-1] + chr(ord(start[-1]) - 1) + _LAST_CHARACTER, _FIRST_LIMIT
        while True:
            is_full = len(files) > most and len(prefix) < KEY_LENGTH
            if is_full and not self._counts(source_id, prefix)[1]:
                return folders, None
            only, values = (f"NOT {self._is_file_in(prefix)}", ["?"]) if is_full else ("TRUE", [])
            rows = self._database.rows(
                sql.format(only), (source_id, after, start + _LAST_CHARACTER * 2, *values, limit)
            )
            slash = name = ""
            for id, path, size, modified in rows:
                rest, slash = path.removeprefix(prefix), ""
                if "/" in rest:
                    name, slash, _ = rest.partition("?")[0].partition("/")
                if rest == path:
                    continue
                if slash:
                    folders.add(name)
                else:
                    files[id] = id, rest, size, modified
            if len(rows) < limit:
                return folders, None if is_full else list(files.values())
            if slash and len(past := f"{prefix}{name}/{_LAST_CHARACTER}") < KEY_LENGTH and rows[-1][1] < past:
                after, limit = past, _FIRST_LIMIT
            else:
                # Several servers can have one path, so the last is read again, with any that share it.
                after = next((path for _, path, _, _ in reversed(rows) if path != rows[-1][1]), after)
                limit *= 2
