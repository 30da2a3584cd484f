"""The commands of `xunmi service`, which run the server or an agent from boot.

`planning` turns the options into a `Service`, the module of each init system turns that into a definition,
and `installing` puts it in place. They load when they are used.
"""

import os
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from xunmi.cli.options import Home
from xunmi.cli.output import say, warn
from xunmi.errors import UsageError
from xunmi.messages import msg

if TYPE_CHECKING:
    from xunmi.cli.service.installing import Service


app = typer.Typer(help="Run the server or an agent as a system service, from boot.", no_args_is_help=True)
Role = Annotated[Literal["serve", "agent"], Argument(help="The server, or a file server's agent.")]
Source = Annotated[str | None, Option(metavar="NAME", help="agent: the FTP source's name on the server.")]


@app.command()
def install(
    role: Role = "serve",
    folder: Annotated[str | None, Argument(help="agent: the folder that the FTP source starts at.")] = None,
    listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="serve: the internal listener. Default: 127.0.0.1:8420")
    ] = None,
    public_listen: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="serve: a listener that shows only sources for everyone."),
    ] = None,
    home: Home = None,
    server: Annotated[str | None, Option(metavar="URL", help="agent: where Xunmi serves.")] = None,
    source: Source = None,
    user: Annotated[
        str | None, Option(metavar="NAME", help="The account to run as. Default: yours, also under sudo.")
    ] = None,
    print_only: Annotated[bool, Option("--print", help="Show the definition, and change nothing.")] = False,
    system: Annotated[
        Literal["systemd", "launchd", "windows"] | None, Option(help="With --print: another platform's.")
    ] = None,
) -> None:
    """Install and start the service, or replace it. An agent needs its token in XUNMI_TOKEN."""
    from dataclasses import replace

    from xunmi.cli.service import installing, planning

    target = planning.find_target(system)
    if not target.is_here and not print_only:
        raise UsageError(
            msg("This machine does not use {system}. To see the definition, add --print.", system=system)
        )
    account = target.account(user)
    if role == "serve":
        if folder or server or source:
            raise UsageError(
                msg("A folder, --server and --source are for an agent. Add sources with: xunmi add")
            )
        service = planning.plan_server(target, account, home, listen, public_listen)
    elif listen or public_listen or home:
        raise UsageError(msg("--listen, --public-listen and --home are for the server, not for an agent."))
    elif folder and server and source:
        service = planning.plan_agent(target, account, folder, server, source)
    else:
        raise UsageError(
            msg("An agent needs all of: xunmi service install agent FOLDER --server URL --source NAME")
        )

    if print_only:
        sys.stdout.buffer.write(target.system.define(service).encode())
        if not target.is_here:
            warn(msg("The path of Python is this machine's. Change it to the other's."))
        return
    installing.check_machine(target.system)
    if role == "agent":
        service = replace(service, token=planning.read_token())
    installing.install(target.system, service)
    say(
        msg(
            'Started {name} as "{account_name}". It also starts at boot, and again after a failure.',
            name=service.name,
            account_name=account.name,
        )
    )
    say(msg("Its log: {log_hint}", log_hint=target.system.log_hint(service.name)))
    _advise(service, listen)


def _advise(service: "Service", listen: str | None) -> None:
    from xunmi.settings import SETTINGS_FILE, Settings, variable_of

    if service.home:
        say(msg("Its home folder: {home}", home=service.home))
        if not listen:
            say(
                msg(
                    "Only this machine reaches it, at http://127.0.0.1:8420/. For others: "
                    "--listen 0.0.0.0:8420"
                )
            )
        for setting in Settings.__struct_fields__:
            if (variable := variable_of(setting)) in os.environ:
                warn(
                    msg(
                        "The service does not see {variable}. Set {setting} in {file}",
                        variable=variable,
                        setting=setting,
                        file=service.home / SETTINGS_FILE,
                    )
                )
    if service.account.name == "root":
        warn(msg("It runs as root. An ordinary account is safer: install it again with --user NAME"))


@app.command()
def uninstall(role: Role = "serve", source: Source = None) -> None:
    """Stop and remove the service. The home folder, with the sources and the index, stays."""
    from xunmi.cli.service import installing, planning

    if (role == "agent") != bool(source):
        raise UsageError(msg("To remove an agent: xunmi service uninstall agent --source NAME"))
    name = planning.agent_name(source) if source else planning.SERVER_NAME
    system = planning.find_target(None).system
    installing.check_machine(system)
    if installing.uninstall(system, name):
        say(msg("Removed {name}.", name=name))
    else:
        say(msg("{name} is not installed.", name=name))


@app.command(hidden=True)
def run(log: str, arguments: list[str]) -> None:
    """What a Windows task runs."""
    from xunmi.cli.service.windows import launch

    launch(log, arguments)
