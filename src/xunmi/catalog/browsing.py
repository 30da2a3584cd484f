"""Reading one folder's entries in order, a page at a time."""

import sys
from collections.abc import Sequence
from itertools import starmap

from msgspec.structs import replace

from xunmi.catalog.database import KEY, KEY_LENGTH, Store, marks
from xunmi.catalog.entries import SELECT
from xunmi.catalog.visibility import visible_sql
from xunmi.model.entry import Entry
from xunmi.model.permissions import UNRESTRICTED, Visibility
from xunmi.model.results import Order

_ORDERS = {"name": "lower(name)", "size": "size DESC NULLS LAST", "date": "modified DESC NULLS LAST"}
# Folders that no include matches are shown all the same: they lead to what does.
_SHOWN = "(state IN ('read', 'named') OR state = 'passed' AND type = 'folder')"
_LAST_CHARACTER = chr(sys.maxunicode)
_FIRST_LIMIT = 1

LooseFile = tuple[int, str, int | None, float | None]
"""Its id, name, size and date."""


def _shown(visibility: Visibility) -> str:
    return f"{_SHOWN} AND {visible_sql(visibility)}"


def _inside(folder_ids: Sequence[int], visibility: Visibility) -> str:
    return f"WHERE folder_id IN {marks(len(folder_ids))} AND {_shown(visibility)}"


class Browsing(Store):
    def children(
        self, folder_ids: Sequence[int], order: Order, offset: int, limit: int, visibility: Visibility
    ) -> tuple[int, list[Entry]]:
        """How many entries the folders hold, and one page of them, folders first."""
        where = _inside(folder_ids, visibility)
        total = self._database.number(f"SELECT count(*) FROM entries {where}", folder_ids)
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

    def start_folder(self, source_id: int) -> Entry | None:
        sql = f"{SELECT} WHERE source_id = ? AND type = 'folder' AND folder_id IS NULL LIMIT 1"
        return next(starmap(Entry, self._database.rows(sql, (source_id,))), None)

    def paths_in(
        self, source_id: int, prefix: str, visibility: Visibility
    ) -> tuple[set[str], list[LooseFile]]:
        """For a source without folder entries: the folders that its paths show after `prefix`, and the files.

        It goes through the paths in order, and leaps over the rest of each folder that it meets.
        """
        start = prefix[:KEY_LENGTH]
        # Such a source has no permission sets, and a long list would slow each of many statements.
        visibility = replace(visibility, permission_sets=frozenset({UNRESTRICTED}))
        sql = f"""SELECT id, path, size, modified FROM entries
                  WHERE source_id = ? AND folder_id IS NULL AND path{KEY} > ?{KEY} AND path{KEY} < ?
                  AND {_shown(visibility)} ORDER BY path{KEY}, id LIMIT ?"""
        folders: set[str] = set()
        files: dict[int, LooseFile] = {}
        after, limit = start[:-1] + chr(ord(start[-1]) - 1) + _LAST_CHARACTER, _FIRST_LIMIT
        while True:
            rows = self._database.rows(sql, (source_id, after, start + _LAST_CHARACTER * 2, limit))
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
                return folders, list(files.values())
            if slash and len(past := f"{prefix}{name}/{_LAST_CHARACTER}") < KEY_LENGTH and rows[-1][1] < past:
                after, limit = past, _FIRST_LIMIT
            else:
                # Several servers can have one path, so the last is read again, with any that share it.
                after = next((path for _, path, _, _ in reversed(rows) if path != rows[-1][1]), after)
                limit *= 2
