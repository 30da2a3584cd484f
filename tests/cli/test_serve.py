import os
import sys
import tempfile
import textwrap
import threading
from datetime import datetime, timedelta

import psutil

from tests.driving import eventually, run, run_json, serving, write
from tests.servers.ftp import ftp_server
from tests.servers.web import page, web_server


def test_the_main_job(home, tmp_path, real_starts):
    write(tmp_path, {"docs/a.txt": "北京 folder", "ftp/b.txt": "北京 ftp"})
    hold = threading.Event()
    pages = {
        "/index.html": page("北京 web", "late.html"),
        "/late.html": lambda _: hold.wait() and page("北京 late"),
    }
    with (
        web_server(pages) as site,
        ftp_server(tmp_path / "ftp") as ftp,
        serving(home, f"{site.url}/index.html", ftp.url, tmp_path / "docs") as xunmi,
    ):
        assert xunmi.get("/healthz").status_code == 200
        eventually(lambda: xunmi.paths("北京") == ["/a.txt", "/b.txt", "/index.html"])
        assert "still running" in xunmi.get("/?q=北京").text
        hold.set()
        eventually(lambda: xunmi.search("北京")["total"] == 4)
        eventually(lambda: xunmi.process.output().count("added") == 3)
        assert run_json(home, "search", "folder")["hits"] == xunmi.search("folder")["hits"]


def test_every_command_works_while_it_serves(home, docs, tmp_path, real_starts):
    write(tmp_path, {"docs/a.txt": "one", "more.jsonl": '{"url": "http://127.0.0.1:9/i", "text": "three"}'})
    with serving(home) as xunmi:
        assert 'href="./admin/add"' in xunmi.get("/").text
        run(home, "add", docs)
        eventually(lambda: xunmi.paths("one"))
        write(docs, {"b.txt": "two"})
        run(home, "crawl")
        assert xunmi.paths("two") == ["/b.txt"]
        run(home, "import", tmp_path / "more.jsonl")
        assert xunmi.paths("three") == ["/i"]
        run(home, "reindex")
        assert xunmi.search("*")["total"] == 3
        run(home, "remove", "docs")
        assert xunmi.paths() == ["/i"]


def test_sources_are_crawled_on_schedule_and_not_in_quiet_hours(engine, home, tmp_path):
    write(tmp_path, {"often/a.txt": "", "quiet/q.txt": "", "rare/r.txt": ""})
    now = datetime.now().astimezone()
    hours = f"{now - timedelta(hours=1):%H:%M}-{now + timedelta(hours=1):%H:%M}"
    engine.crawl(tmp_path / "rare")
    write(tmp_path, {"rare/unseen.txt": ""})
    engine.add(tmp_path / "quiet", quiet_hours=hours)
    engine.add(tmp_path / "often", every="1s")
    with serving(home) as xunmi:
        eventually(lambda: xunmi.paths() == ["/a.txt", "/r.txt"])
        write(tmp_path, {"often/b.txt": ""})
        eventually(lambda: xunmi.paths() == ["/a.txt", "/b.txt", "/r.txt"])
        engine.add("quiet", quiet_hours="")
        eventually(lambda: "/q.txt" in xunmi.paths())


def test_a_dead_serving_process_is_replaced_and_none_outlives_the_parent(home, docs, real_starts):
    write(docs, {"a.txt": "word"})
    with serving(home, docs) as xunmi:
        eventually(lambda: xunmi.paths("word"))
        parent = psutil.Process(xunmi.process.pid)
        for child in parent.children(recursive=True):
            if "resource_tracker" not in " ".join(child.cmdline()):
                child.kill()
        eventually(lambda: xunmi.process.output().count("is replaced") == 2)
        write(docs, {"b.txt": "word"})
        run(home, "crawl")
        assert xunmi.search("word")["total"] == 2
        children = parent.children(recursive=True)
        searching = [child for child in children if not has_ended(child) and child.net_connections("tcp")]
        if sys.platform == "linux":
            assert [child.nice() < parent.nice() for child in searching] == [True, True]
        parent.kill()
        eventually(lambda: all(map(has_ended, children)))


def test_serving_leaves_no_temporary_file(home, docs):
    write(docs, {"a.txt": "word"})
    with tempfile.TemporaryDirectory() as temporary:
        with serving(home, docs, TMPDIR=temporary) as xunmi:
            eventually(lambda: xunmi.paths("word") == ["/a.txt"])
        assert not os.listdir(temporary)


def test_serving_leaves_no_temporary_file_when_it_is_killed(home):
    with tempfile.TemporaryDirectory() as temporary:
        with serving(home, TMPDIR=temporary) as xunmi:
            assert xunmi.get("/healthz").status_code == 200
            xunmi.process.kill()
        eventually(lambda: not os.listdir(temporary))


def test_it_serves_where_the_temporary_folder_can_hold_no_socket(home, tmp_path):
    (temporary := tmp_path / ("long" * 30)).mkdir()
    with serving(home, TMPDIR=str(temporary)) as xunmi:
        assert xunmi.get("/healthz").status_code == 200


def test_the_programs_that_a_plugin_runs_import_as_usual(home, docs):
    plugin = """
        import os
        from xunmi import hookimpl
        @hookimpl
        def xunmi_static_score(entry):
            with open(os.environ["SEEN"], "w") as file:
                file.write(os.environ.get("PYTHONSAFEPATH", "unset"))
    """
    write(home, {"plugins/seeing.py": textwrap.dedent(plugin)})
    write(docs, {"a.txt": "word"})
    with serving(home, docs, SEEN=str(seen := home / "seen")):
        assert eventually(lambda: seen.exists() and seen.read_text()) == "unset"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
