"""`xunmi doctor`: checks a home, and mends what the catalog can give back."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, Self

from msgspec import DecodeError, Struct

from xunmi.catalog import Catalog, is_empty
from xunmi.catalog.edits import remove_orphans
from xunmi.catalog.queue import IndexJob
from xunmi.errors import CatalogDamaged, HomeError, IndexDamaged, ProviderError, SourceError
from xunmi.index.repair import differences
from xunmi.messages import Advice, Message, listed, msg, translatable
from xunmi.model.advice import with_advice
from xunmi.model.content import unpack_links, unpack_text
from xunmi.model.status import Progress, Report
from xunmi.model.units import show_size
from xunmi.services import Context, admin_only, vector_upkeep
from xunmi.services.components import Components

_TEXTS_AT_A_TIME, _MAX_NAMED = 100, 10
_FAULTS = {
    "missing": translatable("{count:,} missing"),
    "surplus": translatable("{count:,} surplus"),
    "doubled": translatable("{count:,} doubled"),
    "outdated": translatable("{count:,} outdated"),
}


class Finding(Struct, frozen=True, omit_defaults=True):
    check: Literal["catalog", "passwords", "disk", "index", "entries"]
    verdict: Literal["ok", "mended", "failed"]
    message: str
    advice: Advice | None = None
    """In a `DoctorReport`, it has been added to the message as a command."""


class DoctorReport(Struct, frozen=True):
    ok: bool
    """Whether the home is sound now."""
    findings: list[Finding]

    @classmethod
    def of(cls, *findings: Finding) -> Self:
        worded = [
            Finding(each.check, each.verdict, with_advice(each.message, each.advice)) for each in findings
        ]
        return cls(all(finding.verdict != "failed" for finding in findings), worded)


@admin_only
def reindex(context: Context, progress: Progress) -> Report:
    """Searches go on meanwhile, on the old index."""
    components, started = context.components, time.monotonic()
    components.repair_index()
    components.disk_space.check_for_rebuild()
    with components.indexing(progress):
        components.catalog.queue.put(IndexJob.REBUILD)
    vector_upkeep.rebuild(components)
    context.audit("reindex")
    entries, seconds = components.catalog.entries.count_searchable(), round(time.monotonic() - started, 2)
    return Report("index", "rebuilding", entries, entries=entries, seconds=seconds)


@admin_only
def examine(context: Context, progress: Progress) -> DoctorReport:
    return DoctorReport.of(*findings(context, progress))


@admin_only
def findings(context: Context, progress: Progress) -> list[Finding]:
    components = context.components
    progress(Report("doctor", msg("checking the catalog")))
    try:
        catalog = _catalog(components)
    except HomeError as error:  # An index that was made to agree with it would be damaged too.
        return [Finding("catalog", "failed", error.message, error.advice)]
    with suppress(HomeError):  # A full disk is among the findings.
        context.audit("doctor")
    return [catalog, *_passwords(components), _disk(components), *_index(components, progress)]


def _catalog(components: Components) -> Finding:
    components.catalog.database.verify()
    orphans = remove_orphans(components.catalog.database)
    if damaged := sorted(set(_with_damaged_contents(components.catalog))):
        problem = msg(
            "Entries whose stored text or links cannot be unpacked: {count:,}. Among them: {addresses}.",
            count=len(damaged),
            addresses=listed(entry.url for entry in components.catalog.entries.by_id(damaged[:_MAX_NAMED])),
        )
        return Finding("catalog", "failed", problem, Advice("restore_backup"))
    if orphans:
        removed = msg("Rows that belonged to no source or entry: {orphans:,}.", orphans=orphans)
        return Finding("catalog", "mended", removed)
    if is_empty(components.catalog.database):
        doubt = msg("It is sound, but empty. Is {home} the home that you mean?", home=components.home)
        return Finding("catalog", "ok", doubt)
    return Finding("catalog", "ok", msg("It is sound."))


def _with_damaged_contents(catalog: Catalog) -> Iterator[int]:
    """The ids of entries. To the database, their texts and links are just bytes."""
    entries, ids = catalog.entries, [0]
    while ids := entries.searchable_ids(ids[-1], _TEXTS_AT_A_TIME):
        for unpack, rows in ((unpack_text, entries.texts(ids).items()), (unpack_links, entries.links(ids))):
            for id, packed in rows:
                try:
                    unpack(packed)
                except (CatalogDamaged, DecodeError, UnicodeDecodeError):
                    yield id


def _passwords(components: Components) -> list[Finding]:
    failures = []
    for source in components.catalog.sources.all():
        try:
            components.catalog.sources.secrets(source)
        except SourceError as error:
            failures.append(Finding("passwords", "failed", error.message, error.advice))
    for provider in components.catalog.providers.all():
        try:
            components.external_accounts.providers.secret_of(provider)
        except ProviderError as error:
            failures.append(Finding("passwords", "failed", error.message, error.advice))
    for channel in components.catalog.channels.all():
        if components.catalog.channels.secrets(channel) is None:
            lost = msg(
                'The secrets of the channel "{name}" cannot be read. Give them again.', name=channel.name
            )
            failures.append(Finding("passwords", "failed", lost))
    for model in components.catalog.models.all().values():
        if model.role != "off" and components.catalog.models.lacks_key(model.id):
            lost = msg(
                "The key for {address} cannot be read. Give it again, by enabling search by meaning with it.",
                address=model.description.name,
            )
            failures.append(Finding("passwords", "failed", lost))
    return failures or [Finding("passwords", "ok", msg("All that are stored can be read."))]


def _disk(components: Components) -> Finding:
    if shortage := components.disk_space.shortage():
        return Finding("disk", "failed", shortage)
    return Finding("disk", "ok", msg("{size} are free.", size=show_size(components.disk_space.free())))


def _index(components: Components, progress: Progress) -> Iterator[Finding]:
    progress(Report("doctor", msg("checking the index")))
    try:
        flaw = components.index_flaw()
        components.settle(progress)
        if flaw and components.catalog.entries.last_id():
            yield Finding("index", "mended", msg("It was rebuilt from the catalog ({flaw}).", flaw=flaw))
        else:
            yield Finding("index", "ok", msg("It is sound."))
        yield _entries(components, progress)
    except HomeError as error:
        yield Finding("index", "failed", error.message, error.advice)


def _entries(components: Components, progress: Progress) -> Finding:
    """Indexes again what differs and, if that does not help, everything."""
    counts = _compare(components, progress)
    if not (faults := _faults(counts)):
        agreement = msg("The index agrees with the catalog on all {total:,}.", total=counts["compared"])
        return Finding("entries", "ok", agreement)
    components.settle(progress)
    if not _faults(_compare(components, progress)):
        return Finding("entries", "mended", msg("Indexed again: {faults}.", faults=faults))
    components.catalog.queue.put(IndexJob.REBUILD)
    components.settle(progress)
    if left := _faults(_compare(components, progress)):
        return Finding("entries", "failed", msg("Even after a rebuild: {faults}.", faults=left))
    return Finding("entries", "mended", msg("The index was rebuilt: {faults}.", faults=faults))


def _compare(components: Components, progress: Progress) -> Counter[str]:
    """Queues each entry that differs."""
    report = Report("doctor", msg("comparing"), 0, components.catalog.entries.count_searchable())
    counts: Counter[str] = Counter()
    for stretch in differences(components.catalog, components.index):
        if components.catalog.queue.lag().refilling:
            raise IndexDamaged(msg("The index was lost while it was being checked. Run this again."))
        counts.update({name: len(getattr(stretch, name)) for name in _FAULTS}, compared=stretch.compared)
        components.catalog.queue.put(
            IndexJob.ENTRY, [id for name in _FAULTS for id in getattr(stretch, name)]
        )
        report.done, report.waiting = counts["compared"], max(0, report.waiting - stretch.compared)
        progress(report)
    return counts


def _faults(counts: Counter[str]) -> str:
    return listed(Message(words, {"count": counts[name]}) for name, words in _FAULTS.items() if counts[name])
