"""Limits that are cheap to reach: each at its value, just past it, and far past it."""

import base64
import json
import os
from functools import partial

import pytest

from tests.driving import load, paths
from tests.extract.fetching import fetch
from tests.extract.making.archives import zip_of
from tests.extract.making.printed import pdf
from tests.fuzzing.properties import agent_route
from xunmi import UsageError
from xunmi.crawl.rules import Rules
from xunmi.model.source import Options
from xunmi.settings import load_settings

SITE = "http://h.test/"  # Added, and never crawled.


def bounded(call, most, words, far=1_000_000):
    call(most)
    for past in (most + 1, far):
        with pytest.raises(UsageError, match=words):
            call(past)


def sparse(file, opening, size):
    file.write_bytes(opening)
    os.truncate(file, size)
    return file


def try_queries(engine, folder):
    load(engine, {"a" * 200: "a b " * 1000 + "北京" * 1000})
    search = engine.search
    for mode in ("smart", "exact", "fuzzy"):
        bounded(lambda n, mode=mode: search("a" * n, mode=mode), 1000, "1000 characters", 10**8)
    for piece in ("北", "北京大学", "a ", '"a"', "(", "a:", "a-", "zh"):
        search((piece * 1000)[:1000])
    bounded(lambda n: search("(" * n + "a OR b" + ")" * n), 20, "20 deep", 490)
    bounded(lambda n: search("NOT " * n + "a"), 20, "20 deep", 240)
    bounded(lambda n: search("a* " * n), 8, "8 patterns", 300)
    bounded(lambda n: search("*a*b* " * n), 2, "2 of them", 160)
    bounded(lambda n: search("*a" * n), 8, "too complex", 500)
    bounded(lambda n: search("?".ljust(n, "a")), 100, "too complex", 1000)
    bounded(lambda n: search("*a" + "?" * n + "b"), 3, "too complex", 90)
    bounded(
        lambda n: search(" ".join(f"word{chr(97 + i % 26)}" for i in range(n)), mode="fuzzy"), 12, "12", 150
    )
    bounded(lambda n: search("a", limit=n), 1000, "1000", 10**30)
    bounded(lambda n: search("a", offset=n - 10), 10_000, "10000", 10**30)
    assert engine.suggest("北" * 10**6) == []


def try_sources(engine, folder):
    add = partial(engine.add, SITE)
    bounded(lambda n: add(name="n" * n), 80, "80 characters")
    bounded(lambda n: add(every=f"{n}d"), 3650, "3650d")
    bounded(lambda n: add(connections=n), 64, "64")
    bounded(lambda n: add(exclude=["a" + "/**/a" * n]), 3, "more than 3", 10_000)
    for option in ("seeds", "url_filter", "authority"):
        with pytest.raises(UsageError, match="32 MB"):
            add(**{option: sparse(folder / "list", b"", 1 << 36)})
    engine.remove("n" * 80)


def try_globs_on_long_names(engine, folder):
    rules = Rules(Options(exclude=("*-" * 30 + "*.log", "*" * 30 + "b", "a/**/a/**/a/**/b")))
    assert not rules.exclusion("/" + "-" * 2000) and not rules.exclusion("/a" * 64)
    assert rules.exclusion("/" + "-" * 2000 + ".log")


def try_settings(engine, folder):
    def setting(name, value):
        (folder / "xunmi.toml").write_text(f"{name} = {value}")
        assert getattr(load_settings(folder), name) == value

    most = {"shards": 1024, "replicas": 100, "search_deadline": 600, "public_rate": 1_000_000}
    for variable in ("XUNMI_WORKERS", "XUNMI_SEARCH_DEADLINE"):
        os.environ.pop(variable, None)
    for name, value in (most | {"workers": 256}).items():
        bounded(partial(setting, name), value, name, 10**18)
    for value in ("[" * 10**5, "9" * 10**5):
        with pytest.raises(UsageError, match="Cannot read"):
            setting("workers", value)


def try_words_and_users(engine, folder):
    bounded(lambda n: engine.words("dictionary", add=["词" * n]), 50, "50")
    bounded(lambda n: engine.words("synonyms", add=[",".join(f"w{i}" for i in range(n))]), 20, "20", 10**5)
    bounded(lambda n: engine.users.add("u" * n), 80, "user name")
    bounded(lambda n: engine.users.add("li", "p" * n), 200, "200")
    bounded(lambda n: [engine.users.token("li") for _ in range(n)], 20, "20 tokens")


def try_agent(engine, folder):
    with agent_route(engine, folder) as post:

        def status(count=1, length=1, problem=0, blanks=0):
            folders = [base64.b64encode(b"/".ljust(length, b"a")).decode()] * count
            message = {"source": "docs", "folders": folders, "problem": "p" * problem}
            return post(json.dumps(message).ljust(blanks).encode())

        assert status(2000, 2048, 500, 8 << 20) == 204
        assert [status(2001), status(10**5), status(1, 2049), status(problem=501)] == [400] * 4
        assert [status(blanks=(8 << 20) + 1), status(blanks=64 << 20)] == [413] * 2
        assert post(b'{"source": "docs", "folders":' + b"[" * 10**6) == 400


def try_imports(engine, folder):
    def notes(*records):
        (file := folder / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
        return [note.partition(":")[0] for note in engine.import_file(file).notes]

    for record in (
        lambda n: {"url": "u" * (n - 10_000 + 8192)},
        lambda n: {"url": "u", "anchors": ["a" * (n - 1)]},
        lambda n: {"url": "u", "details": {"description": "d" * n}},
    ):
        assert notes(*map(record, (10_000, 10_001, 10**6))) == ["line 2", "line 3"]
    assert len(notes(*[{}] * 10_000)) == 100
    assert notes({"url": "u", "text": "t" * 10**6, "details": {"page_starts": [0, 10**6] * 10**4}}) == [
        "line 1"
    ]

    def table(line):
        (file := folder / "in.csv").write_text("\n" * (line - 1) + "url\n/a\n")
        assert engine.import_file(file).done == 1

    bounded(table, 20, '"url"')


def try_files(engine, folder):
    deep = folder.joinpath(*"d" * 300)
    deep.mkdir(parents=True)
    sparse(folder / "far.pdf", pdf("lantern"), 1 << 36)
    sparse(folder / "far.py", b"lantern\n" * 1000, 1 << 36)
    engine.crawl(folder)
    found = paths(engine, f"source:{folder.name}")
    assert max(path.count("/") for path in found) == 64
    assert [(hit.path, hit.cut) for hit in engine.search("lantern").hits] == [("/far.py", True)]
    assert "64 MB" in engine.why(str(folder / "far.pdf")).reason


def try_readers(engine, folder):
    assert [fetch("a.txt", b"a" * n).cut for n in (2_000_000, 2_000_001)] == [False, True]
    assert len(fetch("a.html", b"<title>" + b"t" * 10**6).title) == 500
    assert [fetch("a.eml", b"To: " + b"a" * n + b"\n\nx").cut for n in (64_000, 64_001)] == [False, True]
    assert fetch("a.eml", b'Content-Type: text/plain; x="' + b";" * 10**6 + b"\n\nlantern").text == "lantern"
    nest = zip_of({"a.txt": "lantern"})
    for level in range(1, 100):
        if level in (3, 4, 99):
            assert fetch("a.zip", nest).cut == (level > 3)
        nest = zip_of({"a.zip": nest})
    own, menu = ("".join(f"<p>{letter}{n}" for n in range(100_000)) for letter in "om")
    assert fetch("a.html", f"<html>{own}<nav>{menu}".encode()).details.own_length
