"""Times every feature on a small home and on large ones, and prints one table, slowest first."""

import os
import re
import statistics
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.harness.errors import Failed
from benchmarks.harness.figures import Figure, number, ours
from benchmarks.harness.home import Home, new_home, scratch_folder
from benchmarks.harness.options import Options
from benchmarks.harness.profiling import profiled
from benchmarks.inputs.homes import large_homes, small_home
from benchmarks.rows.features import asking, changing, meaning
from benchmarks.rows.features.stage import Case, Files, make_files, set_stage
from xunmi import Engine, XunmiError

_LIMITS = {(asking.HELP, "command"): 200, (asking.SEARCH, "command"): 500}
_SECONDS_TOO_LONG_TO_REPEAT = 5
_REMOVE_ALL = "remove the largest source"

Times = dict[tuple[str, str], float]
"""Milliseconds by feature and interface."""


def features(options: Options) -> Iterator[Figure]:
    """Time each feature through the command, HTTP and Python, on copies of the small and large homes."""
    homes = {"small home": small_home(options), **large_homes(options)}
    for home in homes.values():
        home.check_confined()
    failures: list[str] = []
    with scratch_folder(options) as folder:
        files = make_files(folder, options.entries, options.documents)
        columns = {name: _column(options, name, home, files, failures) for name, home in homes.items()}
    keys = {key for times in columns.values() for key in times}
    print(f"  {'milliseconds':36}{'':9}" + "".join(f"{name:>12}" for name in columns))
    for key in sorted(keys, key=lambda key: -max(times.get(key, 0) for times in columns.values())):
        cells = [number(times[key]) if key in times else "failed" for times in columns.values()]
        print(f"  {key[0]:36}{key[1]:9}" + "".join(f"{cell:>12}" for cell in cells))
    for name, times in columns.items():
        for key, milliseconds in times.items():
            limit = _LIMITS.get(key)
            yield Figure(", ".join((*key, name)), "ms", ours(milliseconds), limit=limit, tabled=not limit)
    if failures:
        raise Failed("\n".join(failures))


def _column(options: Options, name: str, home: Home, files: Files, failures: list[str]) -> Times:
    times: Times = {}
    for case in _cases(options, name, home, files):
        if _is_wanted(options, case.feature):
            try:
                times[case.feature, case.interface] = 1000 * _seconds(case, options.runs)
            except (Failed, XunmiError) as error:
                failures.append(f"{case.feature}, {case.interface}, {name}: {error}")
    return times


def _is_wanted(options: Options, feature: str) -> bool:
    return bool(re.search(options.only, feature)) and not (options.skip and re.search(options.skip, feature))


def _cases(options: Options, name: str, original: Home, files: Files) -> Iterator[Case]:
    """Each case is to be run before the next is asked for: the server is up only while it is needed."""
    with new_home(options, copy_of=original) as home:
        entries, stage = home.entries(), set_stage(home, files)
        print(f'  {name}: {entries:,} entries; searching for "{stage.word}"')
        with profiled(options.profile, f"features {name}", os.getpid()):
            yield from asking.by_command(stage)
            with Engine(home.path) as engine:
                yield from asking.by_python(stage, engine)
            yield from changing.by_command(stage)
            with Engine(home.path) as engine:
                yield from changing.by_python(stage, engine)
            with home.serving() as server:
                yield from changing.signing_in(stage, server.client)
                yield from asking.by_http(stage, server.client)
                yield from asking.by_mcp(stage, server.client.origin)
                yield from changing.by_http(stage, server.client)
    if options.model and any(_is_wanted(options, feature) for feature in meaning.FEATURES):
        with new_home(options, copy_of=original) as home:
            yield from meaning.cases(set_stage(home, files), options.model)
    if _is_wanted(options, _REMOVE_ALL):
        with new_home(options, copy_of=original) as home:
            yield Case(_REMOVE_ALL, "command", partial(home.run, "remove", stage.source), once=True)


def _seconds(case: Case, runs: int) -> float:
    """A first call loads what is needed and is not counted, unless it is the only one."""
    if case.prepare:
        case.prepare()
    taken = []
    for _ in range(1 + runs):
        started = time.perf_counter()
        case.act()
        taken.append(time.perf_counter() - started)
        if case.once or taken[-1] > _SECONDS_TOO_LONG_TO_REPEAT:
            return taken[-1]
    return statistics.median_high(taken[1:])
