"""Commands that change what is indexed."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from xunmi.cli.options import (
    Home,
    Json,
    NoWait,
    ask_password,
    open_engine,
    tell_closed_sources,
    tell_groups_without_members,
)
from xunmi.cli.output import indented, say_result, warn
from xunmi.cli.progress import Display, say_done, summarize
from xunmi.messages import labelled, msg, plural, translatable
from xunmi.model.summaries import count_entries

if TYPE_CHECKING:
    from xunmi.model.status import HideResult, Report

Words = list[str] | None


def crawl(
    sources: Annotated[Words, Argument(help="Names, addresses or folders. Default: all sources.")] = None,
    accept_removals: Annotated[bool, Option("--accept-removals", help="Carry out held removals.")] = False,
    no_wait: NoWait = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Visit everything in the sources now. All of it can be found when this ends."""
    from xunmi.services.sources import all_sources

    with open_engine(home) as engine, Display() as display:
        before = {source.id for source in all_sources(engine.context())}
        added = {s: engine.add(s, password=ask_password(engine, s)) for s in sources or () if "://" in s}
        chosen = [added.get(source, source) for source in sources or ()]
        reports = engine.crawl(*chosen, accept_removals=accept_removals, wait=not no_wait, progress=display)
        crawled = [each for each in all_sources(engine.context()) if each.name in {r.source for r in reports}]
    if not reports:
        warn(msg("There is nothing to crawl. Give an address or a folder: xunmi crawl ./docs"))
    if all(report.ok for report in reports):
        tell_closed_sources(each for each in crawled if each.id not in before or each.audience != "admins")
    _end(json, reports, reports)


def import_(
    file: Annotated[Path, Argument(help="JSON Lines or CSV, with url, title and text.")],
    name: Annotated[str | None, Option(help="The source to put them in. Default: the file's name.")] = None,
    audience: Annotated[str | None, Option(help="everyone, intranet, users, admins, or groups.")] = None,
    no_wait: NoWait = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Load entries from a file. Their addresses are never fetched."""
    with open_engine(home) as engine, Display() as display:
        report = engine.import_file(file, name=name, audience=audience, wait=not no_wait, progress=display)
        tell_groups_without_members(engine, audience)
    _end(json, report, [report])


def _end(json: bool, value: object, reports: "list[Report]") -> None:
    say_result(json, value)
    for report in reports:
        if not json:
            summarize(report)
        elif report.problem:
            warn(labelled(report.source, report.problem))
    if not all(report.ok for report in reports):
        raise typer.Exit(1)


def reindex(home: Home = None, json: Json = False) -> None:
    """Rebuild the index from the catalog. Searches go on meanwhile."""
    with open_engine(home) as engine, Display() as display:
        report = engine.reindex(progress=display)
    say_done(json, report, translatable("Indexed {entries} anew in {seconds:.1f} s."))


def hide(
    address: Annotated[str, Argument(help="An entry's or a folder's address, a path, or NAME/PATH.")],
    copies: Annotated[bool, Option("--copies", help="Also identical copies, now and later.")] = False,
    undo: Annotated[bool, Option("--undo", help="Let the next crawl bring it back.")] = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Take an entry or a folder out of every route at once, erase its stored text, and keep it out."""
    with open_engine(home) as engine:
        if undo:
            engine.unhide(address)
            say_result(json, {"hidden": False}, msg("The next crawl or import brings it back."))
        else:
            result = engine.hide(address, copies=copies)
            say_result(json, result, *_describe_hiding(result, copies))


def _describe_hiding(result: "HideResult", with_copies: bool) -> Iterator[str]:
    from xunmi.model.urls import readable

    if result.matched:
        copies = plural(result.copies, ", {count:,} copy among them", ", {count:,} copies among them")
        entries, among = count_entries(result.entries), copies if with_copies else ""
        yield msg(
            "Hid {address} for good: {entries}{among}.", address=result.address, entries=entries, among=among
        )
    else:
        yield msg(
            "No source has anything at {address}, so nothing was hidden. Check its spelling with xunmi "
            "why. It is kept out if it appears later.",
            address=readable(result.address),
        )
    if result.copies_left:
        left = plural(result.copies_left_count, "{count:,} identical copy", "{count:,} identical copies")
        yield msg("{left} can still be found. To hide those too, run this again with --copies.", left=left)
        yield from (indented(readable(each)) for each in result.copies_left)


def dictionary(
    words: Annotated[Words, Argument(help="Chinese words that are never to be cut.")] = None,
    file: Annotated[Path | None, Option(help="Add the words of this file, one a line.")] = None,
    remove: Annotated[bool, Option("--remove", help="Remove the words instead.")] = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Show or change the dictionary of your own Chinese words."""
    _change("dictionary", [*(words or ()), *_lines(file)], remove, home, json)


def synonyms(
    words: Annotated[Words, Argument(help="Words that mean the same, such as: 电脑 计算机 computer")] = None,
    file: Annotated[Path | None, Option(help="Add the groups of this file, one a line, with commas.")] = None,
    remove: Annotated[bool, Option("--remove", help="Remove the group of these words instead.")] = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Show or change the groups of words that find each other."""
    _change("synonyms", [*([", ".join(words)] if words else ()), *_lines(file)], remove, home, json)


def _lines(file: Path | None) -> list[str]:
    from xunmi.model.decoding import read_text

    return read_text(file).splitlines() if file else []


def _change(
    kind: Literal["dictionary", "synonyms"], given: list[str], remove: bool, home: Path | None, json: bool
) -> None:
    with open_engine(home) as engine:
        lines = engine.words(kind, remove=given) if remove else engine.words(kind, add=given)
    where = msg("the dictionary") if kind == "dictionary" else msg("the synonyms")
    total = plural(
        len(lines),
        "There is {count:,} line in {where}.",
        "There are {count:,} lines in {where}.",
        where=where,
    )
    shown = [total] if given or not lines else lines
    say_result(json, lines, *shown)
