"""Searching as a user who passes some of many permission sets."""

import os
import random
import statistics
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import combinations
from pathlib import Path

from benchmarks.harness.client import Client
from benchmarks.harness.errors import Absent, given, same
from benchmarks.harness.figures import Figure, Side, percentile
from benchmarks.harness.home import Home
from benchmarks.harness.memory import cpu_of
from benchmarks.harness.options import Options
from benchmarks.inputs.homes import path_sample
from benchmarks.inputs.kept import kept, place
from benchmarks.inputs.paths import build_tree, name_pieces

_SETS, _FILES_IN_A_ROW, _GROUPS, _GROUPS_OF_A_USER, _FIRST_ID = 10_000, 10, 700, 200, 20_000
# How many of each user's groups the files name. They pass about a tenth and a half of the sets.
_USERS = {"few": 35, "half": 200}
_NO_ID = 0xFFFF_FFFF
_Asked = tuple[list[float], float]
"""The seconds of each search, and the server's CPU seconds for all."""


def searching(options: Options) -> Iterator[Figure]:
    """Search --restricted files of --paths under 10,000 permission sets, as users in 200 groups."""
    origin = given(options.paths, "--paths")
    if not (wrapper := next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None)):
        raise Absent("it needs libnss-wrapper, which gives the server its users")
    folder = place(options.work, "restricted", origin, options.restricted)
    tree = kept(folder, lambda part: _build(origin, part, options.restricted))
    home = Home(kept(folder.with_name(f"home-{folder.name}"), lambda part: _crawl(Home(part), tree)))
    # The sample and the tree begin with the same paths.
    queries = [
        f'"{piece}"' for piece in name_pieces(path_sample(options, options.restricted), options.pieces)
    ]
    tokens = {name: home.run("user", "token", name, "--json").json()["token"] for name in ("boss", *_USERS)}
    with home.serving(LD_PRELOAD=str(wrapper), **_accounts(options.work)) as server:

        def ask(name: str, wanted: Sequence[str]) -> tuple[_Asked, int]:
            times, total, before = [], 0, cpu_of(server.pid)
            with closing(Client(server.client.origin, tokens[name])) as client:
                for query in wanted:
                    started = time.perf_counter()
                    total = client.json("/api/search", q=query)["total"]
                    times.append(time.perf_counter() - started)
            return (times, cpu_of(server.pid) - before), total

        shares = {name: ask(name, [*queries, "*"])[1] for name in tokens}
        same("entries", Xunmi=shares["boss"], given=home.entries())
        runs = [{name: ask(name, queries)[0] for name in tokens} for _ in range(options.runs)]
    for name in _USERS:
        seen = f"{shares[name] / shares['boss']:.0%} of {shares['boss']:,} entries"
        for share in (0.5, 0.9, 0.99):
            ours, peer = (
                _at(label, [run[who] for run in runs], share)
                for label, who in (("Xunmi", name), ("an administrator", "boss"))
            )
            yield Figure(
                f"Search as a user who passes {name}, p{100 * share:.0f}", "ms", ours, peer, 0.5, note=seen
            )


def _at(name: str, runs: Sequence[_Asked], share: float) -> Side:
    """The CPU time is the mean of all searches."""
    wall = statistics.median_high(percentile(times, share) for times, _ in runs)
    return Side(name, 1000 * wall, 1000 * statistics.median_high(cpu / len(times) for times, cpu in runs))


def _build(paths: Path, root: Path, entries: int) -> None:
    """Each file may be read by its owner and by two groups. Folders are open."""
    build_tree(paths, root, entries)
    pairs = random.Random(1).sample(list(combinations(range(_GROUPS), 2)), _SETS)
    files = [os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names]
    in_a_row = min(_FILES_IN_A_ROW, len(files) // _SETS or 1)
    for number, file in enumerate(files):
        groups = [(0x8, 4, _FIRST_ID + group) for group in pairs[number // in_a_row % _SETS]]
        rows = [(0x1, 6, _NO_ID), (0x4, 0, _NO_ID), *groups, (0x10, 4, _NO_ID), (0x20, 0, _NO_ID)]
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *row) for row in rows)
        os.setxattr(file, "system.posix_acl_access", acl)


def _crawl(home: Home, tree: Path) -> None:
    home.run("add", tree, "--names-only", "--audience", "users", "--every", "365d")
    home.run("crawl")
    home.run("user", "add", "boss", "--admin")
    for name in _USERS:
        home.run("user", "add", name)


def _accounts(work: Path) -> dict[str, str]:
    """The variables that make libnss-wrapper answer from files of our own."""
    passwd, group = work / "restricted-passwd", work / "restricted-group"
    users = [
        f"{name}:x:{_FIRST_ID + number}:{_FIRST_ID}::/:/bin/false\n" for number, name in enumerate(_USERS)
    ]
    passwd.write_text(Path("/etc/passwd").read_text() + "".join(users))
    members = {
        name: {*range(named), *range(_GROUPS, _GROUPS + _GROUPS_OF_A_USER - named)}
        for name, named in _USERS.items()
    }
    rows = {n: [name for name in _USERS if n in members[name]] for n in range(_GROUPS + _GROUPS_OF_A_USER)}
    group.write_text("".join(f"g{n}:x:{_FIRST_ID + n}:{','.join(names)}\n" for n, names in rows.items()))
    return {"NSS_WRAPPER_PASSWD": str(passwd), "NSS_WRAPPER_GROUP": str(group)}
