"""Commands that manage sources."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from xunmi.cli.options import (
    Home,
    Json,
    Text,
    ask_password,
    ask_secret,
    open_engine,
    tell_closed_sources,
    tell_groups_without_members,
)
from xunmi.cli.output import indented, localized, say, say_json, say_result, say_table, warn
from xunmi.errors import UsageError
from xunmi.messages import Advice, Message, known, labelled, listed, msg, plural, sentences, translatable
from xunmi.model.summaries import count_entries
from xunmi.model.units import show_backlog, show_size, show_time

if TYPE_CHECKING:
    from xunmi.model.source import SourceSummary

Texts = list[str] | None

_PASSWORD = msg("Password: ")
_HEADINGS = (
    msg("NAME"), msg("KIND"), msg("STATE"), msg("ENTRIES"),
    msg("AUDIENCE"), msg("CRAWLED"), msg("NEXT"), msg("ADDRESS"),
)  # fmt: skip
_STATE_COUNTS = {
    "read": translatable("{count:,} read"),
    "named": translatable("{count:,} named"),
    "waiting": translatable("{count:,} waiting"),
    "passed": translatable("{count:,} passed"),
    "copy": translatable("{count:,} copy"),
    "skipped": translatable("{count:,} skipped"),
    "failed": translatable("{count:,} failed"),
}


def add(
    given: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="An http(s)://, ftp(s)://, smb:// or sftp:// address, a UNC path, a folder, a database, "
            "or a name.",
        ),
    ],
    name: Annotated[Text, Option(help="Default: the host or the folder's name.")] = None,
    address: Annotated[
        Text, Option(metavar="NEW", help="Where the named source has moved to. It keeps its entries.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Save a new address or user even if the check of it fails.")
    ] = False,
    user: Annotated[
        Text, Option(metavar="NAME", help='The user, for an address that names none. "" takes a login away.')
    ] = None,
    key: Annotated[
        Text, Option(metavar="FILE", help="A private key for SFTP, in place of a password.")
    ] = None,
    shown_as: Annotated[
        Text, Option(metavar="PATH", help="The UNC path or the drive at which users find its files.")
    ] = None,
    depth: Annotated[int | None, Option(help="How many links or folders deep; 0 is the start alone.")] = None,
    include: Annotated[Texts, Option(metavar="GLOB", help="Take only paths that match. Repeatable.")] = None,
    exclude: Annotated[Texts, Option(metavar="GLOB", help="Leave out paths that match. Repeatable.")] = None,
    every: Annotated[Text, Option(metavar="6h|CRON", help="How often serve crawls it. Default: 6h.")] = None,
    watch: Annotated[
        bool | None, Option(help="Follow the changes in a folder or a share as they happen.")
    ] = None,
    names_only: Annotated[bool | None, Option(help="Index names, and read no contents.")] = None,
    no_ocr: Annotated[bool | None, Option("--no-ocr/--ocr", help="Do not read scans and photos.")] = None,
    audience: Annotated[Text, Option(help="everyone, intranet, users, admins, or groups.")] = None,
    weight: Annotated[
        Text, Option(metavar="0.1-10", help="Above 1 its hits rank higher, and below 1 lower. Default: 1.")
    ] = None,
    hidden_files: Annotated[bool | None, Option(help="Also take hidden files and junk.")] = None,
    encoding: Annotated[
        Text, Option(help="Of file names, and of text whose encoding cannot be told. Default: detected.")
    ] = None,
    connections: Annotated[int | None, Option(help="At most this many to the server. Default: 8.")] = None,
    bandwidth: Annotated[Text, Option(metavar="2MB", help="At most this many bytes a second.")] = None,
    quiet_hours: Annotated[Text, Option(metavar="8-18", help="Hours in which serve leaves it alone.")] = None,
    pin: Annotated[
        Text, Option(metavar="SHA256", help="Accept exactly this TLS certificate or SSH host key.")
    ] = None,
    old_tls: Annotated[bool | None, Option(help="Also accept TLS 1.0 and weak ciphers.")] = None,
    scope: Annotated[
        Texts, Option(metavar="DOMAIN|any", help="Further hosts of a web site. Repeatable.")
    ] = None,
    seeds: Annotated[Text, Option(metavar="FILE", help="Further start addresses, one a line.")] = None,
    url_filter: Annotated[Text, Option(metavar="FILE", help="A Nutch regex-urlfilter.txt.")] = None,
    max_pages: Annotated[
        int | None, Option(help="At most this many web addresses. Default: 5,000,000.")
    ] = None,
    no_browser: Annotated[
        bool | None, Option("--no-browser/--browser", help="Do not render pages that need JavaScript.")
    ] = None,
    script_hosts: Annotated[
        Texts, Option(metavar="DOMAIN", help="Where such pages may also load scripts and data. Repeatable.")
    ] = None,
    headers: Annotated[
        Texts, Option("--header", metavar='"NAME: VALUE"', help="Sent to the source's hosts. Repeatable.")
    ] = None,
    cookie: Annotated[Text, Option(help="Sent to the source's hosts.")] = None,
    proxy: Annotated[Text, Option(metavar="URL", help="An HTTP proxy for this web site.")] = None,
    authority: Annotated[
        Text, Option(metavar="FILE", help="A private certificate authority, in PEM.")
    ] = None,
    query: Annotated[Text, Option(metavar="SQL", help="The rows to index, for a database.")] = None,
    retry_login: Annotated[bool, Option("--retry-login", help="Try a refused password once more.")] = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Add a source, or change one. What is not given stays as it is."""
    # The other parameters are named as in `SourceChanges`, and `Engine.add` refuses one that is not.
    choices = {option: value for option, value in locals().items() if option not in ("given", "home", "json")}
    from xunmi.services.census import rule_matches
    from xunmi.services.sources import all_sources, summarize

    source, *others = given
    if others:  # The parser's own complaint would print them, passwords and all.
        raise UsageError(msg("add takes one source at a time. Put a path with spaces in quotes."))

    with open_engine(home) as engine:
        before = {each.id for each in all_sources(engine.context())}
        password = None if key or address or user == "" else ask_password(engine, source, user, again=True)
        try:
            added = engine.add(source, password=password, **choices)
        except UsageError as error:
            prompt = msg("Passphrase of {file}: ", file=key) if key else sentences(error.message, _PASSWORD)
            if error.advice != Advice("give_password") or (password := ask_secret(prompt)) is None:
                raise
            added = engine.add(source, password=password, **choices)
        facts = {"name": added.name, "address": added.address, "audience": added.audience}
        if json:
            say_json(summarize(engine.context(), added))
        elif added.id in before:
            say(msg('Updated "{name}" ({address}), for {audience}.', **facts))
            if (include or exclude) and added.state.revision >= 0:
                for line in _rule_lines(rule_matches(engine.context(), added)):
                    say(indented(line))
        else:
            say(msg('Added "{name}" ({address}), for {audience}. Next: xunmi serve', **facts))
        tell_closed_sources([] if audience else [added])
        tell_groups_without_members(engine, audience)


def sources(home: Home = None, json: Json = False) -> None:
    """List the sources with their state."""
    from xunmi.services.sources import all_sources
    from xunmi.services.tasks import backlog

    with open_engine(home) as engine:
        # The home's time zone holds only while it is open.
        existing = all_sources(engine.context())
        if json:
            say_json(engine.sources())
        else:
            waiting = backlog(engine.context())
            tasks = {each.name: show_backlog(*waiting[each.id]) for each in existing if each.id in waiting}
            _say_sources(engine.sources(), tasks)
        tell_closed_sources(each for each in existing if each.audience != "admins")


def _say_sources(summaries: list["SourceSummary"], tasks: dict[str, str]) -> None:
    if not summaries:
        say(msg("There are no sources yet. Add one with: xunmi add ./docs"))
        return
    say_table([_HEADINGS, *map(_row, summaries)], right=[3])
    for summary in summaries:
        if remarks := list(_remarks(summary, tasks.get(summary.name))):
            for line in ("", localized(labelled(summary.name, "")).rstrip(), *map(indented, remarks)):
                say(line)


def _row(source: "SourceSummary") -> tuple[str, ...]:
    kind, state, entries = known(source.kind), known(source.state), f"{source.entries:,}"
    crawled = show_time(source.crawled) if source.crawled else "-"
    ahead = show_time(source.next_crawl) if source.next_crawl else "-"
    return source.name, kind, state, entries, source.audience, crawled, ahead, source.address


def _remarks(source: "SourceSummary", tasks: str | None) -> Iterator[str]:
    yield from filter(None, (source.problem, source.warning, source.share_problem, source.unapplied_change))
    for problem, count in source.unresolved.items():
        yield plural(
            count,
            "{count:,} entry is kept from users who might open it: {reason}",
            "{count:,} entries are kept from users who might open them: {reason}",
            reason=problem,
        )
    if len(source.states) > 1:
        yield listed(Message(_STATE_COUNTS[state], {"count": n}) for state, n in source.states.items())
    if (read := source.states.get("read", 0)) < source.files:
        yield msg("{read:,} of {files:,} can be searched by their text.", read=read, files=source.files)
    if source.crawled:
        yield from _rule_lines(source.rule_matches)
    if held := source.held:
        yield msg("{held:,} removals are held. Confirm them with: xunmi crawl --accept-removals", held=held)
    if files := source.files_to_fetch:
        size = show_size(source.bytes_to_fetch)
        yield plural(files, "{count:,} file to fetch, {size}", "{count:,} files to fetch, {size}", size=size)
    if tasks:
        yield tasks
    if source.watch_problem:
        yield msg("Not every change is noticed: {watch_problem}.", watch_problem=source.watch_problem)
    if source.agent_heard:
        yield msg("Its agent was last heard at {time}.", time=show_time(source.agent_heard))
    for reason, count in source.reasons.items():
        yield f"{count:>7,}  {localized(reason)}"


def _rule_lines(matches: dict[str, int]) -> Iterator[str]:
    for rule, count in matches.items():
        yield msg("The rule {rule} matches {entries}.", rule=rule, entries=count_entries(count))


def remove(
    name: Annotated[str, Argument(help="A source's name.")], home: Home = None, json: Json = False
) -> None:
    """Remove a source with its entries."""
    from xunmi.services.sources import exposed_by_removing, named

    with open_engine(home) as engine:
        warnings = exposed_by_removing(engine.context(), named(engine.context(), name))
        count = engine.remove(name)
    removed = msg('Removed "{name}" with its {entries}.', name=name, entries=count_entries(count))
    say_result(json, {"source": name, "removed": count}, removed)
    for warning in warnings:
        warn(warning)
