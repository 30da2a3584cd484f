"""Which troubles are found, and when a channel hears of them. The tests give the time."""

import json
import shutil
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

import xunmi
from tests.driving import IDENTITY_NUMBER, eventually, write
from tests.homes import configure
from tests.servers.ftp import ftp_server
from tests.servers.ftp_certificate import make_certificate
from tests.servers.mail import mail_server
from tests.servers.web import Reply, web_server
from xunmi.errors import disk_full
from xunmi.messages import msg
from xunmi.model.source import Changes, Kind, Secrets, Source, Status
from xunmi.services import channels, crawling, scheduled_backups, sources, troubles
from xunmi.services.alerting import Alerter


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    """This machine's own disk may be nearly full."""
    usage = SimpleNamespace(total=100 << 30, free=50 << 30)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    return usage


class Server:
    """Stands for `serve`, which looks every few seconds."""

    def __init__(self, engine):
        self.alerter, self.now = Alerter(engine.context().components), time.time()

    def run(self, seconds, step=5):
        for _ in range(seconds // step):
            self.now += step
            for thread in self.alerter.look(self.now):
                thread.join()


@pytest.fixture
def server(engine):
    with closing((server := Server(engine)).alerter):
        yield server


@pytest.fixture
def hook(engine):
    with web_server({"/": lambda request: site.messages.append(json.loads(request.body)) or "ok"}) as site:
        site.messages = []
        channels.save(engine.context(), "webhook", "", address=site.url)
        yield site


def failing(engine, name, problem="down", kind=Kind.WEB, secrets=None):
    source = Source(0, name, kind, "http://127.0.0.1/", status=Status(problem=problem))
    return engine.context().catalog.sources.save(source, secrets)


def set_problem(engine, source, problem):
    engine.context().catalog.sources.set_status(source, Status(problem=problem))


def keys(engine, later=0):
    return {each.key for each in troubles.present(engine.context().components, time.time() + later)}


def test_one_message_at_the_start_and_one_at_the_end_whatever_restarts(engine, docs, hook, server):
    write(docs, {"a.txt": "word"})
    engine.crawl(docs)
    server.run(30)
    docs.rename(away := docs.with_name("away"))
    engine.crawl()
    with xunmi.Engine(engine.home) as other, closing((second := Server(other)).alerter):
        server.run(60)
        second.run(600, 60)
        [start] = hook.messages
        assert start["title"] == "Xunmi: 1 new problem" and '"docs" cannot be read' in start["message"]
        server.alerter.close()
        second.run(600, 60)
        assert hook.messages == [start]
        away.rename(docs)
        engine.crawl()
        second.run(600, 10)
    assert [(each["title"], each["type"]) for each in hook.messages[1:]] == [
        ("Xunmi: 1 problem is over", "success")
    ]


def test_a_disk_that_fills_at_a_stroke_is_told_once(engine, hook, server, disk, monkeypatch):
    def refuse(*arguments):
        raise disk_full(engine.home, "full")

    with monkeypatch.context() as patch:
        patch.setattr(engine.context().catalog.database, "change", refuse)
        patch.setattr(engine.context().catalog.database, "transaction", refuse)
        patch.setattr(disk, "free", 0)
        server.run(300)
    [start] = hook.messages
    assert "disk is filling up" in start["message"]
    eventually(lambda: not keys(engine))
    server.run(5)
    server.alerter.close()
    with closing((restarted := Server(engine)).alerter):
        restarted.run(900, 30)
    assert [each["type"] for each in hook.messages] == ["warning", "success"]


def test_200_sources_that_fail_together_give_one_short_message(engine, hook, server):
    channels.save(engine.context(), "webhook", "", language="zh")
    failed = []
    for _ in range(8):
        with engine.context().catalog.database.transaction():
            failed += [failing(engine, f"{'很长的名称' * 15}{len(failed) + n}") for n in range(25)]
        server.run(5)
    server.run(20)
    with engine.context().catalog.database.transaction():
        for source in failed:
            set_problem(engine, source, None)
    server.run(100, 20)
    assert [each["title"] for each in hook.messages] == ["Xunmi：200 个新问题", "Xunmi：200 个问题已解除"]
    assert all(len((each["title"] + each["message"]).encode()) < 2000 for each in hook.messages)


def test_a_flapping_source_is_damped_and_a_blip_is_not_told(engine, hook, server):
    blip = failing(engine, "blip")
    server.run(5)
    set_problem(engine, blip, None)
    server.run(120)
    assert hook.messages == []
    source = failing(engine, "flapping")
    for turn in range(48):
        set_problem(engine, source, None if turn % 2 else "down")
        server.run(300, 100)
    assert [each["type"] for each in hook.messages] == ["warning", "success", "warning"]
    server.run(3600, 600)
    assert len(hook.messages) == 4


def test_troubles_that_trickle_in_are_told_ever_more_seldom(engine, hook, server):
    for number in range(30):
        failing(engine, f"source{number}")
        server.run(120, 60)
    server.run(3600, 600)
    assert len(hook.messages) <= 8
    assert sum(int(each["title"].split()[1]) for each in hook.messages) == 30


def test_a_channel_that_is_down_holds_up_no_other_and_is_tried_again(engine, hook, server):
    admin, go_on = engine.context(), threading.Event()
    with web_server({"/": lambda request: go_on.wait(30) and Reply(status=503)}) as slow:
        channels.save(admin, "webhook", "slow", address=slow.url)
        failing(engine, "files")
        server.run(15)
        quick, hanging = server.alerter.look(server.now + 5)
        quick.join()
        assert len(hook.messages) == 1 and server.alerter.look(server.now + 6) == []
        go_on.set()
        hanging.join()
        assert "code 503" in channels.named(admin, "slow").delivery.problem
        server.run(600, 10)
        assert 2 < len(slow.requests) < 7 and 'sent through "slow"' in hook.messages[1]["message"]
        slow.pages["/"] = "ok"
        server.run(3600, 300)
        assert len(slow.asked(200)) == 1 and keys(engine) == {"source-1"}


def test_one_wrong_recipient_does_not_make_the_others_get_it_again(engine, server):
    with mail_server() as inbox:
        to = "nobody@example.edu；it@example.edu"
        choices = {"address": inbox.address, "security": "none", "sender": "a@example.edu", "recipients": to}
        channels.save(engine.context(), "email", "", **choices)
        failing(engine, "files")
        server.run(3600, 60)
    [message] = inbox.messages
    assert '"files" cannot be read' in message.get_content()
    assert "refuses mail to nobody@" in channels.named(engine.context(), "email").delivery.problem


@pytest.mark.parametrize(
    ("problem", "more", "absent", "present"),
    [
        ("530 bad password s3cr/et", {"secrets": Secrets("s3cr/et")}, "s3cr", "cannot be read"),
        ("at /?p=s3cr%2Fet", {"secrets": Secrets("s3cr/et")}, "s3cr", "cannot be read"),
        ("no sid abcdef12", {"secrets": Secrets(headers=(("Cookie", "sid=abcdef12"),))}, "abcdef", "read"),
        (msg("{text}", text="ftp://li:hunter2@a/ is down"), {}, "hunter2", "ftp://a/ is down"),
        ("http://a/b?token=hunter2 is down", {}, "hunter2", "http://a/b"),
        ('invalid integer: "salary of Li"', {"kind": Kind.RECORDS}, "salary", "cannot be read"),
        (f"550 {IDENTITY_NUMBER}.doc", {}, IDENTITY_NUMBER, "cannot be read"),
        ('x\r\n<at user_id="all"> [a](http://b) @all', {}, "<", 'x ‹at user_id="all"› [a] (http://b) ＠all'),
    ],
)
def test_a_message_holds_no_secret_and_no_markup(engine, hook, server, problem, more, absent, present):
    failing(engine, "files", problem, **more)
    server.run(60, 30)
    [message] = hook.messages
    assert absent not in message["message"] and present in message["message"]


def test_troubles_of_sources(engine, tmp_path):
    write(tmp_path, {"ftp/a.txt": "word", "open/list.txt": IDENTITY_NUMBER})
    write(tmp_path / "emptied", {f"{n}.txt": "" for n in range(4)})
    certificate = make_certificate(tmp_path)
    with ftp_server(tmp_path / "ftp", user="li", password="right", certificate=certificate) as ftp:
        pinned = engine.add(f"ftp://li:right@127.0.0.1:{ftp.port}/", pin=certificate.pin, name="pinned")
        engine.add(f"ftp://wang:wrong@127.0.0.1:{ftp.port}/", pin=certificate.pin, name="refused")
        engine.add(tmp_path / "emptied")
        engine.add(tmp_path / "open", audience="everyone")
        engine.crawl()
    for file in (tmp_path / "emptied").iterdir():
        file.unlink()
    engine.crawl("emptied")
    crawling.report_changes(engine.context(), pinned, Changes("pinned"))
    assert keys(engine) == {"source-2", "source-3-held", "reviews"}
    assert keys(engine, 600) - keys(engine) == {"source-1-agent"}
    engine.token("pinned")
    assert keys(engine, 80_000) - keys(engine) == {"source-1-certificate", "source-2-certificate"}
    sources.pause(engine.context(), pinned, True)
    assert keys(engine, 200_000) - keys(engine, 80_000) == {"source-3", "source-4"}


def test_troubles_of_the_home(home, tmp_path, disk):
    configure(home, tls_certificate=str(make_certificate(tmp_path).file))
    with xunmi.Engine(home) as engine:
        components, providers = engine.context().components, engine.context().catalog.providers
        scheduled_backups.schedule(engine.context(), str(tmp_path / "backups"), "02:00", 2)

        def checked(later=0):
            for check in (troubles.check_certificate, troubles.check_index, troubles.check_backup_folder):
                check(components)
            return keys(engine, later)

        assert checked() == set()
        assert checked(80_000) == {"certificate", "backup"}
        disk.free = 1 << 30
        assert checked() == {"disk", "backup-disk"}
        disk.free = 50 << 30
        engine.add(tmp_path / "backups")
        engine.providers.add("proxy", "127.0.0.9")
        providers.note_problem(providers.all()[0], "no", refused=True)
        assert checked() == {"backup-folder", "provider-1"}


def test_an_index_whose_server_is_down(home):
    with web_server({}) as closed:
        configure(home, index=f"opensearch://127.0.0.1:{closed.port}")
    with xunmi.Engine(home) as engine:
        troubles.check_index(engine.context().components)
        assert keys(engine) == {"index"}
