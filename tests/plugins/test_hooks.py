"""Each hook is tested by running its example from the manual."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import xunmi
from tests.driving import LONG_AGO, load, names, paths, run, run_json, serving, write
from tests.extract.making.archives import zip_of
from tests.servers.web import page, web_server
from xunmi import hooks
from xunmi.auth.users import hash_password
from xunmi.errors import SourceBusy, UsageError
from xunmi.model.users import OUTSIDER, Actor
from xunmi.services import accounts
from xunmi.services.downloads import Download

ROOT = Path(__file__).parents[2]
EXAMPLES = dict(
    re.findall(r"## `(\w+)`.*?```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text("utf-8"), re.DOTALL)
)


@pytest.fixture
def engine(request, home):
    """With the example of the hook that the test is named after."""
    write(home, {"plugins/example.py": EXAMPLES[request.node.name.removeprefix("test_")]})
    with xunmi.Engine(home) as engine:
        yield engine
        assert [plugin.problem for plugin in engine.plugins() if plugin.name == "example"] == [None]


def test_every_hook_has_an_example_and_a_test():
    declared = {name for name in vars(hooks) if name.startswith("xunmi_")}
    assert declared == EXAMPLES.keys() == {name[5:] for name in globals() if name.startswith("test_xunmi_")}


def test_xunmi_protocols(engine):
    assert engine.crawl("staff://all")[0].added == 1
    assert engine.search("量子").hits[0].url == "https://people.example/li"


def test_xunmi_providers(engine, tmp_path):
    li = {"name": "li", "hash": hash_password("a password"), "groups": ["staff", "admins"]}
    write(tmp_path, {"roster.json": json.dumps({"1001": li})})
    assert engine.providers.add("roster", str(tmp_path / "roster.json")).findings[0] == "It has 1 users."
    visitor = engine.context(Actor(OUTSIDER))
    with pytest.raises(UsageError, match="is wrong"):
        accounts.sign_in(visitor, "li", "another")
    user = engine.authenticator.account("session", accounts.sign_in(visitor, "li", "a password")).user
    assert (user.name, user.groups[1], user.is_admin) == ("roster/li", "staff", False)


def test_xunmi_normalize_url(engine):
    with web_server({"/": page("", "a?print=1", "a"), "/a": page("x")}) as site:
        engine.crawl(site.url)
    assert site.asked() == ["/", "/a"]


def test_xunmi_filter_url(engine, docs):
    write(docs, {"draft/a.txt": "", "b.txt": ""})
    with web_server({"/": page("", "draft.html")}) as site:
        engine.crawl(site.url, docs)
    assert paths(engine) == ["/", "/b.txt"]
    assert engine.why(f"{site.url}/draft.html").reason == "a plugin skips it: drafts are private"


def test_xunmi_crawl_priority(engine):
    with web_server({"/": page("", *map(str, range(30)), "news")}) as site:
        engine.add(site.url, connections=1)
        engine.crawl()
    assert site.asked()[:2] == ["/", "/news"]


def test_xunmi_parsers(engine, docs):
    write(docs, {"a.mirror": "terces", "b.zip": zip_of({"inner.mirror": b"terces"})})
    engine.crawl(docs)
    assert sorted(hit.title for hit in engine.search("secret").hits) == ["Mirror writing", "b.zip"]


def test_xunmi_document(engine, docs):
    write(docs, {"a.txt": "电话 13912345678"})
    engine.crawl(docs)
    load(engine, {"b": "电话 13912345678"})
    assert [hit.snippet_html for hit in engine.search("电话").hits] == ["<mark>电话</mark> 1**********"] * 2
    assert paths(engine, "13912345678") == []


def test_xunmi_segment(engine):
    load(engine, {"a": "产品和服务"})
    assert engine.analyze("产品和服务").words == ["产品", "和服", "务"]
    parts = engine.search("和服", explain=True).hits[0].explanation.parts
    assert parts
    assert not [part for part in parts if "across other words" in part.part]


def test_xunmi_static_score(engine):
    load(engine, {"a": "policy policy", "official/b": "policy and much else", "c": "policy"})
    assert names(engine, "policy")[0] == "b"


def test_xunmi_rewrite_query(engine):
    load(engine, {"a.pdf": {}, "b.doc": {}})
    assert paths(engine, "filetype:pdf") == ["/a.pdf"]


def test_xunmi_rescore(engine):
    load(engine, {"archive/a": "policy policy policy", "b": "policy and much else"})
    assert names(engine, "policy") == ["b", "a"]


def test_xunmi_stores(engine, home, docs):
    def stored():
        return sorted(file.read_text() for file in (home / "texts").iterdir())

    write(docs, {"a.txt": "one", "b.txt": "two"})
    engine.crawl(docs)
    assert stored() == ["one", "two"]
    (docs / "a.txt").unlink()
    write(docs, {"b.txt": "three"})
    engine.crawl()
    assert stored() == ["three"]
    engine.remove("docs")
    assert stored() == []


def test_xunmi_engines(engine, home, tmp_path):
    load(engine, {"a": "moved"})
    assert run_json(home, "search", "moved", XUNMI_INDEX=f"disk://{tmp_path}/fast")["total"] == 1
    assert list((tmp_path / "fast/index").rglob("*.idx"))


def test_xunmi_result_formats(engine, home):
    load(engine, {"a": "word"})
    assert run(home, "search", "word", "--format", "urls").stdout == "http://127.0.0.1/a\n"
    with serving(home) as client:
        assert client.get("/api/search?q=word&format=urls").text == "http://127.0.0.1/a"
        assert "json, urls" in client.get("/api/search?q=word&format=x").json()["error"]


@pytest.mark.unclustered
def test_a_package_is_found_by_its_entry_point(home, docs, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path / "site", ROOT / "examples/xunmi-subtitles"], check=True)
    write(docs, {"a.lrc": "[ti:校歌]\n[00:01.00]春风化雨".encode("gbk")})
    run(home, "crawl", docs)
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    assert "subtitles      package xunmi-subtitles  parsers" in run(home, "plugins", **installed).stdout
    run(home, "crawl", **installed)
    assert [hit["title"] for hit in run_json(home, "search", "春风化雨")["hits"]] == ["校歌"]


def test_an_argument_with_a_default_gets_its_real_value(home):
    code = "from xunmi import hookimpl\n@hookimpl\ndef xunmi_rewrite_query(query, mode='unset'): return mode"
    write(home, {"plugins/defaults.py": code})
    with xunmi.Engine(home) as engine:
        load(engine, {"a": "smart", "b": "unset"})
        assert names(engine, "anything") == ["a"]


FAILING = {
    "syntax": "def (",
    "misspelt": "from xunmi import hookimpl\n@hookimpl\ndef xunmi_parser(): pass",
    "raising": "from xunmi import hookimpl\n@hookimpl\ndef xunmi_document(): raise ValueError('no')",
    "mistyped": "from xunmi import hookimpl\n@hookimpl\ndef xunmi_filter_url(): return 5",
    "exiting": "from xunmi import hookimpl\n@hookimpl\ndef xunmi_static_score(): exit()",
    "untitled": "import xunmi, msgspec\n@xunmi.hookimpl\n"
    "def xunmi_document(document): return msgspec.structs.replace(document, title=None)",
    "storing": "from xunmi import hookimpl\n@hookimpl\ndef xunmi_stores(): return [object()]",
}


def test_plugins_that_fail_are_named_and_the_crawl_goes_on(home, docs):
    write(home, {f"plugins/{name}.py": code for name, code in FAILING.items()})
    write(docs, {"a.txt": "still read"})
    told = run(home, "crawl", docs).stderr
    assert [name for name in FAILING if f'plugin "{name}" has failed' not in told] == []
    assert run_json(home, "search", "still")["total"] == 1
    problems = {plugin["name"]: plugin["problem"] for plugin in run_json(home, "plugins")}
    assert (problems["raising"], problems["xunmi.extract"]) == ("xunmi_document: ValueError: no", None)
    assert [plugin["name"] for plugin in run_json(home, "plugins", "--clear") if plugin["problem"]] == [
        "misspelt",
        "syntax",
    ]


TREE = """
from xunmi import hookimpl
from xunmi.hooks import Kind, SourceProtocol
from xunmi.sources.folder import FolderTree

@hookimpl
def xunmi_protocols():
    share = lambda source, login, home: FolderTree(source.address.removeprefix("share://host"), home)
    broken = SourceProtocol(("broken",), Kind.TREE, lambda *_: 1 / 0)
    return [SourceProtocol(("share",), Kind.TREE, share), broken]
"""


def test_a_tree_protocol_gets_crawling_and_downloads_and_a_broken_one_costs_only_itself(home, docs):
    write(home, {"plugins/trees.py": TREE})
    write(docs, {"sub/a.txt": "shared"})
    assert (
        'The plugin "trees" failed'
        in run(home, "crawl", f"share://host{docs}", "broken://x", expect=1).stderr
    )
    with serving(home) as client:
        assert client.get(client.search("shared")["hits"][0]["download"]).text == "shared"


def test_outsiders_get_no_file_of_a_tree_that_was_edited_since_it_was_checked(home, docs):
    write(home, {"plugins/trees.py": TREE})
    write(docs, {"sub/a.txt": "checked"})
    with xunmi.Engine(home) as engine:
        engine.crawl(engine.add(f"share://host{docs}", audience="everyone"))
        id = int(engine.search("checked").hits[0].download.removeprefix("/get/"))
        Download(engine.context(Actor(OUTSIDER)), id).close()
        write(docs, {"sub/a.txt": "changed"}, LONG_AGO + 60)
        with pytest.raises(SourceBusy):
            Download(engine.context(Actor(OUTSIDER)), id)
