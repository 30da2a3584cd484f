"""`xunmi user`: who can sign in."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from xunmi.cli.options import (
    Home,
    Json,
    ask_secret,
    open_engine,
    tell_groups_of_one,
)
from xunmi.cli.output import localized, say, say_json, say_result, say_table, warn
from xunmi.errors import UsageError
from xunmi.messages import listed, msg, plural, sentences, translatable

if TYPE_CHECKING:
    from xunmi.model.users import SavedUser, UserFilter
    from xunmi.services.user_files import ImportPlan, UserChange
    from xunmi.services.users import Operation, Selection

app = Typer(
    help="Add, find, disable and remove users, put them in groups, and reset passwords.", no_args_is_help=True
)
Name = Annotated[str, Argument(help="A user's name.")]
FromInput = Annotated[
    bool, Option("--password-stdin", help="Read the password from standard input, instead of making one up.")
]
Names = Annotated[
    list[str] | None, Argument(help="The users' names. Leave them out to choose by the options.")
]
Find = Annotated[
    str, Option("--find", help="Only those with this in their name or display name, or its pinyin.")
]
Group = Annotated[str, Option("--group", help="Only the members of this group.")]
Provider = Annotated[str, Option("--provider", help="Only the users of this sign-in provider.")]
Local = Annotated[bool, Option("--local", help="Only local users.")]
Disabled = Annotated[bool | None, Option("--disabled/--enabled", help="Only those in this state.")]
Yes = Annotated[bool, Option("--yes", help="Go ahead without asking.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and change nothing.")]


def _password(from_input: bool) -> str | None:
    if not from_input:
        return None
    typed = ask_secret(msg("Password: "))
    return sys.stdin.readline().rstrip("\r\n") if typed is None else typed


def _describe(person: "SavedUser") -> str:
    added, updated = msg('Added "{name}".', name=person.name), msg('Updated "{name}".', name=person.name)
    password = msg("Password: {password}", password=person.password) if person.password else ""
    return sentences(added if person.new else updated, password)


def _describe_change(change: "UserChange") -> str:
    old, parts = change.old, []
    if change.display_name != (old.display_name if old else ""):
        before = f"{old.display_name or '–'} → " if old else ""
        parts.append(msg("Display name: {name}.", name=before + change.display_name))
    if change.groups != (old.groups if old else ()):
        before = f"{', '.join(old.groups) or '–'} → " if old else ""
        parts.append(msg("Groups: {groups}.", groups=before + (", ".join(change.groups) or "–")))
    if change.sets_password:
        parts.append(msg("The password is taken from the file."))
    verb = (
        msg('Would change "{name}".', name=change.name)
        if old
        else msg('Would add "{name}".', name=change.name)
    )
    return sentences(verb, *parts)


def _summarize(plan: "ImportPlan") -> list[str]:
    counts = {"added": len(plan.added), "changed": len(plan.changed), "unchanged": plan.unchanged}
    lines: list[str] = [msg("{added:,} to add, {changed:,} to change, {unchanged:,} unchanged.", **counts)]
    if plan.unused_columns:
        lines.append(msg("These columns are not used: {names}.", names=listed(plan.unused_columns)))
    if plan.unused_sheets:
        lines.append(msg("These sheets have no column of names: {names}.", names=listed(plan.unused_sheets)))
    return lines


@app.command()
def add(
    name: Annotated[str | None, Argument(help="The name to sign in with.")] = None,
    group: Annotated[list[str] | None, Option(help="Repeatable.")] = None,
    admin: Annotated[bool, Option("--admin", help="Make an administrator.")] = False,
    display_name: Annotated[str, Option(help="The name to show, such as the person's real name.")] = "",
    file: Annotated[
        Path | None, Option(help="An Excel or CSV file with name, password, groups and display name.")
    ] = None,
    dry_run: DryRun = False,
    password_stdin: FromInput = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Add one user, or all in a file. A password that is made up is printed this once."""
    from xunmi.model.decoding import read_list

    if (name is None) == (file is None) or (file and (group or admin or password_stdin or display_name)):
        raise UsageError(msg("Give a name with its options, or --file alone."))
    if dry_run and not file:
        raise UsageError(msg("--dry-run is for --file."))
    with open_engine(home) as engine:
        if file:
            from xunmi.services.user_files import read_users

            plan = engine.users.plan_table(table := read_users(read_list(file), str(file)))
            if dry_run:
                say_result(json, plan, *map(_describe_change, plan.added + plan.changed), *_summarize(plan))
                return
            for line in () if json else _summarize(plan):
                warn(line)
            people = engine.users.add_table(table)
        else:
            groups = (*(group or ()), *["admins"] * admin)
            people = [engine.users.add(name or "", _password(password_stdin), groups, display_name)]
        lines = [_describe(person) for person in people] or [msg("The file lists nobody.")]
        say_result(json, people, *lines)
        tell_groups_of_one(engine, (each for person in people for each in person.groups))


def _filter(find: str, group: str, provider: str, local: bool, disabled: bool | None) -> "UserFilter":
    from xunmi.model.users import LOCAL, UserFilter, visible_name

    if local and provider:
        raise UsageError(msg("Give --local or --provider, not both."))
    return UserFilter(visible_name(find), group.strip(), LOCAL if local else provider.strip(), disabled)


@app.command("list")
def list_(
    find: Find = "",
    group: Group = "",
    provider: Provider = "",
    local: Local = False,
    disabled: Disabled = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """List the users with their groups."""
    with open_engine(home) as engine:
        users = engine.users.with_ids(engine.users.find(_filter(find, group, provider, local, disabled)))
    if json:
        say_json(users)
    else:
        states = msg("enabled"), msg("disabled")
        rows = (
            (each.name, each.display_name, states[each.disabled], ", ".join(each.groups)) for each in users
        )
        say_table([(msg("NAME"), msg("DISPLAY NAME"), msg("STATE"), msg("GROUPS")), *rows])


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


@app.command("display-name")
def display_name_(
    name: Name,
    text: Annotated[str, Argument(help="The name to show. An empty one removes it.")],
    home: Home = None,
    json: Json = False,
) -> None:
    """Set the name that the pages show for a user."""
    with open_engine(home) as engine:
        user = engine.users.set_display_name(name, text)
    say_result(json, user, msg('Updated "{name}".', name=user.name))


def _question(selection: "Selection") -> str:
    count = len(selection.users)
    return {
        "disable": plural(count, "Disable {count:,} user?", "Disable {count:,} users?"),
        "enable": plural(count, "Enable {count:,} user?", "Enable {count:,} users?"),
        "remove": plural(count, "Remove {count:,} user for good?", "Remove {count:,} users for good?"),
    }[selection.operation]


def _confirm(question: str) -> None:
    from xunmi.model.users import normal_name

    if not sys.stdin.isatty():
        raise UsageError(sentences(question, msg("Add --yes to go ahead, or --dry-run to list them.")))
    sys.stderr.write(f"{localized(question)} [y/N] ")
    sys.stderr.flush()
    if normal_name(sys.stdin.readline()) not in ("y", "yes", "是"):
        raise UsageError(msg("Nothing was changed."))


def _add_operation(operation: "Operation", help: str, planned: str, done: str) -> None:
    """`planned` and `done` are the templates of the line for each user."""

    @app.command(operation, help=help)
    def command(
        names: Names = None,
        find: Find = "",
        group: Group = "",
        provider: Provider = "",
        local: Local = False,
        disabled: Disabled = None,
        yes: Yes = False,
        dry_run: DryRun = False,
        home: Home = None,
        json: Json = False,
    ) -> None:
        from xunmi.model.users import UserFilter

        wanted, names = _filter(find, group, provider, local, disabled), names or []
        if bool(names) == (wanted != UserFilter()):
            raise UsageError(msg("Give the users' names, or options that find them, but not both."))
        with open_engine(home) as engine:
            ids = [engine.users.named(name).id for name in names] or engine.users.find(wanted)
            users = (selection := engine.users.select(operation, ids)).users
            if users and not dry_run:
                if not yes and (not names or (operation == "remove" and len(users) > 1)):
                    _confirm(_question(selection))
                users = engine.users.apply(selection)
        changed = [user.name for user in users]
        if json:
            is_one = operation == "remove" and len(names) == 1 and not dry_run
            say_json({"users": changed} | ({"removed": names[0]} if is_one else {}))
            return
        for name in changed:
            say(msg(planned if dry_run else done, name=name))
        if not changed:
            say(msg("Nothing was changed."))


_add_operation(
    "disable",
    "Keep users from signing in, and end their sessions and tokens.",
    translatable('Would disable "{name}".'),
    translatable('Disabled "{name}".'),
)
_add_operation(
    "enable",
    "Let disabled users sign in again.",
    translatable('Would enable "{name}".'),
    translatable('Enabled "{name}".'),
)
_add_operation(
    "remove",
    "Remove users. It asks first, unless you name just one.",
    translatable('Would remove "{name}".'),
    translatable('Removed "{name}".'),
)


@app.command()
def token(name: Name, home: Home = None, json: Json = False) -> None:
    """Print a new API token, which sees what that user sees, for a year."""
    with open_engine(home) as engine:
        issued = engine.users.token(name)
    say_result(json, {"name": name, "token": issued}, issued)
