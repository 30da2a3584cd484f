"""Long work on standard error: a bar for each source at a terminal, a line now and then in a log."""

import sys
import threading
import time
from typing import TYPE_CHECKING, Self

from xunmi.cli.output import harmless, indented, localized, say, say_result, warn
from xunmi.messages import Message, known, labelled, msg
from xunmi.model.summaries import changes_of, count_entries, notes_of, plugin_failures_of
from xunmi.model.units import time_left

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from xunmi.model.status import Report

# Work that ends sooner than this shows nothing but its summary.
_SECONDS_BEFORE_A_BAR = 0.3
_SECONDS_BETWEEN_LINES = 5.0


class Display:
    """Call it with a report, from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._terminal = sys.stderr.isatty()
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._stages: dict[str, tuple[str, float]] = {}
        self._shown: dict[str, float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bars:
            self._bars.stop()

    def __call__(self, report: "Report") -> None:
        now, name = time.monotonic(), report.source
        with self._lock:
            fresh = self._stages.get(name, ("", 0))[0] != report.stage
            if fresh:
                self._stages[name] = report.stage, now
            since = now - self._shown.setdefault(name, now)
            counts = _counts(report, seconds=now - self._stages[name][1])
            starts_reading = fresh and report.stage.startswith("reading") and report.waiting > 1
            if self._terminal:
                if since > _SECONDS_BEFORE_A_BAR:
                    self._draw(report, counts)
            elif since > _SECONDS_BETWEEN_LINES or starts_reading:
                self._shown[name] = now
                warn(f"{_heading(report)}  {counts}")

    def end(self, name: str) -> None:
        with self._lock:
            self._stages.pop(name, None)
            self._shown.pop(name, None)
            if self._bars and name in self._tasks:
                self._bars.remove_task(self._tasks.pop(name))

    def _draw(self, report: "Report", counts: str) -> None:
        if self._bars is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            heading, console = TextColumn("{task.description}", markup=False), Console(stderr=True)
            columns = heading, BarColumn(24), TextColumn("{task.fields[counts]}")
            self._bars = Progress(*columns, console=console, transient=True, refresh_per_second=4)
            self._bars.start()
        if report.source not in self._tasks:
            self._tasks[report.source] = self._bars.add_task("", counts=counts)
        self._bars.update(
            self._tasks[report.source],
            description=harmless(_heading(report)),
            completed=report.done,
            total=report.done + report.waiting or 1,
            counts=counts,
        )


def _heading(report: "Report") -> str:
    return localized(labelled(report.source, known(report.stage)))


def _counts(report: "Report", seconds: float) -> str:
    counts = msg(
        "{done:,}/{total:,}  {rate}  {failed:,} failed",
        done=report.done,
        total=report.done + report.waiting,
        rate=_rate(report.done / max(seconds, 0.05)),
        failed=report.failed,
    )
    left = "" if report.seconds_left is None else "  " + localized(time_left(report.seconds_left))
    return localized(counts) + left


def _rate(each_second: float) -> str:
    """In the shortest time in which one is done."""
    if each_second >= 1:
        return msg("{rate:,.0f}/s", rate=each_second)
    if each_second >= 1 / 60:
        return msg("{rate:,.0f}/min", rate=each_second * 60)
    return msg("{rate:,.0f}/h", rate=each_second * 3600) if each_second else "–"


def say_done(json: bool, report: "Report", template: str) -> None:
    """The result of work on a whole home."""
    done = Message(template, {"entries": count_entries(report.entries), "seconds": report.seconds})
    say_result(json, report, done, *report.notes)


def summarize(report: "Report") -> None:
    """The closing lines of one crawl or import."""
    import shlex

    if changes := changes_of(report):
        say(changes)
    for line in (*map(indented, notes_of(report)), *plugin_failures_of(report)):
        warn(line)
    if report.problem:
        warn(labelled(report.source, report.problem))
    if report.held:
        warn(
            msg(
                "{source}: {held:,} entries have vanished at once. They are kept in case this is an outage. "
                "If they are really gone: xunmi crawl {quoted} --accept-removals",
                source=report.source,
                held=report.held,
                quoted=shlex.quote(report.source),
            )
        )
    sys.stdout.flush()
