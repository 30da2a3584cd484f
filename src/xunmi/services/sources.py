"""Adding, changing, pausing and removing sources, and their state. The scheduler does the crawling."""

import os
from collections import Counter
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from xunmi.auth.users import UnknownGroup, groups_without_members
from xunmi.crawl.browser_need import browser_need
from xunmi.crawl.ocr_need import ocr_need
from xunmi.errors import UsageError
from xunmi.extract.formats import BYTE_LIMIT
from xunmi.messages import Advice, Message, msg
from xunmi.model.advice import with_advice
from xunmi.model.entry import SEARCHABLE, Entry
from xunmi.model.permissions import UnknownAcl
from xunmi.model.reasons import ANY_COPY, ANY_REDIRECT, COPY, REDIRECT, Reason, load
from xunmi.model.source import Kind, Source, SourceSummary
from xunmi.model.status import ControlState
from xunmi.model.units import show_moment
from xunmi.model.users import ADMINS, EVERYONE, INTRANET, USERS
from xunmi.services import Context, admin_only
from xunmi.services.census import exact_census
from xunmi.services.components import Components
from xunmi.services.editing import edit, move_if_same
from xunmi.services.preview_cache import PreviewCache
from xunmi.services.registration import (
    PASSWORD_VARIABLE,
    check_choices,
    find,
    has_been_closed,
    note_audience,
    refuse_opening,
    refuse_user_for_folder,
    register,
    why_closed,
)
from xunmi.services.schedule import Outlook, outlook
from xunmi.services.source_addresses import ParsedAddress, parse_source
from xunmi.services.source_options import SourceChanges, check_audience

_MAX_REASONS = 10
_GROUP_CODES = {ANY_REDIRECT.code: REDIRECT.name, ANY_COPY.code: COPY.name}


class SourceStatus(Struct, frozen=True):
    """What is quick to learn about a source, and so can be asked for every few seconds."""

    source: Source
    state: str
    control: ControlState
    agent_heard: float | None
    watch_problem: str | None
    has_been_closed: bool
    """Fewer may read its root than when its audience was chosen."""
    unknown_groups: list[UnknownGroup]
    warning: tuple[Message, Advice] | None
    share_problem: str | None
    outlook: Outlook
    why_closed: str | None
    """Why it is for administrators alone until its audience is chosen."""


@admin_only
def add(context: Context, given: str, choices: SourceChanges) -> Source:
    """Add a source, or update the one with that name, or with that address and login."""
    known, spare_password = context.catalog.sources.all(), os.environ.get(PASSWORD_VARIABLE)
    is_import = any(each.name == given and each.kind == Kind.IMPORT for each in known)
    if choices.get("address") or (is_import and not os.path.isdir(given)):
        return edit(context, given, choices, spare_password)
    typed = parse_source(given, context.plugins, known, choices.get("user"))
    if typed.name:
        return edit(context, typed.name, choices, spare_password)
    refuse_user_for_folder(typed, choices)
    old = find(context.catalog, typed, choices.get("name"))
    if old and old.name == choices.get("name") and not any(map(typed.leads_to, known)):
        check_choices(choices)
        if moved := move_if_same(context, old, typed, choices, spare_password):
            return moved
    return register(context.catalog, typed, choices, context.actor)


@admin_only
def add_all(context: Context, passwords: Mapping[str, str | None]) -> list[Source]:
    """All of these addresses, each with its password, or none of them."""
    with context.catalog.database.transaction():
        return [add(context, given, {"password": password}) for given, password in passwords.items()]


@admin_only
def missing_login(
    context: Context, given: str, user: str | None, *, retry_refused: bool
) -> ParsedAddress | None:
    """The address, if it names a user whose password is not to be had without asking for it."""
    typed = parse_source(given, context.plugins, context.catalog.sources.all(), user)
    if not typed.user or typed.password is not None or PASSWORD_VARIABLE in os.environ:
        return None
    known = find(context.catalog, typed, None)
    return typed if not known or (retry_refused and known.status.login_refused) else None


@admin_only
def all_sources(context: Context) -> list[Source]:
    return context.catalog.sources.all()


@admin_only
def statuses(context: Context) -> list[SourceStatus]:
    return [status(context, source) for source in context.catalog.sources.all()]


@admin_only
def status(context: Context, source: Source) -> SourceStatus:
    control = context.catalog.crawl_control.all().get(source.id, ControlState())
    state = _state_of(context.components, source, control)
    if shortage := source.kind != Kind.IMPORT and context.components.disk_space.shortage():
        source = replace(source, status=replace(source.status, problem=shortage, advice=None))
    control = control if state == "crawling" else replace(control, progress=None)
    heard, watch_problem = context.catalog.agents.state(source.id)
    unknown = groups_without_members(context.catalog, source.audience)
    return SourceStatus(
        source,
        state,
        control,
        heard,
        watch_problem,
        has_been_closed(source),
        unknown,
        _warning_of(context, source),
        _share_problem_of(source),
        outlook(context.components, source, control, is_crawling=state == "crawling"),
        why_closed(source) if source.audience == ADMINS and source.kind != Kind.IMPORT else None,
    )


@admin_only
def named(context: Context, name: str) -> Source:
    return context.catalog.sources.named(name)


@admin_only
def unresolved(context: Context, source: Source) -> list[tuple[Reason, int]]:
    """Each reason why permissions cannot be resolved, with its count of entries."""
    return context.catalog.permission_sets.unresolved(source.id)


@admin_only
def with_reason(context: Context, source: Source, reason: Reason, offset: int, limit: int) -> list[Entry]:
    return context.catalog.entries.with_reason(source.id, reason.stored, offset, limit)


@admin_only
def vanished(context: Context, source: Source, limit: int) -> list[Entry]:
    """Some of the entries whose removal is held."""
    return context.catalog.entries.gone(source.id)[:limit] if source.status.held else []


@admin_only
def set_audience(context: Context, source: Source, audience: str, *, confirmed: bool = False) -> None:
    if not confirmed:
        refuse_opening(source, audience)
    with context.catalog.database.transaction():
        old = named(context, source.name)
        saved = context.catalog.sources.save(replace(old, audience=check_audience(audience)))
        note_audience(context.catalog, context.actor, old, saved)


@admin_only
def confirm_audience(context: Context, source: Source) -> None:
    """For a folder whose root has been closed since its audience was chosen."""
    edit(context, source.name, {"audience": source.audience})


@admin_only
def accept_host_key(context: Context, source: Source, fingerprint: str) -> None:
    """`fingerprint` is the one that the administrator was shown."""
    if fingerprint:
        edit(context, source.name, {"pin": fingerprint})


@admin_only
def pause(context: Context, source: Source, paused: bool) -> None:
    context.catalog.crawl_control.pause(source.id, paused)
    context.audit("pause" if paused else "resume", source.name)


@admin_only
def crawl_now(context: Context, source: Source, *, accept_removals: bool) -> None:
    if source.kind == Kind.IMPORT:
        raise UsageError(msg("Imported entries are never crawled."))
    with context.catalog.database.transaction():
        if source.status.login_refused:  # Somebody is watching, so the password may be tried once more.
            context.catalog.sources.set_status(source, replace(source.status, login_refused=False))
        context.catalog.crawl_control.want(source.id, accept_removals=accept_removals)
        context.audit("accept-removals" if accept_removals else "crawl", source.name)


@admin_only
def remove(context: Context, name: str) -> int:
    """Returns how many of its entries could be found."""
    catalog = context.catalog
    with catalog.database.transaction():
        source = catalog.sources.named(name)
        count = catalog.entries.count_searchable(source.id)
        catalog.sources.remove(source.id, one_by_one=context.plugins.has("xunmi_stores"))
        catalog.nesting.refresh()
        catalog.permission_sets.prune()
        context.audit("remove-source", source.name)
    PreviewCache(context.components.home).erase()
    return count


@admin_only
def exposed_by_removing(context: Context, source: Source) -> list[str]:
    """A warning for each enclosing source through which more people would then see this one's entries."""
    if source.audience == EVERYONE:
        return []
    others = {each.id: each for each in context.catalog.sources.all() if each.id != source.id}
    # All that somebody can belong to without seeing the source. Everybody in a group is also a user.
    barred = {ADMINS, *source.audience.split(",")}
    groups = {name for each in others.values() for name in each.audience.split(",")}
    allowed = ({EVERYONE, INTRANET} if USERS in barred else groups) - barred
    counts: Counter[int] = Counter()
    for ids, count in context.catalog.nesting.count_inside(source.id):
        if all(allowed.intersection(others[id].audience.split(",")) for id in ids if id in others):
            counts[ids[0]] += count
    return [
        msg(
            'Without "{name}", {count:,} of its entries can be found in "{outer}", which is for {audience}. '
            "To keep them private, exclude them there.",
            count=count,
            name=source.name,
            outer=others[id].name,
            audience=others[id].audience,
        )
        for id, count in counts.items()
    ]


@admin_only
def summarize(context: Context, source: Source) -> SourceSummary:
    catalog, now = context.catalog, status(context, source)
    states: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    codes: Counter[str] = Counter()
    counts, groups = exact_census(context, source)
    for state, stored, count in groups:
        states[state] += count
        if stored:
            reasons[reason := load(stored)] += count
            codes[_GROUP_CODES.get(reason.code, reason.code)] += count
    files, size = catalog.entries.to_fetch(source.id, BYTE_LIMIT)
    last, ahead = now.source.status, now.outlook
    return SourceSummary(
        name=source.name,
        kind=source.kind,
        address=source.address,
        user=source.user,
        audience=source.audience,
        weight=source.weight,
        options=source.options,
        state=now.state,
        problem=last.problem and with_advice(last.problem, last.advice),
        crawled=show_moment(source.status.crawled),
        entries=sum(states[state] for state in SEARCHABLE),
        states=dict(states),
        reasons=dict(reasons.most_common(_MAX_REASONS)),
        reason_codes=dict(codes.most_common()),
        held=source.status.held,
        files_to_fetch=files,
        bytes_to_fetch=size,
        agent_heard=show_moment(now.agent_heard),
        watch_problem=now.watch_problem,
        warning=with_advice(*now.warning) if now.warning else None,
        unresolved=dict(unresolved(context, source)),
        share_problem=now.share_problem,
        next_crawl=show_moment(ahead.next_crawl),
        obstacle=ahead.obstacle,
        unapplied_change=ahead.explanation if ahead.has_unapplied_change else None,
        files=counts.files,
        rule_matches=counts.rules,
    )


def _warning_of(context: Context, source: Source) -> tuple[Message, Advice] | None:
    """Unless the source's problem says the same."""
    need = browser_need(context.catalog, source, context.components.settings)
    need = need or ocr_need(context.catalog, source)
    return need if need and need[1] != source.status.advice else None


def _share_problem_of(source: Source) -> str | None:
    if not isinstance(share := source.state.root.share, UnknownAcl):
        return None
    return msg(
        "Its restricted entries are for administrators alone, and all others for its whole audience, "
        "because {reason}.",
        reason=load(share.reason),
    )


def _state_of(components: Components, source: Source, control: ControlState) -> str:
    catalog = components.catalog
    if source.kind == Kind.IMPORT:
        return "imported"
    if catalog.sources.is_being_crawled(source.id):
        return "crawling"
    if control.paused or components.disk_space.shortage():
        return "paused"
    if source.status.problem:
        return "failed"
    if source.status.held:
        return "held"
    if source.state.unfinished:
        return "unfinished"
    if catalog.queue.waiting(source.status.queued):
        return "indexing"
    return "new" if source.status.crawled is None else "ok"
