"""The OpenAPI document. Its schemas come from the types that the answers are encoded from."""

from functools import cache
from importlib.metadata import version
from typing import Any, get_args

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from xunmi.model.results import Folder, Mode, Order, Results, Sort, Text
from xunmi.model.source import AGENT_ROUTE, Changes
from xunmi.services import search
from xunmi.services.search import MAX_HITS, MAX_RESULT_WINDOW
from xunmi.services.texts import PART_LENGTH
from xunmi.web.api import MAX_CHILDREN, Health, Refusal, Suggestions
from xunmi.web.feeds import RSS
from xunmi.web.parameters import context_of

Json = dict[str, Any]
_JSON = "application/json"
_TEXT: Json = {"type": "string"}
_REFUSALS = {
    "400": "A parameter or the query is wrong.",
    "401": "The token is unknown.",
    "404": "There is no such source, folder, text or page for this viewer.",
    "429": "An outsider has asked too often.",
    "503": "The index or the catalog cannot be used now.",
}


def _reference(kind: type) -> Json:
    return {"$ref": f"#/components/schemas/{kind.__name__}"}


def _parameter(name: str, meaning: str, schema: Json = _TEXT, *, required: bool = False) -> Json:
    return {"name": name, "in": "query", "description": meaning, "schema": schema, "required": required}


def _one_of(values: tuple[str, ...]) -> Json:
    return {"type": "string", "enum": list(values), "default": values[0]}


def _count(most: int | None, default: int = 0) -> Json:
    return {"type": "integer", "minimum": 0, "default": default} | ({"maximum": most} if most else {})


def _answers(content: Json, *refusals: str) -> Json:
    refusal = {_JSON: {"schema": _reference(Refusal)}}
    return {"200": {"description": "The answer.", "content": content}} | {
        status: {"description": _REFUSALS[status], "content": refusal}
        for status in (*refusals, "401", "429", "503")
    }


def _get(name: str, summary: str, parameters: list[Json], answers: Json) -> Json:
    return {"get": {"operationId": name, "summary": summary, "parameters": parameters, "responses": answers}}


def _search(formats: dict[str, str]) -> Json:
    flag = {"type": "boolean", "default": False}
    parameters = [
        _parameter("q", "The query.", {"type": "string", "examples": ["北京大学"]}),
        _parameter("mode", "How words match.", _one_of(get_args(Mode))),
        _parameter("sort", "The order of the hits.", _one_of(get_args(Sort))),
        _parameter("offset", f"With limit, at most {MAX_RESULT_WINDOW}.", _count(MAX_RESULT_WINDOW)),
        _parameter("limit", "How many hits. Without it, CSV holds all.", _count(MAX_HITS, 10)),
        *_filters(),
        _parameter("facets", "Count the matches by source, type, year and folder.", flag),
        _parameter("group", "Return identical copies as one hit.", flag),
        _parameter("explain", "Add the parts of each score.", flag),
        _parameter("format", "The form of the answer.", _one_of(tuple(formats))),
    ]
    content: Json = {media_type: {} for media_type in formats.values()} | {
        _JSON: {"schema": _reference(Results)}
    }
    return _get("search", "Search", parameters, _answers(content, "400"))


def _filters() -> list[Json]:
    return [
        *(_parameter(name, f"Only in this {name}.") for name in ("source", "folder", "type")),
        _parameter("year", "Only from this year, in the server's time zone.", _count(9998)),
    ]


def _paths(formats: dict[str, str]) -> Json:
    def json(kind: type) -> Json:
        return {_JSON: {"schema": _reference(kind)}}

    suggest = [
        _parameter("q", "What has been typed so far."),
        *_filters(),
        _parameter("format", "opensearch is for a browser's address bar.", _one_of(("json", "opensearch"))),
    ]
    completions = json(Suggestions) | {"application/x-suggestions+json": {"schema": {"type": "array"}}}
    browse = [
        _parameter("source", "A source's name.", required=True),
        _parameter("path", "A folder in it.", {"type": "string", "default": "/"}),
        _parameter("sort", "The order, after the folders.", _one_of(get_args(Order))),
        _parameter("offset", "How many entries to pass over.", _count(None)),
        _parameter("limit", "How many entries.", _count(MAX_CHILDREN, 100)),
    ]
    entry = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer", "minimum": 1}}
    file: Json = {"content": {"application/octet-stream": {}}}
    downloads = {
        "200": {"description": "The file.", **file},
        "206": {"description": "The range that was asked for.", **file},
        "304": {"description": "If-None-Match names this version."},
        "412": {"description": "If-Match names another version."},
        "default": {"description": "A page that says why not: 404, or 502 and 503 where the source fails."},
    }
    pictures = {
        "200": {"description": "The picture.", "content": {"image/jpeg": {}}},
        "304": downloads["304"],
        "default": downloads["default"],
    }
    page = _parameter("page", "Counted from 1.", {"type": "integer", "minimum": 1, "default": 1})
    place = {"type": "integer", "minimum": 1}
    text = [
        entry,
        _parameter("page", "Only this page. A text without pages is one page.", place),
        _parameter("part", f"Only this part of the page. A part has up to {PART_LENGTH} characters.", place),
    ]
    report = {
        "operationId": "report",
        "summary": "Tell of changed folders, with a source's token",
        "security": [{"token": []}],
        "requestBody": {"required": True, "content": json(Changes)},
        "responses": {
            "204": {"description": "They will be listed again."},
            "default": {"description": "Why not.", "content": json(Refusal)},
        },
    }
    return {
        "/api/search": _search(formats),
        "/api/similar/{id}": _get(
            "similar", "Hits close in meaning", [entry, *_filters()], _answers(json(Results), "400", "404")
        ),
        "/api/suggest": _get("suggest", "Complete a query", suggest, _answers(completions, "400")),
        "/api/browse": _get("browse", "List a folder", browse, _answers(json(Folder), "400", "404")),
        "/api/text/{id}": _get("text", "The stored text of a hit", text, _answers(json(Text), "400", "404")),
        "/get/{id}": _get("download", "Download the file of a hit", [entry], downloads),
        "/picture/{id}": _get("picture", "A page of a PDF or of a picture", [entry, page], pictures),
        "/thumbnail/{id}": _get("thumbnail", "The thumbnail of a hit", [entry], pictures),
        "/healthz": _get("health", "Whether searches are answered", [], _answers(json(Health))),
        AGENT_ROUTE: {"post": report},
    }


@cache
def _components() -> Json:
    kinds = (Results, Text, Suggestions, Folder, Health, Changes, Refusal)
    schemas = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")[1]
    return {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}


def document(request: Request) -> Response:
    formats = {"json": _JSON, **search.media_types(context_of(request)), "rss": RSS}
    whole = {
        "openapi": "3.1.0",
        "info": {"title": "Xunmi", "version": version("xunmi")},
        # Relative to this document, so that it holds under a path prefix.
        "servers": [{"url": ".."}],
        "security": [{}, {"token": []}],
        "paths": _paths(formats),
        "components": _components(),
    }
    return Response(msgspec.json.encode(whole), media_type=_JSON)
