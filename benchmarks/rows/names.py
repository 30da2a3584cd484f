"""Finding any piece of a name among millions of paths."""

import statistics
import time
from collections.abc import Iterator, Sequence

from benchmarks.harness.errors import given, installed
from benchmarks.harness.figures import Figure, Side, percentile
from benchmarks.harness.home import Server
from benchmarks.harness.memory import cpu_of
from benchmarks.harness.options import Options
from benchmarks.harness.processes import Timing
from benchmarks.harness.profiling import profiled
from benchmarks.harness.totals import agreement
from benchmarks.inputs.homes import name_records, path_sample
from benchmarks.inputs.kept import kept
from benchmarks.inputs.paths import line_count, name_pieces
from benchmarks.peers.programs import build_plocate, plocate

# Xunmi also ignores accents, width and the kind of a bracket.
_TOLERANCE = 0.01

Timings = list[tuple[Timing, int]]


def piece_query(piece: str) -> str:
    return f'name:"{piece}"'


def pieces(options: Options) -> Iterator[Figure]:
    """Count the names of --paths that hold a piece, beside plocate. Xunmi also returns ten hits."""
    given(options.paths, "--paths")
    installed("plocate", "plocate-build", "bash")
    sample = path_sample(options, options.names)
    database = kept(sample.with_name(f"plocate-{sample.name}"), lambda part: build_plocate(sample, part))
    home = name_records(options, options.names).home(options)
    wanted = name_pieces(sample, options.pieces)
    runs, peer = [], []
    with home.serving() as server:
        # This round compares the totals, and brings both indexes into memory.
        totals = ([total for _, total in run] for run in (_ask(server, wanted), plocate(database, wanted)))
        agreed = agreement(wanted, next(totals), next(totals), _TOLERANCE)
        for _ in range(options.runs):
            with profiled(options.profile, "names", server.pid):
                runs.append(_ask(server, wanted))
            peer.append(plocate(database, wanted))
    note = f"{line_count(sample):,} paths; {agreed}"
    yield Figure(
        "Piece of a name, p50", "ms", _at("Xunmi", runs, 0.5), _at("plocate", peer, 0.5), 2, note=note
    )
    yield Figure("Piece of a name, p99", "ms", _at("Xunmi", runs, 0.99), _at("plocate", peer, 0.99), 10)


def _ask(server: Server, wanted: Sequence[str]) -> Timings:
    answers, before = [], cpu_of(server.pid)
    for piece in wanted:
        started = time.perf_counter()
        total = server.total(piece_query(piece))
        answers.append((time.perf_counter() - started, total))
    cpu = (cpu_of(server.pid) - before) / len(wanted)
    return [(Timing(wall, cpu), total) for wall, total in answers]


def _at(name: str, runs: Sequence[Timings], share: float) -> Side:
    """The CPU time is the mean of all searches."""
    wall = statistics.median_high(percentile([timing.wall for timing, _ in run], share) for run in runs)
    return Side(name, 1000 * wall, 1000 * statistics.median_high(run[0][0].cpu for run in runs))
