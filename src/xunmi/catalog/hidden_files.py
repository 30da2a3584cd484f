"""The size and time of each hidden file and folder of a tree, by which it is known again after a move."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import starmap

from msgspec import Struct

from xunmi.catalog.database import KEY, Database, change_among, change_rows, rows_among
from xunmi.model.entry import Entry

_SELECT = "SELECT id, url, size, modified FROM hidden_files"


class HiddenFile(Struct, frozen=True):
    id: int
    url: str
    size: int | None
    """None for a folder."""
    modified: float

    def fits(self, entry: Entry) -> bool:
        return (self.size, self.modified) == (entry.size, entry.modified)


class HiddenFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, entries: Sequence[Entry]) -> None:
        """Of an edited file the version before is kept too, since an editor may have renamed that aside."""
        dated = [entry for entry in entries if entry.folder_id and entry.modified is not None]
        known: dict[str, list[HiddenFile]] = defaultdict(list)
        for file in self._among(f"url{KEY} IN {{}} ORDER BY id", [entry.url for entry in dated]):
            known[file.url].append(file)
        new = [entry for entry in dated if not any(file.fits(entry) for file in known[entry.url])]
        self.forget([file for entry in new for file in known[entry.url][:-1]])
        self._add([(entry.url, entry.size, entry.modified) for entry in new])

    def like(self, entries: Sequence[Entry]) -> dict[str, list[HiddenFile]]:
        """By address, for each entry that has the size and the time of hidden ones: those."""
        alike: dict[tuple[int | None, float | None], list[HiddenFile]] = defaultdict(list)
        for file in self._among("modified IN {}", list({entry.modified for entry in entries} - {None})):
            alike[file.size, file.modified].append(file)
        return {e.url: alike[e.size, e.modified] for e in entries if (e.size, e.modified) in alike}

    def move_folder(self, old_url: str, new_url: str) -> None:
        moved = [file for file in self._all() if file.url.startswith(old_url)]
        self.forget(moved)
        self._add([(new_url + file.url.removeprefix(old_url), file.size, file.modified) for file in moved])

    def forget(self, files: Sequence[HiddenFile]) -> None:
        change_among(self._database, "DELETE FROM hidden_files WHERE id IN {}", [file.id for file in files])

    def keep_only(self, is_hidden: Callable[[str], bool]) -> None:
        self.forget([file for file in self._all() if not is_hidden(file.url)])

    def _add(self, rows: Sequence[tuple[str, int | None, float | None]]) -> None:
        change_rows(self._database, "INSERT INTO hidden_files (url, size, modified) VALUES {}", rows)

    def _all(self) -> list[HiddenFile]:
        return list(starmap(HiddenFile, self._database.rows(_SELECT)))

    def _among(self, condition: str, keys: Sequence[object]) -> list[HiddenFile]:
        return list(starmap(HiddenFile, rows_among(self._database, f"{_SELECT} WHERE {condition}", keys)))
