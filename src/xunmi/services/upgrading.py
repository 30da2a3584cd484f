"""The part of an upgrade that SQL cannot do: turning stored sentences into codes, and judging stored entries
by rules that their release did not have.

It runs in the upgrade's one transaction, so nothing is served by the old rules meanwhile.
"""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from string import Formatter

from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.edits import edit
from xunmi.catalog.migrations import respell_groups, respell_hidden_places
from xunmi.catalog.reviews import review_key
from xunmi.crawl.files.contents import TRY_AGAIN
from xunmi.crawl.files.listings import UrlMapper
from xunmi.errors import SourceError
from xunmi.messages import Advice, Message
from xunmi.model import reasons
from xunmi.model.advice import ADVICE
from xunmi.model.content import pack_details, unpack_text
from xunmi.model.entry import FOLDER, Entry, Role, State
from xunmi.model.filetypes import family_of
from xunmi.model.identity_numbers import identity_digest
from xunmi.model.permissions import UNRESTRICTED
from xunmi.model.reasons import Reason
from xunmi.model.source import TREES, Kind, Source
from xunmi.model.users import ADMINS, COMMAND_LINE, INTRANET
from xunmi.services.registration import note_audience, root_of, why_closed
from xunmi.services.source_options import check_audience
from xunmi.sources.folder import FolderTree
from xunmi.sources.folder.permissions import mounts
from xunmi.sources.folder.watch import WATCH_LIMITS

_log = logging.getLogger(__name__)
# Few, since each may have two million characters.
_TEXTS_AT_ONCE = 100
# What a source or its watcher could have as its problem. The first that fits is taken.
_PROBLEMS = (
    '{address} refused the password for "{user}".',
    "{address} refused an anonymous login.",
    "{address} showed a certificate other than the pinned one.",
    "{address} has a certificate that is not trusted ({cause}).",
    "{address} has no connection to spare: {cause}.",
    "{address} turned us away: {cause}.",
    "{address} does not offer TLS. Use ftp:// and no --pin to do without.",
    "{address} will not send files over TLS: {cause}.",
    "{address} cannot be reached: {cause}.",
    "{address} cannot be opened: {cause}.",
    "{address} cannot be listed whole: {cause}.",
    "{address} cannot be listed: {cause}.",
    "The folder {path} cannot be read: {cause}.",
    "{address} cannot be read: {cause}.",
    "{address} cannot be read: {cause}",
    "There is no database file {path}.",
    "The database's driver is missing.",
    'The query needs a column named "id" or "url". It has: {columns}.',
    "No plugin reads {address} any more.",
    'The plugin "{name}" failed: {kind}: {cause}',
    'The password of "{name}" cannot be read without its {file}.',
    "{cause}, so the folder is listed every {minutes} minutes instead",
    "it cannot be watched ({cause})",
    *(limit.template for limit in WATCH_LIMITS.values()),
)
# The advice that a problem could end with.
_ADVICE = (
    "exclude_or_set_password", "set_password", "set_ftp_password", "give_ftp_login", "set_database_password",
    "restore_key", "pin_new_certificate", "pin_certificate", "install_driver", "see_plugins",
)  # fmt: skip


def convert(catalog: Catalog, home: Path, format: int) -> None:
    """From a catalog of that format, whose tables have been made new."""
    if format >= 3:
        return
    respell_groups(catalog.database)
    respell_hidden_places(catalog.database)
    sources = [_convert_source(catalog, home, source) for source in catalog.sources.all()]
    catalog.nesting.refresh()
    for source in sources:
        catalog.entries.respell_reasons(source.id, lambda sentence: reason_of(sentence).stored)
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
    if source.status.problem:
        problem, advice = _problem_of(source.status.problem)
        source = replace(source, status=replace(source.status, problem=problem, advice=advice))
    if watch_problem := catalog.agents.state(source.id)[1]:
        catalog.agents.note(source.id, None, _message_of(watch_problem))
    return catalog.sources.save(source)


def _would_open_more(catalog: Catalog, home: Path, source: Source) -> bool:
    """Under a root that only its owner may read, a file that only its owner may read is not restricted."""
    tree, places = FolderTree(source.folder, home, chosen=source.root), UrlMapper(source)
    for entry in (each for page in catalog.entries.pages(source.id) for each in page if each.permission_set):
        with suppress(SourceError):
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
        or entry.reason == reasons.TAKEN_DOWN.stored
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
    tree, places = FolderTree(source.folder, home, chosen=source.root), UrlMapper(source)
    found, mount_points = [], mounts()
    for entry in entries:
        if (
            entry.folder_id
            and entry.type == FOLDER
            and source.root.real_path + places.raw_path(entry) in mount_points
        ):
            entry.role = Role.MOUNT_POINT
        with suppress(SourceError):
            found.append((entry, tree.permissions(places.raw_path(entry))))
    ids = catalog.permission_sets.add(permissions for _, permissions in found if permissions)
    for entry, permissions in found:
        entry.permission_set = ids[permissions] if permissions else UNRESTRICTED


def _may_read_better(entry: Entry) -> bool:
    """A file that failed, or that was read. Only the reader of recordings gives what it gave before."""
    is_read = entry.state == State.READ and entry.type != FOLDER
    return (is_read and family_of(entry.type) != "audio") or reasons.UNREADABLE.matches(entry.reason)


def reason_of(sentence: str) -> Reason:
    """The reason that reads as this English sentence. One that is not known gets the code `other`."""
    for code in _codes():
        if match := _pattern(code.template).fullmatch(sentence):
            found = match.groupdict().items()
            return code(**{name: reason_of(text) if name == "cause" else text for name, text in found})
    return reasons.as_reason(sentence)


def _problem_of(sentence: str) -> tuple[str, Advice | None]:
    for code in _ADVICE:
        if match := _pattern("{problem} " + ADVICE[code].terminal).fullmatch(sentence):
            arguments = match.groupdict()
            return _message_of(arguments.pop("problem")), Advice(code, arguments)
    return _message_of(sentence), None


def _message_of(sentence: str) -> str:
    for template in _PROBLEMS:
        if match := _pattern(template).fullmatch(sentence):
            found = match.groupdict().items()
            return Message(
                template, {name: _message_of(text) if name == "cause" else text for name, text in found}
            )
    return reason_of(sentence)


@cache
def _codes() -> list[reasons.Code]:
    """Those without arguments come first, since a template with arguments may fit their sentences too."""
    worded = [code for code in reasons.CODES.values() if code not in (reasons.OTHER, reasons.SOURCE_FAILED)]
    return sorted(worded, key=lambda code: bool(code.fields))


@cache
def _pattern(template: str) -> re.Pattern[str]:
    """A status is three digits, which tells a web server's answer from an FTP server's."""
    parts = [
        re.escape(text) + (f"(?P<{name}>{'[0-9]{3}' if name == 'status' else '.*?'})" if name else "")
        for text, name, _, _ in Formatter().parse(template)
    ]
    return re.compile("".join(parts), re.DOTALL)
