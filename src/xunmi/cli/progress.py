"""Long work on standard error: a bar for each source at a terminal, a line now and then in a log."""

import sys
import threading
import time
from types import TracebackType
from typing import TYPE_CHECKING, Self

from xunmi.cli.output import counted, harmless, say, warn
from xunmi.model.status import Report

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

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

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._bars:
            self._bars.stop()

    def __call__(self, report: Report) -> None:
        now, name = time.monotonic(), report.source
        with self._lock:
            fresh = self._stages.get(name, ("", 0))[0] != report.stage
            if fresh:
                self._stages[name] = report.stage, now
            since = now - self._shown.setdefault(name, now)
            rate = report.done / max(now - self._stages[name][1], 0.05)
            counts = (
                f"{report.done:,}/{report.done + report.waiting:,}  {rate:,.0f}/s  {report.failed:,} failed"
            )
            if self._terminal:
                if since > _SECONDS_BEFORE_A_BAR:
                    self._draw(report, counts)
            elif since > _SECONDS_BETWEEN_LINES or (
                fresh and report.stage.startswith("reading") and report.waiting > 1
            ):
                self._shown[name] = now
                warn(f"{name}: {report.stage}  {counts}")

    def end(self, name: str) -> None:
        with self._lock:
            self._stages.pop(name, None)
            self._shown.pop(name, None)
            if self._bars and name in self._tasks:
                self._bars.remove_task(self._tasks.pop(name))

    def _draw(self, report: Report, counts: str) -> None:
        if self._bars is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            columns = (
                TextColumn("{task.description}", markup=False),
                BarColumn(24),
                TextColumn("{task.fields[counts]}"),
            )
            self._bars = Progress(
                *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
            )
            self._bars.start()
        if report.source not in self._tasks:
            self._tasks[report.source] = self._bars.add_task("", counts=counts)
        self._bars.update(
            self._tasks[report.source],
            description=harmless(f"{report.source}: {report.stage}"),
            completed=report.done,
            total=report.done + report.waiting or 1,
            counts=counts,
        )


def say_done(verb: str, report: Report) -> None:
    """The closing lines of work on a whole home."""
    say(f"{verb} {counted(report.entries, 'entry', 'entries')} in {report.seconds:.1f} s.")
    for note in report.notes:
        say(note)


def summarize(report: Report) -> None:
    """The closing lines of one crawl or import."""
    import shlex

    changes = {
        name: getattr(report, name) for name in ("added", "updated", "moved", "removed", "skipped", "failed")
    }
    told = ", ".join(f"{count:,} {name}" for name, count in changes.items() if count)
    if not report.problem or report.added or report.updated or report.removed:
        entries = counted(report.entries, "entry", "entries")
        say(f"{report.source}: {entries}; {told or 'nothing changed'}; {report.seconds:.1f} s")
    if report.problem and not report.entries and report.failed == 1 and report.stage != "importing":
        report.notes.clear()  # The one failure is the problem itself.
    for note in report.notes:
        warn(f"  {note}")
    if report.notes and report.failed > len(report.notes):
        warn(f"  and {report.failed - len(report.notes):,} more")
    for plugin, problem in report.plugins.items():
        warn(f'The plugin "{plugin}" has failed in {problem}')
    if report.problem:
        warn(f"{report.source}: {report.problem}")
    if report.held:
        warn(
            f"{report.source}: {report.held:,} entries have vanished at once. "
            "They are kept in case this is an outage. If they are really gone: "
            f"xunmi crawl {shlex.quote(report.source)} --accept-removals"
        )
    sys.stdout.flush()
