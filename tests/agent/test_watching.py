"""A watched folder, and an FTP server with an agent, follow changes as they happen."""

import errno
import os
import shutil
import signal
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from watchdog.observers import inotify_c

from tests.driving import eventually, run, run_json, serving, started, write
from tests.servers.ftp import ftp_server
from tests.servers.ports import own_port
from xunmi.agent import run_agent
from xunmi.errors import UsageError
from xunmi.messages import translate
from xunmi.sources.folder.watch import Watcher


def agent(home, docs, url, token):
    return started(home / "unused", "agent", docs, "--server", url, "--source", "files", XUNMI_TOKEN=token)


@pytest.fixture(params=["watch", "agent"])
def xunmi(request, engine, home, docs):
    """`xunmi.watcher` is the process that gets the events."""
    write(docs, {"2030/plan.txt": "first draft"})
    with ExitStack() as stack:
        ftp = stack.enter_context(ftp_server(docs))
        engine.add(docs, watch=True) if request.param == "watch" else engine.add(ftp.url, name="files")
        client = stack.enter_context(serving(home))
        client.ftp, client.watcher = ftp, client.process
        if request.param == "agent":
            client.watcher = stack.enter_context(agent(home, docs, client.urls[0], engine.token("files")))
            eventually(lambda: "Watching" in client.watcher.output())
        eventually(lambda: client.paths("draft"))
        yield client


def test_new_changed_moved_and_deleted(xunmi, docs):
    write(docs, {"新通知.txt".encode("gbk"): "停电"}, modified=None)
    eventually(lambda: xunmi.paths("停电") == ["/新通知.txt"])

    (docs / "2030").rename(docs / "归档")
    eventually(lambda: xunmi.paths("draft") == ["/归档/plan.txt"] and not xunmi.paths("path:2030"))
    assert [path for path in xunmi.ftp.arguments("RETR") if "归档" in path] == []
    for text in ("final words", "later words"):
        write(docs, {"归档/plan.txt": text}, modified=None)
        eventually(lambda text=text: xunmi.paths(f'"{text}"') == ["/归档/plan.txt"])

    with open(docs / "m.txt.part", "w") as file:
        file.write("opening ")
        file.flush()
        write(docs, {"marker.bin": ""})
        eventually(lambda: xunmi.paths("marker"))
        assert xunmi.paths("opening OR part") == []
        file.write("closing")
    (docs / "m.txt.part").rename(docs / "m.txt")
    eventually(lambda: xunmi.paths("opening closing") == ["/m.txt"])

    shutil.rmtree(docs / "归档")
    eventually(lambda: xunmi.paths() == ["/m.txt", "/marker.bin", "/新通知.txt"])


def test_a_burst_that_overflows_the_event_queue(xunmi, docs):
    xunmi.watcher.send_signal(signal.SIGSTOP)
    try:
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
            (docs / f".noise{number % 2}").touch()
        write(docs, {f"2030/p/q/r/{n}.txt": "burst" for n in range(50)})
    finally:
        xunmi.watcher.send_signal(signal.SIGCONT)
    eventually(lambda: xunmi.search("burst")["total"] == 50)
    write(docs, {"2030/p/q/r/after.txt": "afterwards"})
    eventually(lambda: xunmi.paths("afterwards"))


def test_an_agent_catches_up_after_downtime_on_either_side(engine, home, docs):
    listen = f"127.0.0.1:{own_port('127.0.0.1')}"

    def hide(handler, verb, argument):
        return (
            verb in ("STAT", "MLSD", "LIST", "CWD")
            and "shut" in f"{argument}{handler.fs and handler.fs.cwd}"
            and not handler.respond("550 No.")
        )

    with ftp_server(docs, intercept=hide) as ftp:
        engine.add(ftp.url, name="files")
        engine.crawl()
        token = run(home, "token", "files").stdout.strip()
        write(docs, {"a/before.txt": "", "shut/secret.txt": ""})
        with agent(home, docs, f"http://{listen}", token) as process:
            with serving(home, listen=listen) as xunmi:
                eventually(lambda: xunmi.paths("before"))
            write(docs, {"a/meanwhile.txt": "", "shut/secret2.txt": ""})
            eventually(lambda: "cannot be reached" in process.output().rpartition("Watching")[2])
            with serving(home, listen=listen) as xunmi:
                eventually(lambda: xunmi.paths("meanwhile"))
                assert xunmi.paths("secret") == []
            assert token not in process.output()
    assert run_json(home, "sources")[0]["agent_heard"]


def test_a_token_is_good_for_its_one_source(engine, home, docs):
    for name, port in (("files", 9), ("other", 7)):
        engine.add(f"ftp://127.0.0.1:{port}/", name=name)
    outdated, token, others = engine.token("files"), engine.token("files"), engine.token("other")
    with serving(home) as xunmi:

        def post(token, **message):
            return xunmi.post(
                "/api/agent", json=message, headers={"Authorization": f"Bearer {token}"}
            ).status_code

        assert [post(each, source="files") for each in (token, outdated, others, "x")] == [204, 401, 403, 401]
        assert (
            post(token, source="files", folders=[5]) == post(token, source="files", folders=["eA=="]) == 400
        )
        with agent(home, docs, xunmi.urls[0], others) as process:
            assert process.wait() == 1
            assert "refused the token" in process.output()


def test_an_agents_problem_is_shown_in_the_readers_language(engine, home, docs):
    engine.add("ftp://127.0.0.1:9/", name="files")
    headers = {"Authorization": f"Bearer {engine.token('files')}"}
    with serving(home) as xunmi, closing(Watcher(os.fspath(docs))) as watcher:

        def shown(problem):
            xunmi.post("/api/agent", json={"source": "files", "problem": problem}, headers=headers)
            return translate(engine.sources()[0].watch_problem, "zh")

        for code, words in ((errno.ENOSPC, "Full"), (errno.EMFILE, "Many"), (errno.EIO, "odd {words} (5)")):
            watcher.cannot_watch(os.fspath(docs), OSError(code, words))
            assert shown(watcher.problem) == translate(watcher.problem, "zh") != watcher.problem
        assert shown("any other {words}") == "any other {words}"


def test_at_the_watch_limit_it_says_so_and_rescans(docs, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    watcher = Watcher(os.fspath(docs))
    try:
        eventually(lambda: watcher.take() == {None})
        monkeypatch.setattr(inotify_c.InotifyFD, "add_callback", refuse)
        (docs / "new").mkdir()
        assert "max_user_watches" in eventually(lambda: watcher.problem)
        monkeypatch.setattr("xunmi.sources.folder.watch.RESCAN_SECONDS", 0.2)
        monkeypatch.setattr("xunmi.sources.folder.watch._SECONDS_BETWEEN_CHECKS", 0)
        for _ in range(2):
            eventually(lambda: None in watcher.take())
        assert "max_user_watches" in watcher.problem
    finally:
        watcher.close()


@pytest.mark.parametrize("server", ["127.0.0.1:9", "http://", "http://[::1", "http://127.0.0.1:x"])
def test_a_server_that_is_no_address_is_refused(docs, server):
    with pytest.raises(UsageError, match="--server"):
        run_agent(str(docs), server, "files", "token")


def test_everything_is_listed_again_when_something_is_mounted_below(docs, tmp_path, monkeypatch):
    monkeypatch.setattr("xunmi.sources.folder.permissions.MOUNT_TABLE", table := tmp_path / "mounts")
    with closing(Watcher(str(docs))) as watcher:
        assert eventually(watcher.take) == {None}
        table.write_text(f"nas {docs}/nas nfs rw 0 0\n")
        assert eventually(watcher.take) == {None}
