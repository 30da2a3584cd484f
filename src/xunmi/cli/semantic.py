"""`xunmi semantic`: search by meaning."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from xunmi.cli.options import (
    Home,
    Json,
    NoWait,
    given_password,
    open_engine,
)
from xunmi.cli.output import say_result, warn
from xunmi.cli.progress import Display

if TYPE_CHECKING:
    from xunmi.model.embedding import SemanticStatus

app = Typer(
    help="Also find what says the same in other words, or in the other language.", no_args_is_help=True
)


@app.command()
def enable(
    model: Annotated[
        str | None,
        Argument(help="A name on the Hugging Face hub, a folder, or an embeddings server's address."),
    ] = None,
    server_model: Annotated[
        str | None, Option(metavar="NAME", help="Which model to ask a server for, if it has several.")
    ] = None,
    no_wait: NoWait = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Get a model, and make the vectors of all entries. A server's key comes from XUNMI_PASSWORD."""
    with open_engine(home) as engine, Display() as display:
        now = engine.semantic.enable(
            model, server_model=server_model, key=given_password(), wait=not no_wait, progress=display
        )
    _tell(json, now)
    if now.problem:
        raise Exit(1)


@app.command()
def status(home: Home = None, json: Json = False) -> None:
    """Show the model, and how far its vectors are made."""
    with open_engine(home) as engine:
        _tell(json, engine.semantic.status())


@app.command()
def disable(
    delete: Annotated[bool, Option("--delete", help="Also delete the model and its vectors.")] = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Search by words alone again."""
    with open_engine(home) as engine:
        _tell(json, engine.semantic.disable(delete=delete))


def _tell(json: bool, now: "SemanticStatus") -> None:
    say_result(json, now, *now.sentences())
    if now.problem:
        warn(now.problem)
