"""Using Xunmi as its users do: files on disk, the command, and a running server."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import httpx
import pytest

import xunmi
from tests.homes import prepared
from tests.patience import PATIENT
from xunmi.crawl.context import CrawlRequest
from xunmi.crawl.crawler import Crawler
from xunmi.model.status import unwatched

# Set this variable to test a copy that is installed elsewhere.
INSTALLED = os.environ.get("XUNMI_TEST_COMMAND")
COMMAND = (INSTALLED,) if INSTALLED else (sys.executable, "-m", "xunmi")
LONG_AGO = 1_600_000_000
PASSWORD = "correct horse 电池"
# The example in the standard for these numbers.
IDENTITY_NUMBER = "11010519491231002X"


def write(root, files, modified=LONG_AGO):
    """`files` maps relative paths, as text or bytes, to contents. `modified=None` means now."""
    for name, content in files.items():
        path = Path(root, os.fsdecode(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if modified is not None:
            os.utime(path, (modified, modified))


def setfacl(rule, path):
    if not shutil.which("setfacl"):
        pytest.skip("there is no setfacl on PATH")
    subprocess.run(["setfacl", "-m", rule, path], check=True)


def eventually(condition, seconds=PATIENT):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def full_hits(engine, query, **options):
    results = engine.search(query, limit=1000, **options)
    hits = [hit for hit in results.hits if not hit.missing]
    assert len(hits) == min(results.total, 1000)
    return hits


def paths(engine, query="*", **options):
    return sorted(hit.path for hit in full_hits(engine, query, **options))


def names(engine, query, **options):
    """In the order of the results."""
    return [hit.path.rpartition("/")[2] for hit in full_hits(engine, query, **options)]


def marks(marked):
    return [html.unescape(mark) for mark in re.findall("<mark>(.*?)</mark>", marked, re.DOTALL)]


def unmarked(marked):
    return html.unescape(re.sub("</?mark>", "", marked))


def load(engine, entries, name="library", **options):
    """`entries` maps a file name to its text, or to the other fields of its line."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, f"{name}.jsonl")
        lines = (
            {"url": f"http://127.0.0.1/{key}", **({"text": value} if isinstance(value, str) else value)}
            for key, value in entries.items()
        )
        file.write_text("".join(json.dumps(line) + "\n" for line in lines))
        report = engine.import_file(file, **options)
    assert not report.notes
    return report


@contextmanager
def library(entries):
    with tempfile.TemporaryDirectory() as home, prepared(Path(home)), xunmi.Engine(home) as engine:
        load(engine, entries)
        yield engine


def run(home, *arguments, expect=0, **environment):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | {"XUNMI_HOME": str(home)} | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENT,
    )
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_json(home, *arguments, **options):
    return json.loads(run(home, *arguments, "--json", **options).stdout)


@contextmanager
def started(home, *arguments, **environment):
    """A command that keeps running. `process.output()` is all that it has printed."""
    with tempfile.TemporaryDirectory() as scratch, open(log := Path(scratch, "log"), "wb") as sink:
        environment = os.environ | {"XUNMI_HOME": str(home)} | environment
        options = {
            "env": environment,
            "stdin": subprocess.DEVNULL,
            "stdout": sink,
            "stderr": sink,
        }
        with subprocess.Popen([*COMMAND, *map(str, arguments)], **options) as process:
            process.output = lambda: log.read_text("utf-8", "replace")
            try:
                yield process
            except BaseException as error:
                error.add_note(f"xunmi {arguments[0]} printed:\n{process.output()}")
                raise
            finally:
                process.terminate()
                process.wait(PATIENT)
        assert "Traceback" not in process.output(), process.output()


@cache
def usual_trust():
    """Each client would otherwise load the authorities again, which takes longer than most requests."""
    return httpx.create_ssl_context(trust_env=False)


class Served(httpx.Client):
    def __init__(self, *, verify=True, **options):
        super().__init__(verify=usual_trust() if verify is True else verify, timeout=PATIENT, **options)

    def search(self, query, **parameters):
        response = self.get("/api/search", params={"q": query, **parameters})
        assert response.status_code == 200, response.text
        return response.json()

    def submit(self, route, files=None, **fields):
        """Send a form as a browser would, with the proof that a page of the site carries."""
        page = self.get(route if route.startswith(("signin", "setup")) else "account")
        proof = re.search(r'name="proof" value="(\w+)"', page.text)[1]
        return self.post(route, data={"proof": proof, **fields}, files=files)

    @contextmanager
    def visitor(self, name=None, *, listener=0, **options):
        """Another client, signed in if it has a `name`."""
        with Served(base_url=self.urls[listener], trust_env=False, **options) as other:
            if name:
                assert other.submit("signin", name=name, password=PASSWORD).status_code == 303
            yield other

    def paths(self, query="*"):
        return sorted(hit["path"] for hit in self.search(query, limit=1000)["hits"] if not hit["missing"])


@contextmanager
def serving(home, *arguments, listen="127.0.0.1:0", verify=True, **options):
    """A client of `xunmi serve`, with its `process` and the `urls` of its listeners."""
    with started(home, "serve", "--listen", listen, *arguments, **options) as process:
        eventually(lambda: "serving at" in process.output() or process.poll() is not None)
        assert process.poll() is None, process.output()
        line = re.search("serving at.*", process.output())[0]
        urls = re.findall(r"https?://\S+/", line)
        with Served(base_url=urls[0], trust_env=False, verify=verify) as client:
            client.process, client.urls = process, urls
            yield client


def scheduled_crawl(engine, name):
    """One pass as `serve` makes it, which leaves out pages that seldom change."""
    with (
        engine.context().components.indexing(),
        closing(Crawler(engine.context().components.crawl_context, unwatched, lambda: False)) as crawler,
    ):
        return crawler.crawl(engine.context().catalog.sources.named(name), CrawlRequest(scheduled=True))
