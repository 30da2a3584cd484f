"""Commands for pinned answers, the statistics that suggest them, and followed queries."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from xunmi.cli.options import Home, Json, open_engine, tell_groups_without_members
from xunmi.cli.output import indented, say, say_json, say_result, say_table
from xunmi.cli.searching import show_hit
from xunmi.messages import labelled, msg, plural
from xunmi.model.units import show_time
from xunmi.model.urls import readable
from xunmi.model.users import Actor

if TYPE_CHECKING:
    from xunmi.engine import Engine
    from xunmi.model.follows import SavedQuery
    from xunmi.services import Context

pin = Typer(help="Put a document or a link first for certain words.", no_args_is_help=True)
follow = Typer(help="Manage the queries that a user follows.", no_args_is_help=True)
User = Annotated[str, Argument(help="A user's name.")]
Number = Annotated[int, Argument(help="Its number in the list.")]


@pin.command("add")
def add_pin(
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


@pin.command("list")
def list_pins(home: Home = None, json: Json = False) -> None:
    """List the pinned answers, and say which documents are gone."""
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


@pin.command("remove")
def remove_pin(number: Number, home: Home = None, json: Json = False) -> None:
    """Remove a pinned answer. Its document is then an ordinary hit again."""
    with open_engine(home) as engine:
        engine.unpin(number)
    say_result(json, {"removed": number}, msg("Removed number {id}.", id=number))


def statistics(home: Home = None, json: Json = False) -> None:
    """List the frequent queries of the last 30 days, those that did not help, and the most opened results."""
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


def _as_user(engine: "Engine", name: str) -> "Context":
    """This is audited, like any other look through a user's eyes."""
    from xunmi.services.viewing import as_user

    viewed = as_user(engine.context(), name, "follow")
    engine.search("xunmi", limit=0)  # This brings the index up to date, and mends it.
    return engine.context(Actor(viewed.viewer, viewed.user.name))


def _described(search: "SavedQuery") -> str:
    choices = {"mode": search.mode != "smart" and search.mode, "source": search.source}
    choices |= {"folder": search.folder, "type": search.type, "year": str(search.year or "")}
    return " ".join([search.query, *(f"--{name} {value}" for name, value in choices.items() if value)])


@follow.command("add")
def add_follow(
    user: User,
    query: Annotated[str, Argument(help="The query, in quotes if it has blanks.")],
    mode: Annotated[Literal["smart", "exact", "fuzzy"], Option(help="How strictly to match.")] = "smart",
    source: Annotated[str, Option(help="Only in this source.")] = "",
    folder: Annotated[str, Option(help="Only under this path.")] = "",
    type: Annotated[str, Option(help="Only of this type.")] = "",
    year: Annotated[int, Option(help="Only from this year.", show_default=False)] = 0,
    home: Home = None,
    json: Json = False,
) -> None:
    """Let a user follow a query. What it finds now is not new."""
    from xunmi.model.follows import SavedQuery
    from xunmi.services import following

    with open_engine(home) as engine:
        id = following.follow(_as_user(engine, user), SavedQuery(query, mode, source, folder, type, year))
    say_result(json, {"id": id}, msg("The query is followed as number {id}.", id=id))


@follow.command("list")
def list_follows(user: User, home: Home = None, json: Json = False) -> None:
    """List a user's followed queries, each with the number of its new results."""
    from xunmi.services import following

    with open_engine(home) as engine:
        follows = following.listed(_as_user(engine, user))
    if json or not follows:
        say_result(json, follows, msg("No query is followed."))
        return
    rows = [
        (str(f.id), "?" if f.problem else f"{f.new:,}", show_time(f.visited or ""), _described(f.search))
        for f in follows
    ]
    say_table([(msg("NUMBER"), msg("NEW"), msg("LAST VISIT"), msg("QUERY")), *rows])
    for each in follows:
        if each.problem:
            say(labelled(each.id, each.problem))


@follow.command()
def new(
    user: User,
    number: Number,
    limit: Annotated[int, Option(help="How many hits, up to 1000.")] = 100,
    visit: Annotated[bool, Option("--visit", help="Count this as the user's visit.")] = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Show what is new for a followed query. Without --visit, it stays new."""
    from xunmi.services import following

    with open_engine(home) as engine:
        found = following.new_hits(context := _as_user(engine, user), number, 0, limit)
        if visit:
            following.visit(context, number)
            found = following.new_hits(context, number, 0, limit, visited=True)
    if json:
        say_json(found)
        return
    for place, hit in enumerate(found.hits, 1):
        show_hit(f"{place}.", hit)
    say(plural(found.total, "{count:,} new result", "{count:,} new results"))


@follow.command("remove")
def remove_follow(user: User, number: Number, home: Home = None, json: Json = False) -> None:
    """Stop a user from following a query."""
    from xunmi.services import following

    with open_engine(home) as engine:
        following.unfollow(_as_user(engine, user), number)
    say_result(json, {"removed": number}, msg("Removed number {id}.", id=number))
