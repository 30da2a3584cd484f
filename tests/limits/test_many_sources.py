"""Hundreds of sources, servers that never answer, and few open files."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests import driving
from tests.driving import eventually, paths, run, serving, write
from tests.patience import PATIENT
from tests.servers.web import page, web_server


def limit_open_files(monkeypatch, options):
    """For the commands that the test then runs."""
    limited = ("sh", "-c", f'ulimit {options} && exec "$@"', "-", *driving.COMMAND)
    monkeypatch.setattr(driving, "COMMAND", limited)


def add_folders(engine, root, count, **options):
    write(root, {f"f{n}/a{n}.txt": "word" for n in range(count)})
    with engine.context().catalog.database.transaction():
        for n in range(count):
            engine.add(root / f"f{n}", **options)


def test_300_watched_sources_and_a_flood_of_connections_in_256_open_files(engine, home, docs, monkeypatch):
    add_folders(engine, docs, 300, watch=True)
    limit_open_files(monkeypatch, "-n 256")
    with serving(home, "--public-listen", "127.0.0.1:0") as xunmi, ExitStack() as stack:
        for _ in range(600):
            stack.enter_context(socket.create_connection(("127.0.0.1", httpx.URL(xunmi.urls[1]).port)))
        assert xunmi.get(f"{xunmi.urls[1]}healthz").status_code == 200
        eventually(lambda: xunmi.search("word")["total"] == 300)
        write(docs, {f"f{n}/new.txt": "later" for n in (0, 150, 299)})
        eventually(lambda: xunmi.search("later")["total"] == 3)
        assert "limit" not in xunmi.process.output()


def test_a_crawl_of_many_sources_in_256_open_files(engine, home, docs, monkeypatch):
    add_folders(engine, docs, 150)
    limit_open_files(monkeypatch, "-n 256")
    run(home, "crawl")
    assert len(paths(engine, "word")) == 150


def test_the_command_raises_a_low_soft_limit():
    program = "import atexit, resource, xunmi.cli\n"
    program += (
        "atexit.register(lambda: print(resource.getrlimit(resource.RLIMIT_NOFILE)[0]))\nxunmi.cli.main()"
    )
    limited = ["sh", "-c", 'ulimit -n 1000 && ulimit -S -n 256 && exec "$@"', "-"]
    assert (
        subprocess.check_output([*limited, sys.executable, "-c", program, "--version"]).split()[-1] == b"1000"
    )


@pytest.mark.unclustered
def test_servers_that_never_answer_hold_up_no_other_source(engine, docs, monkeypatch):
    """`serve` takes its turns from the same place. No time limit ends the silence before the test does."""
    for limit in ("web.exchange.SECONDS_TO_ANSWER", "connections.PATIENCE", "ftp.connection.REPLY_SECONDS"):
        monkeypatch.setattr(f"xunmi.sources.{limit}", 10 * PATIENT)
    write(docs, {"a.txt": "word"})
    with ThreadPoolExecutor(1) as thread, web_server({"/": page("word")}) as site, ExitStack() as stack:
        silent = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(16)]
        for number, server in enumerate(silent):
            engine.add(f"{('ftp', 'http')[number % 2]}://127.0.0.1:{server.getsockname()[1]}/")
        engine.add(f"{site.url}/")
        engine.add(docs)
        has_ended = []

        def progress(report):
            if has_ended:
                raise InterruptedError

        crawling = thread.submit(engine.crawl, progress=progress)
        try:
            eventually(lambda: len(paths(engine, "word")) == 2)
        finally:
            has_ended.append(True)
    assert isinstance(crawling.exception(), InterruptedError | None)
