"""`xunmi doctor`: checks a home, and mends what the catalog can give back."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Literal, Self

from msgspec import Struct

from xunmi.catalog.edits import remove_orphans
from xunmi.catalog.opening import is_empty
from xunmi.catalog.queue import Job
from xunmi.errors import HomeError, IndexDamaged, SourceError
from xunmi.index.verification import differences
from xunmi.model.status import Progress, Report
from xunmi.model.units import show_size
from xunmi.services import Context, admin_only
from xunmi.services.components import Components

_FAULTS = ("missing", "surplus", "doubled", "outdated")


class Finding(Struct, frozen=True):
    check: Literal["catalog", "passwords", "disk", "index", "entries"]
    verdict: Literal["ok", "mended", "failed"]
    message: str


class DoctorReport(Struct, frozen=True):
    ok: bool
    """Whether the home is sound now."""
    findings: list[Finding]

    @classmethod
    def of(cls, *findings: Finding) -> Self:
        return cls(all(finding.verdict != "failed" for finding in findings), list(findings))


@admin_only
def reindex(context: Context, progress: Progress) -> Report:
    """Searches go on meanwhile, on the old index."""
    components, started = context.components, time.monotonic()
    components.repair_index()
    components.disk_space.check_for_rebuild()
    with components.indexing(progress):
        components.catalog.queue.put(Job.REBUILD)
    entries, seconds = components.catalog.entries.count_searchable(), round(time.monotonic() - started, 2)
    return Report("index", "rebuilding", entries, entries=entries, seconds=seconds)


@admin_only
def examine(context: Context, progress: Progress) -> DoctorReport:
    components = context.components
    progress(Report("doctor", "checking the catalog"))
    try:
        catalog = _catalog(components)
    except HomeError as error:  # An index that was made to agree with it would be damaged too.
        return DoctorReport.of(Finding("catalog", "failed", str(error)))
    return DoctorReport.of(catalog, *_passwords(components), _disk(components), *_index(components, progress))


def _catalog(components: Components) -> Finding:
    components.catalog.database.verify()
    if orphans := remove_orphans(components.catalog.database):
        return Finding("catalog", "mended", f"Rows that belonged to no source or entry: {orphans:,}.")
    if is_empty(components.catalog.database):
        return Finding(
            "catalog", "ok", f"It is sound, but empty. Is {components.home} the home that you mean?"
        )
    return Finding("catalog", "ok", "It is sound.")


def _passwords(components: Components) -> list[Finding]:
    failures = []
    for source in components.catalog.sources.all():
        try:
            components.catalog.sources.secrets(source)
        except SourceError as error:
            failures.append(Finding("passwords", "failed", str(error)))
    return failures or [Finding("passwords", "ok", "All that are stored can be read.")]


def _disk(components: Components) -> Finding:
    if shortage := components.disk_space.shortage():
        return Finding("disk", "failed", shortage)
    return Finding("disk", "ok", f"{show_size(components.disk_space.free())} are free.")


def _index(components: Components, progress: Progress) -> Iterator[Finding]:
    progress(Report("doctor", "checking the index"))
    try:
        flaw = components.index_flaw()
        components.settle(progress)
        if flaw and components.catalog.entries.last_id():
            yield Finding("index", "mended", f"It was rebuilt from the catalog ({flaw}).")
        else:
            yield Finding("index", "ok", "It is sound.")
        yield _entries(components, progress)
    except HomeError as error:
        yield Finding("index", "failed", str(error))


def _entries(components: Components, progress: Progress) -> Finding:
    """Indexes again what differs and, if that does not help, everything."""
    counts = _compare(components, progress)
    if not (faults := _told(counts)):
        return Finding("entries", "ok", f"The index agrees with the catalog on all {counts['compared']:,}.")
    components.settle(progress)
    if not _told(_compare(components, progress)):
        return Finding("entries", "mended", f"Indexed again: {faults}.")
    components.catalog.queue.put(Job.REBUILD)
    components.settle(progress)
    if faults_left := _told(_compare(components, progress)):
        return Finding("entries", "failed", f"Even after a rebuild: {faults_left}.")
    return Finding("entries", "mended", f"The index was rebuilt: {faults}.")


def _compare(components: Components, progress: Progress) -> Counter[str]:
    """Queues each entry that differs."""
    report = Report("doctor", "comparing", 0, components.catalog.entries.count_searchable())
    counts: Counter[str] = Counter()
    for stretch in differences(components.catalog, components.index):
        if components.catalog.queue.lag().refilling:
            raise IndexDamaged("The index was lost while it was being checked. Run this again.")
        counts.update({name: len(getattr(stretch, name)) for name in _FAULTS}, compared=stretch.compared)
        components.catalog.queue.put(Job.ENTRY, [id for name in _FAULTS for id in getattr(stretch, name)])
        report.done, report.waiting = counts["compared"], max(0, report.waiting - stretch.compared)
        progress(report)
    return counts


def _told(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[name]:,} {name}" for name in _FAULTS if counts[name])
