"""Finding the entries that somebody may mean by a file's name, or by the end of its path."""

import unicodedata

from xunmi.catalog import Catalog
from xunmi.model.entry import Entry
from xunmi.model.urls import comparable_path

MAX_CANDIDATES = 2000
_MAX_NAME_LENGTH = 1000


def entries_named(catalog: Catalog, names: list[str]) -> tuple[list[Entry], bool]:
    """Those whose paths share the longest end with `names`, and whether that leaves no doubt about them.

    It leaves none if it is all of `names`, or all that follows a drive's letter.
    """
    spellings = sorted({unicodedata.normalize(form, names[-1][:_MAX_NAME_LENGTH]) for form in ("NFC", "NFD")})
    found = catalog.browsing.named(spellings, MAX_CANDIDATES)
    wanted = [_comparable(name) for name in reversed(names[:-1])]

    def likeness(entry: Entry) -> tuple[int, bool]:
        folders = reversed(_comparable(entry.path).rstrip("/").split("/")[:-1])
        differ = [ours != theirs for ours, theirs in zip(wanted, folders, strict=False)]
        # Windows shows names without their extensions, so those match too, but less well.
        return [*differ, True].index(True), _comparable(entry.name) == _comparable(names[-1])

    best = max(map(likeness, found), default=(0, False))
    is_whole = best[0] >= len(wanted) - names[0].endswith(":")
    return [entry for entry in found if likeness(entry) == best], is_whole


def _comparable(text: str) -> str:
    return comparable_path(text).lower()
