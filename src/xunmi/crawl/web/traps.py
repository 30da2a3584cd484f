"""Sites that make up addresses without end: growing links, calendars, session ids."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import lru_cache

from xunmi.crawl.web.attachments import names_a_file
from xunmi.model import reasons
from xunmi.model.reasons import Reason

_GROWING = reasons.TRAP(cause=reasons.REPEATING_ADDRESS)
TWIN = reasons.TRAP(cause=reasons.TWIN_PAGE)
_CALENDAR = reasons.TRAP(cause=reasons.CALENDAR)
_CHAIN = reasons.TRAP(cause=reasons.NUMBERED_CHAIN)

_MAX_REPEATS = 3
_MAX_SEGMENTS = 40
_MAX_EMPTY_DATES = 120
_MAX_BARREN_CHAIN = 200
# What is remembered of this many pages is enough to notice a trap, and keeps memory flat.
_REMEMBERED = 100_000

_SESSION_IN_PATH = re.compile(r";jsessionid=[^/?]*|/\([SAF]\(\w{20,}\)\)(?=/)", re.IGNORECASE)
_IDLE_PARAMETER = re.compile(
    r"(?:utm_\w+|fbclid|gclid|(?:j|php|asp)sess(?:ion)?id\w*|cfid|cftoken)=|sess(?:ion)?_?id=[\w-]{20,}$",
    re.IGNORECASE,
)
_INDEX_PAGE = re.compile(r"/(?:(?:index|default|main)\.\w{2,5})?$")
# A value or a folder of eight or more letters and digits, such as only a machine makes up.
_TOKEN = re.compile(r"(?<=[=/])(?=[A-Za-z]*\d)[A-Za-z\d]{8,}(?=[&/;]|$)")
_NUMBER = re.compile(r"\d+")
_DATED = re.compile(
    r"calendar|(?<!\d)\d{4}[-/]\d\d?(?!\d)|=(?:19|2\d)\d\d(?:0[1-9]|1[0-2])(?:\d\d)?(?!\d)|[?&](?:y|year|m|month|ym|date|day|week)=",
    re.IGNORECASE,
)


def may_name_a_session(urls: str) -> bool:
    return "?" in urls or ";" in urls or "(" in urls


@lru_cache(maxsize=4096)  # Most links are on many pages.
def without_session(url: str) -> str:
    """Without the parts that name a visit rather than a page."""
    if not may_name_a_session(url):
        return url
    address, mark, route = url.partition("#")
    path, _, query = address.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not _IDLE_PARAMETER.match(pair))
    return _SESSION_IN_PATH.sub("", path) + (f"?{kept}" if kept else "") + mark + without_session(route)


def alias(url: str) -> str:
    """The same for addresses that servers commonly answer with one page."""
    path = url.partition("://")[2].removeprefix("www.").partition("#")[0].partition("?")[0].lower()
    folder, slash, name = path.rpartition("/")
    return _INDEX_PAGE.sub("", _TOKEN.sub("*", folder + slash) + name)


def trap_in(url: str) -> Reason | None:
    path, _, query = url.partition("?")
    if path.count("/") > _MAX_SEGMENTS or query.count("amp;") > _MAX_REPEATS or "%252525" in url:
        return _GROWING
    for parts in (path.split("/")[3:], re.split("[&?]", query)):
        if len(parts) - len(set(parts)) >= _MAX_REPEATS:
            # Paths of hashes, such as /0/0/0/0/, repeat short numbers by right.
            counts = Counter(part for part in parts if not (part.isdigit() and len(part) < 3))
            if max(counts.values(), default=0) > _MAX_REPEATS:
                return _GROWING
    return None


def _shape(url: str) -> str:
    path, _, query = _TOKEN.sub("0", url).partition("?")
    return (
        _NUMBER.sub("0", path) + "?" + "&".join(sorted({pair.partition("=")[0] for pair in query.split("&")}))
    )


class Traps:
    """Watches the pages of one pass. A page is barren if its like, but for digits, came before."""

    def __init__(self) -> None:
        self._pages: set[int] = set()
        self._outlines: set[int] = set()
        self._chains: dict[str, int] = {}
        self._empty_dates: Counter[str] = Counter()

    def verdict(
        self, url: str, referrer: str | None, identity: int | None, outline: int, links: Collection[str]
    ) -> Callable[[str], Reason | None] | None:
        """What says, of each new link on this page, why it is not to be followed. None trusts them all."""
        for remembered in (self._pages, self._outlines, self._chains):
            if len(remembered) > _REMEMBERED:
                remembered.clear()
        shape = _shape(url)
        if self._is_twin(url, identity, outline, links):
            return lambda link: TWIN if ("?" in link or _TOKEN.search(link)) and not _is_file(link) else None
        if _is_new(self._outlines, hash((shape, outline))):
            return None
        chain = self._chains[url] = self._chains.get(referrer or "", 0) + 1
        if _DATED.search(url):
            self._empty_dates[shape] += 1
            if self._empty_dates[shape] > _MAX_EMPTY_DATES:
                return lambda link: _CALENDAR if _DATED.search(link) and not _is_file(link) else None
        return (lambda link: _CHAIN if _shape(link) == shape else None) if chain > _MAX_BARREN_CHAIN else None

    def is_new_part(self, url: str, items: Collection[str]) -> bool:
        """Whether a part of a list has items, and not just those of a part that came before."""
        return bool(items) and _is_new(self._pages, hash((alias(url), frozenset(items))))

    def _is_twin(self, url: str, identity: int | None, outline: int, links: Collection[str]) -> bool:
        """The same page again: its text at a like address, or but for a counter under another token."""
        masked = _TOKEN.sub("*", url)
        if "?" not in url and masked == url:
            return False
        onward = _without_visit(links)
        again = not _is_new(self._pages, hash((alias(url), identity, onward)))
        return again or (masked != url and not _is_new(self._pages, hash((masked, outline, onward))))


def _without_visit(links: Collection[str]) -> frozenset[str]:
    """Links without their tokens, and without parameters that go to several paths, as a session's does."""
    split = [
        (path, query.split("&"))
        for path, _, query in (_TOKEN.sub("*", link).partition("?") for link in links)
    ]
    paths = Counter(
        key for _, key in {(path, pair.partition("=")[0]) for path, pairs in split for pair in pairs}
    )
    return frozenset(
        path + "&".join(p for p in pairs if paths[p.partition("=")[0]] < 2) for path, pairs in split
    )


def _is_file(url: str) -> bool:
    return names_a_file(url.partition("?")[0])


def _is_new(seen: set[int], key: int) -> bool:
    size = len(seen)
    seen.add(key)
    return len(seen) > size
