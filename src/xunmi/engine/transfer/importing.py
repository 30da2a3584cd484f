"""Loading a file of records. Their addresses are never fetched."""

from pathlib import Path

from msgspec.structs import replace

from xunmi.crawl.context import CrawlContext, CrawlRun
from xunmi.crawl.records import RecordWriter
from xunmi.engine.options import check_audience, check_name
from xunmi.engine.registration import note_audience
from xunmi.engine.transfer.checks import checked
from xunmi.engine.transfer.lines import json_records
from xunmi.errors import UsageError
from xunmi.model.content import Record
from xunmi.model.decoding import SAMPLE_BYTES, text_lines
from xunmi.model.source import Kind, Source
from xunmi.model.status import Progress, Report
from xunmi.model.users import COMMAND_LINE, EVERYONE, INTRANET, is_narrower_audience

MAX_NOTES = 100
#: That one file may name. Each has a batch of records waiting in memory.
MAX_SOURCES = 1000
_MAX_NOTE_LENGTH = 300
_TABLES = (".csv", ".tsv")
_JSON = (".jsonl", ".ndjson", ".json")


class Import:
    """Without a `name`, a record goes to the source that it names, or to one named after the file."""

    def __init__(
        self,
        crawl_context: CrawlContext,
        file: Path,
        name: str | None,
        audience: str | None,
        progress: Progress,
    ) -> None:
        self._crawl_context = crawl_context
        self._file = file
        self._name = name and check_name(name)
        self._audience = audience and check_audience(audience)
        self._progress = progress
        self._writers: dict[str, tuple[Source, RecordWriter]] = {}
        self._report = Report(name or file.stem, "importing")

    def run(self) -> Report:
        """A bad line is noted, and the rest is kept."""
        report, catalog = self._report, self._crawl_context.catalog
        try:
            file = open(self._file, "rb", SAMPLE_BYTES)  # noqa: SIM115
        except OSError as error:
            raise UsageError(f"Cannot read {self._file}: {error.strerror}.") from None
        with text_lines(file) as lines:  # type: ignore[arg-type]
            suffix, opening = self._file.suffix.lower(), file.peek(100)[:100]  # type: ignore[attr-defined]
            records = json_records
            if suffix in _TABLES or (suffix not in _JSON and b"{" not in opening):
                from xunmi.engine.transfer.table import csv_records as records
            for number, record in records(lines):
                report.done += 1
                try:
                    self._put(record)
                except ValueError as error:
                    report.failed += 1
                    if len(report.notes) < MAX_NOTES:
                        report.notes.append(f"line {number}: {error}"[:_MAX_NOTE_LENGTH])
        for source, writer in self._writers.values():
            writer.flush()
            report.entries += (count := catalog.entries.count_searchable(source.id))
            if not count:
                catalog.sources.remove(source.id)
        report.source = ", ".join(self._writers) or report.source
        if report.failed and report.failed == report.done:
            report.problem = f"No line of {self._file} could be imported."
        return report

    def _put(self, record: Record | str) -> None:
        if isinstance(record, str):
            raise ValueError(record)
        # Only an export names a source of ours; elsewhere the field may mean a newspaper.
        name = self._name or (record.audience and record.source) or self._file.stem
        if name not in self._writers:
            if len(self._writers) >= MAX_SOURCES:
                raise ValueError(f"the file names more than {MAX_SOURCES:,} sources. Give one with --name")
            try:
                source = self._source(name, None if self._name else record.audience)
            except UsageError as error:
                if self._name or not record.audience:
                    raise
                raise ValueError(str(error)) from None  # The line is at fault, and not the call.
            self._writers[name] = (
                source,
                RecordWriter(CrawlRun(self._crawl_context, source, self._report, self._progress)),
            )
        source, writer = self._writers[name]
        if record.audience and not self._audience and is_narrower_audience(record.audience, source.audience):
            record.owner_only = True  # What was closed where it came from must not open by being moved.
        writer.put(checked(record))

    def _source(self, name: str, exported_for: str | None) -> Source:
        sources = self._crawl_context.catalog.sources
        with self._crawl_context.catalog.database.transaction():
            # A file alone never opens anything to the Internet.
            audience = INTRANET if exported_for in (None, EVERYONE) else exported_for
            fresh = Source(
                0, check_name(name), Kind.IMPORT, "", audience=check_audience(audience or INTRANET)
            )
            old = next((each for each in sources.all() if each.name == name), None)
            source = old or fresh
            if source.kind != Kind.IMPORT:
                raise UsageError(f'"{name}" is a source that is crawled. Import under another --name.')
            address = self._file.name.encode(errors="replace").decode()
            source = replace(source, address=address, audience=self._audience or source.audience)
            self._crawl_context.catalog.audit.note(
                COMMAND_LINE, "import", f"{name} ({address}): {source.audience}"
            )
            note_audience(self._crawl_context.catalog, COMMAND_LINE, old, source)
            return sources.save(source)
