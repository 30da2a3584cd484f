"""The closing lines of a crawl or an import, which the commands and the pages share."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from xunmi.messages import Message, listed, msg, plural

if TYPE_CHECKING:
    from xunmi.model.status import Report


def count_entries(count: int) -> str:
    return plural(count, "{count:,} entry", "{count:,} entries")


def changes_of(report: "Report") -> Message | None:
    """None where its problem is all there is to say."""
    if report.problem and not (report.added or report.updated or report.removed):
        return None
    counts = (
        msg("{count:,} added", count=report.added),
        msg("{count:,} updated", count=report.updated),
        msg("{count:,} moved", count=report.moved),
        msg("{count:,} removed", count=report.removed),
        msg("{count:,} skipped", count=report.skipped),
        msg("{count:,} failed", count=report.failed),
    )
    return msg(
        "{source}: {entries}; {changes}; {seconds:.1f} s",
        source=report.source,
        entries=count_entries(report.entries),
        changes=listed(each for each in counts if each.arguments["count"]) or msg("nothing changed"),
        seconds=report.seconds,
    )


def notes_of(report: "Report") -> Iterator[str]:
    if report.problem and not report.entries and report.failed == 1 and report.stage != "importing":
        return  # The one failure is the problem itself.
    yield from report.notes
    if report.notes and report.failed > len(report.notes):
        yield msg("and {count:,} more", count=report.failed - len(report.notes))


def plugin_failures_of(report: "Report") -> Iterator[Message]:
    for plugin, problem in report.plugins.items():
        yield msg('The plugin "{plugin}" has failed in {problem}', plugin=plugin, problem=problem)
