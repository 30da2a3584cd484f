import os
import pty
import socket
import subprocess
import sys

import pytest

from tests.driving import COMMAND, run, run_json, write
from tests.servers.ftp import ftp_server
from tests.servers.web import page, web_server


def test_a_source_from_adding_to_removing(home, docs, real_starts):
    write(docs, {"课件/a.txt": "北京大学 \x1b]0;t notes", "b.iso": ""})
    assert 'Added "files"' in run(home, "add", docs, "--name", "files", "--exclude", "*.log").stdout
    assert [(each["name"], each["state"]) for each in run_json(home, "sources")] == [("files", "new")]
    assert run(home, "crawl").stdout.startswith("files: 3 entries; 3 added;")
    assert "files  folder  ok" in run(home, "sources").stdout

    found = run_json(home, "search", "北京")
    assert found.keys() >= {"total", "took_ms", "incomplete", "suggestion", "hits"}
    assert found["hits"] == [
        {
            "url": (docs / "课件/a.txt").as_uri(),
            "source": "files",
            "path": "/课件/a.txt",
            "title": "a.txt",
            "title_html": "a.txt",
            "snippet_html": "<mark>北京</mark>大学 \x1b]0;t notes",
            "type": "txt",
            "size": 24,
            "modified": "2020-09-13T12:26:40Z",
            "download": found["hits"][0]["download"],
            "content_id": found["hits"][0]["content_id"],
            "missing": [],
            "via": [],
            "cached": found["hits"][0]["download"].replace("get", "cached"),
            "id": (id := found["hits"][0]["id"]),
            "preview": f"/preview/{id}?q=%E5%8C%97%E4%BA%AC",
        }
    ]
    text = run(home, "search", "-nothing", "北京", "--explain").stdout
    assert "北京大学" in text and "1 result in" in text and "北京 in the text" in text and "\x1b" not in text
    assert run(home, "search", "absent").stdout.startswith("0 results")
    assert [line.split()[-1] for line in run(home, "ls", "files").stdout.splitlines()] == ["课件/", "b.iso"]
    assert run_json(home, "ls", "files/课件")["entries"][0]["name"] == "a.txt"
    assert run_json(home, "reindex")["entries"] == 3
    assert run_json(home, "remove", "files") == {"source": "files", "removed": 3}
    assert run_json(home, "search", "北京")["total"] == 0


def test_home_goes_before_or_after_the_command(tmp_path, docs):
    run(tmp_path / "unused", "--home", tmp_path / "used", "add", docs)
    assert len(run_json(tmp_path / "unused", "sources", "--home", tmp_path / "used")) == 1
    assert not (tmp_path / "unused").exists()


def test_words_and_their_analysis(home, tmp_path):
    (tmp_path / "words.txt").write_bytes("觅星图系统\r\n\r\n量子纠缠实验室 5 n\r\n".encode("gbk"))
    assert run_json(home, "dictionary", "--file", tmp_path / "words.txt") == ["觅星图系统", "量子纠缠实验室"]
    assert run_json(home, "synonyms", "电脑", "personal computer") == ["电脑, personal computer"]
    cut = run_json(home, "analyze", "覓星圖系統的电脑")
    assert (cut["words"], cut["synonyms"]) == (["覓星圖系統", "的", "电脑"], {"电脑": ["personal computer"]})


def test_single_failures_exit_0_and_held_removals_1(home, docs):
    with web_server({"/": page("", "missing")}) as site:
        assert "missing: the server answered 404" in run(home, "crawl", site.url).stderr
    write(docs, {f"{n}.bin": "" for n in range(60)})
    run(home, "crawl", docs)
    for file in docs.iterdir():
        file.unlink()
    assert "--accept-removals" in run(home, "crawl", "docs", expect=1).stderr
    assert run_json(home, "crawl", "docs", "--accept-removals")[0]["removed"] == 60


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["serve", "htp://127.0.0.1/"], 2, "not a kind of source"),
        (["add", "http://127.0.0.1:port/"], 2, "not a valid address"),
        (["serve", "./no-such-folder", "--listen", "127.0.0.1:0"], 2, "There is no folder"),
        (["crawl", "nothing"], 2, "no source or folder"),
        (["crawl", "http://127.0.0.1:9/"], 1, "connection refused"),
        (["crawl", "ftp://127.0.0.1:9/"], 1, "refused"),
        (["remove", "nothing"], 2, "no source named"),
        (["remove", "ftp://li:secret@127.0.0.1:9/"], 2, "ftp://li:…@127.0.0.1:9/"),
        (["add", "a", "ftp://li:secret@127.0.0.1:9/"], 2, "one source at a time"),
        (["add", ".", "--header", "A: b"], 2, "--header is for web sites"),
        (["ls", "nothing"], 2, "no source named"),
        (["import", "nothing.jsonl"], 2, "Cannot read"),
        (["search", "a AND"], 2, "character 3"),
        (["search", "a", "--limt"], 2, "no option --limt"),
        (["serve", "--listen", "nowhere"], 2, "host and a port"),
        (["agent", ".", "--server", "http://127.0.0.1:9", "--source", "x"], 2, "XUNMI_TOKEN"),
    ],
)
def test_mistakes_give_one_clear_line(home, arguments, code, words):
    done = run(home, *arguments, expect=code)
    [line] = (done.stdout + done.stderr).splitlines()
    assert words in line


def test_a_refused_password(home, docs):
    with ftp_server(docs, user="li", password="right") as server:
        done = run(home, "crawl", server.url.replace("//", "//li:hunter2@"), expect=1)
    [line] = (done.stdout + done.stderr).splitlines()
    assert "refused the password" in line
    assert "hunter2" not in line + run(home, "sources", "--json").stdout


def test_a_source_with_a_password_says_how_to_open_it(home):
    assert "xunmi add 127.0.0.1 --audience intranet" in run(home, "add", "ftp://li:x@127.0.0.1:9/").stderr
    assert run_json(home, "add", "127.0.0.1", "--audience", "intranet")["audience"] == "intranet"


def test_a_port_in_use(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run(home, "serve", "--listen", f"127.0.0.1:{taken.getsockname()[1]}", expect=1)
    [line] = done.stderr.splitlines()
    assert "already in use" in line


@pytest.mark.parametrize("used_before", [False, True])
def test_a_read_only_home(home, docs, used_before):
    home.mkdir(exist_ok=True)
    if used_before:
        run(home, "crawl", docs)
    for path in [*home.rglob("*"), home]:
        path.chmod(0o500 if path.is_dir() else 0o400)
    # Root writes anywhere, unless it gives that right up.
    humbled = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = subprocess.run([*humbled, *COMMAND, "crawl", docs, "--home", home], capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert (done.returncode, "Cannot write to the home folder" in line) == (1, True)


def test_a_terminal_gets_a_prompt_and_a_progress_bar(home, docs):
    write(docs, {f"{n}.txt": "x" * 20_000 for n in range(10)})
    with ftp_server(docs, user="li", password="right") as server:
        address = server.url.replace("//", "//li@")
        ours, theirs = pty.openpty()
        screen = b""
        for arguments in (["add", address, "--bandwidth", "100KB"], ["crawl"]):
            command = ["setsid", "--ctty", "--wait", *COMMAND, *arguments, "--home", home]
            with subprocess.Popen(
                command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}
            ):
                if arguments[0] == "add":
                    while b"Password" not in screen:
                        screen += os.read(ours, 4096)
                    os.write(ours, b"right\n")
                while arguments[0] == "crawl" and b"10 added" not in screen:
                    screen += os.read(ours, 4096)
        os.close(ours)
        os.close(theirs)
    assert b"right" not in screen
    assert "━".encode() in screen and b"/s  0 failed" in screen


def test_a_search_does_not_load_what_only_other_commands_need(home, real_starts):
    imports = run(home, "search", "word", PYTHONPROFILEIMPORTTIME="1").stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "tantivy" in loaded
    assert not loaded & {"xunmi.crawl.crawler", "aiohttp", "apprise", "cryptography", "PIL"}


@pytest.mark.skipif(sys.platform == "win32", reason="Its arguments are always Unicode")
def test_a_name_in_another_encoding_is_just_unknown(home):
    assert "There is no source named" in run(home, "remove", "\udcff", expect=2).stderr
