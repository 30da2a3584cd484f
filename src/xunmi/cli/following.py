"""`xunmi follow`: the queries that a user follows."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from xunmi.cli.options import (
    Home,
    Json,
    Number,
    open_engine,
    update_index,
)
from xunmi.cli.output import say, say_json, say_result, say_table
from xunmi.cli.searching import show_hit
from xunmi.messages import labelled, msg, plural
from xunmi.model.units import show_time

if TYPE_CHECKING:
    from xunmi.engine import Engine
    from xunmi.model.follows import SavedQuery
    from xunmi.services import Context

app = Typer(help="Manage the queries that a user follows.", no_args_is_help=True)
User = Annotated[str, Argument(help="A user's name.")]


def _as_user(engine: "Engine", name: str) -> "Context":
    """This is audited, like any other look through a user's eyes."""
    from xunmi.model.users import Actor
    from xunmi.services.viewing import as_user

    viewed = as_user(engine.context(), name, "follow")
    update_index(engine)
    return engine.context(Actor(viewed.viewer, viewed.user.name))


def _described(search: "SavedQuery") -> str:
    choices = {"mode": search.mode != "smart" and search.mode, "source": search.source}
    choices |= {"folder": search.folder, "type": search.type, "year": str(search.year or "")}
    return " ".join([search.query, *(f"--{name} {value}" for name, value in choices.items() if value)])


@app.command()
def add(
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


@app.command("list")
def list_(user: User, home: Home = None, json: Json = False) -> None:
    """List a user's followed queries, each with the number of its new results."""
    from xunmi.services import following

    with open_engine(home) as engine:
        follows = following.listed(_as_user(engine, user))
        # The home's time zone holds only while it is open.
        rows = [
            (str(f.id), "?" if f.problem else f"{f.new:,}", show_time(f.visited or ""), _described(f.search))
            for f in follows
        ]
    if json or not follows:
        say_result(json, follows, msg("No query is followed."))
        return
    say_table([(msg("NUMBER"), msg("NEW"), msg("LAST VISIT"), msg("QUERY")), *rows])
    for each in follows:
        if each.problem:
            say(labelled(each.id, each.problem))


@app.command()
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


@app.command()
def remove(user: User, number: Number, home: Home = None, json: Json = False) -> None:
    """Stop a user from following a query."""
    from xunmi.services import following

    with open_engine(home) as engine:
        following.unfollow(_as_user(engine, user), number)
    say_result(json, {"removed": number}, msg("Removed number {id}.", id=number))
