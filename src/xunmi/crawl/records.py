"""Records, from an import or a database, into the catalog."""

import math
import re
from collections.abc import Iterable

from msgspec.structs import replace

from xunmi.catalog.database import chunks
from xunmi.crawl.brake import Brake
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.reading import amended, set_content
from xunmi.extract.document import Document
from xunmi.extract.reading import pack
from xunmi.messages import message_of, msg, translatable
from xunmi.model.content import Content, Details, Record
from xunmi.model.entry import Entry, Role, State, content_id
from xunmi.model.filetypes import type_of, type_of_media
from xunmi.model.permissions import ADMINS_ONLY, UNRESTRICTED
from xunmi.model.scans import Scans
from xunmi.model.units import parse_moment, show_moment
from xunmi.model.urls import path_and_name, without_credentials

MAX_URL_LENGTH = 8192
_RECORDS_A_WRITE, _CHARACTERS_A_WRITE = 4000, 1_500_000
_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_CONTENT_ID = re.compile("[0-7][0-9a-f]{15}")
_BAD_URL = translatable('"url" is empty, holds control characters or is longer than {limit} characters')
_BAD_DATE = translatable('"{field}" is "{value}", not a date with the year first, such as 2026-03-01')


def _imported(details: Details | None) -> Details | None:
    """It is still known which text came from OCR, but a record has no file for OCR to read."""
    if not details or not details.scans:
        return details
    return replace(details, scans=Scans(0, details.scans.spans, done=True) if details.scans.done else None)


class RecordWriter:
    """A record adds the entry at its address, or replaces it. One that is as it was touches nothing."""

    def __init__(self, run: CrawlRun) -> None:
        self._run = run
        self._batch: dict[str, tuple[Entry, Content | None]] = {}
        self._characters = 0

    def put(self, record: Record) -> str:
        """Returns the entry's address. Raises ValueError, with a clause, for a record that is wrong."""
        entry = _entry(record, self._run.source.id)
        content = None
        if record.text or record.title is not None or record.details or record.links:
            title = "" if record.title is None else str(record.title)
            text = record.text or ""
            document = Document(text, title, record.links, details=_imported(record.details), cut=record.cut)
            content = pack(amended(self._run.plugins, document, entry.name))
            set_content(entry, content)
            # The title may be just a file's name, which copies do not share.
            entry.content_id = content_id(content.text) if content.id else None
            entry.state = State.READ if record.text else State.NAMED
        if record.content_id and _CONTENT_ID.fullmatch(record.content_id):
            # The id that was given need not follow the text, so this shows an edit instead.
            entry.version, entry.content_id = str(entry.content_id), int(record.content_id, 16)
        self._batch[entry.url] = entry, content
        self._characters += len(record.text or "")
        if len(self._batch) >= _RECORDS_A_WRITE or self._characters >= _CHARACTERS_A_WRITE:
            self.flush()
        return entry.url

    def flush(self) -> None:
        run, batch = self._run, self._batch
        with run.edit() as edit:
            known = run.entries.by_url(run.source.id, list(batch))
            for url, old in known.items():
                batch[url][0].id, batch[url][0].withheld = old.id, old.withheld
            changed = [batch[url][0] for url, old in known.items() if batch[url][0] != old or old.cut]
            edit.update(changed)
            edit.forget_contents([entry.id for entry in changed])
            new = [entry for url, (entry, _) in batch.items() if url not in known]
            edit.insert(new)
            ids = {entry.url: entry.id for entry in changed}
            ids |= run.entries.ids_by_url(run.source.id, [entry.url for entry in new if batch[entry.url][1]])
            edit.store([(id, content) for url, id in ids.items() if (content := batch[url][1])])
        # What is hidden has lost its state on the way in.
        run.report.added += sum(entry.searchable for entry in new)
        run.report.updated += sum(entry.searchable for entry in changed)
        run.report.skipped += sum(not entry.searchable for entry in (*new, *changed))
        self._batch, self._characters = {}, 0
        run.tick()


def crawl_records(run: CrawlRun, records: Iterable[Record]) -> None:
    """`records` are all that the source has: once they have ended without an error, the rest is gone."""
    run.report.begin(msg("reading rows"))
    writer, newest = RecordWriter(run), run.entries.last_id()
    seen: set[int] = set()
    for record in records:
        run.report.done += 1
        seen.add(hash(without_credentials(record.url.strip())))  # A row that turns bad is still there.
        try:
            writer.put(record)
        except ValueError as error:
            run.fail(msg("row {number}", number=run.report.done), message_of(error))
    writer.flush()
    gone = [
        entry.id for page in run.entries.pages(run.source.id) for entry in page if hash(entry.url) not in seen
    ]
    with run.edit() as edit:
        lost = [id for id in gone if id not in run.accepted]
        brake = Brake(run, newest, lost)
        held = lost if brake.trips() else []
        edit.delete(list(run.accepted.intersection(gone)) if held else gone)
        for ids in chunks(held):  # An administrator can accept only what is marked.
            edit.note([replace(entry, gone=True) for entry in run.entries.by_id(ids)])
        brake.record(edit, [] if held else lost)
        run.report.held = len(held)
        run.report.removed += len(gone) - len(held)


def _entry(record: Record, source_id: int) -> Entry:
    url = without_credentials(record.url.strip())
    if not url or len(url) > MAX_URL_LENGTH or _CONTROL.search(url):
        raise ValueError(msg(_BAD_URL, limit=MAX_URL_LENGTH))
    if record.size is not None and not 0 <= record.size < 1 << 62:
        raise ValueError(msg('"size" is not a number of bytes'))
    path, name = path_and_name(url)
    if record.path or record.name or "%" in url:
        path = _CONTROL.sub(" ", (record.path or path)[:MAX_URL_LENGTH])
        name = _CONTROL.sub(" ", (record.name or name)[:MAX_URL_LENGTH])
    entry = Entry(0, source_id, url, path, name, _type(record.type) or type_of(name))
    entry.size, entry.permission_set = record.size, ADMINS_ONLY if record.owner_only else UNRESTRICTED
    if record.modified or record.fetched:
        entry.modified = _moment("modified", record.modified)
        entry.fetched = _moment("fetched", record.fetched)
    if record.anchors:
        entry.anchors = "\n".join(_CONTROL.sub(" ", anchor) for anchor in record.anchors)
    if record.standing:
        entry.standing = min(max(record.standing, 0), 1) if math.isfinite(record.standing) else 0
    if record.linked_from:
        entry.role = Role.ATTACHMENT
        entry.referrer = _CONTROL.sub("", without_credentials(record.linked_from))
    return entry


def _type(given: str | None) -> str:
    kind = _CONTROL.sub("", given).strip(". ").lower() if given else ""
    return type_of_media(kind) if "/" in kind else kind[:20]


def _moment(field: str, value: str | float | None) -> float | None:
    # A number of four or eight digits is a year or a day, not seconds in 1970.
    spelled = f"{value:.0f}" if isinstance(value, int | float) and 1000 <= value < 1e8 else value
    moment = parse_moment(spelled) if isinstance(spelled, str) else spelled
    if value and show_moment(moment) is None:
        raise ValueError(msg(_BAD_DATE, field=field, value=value))
    return moment
