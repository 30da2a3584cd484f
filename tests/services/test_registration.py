import pytest

import xunmi
from tests.driving import load, paths, write
from xunmi import UsageError
from xunmi.catalog.snapshot import read_snapshot
from xunmi.services.source_addresses import parse_source


@pytest.mark.parametrize(
    ("typed", "address", "user", "password"),
    [
        ("HTTP://Example.TEST:80", "http://example.test/", None, None),
        ("http://h.test:8000/a@b#c", "http://h.test:8000/a@b", None, None),
        (" ftp://h.test/课件 ", "ftp://h.test/%E8%AF%BE%E4%BB%B6/", None, None),
        ("ftp://h.test/C#/", "ftp://h.test/C%23/", None, None),
        ("ftps://H.test:990", "ftps://h.test:990/", None, None),
        ("ftp://li:a%40b@h.test", "ftp://h.test/", "li", "a@b"),
        ("ftp://li@x.test:p@/#?@h.test/a", "ftp://h.test/a/", "li@x.test", "p@/#?"),
        ("ftp://li:p/w@h.test/a", "ftp://h.test/a/", "li", "p/w"),
        ("ftp://li:p@ss@h.test/a", "ftp://h.test/a/", "li", "p@ss"),
        ("ftp://li@h.test", "ftp://h.test/", "li", None),
        ("ftp://anonymous:me@h.test", "ftp://h.test/", None, None),
    ],
)
def test_addresses_as_people_type_them(engine, typed, address, user, password):
    parsed = parse_source(typed, engine.context().plugins)
    assert (parsed.address, parsed.user, parsed.password) == (address, user, password)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("nfs://li:secret@h/x", "not a kind of source"),
        ("ftp://li:secret@ss/word@h.test/", "two ways"),
        ("ftp://li:12/secret@h.test/", "two ways"),
        ("http://", "not a valid address"),
        ("ftp://li:secret@h:port/", "not a valid address"),
        ("li:secret@www.example.test", "There is no folder"),
        ("", "There is no folder"),
    ],
)
def test_wrong_addresses(engine, typed, words):
    with pytest.raises(UsageError, match=words) as caught:
        parse_source(typed, engine.context().plugins)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "choices",
    [
        {"every": "often"},
        {"every": "6"},
        {"every": "0s"},
        {"depth": -1},
        {"name": "a/b"},
        {"audience": "<all>"},
        {"encoding": "hex"},
        {"bandwidth": "fast"},
        {"quiet_hours": "25-3"},
        {"pin": "abc"},
        {"connections": 1000},
        {"watch": True},
    ],
)
def test_wrong_choices_add_nothing(engine, choices):
    with pytest.raises(UsageError):
        engine.add("ftp://127.0.0.1:9/", **choices)
    assert engine.sources() == []


def test_adding_again_changes_only_what_is_given(engine, docs):
    first = engine.add(docs, exclude=["*.log"], every="0 2 * * *", audience="Everyone")
    again = engine.add(f"{docs}/", depth=3, name="renamed")
    assert (again.id, again.name, again.audience) == (first.id, "renamed", "everyone")
    assert (again.options.exclude, again.options.every, again.options.depth) == (("*.log",), "0 2 * * *", 3)
    assert engine.add("renamed", audience="users").id == first.id


def test_each_login_is_a_source_of_its_own_and_closed_by_default(engine, monkeypatch):
    with pytest.raises(UsageError, match="XUNMI_PASSWORD"):
        engine.add("ftp://li@127.0.0.1:9/")
    monkeypatch.setenv("XUNMI_PASSWORD", "secret")
    added = [engine.add(f"ftp://{login}127.0.0.1:9/") for login in ("", "li@", "wu:x@", "li@")]
    assert [(source.id, source.audience) for source in added] == [
        (1, "intranet"),
        (2, "admins"),
        (3, "admins"),
        (2, "admins"),
    ]
    monkeypatch.setenv("XUNMI_PASSWORD", "for another server")
    assert engine.context().catalog.sources.login(engine.add(added[1].name, every="1h")).password == "secret"
    assert engine.add("ftp://he@127.0.0.1:9/", name=added[0].name).audience == "admins"


def test_another_address_under_the_same_name_replaces_the_entries(engine, tmp_path):
    write(tmp_path, {"old/a.txt": "", "new/b.txt": ""})
    for folder, expected in (("old", ["/a.txt"]), ("new", ["/b.txt"])):
        engine.add(tmp_path / folder, name="files")
        engine.crawl("files")
        assert paths(engine) == expected


def test_imports_and_crawls_do_not_share_a_name(engine, docs):
    load(engine, {"a": "x"}, name="loaded")
    engine.add(docs)
    with pytest.raises(UsageError, match="imported"):
        engine.add(docs, name="loaded")
    with pytest.raises(UsageError, match="crawled"):
        load(engine, {"a": "x"}, name="docs")


def test_the_same_headers_and_cookie_again_change_nothing(engine):
    first, second = (engine.add("http://h.test/", headers=["A: b"], cookie="a=b") for _ in range(2))
    assert first == second


@pytest.mark.parametrize(
    ("address", "choices"),
    [("~\0", {}), ("sqlite:///a\0", {"query": "x"}), ("http://h.test/", {"include": ["\udc80"]})],
)
def test_what_is_not_text_is_refused(engine, address, choices):
    with pytest.raises(xunmi.UsageError, match="NUL"):
        engine.add(address, **choices)


def test_a_message_that_quotes_a_million_colons_is_made_and_has_no_password():
    colons = "a:" * 1_000_000
    assert str(xunmi.UsageError(f"{colons} ftp://li:secret@host/")) == f"{colons} ftp://li:…@host/"


def test_a_weight_reaches_searches_without_a_crawl(engine, tmp_path):
    added = engine.add(tmp_path, name="it")
    database = engine.context().catalog.database
    assert read_snapshot(database).weights == {}
    assert engine.add("it", weight="２.5").revision == added.revision
    assert engine.add("it", every="1h").weight == 2.5
    assert read_snapshot(database).weights == {added.id: 2.5}
    for wrong in (0, 11, "nan", "heavy"):
        with pytest.raises(UsageError, match="A weight is"):
            engine.add("it", weight=wrong)
    assert engine.add("it", weight="").weight == 1
