"""From a change on disk until the API shows it."""

import random
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness.errors import Absent, given
from benchmarks.harness.figures import Figure, middle, number, ours, percentile
from benchmarks.harness.home import XUNMI, Server, new_home, scratch_folder
from benchmarks.harness.options import Options
from benchmarks.harness.processes import Word, running, wait_until
from benchmarks.harness.profiling import profiled
from benchmarks.inputs.paths import build_tree
from benchmarks.servers.file_servers import smbd
from benchmarks.servers.vsftpd import ADDRESS, check_vsftpd, vsftpd

_CHANGES_A_ROUND = 4


def delays(options: Options) -> Iterator[Figure]:
    """A change in a tree of --paths until it is searchable: watched, through an agent, and on Samba."""
    paths = given(options.paths, "--paths")
    with scratch_folder(options) as scratch:
        entries = build_tree(paths, root := scratch / "root", options.entries)
        folders = sorted({path.parent for path in root.rglob("*")})
        yield _figure(options, "in a watched folder", [root, "--watch"], folders, entries)
        try:
            check_vsftpd()
            with vsftpd(root):
                yield _figure(options, "through an agent", [ADDRESS], folders, entries, agent_at=root)
        except Absent as error:
            print(f"  The agent is left out: {error}")
        try:
            with smbd(root) as share:
                # Of the changes that are made on its own disk, Samba reports only those in the top folder.
                yield _figure(options, "in a watched share", [*share.words, "--watch"], [root], entries)
        except Absent as error:
            print(f"  The share is left out: {error}")


def _figure(
    options: Options,
    way: str,
    source: list[Word],
    folders: list[Path],
    entries: int,
    agent_at: Path | None = None,
) -> Figure:
    rng = random.Random(1)
    with new_home(options) as home, ExitStack() as stack:
        home.run("add", *source, "--name", "files", "--audience", "intranet")
        home.run("crawl")
        server = stack.enter_context(home.serving())
        if agent_at:
            command = [*XUNMI, "agent", agent_at, "--server", server.client.origin, "--source", "files"]
            stack.enter_context(running(command, XUNMI_TOKEN=home.run("token", "files").output.strip()))
        _round(server, folders, rng)  # Its first change waits for the rescan with which watching starts.
        rounds = range(-(-options.changes // _CHANGES_A_ROUND))
        with profiled(options.profile, f"watch {way}", server.pid):
            runs = [[s for _ in rounds for s in _round(server, folders, rng)] for _ in range(options.runs)]
    run = middle(runs, lambda seconds: percentile(seconds, 0.95))
    note = f"{entries:,} entries; p50 {number(statistics.median(run))} s, at most {number(max(run))} s"
    return Figure(f"A change {way}, p95", "s", ours(percentile(run, 0.95)), limit=1, note=note)


def _round(server: Server, folders: list[Path], rng: random.Random) -> list[float]:
    """Creates, changes, moves and deletes a file."""

    def until(word: str, titles: list[str]) -> float:
        def shown() -> list[str]:
            return [hit["title"] for hit in server.client.json("/api/search", q=f'"{word}"')["hits"]]

        started = time.perf_counter()
        wait_until(lambda: shown() == titles)
        return time.perf_counter() - started

    mark = rng.randrange(10**9)
    file, moved = rng.choice(folders) / f"new{mark}.txt", rng.choice(folders) / f"moved{mark}.txt"
    file.write_text(f"created{mark} 停电通知", "utf-8")
    seconds = [until(f"created{mark}", [file.name])]
    file.write_text(f"changed{mark} 检修", "utf-8")
    seconds.append(until(f"changed{mark}", [file.name]))
    file.rename(moved)
    seconds.append(until(f"changed{mark}", [moved.name]))
    moved.unlink()
    return [*seconds, until(f"changed{mark}", [])]
