"""Telling which of the files that have vanished from a tree have turned up elsewhere in it."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from xunmi.catalog.edits import Edit
from xunmi.crawl.trees.stamps import is_same
from xunmi.model.entry import Due, Entry, State

# A renamed file is known by size and time alone. For small files with coarse times that could be chance.
_TELLING_SIZE = 1024
# More alike files than this, in name and size, are not worth telling apart: they are read again.
_MOST_TWINS = 50
_LIKENESSES: tuple[Callable[[Entry], object], ...] = (
    lambda entry: (tuple(entry.path.split("/")[-2:]), entry.modified),
    lambda entry: (entry.name, entry.modified),
    lambda entry: entry.name,
    lambda entry: (entry.type, entry.modified),
)


def hand_over(edit: Edit, old: Entry, new: Entry, *, watched: bool) -> None:
    """Where the two may be different files after all, the old text serves only until the new one is read."""
    if old.state == State.READ and new.due == Due.FETCH and old.type == new.type:
        new.state, new.reason, new.title = old.state, old.reason, old.title
        new.content_id, new.cut, new.details, new.fetched = old.content_id, old.cut, old.details, old.fetched
        if _is_certain(old, new, watched=watched):
            new.recheck, new.due = old.recheck, Due.NOTHING if old.recheck is None else Due.FETCH
        edit.hand_over_contents(old.id, new.id)
        edit.update([new])


def _is_certain(old: Entry, new: Entry, *, watched: bool) -> bool:
    """A new name needs more than the same size and day: a time to a fraction, or a watcher's word of it."""
    return old.name == new.name or bool((old.modified or 0) % 1) or watched


def find_moves(leaving: list[Entry], arrived: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Pairs of files of which each is the only one that fits the other, the surest kind first."""
    paired: set[int] = set()
    for likeness in _LIKENESSES:
        groups: dict[object, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
        for side, entries in enumerate((leaving, arrived)):
            for entry in entries:
                if entry.id not in paired and entry.size is not None and entry.modified is not None:
                    groups[entry.size, likeness(entry)][side].append(entry)
        for olds, news in groups.values():
            for old, new in _pairs(olds, news):
                if old.name == new.name or (old.size or 0) >= _TELLING_SIZE or (old.modified or 0) % 1:
                    paired |= {old.id, new.id}
                    yield old, new


def _pairs(olds: list[Entry], news: list[Entry]) -> list[tuple[Entry, Entry]]:
    if max(len(olds), len(news)) > _MOST_TWINS:
        return []
    fits = [
        (old, new) for old in olds for new in news if is_same(old, new.size, new.modified, new.version or "")
    ]
    ids = [entry.id for pair in fits for entry in pair]
    return [(old, new) for old, new in fits if ids.count(old.id) == ids.count(new.id) == 1]
