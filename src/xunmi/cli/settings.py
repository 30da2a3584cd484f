"""`xunmi settings`: shows all settings, and changes those that act without a restart."""

from typing import Annotated

from typer import Argument, Typer

from xunmi.cli.options import Home, Json, open_engine
from xunmi.cli.output import say_json, say_result, say_table
from xunmi.messages import encode_json, msg

app = Typer(help="Show the settings, and change those that need no restart.", no_args_is_help=True)
Name = Annotated[str, Argument(help="time_zone, public_rate, public_copies or search_deadline.")]


@app.command("list")
def list_(home: Home = None, json: Json = False) -> None:
    """List every setting, with where its value comes from."""
    from xunmi.services.stored_settings import listed

    with open_engine(home) as engine:
        settings = listed(engine.context())
    if json:
        say_json(settings)
        return
    origins = {
        "default": "",
        "catalog": msg("catalog"),
        "file": "xunmi.toml",
        "environment": msg("environment"),
    }
    rows = [(each.name, origins[each.origin], encode_json(each.value).decode()) for each in settings]
    say_table([(msg("NAME"), msg("FROM"), msg("VALUE")), *rows])


@app.command("set")
def set_(
    name: Name, value: Annotated[str, Argument(help="Its new value.")], home: Home = None, json: Json = False
) -> None:
    """Store a setting in the catalog. A running server takes it over at once."""
    from xunmi.services.stored_settings import change

    with open_engine(home) as engine:
        change(engine.context(), {name: value})
        now = getattr(engine.settings, name)
    say_result(json, {name: now}, f"{name} = {encode_json(now).decode()}")


@app.command()
def unset(name: Name, home: Home = None, json: Json = False) -> None:
    """Take a setting out of the catalog."""
    set_(name, "", home, json)
