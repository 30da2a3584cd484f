"""`xunmi hide`: taking an address down. `catalog.edits` then keeps it out, whatever a crawl finds."""

import os
import re
import time
from collections.abc import Callable, Set
from pathlib import Path

from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.edits import edit
from xunmi.catalog.queue import IndexJob
from xunmi.crawl.files.listings import UrlMapper
from xunmi.errors import HomeError, NotFound, UsageError
from xunmi.index.follower import Follower
from xunmi.messages import msg
from xunmi.model import reasons
from xunmi.model.entry import FOLDER, Entry, State
from xunmi.model.source import TREES, Kind
from xunmi.model.status import HiddenAddress, HideResult
from xunmi.model.urls import place_of, resolve, without_credentials
from xunmi.services import Context, admin_only
from xunmi.services.components import Components
from xunmi.services.housekeeping import HomeTask
from xunmi.services.preview_cache import PreviewCache
from xunmi.services.registration import made_due
from xunmi.services.vector_upkeep import prune

_ALL = 1 << 62
_MAX_NAMED_COPIES = 20
_SECONDS_TO_WAIT_FOR_READERS, _SECONDS_BETWEEN_SCRUBS = 300.0, 0.25


def _address_meant(context: Context, typed: str) -> str:
    """From anything that `why` takes. It need not be in the catalog yet, but a source must cover it."""
    from xunmi.services.tracing import trace  # It loads numpy, which erasing does not need.

    if not typed.strip():
        raise UsageError(msg("Give the address to hide."))
    found = trace(context, typed, by_name=False)
    if found.state not in ("unknown", "unseen"):
        return found.address
    typed = found.address
    if "://" in typed:
        url = without_credentials(resolve(typed, typed) or typed)
        if found.source or _entries_under(context.catalog, place_of(url)):
            return url
    name, _, path = typed.partition("/")
    for source in context.catalog.sources.all():
        if source.kind in TREES and source.name == name:
            return UrlMapper(source).folder_url(b"/" + path.strip("/").encode())
        if source.kind == Kind.WEB and source.name == name:
            return resolve(source.address, "/" + path) or source.address
        if source.kind == Kind.FOLDER and source.name == found.source:
            return Path(os.path.abspath(typed)).as_uri()
    raise NotFound(msg("No source holds {address}. Give an address as a search shows it.", address=typed))


@admin_only
def hide(context: Context, address: str, *, copies: bool, page_alone: bool = False) -> HideResult:
    """No route shows it once this returns. Its bytes leave the disk with `ERASURE`.

    An address covers all beneath it, except that `page_alone` spares what lies under a web page.
    """
    catalog, url = context.catalog, _address_meant(context, address)
    place = place_of(url)
    with catalog.database.transaction():
        entries = _entries_under(catalog, place)
        own = [entry for entry in entries if place_of(entry.url) == place]
        subtree = not (page_alone and own) or any(entry.type == FOLDER for entry in own)
        entries = entries if subtree else own
        catalog.hidden.add([url], subtree=subtree)
        entries += _same_pages(catalog, entries)
        addresses = catalog.hidden.addresses()
        catalog.hidden.add([entry.url for entry in entries if not addresses.covers(entry.url)])
        entries += _links_to(catalog, entries)
        identities = {entry.identity for entry in entries if entry.searchable}
        catalog.hidden.add_contents(url, sorted(identities), with_copies=copies)
        others = _copies(catalog, catalog.hidden.addresses().contents, entries) if copies else []
        entries += others
        found = sum(entry.searchable for entry in entries)
        stored = [entry.id for entry in entries if entry.searchable or entry.state == State.COPY]
        for source in catalog.sources.all():
            if its := [entry for entry in entries if entry.source_id == source.id]:
                with edit(catalog, source) as changes:
                    changes.update(its)
                    if source.kind == Kind.WEB:  # The texts of its links still describe other pages.
                        changes.remember(replace(source.state, links_changed=True))
        catalog.hidden.owe_erasure(stored, catalog.queue.last())
        catalog.tasks.request(ERASURE.name, time.time_ns())
        context.audit("hide", url)
    PreviewCache(context.components.home).erase()
    left = sorted({e.url for e in _copies(catalog, set() if copies else identities, entries) if e.searchable})
    return HideResult(url, found, len(others), bool(entries), left[:_MAX_NAMED_COPIES], len(left))


@admin_only
def unhide(context: Context, address: str) -> None:
    """The next crawl or import brings it back."""
    catalog = context.catalog
    url = address if catalog.hidden.lists(address) else _address_meant(context, address)
    with catalog.database.transaction():
        if not catalog.hidden.remove(url):
            raise NotFound(msg("{address} is not hidden by itself. A folder above it may be.", address=url))
        addresses = catalog.hidden.addresses()
        for source in catalog.sources.all():
            blanks = catalog.entries.with_reason(source.id, reasons.TAKEN_DOWN.stored, 0, _ALL)
            if freed := [entry.id for entry in blanks if not addresses.covers(entry.url)]:
                with edit(catalog, source) as changes:
                    changes.delete(freed)
                catalog.sources.save(made_due(source))
        context.audit("unhide", url)


@admin_only
def hidden_addresses(context: Context, offset: int, limit: int) -> list[HiddenAddress]:
    return context.catalog.hidden.all(offset, limit)


@admin_only
def is_erasing(context: Context) -> bool:
    return bool(context.catalog.hidden.erasure_owed())


def _erase(components: Components, follower: Follower, give_way: Callable[[], None]) -> None:
    """The index and the catalog's log both keep what was deleted, and so do the results of tasks."""
    catalog = components.catalog
    if not (mark := catalog.hidden.erasure_owed()):
        return
    PreviewCache(components.home).erase()  # In case `hide` was killed before it could.
    catalog.queue.put(IndexJob.REBUILD)
    follower.settle(lambda waiting: give_way())
    catalog.tasks.drop_unused()
    prune(components, erasing=True)
    deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_READERS
    while not catalog.database.scrub():
        if time.monotonic() > deadline:
            raise HomeError(
                msg(
                    "It is hidden, but another program holds the catalog open, so its text is not erased "
                    "yet. Close that, and hide it again."
                )
            )
        give_way()
        time.sleep(_SECONDS_BETWEEN_SCRUBS)
    catalog.hidden.erased(mark)


ERASURE = HomeTask("erase", _erase)


def _entries_under(catalog: Catalog, place: str) -> list[Entry]:
    """At it too. Spellings of an address differ, so each is looked at; a plain word of it spares most."""
    words = re.findall(r"(?<=/)[A-Za-z0-9._-]+(?=/)", folder := f"{place}/")
    addresses = catalog.entries.addresses(words[-1] if words else "")
    return catalog.entries.by_id([id for id, url in addresses if f"{place_of(url)}/".startswith(folder)])


def _same_pages(catalog: Catalog, entries: list[Entry]) -> list[Entry]:
    """The other addresses of the same web pages, of which one would otherwise take the hit's place."""

    def original(entry: Entry) -> str | None:
        return reasons.COPY.argument_of(entry.reason) if entry.state == State.COPY else entry.url

    originals, ids = set(filter(None, map(original, entries))), {entry.id for entry in entries}
    same: list[Entry] = []
    for source_id in {entry.source_id for entry in entries if entry.origin}:
        same += catalog.entries.by_url(source_id, list(originals)).values()
        copies = catalog.entries.with_reason(source_id, reasons.ANY_COPY.stored, 0, _ALL)
        same += [entry for entry in copies if original(entry) in originals]
    return list({entry.id: entry for entry in same if entry.id not in ids}.values())


def _links_to(catalog: Catalog, entries: list[Entry]) -> list[Entry]:
    """The symbolic links that lead to what has just been hidden."""
    addresses, ids = catalog.hidden.addresses(), {entry.id for entry in entries}
    sources = {entry.source_id for entry in entries if entry.url.startswith("file:")}
    links = (link for source_id in sources for link in catalog.entries.symbolic_links(source_id))
    return [link for link in links if link.id not in ids and addresses.covers(link.referrer or "")]


def _copies(catalog: Catalog, identities: Set[int], besides: list[Entry]) -> list[Entry]:
    ids, same = {entry.id for entry in besides}, catalog.entries.with_identities(identities)
    return [entry for entry in same if entry.id not in ids and entry.reason != reasons.TAKEN_DOWN.stored]
