"""Hidden addresses. They are kept by address, not by source, so that they outlive any source.

The size and time of each hidden file are kept too, so that it is recognised after a move.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import starmap

from msgspec import Struct

from xunmi.catalog.database import KEY, Database, Facts, Store, change_among, change_rows, rows_among
from xunmi.model import reasons
from xunmi.model.entry import FOLDER, Due, Entry, Role, State
from xunmi.model.status import HiddenAddress
from xunmi.model.urls import host_of, place_of

_SELECT = "SELECT id, url, size, modified FROM hidden_files"


class HiddenFile(Struct, frozen=True):
    id: int
    url: str
    size: int | None
    """None for a folder."""
    modified: float

    def fits(self, entry: Entry) -> bool:
        return (self.size, self.modified) == (entry.size, entry.modified)


class HiddenFiles(Store):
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


def name_of(url: str) -> str:
    """The last part of an address, in the spelling of `place_of`."""
    return place_of(url).rpartition("/")[2]


class HiddenAddresses(Struct, frozen=True):
    places: frozenset[str] = frozenset()
    subtrees: tuple[str, ...] = ()
    contents: frozenset[int] = frozenset()
    """The `Entry.identity` of what was hidden with its copies."""
    names: frozenset[str] = frozenset()
    """Of the files and folders among `places`."""
    pages: dict[tuple[str, int], str] = {}
    """For the host and the identity of each web page that was hidden, the place that it was hidden by."""

    def covers(self, url: str) -> bool:
        place = place_of(url)
        return place in self.places or place.startswith(self.subtrees)

    def covers_content(self, entry: Entry) -> bool:
        """Also as a link to a hidden file."""
        is_copy = bool(self.contents) and entry.identity in self.contents
        return is_copy or (entry.role == Role.LINK and self.covers(entry.referrer or ""))

    def hidden_by(self, url: str) -> str:
        """The nearest of `places` that covers a hidden address."""
        place = place_of(url)
        while place and place not in self.places:
            place = place.rpartition("/")[0]
        return place


def blank(entry: Entry) -> None:
    """Leave only the address, with nothing for a search to find or a crawl to read.

    A folder is still listed, so that what it holds today is recognised after a move.
    """
    entry.state, entry.reason = State.SKIPPED, reasons.TAKEN_DOWN.stored
    entry.due = entry.due if entry.type == FOLDER else Due.NOTHING
    entry.title = entry.anchors = ""
    entry.content_id = entry.details = entry.version = entry.recheck = None
    entry.cut = entry.withheld = False


class Hidden(Store):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._facts = Facts(database)
        self._addresses = 0, HiddenAddresses()
        self.files = HiddenFiles(database)

    def addresses(self) -> HiddenAddresses:
        stamp = self._facts["hidden"]
        if stamp != (known := self._addresses)[0]:
            rows = self._database.rows("SELECT place, subtree FROM hidden")
            contents = self._database.rows("SELECT place, content, with_copies FROM hidden_contents")
            addresses = HiddenAddresses(
                frozenset(place for place, _ in rows),
                tuple(f"{place}/" for place, subtree in rows if subtree),
                frozenset(id for _, id, with_copies in contents if with_copies),
                frozenset(place.rpartition("/")[2] for place, _ in rows if not place.startswith("http:")),
                {(host_of(place), id): place for place, id, _ in contents if place.startswith("http:")},
            )
            known = self._addresses = stamp, addresses
        return known[1]

    def add(self, urls: Sequence[str], *, subtree: bool = False, moved_from: str | None = None) -> None:
        """`moved_from` is the place that these were hidden by before they moved."""
        places = {place_of(url): url for url in urls}
        sql = f"""INSERT INTO hidden (place, address, subtree, moment, moved_from) VALUES {{}}
                  ON CONFLICT (place{KEY}) DO UPDATE SET subtree = hidden.subtree OR excluded.subtree"""
        rows = [(place, url, subtree, time.time(), moved_from) for place, url in places.items()]
        change_rows(self._database, sql, rows)
        self._stamp()

    def add_contents(self, url: str, identities: Sequence[int], *, with_copies: bool) -> None:
        """Kept also without `with_copies`, which may be asked for later, when the text is long erased."""
        place = place_of(url)
        rows = [(place, identity, False) for identity in identities]
        change_rows(self._database, "INSERT INTO hidden_contents VALUES {} ON CONFLICT DO NOTHING", rows)
        if with_copies:
            self._database.change("UPDATE hidden_contents SET with_copies = TRUE WHERE place = ?", (place,))
        self._stamp()

    def lists(self, url: str) -> bool:
        return place_of(url) in self.addresses().places

    def remove(self, url: str) -> bool:
        """With the addresses that it has moved to since it was hidden."""
        places, removed = [place_of(url)], 0
        while places:
            change_among(self._database, "DELETE FROM hidden_contents WHERE place IN {}", places)
            removed += change_among(self._database, "DELETE FROM hidden WHERE place IN {}", places)
            rows = rows_among(self._database, "SELECT place FROM hidden WHERE moved_from IN {}", places)
            places = [place for (place,) in rows]
        self._stamp()
        self.files.keep_only(self.addresses().covers)
        return bool(removed)

    def all(self, offset: int, limit: int) -> list[HiddenAddress]:
        sql = "SELECT id, address, subtree, moment FROM hidden ORDER BY id DESC LIMIT ? OFFSET ?"
        rows = self._database.rows(sql, (limit, offset))
        return [HiddenAddress(id, address, bool(subtree), moment) for id, address, subtree, moment in rows]

    def owe_erasure(self, entry_ids: Sequence[int], queued: int) -> None:
        """Until the queue has passed the row `queued`, searches must leave these out by themselves."""
        rows = [(id, queued) for id in entry_ids]
        change_rows(self._database, "INSERT INTO unerased VALUES {}", rows)

    def erasure_owed(self) -> int:
        """0 if none is; otherwise a mark to give to `erased`."""
        return self._database.number("SELECT max(queued) FROM unerased")

    def erased(self, mark: int) -> None:
        self._database.change("DELETE FROM unerased WHERE queued <= ?", (mark,))

    def _stamp(self) -> None:
        # A counter could reach the same value again after a rollback, and make stale addresses look current.
        self._facts["hidden"] = max(time.time_ns(), self._addresses[0] + 1)
