import os
import shutil

import msgspec
import pytest

import xunmi
from tests.driving import PASSWORD, load, paths, run, run_json, serving, write
from tests.homes import configure
from tests.servers.ftp import ftp_server
from tests.servers.postgres import database
from tests.servers.web import page, web_server
from xunmi.hooks import Group, Person
from xunmi.model.follows import SavedQuery
from xunmi.model.status import unwatched
from xunmi.model.users import INSIDER, Actor
from xunmi.services import following, statistics
from xunmi.services.moving import move
from xunmi.settings import load_settings


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def address():
    with database() as address:
        yield address


def everything(home):
    with xunmi.Engine(home) as engine:
        hits = [
            sorted(engine.search(query).hits, key=lambda hit: hit.url) for query in ("北京", "通知", "secret")
        ]
        lists = engine.words("synonyms"), engine.users.all(), engine.providers.all(), engine.pins()
        lists += following.listed(engine.context(Actor(INSIDER, "root"))), statistics.usage(engine.context())
        return msgspec.to_builtins([engine.sources(), list(engine.export()), hits, lists])


def test_a_home_moves_whole_and_goes_on_without_a_recrawl(home, docs, address, opensearch):
    write(docs, {"课件/通知.txt".encode("gbk"): "北京大学", "secret.txt": "secret"})
    write(home, {"xunmi.toml": "# 我们的设置\npublic_rate = 5\n".encode("utf-8-sig")})
    with (
        ftp_server(docs, user="li", password="hunter2") as ftp,
        web_server({"/": page("北京", "a"), "/a": page("通知")}) as site,
    ):
        with xunmi.Engine(home) as engine:
            engine.crawl(engine.add(ftp.url.replace("//", "//li:hunter2@"), name="files"), site.url)
            engine.hide("files/secret.txt")
            engine.words("synonyms", add="通知, 公告")
            engine.users.add("root", PASSWORD, ["admins"])
            engine.pin("校历", f"{site.url}/a")
            following.follow(engine.context(Actor(INSIDER, "root")), SavedQuery("通知"))
            statistics.count_opening(engine.context(), "北京", engine.search("北京").hits[0].id)
            statistics.usage(engine.context())
            engine.providers.add("proxy", "127.0.0.5")
            external = engine.context().components.external_accounts
            external.admit(external.providers.of_style("header")[0], Person("", "li", (Group("a", "a"),)), 1)
            load(engine, {"last": "gone"})
            last_id = engine.context().catalog.entries.last_id()
            engine.remove("library")
        before, asked = everything(home), len(site.requests)

        moved = run_json(home, "move", "--catalog", address, "--index", opensearch.address(), "--shards", 2)
        assert (everything(home), len(site.requests)) == (before, asked)
        assert moved["entries"] == len(before[1]) == 4
        assert not {"catalog.db", "index"} & set(os.listdir(home))
        assert "# 我们的设置" in (home / "xunmi.toml").read_text("utf-8")
        assert (load_settings(home).public_rate, (home / "xunmi.toml").stat().st_mode & 0o77) == (5, 0)

        write(docs, {"new.txt": "北京"})
        with xunmi.Engine(home) as engine:
            assert [(report.ok, report.added) for report in engine.crawl()] == [(True, 1), (True, 0)]
            assert int(engine.search("new.txt").hits[0].download.removeprefix("/get/")) > last_id
            assert (len(paths(engine, "北京")), paths(engine, "secret")) == (3, [])


@pytest.mark.parametrize(
    ("group", "change", "shown"),
    [
        ("alerts", ("add", "webhook", "http://127.0.0.1:9/hook"), "127.0.0.1:9"),
        ("box", ("allow", "https://www.example.edu"), "www.example.edu"),
        ("settings", ("set", "public_rate", "4321"), "4321"),
    ],
)
def test_what_is_set_up_before_the_first_source_moves_too(home, address, group, change, shown):
    run(home, group, *change)
    move(home, {"catalog": address}, unwatched)
    assert shown in run(home, group, "list").stdout


def test_settings_that_were_changed_by_hand_ask_for_the_move(home, address):
    with xunmi.Engine(home) as engine:
        load(engine, {"a": "word"})
    configure(home, catalog=address)
    assert "xunmi move" in run(home, "search", "word", expect=1).stderr
    assert "Moved 1 entry" in run(home, "move").stdout
    assert run_json(home, "search", "word")["total"] == 1


def test_a_move_that_cannot_be_made_changes_nothing(home, address, tmp_path):
    with xunmi.Engine(home) as engine:
        load(engine, {"a": "word"})
    with serving(home):
        assert "Stop xunmi serve" in run(home, "move", "--catalog", address, expect=1).stderr
    assert "no index engine" in run(home, "move", "--catalog", address, "--index", "x://", expect=2).stderr

    def give_up(report):
        if "contents" in report.stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        move(home, {"catalog": address}, give_up)
    run(tmp_path / "other", "sources", XUNMI_CATALOG=address)
    assert "another home's catalog" in run(home, "move", "--catalog", address, expect=1).stderr
    assert not (home / "xunmi.toml").exists()
    assert run_json(home, "search", "word")["total"] == 1


def test_a_rehearsal_is_not_taken_for_the_move(home, address, tmp_path):
    with xunmi.Engine(home) as engine:
        load(engine, {"a": "word"})
    run(shutil.copytree(home, tmp_path / "rehearsal"), "move", "--catalog", address)
    assert "earlier copy" in run(home, "move", "--catalog", address, expect=1).stderr
    assert load_settings(home).catalog == "embedded"
