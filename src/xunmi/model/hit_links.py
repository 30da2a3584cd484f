"""Absolute addresses at which a person can open a hit. `base` is the search site's, with its last slash."""

import re
from urllib.parse import urlencode

from xunmi.model.entry import FOLDER
from xunmi.model.results import Child, Hit

# Imported addresses can be anything, and a `javascript:` one must never become a link.
is_followable = re.compile(r"https?://", re.IGNORECASE).match


def link_to(item: Hit | Child, source: str, base: str) -> str:
    """Its download, its own web address, or else its place in the tree."""
    if item.download:
        return base + item.download[1:]
    if item.url and is_followable(item.url):
        return item.url
    folder = item.path if item.type == FOLDER else item.path.rpartition("/")[0]
    return f"{base}browse?{urlencode({'source': source, 'path': folder or '/'})}"


def citation(hit: Hit, base: str | None, page: int | None) -> str:
    """The address that comes closest to showing that page. Without a `base` it is the one at the source."""
    opens_at_page = not page or hit.type == "pdf"
    if base and hit.preview and not (is_followable(hit.url) and opens_at_page):
        return f"{base}preview/{hit.id}" + (f"?page={page}" if page else "")
    if base and not is_followable(hit.url):
        return link_to(hit, hit.source, base)
    return f"{hit.url}#page={page}" if page and hit.type == "pdf" and "#" not in hit.url else hit.url
