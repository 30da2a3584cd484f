"""A source that has moved: telling whether a new address holds the same, and rewriting what names the old."""

from pathlib import Path

from msgspec.structs import replace

from xunmi.catalog import Catalog, relocation
from xunmi.catalog.edits import Edit, edit
from xunmi.catalog.reviews import review_key, unchecked_key
from xunmi.model import reasons
from xunmi.model.content import pack_details, pack_links, unpack_links
from xunmi.model.entry import FOLDER, Entry, State
from xunmi.model.moves import Move
from xunmi.model.source import TREES, Kind, Source
from xunmi.model.urls import origin_of, path_and_name, place_of, quote_path, readable
from xunmi.sources.web.headers import validators_moved


def expected_move(catalog: Catalog, old: Source, new: Source, start: Entry | None = None) -> Move:
    """Everything keeps its place below the start. `start` is the new start folder, if it has been seen."""
    if old.kind == Kind.WEB:
        old_folder, new_folder, *led_to = _folders_of(old.address, new.address, *old.state.roots[-1:])
        if led_to == [new_folder]:  # Its start has redirected there, so its pages have their paths already.
            return _server_move(old, new)
        return _site_move(old, new.address, old_folder, new_folder)
    if old.kind not in TREES:
        return Move()  # The address of a row does not name its database.
    old_url, old_path = _top(old, catalog.browsing.start_folder(old.id))
    new_url, new_path = _top(new, start)
    return Move(((old_url, new_url),), old_path, new_path)


def _top(source: Source, start: Entry | None) -> tuple[str, str]:
    if start:
        return start.url, start.path.rstrip("/")
    if source.kind == Kind.FOLDER:
        return Path(source.folder).as_uri().rstrip("/") + "/", ""
    return source.address, path_and_name(source.address)[0].rstrip("/")


def _folders_of(*addresses: str) -> list[str]:
    """As the addresses spell them. A start such as /docs is its own folder, and /docs/index.html is not."""
    folders = []
    for address in addresses:
        path = address.removeprefix(origin_of(address)).partition("#")[0].partition("?")[0]
        above, _, name = path.rpartition("/")
        folders.append(above if "." in name or not name else path)
    return folders


def _server_move(old: Source, new: Source) -> Move:
    return replace(_site_move(old, new.address, "", ""), starts=None)


def _site_move(old: Source, address: str, old_folder: str, new_folder: str) -> Move:
    """A site is the same with and without TLS and `www.`, and where its start redirects to."""
    servers = (origin_of(url).partition("://")[2] for url in (old.address, *old.state.roots[-1:]))
    origins = dict.fromkeys(
        f"{scheme}://{www}{server.removeprefix('www.')}"
        for server in servers
        for scheme in ("http", "https")
        for www in ("", "www.")
    )
    new = origin_of(address)
    prefixes = [(f"{origin}{old_folder}/", f"{new}{new_folder}/") for origin in origins]
    prefixes += [(f"{origin}/", f"{new}/") for origin in origins]
    paths = readable(old_folder), readable(new_folder)
    return Move(tuple(dict.fromkeys(prefixes)), *paths, (old.address, address))


def recognised_move(catalog: Catalog, old: Source, new: Source, seen: list[Entry]) -> Move | None:
    """If at least half of what was `seen` at the new address is known, or half of what is known was seen."""
    if old.kind == Kind.WEB:
        return _recognised_site(catalog, old, new, seen)
    if old.kind not in TREES:
        return Move()
    move = expected_move(catalog, old, new, next((entry for entry in seen if not entry.depth), None))
    known = {e.path: e for e in catalog.entries.at_paths(old.id, [move.former_path(e.path) for e in seen])}
    inside = [entry for entry in seen if entry.depth and entry.state != State.SKIPPED]
    pairs = [(known.get(move.former_path(entry.path)), entry) for entry in inside]
    same = [(was, now) for was, now in pairs if was and (was.type, was.size) == (now.type, now.size)]
    if not _is_enough(catalog, old, len(same), len(inside)):
        return None
    respelled = replace(move, to_utf8=True)
    if any(move.url(was.url) != now.url == respelled.url(was.url) for was, now in same):
        return move if relocation.has_twin_paths(catalog, old.id) else respelled
    return move


def _is_enough(catalog: Catalog, old: Source, same: int, seen: int) -> bool:
    known = catalog.entries.count_searchable_between(old.id, 0, catalog.entries.last_id(), seen + 1)
    return same > 0 and 2 * same >= min(seen, known)


def _recognised_site(catalog: Catalog, old: Source, new: Source, seen: list[Entry]) -> Move | None:
    """By the links of its start page, or by that page's title if it has none."""
    moves = [expected_move(catalog, old, new)]
    old_folder, new_folder = _folders_of(old.address, new.address)
    if old_folder.startswith(f"{new_folder}/"):  # The start may just be higher up, with all else in place.
        moves.append(_server_move(old, new))
    links = [entry for entry in seen if entry.depth]
    own = sum(entry.reason != reasons.OUTSIDE.stored for entry in links)

    def count_known(move: Move) -> int:
        # A page that has been copied may still link to the old server.
        urls = {url: entry for entry in links for url in move.former_urls(entry.url) or [entry.url]}
        known = catalog.entries.by_url(old.id, list(urls)).values()
        return len({urls[entry.url].id for entry in known if entry.state != State.SKIPPED})

    best = max(moves, key=count_known)
    if _is_enough(catalog, old, count_known(best), own):
        return best
    starts = catalog.entries.by_url(old.id, [old.address, *old.state.roots]).values()
    titles = {entry.title for entry in starts if entry.title}
    return moves[0] if not own and any(entry.title in titles for entry in seen) else None


def relocate(catalog: Catalog, source: Source, move: Move) -> None:
    """Give the entries their new addresses. Call this in the transaction that has saved `source`."""
    hidden = catalog.hidden.addresses()
    relocation.move_hidden(catalog, move)
    relocation.move_pins(catalog, move)
    released = relocation.released_addresses(catalog)
    with edit(catalog, source) as changes:
        for entries in relocation.take_entries(catalog, source.id):
            moved = []
            for old in entries:
                moved.append(new := (_moved_page if source.kind == Kind.WEB else _moved_file)(old, move))
                if old.url in released and new.url != old.url:
                    relocation.move_releases(catalog, old, new, (review_key, unchecked_key))
                # The new server may tell spellings apart that were one place on the old.
                was_hidden = old.reason == reasons.TAKEN_DOWN.stored and hidden.covers(old.url)
                if was_hidden and not catalog.hidden.addresses().covers(new.url):
                    catalog.hidden.add([new.url], subtree=new.type == FOLDER, moved_from=place_of(old.url))
            if source.kind == Kind.WEB:
                _move_links(catalog, moved, move)
                moved = _without_twins(catalog, changes, moved)
            changes.update(moved)


def _moved_file(old: Entry, move: Move) -> Entry:
    """One that seemed gone is not read again just for that."""
    new = replace(old, url=move.url(old.url), path=move.path(old.path), gone=False)
    new.referrer = old.referrer and move.url(old.referrer)
    if move.to_utf8 and old.depth:  # Its path was read in the encoding that the whole source has shown.
        spelled = quote_path(old.path[len(move.old_path) + 1 :].encode())
        new.url = move.prefixes[0][1] + spelled + "/" * (old.type == FOLDER)
    return new


def _moved_page(old: Entry, move: Move) -> Entry:
    new = replace(old, url=move.url(old.url), referrer=old.referrer and move.url(old.referrer), gone=False)
    new.origin, new.version = origin_of(new.url), validators_moved(old.version, old.url, new.url)
    new.path, name = (part.replace("\0", "") for part in path_and_name(new.url))
    new.name = name if old.name == path_and_name(old.url)[1] else old.name
    for code in (reasons.REDIRECT, reasons.COPY):
        if target := code.argument_of(old.reason):
            new.reason = code(url=move.url(target)).stored
    if new.searchable and new.reason == reasons.REDIRECT(url=new.url).stored:
        new.reason = None
    if old.details:
        facts = old.facts
        scans = facts.scans and replace(facts.scans, urls=tuple(map(move.url, facts.scans.urls)))
        canonical = facts.canonical and move.url(facts.canonical)
        new.details = pack_details(
            replace(facts, scans=scans, canonical=canonical if canonical != new.url else None)
        )
    return new


def _without_twins(catalog: Catalog, changes: Edit, entries: list[Entry]) -> list[Entry]:
    """Of two that come to one address, such as a page and the redirect to it, the one with a text stays."""
    kept = catalog.entries.by_url(entries[0].source_id, [entry.url for entry in entries])
    dropped = []
    for entry in entries:
        if (twin := kept.setdefault(entry.url, entry)) is not entry:
            # The older wins a tie, since pinned answers and links name its id.
            kept[entry.url], loser = sorted((twin, entry), key=lambda e: (not e.searchable, e.id))
            kept[entry.url].depth = min(twin.depth, entry.depth)
            dropped.append(loser.id)
    changes.delete(dropped)
    return list(kept.values())


def _move_links(catalog: Catalog, entries: list[Entry], move: Move) -> None:
    stored = catalog.entries.links([entry.id for entry in entries])
    moved = [
        (id, pack_links({move.url(url): label for url, label in unpack_links(links).items()}))
        for id, links in stored
    ]
    relocation.replace_links(catalog, moved)
