"""The virtual tree: folders as the catalog has them, whether or not their server is up."""

from collections.abc import Callable
from functools import lru_cache
from heapq import nsmallest
from typing import get_args

from xunmi.catalog import Catalog
from xunmi.errors import NotFound, UsageError
from xunmi.messages import msg
from xunmi.model.entry import FOLDER, Entry
from xunmi.model.results import Child, Folder, Order
from xunmi.model.source import TREES, Source
from xunmi.model.units import show_moment
from xunmi.search.scope import Scope
from xunmi.services import Context

# Past this many entries in one folder, names go by their characters' numbers, which the database can sort.
MAX_SORTED_BY_SOUND = 5000


def browse(context: Context, name: str, path: str, order: Order, offset: int, limit: int) -> Folder:
    catalog, scope = context.catalog, context.scope()
    if order not in get_args(Order) or min(offset, limit) < 0 or offset + limit >= 1 << 62:
        raise UsageError(
            msg("A folder is sorted by name, size or date, with an offset and a limit of 0 or more.")
        )
    source = next((catalog.sources.get(id) for id, known in scope.names.items() if known == name), None)
    if source is None:
        raise NotFound(msg('There is no source named "{name}".', name=name))
    path = "/" + path.strip("/")
    if source.kind not in TREES:
        return _by_paths(scope, catalog, source, path, order, offset, limit)
    start = catalog.browsing.start_folder(source.id)
    if start is None:
        return Folder(name, "/", "/", 0, [])
    # A path may be given from the server's root, as hits show it, or from the start folder.
    for candidate in (path, (start.path.rstrip("/") + path).rstrip("/") or "/"):
        folders = catalog.entries.folders_at(source.id, [candidate])
        if ids := [folder.id for folder in folders if scope.visibility.allows(folder)]:
            total, entries = _children(catalog, scope, source.id, ids, order, offset, limit)
            return Folder(name, candidate, start.path, total, [_child(entry, scope) for entry in entries])
    raise NotFound(msg('"{name}" has no folder {path}.', name=name, path=path))


@lru_cache(maxsize=2 * MAX_SORTED_BY_SOUND)
def _sound(name: str) -> str:
    from xunmi.text.names import sort_key  # Slow to load.

    return sort_key(name)


def _children(
    catalog: Catalog,
    scope: Scope,
    source_id: int,
    folder_ids: list[int],
    order: Order,
    offset: int,
    limit: int,
) -> tuple[int, list[Entry]]:
    if order == "name":
        names = catalog.browsing.names(folder_ids, MAX_SORTED_BY_SOUND + 1, scope.visibility)
        if len(names) <= MAX_SORTED_BY_SOUND:
            page = sorted((is_file, _sound(name), id) for is_file, name, id in names)[offset : offset + limit]
            entries = {entry.id: entry for entry in catalog.entries.by_id([id for _, _, id in page])}
            found = (entries[id] for _, _, id in page if id in entries)
            return len(names), list(filter(scope.visibility.allows, found))
    return catalog.browsing.children(source_id, folder_ids, order, offset, limit, scope.visibility)


def _child(entry: Entry, scope: Scope, name: str | None = None) -> Child:
    modified = show_moment(entry.modified)
    url, download = scope.address(entry), scope.download(entry)
    return Child(
        name or entry.name,
        entry.path,
        url,
        entry.type,
        entry.size,
        modified,
        download,
        scope.shown_path(entry),
        entry.id,
    )


def _by_paths(
    scope: Scope, catalog: Catalog, source: Source, path: str, order: Order, offset: int, limit: int
) -> Folder:
    """Web addresses have no folders of their own, so those are made out of their paths."""
    prefix = path.rstrip("/") + "/"
    browsing, visibility = catalog.browsing, scope.visibility
    folders, found = browsing.paths_in(source.id, prefix, MAX_SORTED_BY_SOUND, visibility)
    if not folders and found == [] and path != "/":
        raise NotFound(msg('"{name}" has no folder {path}.', name=source.name, path=path))
    is_small = found is not None and len(folders) + len(found) <= MAX_SORTED_BY_SOUND
    key: Callable[[str], str] = _sound if is_small else str
    names = sorted(sorted(folders), key=key)[offset : offset + limit]
    skipped, room = max(0, offset - len(folders)), limit - len(names)
    if found is None:
        count = browsing.count_loose_files(source.id, prefix, visibility)
        ids = browsing.loose_files(source.id, prefix, order, skipped, room, visibility)
    else:
        by_size, by_date = order == "size", order == "date"
        files = (
            (-((size if by_size else modified if by_date else 0) or 0), key(name), name, id)
            for id, name, size, modified in found
        )
        count, ids = len(found), [id for *_, id in nsmallest(skipped + room, files)[skipped:]]
    entries = scope.load_entries(ids)
    children = [Child(name, prefix + name, None, FOLDER, None, None, None) for name in names]
    children += [
        _child(entries[id], scope, entries[id].path[len(prefix) :] or ".") for id in ids if id in entries
    ]
    return Folder(source.name, path, "/", len(folders) + count, children)
