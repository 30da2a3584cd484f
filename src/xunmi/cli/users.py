"""`xunmi user`: who can sign in."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from xunmi.cli.options import Home, Json, open_engine, tell_groups_of_one
from xunmi.cli.output import localized, say_json, say_result, say_table
from xunmi.errors import UsageError
from xunmi.messages import msg, sentences
from xunmi.model.decoding import read_text

if TYPE_CHECKING:
    from xunmi.model.users import SavedUser

app = Typer(help="Add users, put them in groups, and reset passwords.", no_args_is_help=True)
Name = Annotated[str, Argument(help="A user's name.")]
FromInput = Annotated[
    bool, Option("--password-stdin", help="Read the password from standard input, instead of making one up.")
]


def _password(from_input: bool) -> str | None:
    if not from_input:
        return None
    import getpass

    prompt = localized(msg("Password: "))
    return getpass.getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")


def _describe(person: "SavedUser") -> str:
    added, updated = msg('Added "{name}".', name=person.name), msg('Updated "{name}".', name=person.name)
    password = msg("Password: {password}", password=person.password) if person.password else ""
    return sentences(added if person.new else updated, password)


@app.command()
def add(
    name: Annotated[str | None, Argument(help="The name to sign in with.")] = None,
    group: Annotated[list[str] | None, Option(help="Repeatable.")] = None,
    admin: Annotated[bool, Option("--admin", help="Make an administrator.")] = False,
    file: Annotated[Path | None, Option(help="A CSV file with name, password and groups.")] = None,
    password_stdin: FromInput = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Add one user, or all in a file. A password that is made up is printed this once."""
    if (name is None) == (file is None) or (file and (group or admin or password_stdin)):
        raise UsageError(msg("Give a name with its options, or --file alone."))
    with open_engine(home) as engine:
        if file:
            people = engine.users.add_table(read_text(file))
        else:
            groups = (*(group or ()), *["admins"] * admin)
            people = [engine.users.add(name or "", _password(password_stdin), groups)]
        lines = [_describe(person) for person in people] or [msg("The file lists nobody.")]
        say_result(json, people, *lines)
        tell_groups_of_one(engine, (each for person in people for each in person.groups))


@app.command("list")
def list_(home: Home = None, json: Json = False) -> None:
    """List the users with their groups."""
    with open_engine(home) as engine:
        users = engine.users.all()
    if json:
        say_json(users)
    else:
        say_table([(msg("NAME"), msg("GROUPS")), *((user.name, ", ".join(user.groups)) for user in users)])


@app.command()
def reset(name: Name, password_stdin: FromInput = False, home: Home = None, json: Json = False) -> None:
    """Give a user a new password, which ends their sessions and tokens."""
    with open_engine(home) as engine:
        person = engine.users.reset_password(name, _password(password_stdin))
    say_result(json, [person], _describe(person))


@app.command()
def groups(
    name: Name,
    names: Annotated[list[str] | None, Argument(help="All of them; admins makes an administrator.")] = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Set a user's groups."""
    with open_engine(home) as engine:
        user = engine.users.set_groups(name, tuple(names or ()))
        tell_groups_of_one(engine, user.groups)
    if user.groups:
        say_result(json, user, msg('"{name}" is in {groups}.', name=user.name, groups=", ".join(user.groups)))
    else:
        say_result(json, user, msg('"{name}" is in no group.', name=user.name))


@app.command()
def remove(name: Name, home: Home = None, json: Json = False) -> None:
    """Remove a user."""
    with open_engine(home) as engine:
        engine.users.remove(name)
    say_result(json, {"removed": name}, msg('Removed "{name}".', name=name))


@app.command()
def token(name: Name, home: Home = None, json: Json = False) -> None:
    """Print a new API token, which sees what that user sees, for a year."""
    with open_engine(home) as engine:
        issued = engine.users.token(name)
    say_result(json, {"name": name, "token": issued}, issued)
