"""What a view reads from a request: who is asking, and the query string. And links, and errors' statuses."""

import re
from collections.abc import Mapping
from typing import cast
from urllib.parse import parse_qsl, urlencode

from msgspec.structs import replace
from starlette.requests import Request

from xunmi import errors
from xunmi.auth import Visitor
from xunmi.engine import Engine
from xunmi.messages import msg
from xunmi.model.entry import MAX_ID_DIGITS
from xunmi.model.follows import SavedQuery
from xunmi.model.results import Mode, Sort
from xunmi.model.users import Viewer
from xunmi.services import Context
from xunmi.services.search import Request as SearchRequest
from xunmi.services.search import Within, filters

Parameters = Mapping[str, str]
_TRUE, _FALSE = ("true", "1", "on", "yes"), ("false", "0", "off", "no")
_HOST, _PREFIX = re.compile(r"[\w.:\[\]-]+", re.ASCII), re.compile(r"(?:/[\w.~%-]+)*", re.ASCII)
_PASSWORD_IN_FRONT = re.compile(r"^(?!mailto:)([^/]*://)?[^/\\\s:]*:[^/\\\s]*@")

# The first kind that fits decides.
_STATUSES = {
    errors.UnknownToken: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Throttled: 429,
    errors.NotInstalled: 501,
    errors.UsageError: 400,
    errors.SourceBusy: 503,
    errors.SourceError: 502,
    errors.XunmiError: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}, 503: {"Retry-After": "10"}}


def context_of(request: Request, viewer: Viewer | None = None) -> Context:
    """For calling services as the visitor, or with the rights of another `viewer`."""
    engine: Engine = request.scope["engine"]
    actor = visitor_of(request).actor
    return engine.context(replace(actor, viewer=viewer) if viewer else actor)


def visitor_of(request: Request) -> Visitor:
    visitor: Visitor = request.scope["visitor"]
    return visitor


def link(route: str, /, **parameters: object) -> str:
    """Relative, so that the pages also work under a proxy's path prefix."""
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"./{route}?{query}" if query else f"./{route}"


def is_secure(request: Request) -> bool:
    return "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))


def base_of(request: Request) -> str:
    """The site's address as this visitor reached it, for where a relative link will not do.

    The headers need no trust: they shape only the answer to whoever sent them, which is never shared.
    """
    host = request.headers.get("x-forwarded-host") or request.headers.get("host", "")
    prefix = request.headers.get("x-forwarded-prefix", "").rstrip("/")
    host, prefix = host if _HOST.fullmatch(host) else "localhost", prefix if _PREFIX.fullmatch(prefix) else ""
    return f"http{'s' * is_secure(request)}://{host}{prefix}/"


def parameters_of(request: Request) -> dict[str, str]:
    """Those that are empty count as absent. So does `format` on a page, since only the API has formats."""
    parameters = dict(parse_qsl(request.scope["query_string"].decode(errors="replace")))
    if not request.scope["path"].startswith("/api/"):
        parameters.pop("format", None)
    return parameters


def number(parameters: Parameters, name: str, default: int) -> int:
    text = parameters.get(name)
    if text is not None and not (text.removeprefix("-").isdecimal() and len(text) < 12):
        raise errors.UsageError(msg('{name} is a whole number, not "{text}".', name=name, text=text[:40]))
    return default if text is None else int(text)


def page_number(parameters: Parameters) -> int:
    return max(1, number(parameters, "page", 1))


def entry_id(request: Request) -> int:
    id: str = request.path_params["id"]
    if not id.isdecimal() or len(id) > MAX_ID_DIGITS:
        raise errors.NotFound(msg("There is no such entry."))
    return int(id)


def flag(parameters: Parameters, name: str) -> bool:
    text = parameters.get(name, "false")
    if text.lower() not in _TRUE + _FALSE:
        raise errors.UsageError(
            msg('{name} is true or false, not "{parameters}".', name=name, parameters=text[:40])
        )
    return text.lower() in _TRUE


def filters_of(parameters: Parameters) -> Within:
    source, type, folder = map(parameters.get, ("source", "type", "folder"))
    return filters(source, type, folder, number(parameters, "year", 0))


def saved_query(parameters: Parameters) -> SavedQuery:
    source, folder, type = (parameters.get(name, "") for name in ("source", "folder", "type"))
    mode = cast(Mode, parameters.get("mode", "smart"))  # Searching checks it.
    return SavedQuery(parameters.get("q", ""), mode, source, folder, type, number(parameters, "year", 0))


def search_request(
    parameters: Parameters, offset: int, limit: int, *, facets: bool, group: bool, explain: bool = False
) -> SearchRequest:
    query, within = parameters.get("q", ""), filters_of(parameters)
    # The request checks these two.
    mode, sort = cast(Mode, parameters.get("mode", "smart")), cast(Sort, parameters.get("sort", "relevance"))
    request = SearchRequest(query, mode, sort, offset, limit, facets, group, explain, within)
    if (format := parameters.get("format")) in ("csv", "rss"):
        return request.as_export(everything=format == "csv" and "limit" not in parameters)
    return request


def status_of(error: errors.XunmiError) -> int:
    return next(status for kind, status in _STATUSES.items() if isinstance(error, kind))


def headers_for(status: int) -> dict[str, str]:
    return _HEADERS.get(status, {})


def without_login(typed: str) -> str:
    """An address as it was typed, with or without its scheme, in a form that a page may repeat."""
    return _PASSWORD_IN_FRONT.sub(r"\1", typed)
