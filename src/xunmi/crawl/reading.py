"""Handing fetched bytes to the workers, and putting what they read onto an entry."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Generic

from msgspec.structs import replace

from xunmi.catalog.entries import Entries
from xunmi.extract.document import ICON, NOT_READ, Document, Needs, Raw, Unreadable
from xunmi.extract.formats import MAX_ROUNDS, Formats, Parser
from xunmi.extract.reading import pack, read
from xunmi.model import reasons
from xunmi.model.content import NO_DETAILS, Content, pack_details, unpack_text
from xunmi.model.entry import Entry, State
from xunmi.model.filetypes import type_of
from xunmi.model.identity_numbers import identity_digest
from xunmi.model.reasons import Reason, StoredReason
from xunmi.plugins import Plugins
from xunmi.workers import Failure, In, Label, Out, Pipeline, Workers

READ_PAST_END = Unreadable(reasons.BEYOND_END)
# These say that there was no text to check, and not that some went unchecked.
_WITHOUT_TEXT = {
    each.stored
    for cause in (reasons.UNKNOWN_FORMAT, reasons.NO_TEXT_LAYER, reasons.PROTECTED, reasons.ICON)
    for each in (cause, reasons.UNREADABLE(cause=cause))
} | {reasons.VOLUME.stored, reasons.NO_TEXT_FOUND.stored, reasons.OCR_OFF.stored}
_FAULTS_OF_A_PHOTO = (reasons.ICON.code, reasons.DAMAGED.code, reasons.TOO_MANY_PIXELS.name)
#: These are no failures.
NOTHING_TO_READ = (NOT_READ, ICON)
_SAVED_PAGES = ("html", "htm", "xhtml", "shtml", "md", "markdown")
_BATCH_FILES, _BATCH_BYTES = 200, 2 << 20


@cache
def formats_of(plugins: Plugins) -> Formats:
    offers = plugins.collect("xunmi_parsers", Parser)
    return Formats(
        [parser if name.startswith("xunmi.") else _watched(plugins, name, parser) for name, parser in offers]
    )


def _watched(plugins: Plugins, plugin: str, parser: Parser) -> Parser:
    def read_and_tell(raw: Raw) -> Document | Unreadable | Needs:
        with plugins.guard(plugin, f"reading {raw.name}"):
            if isinstance(answer := parser.read(raw), Document | Unreadable | Needs):
                return answer
            raise TypeError(f"its parser returned {type(answer).__name__}, not Document")
        return Unreadable(reasons.PLUGIN_FAILED(plugin=plugin))

    return replace(parser, read=read_and_tell)


def amended(plugins: Plugins, document: Document, name: str, markup: str = "") -> Document:
    """As the plugins leave it, and marked if it holds an identity number. Every document comes this way."""
    changed: Document = plugins.change("xunmi_document", Document, document=document, name=name)
    digest = identity_digest(changed.title, changed.text) or identity_digest("", markup)
    details = changed.details or NO_DETAILS
    if digest == details.identity_digest:
        return changed
    return replace(changed, details=replace(details, identity_digest=digest))


def read_files(plugins: Plugins, raws: Sequence[Raw]) -> list[Content | Unreadable | Needs]:
    """Runs in a worker."""
    answers = ((raw, read(formats_of(plugins), raw)) for raw in raws)
    return [
        pack(amended(plugins, a, raw.name, _markup(raw))) if isinstance(a, Document) else a
        for raw, a in answers
    ]


def _markup(raw: Raw) -> str:
    """A download of a saved page also gives away its comments and the values in its forms."""
    return raw.data.decode(errors="replace") if type_of(raw.name) in _SAVED_PAGES else ""


def with_piece(raw: Raw, needs: Needs, piece: bytes | None) -> Raw:
    """`raw` for the next round. `piece` is None where the source could not give it."""
    if piece is None:
        return replace(raw, final=True)
    return replace(raw, pieces=(*raw.pieces, (needs.offset, piece)), final=len(raw.pieces) + 1 >= MAX_ROUNDS)


class Reader(Generic[Label, In, Out]):
    """Gathers files into batches. Each label comes back with its outcome."""

    def __init__(self, workers: Workers, function: Callable[[Sequence[In]], Sequence[Out]]) -> None:
        self.pipeline: Pipeline[list[Label], In, Out] = Pipeline(workers, function)
        self._labels: list[Label] = []
        self._items: list[In] = []
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self.pipeline or self._items)

    def put(self, label: Label, item: In, size: int) -> None:
        self._labels.append(label)
        self._items.append(item)
        self._bytes += size
        if len(self._items) >= _BATCH_FILES or self._bytes >= _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._items:
            self.pipeline.put(self._labels, self._items)
            self._labels, self._items, self._bytes = [], [], 0

    def take(self, *, wait: bool = False) -> Iterator[tuple[Label, Out | Failure]]:
        for labels, outcomes in self.pipeline.take(wait=wait):
            yield from zip(labels, outcomes, strict=True)


def with_recognised_text(entries: Entries, entry: Entry, content: Content) -> Content:
    """A new reading of what is unchanged lacks what OCR has added since. That stays."""
    new, old = content.details and content.details.scans, entry.details and entry.facts.scans
    if not (new and old and old.done):
        return content
    if (new.key, new.urls, content.id) != (old.key, old.urls, entry.content_id):
        return content
    text = entries.texts([entry.id]).get(entry.id, content.text)
    reason = old.reason or (None if unpack_text(text).strip() else reasons.NO_TEXT_FOUND.stored)
    return replace(content, text=text, details=entry.facts, cut=entry.cut, reason=reason)


def set_content(entry: Entry, content: Content, pending: Reason = reasons.OCR_WAITING) -> bool:
    """Whether the entry now reads differently. `pending` is its reason if it has pictures for OCR."""
    reading = State.READ, content.title, content.id, pack_details(content.details)
    changed = content.cut or reading != (entry.state, entry.title, entry.content_id, entry.details)
    scans = content.details and content.details.scans
    reason = pending.stored if scans and not scans.done else content.reason
    changed |= bool(scans) and reason != entry.reason
    entry.state, entry.title, entry.content_id, entry.details = reading
    entry.reason, entry.cut = reason, content.cut
    return changed


def was_looked_at(photo: Entry) -> bool:
    """Whether it holds what came of fetching it. A crawl does not fetch it again, so that must stay."""
    cause = photo.why.root_cause.code if photo.why else None
    return photo.state == State.READ or cause in _FAULTS_OF_A_PHOTO


def leaves_text_unread(reason: StoredReason | None) -> bool:
    """Whether a file of a tree that has this reason should have been read, but was not."""
    return reason not in (None, reasons.NAMES_ONLY.stored) and reason not in _WITHOUT_TEXT


def clear_content(entry: Entry, state: State, reason: StoredReason | None, *, title: str = "") -> bool:
    """Leave the entry without text, and say whether it had any."""
    had_text = entry.state == State.READ
    entry.state, entry.reason = state, reason
    entry.title, entry.content_id, entry.cut, entry.details = title, None, False, None
    return had_text
