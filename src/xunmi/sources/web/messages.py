"""What the crawl asks of a web server, and what it gets."""

from collections.abc import Callable

from msgspec import Struct

from xunmi.model.reasons import Reason

MOVED_FOR_GOOD = (301, 308)
HTML = ("text/html", "application/xhtml+xml")

Wanted = Callable[[str, str | None, int | None], int]
"""From a file's name, media type and size to how many of its bytes are wanted."""
Refusal = Callable[[str], Reason | None]
"""Why a page in the browser may not load an address."""


class Call(Struct, frozen=True):
    """What a page in the browser adds to its request. It gets the response's status, headers and body."""

    headers: dict[str, str]
    body: bytes | None = None
    """Makes it a POST."""


class Rendering(Struct, frozen=True):
    """What a rendered page asked for in vain, of its scripts and data."""

    failures: frozenset[str] = frozenset()
    """A short hash of each address and status."""
    failure: Reason | None = None
    """Of the requests that were made, the one that fared worst."""
    is_outage: bool = False
    """That was the server's fault, and no answer to this very request."""
    refusal: Reason | None = None
    """A request that we did not make."""
    lacks_data: bool = False
    """That was for data, and not for a script."""


class Request(Struct, frozen=True, gc=False):
    url: str
    wanted: Wanted
    validators: str | None = None
    """From the last response, to ask only for a newer one."""
    referrer: str | None = None
    """None for an address that the administrator gave."""
    offset: int | None = None
    """Asks for the bytes from here on, rather than for the file as such."""
    may_follow: Callable[[str], bool] | None = None
    """Given for an attachment: its passing redirects are followed where this allows, on its own server,
    and a refusal is tried again with the referrer's cookies."""
    call: Call | None = None


class Response(Struct, frozen=True, gc=False):
    url: str
    status: int = 0
    """0 where there was no answer."""
    problem: str | None = None
    """Why there is nothing to index, as a clause."""
    forbidden: str | None = None
    """Why we did not ask."""
    body: bytes | None = None
    """None for a kind of file that nobody wants to read."""
    cut: bool = False
    media_type: str | None = None
    charset: str | None = None
    filename: str | None = None
    """From Content-Disposition."""
    size: int | None = None
    modified: float | None = None
    validators: str | None = None
    location: str | None = None
    via: str | None = None
    """Where an attachment's redirects ended."""
    refresh: str | None = None
    sets_cookie: bool = False
    noindex: bool = False
    nofollow: bool = False
    wait: float | None = None
    """From Retry-After."""
    headers: tuple[tuple[str, str], ...] = ()
    """Only for a `Call`."""
    rendering: Rendering | None = None
    """Given where `body` is what the browser has made of the page."""

    @property
    def says_html(self) -> bool:
        return self.media_type in HTML
