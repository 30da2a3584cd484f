"""Decides about the entries that a pass found gone: some have moved, and the rest are removed or held."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from xunmi.catalog.edits import Edit
from xunmi.crawl.brake import BRAKE_FROM, MIN_EMPTIED, Brake
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.files.contents import put_off
from xunmi.crawl.files.listings import is_same
from xunmi.model import reasons
from xunmi.model.entry import Due, Entry, Role, State

# A renamed file is known by size and time alone. For small files with coarse times that could be chance.
MIN_RENAMED_SIZE = 1024
# More alike files than this, in name and size, are not worth telling apart: they are read again.
_MAX_TWINS = 50
_LIKENESSES: tuple[Callable[[Entry], object], ...] = (
    lambda entry: (tuple(entry.path.split("/")[-2:]), entry.modified),
    lambda entry: (entry.name, entry.modified),
    lambda entry: entry.name,
    lambda entry: (entry.type, entry.modified),
)


def hand_over(edit: Edit, old: Entry, new: Entry, *, watched: bool) -> None:
    """Where the two may be different files after all, the old text serves only until the new one is read."""
    is_same_photo = new.reason in reasons.OCR_PENDING and _is_certain(old, new, watched=watched)
    if old.state == State.READ and (new.due == Due.FETCH or is_same_photo) and old.type == new.type:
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
                if old.name == new.name or (old.size or 0) >= MIN_RENAMED_SIZE or (old.modified or 0) % 1:
                    paired |= {old.id, new.id}
                    yield old, new


def _pairs(olds: list[Entry], news: list[Entry]) -> list[tuple[Entry, Entry]]:
    if max(len(olds), len(news)) > _MAX_TWINS:
        return []
    fits = [
        (old, new) for old in olds for new in news if is_same(old, new.size, new.modified, new.version or "")
    ]
    ids = [entry.id for pair in fits for entry in pair]
    return [(old, new) for old, new in fits if ids.count(old.id) == ids.count(new.id) == 1]


def settle_removals(run: CrawlRun, newer_than: int, *, watched: bool) -> None:
    """Entries with an id above `newer_than` are new in this pass. A `watched` one follows change events."""
    report = run.report
    report.held = 0
    if not (run.entries.gone(run.source.id) or run.state.emptied or run.accepted):
        return
    with run.edit() as edit:
        leaving = run.entries.vanished(run.source.id)
        unfinished = [entry for entry in leaving.values() if entry.due != Due.NOTHING]
        for entry in unfinished:
            put_off(entry)
        added = run.entries.added_since(run.source.id, newer_than)
        arrived = [entry for entry in added if entry.searchable and entry.id not in leaving]
        moves = list(find_moves([entry for entry in leaving.values() if entry.searchable], arrived))
        _follow_inner_sources(run, edit, leaving, moves, arrived)
        for old, new in moves:
            hand_over(edit, leaving.pop(old.id), new, watched=watched)
        edit.note_moves({old.id: new for old, new in moves})
        moved = [old for old, _ in moves]
        edit.delete([entry.id for entry in moved])
        report.moved += len(moves)
        report.added -= min(report.added, len(moves))
        accepted = [leaving.pop(id) for id in run.accepted & leaving.keys()]
        edit.delete([entry.id for entry in accepted])
        report.removed += sum(entry.searchable for entry in accepted)

        # A renamed folder leaves its old self behind, with nothing but folders in it. That is no loss.
        renamed = {url for entry in moved for url in _folders_above(entry)}
        lost = [entry for entry in leaving.values() if entry.searchable and entry.url not in renamed]
        brake = Brake(run, newer_than, [entry.id for entry in lost], [entry.id for entry in moved])
        emptied = _emptied_folders(run, leaving, lost, arrived, newer_than, renamed)
        held = set(leaving) if brake.trips() else _inside(leaving, {folder.url for folder, _ in emptied})
        edit.note([entry for entry in unfinished if entry.id in held])
        edit.delete([id for id in leaving if id not in held])
        brake.record(edit, [entry.id for entry in lost if entry.id not in held])
        run.remember(edit, emptied=tuple((folder.id, count) for folder, count in emptied))
        report.held = sum(leaving[id].searchable for id in held)
        report.removed += sum(entry.searchable for entry in leaving.values()) - report.held


def _follow_inner_sources(
    run: CrawlRun,
    edit: Edit,
    leaving: dict[int, Entry],
    moves: Sequence[tuple[Entry, Entry]],
    arrived: Sequence[Entry],
) -> None:
    """Renaming the folder at which another source starts must not open its files to this one's audience."""
    nesting, new_urls = run.catalog.nesting, {entry.url for entry in arrived}
    tops = nesting.starts_among(run.source.id, [e.url for e in leaving.values() if e.nested_in])
    renames = {
        (top, new_top)
        for top in tops
        for old, new in moves
        if old.url.startswith(top)
        and (new_top := new.url.removesuffix(old.url.removeprefix(top))) in new_urls
    }
    if renames:
        run.remember(edit, renamed=(*run.state.renamed, *sorted(renames)))
        nesting.refresh()


def _emptied_folders(
    run: CrawlRun,
    leaving: dict[int, Entry],
    lost: Sequence[Entry],
    arrived: Sequence[Entry],
    newer_than: int,
    renamed: set[str],
) -> list[tuple[Entry, int]]:
    """The large folders and the mount points that have lost all they had, each with how much that is."""
    if len(lost) < MIN_EMPTIED:
        return []
    losses = Counter(url for entry in lost for url in _folders_above(entry))
    gains = Counter(url for entry in arrived for url in _folders_above(entry))
    urls = [url for url, count in losses.items() if count >= MIN_EMPTIED and url not in renamed]
    held_before = {} if run.accepted else dict(run.state.emptied)

    def is_emptied(folder: Entry) -> bool:
        count = losses[folder.url]
        if folder.role != Role.MOUNT_POINT and (count <= BRAKE_FROM or folder.id in leaving):
            return False
        if count >= held_before.get(folder.id, count + 1):  # Nothing has come back.
            return True
        return (folder.role == Role.MOUNT_POINT or gains[folder.url] < count) and not any(
            child.id <= newer_than and child.id not in leaving and child.state != State.SKIPPED
            for child in run.entries.in_folders([folder.id])
        )

    folders = run.entries.by_url(run.source.id, urls).values()
    return [(folder, losses[folder.url]) for folder in folders if is_emptied(folder)]


def _inside(leaving: dict[int, Entry], folders: set[str]) -> set[int]:
    """What lies in these folders, and the folders that lead to it: a mount point may itself have vanished."""
    inside = [e for e in leaving.values() if folders and not folders.isdisjoint(_folders_above(e))]
    leading = {url for entry in inside for url in _folders_above(entry)}
    return {entry.id for entry in inside} | {id for id, entry in leaving.items() if entry.url in leading}


def _folders_above(entry: Entry) -> Iterator[str]:
    """Their addresses, up to the start folder."""
    url = entry.url.rstrip("/")
    for _ in range(entry.depth):
        url = url.rpartition("/")[0]
        yield f"{url}/"
