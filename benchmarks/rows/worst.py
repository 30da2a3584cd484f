"""The slowest queries: those that somebody might type, and those made to reach the limits."""

import os
import string
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import xunmi
from benchmarks.harness.figures import Figure, Side, median_time
from benchmarks.harness.options import Options
from benchmarks.harness.processes import Timing
from benchmarks.harness.profiling import profiled
from benchmarks.inputs.homes import large_homes

_HAN = (
    "的一是在不了有和人这中大为上个国我以要他时来用们生到作地于出就分"
    "对成会可主发年动同工也能下过子说产种面而方后多定行学法所民得经"
)
_WORDS = ["usr", "share", "doc", "lib", "html", "png", "python", "src", "man", "test", "data", "file"]
Query = tuple[str, dict[str, Any]]
_PLAUSIBLE: list[Query] = [
    *((query, {}) for query in ("e", "的", "usr", "NOT x", "size:>0")),
    *((query, {}) for query in ("*a*", "*.html", "*a*e", "?a*", "*a*e *e*s", "*test*data*", "*a*e*")),
    ("usr", {"offset": 9990}),
    ("usr", {"offset": 9000, "limit": 1000}),
    ("usr", {"sort": "name", "offset": 9990}),
    ("usr", {"facets": True, "group": True, "offset": 9990}),
    ("usr share doc", {"explain": True}),
    ('"usr share"', {}),
    ("usr/share/doc", {}),
    ("shrae", {"mode": "fuzzy"}),
    ("的", {"offset": 9990}),
    ("的", {"sort": "name", "offset": 9990}),
    ("的", {"facets": True, "group": True, "offset": 9990}),
    ("人民正府", {"mode": "fuzzy"}),
]
_CONTRIVED: list[Query] = [
    ("*a*e* *e*s*", {}),
    (" ".join(_WORDS), {"mode": "fuzzy"}),
    (" ".join(string.ascii_lowercase[:12]), {"mode": "fuzzy"}),
    (_HAN[:40], {"mode": "fuzzy"}),
    (" ".join(string.ascii_lowercase + string.digits), {}),
    (" OR ".join(string.ascii_lowercase + string.digits), {}),
    (" ".join(a + b for a in "aeilost" for b in "aeilnrst"), {}),
    (" ".join(_WORDS * 14), {}),
    (" OR ".join(_WORDS * 8), {}),
    (" OR ".join(['"usr share"'] * 60), {}),
    ('"' + "usr share " * 99 + '"', {}),
    ((_HAN * 20)[:1000], {}),
    (" OR ".join(_HAN), {}),
]
_TYPED = ("a", "us", "sha", "的")
_SLOWEST_SHOWN = 6


def queries(options: Options) -> Iterator[Figure]:
    """The worst queries on the large homes, through Python."""
    for name, home in large_homes(options).items():
        note = f"{home.entries():,} entries"
        with xunmi.Engine(home.path) as engine, profiled(options.profile, f"worst {name}", os.getpid()):
            engine.search("寻觅 xunmi")  # Loads the dictionaries.
            plausible = [_search(engine, query, options.runs) for query in _PLAUSIBLE]
            plausible += [
                _time(f"completing {typed}", partial(engine.suggest, typed), options.runs) for typed in _TYPED
            ]
            contrived = [_search(engine, query, options.runs) for query in _CONTRIVED]
        for kind, sides, limit in (("plausible", plausible, 1), ("contrived", contrived, 3)):
            sides.sort(key=lambda side: -side.value)
            slowest = Side("Xunmi", sides[0].value, sides[0].cpu)
            yield Figure(f"The worst {kind} query on {name}", "s", slowest, limit=limit, note=note)
            for side in sides[:_SLOWEST_SHOWN]:
                print(f"    {side.value:8.3f} s  {side.name}")


def _search(engine: xunmi.Engine, query: Query, runs: int) -> Side:
    text, choices = query
    return _time(f"{text[:40]} {choices or ''}".strip(), partial(engine.search, text, **choices), runs)


def _time(label: str, ask: Callable[[], object], runs: int) -> Side:
    timings, outcome = [], ""
    for _ in range(runs):
        started, cpu = time.perf_counter(), time.process_time()
        try:
            answer = ask()
            outcome = f": {answer.total:,} found" if isinstance(answer, xunmi.Results) else ""
        except xunmi.QueryError:
            outcome = ": refused"
        timings.append(Timing(time.perf_counter() - started, time.process_time() - cpu))
    return median_time(label + outcome, timings)
