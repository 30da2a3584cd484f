"""What is hidden stays hidden under any spelling of its name, and wherever it is moved."""

import os
import shutil
import unicodedata

import pytest

from tests.driving import LONG_AGO, paths, run, run_json, write
from tests.servers.ftp import ftp_server
from tests.servers.web import page, web_server

NAMES = [unicodedata.normalize("NFD", "café.txt"), "list.txt ", "old /a.txt"]
# All have one size and one time, as files from one archive often do.
FILES = {"a/secret.txt": "secret", "a/other.txt": "public", "b/third.txt": "common"}


@pytest.fixture(params=["folder", "ftp"])
def source(request, engine, docs):
    with ftp_server(docs) as server:
        yield engine.add(docs if request.param == "folder" else server.url, name="it")


def files(engine):
    return paths(engine, "NOT type:folder")


@pytest.mark.parametrize("name", NAMES)
def test_a_name_is_hidden_as_it_looks(engine, docs, name):
    write(docs, {name: "secret", "open.txt": ""})
    engine.crawl(docs)
    typed = unicodedata.normalize("NFC", name).replace(" ", "")
    assert engine.why(f"docs/{typed}").indexed
    assert engine.hide(f"{docs}/{typed}").entries == 1
    assert files(engine) == ["/open.txt"]
    engine.unhide(f"docs/{typed}")
    engine.crawl()
    assert len(files(engine)) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [("a", "c"), ("a", "b/deeper"), ("a/secret.txt", "b/secret.txt"), ("a/secret.txt", "a/x.txt")],
)
def test_a_hidden_file_stays_hidden_when_it_moves(engine, docs, source, old, new):
    write(docs, FILES)
    engine.crawl()
    engine.hide("it/a/secret.txt")
    (docs / old).rename(docs / new)
    seen = set()

    def watch(_):
        entries = (entry for page in engine.context().catalog.entries.pages(source.id) for entry in page)
        seen.update(entry.name for entry in entries if entry.searchable)

    engine.crawl(progress=watch)
    assert (len(paths(engine, "public OR common")), len(files(engine))) == (2, 2)
    assert seen.isdisjoint({"secret.txt", "x.txt"}), "not even its name shows meanwhile"
    engine.unhide("it/a/secret.txt")
    engine.crawl()
    assert len(files(engine)) == 3


def test_it_is_followed_after_an_edit_and_after_being_away(engine, docs, source):
    write(docs, FILES)
    engine.crawl()
    engine.hide("it/a/secret.txt")
    write(docs, {"a/secret.txt": "secret, edited"}, modified=LONG_AGO + 10**6)
    (docs / "a").rename(docs / "c")
    engine.crawl()
    assert files(engine) == ["/b/third.txt", "/c/other.txt"]
    (docs / "c").rename(docs.parent / "away")
    engine.crawl()
    (docs.parent / "away").rename(docs / "d")
    engine.crawl()
    assert files(engine) == ["/b/third.txt", "/d/other.txt"]
    engine.unhide("it/d/secret.txt")
    engine.crawl()
    assert paths(engine, "edited") == ["/d/secret.txt"]


def test_a_hidden_folder_moves_as_a_whole(engine, docs, source):
    write(docs, {"top/hr/x/pay.txt": "secret", "top/open.txt": "public!"})
    engine.crawl()
    engine.hide("it/top/hr")
    for old, new in [("top", "up"), ("up/hr", "up/people"), ("up/people", "people2")]:
        write(docs, {f"{old}/{'hr/' * (old == 'top')}from {len(old)}.txt": "a newer secret"})
        (docs / old).rename(docs / new)
        engine.crawl()
        assert paths(engine) == ["/up", "/up/open.txt"]


def test_namesakes_and_copies_are_not_taken_for_it(engine, docs, source):
    write(docs, FILES)
    engine.crawl()
    engine.hide("it/a/secret.txt")
    write(docs, {"new/secret.txt": "another file", "b/fourth.txt": "sixsix"})
    shutil.copy2(docs / "a/secret.txt", docs / "b")
    [report] = engine.crawl()
    assert (len(files(engine)), report.added, report.skipped) == (5, 4, 0)


def test_a_link_and_an_editors_backup_are_hidden_with_the_file(engine, docs):
    write(docs, {"pay.txt": "secret", "open.txt": ""})
    os.symlink("pay.txt", docs / "link.txt")
    engine.crawl(docs)
    engine.hide("docs/pay.txt")
    assert files(engine) == ["/open.txt"]
    (docs / "pay.txt").rename(docs / "pay.old.txt")
    write(docs, {"pay.txt": "secret again"}, modified=None)
    os.symlink("pay.txt", docs / "later.txt")
    engine.crawl()
    assert files(engine) == ["/open.txt"]


def test_a_hidden_page_stays_hidden_at_a_new_address(engine):
    with web_server({"/": page("start", "old"), "/old": page("secret")}) as site:
        engine.crawl(site.url)
        engine.hide(f"{site.url}/old")
        site.pages = {"/": page("start", "new"), "/new": page("secret")}
        engine.crawl()
    assert paths(engine) == ["/"]


def test_hiding_says_when_nothing_matches_and_names_copies(engine, home, docs):
    write(docs, {"a.txt": "secret", "b/副本.txt": "secret"})
    engine.crawl(docs)
    assert "nothing was hidden" in run(home, "hide", "docs/typo.txt").stdout
    assert "b/副本.txt" in run(home, "hide", "docs/a.txt").stdout
    again = run_json(home, "hide", "docs/a.txt", "--copies")
    assert (again["matched"], again["copies"], again["copies_left"]) == (True, 1, [])


@pytest.mark.parametrize("crawled_between", [True, False])
def test_a_hidden_folder_that_is_in_use_stays_hidden_when_renamed(engine, docs, source, crawled_between):
    write(docs, FILES)
    engine.crawl()
    engine.hide("it/a")
    for name in ("secret.txt", "other.txt", "later.txt"):
        (docs / "a" / name).write_text(f"written since, in {name}")
    if crawled_between:
        engine.crawl()
    (docs / "a").rename(docs / "c")
    engine.crawl()
    assert files(engine) == ["/b/third.txt"]


def test_a_file_that_came_after_its_folder_was_hidden_stays_hidden_outside(engine, docs, source):
    write(docs, FILES)
    engine.crawl()
    engine.hide("it/a")
    write(docs, {"a/later.txt": "secret " * 200})
    engine.crawl()
    (docs / "a/later.txt").rename(docs / "b/out.txt")
    engine.crawl()
    assert files(engine) == ["/b/third.txt"]


def test_of_many_namesakes_only_the_likest_is_taken_for_the_hidden_file(engine, docs, source):
    write(docs, FILES)
    engine.crawl()
    engine.hide("it/a/secret.txt")
    (docs / "a/secret.txt").unlink()
    write(docs, {"c/secret.txt": "secret!", "d/secret.txt": "unrelated " * 9, "e/secret.txt": "other " * 9})
    engine.crawl()
    assert files(engine) == ["/a/other.txt", "/b/third.txt", "/d/secret.txt", "/e/secret.txt"]
