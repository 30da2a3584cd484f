"""`xunmi pin`, and `xunmi statistics`, which shows the queries that could use a pinned answer."""

from typing import Annotated

from typer import Argument, Option, Typer

from xunmi.cli.options import (
    Home,
    Json,
    Number,
    open_engine,
    tell_groups_without_members,
)
from xunmi.cli.output import indented, say, say_json, say_result, say_table
from xunmi.messages import msg

app = Typer(help="Put a document or a link first for certain words.", no_args_is_help=True)


@app.command()
def add(
    words: Annotated[
        str, Argument(help="The words that people search for, with commas between alternatives.")
    ],
    address: Annotated[str, Argument(help="An indexed document, or with --title any link.")],
    title: Annotated[str | None, Option(help="Pin the address as a link with this title.")] = None,
    description: Annotated[str, Option(help="A sentence to show with it.")] = "",
    audience: Annotated[str | None, Option(help="Who sees a link. Default: intranet.")] = None,
    replace: Annotated[
        int, Option(metavar="NUMBER", help="Change this pinned answer.", show_default=False)
    ] = 0,
    home: Home = None,
    json: Json = False,
) -> None:
    """Pin an answer. It comes first for every query that has all the words."""
    with open_engine(home) as engine:
        saved = engine.pin(
            words, address, title=title, description=description, audience=audience, replace=replace
        )
        lines = [msg('Pinned "{title}" as number {id}.', title=saved.title, id=saved.id)]
        if saved.audience:
            lines.append(msg("The link is shown to: {audience}", audience=saved.audience))
        say_result(json, saved, *lines)
        tell_groups_without_members(engine, saved.audience)


@app.command("list")
def list_(home: Home = None, json: Json = False) -> None:
    """List the pinned answers, and say which documents are gone."""
    from xunmi.model.urls import readable

    with open_engine(home) as engine:
        pins = engine.pins()
    if json or not pins:
        say_result(json, pins, msg("Nothing is pinned."))
        return
    finders, nobody = msg("those who can find it"), msg("nobody: it is gone")
    rows = [
        (str(p.id), ", ".join(p.words), nobody if p.gone else p.audience or finders, readable(p.address))
        for p in pins
    ]
    say_table([(msg("NUMBER"), msg("WORDS"), msg("SHOWN TO"), msg("ADDRESS")), *rows])


@app.command()
def remove(number: Number, home: Home = None, json: Json = False) -> None:
    """Remove a pinned answer. Its document is then an ordinary hit again."""
    with open_engine(home) as engine:
        engine.unpin(number)
    say_result(json, {"removed": number}, msg("Removed number {id}.", id=number))


def statistics(home: Home = None, json: Json = False) -> None:
    """List the frequent queries of the last 30 days, those that did not help, and the most opened results."""
    from xunmi.model.urls import readable
    from xunmi.services.statistics import usage

    with open_engine(home) as engine:
        lists = usage(engine.context())
    if json:
        say_json(lists)
        return
    for heading, rows in {
        msg("Most frequent"): [(each.count, each.query) for each in lists.frequent],
        msg("Found nothing"): [(each.count, each.query) for each in lists.found_nothing],
        msg("Nothing was opened"): [(each.count, each.query) for each in lists.nothing_opened],
        msg("Most opened"): [(each.count, readable(each.url)) for each in lists.most_opened],
    }.items():
        say(heading)
        say_table([(indented(f"{count:,}"), text) for count, text in rows], right=[0])
        if not rows:
            say(indented(msg("There are none.")))
