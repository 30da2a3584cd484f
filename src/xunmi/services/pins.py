"""Pinning a document or a link as the answer to certain words."""

import re
from collections.abc import Sequence

import ada_url
from msgspec import Struct
from msgspec.structs import replace

from xunmi.errors import NotFound, QueryError, UsageError
from xunmi.messages import msg
from xunmi.model.entry import Entry
from xunmi.model.pins import Pin, PinSummary
from xunmi.model.urls import without_credentials
from xunmi.model.users import INTRANET
from xunmi.search.syntax import is_plain, parse
from xunmi.search.triggers import Terms, branches
from xunmi.services import Context, admin_only
from xunmi.services.source_options import check_audience
from xunmi.services.tracing import trace
from xunmi.text.lexicon import PLAIN

MAX_PINS = 1000
MAX_ALTERNATIVES, MAX_WORDS_LENGTH = 20, 100
MAX_TITLE_LENGTH, MAX_DESCRIPTION_LENGTH, MAX_ADDRESS_LENGTH = 200, 500, 2048
_SCHEMES = ("http:", "https:", "ftp:", "mailto:", "tel:")
_SEPARATOR = re.compile(r"[,，、;；\r\n]")
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f]+")


class PinChanges(Struct, frozen=True):
    """A pinned answer as the administrator gives it."""

    words: Sequence[str]
    address: str
    """Of a document, anything that `why` takes."""
    title: str | None = None
    """Makes it a link."""
    description: str = ""
    audience: str | None = None
    """None leaves a link's as it is, and gives a new one the inside network."""
    entry_id: int = 0
    """Says which entry is meant, if several sources have the address."""


def words_of(query: str) -> str:
    """What a query asks for without its filters and exclusions, with commas between its alternatives."""
    texts = (_line(_SEPARATOR.sub(" ", branch.text)) for branch in branches(query))
    return ", ".join(dict.fromkeys(text for text in texts if Terms(text, PLAIN).characters))


@admin_only
def listed(context: Context) -> list[PinSummary]:
    return [_summary(context, pin) for pin in context.catalog.pins.all()]


@admin_only
def get(context: Context, id: int) -> PinSummary:
    return _summary(context, _stored(context, id))


@admin_only
def save(context: Context, changes: PinChanges, replacing: int = 0) -> PinSummary:
    """It takes the place of the pin `replacing`, or else of one with the same words and address."""
    pin = _checked(context, changes)
    with context.catalog.database.transaction():
        pins = context.catalog.pins.all()
        twins = (each for each in pins if (each.address, {*each.words}) == (pin.address, {*pin.words}))
        old = _stored(context, replacing) if replacing else next(twins, None)
        if not old and len(pins) >= MAX_PINS:
            raise UsageError(msg("At most {most:,} answers can be pinned.", most=MAX_PINS))
        if pin.is_link and not pin.audience:
            pin = replace(pin, audience=old.audience if old and old.is_link else INTRANET)
        id = context.catalog.pins.save(replace(pin, id=old.id) if old else pin)
        context.audit("pin", _subject(pin))
        return get(context, id)


@admin_only
def remove(context: Context, id: int) -> None:
    with context.catalog.database.transaction():
        pin = _stored(context, id)
        context.catalog.pins.remove(id)
        context.audit("unpin", _subject(pin))


def _checked(context: Context, changes: PinChanges) -> Pin:
    words, description = _alternatives(changes.words), _description(changes.description)
    if changes.title is None:
        if changes.audience is not None:
            raise UsageError(
                msg("Only a link has an audience. A document is shown to those who can find it.")
            )
        entry = _document(context, changes.address, changes.entry_id)
        return Pin(0, words, entry.url, entry.id, "", description)
    if not 0 < len(title := _line(changes.title)) <= MAX_TITLE_LENGTH:
        raise UsageError(msg("A link needs a title of up to {most} characters.", most=MAX_TITLE_LENGTH))
    audience = "" if changes.audience is None else _audience(changes.audience)
    return Pin(0, words, _link(changes.address), None, title, description, audience)


def _stored(context: Context, id: int) -> Pin:
    if not (0 < id < 1 << 63 and (pin := context.catalog.pins.among([id]).get(id))):
        raise NotFound(msg("There is no pinned answer with the number {id}.", id=id))
    return pin


def _subject(pin: Pin) -> str:
    return f"{', '.join(pin.words)} → {pin.address}" + (f" ({pin.audience})" if pin.is_link else "")


def _summary(context: Context, pin: Pin) -> PinSummary:
    if pin.is_link:
        gone = context.catalog.hidden.addresses().covers(pin.address)
        return PinSummary(
            pin.id, "link", pin.words, pin.address, pin.title, pin.description, pin.audience, gone
        )
    entry = context.catalog.pins.document(pin)
    address, title = (entry.url, entry.title or entry.name) if entry else (pin.address, "")
    return PinSummary(pin.id, "document", pin.words, address, title, pin.description, None, not entry)


def _line(text: str) -> str:
    return _BLANKS.sub(" ", text.encode(errors="replace").decode()).strip()


def _alternatives(lines: Sequence[str]) -> tuple[str, ...]:
    pieces = (_line(piece) for line in lines for piece in _SEPARATOR.split(line))
    alternatives = tuple(dict.fromkeys(filter(None, pieces)))
    if not alternatives:
        raise UsageError(msg("Give the words that people search for."))
    if len(alternatives) > MAX_ALTERNATIVES or max(map(len, alternatives)) > MAX_WORDS_LENGTH:
        raise UsageError(
            msg(
                "An answer can be pinned for at most {most} queries, each of up to {length} characters.",
                most=MAX_ALTERNATIVES,
                length=MAX_WORDS_LENGTH,
            )
        )
    for words in alternatives:
        if not _is_only_words(words):
            raise UsageError(
                msg(
                    '"{words}" must be plain words, without operators, filters or wildcards. '
                    "Put commas between alternatives.",
                    words=words,
                )
            )
    return alternatives


def _is_only_words(text: str) -> bool:
    try:
        tree = parse(text)
    except QueryError:
        return False
    return bool(tree and is_plain(tree) and Terms(text, PLAIN).characters)


def _description(text: str) -> str:
    if len(line := _line(text)) > MAX_DESCRIPTION_LENGTH:
        raise UsageError(msg("A description has at most {most} characters.", most=MAX_DESCRIPTION_LENGTH))
    return line


def _audience(typed: str) -> str:
    try:
        return check_audience(typed)
    except UsageError:
        raise UsageError(msg("Name the groups that may see the link, with commas between them.")) from None


def _document(context: Context, address: str, entry_id: int) -> Entry:
    catalog, address = context.catalog, address.strip()
    if not address:
        raise UsageError(msg("Give the address of the document."))
    entries = [each for each in catalog.entries.by_id([entry_id]) if each.url == address and each.searchable]
    if not entries and (found := trace(context, address.replace("\0", ""))).source:
        entries += catalog.entries.by_url(catalog.sources.named(found.source).id, [found.address]).values()
    # A web address may redirect to the page that is meant.
    if not entries or not (entry := catalog.pins.document(Pin(0, (), entries[0].url, entries[0].id))):
        raise NotFound(
            msg(
                '"{address}" is not indexed. Give an address as a search shows it, or give it a title '
                "and pin it as a link.",
                address=without_credentials(_line(address))[:200],
            )
        )
    return entry


def _link(typed: str) -> str:
    try:
        url = ada_url.URL(_line(typed))
    except ValueError:
        url = None
    if not url or url.protocol not in _SCHEMES or not url.pathname or len(url.href) > MAX_ADDRESS_LENGTH:
        raise UsageError(
            msg(
                "A link starts with https://, http://, ftp://, mailto: or tel:, and has at most {most:,} "
                "characters.",
                most=MAX_ADDRESS_LENGTH,
            )
        )
    if url.username or url.password:
        raise UsageError(msg("Everybody who sees a link could read the login in it. Leave that out."))
    return url.href
