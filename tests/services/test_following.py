"""What counts as new for a followed query."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.driving import LONG_AGO, PASSWORD, load, run, run_json, write
from xunmi.errors import NotFound, QueryError, UsageError
from xunmi.model.follows import SavedQuery
from xunmi.model.users import OUTSIDER, Actor
from xunmi.services import following


def user(engine, name="li"):
    if name not in [each.name for each in engine.users.all()]:
        engine.users.add(name, PASSWORD)
    return engine.context(Actor(engine.viewer(name), name))


def visit(context, id):
    [count] = [each.new for each in following.listed(context) if each.id == id]
    following.visit(context, id)
    hits = following.new_hits(context, id, 0, 100, visited=True).hits
    assert len(hits) == count
    return sorted(hit.path for hit in hits)


def test_new_is_what_could_not_be_found_at_the_last_visit(engine, docs):
    write(
        docs, {"old.txt": "budget old", "later.txt": "nothing yet", "budget.bin": b"\0\1", "x.md": "budget"}
    )
    engine.crawl(docs)
    li = user(engine)
    id = following.follow(li, SavedQuery("budget", type="txt,bin"))
    assert visit(li, id) == []

    files = {
        "new.txt": "budget new",
        "later.txt": "budget at last",
        "old.txt": "budget edited",
        "y.md": "budget y",
    }
    write(docs, files, LONG_AGO - 1000)
    engine.crawl()
    assert visit(li, id) == ["/later.txt", "/new.txt"]

    # Each moves twice, and one is edited too, so that neither its entry nor its content stays.
    for old, new in ((docs, docs / "a"), (docs / "a", docs / "b")):
        new.mkdir()
        for name in ("new.txt", "budget.bin"):
            (old / name).rename(new / name)
        engine.crawl()
    write(docs, {"b/new.txt": "budget changed", "copy.txt": "budget at last"})
    engine.crawl()
    engine.reindex()
    assert visit(li, id) == []


def test_a_file_whose_name_was_indexed_first_is_new_once_its_text_matches(engine, docs):
    write(docs, {"a.txt": "budget a", "budget.txt": "budget b"})
    engine.crawl(engine.add(docs, names_only=True))
    id = following.follow(li := user(engine), SavedQuery("budget"))
    engine.crawl(engine.add(docs, names_only=False))
    assert visit(li, id) == ["/a.txt"]


def test_a_source_that_moves_and_is_renamed_keeps_its_follows_and_pins(engine, docs):
    write(docs, {"a.txt": "budget a", "budget.bin": b"\0"})
    engine.crawl(docs)
    engine.pin("money", "docs/a.txt")
    id = following.follow(li := user(engine), SavedQuery("budget", source="docs"))
    write(moved := docs.rename(docs.with_name("elsewhere")), {"b.txt": "budget b"})
    engine.crawl(engine.add("docs", address=str(moved), name="files"))
    assert (visit(li, id), following.listed(li)[0].search.source) == (["/b.txt"], "files")
    assert [each.url for each in engine.search("money").pinned] == [(moved / "a.txt").as_uri()]


def test_it_runs_with_the_present_rights(engine):
    load(engine, {"a": "budget a"}, name="inside")
    load(engine, {"b": "budget b"}, name="closed", audience="hr")
    id = following.follow(user(engine), SavedQuery("budget"))
    assert visit(engine.context(Actor(OUTSIDER, "li")), id) == visit(user(engine), id) == []
    engine.users.set_groups("li", ("hr",))
    assert visit(user(engine), id) == ["/b"]
    engine.users.set_groups("li", ())
    assert following.new_hits(user(engine), id, 0, 10, visited=True).total == 0
    for theirs in (following.visit, following.unfollow):
        with pytest.raises(NotFound):
            theirs(user(engine, "wang"), id)
    engine.users.remove("li")
    assert engine.context().catalog.database.rows("SELECT 1 FROM follows") == []


def test_the_limits(engine, monkeypatch):
    monkeypatch.setattr("xunmi.search.following.MAX_RESULT_WINDOW", 1)
    load(engine, {"a": "budget a"})
    li = user(engine)
    ids = [following.follow(li, SavedQuery(f"budget -x{n}")) for n in range(following.MAX_FOLLOWS)]
    assert following.follow(li, SavedQuery(" budget -x0 ")) == ids[0]
    with pytest.raises(UsageError, match="at most 30"):
        following.follow(li, SavedQuery("budget"))
    with pytest.raises(QueryError):
        following.follow(li, SavedQuery("budget AND"))
    load(engine, {"b": "budget b"}, name="more")
    assert "cannot be followed" in following.listed(li)[0].problem


def test_the_commands(engine, home):
    load(engine, {"a": "预算 a"})
    user(engine)
    id = run_json(home, "follow", "add", "li", "预算", "--mode", "exact")["id"]
    load(engine, {"b": "预算 b"}, name="more")
    assert "1 new result" in run(home, "follow", "new", "li", id).stdout
    assert [hit["path"] for hit in run_json(home, "follow", "new", "li", id, "--visit")["hits"]] == ["/b"]
    row = run(home, "follow", "list", "li", XUNMI_TIME_ZONE="Asia/Kathmandu").stdout.splitlines()[1]
    visited = datetime.fromisoformat(following.listed(user(engine))[0].visited)
    assert f"{visited.astimezone(ZoneInfo('Asia/Kathmandu')):%Y-%m-%d %H:%M}" in row
    assert row.split()[:2] == [str(id), "0"] and row.endswith("预算 --mode exact")
    run(home, "follow", "remove", "li", id)
    assert following.listed(user(engine)) == []
