"""What a worker makes of the body of a response."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from xunmi.crawl.reading import amended, formats_of
from xunmi.crawl.web.traps import may_name_a_session, without_session
from xunmi.extract.document import UNKNOWN_ENCODING, Document, Needs, Raw, Unreadable
from xunmi.extract.reading import pack, read
from xunmi.extract.sitemaps import read_sitemap
from xunmi.model.content import Content, Links, anchor_text, pack_links
from xunmi.model.entry import content_id
from xunmi.model.reasons import Reason
from xunmi.plugins import Plugins

# What a page says, but for its numbers, shows within this many characters.
_OUTLINE = 4000
# What robots.txt calls a sitemap may be a page for people.
_PAGE = re.compile(r"\.s?html?$", re.IGNORECASE)


class Page(Struct, frozen=True, gc=False, array_like=True):
    content: Content
    soft_error: str | None
    outline: int
    """The same for pages that differ only in their digits."""
    unreadable: Unreadable | None = None
    """Why `content` holds nothing but links."""
    unrendered: Reason | None = None
    """Why `content` lacks what the page's scripts would add. The crawl fills in this and the next."""
    keeps_old_text: bool = False


class Sitemap(Struct, frozen=True):
    """A sitemap or a feed; without links where the file turned out to be neither."""

    links: bytes | None


Parsed = Page | Sitemap | Unreadable | Needs


def parse_all(
    plugins: Plugins, boilerplate: frozenset[str], bodies: Sequence[tuple[Raw, bool | None]]
) -> list[Parsed]:
    """Each body comes with whether it is a sitemap or a feed: yes, no, or None for perhaps."""
    return [_parse(plugins, boilerplate, raw, sitemap) for raw, sitemap in bodies]


def _parse(plugins: Plugins, boilerplate: frozenset[str], raw: Raw, sitemap: bool | None) -> Parsed:
    if sitemap is not False and (
        (links := read_sitemap(raw, is_list=bool(sitemap))) is not None
        or (sitemap and not _PAGE.search(raw.name))
    ):
        return Sitemap(None if links is None else pack_links(normal_links(plugins, links)))
    document = read(formats_of(plugins), raw)
    unreadable = UNKNOWN_ENCODING if document == UNKNOWN_ENCODING else None
    if unreadable:
        document = _links_only(plugins, raw) or unreadable
    if not isinstance(document, Document):
        return document
    if document.links is not None and (details := document.details):
        # All routes of a page share its head, and would become copies of it.
        canonical = (
            normal(plugins, details.canonical) if details.canonical and "#" not in (raw.url or "") else None
        )
        details = replace(details, canonical=canonical if canonical != raw.url else None)
        document = replace(document, details=details, links=normal_links(plugins, document.links))
    content = pack(amended(plugins, document, raw.name), boilerplate)
    outline = f"{document.title}{document.text[:_OUTLINE]}".encode(errors="replace").translate(
        None, b"0123456789"
    )
    return Page(content, document.soft_error, content_id(outline), unreadable)


def _links_only(plugins: Plugins, raw: Raw) -> Document | None:
    """Markup is ASCII in all the usual encodings, and so are most addresses."""
    page = read(formats_of(plugins), replace(raw, charset="utf-8"))
    if not isinstance(page, Document) or page.links is None:
        return None
    links = {
        url: label if label.isascii() else label.removesuffix(anchor_text(label))
        for url, label in page.links.items()
        if "%EF%BF%BD" not in url
    }
    return Document("", links=links, noindex=page.noindex)


def normal(plugins: Plugins, url: str) -> str:
    changed: str = plugins.change("xunmi_normalize_url", str, url=without_session(url))
    return changed if changed.startswith(("http://", "https://")) else url


def normal_links(plugins: Plugins, links: Links) -> Links:
    if not plugins.has("xunmi_normalize_url") and not may_name_a_session("".join(links)):
        return links
    normalised: Links = {}
    for written, label in links.items():
        url = normal(plugins, written)
        normalised[url] = normalised.get(url) or label
    return normalised
