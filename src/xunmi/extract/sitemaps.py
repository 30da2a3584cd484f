"""Sitemaps and feeds: files that are read for the addresses in them."""

import html
import re
import zlib

from xunmi.extract.document import Raw
from xunmi.model.content import EMBEDDED, SITEMAP, Links
from xunmi.model.decoding import decode
from xunmi.model.urls import resolve

# The protocol's own limit for a sitemap, unpacked.
MAX_BYTES = 50 << 20
_ROOT = re.compile(r"<(?:\w+:)?(urlset|sitemapindex|rss|feed|RDF)[\s>]")
# Real ones are too often malformed for an XML parser, and only these few tags matter.
_VALUE = r"\s*(?:<!\[CDATA\[\s*([^\s\]]*)|([^<]*))"
_LOCATION = re.compile(rf"<(?:(?!image|video)\w+:)?loc>{_VALUE}")
_FEED_LINK = re.compile(rf"<link>{_VALUE}|<(link|enclosure)\s[^<>]*?\b(?:href|url)=[\"']([^\"'<>]*)")
_FIRST_ITEM = re.compile(r"<(?:item|entry)[\s>]")


def read_sitemap(raw: Raw, *, is_list: bool = False) -> Links | None:
    """None for a file that is neither. What `is_list` by its link may also be XML with markup in it."""
    data = raw.data
    if data.startswith(b"\x1f\x8b"):
        try:
            data = zlib.decompressobj(31).decompress(data, MAX_BYTES)
        except zlib.error:
            return None
    text = decode(data, raw.charset, assumed=raw.encoding, cut=raw.cut)
    root = _ROOT.search(text, 0, 2000)
    if root is None and is_list and "<![CDATA[" in text:
        from xunmi.extract.guesses import guesses_in_records  # It loads the parser of HTML.

        found = list(guesses_in_records(text).items())
    elif root is None:
        lines = text.split()
        found = [(line, "") for line in lines] if all(line.startswith("http") for line in lines) else []
    elif root[1] in ("urlset", "sitemapindex"):
        label = SITEMAP * (root[1] == "sitemapindex")
        found = [(verbatim or html.unescape(escaped), label) for verbatim, escaped in _LOCATION.findall(text)]
    else:
        items = _FEED_LINK.findall(text, item.start()) if (item := _FIRST_ITEM.search(text)) else []
        found = [
            (verbatim or html.unescape(escaped or attribute), EMBEDDED * (tag == "enclosure"))
            for verbatim, escaped, tag, attribute in items
        ]
    links = {resolve(raw.url or "", reference.strip()) or "": label for reference, label in found}
    return (
        {url: label for url, label in links.items() if url.startswith(("http:", "https:"))}
        if root or links
        else None
    )
