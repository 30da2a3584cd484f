"""From HTTP to arguments and back: query strings, links, and the status of each error."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode

from starlette.requests import Request as HttpRequest

from xunmi.errors import (
    Forbidden,
    NotFound,
    SourceBusy,
    SourceError,
    Throttled,
    UnknownToken,
    UsageError,
    XunmiError,
)
from xunmi.messages import msg
from xunmi.services.search import Request

Parameters = Mapping[str, str]
_FLAGS = {
    "true": True,
    "1": True,
    "on": True,
    "yes": True,
    "false": False,
    "0": False,
    "off": False,
    "no": False,
}
_MAX_FILTER_LENGTH = 4096
_HOST, _PREFIX = re.compile(r"[\w.:\[\]-]+", re.ASCII), re.compile(r"(?:/[\w.~%-]+)*", re.ASCII)

_STATUSES = (
    *((UnknownToken, 401), (Forbidden, 403), (NotFound, 404), (Throttled, 429), (UsageError, 400)),
    *((SourceBusy, 503), (SourceError, 502), (XunmiError, 503)),
)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}, 503: {"Retry-After": "10"}}


def link(route: str, /, **parameters: object) -> str:
    """Relative, so that the pages also work under a proxy's path prefix."""
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"./{route}?{query}" if query else f"./{route}"


def is_secure(request: HttpRequest) -> bool:
    return "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))


def base_of(request: HttpRequest) -> str:
    """The site's address as this visitor reached it, for where a relative link will not do.

    The headers need no trust: they shape only the answer to whoever sent them, which is never shared.
    """
    host = request.headers.get("x-forwarded-host") or request.headers.get("host", "")
    prefix = request.headers.get("x-forwarded-prefix", "").rstrip("/")
    host, prefix = host if _HOST.fullmatch(host) else "localhost", prefix if _PREFIX.fullmatch(prefix) else ""
    return f"http{'s' * is_secure(request)}://{host}{prefix}/"


def parameters_of(request: HttpRequest) -> dict[str, str]:
    """Those that are empty count as absent. So does `format` on a page, since only the API has formats."""
    parameters = dict(parse_qsl(request.scope["query_string"].decode(errors="replace")))
    if not request.scope["path"].startswith("/api/"):
        parameters.pop("format", None)
    return parameters


def number(parameters: Parameters, name: str, default: int) -> int:
    text = parameters.get(name)
    if text is not None and not (text.removeprefix("-").isdecimal() and len(text) < 12):
        raise UsageError(msg('{name} is a whole number, not "{text}".', name=name, text=text[:40]))
    return default if text is None else int(text)


def page_number(parameters: Parameters) -> int:
    return max(1, number(parameters, "page", 1))


def entry_id(request: HttpRequest) -> int:
    id: str = request.path_params["id"]
    if not id.isdecimal() or len(id) > 18:
        raise NotFound(msg("There is no such entry."))
    return int(id)


def flag(parameters: Parameters, name: str) -> bool:
    value = _FLAGS.get(parameters.get(name, "false").lower())
    if value is None:
        raise UsageError(
            msg('{name} is true or false, not "{parameters}".', name=name, parameters=parameters[name][:40])
        )
    return value


def search_request(
    parameters: Parameters, offset: int, limit: int, *, facets: bool, group: bool, explain: bool = False
) -> Request:
    within = [
        (name, parameters[name][:_MAX_FILTER_LENGTH])
        for name in ("source", "type", "folder")
        if name in parameters
    ]
    if year := number(parameters, "year", 0):
        within += ("after", f"{year:04}"), ("before", f"{year + 1:04}")
    query, filters = parameters.get("q", ""), tuple(within)
    mode, sort = parameters.get("mode", "smart"), parameters.get("sort", "relevance")
    request = Request(query, mode, sort, offset, limit, facets, group, explain, filters)  # type: ignore[arg-type]  # Request checks them.
    if (format := parameters.get("format")) in ("csv", "rss"):
        return request.as_export(everything=format == "csv" and "limit" not in parameters)
    return request


def status_of(error: XunmiError) -> int:
    return next(status for kind, status in _STATUSES if isinstance(error, kind))


def headers_for(status: int) -> dict[str, str]:
    return _HEADERS.get(status, {})
