"""`xunmi doctor`: checks a home, and mends what the catalog can give back."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, Self

from msgspec import Struct

from xunmi.catalog.edits import remove_orphans
from xunmi.catalog.opening import is_empty
from xunmi.catalog.queue import Job
from xunmi.engine.parts import Parts
from xunmi.errors import HomeError, IndexDamaged, SourceError
from xunmi.index.verification import differences
from xunmi.model.status import Progress, Report
from xunmi.model.units import show_size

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


def examine(parts: Parts, progress: Progress) -> DoctorReport:
    progress(Report("doctor", "checking the catalog"))
    try:
        catalog = _catalog(parts)
    except HomeError as error:  # An index that was made to agree with it would be damaged too.
        return DoctorReport.of(Finding("catalog", "failed", str(error)))
    return DoctorReport.of(catalog, *_passwords(parts), _disk(parts), *_index(parts, progress))


def _catalog(parts: Parts) -> Finding:
    parts.catalog.database.verify()
    if orphans := remove_orphans(parts.catalog.database):
        return Finding("catalog", "mended", f"Rows that belonged to no source or entry: {orphans:,}.")
    if is_empty(parts.catalog.database):
        return Finding("catalog", "ok", f"It is sound, but empty. Is {parts.home} the home that you mean?")
    return Finding("catalog", "ok", "It is sound.")


def _passwords(parts: Parts) -> list[Finding]:
    failures = []
    for source in parts.catalog.sources.all():
        try:
            parts.catalog.sources.secrets(source)
        except SourceError as error:
            failures.append(Finding("passwords", "failed", str(error)))
    return failures or [Finding("passwords", "ok", "All that are stored can be read.")]


def _disk(parts: Parts) -> Finding:
    if shortage := parts.disk_space.shortage():
        return Finding("disk", "failed", shortage)
    return Finding("disk", "ok", f"{show_size(parts.disk_space.free())} are free.")


def _index(parts: Parts, progress: Progress) -> Iterator[Finding]:
    progress(Report("doctor", "checking the index"))
    try:
        flaw = parts.index_flaw()
        parts.settle(progress)
        if flaw and parts.catalog.entries.last_id():
            yield Finding("index", "mended", f"It was rebuilt from the catalog ({flaw}).")
        else:
            yield Finding("index", "ok", "It is sound.")
        yield _entries(parts, progress)
    except HomeError as error:
        yield Finding("index", "failed", str(error))


def _entries(parts: Parts, progress: Progress) -> Finding:
    """Indexes again what differs and, if that does not help, everything."""
    counts = _compare(parts, progress)
    if not (faults := _told(counts)):
        return Finding("entries", "ok", f"The index agrees with the catalog on all {counts['compared']:,}.")
    parts.settle(progress)
    if not _told(_compare(parts, progress)):
        return Finding("entries", "mended", f"Indexed again: {faults}.")
    parts.catalog.queue.put(Job.REBUILD)
    parts.settle(progress)
    if faults_left := _told(_compare(parts, progress)):
        return Finding("entries", "failed", f"Even after a rebuild: {faults_left}.")
    return Finding("entries", "mended", f"The index was rebuilt: {faults}.")


def _compare(parts: Parts, progress: Progress) -> Counter[str]:
    """Queues each entry that differs."""
    report = Report("doctor", "comparing", 0, parts.catalog.entries.count_searchable())
    counts: Counter[str] = Counter()
    for stretch in differences(parts.catalog, parts.index):
        if parts.catalog.queue.lag().refilling:
            raise IndexDamaged("The index was lost while it was being checked. Run this again.")
        counts.update({name: len(getattr(stretch, name)) for name in _FAULTS}, compared=stretch.compared)
        parts.catalog.queue.put(Job.ENTRY, [id for name in _FAULTS for id in getattr(stretch, name)])
        report.done, report.waiting = counts["compared"], max(0, report.waiting - stretch.compared)
        progress(report)
    return counts


def _told(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[name]:,} {name}" for name in _FAULTS if counts[name])
