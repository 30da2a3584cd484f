"""`xunmi auth`: the organisation's own ways to sign in."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from xunmi.cli.options import (
    Home,
    Json,
    Text,
    ask_password_of,
    given_password,
    open_engine,
)
from xunmi.cli.output import indented, say, say_json, say_result, say_table, warn
from xunmi.errors import NotFound, UsageError
from xunmi.messages import labelled, msg

if TYPE_CHECKING:
    from xunmi.model.providers import ProviderSettings
    from xunmi.services.providers import ProviderChanges, Providers

app = Typer(help="Let people sign in through LDAP, CAS, OpenID Connect or a proxy.", no_args_is_help=True)


def _secret(providers: "Providers", settings: "ProviderSettings") -> str | None:
    if (given := given_password()) or not settings.user:
        return given
    if providers.stored_secret(settings) is not None and not providers.named(settings.name).problem:
        return None
    return ask_password_of(settings.user, settings.address)


@app.command()
def add(
    kind: Annotated[str, Argument(help="ldap, cas, oidc, proxy, or a plugin's kind.")],
    address: Annotated[str, Argument(help="The provider's URL, or the IP address of a proxy.")],
    user: Annotated[
        Text, Option(metavar="NAME", help="The account that searches the directory, or the client's id.")
    ] = None,
    authority: Annotated[
        Text, Option(metavar="FILE", help="A private certificate authority, in PEM.")
    ] = None,
    name: Annotated[Text, Option(help="What to call the provider. Default: its kind.")] = None,
    admin_group: Annotated[Text, Option(help="The one group whose members are administrators.")] = None,
    site: Annotated[
        list[str] | None,
        Option(metavar="URL", help="This site's address, for browsers to return to. Repeatable."),
    ] = None,
    label: Annotated[Text, Option(help="The words on its button.")] = None,
    base: Annotated[Text, Option(metavar="DN", help="Only users under this entry may sign in.")] = None,
    name_from: Annotated[Text, Option(help="The attribute, claim or header with the user's name.")] = None,
    groups_from: Annotated[Text, Option(help="The attribute, claim or header with the groups.")] = None,
    directory: Annotated[
        bool | None, Option(help="Take its users' groups from the directory, if there is one. Default: yes.")
    ] = None,
    unix_accounts: Annotated[
        bool | None, Option(help="Its names are those of this machine's Unix accounts. Default: no.")
    ] = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Test a provider, and add or change it. Its secret comes from XUNMI_PASSWORD, or is asked for."""
    from xunmi.model.decoding import read_text

    changes: ProviderChanges = {
        "user": user,
        "authority": authority and (read_text(Path(authority)) or "-"),
        "admin_group": admin_group,
        "sites": tuple(site) if site else None,
        "label": label,
        "base": base,
        "name_from": name_from,
        "groups_from": groups_from,
        "use_directory": directory,
        "unix_accounts": unix_accounts,
    }
    with open_engine(home) as engine:
        secret = _secret(engine.providers, engine.providers.prepare(kind, address, name, **changes))
        result = engine.providers.add(kind, address, name=name, secret=secret, **changes)
    say_result(json, result, msg('Saved "{name}".', name=result.name), *map(indented, result.findings))


@app.command("list")
def list_(home: Home = None, json: Json = False) -> None:
    """List the providers."""
    from msgspec.structs import asdict

    with open_engine(home) as engine:
        providers = engine.providers.all()
    if json:
        say_json(
            [asdict(each.settings) | {"users": each.users, "problem": each.problem} for each in providers]
        )
        return
    rows = [
        (each.settings.name, each.settings.kind, f"{each.users:,}", each.settings.address)
        for each in providers
    ]
    say_table([(msg("NAME"), msg("KIND"), msg("USERS"), msg("ADDRESS")), *rows], right=[2])
    for each in providers:
        if each.problem:
            warn(labelled(each.settings.name, each.problem))


@app.command()
def test(
    name: Annotated[Text, Argument(help="A provider's name. Default: all.")] = None,
    user: Annotated[Text, Argument(help="A user whose groups to show. This may also stand alone.")] = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Try the providers, and say what they have or what is wrong."""
    with open_engine(home) as engine:
        names = [each.settings.name for each in engine.providers.all()]
        if not names:
            raise UsageError(msg("There is no sign-in provider. Add one with: xunmi auth add"))
        if name and name.lower() in names:
            names = [name]
        elif name and user:
            raise NotFound(msg('There is no sign-in provider "{name}".', name=name))
        else:
            user = name
        results = [engine.providers.test(each, user) for each in names]
    if json:
        say_json(results)
    for result in () if json else results:
        say(result.name)
        for line in filter(None, [*result.findings, result.problem]):
            say(indented(line))
    # One provider that knows the user is enough.
    if (all if user else any)(result.problem for result in results):
        raise Exit(1)


@app.command()
def remove(
    name: Annotated[str, Argument(help="A provider's name.")], home: Home = None, json: Json = False
) -> None:
    """Remove a provider, with its users and their sessions and tokens."""
    with open_engine(home) as engine:
        engine.providers.remove(name)
    say_result(json, {"removed": name}, msg('Removed "{name}".', name=name))
