"""One server that crawls, watches, searches and hands out files for a long time, and must not grow."""

import json
import random
import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil

from benchmarks.harness.client import Client
from benchmarks.harness.errors import Failed
from benchmarks.harness.figures import Figure, number, ours
from benchmarks.harness.home import Home, Server, new_home, scratch_folder
from benchmarks.harness.memory import MB, cpu_of, family, memory_of
from benchmarks.harness.options import Options
from benchmarks.harness.processes import wait_until
from benchmarks.inputs.churn import TOPICS, Churn, content
from benchmarks.servers.nginx import static_site
from benchmarks.servers.vsftpd import ADDRESS, check_vsftpd, vsftpd

_EVERY = "5s"
_CHANGES_A_SECOND = {"site": 2, "ftp": 2, "folder": 5}
_SEARCHES_A_SECOND, _DOWNLOADS_A_SECOND, _SAMPLES_A_SECOND = 10, 2, 0.5
# The first third is left to caches and to the catalog's log, which fill up to their limits.
_MAX_GROWTH = 1.1
_SECONDS_TO_SETTLE = 120
_MAX_SHOWN = 10
_WORD = re.compile(r"mark\d+")
# Whatever else the server prints is an error. A file may well go between its listing and its reading.
_ROUTINE = re.compile(
    r"Xunmi is serving at .*|Open this link, once.*|\w+: [\d,]+ entries; .*|\w+: .*/s  [\d,]+ failed"
    r"|  \S+: (the server answered 404|no such file or directory|.*\b550\b.*)|  and [\d,]+ more"
)


def endurance(options: Options) -> Iterator[Figure]:
    """--minutes of crawling, watching, searching and downloading at once: no error, and no growth."""
    check_vsftpd()
    with scratch_folder(options) as scratch, new_home(options) as home:
        trees = {name: Churn(scratch / name, site=name == "site") for name in _CHANGES_A_SECOND}
        with static_site(trees["site"].root) as start, vsftpd(trees["ftp"].root):
            home.run("add", start, "--name", "site", "--every", _EVERY)
            home.run("add", ADDRESS, "--name", "ftp", "--every", _EVERY)
            home.run("add", trees["folder"].root, "--name", "folder", "--watch")
            home.run("crawl")
            with home.serving() as server:
                soak = _Soak(home, server, trees)
                soak.run(60 * options.minutes)
                cores = cpu_of(server.pid) / (60 * options.minutes)
                soak.check_the_end()
    for (what, unit), samples in soak.samples.items():
        size = len(samples) // 3
        thirds = [statistics.fmean(samples[n * size : (n + 1) * size]) for n in range(3)]
        note = f"means of the thirds: {', '.join(map(number, thirds))} {unit}; at most {number(max(samples))}"
        growth = ours(thirds[2] / thirds[1])
        yield Figure(f"{what}, last third against second", "×", growth, limit=_MAX_GROWTH, note=note)
    done = ", ".join(f"{count:,} {what}" for what, count in sorted(soak.done.items()))
    note = f"{done}; the server took {cores:.2f} cores"
    yield Figure(f"Errors in {options.minutes} minutes", "", ours(len(soak.errors)), limit=0, note=note)
    if soak.errors:
        raise Failed("\n    ".join([f"{len(soak.errors):,} errors", *soak.errors[:_MAX_SHOWN]]))


class _Soak:
    def __init__(self, home: Home, server: Server, trees: dict[str, Churn]) -> None:
        self._home, self._server, self._trees = home, server, trees
        self._rng = random.Random(1)
        self.samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        self.done: Counter[str] = Counter()
        self.errors: list[str] = []

    def run(self, seconds: float) -> None:
        end, origin = time.monotonic() + seconds, self._server.client.origin

        def repeat(what: str, rate: float, action: Callable[[], object]) -> None:
            while (now := time.monotonic()) < end:
                try:
                    action()
                except Failed as error:
                    self.errors.append(str(error))
                self.done[what] += 1
                time.sleep(max(0, now + 1 / rate - time.monotonic()))

        with closing(Client(origin)) as searcher:
            jobs = [
                *((f"{name} changes", _CHANGES_A_SECOND[name], t.change) for name, t in self._trees.items()),
                ("searches", _SEARCHES_A_SECOND, partial(self._search, searcher)),
                ("downloads", _DOWNLOADS_A_SECOND, self._download),
                ("samples", _SAMPLES_A_SECOND, self._sample),
            ]
            with ThreadPoolExecutor(len(jobs)) as threads:
                try:
                    for job in [threads.submit(repeat, *job) for job in jobs]:
                        job.result()
                finally:
                    end = 0

    def _search(self, client: Client) -> None:
        query = " ".join(self._rng.sample(TOPICS, 2))
        match self._rng.randrange(4):
            case 0:
                self._find_steady(client, self._rng.choice(list(self._trees)))
            case 1:
                client.get("/api/suggest", q=query[:2])
            case route:
                if b"<mark>" not in client.get("/" if route == 2 else "/api/search", q=query):
                    raise Failed(f"nothing was found for {query}")

    def _find_steady(self, client: Client, source: str) -> tuple[str, str]:
        """The word of a file that nothing touches, and where it can be downloaded."""
        word = self._rng.choice(list(self._trees[source].steady.values()))
        hits = client.json("/api/search", q=f'"{word}"')["hits"]
        if len(hits) != 1:
            raise Failed(f"{word} of {source} has {len(hits)} hits")
        return word, hits[0]["download"]

    def _download(self) -> None:
        with closing(Client(self._server.client.origin)) as client:
            word, link = self._find_steady(client, self._rng.choice(("ftp", "folder")))
            if client.get(link) != content(word):
                raise Failed(f"{link} gave other bytes than those of {word}")

    def _sample(self) -> None:
        pid, path = self._server.pid, self._home.path
        handles = threads = size = 0
        for process in family(pid):
            with suppress(psutil.NoSuchProcess):
                handles, threads = handles + process.num_fds(), threads + process.num_threads()
        for file in path.rglob("*"):
            with suppress(FileNotFoundError):
                size += file.stat().st_size
        memory = memory_of(pid, path)
        self.samples["Memory (PSS)", "MB"].append(memory.own + memory.index)
        self.samples["Open files and sockets", "handles"].append(handles)
        self.samples["Threads", "threads"].append(threads)
        self.samples["The home on disk", "MB"].append(size / MB)

    def check_the_end(self) -> None:
        """Once the changes have stopped, the server must catch up by itself."""
        try:
            wait_until(lambda: not self._differences(), _SECONDS_TO_SETTLE, step=3)
        except Failed:
            self.errors += self._differences()
        # The harness sends the server's output to a file without a name.
        log = Path(f"/proc/{self._server.pid}/fd/2").read_text("utf-8", "replace").splitlines()
        self.done["crawls"] = sum(" entries; " in line for line in log)
        self.errors += [f"the log says: {line}" for line in log if not _ROUTINE.fullmatch(line)]

    def _differences(self) -> list[str]:
        """Between the sources and first the catalog, then the index."""
        expected = {(name, *each) for name, tree in self._trees.items() for each in tree.expected().items()}
        records = [json.loads(line) for line in self._home.run("export").output.splitlines()]
        found = {(r["source"], r["path"], word) for r in records for word in _WORD.findall(r.get("text", ""))}
        if found != expected:
            return [f"the catalog {'lacks' if e in expected else 'keeps'} {e}" for e in found ^ expected]
        if (entries := self._server.total("name:*")) != len(records):
            return [f"the index has {entries:,} entries, the catalog {len(records):,}"]
        ask = partial(self._server.client.json, "/api/search")
        return [
            f"the index does not find {path} of {name} by {word}"
            for name, path, word in expected
            if [(hit["source"], hit["path"]) for hit in ask(q=f'"{word}"')["hits"]] != [(name, path)]
        ]
