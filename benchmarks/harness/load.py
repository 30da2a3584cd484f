"""Load from wrk: eight clients that go round a list of requests."""

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.errors import Failed
from benchmarks.harness.processes import Watcher, timed

CLIENTS = 8


@dataclass(frozen=True)
class Load:
    seconds: float
    rate: float
    p50: float
    p99: float
    """In milliseconds."""
    cpu: float
    """The server's milliseconds for each request."""


def load(
    origin: str,
    requests: Sequence[str],
    seconds: int,
    cpu: Callable[[], float],
    watcher: Watcher | None = None,
) -> Load:
    """A request is a path to get, or a path and the lines of JSON to post, with tabs between them.

    `cpu` reads the server's clock.
    """
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write("\n".join(requests) + "\n")
        file.flush()
        script = Path(__file__).with_name("load.lua")
        command = ["wrk", "-t1", f"-c{CLIENTS}", f"-d{seconds}s", "--timeout=60s", "-s", str(script), origin]
        before = cpu()
        summary = json.loads(timed(*command, "--", file.name, watcher=watcher).output.splitlines()[-1])
    answered = summary["requests"]
    if summary["errors"] or not answered:
        raise Failed(f"{origin} answered {answered:,} requests with {summary['errors']:,} errors")
    spent = 1000 * (cpu() - before) / answered
    return Load(summary["seconds"], answered / summary["seconds"], summary["p50"], summary["p99"], spent)
