"""The part of an upgrade that SQL cannot do: judging stored entries by rules that their release did not have.

It runs in the upgrade's one transaction, so nothing is served by the old rules meanwhile.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.edits import edit
from xunmi.catalog.hidden import TAKEN_DOWN
from xunmi.catalog.migrations import respell_groups, respell_hidden_places
from xunmi.catalog.reviews import review_key
from xunmi.crawl.files.contents import TRY_AGAIN
from xunmi.crawl.files.listings import UrlMapper
from xunmi.crawl.reading import UNREADABLE
from xunmi.model.content import pack_details, unpack_text
from xunmi.model.entry import FOLDER, Entry, Role, State
from xunmi.model.filetypes import family_of
from xunmi.model.identity_numbers import identity_digest
from xunmi.model.permissions import UNRESTRICTED, permission_set_id
from xunmi.model.source import TREES, Kind, Source
from xunmi.model.users import ADMINS, COMMAND_LINE, INTRANET
from xunmi.services.registration import note_audience, root_of, why_closed
from xunmi.services.source_options import check_audience
from xunmi.sources.folder import FolderTree
from xunmi.sources.folder.permissions import mounts

_log = logging.getLogger(__name__)
# Few, since each may have two million characters.
_TEXTS_AT_ONCE = 100
_READ_AS_BEFORE = ("pdf", "docx", "xlsx", "pptx", "odt", "ods", "odp", "epub")


def convert(catalog: Catalog, home: Path, format: int) -> None:
    """From a catalog of that format, whose tables have been made new."""
    if format >= 3:
        return
    respell_groups(catalog.database)
    respell_hidden_places(catalog.database)
    sources = [_convert_source(catalog, home, source) for source in catalog.sources.all()]
    catalog.nesting.refresh()
    for source in sources:
        for page in catalog.entries.pages(source.id):
            _convert_entries(catalog, home, source, page)


def _convert_source(catalog: Catalog, home: Path, old: Source) -> Source:
    """With a new revision, its next crawl lists every folder and fetches every page anew."""
    source = replace(old, audience=check_audience(old.audience), root=root_of(old), revision=old.revision + 1)
    why = why_closed(source) if source.kind == Kind.FOLDER and source.audience != ADMINS else None
    if why and (source.audience == INTRANET or _would_open_more(catalog, home, source)):
        _log.warning(
            '"%s" %s, so its audience is now admins. To open it, run: xunmi add "%s" --audience "%s"',
            *(source.name, why, source.name, source.audience),
        )
        source = replace(source, audience=ADMINS)
        note_audience(catalog, COMMAND_LINE, old, source)
    return catalog.sources.save(source)


def _would_open_more(catalog: Catalog, home: Path, source: Source) -> bool:
    """Under a root that only its owner may read, a file that only its owner may read is not restricted."""
    tree, places = FolderTree(source.folder, home, audience_root=source.root.acl), UrlMapper(source)
    for entry in (each for page in catalog.entries.pages(source.id) for each in page if each.permission_set):
        with suppress(OSError):
            if not tree.permissions(places.raw_path(entry)):
                return True
    return False


def _convert_entries(catalog: Catalog, home: Path, source: Source, entries: Sequence[Entry]) -> None:
    before = [replace(entry) for entry in entries]
    _find_identity_numbers(catalog, entries)
    if source.kind == Kind.FOLDER:
        _read_permissions(catalog, home, source, entries)
    for entry in entries:
        if source.kind in TREES and _may_read_better(entry):
            entry.recheck = TRY_AGAIN
        if not entry.withheld and (key := review_key(entry)):
            catalog.reviews.name_release(key, entry.url)
    addresses = catalog.hidden.addresses()
    changed = [
        entry
        for entry, old in zip(entries, before, strict=True)
        if entry != old
        or entry.reason == TAKEN_DOWN
        or review_key(entry)
        or (addresses.places and addresses.covers(entry.url))
    ]
    with edit(catalog, source) as changes:
        changes.update(changed)


def _find_identity_numbers(catalog: Catalog, entries: Sequence[Entry]) -> None:
    unmarked = [e for e in entries if e.state in (State.READ, State.COPY) and not e.facts.identity_digest]
    for start in range(0, len(unmarked), _TEXTS_AT_ONCE):
        some = unmarked[start : start + _TEXTS_AT_ONCE]
        texts = catalog.entries.texts([entry.id for entry in some])
        for entry in some:
            if digest := identity_digest(entry.title, unpack_text(texts.get(entry.id))):
                entry.details = pack_details(replace(entry.facts, identity_digest=digest))


def _read_permissions(catalog: Catalog, home: Path, source: Source, entries: Sequence[Entry]) -> None:
    """What cannot be looked at now stays as it was until the next crawl."""
    tree, places = FolderTree(source.folder, home, audience_root=source.root.acl), UrlMapper(source)
    found, mount_points = set(), mounts()
    for entry in entries:
        if (
            entry.folder_id
            and entry.type == FOLDER
            and source.root.real_path + places.raw_path(entry) in mount_points
        ):
            entry.role = Role.MOUNT_POINT
        with suppress(OSError):
            permissions = tree.permissions(places.raw_path(entry))
            entry.permission_set = permission_set_id(permissions) if permissions else UNRESTRICTED
            found.add(permissions)
    catalog.permission_sets.add(filter(None, found))


def _may_read_better(entry: Entry) -> bool:
    """A file that failed, or whose format may hold text in any encoding."""
    is_read = entry.state == State.READ and entry.type != FOLDER
    is_plain = entry.type not in _READ_AS_BEFORE and family_of(entry.type) != "audio"
    return (is_read and is_plain) or (entry.reason or "").startswith(UNREADABLE)
