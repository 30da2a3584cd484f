"""What is wrong with a home at present. The overview shows this list, and alerts tell of its changes.

`present` reads only the catalog and the home's own disk. What needs another server or disk, and so may
hang, is looked at by a `check_` function under `serve`, which stores what it finds.
"""

import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, quote_plus

from xunmi.catalog import Catalog
from xunmi.errors import HomeError, SourceError
from xunmi.index.repair import index_size
from xunmi.messages import Message, known, msg, plural
from xunmi.model.alerts import Trouble
from xunmi.model.certificates import Validity, validities
from xunmi.model.identity_numbers import holds_identity_number
from xunmi.model.source import Kind, Source
from xunmi.model.units import next_crawl, show_day, show_size, show_time
from xunmi.model.users import COMMAND_LINE
from xunmi.services import Context, admin_only, reviews, scheduled_backups
from xunmi.services.components import Components

SILENT_AGENT_SECONDS = 300
OVERDUE_BACKUP_SECONDS, OVERDUE_CRAWL_SECONDS = 6 * 3600, 24 * 3600
LOW_DISK_BYTES, LOW_DISK_SHARE = 2 << 30, 0.15
# After a time in which no server ran, agents have to call again, and overdue work has to be done.
_PATIENCE_WITH_AGENTS, _PATIENCE_WITH_OVERDUE = 45, 1800
# The snapshot and its archive lie in the folder at once, and the snapshot is the larger.
_ROOM_FOR_A_BACKUP = 4
_LOGIN = re.compile(r"(?<=://)[^\s\"]*@")
_PARAMETERS = re.compile(r"(://[^\s?;\"]*)[?;][^\s\"]+")


@admin_only
def current(context: Context) -> list[Trouble]:
    return present(context.components, time.time())


def present(components: Components, now: float) -> list[Trouble]:
    """Those of the whole home come first, since a long list is cut."""
    catalog = components.catalog
    found = [*_of_the_home(components, now), *_of_backups(catalog, now), *_of_servers(catalog, now)]
    pinned = catalog.home_state.all("certificate", Validity)
    for source in catalog.sources.all():
        found += _of_a_source(catalog, source, pinned, now)
    return found


def _of_the_home(components: Components, now: float) -> Iterator[Trouble]:
    catalog, home = components.catalog, components.home
    disk, shortage = shutil.disk_usage(home), components.disk_space.shortage()
    if shortage or disk.free < min(LOW_DISK_BYTES, disk.total * LOW_DISK_SHARE) + index_size(home):
        left = msg("{size} are free.", size=show_size(disk.free))
        yield Trouble("disk", msg("The home's disk is filling up."), "admin/checks", known(shortage or left))
    if catalog.queue.lag().refilling:
        summary = msg("The index was lost or damaged. Results are incomplete while it is rebuilt.")
        yield Trouble("refill", summary, "admin/checks")
    yield from catalog.home_state.all("trouble", Trouble).values()
    if (own := catalog.home_state.get("certificate", Validity)) and own.is_ending(now):
        summary = msg("Xunmi's own certificate is valid only until {day}.", day=show_day(own.end))
        detail = msg("Replace its file, and start Xunmi again.")
        yield Trouble("certificate", summary, "admin/settings", detail)
    if count := reviews.count_waiting(Context(components, COMMAND_LINE), None):
        summary = plural(
            count,
            "{count:,} document with identity numbers waits for a review.",
            "{count:,} documents with identity numbers wait for a review.",
        )
        yield Trouble("reviews", summary, "admin/reviews")


def _of_backups(catalog: Catalog, now: float) -> Iterator[Trouble]:
    if not (plan := scheduled_backups.plan_of(catalog)):
        return
    history = scheduled_backups.history_of(catalog)
    if history.failure:
        yield Trouble("backup", msg("The last backup has failed."), "admin/backups", _safe(history.failure))
    elif now - (due := history.due(plan, now)) > OVERDUE_BACKUP_SECONDS:
        summary = msg("A backup has been overdue since {moment}.", moment=show_time(due))
        yield Trouble("backup", summary, "admin/backups", patience=_PATIENCE_WITH_OVERDUE)


def _of_servers(catalog: Catalog, now: float) -> Iterator[Trouble]:
    for provider in catalog.providers.all():
        name, page = provider.name, f"admin/provider?name={quote(provider.name, safe='')}"
        if provider.refused:
            summary = msg('The sign-in provider "{name}" refuses Xunmi\'s password.', name=name)
            yield Trouble(f"provider-{provider.id}", summary, page)
        elif provider.problem:
            summary = msg('The sign-in provider "{name}" does not work.', name=name)
            secret = catalog.secret_store.unseal(provider.sealed_secret)
            yield Trouble(f"provider-{provider.id}", summary, page, _safe(provider.problem, [secret]))
        yield from _of_an_authority(f"provider-{provider.id}", name, page, provider.settings.authority, now)
    # Its server is sent the text of documents, and may quote that in an error. So the cause is left out.
    if (model := catalog.models.all().get("current")) and model.problem:
        yield Trouble("embedding", msg("Search by meaning cannot make new vectors."), "admin/semantic")
    for channel in catalog.channels.all():
        if problem := channel.delivery.problem:
            summary = msg('Alerts cannot be sent through "{name}".', name=channel.name)
            yield Trouble(channel_key(channel.id), summary, "admin/alerts", problem)


def channel_key(id: int) -> str:
    return f"channel-{id}"


def _of_a_source(
    catalog: Catalog, source: Source, pinned: dict[str, Validity], now: float
) -> Iterator[Trouble]:
    name, key, status = source.name, f"source-{source.id}", source.status
    page = f"admin/source?name={quote(name, safe='')}"
    if status.login_refused:
        summary = msg('The password of the source "{name}" is refused.', name=name)
        yield Trouble(key, summary, page, msg("It is not crawled until the password is set again."))
    elif status.problem:
        summary = msg('The source "{name}" cannot be read.', name=name)
        yield Trouble(key, summary, page, _safe_for(catalog, source, status.problem))
    elif status.crawled and _is_overdue(catalog, source, status.crawled, now):
        summary = msg(
            'The source "{name}" has not been crawled since {day}.', name=name, day=show_day(status.crawled)
        )
        yield Trouble(key, summary, page, patience=_PATIENCE_WITH_OVERDUE)
    if status.held:
        detail = msg("{count:,} entries have vanished at once, and are kept for now.", count=status.held)
        yield Trouble(f"{key}-held", msg('The source "{name}" holds removals.', name=name), page, detail)
    heard, watch_problem = catalog.agents.state(source.id)
    if heard and now - heard > SILENT_AGENT_SECONDS:
        summary = msg('The agent of "{name}" is silent.', name=name)
        detail = msg("It was last heard at {moment}.", moment=show_time(heard))
        yield Trouble(f"{key}-agent", summary, page, detail, _PATIENCE_WITH_AGENTS)
    elif watch_problem and not status.problem:
        summary = msg('Not every change in "{name}" is noticed at once.', name=name)
        yield Trouble(f"{key}-agent", summary, page, _safe_for(catalog, source, watch_problem))
    if source.options.pin and (validity := pinned.get(source.options.pin)) and validity.is_ending(now):
        day = show_day(validity.end)
        summary = msg('The certificate pinned for "{name}" is valid only until {day}.', name=name, day=day)
        detail = msg("Once the server has a new one, the source needs its fingerprint.")
        yield Trouble(f"{key}-certificate", summary, page, detail)
    yield from _of_an_authority(key, name, page, source.options.authority, now)


def _is_overdue(catalog: Catalog, source: Source, crawled: float, now: float) -> bool:
    """As when its crawls, or all indexing, keep breaking off without a reason that could be stored."""
    if now - next_crawl(source.options.every, crawled) < OVERDUE_CRAWL_SECONDS:
        return False
    control = catalog.crawl_control.all().get(source.id)
    return not (control and control.paused) and not catalog.sources.is_being_crawled(source.id)


def _of_an_authority(key: str, name: str, page: str, pem: str | None, now: float) -> Iterator[Trouble]:
    if pem and (validity := _last_to_end(pem)) and validity.is_ending(now):
        day = show_day(validity.end)
        summary = msg('The authority trusted for "{name}" is valid only until {day}.', name=name, day=day)
        yield Trouble(f"{key}-authority", summary, page)


@lru_cache(256)
def _last_to_end(pem: str) -> Validity | None:
    """An old certificate is often left in the file beside its successor."""
    return max(validities(pem.encode(errors="replace")), key=lambda each: each.end, default=None)


def _safe_for(catalog: Catalog, source: Source, problem: str) -> Message | None:
    if source.kind in (Kind.RECORDS, Kind.TREE):  # A database or a plugin may quote a row in an error.
        return None
    try:
        secrets = catalog.sources.secrets(source)
    except SourceError as error:
        return known(error.message)
    # The parts of a cookie or of a proxy's address are secrets by themselves.
    values = [secrets.proxy or "", *(value for _, value in secrets.headers)]
    parts = [part for value in values for part in re.split(r"[\s;=:@/]+", value) if len(part) > 5]
    return _safe(problem, [secrets.password, *values, *parts])


def _safe(problem: str, secrets: Iterable[str | None] = ()) -> Message | None:
    """None if it holds a secret, as when a server repeats one. A mask could be guessed from its place."""
    spellings = {
        spelling.lower()
        for secret in filter(None, secrets)
        for spelling in (secret, quote(secret), quote(secret, safe=""), quote_plus(secret))
    }
    if any(spelling in problem.lower() for spelling in spellings) or holds_identity_number(problem):
        return None
    return known(_without_logins(problem))


def _without_logins(text: str) -> str:
    """Also without the parameters of addresses, where tokens are put."""
    if isinstance(text, Message) and text.arguments:
        parts = text.arguments.items()
        return Message(text.template, {n: _without_logins(v) if isinstance(v, str) else v for n, v in parts})
    plain = _PARAMETERS.sub(r"\1?…", _LOGIN.sub("", text))
    return text if plain == text else plain


def check_certificate(components: Components) -> None:
    """At the start of `serve`, which goes on with that certificate even if its file is replaced."""
    found: list[Validity] = []
    if name := components.settings.tls_certificate:
        with suppress(OSError):
            found = validities((components.home / name).read_bytes())
    components.catalog.home_state.put("certificate", found[0] if found else None)


def check_index(components: Components) -> None:
    trouble = None
    try:
        components.index_is_sound()
    except HomeError as error:
        components.catalog.facts["index"]  # Raises if it is the catalog that cannot be used.
        trouble = Trouble("index", msg("The index cannot be used."), "admin/checks", _safe(error.message))
    components.catalog.home_state.put("trouble", trouble, "index")


def check_backup_folder(components: Components) -> None:
    catalog, trouble = components.catalog, None
    if plan := scheduled_backups.plan_of(catalog):
        good = scheduled_backups.history_of(catalog).good
        with suppress(OSError):  # The next backup fails, and says why.
            disk = shutil.disk_usage(plan.folder)
            floor = min(LOW_DISK_BYTES, disk.total * LOW_DISK_SHARE)
            if disk.free < max(floor, _ROOM_FOR_A_BACKUP * good.size if good else 0):
                left = msg("{size} are free.", size=show_size(disk.free))
                trouble = Trouble(
                    "backup-disk", msg("The backups' disk is filling up."), "admin/backups", left
                )
        if flaw := scheduled_backups.misplacement(components, Path(plan.folder)):
            trouble = Trouble(
                "backup-folder", msg("The backups are in an unsafe place."), "admin/backups", flaw
            )
    catalog.home_state.put("trouble", trouble, "backups")
