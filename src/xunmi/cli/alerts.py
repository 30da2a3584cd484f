"""`xunmi alerts`: the channels through which administrators hear of problems."""

from typing import Annotated

from typer import Argument, Exit, Option, Typer

from xunmi.cli.options import (
    Home,
    Json,
    Text,
    ask_password_of,
    ask_secret,
    given_password,
    open_engine,
)
from xunmi.cli.output import language, say, say_json, say_result, say_table, warn
from xunmi.errors import UsageError
from xunmi.messages import labelled, msg, sentences

app = Typer(help="Hear of problems by e-mail, WeCom, DingTalk, Feishu or a webhook.", no_args_is_help=True)


@app.command()
def add(
    kind: Annotated[str, Argument(help="email, wecom, dingtalk, feishu or webhook.")],
    address: Annotated[
        Text, Argument(help="A mail server as HOST[:PORT], or a webhook's address, which is else asked for.")
    ] = None,
    name: Annotated[Text, Option(help="What to call the channel. Default: its kind.")] = None,
    to: Annotated[list[str] | None, Option(metavar="ADDRESS", help="A recipient. Repeatable.")] = None,
    sender: Annotated[
        Text, Option("--from", metavar="ADDRESS", help="The sender. Default: the account.")
    ] = None,
    user: Annotated[Text, Option(metavar="NAME", help="The account on the mail server.")] = None,
    security: Annotated[
        Text, Option(help="tls, starttls or none. Default: tls, but starttls for a port other than 465.")
    ] = None,
    chosen_language: Annotated[
        Text, Option("--language", help="Of the messages: zh or en. Default: this terminal's.")
    ] = None,
    site: Annotated[Text, Option(metavar="URL", help="This site's address, for messages to link to.")] = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Add or change a channel. A password or a signing secret comes from XUNMI_PASSWORD, or is asked for."""
    from xunmi.services import channels

    with open_engine(home) as engine:
        old = channels.find(context := engine.context(), name or kind)
        if not old and kind in channels.KINDS and kind != "email":
            address = address or ask_secret(msg("Webhook address: "))
        if not (password := given_password()):
            if kind == "email" and user:
                password = ask_password_of(user, address or name or kind)
            elif kind == "dingtalk" and address:
                password = ask_secret(msg("Signing secret, if the robot has one: "))
        saved = channels.save(
            context,
            kind,
            name or "",
            address=address,
            password=password,
            language=chosen_language or (None if old else language()),
            site=site,
            security=security,
            user=user,
            sender=sender,
            recipients=" ".join(to) if to else None,
        )
    say_result(json, saved.settings, msg('Saved "{name}". Try it with: xunmi alerts test', name=saved.name))


@app.command("list")
def list_(home: Home = None, json: Json = False) -> None:
    """List the channels."""
    from msgspec.structs import asdict

    from xunmi.services.channels import all_channels

    with open_engine(home) as engine:
        channels = all_channels(engine.context())
    if json:
        say_json([asdict(each.settings) | {"problem": each.delivery.problem} for each in channels])
        return
    chosen = [each.settings for each in channels]
    rows = [(c.name, c.kind, c.language, ", ".join(c.recipients) or c.server) for c in chosen]
    say_table([(msg("NAME"), msg("KIND"), msg("LANGUAGE"), msg("ADDRESS")), *rows])
    for each in channels:
        if each.delivery.problem:
            warn(labelled(each.name, each.delivery.problem))


@app.command()
def test(
    name: Annotated[Text, Argument(help="A channel's name. Default: all.")] = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Send a test message."""
    from xunmi.services import channels

    with open_engine(home) as engine:
        if not (names := [name] if name else [each.name for each in channels.all_channels(engine.context())]):
            raise UsageError(msg("There is no channel. Add one with: xunmi alerts add"))
        problems = {each: channels.test(engine.context(), each) for each in names}
    sent = msg("It was sent. See whether it has arrived.")
    lines = [labelled(each, problem or sent) for each, problem in problems.items()]
    say_result(json, [{"name": each, "problem": problem} for each, problem in problems.items()], *lines)
    if any(problems.values()):
        raise Exit(1)


@app.command()
def remove(
    name: Annotated[str, Argument(help="A channel's name.")], home: Home = None, json: Json = False
) -> None:
    """Remove a channel."""
    from xunmi.services import channels

    with open_engine(home) as engine:
        channels.remove(engine.context(), name)
    say_result(json, {"removed": name}, msg('Removed "{name}".', name=name))


@app.command()
def problems(home: Home = None, json: Json = False) -> None:
    """List the present problems, and exit with 1 if there are any."""
    from xunmi.services.troubles import current

    with open_engine(home) as engine:
        found = current(engine.context())
    lines = [sentences(each.summary, each.detail or "") for each in found]
    say_result(
        json, [{"key": each.key, "summary": each.summary, "detail": each.detail} for each in found], *lines
    )
    if found:
        raise Exit(1)
    if not json:
        say(msg("There is no problem at present."))
