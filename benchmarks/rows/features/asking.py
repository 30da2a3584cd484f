"""The features that change nothing, through each interface that has them."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from benchmarks.harness.client import Client
from benchmarks.harness.errors import Failed
from benchmarks.harness.home import XUNMI
from benchmarks.harness.processes import timed
from benchmarks.rows.features.stage import BIG_FILE, BIG_MEGABYTES, HUGE, TEXT_FILE, Case, Stage
from xunmi import Engine

HELP, SEARCH = "--help", "search"


def _searches(stage: Stage) -> dict[str, tuple[str, dict[str, Any]]]:
    word = stage.word
    swapped = word[:-2] + word[-1:] + word[-2:-1]
    return {
        SEARCH: (word, {}),
        "search, partial matches": (f"{word} 饕餮", {}),
        "search, did you mean": ("admisson", {}),
        "search, exact": (word, {"mode": "exact"}),
        "search, fuzzy": (swapped, {"mode": "fuzzy"}),
        "search, pinyin": ("zhaosheng", {}),
        "search, pinyin initials": ("zsjz", {"mode": "fuzzy"}),
        "search, facets": (word, {"facets": True}),
        "search, explained": (word, {"explain": True}),
        **{f"search, by {order}": (word, {"sort": order}) for order in ("date", "size", "name")},
    }


def _folders(stage: Stage) -> dict[str, tuple[str, Any]]:
    huge = {f"tree, huge folder by {order}": (HUGE, order) for order in ("name", "size", "date")}
    return {"tree, top of the largest source": (stage.source, "name"), **huge}


def by_command(stage: Stage) -> Iterator[Case]:
    def case(feature: str, *words: str, once: bool = False) -> Case:
        return Case(feature, "command", partial(stage.home.run, *words, keep=False), once)

    yield Case(HELP, "command", partial(timed, *XUNMI, HELP))
    yield case("sources", "sources")
    for feature, (query, choices) in _searches(stage).items():
        flags = [f"--{key}" if value is True else f"--{key}={value}" for key, value in choices.items()]
        yield case(feature, "search", query, *flags)
    for feature, (source, order) in _folders(stage).items():
        yield case(feature, "ls", source, "--sort", order, "--limit", "200")
    yield case("tree, all of a huge folder", "ls", HUGE)
    yield case("analyze", "analyze", "量子纠缠实验室的电脑")
    yield case("why", "why", stage.address)
    yield case("export", "export", once=True)


def by_python(stage: Stage, engine: Engine) -> Iterator[Case]:
    yield Case("sources", "Python", engine.sources)
    for feature, (query, choices) in _searches(stage).items():
        yield Case(feature, "Python", partial(engine.search, query, **choices))
    yield Case("completion", "Python", partial(engine.suggest, stage.word[:-1]))
    for feature, (source, order) in _folders(stage).items():
        yield Case(feature, "Python", partial(engine.browse, source, order=order, limit=200))
    yield Case("analyze", "Python", partial(engine.analyze, "量子纠缠实验室的电脑"))
    yield Case("why", "Python", partial(engine.why, stage.address))
    yield Case("export", "Python", lambda: deque(engine.export(), 0), once=True)


def by_http(stage: Stage, client: Client) -> Iterator[Case]:
    """The client has signed in as an administrator."""

    def case(feature: str, path: str, **parameters: object) -> Case:
        return Case(feature, "HTTP", partial(client.get, path, **parameters))

    def hit(name: str) -> Any:
        return client.json("/api/search", q=f'source:{HUGE} name:"{name}"')["hits"][0]

    for feature, (query, choices) in _searches(stage).items():
        parameters = {key: "true" if value is True else value for key, value in choices.items()}
        yield case(feature, "/api/search", q=query, **parameters)
    for kind in ("rss", "csv"):
        yield case(f"search, as {kind.upper()}", "/api/search", q=stage.word, format=kind)
    yield case("completion", "/api/suggest", q=stage.word[:-1])
    for feature, (source, order) in _folders(stage).items():
        yield case(feature, "/api/browse", source=source, sort=order, limit=200)
    yield case("page, results", "/", q=stage.word)
    yield case("page, top of the largest source", "/browse", source=stage.source)
    yield case("page, huge folder", "/browse", source=HUGE)
    yield case("download, a text", hit(TEXT_FILE)["download"])
    yield case(f"download, {BIG_MEGABYTES} MB", hit(BIG_FILE)["download"])
    yield case("cached text", hit(TEXT_FILE)["cached"].partition("?")[0], q="本科生")
    yield case("text, whole", f"/api/text/{hit(TEXT_FILE)['id']}")
    yield case("text, one part", f"/api/text/{hit(TEXT_FILE)['id']}", part=1)
    yield case("search box", "/api/box/search", q=stage.word)
    yield case("why", "/admin/why", address=stage.address)
    yield case("sources", "/admin/")
    for path in ("/", "/browse", "/advanced", "/help", "/account", "/metrics", "/api/openapi.json"):
        yield case(f"page {path}", path)
    for page in ("add", "reviews", "hide", "users", "words", "appearance", "audit", "statistics"):
        yield case(f"admin {page}", f"/admin/{page}")
    for page in ("source", "open", "remove"):
        yield case(f"admin {page}", f"/admin/{page}", name=stage.source)
    yield case("admin reason", "/admin/reason", name=stage.source, reason="it is too large")
    yield case("admin edit", "/admin/edit", name=HUGE)


def call_tool(client: Client, tool: str, **arguments: object) -> Any:
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    body = json.dumps(message | {"params": {"name": tool, "arguments": arguments}}).encode()
    answer = json.loads(client.send("POST", "/mcp", body))
    if "structuredContent" not in answer.get("result", {}):
        raise Failed(f"{tool} gave {answer}")
    return answer["result"]["structuredContent"]


def by_mcp(stage: Stage, origin: str) -> Iterator[Case]:
    """At `/mcp`, with an administrator's token."""
    with Engine(stage.home.path) as engine:
        token = engine.users.token(engine.users.add("bench-assistant", None, ("admins",)).name)
        [text] = engine.search(f'name:"{TEXT_FILE}"', source=HUGE).hits
    with closing(Client(origin, token)) as client:
        yield Case(SEARCH, "MCP", partial(call_tool, client, "search", query=stage.word))
        yield Case("text, one part", "MCP", partial(call_tool, client, "fetch", id=str(text.id)))
        yield Case(
            "tree, huge folder by name", "MCP", partial(call_tool, client, "browse", source=HUGE, limit=200)
        )
