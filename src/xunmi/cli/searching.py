"""Commands that look things up."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from xunmi.cli.options import (
    AsUser,
    Home,
    Json,
    open_engine,
    update_index,
)
from xunmi.cli.output import harmless, indented, localized, say, say_json, say_table, warn
from xunmi.errors import UsageError
from xunmi.messages import known, labelled, listed, msg, plural, sentences
from xunmi.model.units import show_length, show_size, show_time

if TYPE_CHECKING:
    from xunmi.engine import Engine
    from xunmi.model.results import Child, Facets, Hit, Mode, Pinned, Results, Sort
    from xunmi.model.users import Viewer

_DEFAULT_LIMIT = 10


def search(
    query: Annotated[list[str], Argument(help='Words, "phrases", AND, OR, NOT, -word, *.pdf, type:pdf …')],
    mode: Annotated[Literal["smart", "exact", "fuzzy"], Option(help="How strictly to match.")] = "smart",
    limit: Annotated[
        int | None, Option(help="How many hits, up to 1000. Default: 10, or all as CSV.")
    ] = None,
    offset: Annotated[int, Option(help="How many hits to skip.")] = 0,
    sort: Annotated[Literal["relevance", "date", "size", "name"], Option(help="The order.")] = "relevance",
    facets: Annotated[
        bool, Option("--facets", help="Count matches by source, type, year and folder.")
    ] = False,
    explain: Annotated[bool, Option("--explain", help="Show why each hit scored as it did.")] = False,
    format: Annotated[str | None, Option(help="json, csv, or a plugin's format.")] = None,
    as_user: AsUser = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Search everything, whatever its audience."""
    from xunmi.model.users import ADMINISTRATOR

    unknown = [word for word in query if word.startswith("--") and word[2:3].isalpha()]
    if unknown and "--" not in sys.argv:
        raise UsageError(
            msg("search has no option {unknown}. To search for that, put -- before it.", unknown=unknown[0])
        )
    text = " ".join(query)
    with open_engine(home) as engine:
        viewer = ADMINISTRATOR if as_user is None else engine.viewer(as_user, text)
        if format == "csv":
            results = _export(engine, text, mode, sort, offset, limit, viewer)
        else:
            limit = _DEFAULT_LIMIT if limit is None else limit
            results = engine.search(
                text,
                mode=mode,
                sort=sort,
                offset=offset,
                limit=limit,
                facets=facets,
                explain=explain,
                viewer=viewer,
            )
        if json or format:
            from xunmi.services.search import result_format

            rendered = result_format(engine.context(), format or "json").render(results)
            sys.stdout.buffer.write(rendered.removesuffix(b"\n") + b"\n")
            return
    for pin in results.pinned:
        _show_pinned(pin)
    shown = {pin.hit.id for pin in results.pinned if pin.hit}
    for number, hit in enumerate(results.hits, offset + 1):
        if hit.id not in shown:
            show_hit(f"{number}.", hit)
    count, took = results.total, results.took_ms
    total = plural(
        count, "{count:,} result in {took:.1f} ms", "{count:,} results in {took:.1f} ms", took=took
    )
    say(sentences(total, msg("(incomplete)") if results.incomplete else ""))
    if results.suggestion:
        say(msg("Did you mean: {suggestion}", suggestion=results.suggestion))
    if results.facets:
        _show_facets(results.facets)


def _export(
    engine: "Engine", query: str, mode: "Mode", sort: "Sort", offset: int, limit: int | None, viewer: "Viewer"
) -> "Results":
    from xunmi.model.users import Actor
    from xunmi.services.search import Request, search

    request = Request(query, mode, sort, offset, limit or 0).as_export(everything=limit is None)
    update_index(engine)
    results = search(engine.context(Actor(viewer)), request)
    count, total = len(results.hits), results.total
    if limit is None and offset + count < total:
        warn(
            msg(
                "These are {count:,} of {total:,} results. Narrow the query for the rest.",
                count=count,
                total=total,
            )
        )
    return results


def _show_pinned(pin: "Pinned") -> None:
    label = localized(msg("[Pinned]"))
    if pin.hit:
        show_hit(label, pin.hit, pin.description)
        return
    say(f"{label} {pin.title}")
    for line in filter(None, (pin.url, pin.description)):
        say(indented(line, 3))
    say()


def show_hit(label: str, hit: "Hit", description: str = "") -> None:
    sys.stdout.write(f"{label} {_from_html(hit.name_html or hit.title_html)}\n")
    if hit.title_adds_to_name:
        sys.stdout.write(f"   {_from_html(hit.title_html)}\n")
    place = hit.url if hit.url.startswith("http") else hit.shown_path or f"{hit.source}: {hit.path}"
    say(f"   {place}")
    if description:
        say(indented(description, 3))
    if hit.snippet_html:
        sys.stdout.write(f"   {_from_html(hit.snippet_html)}\n")
    for line in _details(hit):
        say(indented(line, 3))
    say()


def _details(hit: "Hit") -> Iterator[str]:
    from xunmi.model.results import WAYS

    length = hit.seconds and show_length(hit.seconds)
    if any(facts := (hit.page_label, hit.author, hit.artist, hit.album, length)):
        yield " · ".join(localized(fact) for fact in facts if isinstance(fact, str))
    if hit.ocr:
        yield msg("Text recognised by OCR")
    if hit.linked_from:
        yield msg("Linked from {page}", page=hit.linked_from)
    if hit.missing:
        yield msg("Lacks: {words}", words=", ".join(hit.missing))
    if hit.via:
        ways = localized(msg(" and ")).join(localized(WAYS[way]) for way in hit.via)
        yield msg("Matched through {ways}", ways=ways)
    if why := hit.explanation:
        yield msg(
            "Score {score:.2f} = {standing:.2f} (date and link rank) × the sum of:",
            score=why.score,
            standing=why.standing,
        )
        yield from (f"{reason.score:8.2f}  {localized(reason.part)}" for reason in why.parts)


def _from_html(marked: str) -> str:
    import html

    opening, closing = ("\x1b[1;31m", "\x1b[0m") if sys.stdout.isatty() else ("", "")
    return html.unescape(harmless(marked).replace("<mark>", opening).replace("</mark>", closing))


def _show_facets(facets: "Facets") -> None:
    by_name = {msg("source"): facets.source, msg("type"): facets.type, msg("year"): facets.date}
    by_name |= {msg("folder"): facets.folder} if facets.folder else {}
    for name, values in by_name.items():
        places = (f"{each.source}: {each.value}" if each.source else each.value for each in values)
        counts = (f"{place} ({each.count:,})" for place, each in zip(places, values, strict=True))
        say(labelled(name, ", ".join(counts)))


def ls(
    place: Annotated[str, Argument(metavar="NAME[/PATH]", help="A source, or a folder in it.")],
    sort: Annotated[Literal["name", "size", "date"], Option(help="The order; folders come first.")] = "name",
    limit: Annotated[int | None, Option(help="How many entries. Default: all.")] = None,
    offset: Annotated[int, Option(help="How many entries to skip.")] = 0,
    home: Home = None,
    json: Json = False,
) -> None:
    """List a folder from the catalog, also while its server is down."""
    name, _, path = place.encode(errors="replace").decode().partition("/")
    limit = 1 << 40 if limit is None else limit
    with open_engine(home) as engine:
        folder = engine.browse(name, path, order=sort, offset=offset, limit=limit)
        if json:
            say_json(folder)
        else:
            say_table([_row(child) for child in folder.entries], right=[1])


def _row(child: "Child") -> tuple[str, str, str]:
    modified = show_time(child.modified) if child.modified else ""
    size = "" if child.size is None else show_size(child.size)
    return modified, size, child.name + "/" * (child.type == "folder")


def why(
    address: Annotated[str, Argument(help="An address, a path, a file's name, or NAME/PATH.")],
    as_user: Annotated[
        str | None,
        Option("--as", metavar="USER", help="Also name the rule that lets this user in or keeps them out."),
    ] = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Say whether something is indexed and, if not, what stopped it and how to change that."""
    from xunmi.model.urls import readable

    with open_engine(home) as engine:
        trace = engine.why(address, as_user=as_user)
        fetched = trace.fetched and show_time(trace.fetched)
    if json:
        say_json(trace)
        return
    if trace.state == "several":
        say(msg("Several entries may be meant by {address}.", address=trace.address))
    elif not trace.indexed:
        say(msg("{address} is not indexed.", address=trace.address))
    elif trace.state == "named":
        say(msg("{address} is indexed by its name.", address=trace.address))
    else:
        say(msg("{address} is indexed.", address=trace.address))
    source = msg("{source}, for {audience}", source=trace.source, audience=trace.audience)
    restricted = msg("to administrators, and to users of the audience who could open it at the source")
    found_on = msg("{found_on}, at depth {depth}", found_on=trace.found_on, depth=trace.depth)
    stopped = msg("at {step}: {reason}", step=known(trace.stopped_at), reason=trace.reason)
    withheld = msg("from outsiders, until its identity numbers are reviewed")
    rows = {
        msg("source"): source if trace.audience and not trace.restricted else trace.source,
        msg("found on"): trace.found_on and found_on,
        msg("fetched"): fetched,
        msg("passed"): listed(map(known, trace.passed)),
        msg("stopped"): trace.stopped_at and stopped,
        msg("reason"): None if trace.stopped_at or trace.state == "several" else trace.reason,
        msg("to do"): trace.advice,
        msg("restricted"): restricted if trace.restricted else None,
        msg("withheld"): withheld if trace.withheld else None,
    }
    say_table([(indented(label), text) for label, text in rows.items() if text])
    if trace.matches:
        found, missing = msg("indexed"), msg("not indexed")
        say_table(
            [
                (indented(m.source), found if m.indexed else missing, readable(m.address))
                for m in trace.matches
            ]
        )
    if access := trace.access:
        say(sentences(access.verdict, access.explanation))


def analyze(
    text: Annotated[list[str], Argument(help="Any text.")], home: Home = None, json: Json = False
) -> None:
    """Show how text is cut into words and terms."""
    with open_engine(home) as engine:
        cut = engine.analyze(" ".join(text))
    if json:
        say_json(cut)
        return
    rows = {
        msg("words"): " / ".join(cut.words),
        msg("required"): " / ".join(cut.required),
        msg("synonyms"): "; ".join(f"{word}: {', '.join(others)}" for word, others in cut.synonyms.items()),
        msg("folded"): cut.folded,
        msg("terms"): " ".join(cut.terms),
        msg("stems"): " ".join(cut.stems),
        msg("pinyin"): " ".join(cut.pinyin),
    }
    say_table([row for row in rows.items() if row[1]])
