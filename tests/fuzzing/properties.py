"""What must hold for any input to one of our parsers. Hypothesis calls these, and so can any fuzzer.

Wrong input may be refused with a `XunmiError`. Whatever is accepted must also work in what comes after.
"""

import asyncio
import re
from contextlib import contextmanager, suppress

import httpx
import msgspec

from tests.driving import LONG_AGO, library, write
from xunmi import QueryError, UsageError
from xunmi.auth import Listener
from xunmi.crawl.rules import Rules
from xunmi.crawl.url_filter import UrlFilter
from xunmi.engine import Engine
from xunmi.messages import encode_json
from xunmi.model.source import AGENT_ROUTE, Options
from xunmi.model.units import (
    is_quiet,
    next_crawl,
    parse_duration,
    parse_moment,
    parse_size,
    show_length,
    show_moment,
)
from xunmi.settings import load_settings, save_settings
from xunmi.web.app import build_app

PATHS = ["/", "/a/", "/a/b.pdf", "/课件/2024/A.DOC?x=1", "/" + "a" * 200, "/a" * 60]


def small_library():
    return library(
        {
            "课件/2024/招生简章.pdf": {"text": "北京大学招生简章。To be, or not to be.", "size": 1 << 20},
            "report(1).doc": {"title": "Annual report", "text": "c++ gb/t 10.0.3.17 第3章", "modified": 2026},
            "a.mp3": {"title": "朋友", "details": {"artist": "周华健", "author": "李明"}},
            "b/a a.txt": "a b a b 維生素C 怎么办 こんにちは <b>&",
        }
    )


def check_query(engine, query):
    for mode in ("smart", "exact", "fuzzy"):
        try:
            results = engine.search(query, mode=mode, explain=True)
        except QueryError as error:
            assert 0 <= error.position <= len(query)
            str(error).encode()
            continue
        encode_json(results)
        assert len([hit for hit in results.hits if not hit.missing]) == results.total
        for marked in (part for hit in results.hits for part in (hit.title_html, hit.snippet_html)):
            bare = re.sub("</?mark>", "", marked)
            assert "<" not in bare
    encode_json(engine.suggest(query))


def check_globs(text):
    globs = tuple(filter(None, text.split("\n")))
    with suppress(UsageError):
        rules = Rules(Options(include=globs, exclude=globs))
        for path in PATHS:
            assert rules.includes(path) == bool(rules.exclusion(path)) or not globs
            assert rules.may_lead_to_included(path) or not rules.exclusion(path)


def check_url_filter(text):
    with suppress(UsageError):
        rules = UrlFilter(text.splitlines())
        for path in PATHS:
            rules.refusal(f"http://h.test{path}")


def check_units(text):
    assert (parse_size(text) or 0) >= 0
    assert (parse_duration(text) or 0) >= 0
    show_moment(parse_moment(text))
    with suppress(UsageError):
        due = next_crawl(text, LONG_AGO)
        assert due > LONG_AGO and show_moment(due)
    with suppress(UsageError):
        is_quiet(text, LONG_AGO)


def check_source(engine, address, **choices):
    """Nothing is crawled, so no address is ever contacted."""
    try:
        source = engine.add(address, **choices)
    except UsageError:
        return
    try:
        assert engine.add(address, **choices) == source
        [summary] = engine.sources()
        msgspec.json.encode(summary)
        assert (summary.name, summary.address, summary.options) == (
            source.name,
            source.address,
            source.options,
        )
    finally:
        engine.context().catalog.sources.remove(source.id)


def check_imported(engine, scratch):
    """What has been imported is found, and its export imports to the same."""
    exported = list(engine.export())
    for sort in ("relevance", "date", "size", "name"):
        results = engine.search("* OR a OR 通知", sort=sort, limit=1000, facets=True)
        encode_json(results)
        assert results.total == len(exported)
    for details in filter(None, (record.details for record in exported)):
        assert details.seconds is None or show_length(details.seconds)
    if exported:
        (file := scratch / "exported.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(exported))
        assert engine.import_file(file).notes == []
        assert list(engine.export()) == exported


def check_settings(home, data):
    (home / "xunmi.toml").write_bytes(data)
    try:
        settings = load_settings(home)
    except UsageError:
        return
    assert b"\\u0000" not in msgspec.json.encode(settings).replace(b"\\\\", b"")
    save_settings(home, {"public_rate": 7})
    assert load_settings(home) == msgspec.structs.replace(settings, public_rate=7)


@contextmanager
def agent_route(engine, folder):
    """A function that posts a body as the agent of the source "docs", and returns the status."""
    write(folder, {"a/b/c.bin": "", "课件/d.bin": ""})
    engine.crawl(engine.add(folder, name="docs"))
    headers = {"authorization": f"Bearer {engine.token('docs')}"}
    with Engine(engine.home) as front, asyncio.Runner() as runner:
        transport = httpx.ASGITransport(build_app(front, Listener.INTERNAL, "127.0.0.1"))
        client = httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=headers)
        yield lambda body: runner.run(client.post(AGENT_ROUTE, content=body)).status_code


def check_hints_are_harmless(engine):
    [report] = engine.crawl("docs")
    assert (report.ok, report.entries, report.failed) == (True, 5, 0)
    msgspec.json.encode(engine.sources())
