"""Import and export. The addresses of imported records are never fetched."""

import time
from collections.abc import Iterator
from io import BufferedReader
from itertools import pairwise
from pathlib import Path, PurePath
from typing import cast

from msgspec.structs import replace

from xunmi.catalog.records import records_of
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.records import RecordWriter
from xunmi.errors import UsageError, unreadable_file
from xunmi.messages import msg
from xunmi.model.content import Details, Record
from xunmi.model.decoding import SAMPLE_BYTES, text_lines
from xunmi.model.source import Kind, Source
from xunmi.model.status import Progress, Report
from xunmi.model.units import show_moment
from xunmi.model.users import EVERYONE, INTRANET, is_narrower_audience
from xunmi.services import Context, admin_only
from xunmi.services.record_files import csv_records, json_records
from xunmi.services.registration import note_audience
from xunmi.services.source_options import check_audience, check_name

#: Characters in a description or a language, and in the texts of all links to an entry.
MAX_DETAIL_LENGTH = 10_000
_MAX_RECORDING = 1e9

MAX_NOTES = 100
#: That one file may name. Each has a batch of records waiting in memory.
MAX_SOURCES = 1000
_MAX_NOTE_LENGTH = 300
_TABLES = (".csv", ".tsv")
_JSON = (".jsonl", ".ndjson", ".json")

# Few, since each may have two million characters.
_AT_ONCE = 100


@admin_only
def import_file(
    context: Context, file: Path, name: str | None, audience: str | None, progress: Progress
) -> Report:
    """Returns once all can be found."""
    try:
        opened = open(file, "rb", SAMPLE_BYTES)  # noqa: SIM115
    except OSError as error:
        raise unreadable_file(file, error) from None
    with opened:
        return import_stream(context, cast(BufferedReader, opened), file, name, audience, progress)


@admin_only
def import_stream(
    context: Context,
    opened: BufferedReader,
    file: PurePath,
    name: str | None,
    audience: str | None,
    progress: Progress,
) -> Report:
    """As `import_file`, of which `file` is only the name. The buffer of `opened` holds `SAMPLE_BYTES`."""
    components, started = context.components, time.monotonic()

    def while_there_is_room(report: Report) -> None:
        progress(report)
        components.disk_space.check()

    components.disk_space.check()
    with components.indexing(progress, in_bulk=True):
        report = _Import(context, file, name, audience, while_there_is_room).run(opened)
    report.plugins = components.plugins.problems()
    report.seconds = round(time.monotonic() - started, 2)
    return report


class _Import:
    """Without a `name`, a record goes to the source that it names, or to one named after the file."""

    def __init__(
        self, context: Context, file: PurePath, name: str | None, audience: str | None, progress: Progress
    ) -> None:
        self._context = context
        self._file = file
        self._name = name and check_name(name)
        self._audience = audience and check_audience(audience)
        self._progress = progress
        self._writers: dict[str, tuple[Source, RecordWriter]] = {}
        self._report = Report(name or file.stem, msg("importing"))

    def run(self, file: BufferedReader) -> Report:
        """A bad line is noted, and the rest is kept."""
        report, catalog = self._report, self._context.catalog
        with text_lines(file) as lines:
            suffix, opening = self._file.suffix.lower(), file.peek(100)[:100]
            is_table = suffix in _TABLES or (suffix not in _JSON and b"{" not in opening)
            for number, record in csv_records(lines) if is_table else json_records(lines):
                report.done += 1
                try:
                    self._put(record)
                except ValueError as error:
                    self._refuse(number, error)
        for source, writer in self._writers.values():
            writer.flush()
            report.entries += (count := catalog.entries.count_searchable(source.id))
            if not count:
                catalog.sources.remove(source.id)
        report.source = ", ".join(self._writers) or report.source
        if report.failed and report.failed == report.done:
            report.problem = msg("No line of {file} could be imported.", file=self._file)
        return report

    def _refuse(self, number: int, error: ValueError) -> None:
        self._report.failed += 1
        if len(self._report.notes) < MAX_NOTES:
            note = msg("line {number}: {error}", number=number, error=error)
            self._report.notes.append(note if len(note) <= _MAX_NOTE_LENGTH else note[:_MAX_NOTE_LENGTH])

    def _put(self, record: Record | str) -> None:
        if isinstance(record, str):
            raise ValueError(record)
        # Only an export names a source of ours; elsewhere the field may mean a newspaper.
        name = self._name or (record.audience and record.source) or self._file.stem
        if name not in self._writers:
            if len(self._writers) >= MAX_SOURCES:
                raise ValueError(
                    msg("the file names more than {most:,} sources. Give one with --name", most=MAX_SOURCES)
                )
            try:
                source = self._source(name, None if self._name else record.audience)
            except UsageError as error:
                if self._name or not record.audience:
                    raise
                raise ValueError(error.at_terminal()) from None  # The line is at fault, and not the call.
            run = CrawlRun(self._context.components.crawl_context, source, self._report, self._progress)
            self._writers[name] = source, RecordWriter(run)
        source, writer = self._writers[name]
        if record.audience and not self._audience and is_narrower_audience(record.audience, source.audience):
            record.owner_only = True  # What was closed where it came from must not open by being moved.
        writer.put(_checked(record))

    def _source(self, name: str, exported_for: str | None) -> Source:
        sources = self._context.catalog.sources
        with self._context.catalog.database.transaction():
            # A file alone never opens anything to the Internet.
            audience = exported_for if exported_for and exported_for != EVERYONE else INTRANET
            fresh = Source(0, check_name(name), Kind.IMPORT, "", audience=check_audience(audience))
            old = source_to_fill(self._context, name)
            source = old or fresh
            address = self._file.name.encode(errors="replace").decode()
            source = replace(source, address=address, audience=self._audience or source.audience)
            self._context.audit("import", f"{name} ({address}): {source.audience}")
            note_audience(self._context.catalog, self._context.actor, old, source)
            return sources.save(source)


@admin_only
def source_to_fill(context: Context, name: str) -> Source | None:
    """The one of this name, if there is one. Raises unless records may be imported under that name."""
    check_name(name)
    source = next((each for each in context.catalog.sources.all() if each.name == name), None)
    if source and source.kind != Kind.IMPORT:
        raise UsageError(msg('"{name}" is a source that is crawled. Import under another --name.', name=name))
    return source


@admin_only
def export(context: Context, name: str | None) -> Iterator[Record]:
    catalog = context.catalog
    source_id = catalog.sources.named(name).id if name else None
    after = 0
    while ids := catalog.entries.searchable_ids(after, _AT_ONCE, source_id):
        for record in records_of(catalog, ids):
            record.id = None
            yield record
        after = ids[-1]


def _checked(record: Record) -> Record:
    """Raises ValueError, with a clause, for a record that could be stored but not indexed or shown."""
    if record.anchors and sum(map(len, record.anchors)) + len(record.anchors) > MAX_DETAIL_LENGTH:
        raise ValueError(msg('"anchors" has more than {most:,} characters', most=MAX_DETAIL_LENGTH))
    if record.linked_from and not record.linked_from.isprintable():
        raise ValueError(msg('"linked_from" is not an address'))
    if record.details:
        record.details = _details(record.details, len(record.text or ""))
    return record


def _details(details: Details, length: int) -> Details:
    texts = (details.description, details.language, details.canonical, details.identity_digest)
    if any(len(text) > MAX_DETAIL_LENGTH for text in texts if text):
        raise ValueError(msg('a text in "details" has more than {most:,} characters', most=MAX_DETAIL_LENGTH))
    if not 0 <= (details.seconds or 0) <= _MAX_RECORDING:
        raise ValueError(msg('"seconds" is not the length of a recording'))
    if (details.own_length or 0) < 0 or any(a > b for a, b in pairwise((0, *details.page_starts))):
        raise ValueError(msg('"own_length" and "page_starts" are offsets in the text, in rising order'))
    if show_moment(details.published or 0) is None:
        raise ValueError(msg('"published" is not a number of seconds since 1970'))
    return replace(details, own_length=details.own_length and min(details.own_length, length))
