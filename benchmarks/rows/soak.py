"""One server that does everything for a long time, and must not grow.

While it runs, soak.csv in the work folder has each process's figures, and soak.log has the errors so far.
"""

import json
import random
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness.client import Client, route
from benchmarks.harness.errors import Failed
from benchmarks.harness.figures import Figure, number, ours
from benchmarks.harness.footprint import ALLOCATED, Footprint
from benchmarks.harness.home import Home, Server, new_home, scratch_folder
from benchmarks.harness.memory import cpu_of
from benchmarks.harness.options import Options
from benchmarks.harness.processes import timed, wait_until
from benchmarks.inputs.churn import READERS_GROUP, TOPICS, Churn, Scans, Shell, content
from benchmarks.servers.file_servers import smbd, sshd
from benchmarks.servers.nginx import static_site
from benchmarks.servers.vsftpd import ADDRESS, check_vsftpd, vsftpd
from benchmarks.servers.webhook import webhook

_EVERY, _RENDER_EVERY, _BACK_UP_EVERY = "30s", "5m", "10m"
_SECONDS_BETWEEN_CHANGES = {"site": 8, "ftp": 8, "smb": 8, "sftp": 8, "folder": 3}
_READER = "xunmi-reader"
_WITH_PERMISSIONS = ("smb", "sftp", "folder")
# The first third is left to caches and to the catalog's log, which fill up to their limits.
_MAX_GROWTH = 1.1
_SECONDS_TO_SETTLE = 420
_MAX_SHOWN = 10
_WORD = re.compile(r"mark\d+")
# Whatever else the server prints is an error. A file may well go between its listing and its reading.
_ROUTINE = re.compile(
    r"Xunmi is serving at .*|\w+: [\d,]+ entr(y|ies); .*|\w+: .*  [\d,]+ failed.*"
    r"|  \S+: (the server answered 404|no such file or directory|.*\b550\b.*)|  and [\d,]+ more"
    r"|\w+: [\d,]+ entr(y has|ies have) vanished at once\. .*"
)


def endurance(options: Options) -> Iterator[Figure]:
    """--minutes of every kind of source, task and request at once: no error, and no growth. Needs root."""
    check_vsftpd()
    with scratch_folder(options) as scratch, new_home(options) as home, ExitStack() as stack:
        stack.enter_context(_reader_account())
        soak = _Soak(home, scratch, options.work / "soak.log")
        soak.set_up(stack)
        home.run("semantic", "enable", *filter(None, [options.model]), "--no-wait")
        home.run("crawl")
        with home.serving() as server:
            footprint = Footprint(server.pid, home.path, options.work / "soak.csv")
            soak.run(server, footprint, 60 * options.minutes)
            cores = cpu_of(server.pid) / (60 * options.minutes)
            soak.check_the_end(server)
    for (what, unit), samples in footprint.samples.items():
        thirds = _thirds(samples)
        note = f"means of the thirds: {', '.join(map(number, thirds))} {unit}; at most {number(max(samples))}"
        for role, series in footprint.by_role.items() if what == ALLOCATED else ():
            note += f"; {role} {', '.join(map(number, _thirds(series)))}"
        growth = ours(thirds[2] / thirds[1])
        yield Figure(f"{what}, last third against second", "×", growth, limit=_MAX_GROWTH, note=note)
    done = ", ".join(f"{count:,} {what}" for what, count in sorted(soak.done.items()))
    note = f"{done}; the server took {cores:.2f} cores"
    yield Figure(f"Errors in {options.minutes} minutes", "", ours(len(soak.errors)), limit=0, note=note)
    if soak.errors:
        raise Failed("\n    ".join([f"{len(soak.errors):,} errors", *soak.errors[:_MAX_SHOWN]]))


def _thirds(samples: list[float]) -> list[float]:
    size = len(samples) // 3
    return [statistics.fmean(samples[n * size : (n + 1) * size]) for n in range(3)]


@contextmanager
def _reader_account() -> Iterator[None]:
    """A real one, since Chromium hangs for a while under nss_wrapper, and leaves a process behind."""
    number = str(READERS_GROUP)
    with ExitStack() as stack:
        timed("groupadd", "--gid", number, f"{_READER}s")
        stack.callback(timed, "groupdel", f"{_READER}s")
        timed("useradd", "--uid", number, "--gid", number, "--no-create-home", "--no-log-init", _READER)
        stack.callback(timed, "userdel", _READER)
        yield


class _Soak:
    def __init__(self, home: Home, scratch: Path, log: Path) -> None:
        self._home, self._scratch, self._log = home, scratch, log
        self._trees = {
            name: Churn(scratch / name, site=name == "site", permissions=name in _WITH_PERMISSIONS)
            for name in _SECONDS_BETWEEN_CHANGES
        }
        self._scans, self._shell = Scans(scratch / "scans"), Shell(scratch / "shell")
        self._rng = random.Random(1)
        self._passwords = {
            name: home.run("user", "add", name, *options, "--json").json()[0]["password"]
            for name, options in ((_READER, ()), ("boss", ("--admin",)))
        }
        self._tokens = {name: home.run("user", "token", name).output.strip() for name in self._passwords}
        self.done: Counter[str] = Counter()
        self.errors: list[str] = []
        log.write_text("")

    def set_up(self, stack: ExitStack) -> None:
        roots, often = {name: tree.root for name, tree in self._trees.items()}, ("--every", _EVERY)
        stack.enter_context(vsftpd(roots["ftp"]))
        sources = {
            "site": (stack.enter_context(static_site(roots["site"])), *often),
            "shell": (stack.enter_context(static_site(self._shell.root)), "--every", _RENDER_EVERY),
            "ftp": (ADDRESS, *often),
            "smb": (*stack.enter_context(smbd(roots["smb"])).words, *often, "--watch"),
            "sftp": (*stack.enter_context(sshd(roots["sftp"])).words, *often),
            "folder": (roots["folder"], "--watch"),
            "scans": (self._scans.root, "--watch"),
        }
        for name, words in sources.items():
            self._home.run("add", *words, "--name", name, "--audience", "users")
        self._home.run(
            "backups", "schedule", self._scratch / "backups", "--every", _BACK_UP_EVERY, "--keep", "2"
        )
        self._home.run("alerts", "add", "webhook", stack.enter_context(webhook()))

    def run(self, server: Server, footprint: Footprint, seconds: float) -> None:
        end, origin = time.monotonic() + seconds, server.client.origin

        def repeat(what: str, pause: float, action: Callable[[], object]) -> None:
            while (now := time.monotonic()) < end:
                try:
                    action()
                except Failed as error:
                    self.errors.append(str(error))
                    with self._log.open("a") as log:
                        log.write(f"{time.strftime('%X')} {what}: {error}\n")
                self.done[what] += 1
                while time.monotonic() < min(now + pause, end):
                    time.sleep(min(pause, 1) / 4)

        def anew(action: Callable[[Client], object]) -> None:
            with closing(Client(origin, self._tokens[_READER])) as client:
                action(client)

        with closing(Client(origin)) as reader, closing(Client(origin)) as boss:
            for name, client in ((_READER, reader), ("boss", boss)):
                client.submit("/signin", name=name, password=self._passwords[name])
            jobs = [
                *(("changes", _SECONDS_BETWEEN_CHANGES[name], t.change) for name, t in self._trees.items()),
                ("scans", 40, self._scans.change),
                ("changes of a script", 300, self._shell.change),
                ("searches", 0.5, partial(self._search, reader)),
                ("downloads", 4, partial(anew, self._download)),
                ("previews", 10, partial(anew, self._preview)),
                ("calls of MCP", 5, partial(anew, self._assist)),
                ("admin pages", 20, partial(self._administer, boss)),
                ("looks for holds", 120, partial(self._accept_removals, origin)),
                ("samples", 10, footprint.sample),
            ]
            with ThreadPoolExecutor(len(jobs)) as threads:
                try:
                    for job in [threads.submit(repeat, *job) for job in jobs]:
                        job.result()
                finally:
                    end = 0

    def _search(self, client: Client) -> None:
        rng = self._rng
        query = " ".join(rng.sample(TOPICS, 2))
        match rng.randrange(6):
            case 0:
                self._find_steady(client, rng.choice(list(self._trees)))
            case 1:
                tree = self._trees[rng.choice(_WITH_PERMISSIONS)]
                if _hits(client, word := tree.steady[rng.choice(tree.closed)]):
                    raise Failed(f"{word} is found by somebody who may not read it")
            case 2:
                client.get("/api/suggest", q=query[:2])
            case 3:
                # A query that is new to every cache.
                client.get("/api/search", q=f"{query} {chr(rng.randrange(0x4E00, 0x9FA5))}")
            case choice:
                if b"<mark>" not in client.get("/" if choice == 4 else "/api/search", q=query):
                    raise Failed(f"nothing was found for {query}")

    def _find_steady(self, client: Client, source: str) -> tuple[str, dict[str, Any]]:
        """The word of an open file that nothing touches, and its hit."""
        tree = self._trees[source]
        word = self._rng.choice([word for file, word in tree.steady.items() if file not in tree.closed])
        if len(hits := _hits(client, word)) != 1:
            raise Failed(f"{word} of {source} has {len(hits)} hits")
        return word, hits[0]

    def _download(self, client: Client) -> None:
        word, hit = self._find_steady(client, self._rng.choice(("ftp", *_WITH_PERMISSIONS)))
        if client.get(hit["download"]) != content(word):
            raise Failed(f"{hit['download']} gave other bytes than those of {word}")

    def _preview(self, client: Client) -> None:
        """Of a scan that is neither about to go, nor too new to be known."""
        name = self._rng.choice(list(self._scans.numbers)[2:-2]).name
        if not (hits := client.json("/api/search", q=f'name:"{name}"')["hits"]):
            raise Failed(f"{name} is not found")
        client.get(hits[0]["thumbnail"])
        if not (picture := re.search(r'src="\.\.(/picture/[^"]+)"', client.get(hits[0]["preview"]).decode())):
            raise Failed(f"the preview of {name} shows no picture")
        client.get(picture[1])

    def _assist(self, client: Client) -> None:
        def call(tool: str, **arguments: str) -> Any:
            message = {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
            answer = client.send("POST", "/mcp", json.dumps({"jsonrpc": "2.0", "id": 1, **message}).encode())
            if not (result := json.loads(answer).get("result", {}).get("structuredContent")):
                raise Failed(f"{tool} answered {answer[:300]!r}")
            return result

        word, _ = self._find_steady(client, self._rng.choice(list(self._trees)))
        for result in call("search", query=f'"{word}"')["results"]:
            if word in call("fetch", id=result["id"])["text"]:
                return
        raise Failed(f"an assistant does not find {word}")

    def _accept_removals(self, origin: str) -> None:
        """Within an hour, more than half of a source is replaced, which looks like an outage."""
        for source in self._home.run("sources", "--json").json():
            if source["state"] == "held":
                with closing(Client(origin)) as client:
                    client.submit("/signin", name="boss", password=self._passwords["boss"])
                    client.submit(route("/admin/source", name=source["name"]), do="accept")

    def _administer(self, client: Client) -> None:
        client.get(self._rng.choice(("/admin/", "/admin/audit", "/admin/statistics", "/metrics")))

    def check_the_end(self, server: Server) -> None:
        """Once the changes have stopped, the server must catch up by itself."""
        origin = server.client.origin
        with (
            closing(Client(origin, self._tokens["boss"])) as boss,
            closing(Client(origin, self._tokens[_READER])) as reader,
        ):
            try:
                wait_until(lambda: not self._differences(boss, reader), _SECONDS_TO_SETTLE, step=20)
            except Failed:
                self.errors += self._differences(boss, reader)
        try:
            self._home.run("alerts", "problems")
        except Failed as error:
            self.errors.append(str(error))
        if not any((self._scratch / "backups").glob("*.zip")):
            self.errors.append("no backup was made")
        # The harness sends the server's output to a file without a name.
        log = Path(f"/proc/{server.pid}/fd/2").read_text("utf-8", "replace").splitlines()
        self.done["crawls"] = sum(" entries; " in line for line in log)
        self.errors += [f"the log says: {line}" for line in log if not _ROUTINE.fullmatch(line)]

    def _differences(self, boss: Client, reader: Client) -> list[str]:
        """Between the sources and first the catalog, then what an administrator and a user find."""
        self._accept_removals(boss.origin)
        expected = {(name, *each) for name, tree in self._trees.items() for each in tree.expected().items()}
        records = [json.loads(line) for line in self._home.run("export").output.splitlines()]
        found = {(*_place(r), word) for r in records for word in _WORD.findall(r.get("text", ""))}
        if found != expected:
            return [f"the catalog {'lacks' if e in expected else 'keeps'} {e}" for e in found ^ expected]
        if (entries := boss.json("/api/search", q="name:*")["total"]) != len(records):
            return [f"the index has {entries:,} entries, the catalog {len(records):,}"]
        late = (self._shell.word, *map(str, self._scans.numbers.values()))
        differences = [f"{word} has not been read" for word in late if len(_hits(boss, word)) != 1]
        for name, path, word in () if differences else expected:
            # Samba names its groups by SIDs, which the reader lacks. Over SFTP, number and name agree.
            may = self._trees[name].may_read(path, None if name == "smb" else READERS_GROUP)
            for user, client, wanted in (("boss", boss, True), (_READER, reader, may)):
                if [_place(hit) for hit in _hits(client, word)] != [(name, path)] * wanted:
                    differences.append(f"{user} should {'' if wanted else 'not '}find {path} of {name}")
        return differences


def _place(hit: dict[str, Any]) -> tuple[str, str]:
    """The source, and the path from its root. Over SMB and SFTP, a path also has the root's own."""
    return hit["source"], "/" + "/".join(hit["path"].split("/")[-2:])


def _hits(client: Client, word: str) -> Any:
    return client.json("/api/search", q=f'"{word}"')["hits"]
