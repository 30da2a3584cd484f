"""Paths as people paste them, in rules and in `why`."""

import shutil

import pytest

from tests.driving import write
from tests.servers.web import page, web_server
from xunmi import UsageError


def test_rules_for_a_folder(engine, docs):
    write(docs, {"人事/[2024] 工资.txt": "", "人事/b.bak": "", "c.txt": ""})
    engine.crawl(engine.add(docs, name="share", shown_as=r"\\nas\公共"))
    meant = {
        f"{docs}/人事/": "/人事/",
        f'"{docs}/人事"': "/人事",
        f"{docs}/人事/*.bak": "/人事/*.bak",
        (docs / "人事").as_uri(): "/人事",
        f"!{docs}/人事/[2024] 工资.txt": "!/人事/[[]2024] 工资.txt",
        '\u202a"\\\\NAS\\公共\\人事\\"': "/人事/",
        r"Z:\公共\人事\b.bak": "/人事/b.bak",
        "file://nas/公共/%E4%BA%BA%E4%BA%8B/": "/人事/",
        r"人事\*.bak": "人事/*.bak",
        r".\人事": "/人事",
        "share/人事": "/人事",
        r"\[a\]*": r"\[a\]*",
        "“*.bak”": "*.bak",
    }
    rules = engine.add("share", exclude=list(meant)).options.exclude
    assert rules == tuple(meant.values()) == engine.add("share", exclude=rules).options.exclude
    engine.add("share", exclude=["*.bak；*.tmp", f"{docs}/人事"], include=["*.txt"])
    assert engine.sources()[0].rule_matches == {"*.bak": 1, "*.tmp": 0, "/人事": 3, "*.txt": 2}
    for elsewhere in (r"Z:\nowhere\x", "ftp://h.test/人事"):
        with pytest.raises(UsageError, match="does not lie in"):
            engine.add("share", exclude=[elsewhere])


@pytest.mark.parametrize(
    ("address", "meant"),
    [
        (
            "ftp://h.test/pub/",
            {"ftp://h.test/pub/%E8%AF%BE/": "/pub/课/", "h.test/pub/a": "/pub/a", "/old/": "/pub/old/"}
            | {"/pub/old": "/pub/old", "old/": "old/", "**/x/y": "**/x/y", "/*/x": "/*/x"},
        ),
        (
            "https://www.h.test/news/",
            {"http://h.test/news/a?id=1": "/news/a?id=1", "www.h.test/x/": "/x/", "/%E8%AF%BE/": "/课/"},
        ),
        ("smb://nas/share/a/", {r"\\nas\Share\a\b": "/share/a/b", "smb://nas/share/a/b/": "/share/a/b/"}),
    ],
)
def test_rules_for_a_server(engine, address, meant):
    assert engine.add(address, include=list(meant)).options.include == tuple(meant.values())


def test_why_takes_names_and_parts_of_paths(engine, docs):
    write(docs, {"课件/通知.txt": "a", "课件/a.txt": "a", "b/a.txt": "a", "b/x.bak": "", "old/y.txt": ""})
    engine.crawl(engine.add(docs, name="share", exclude=["*.bak", "old/"]))
    for typed in (
        "通知.TXT",
        "通知",
        "课件/通知.txt",
        r".\课件\通知.txt",
        "/课件/通知.txt",
        r'"Z:\课件\通知.txt"',
    ):
        assert engine.why(typed).address == (docs / "课件/通知.txt").as_uri(), typed
    for typed in ("x.bak", "old/y.txt", r"share\b\x.bak", "docs/b/x.bak"):
        assert engine.why(typed).reason_code == "excluded", typed
    several = engine.why("a.txt")
    assert (several.state, len(several.matches)) == ("several", 2)
    assert engine.why("none.txt").reason_code == "no-such-name"
    assert engine.why("b/none.txt").reason_code == "not-listed"
    elsewhere = engine.why("/elsewhere/x.bak")
    assert (elsewhere.reason_code, len(elsewhere.matches)) == ("no-source", 1)


def test_why_takes_an_address_without_its_scheme(engine):
    with web_server({"/": page("start", "/a"), "/a": page("a")}) as site:
        engine.crawl(site.url)
    for typed in (f"127.0.0.1:{site.port}/a", f"<https://127.0.0.1:{site.port}/a>", "127.0.0.1/a"):
        assert engine.why(typed).address == f"{site.url}/a"
    assert engine.why(f"127.0.0.1:{site.port}/b").remedy.code == "add_seed"


def test_why_follows_links_and_knows_of_held_folders(engine, docs, tmp_path):
    write(docs, {f"many/deep/{n}.txt": "" for n in range(60)} | {"real/a.txt": ""})
    write(tmp_path, {"outside/b.txt": ""})
    (docs / "in").symlink_to(docs / "real")
    (docs / "out").symlink_to(tmp_path / "outside")
    engine.crawl(docs)
    assert engine.why(str(docs / "in/a.txt")).remedy.arguments == {"address": str(docs / "real/a.txt")}
    assert engine.why(str(docs / "out/b.txt")).remedy.arguments == {"address": str(tmp_path / "outside")}
    shutil.rmtree(docs / "many")
    engine.crawl()
    assert engine.why("7.txt").remedy.code == "accept_removals"
