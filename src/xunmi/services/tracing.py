"""`xunmi why`: follows one address through every stage, and says what stopped it and how to change that."""

import os
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from xunmi.auth.explaining import Access, Subject, explain_access
from xunmi.catalog import Catalog
from xunmi.crawl.files.listings import UrlMapper
from xunmi.crawl.rules import FileFilter
from xunmi.crawl.web.attachments import role_of
from xunmi.crawl.web.parsing import normal
from xunmi.crawl.web.scope import SiteScope
from xunmi.messages import Advice, msg
from xunmi.model import reasons, urls
from xunmi.model.advice import with_advice
from xunmi.model.entry import FOLDER, Entry, Role, State, counted_state
from xunmi.model.reasons import STAGES, Reason
from xunmi.model.share_paths import normal_form
from xunmi.model.source import TREES, Kind, Source
from xunmi.model.units import show_moment
from xunmi.model.users import ADMINS, Actor, is_narrower_audience
from xunmi.services import Context, admin_only
from xunmi.services.components import Components
from xunmi.services.name_lookup import entries_named
from xunmi.services.server_addresses import path_meant
from xunmi.services.typed_paths import cleaned, is_known, names_in, path_at, with_scheme
from xunmi.services.viewing import look_up

MAX_MATCHES = 50


class Match(Struct, frozen=True):
    address: str
    source: str
    indexed: bool


class Trace(Struct, frozen=True):
    address: str
    source: str | None
    indexed: bool
    """Whether it can be found, by its name at least."""
    state: str
    reason: Reason | None = None
    passed: list[str] = []
    stopped_at: str | None = None
    advice: str | None = None
    """`note` and `remedy`, as the command line words them."""
    found_on: str | None = None
    depth: int | None = None
    fetched: str | None = None
    audience: str | None = None
    withheld: bool = False
    """It holds an identity number, so outsiders do not see it until it has been reviewed."""
    restricted: bool = False
    """Fewer may open it at the source than may open the source's root."""
    reason_code: str | None = None
    cause_code: str | None = None
    """The code of the reason's innermost cause, such as `http-status`, or else its own."""
    note: str | None = None
    remedy: Advice | None = None
    access: Access | None = None
    """Whether the user who was asked about finds it."""
    matches: list[Match] = []
    """The entries that may be meant, where that is not clear."""


@admin_only
def trace(context: Context, typed: str, as_user: str | None = None, *, by_name: bool = True) -> Trace:
    """Of several sources that know the address, one that shows it to the user speaks, if there is one.

    `by_name` also takes a file's name, or the end of its path.
    """
    components = context.components
    typed = urls.without_credentials(cleaned(typed)).encode(errors="replace").decode()
    traces = _in_all_sources(components, typed)
    if by_name and "://" not in typed and names_in(typed) and all(each.state == "unseen" for each in traces):
        traces = _by_name(components, typed, traces)
    best = _unless_hidden(components, next(iter(traces), None), typed)
    if as_user is None:
        return best
    viewed = look_up(context, as_user)
    context.audit("why-as", f"{viewed.user.name} {typed}")
    as_viewed = replace(context, actor=Actor(viewed.viewer))
    subject = Subject(viewed.user.name, viewed.viewer, components.external_accounts.sid_names(viewed.user.id))
    judged = [replace(each, access=_access(as_viewed, each, subject)) for each in (best, *traces[1:])]
    return next((each for each in judged if each.access and each.access.allowed), judged[0])


def _in_all_sources(components: Components, typed: str) -> list[Trace]:
    """The one that got furthest comes first."""
    sources = components.catalog.sources.all()
    found = (_in_source(components, source, with_scheme(source, typed) or typed) for source in sources)
    return sorted(
        filter(None, found),
        key=lambda each: (each.indexed, len(each.passed), each.reason != reasons.OUTSIDE),
        reverse=True,
    )


def _by_name(components: Components, typed: str, unseen: list[Trace]) -> list[Trace]:
    """`unseen` is what the sources say of `typed` taken as an address."""
    catalog, names = components.catalog, names_in(typed)
    sources = {source.id: source for source in catalog.sources.all()}
    is_relative = not (os.path.isabs(typed) or normal_form(typed))
    is_address = names[0] in (each.name for each in sources.values()) or not is_relative
    if unseen and (is_address or os.path.lexists(typed) or "://" in unseen[0].address):
        return unseen
    inside = [
        found
        for source in sources.values()
        if (len(names) > 1 or not is_relative)
        and source.kind in TREES
        and (found := _from_the_start(components, source, names[names[0].endswith(":") :]))
    ]
    if len(known := [each for each in inside if each.state != "unseen"]) == 1:
        return known
    entries, is_sure = entries_named(catalog, names)
    entries = [entry for entry in entries if entry.source_id in sources]
    addresses = list(dict.fromkeys(entry.url for entry in entries))
    if is_sure and len(addresses) == 1:
        return _in_all_sources(components, addresses[0])
    if inside and not (is_sure and entries):
        return inside
    matches = [Match(e.url, sources[e.source_id].name, e.searchable) for e in entries[:MAX_MATCHES]]
    unknown = Trace(typed, None, False, "unknown", matches=matches)
    if is_sure and entries:
        return [_stopped(replace(unknown, state="several"), reasons.SEVERAL, None, Advice("choose_match"))]
    if is_relative and not os.path.lexists(typed) and (len(names) == 1 or "." not in names[0]):
        return [_stopped(unknown, reasons.NO_SUCH_NAME, None, Advice("give_address"))]
    return unseen or [replace(_without_source(typed), matches=matches)]


def _from_the_start(components: Components, source: Source, names: list[str]) -> Trace | None:
    """If the first name is that of something in the source's start folder, or of that folder itself."""
    catalog, start = components.catalog, source.start_path
    own = (start or source.address).replace("\\", "/").rstrip("/").rpartition("/")[2]
    for rest in (names, names[1:] if names[:1] == [own] else []):
        if rest and is_known(catalog, source, f"{start}/{rest[0]}"):
            url = UrlMapper(source).folder_url(os.fsencode("/".join([start, *rest]))).rstrip("/")
            return _in_source(components, source, url)
    return None


def _without_source(typed: str) -> Trace:
    """A source starts at a folder."""
    folder = os.path.dirname(typed) if os.path.isfile(typed) else typed
    folder = re.sub(r"(?<=[^/])/[^/]*\.\w{1,5}$", "/", folder) if "://" in folder else folder
    advice = Advice("add_source", {"address": folder})
    return _stopped(Trace(typed, None, False, "unknown"), reasons.NO_SOURCE, STAGES[0], advice)


def _access(as_viewed: Context, trace: Trace, subject: Subject) -> Access:
    catalog, name = as_viewed.catalog, subject.name
    if trace.indexed and trace.source:
        source = catalog.sources.named(trace.source)
        if entry := catalog.entries.by_url(source.id, [trace.address]).get(trace.address):
            return explain_access(catalog, source, entry, subject, as_viewed.scope().visibility)
    if trace.reason_code in (reasons.TAKEN_DOWN.code, reasons.MAY_BE_HIDDEN.code):
        return Access(name, False, "hidden", msg("It is hidden from everybody."))
    return Access(name, False, "not-indexed", msg("It is not indexed."))


def _unless_hidden(components: Components, best: Trace | None, typed: str) -> Trace:
    """The trace that got furthest, unless there is none or the address is hidden."""
    if best is None:
        return _without_source(typed)
    if best.source and best.state == "unseen":
        url = best.address if "://" in best.address else Path(os.path.abspath(best.address)).as_uri()
        if components.catalog.hidden.addresses().covers(url):
            return _unseen(components.catalog.sources.named(best.source), best.address, reasons.TAKEN_DOWN)
    return best


def _in_source(components: Components, source: Source, typed: str) -> Trace | None:
    catalog = components.catalog
    url = (urls.resolve(typed, typed) if "://" in typed else None) or typed
    if source.kind in TREES:
        return _in_tree(components, source, typed, url)
    url = normal(components.plugins, url) if source.kind == Kind.WEB and url.startswith("http") else url
    if entry := next(iter(catalog.entries.by_url(source.id, [typed, url]).values()), None):
        return _of_entry(catalog, source, entry)
    if source.kind != Kind.WEB or not url.startswith("http"):
        return None
    # A site is the same with and without TLS and `www.`.
    rest = url.partition("://")[2].removeprefix("www.")
    twins = [f"{scheme}://{www}{rest}" for scheme in ("https", "http") for www in ("", "www.")]
    if entry := next(iter(catalog.entries.by_url(source.id, twins).values()), None):
        return _of_entry(catalog, source, entry)
    scope = SiteScope(source, source.state.roots, components.plugins)
    reason = scope.refusal(url, 0, role_of(url, urls.path_and_name(url)[1], ""))
    if reason == reasons.OUTSIDE and urls.host_of(url) not in map(urls.host_of, scope.starts):
        return None
    return _unseen(source, url, reason or _why_unseen(source, reasons.NOT_LINKED))


def _in_tree(components: Components, source: Source, typed: str, url: str) -> Trace | None:
    if (path := path_meant(source, typed)) is not None:
        typed = url = UrlMapper(source).folder_url(path.encode()).rstrip("/")
    elif (path := _path_in(source, typed)) is None:
        return None
    entries = components.catalog.entries
    exact = entries.by_url(source.id, [url, f"{url}/"]).values()
    above = [path[:at] or "/" for at, sign in enumerate(path) if sign == "/"]
    known = {entry.path: entry for entry in entries.at_paths(source.id, [path, *above])}
    if entry := next(iter(exact), None) or known.get(path) or _look_alike(components.catalog, source, path):
        return _of_entry(components.catalog, source, entry)
    if source.kind == Kind.FOLDER and (link := _through_link(components.catalog, source, typed, path)):
        return link
    on_the_way = (known[each] for each in reversed(above) if each in known)
    nearest = next((e for e in on_the_way if e.type == FOLDER or e.reason == reasons.LINK.stored), None)
    if nearest and (why := nearest.why) and nearest.state != State.PASSED:
        return _unseen(source, typed, why, msg("Its folder {path} was stopped.", path=nearest.path))
    if source.kind != Kind.FOLDER and not (path + "/").startswith(urls.path_and_name(source.address)[0]):
        return _unseen(source, typed, reasons.OUTSIDE)
    own_url = UrlMapper(source).folder_url(os.fsencode(path)).rstrip("/")
    rules = FileFilter(source.options, components.plugins)
    state, reason = rules.file(own_url, path, path.rpartition("/")[2], None)
    if state != State.SKIPPED:
        reason = _why_unseen(source, reasons.NOT_LISTED)
    return _unseen(source, typed, reason)


def _through_link(catalog: Catalog, source: Source, typed: str, path: str) -> Trace | None:
    """A listing leaves out links to folders, and links that lead out of the source."""
    expected = os.path.normpath(os.path.realpath(source.folder) + path)
    if "\0" in path or (real := os.path.realpath(expected)) == expected or not os.path.exists(real):
        return None
    if os.path.islink(expected) and os.path.isfile(real) and path_at(source, real):
        return None
    real = real.encode(errors="replace").decode()
    if any(each.kind == Kind.FOLDER and path_at(each, real) for each in catalog.sources.all()):
        advice = Advice("follow_redirect", {"address": real})
    else:
        advice = Advice(
            "add_link_target", {"address": real if os.path.isdir(real) else os.path.dirname(real)}
        )
    return _stopped(
        Trace(typed, source.name, False, "unseen"), reasons.FOLDER_LINK(path=real), STAGES[0], advice
    )


def _look_alike(catalog: Catalog, source: Source, path: str) -> Entry | None:
    """The entry whose path differs only in ways that cannot be seen, such as a blank at the end of a name."""

    def comparable(text: str) -> str:
        plain = urls.comparable_path(text).rstrip("/") + "/"
        return plain.lower() if source.kind == Kind.SMB or source.options.shown_as else plain

    wanted, entry = comparable(path), catalog.browsing.start_folder(source.id)
    while entry and comparable(entry.path) != wanted:
        # Digits and Chinese characters have one spelling, and ASCII letters two that the catalog knows.
        rest = wanted[len(comparable(entry.path)) :]
        children = catalog.browsing.starting_with(entry.id, re.split(r"[^0-9A-Za-z一-鿿]", rest)[0])
        entry = next((each for each in children if wanted.startswith(comparable(each.path))), None)
    return entry


def _path_in(source: Source, typed: str) -> str | None:
    """The readable path that is meant by an address, a path on this machine, or NAME/PATH."""
    if (path := path_at(source, typed)) is not None:
        return path
    name, _, path = typed.replace("\\", "/").partition("/") if "/" not in typed else typed.partition("/")
    if name != source.name:
        return None
    # As for `xunmi ls`, it may start at the server's root or at the start folder.
    path = "/" + path.strip("/")
    start = "/" if source.kind == Kind.FOLDER else urls.path_and_name(source.address)[0]
    return path if f"{path}/".startswith(start) else (start.rstrip("/") + path).rstrip("/")


def _source_problem(source: Source) -> Reason | None:
    return reasons.SOURCE_FAILED(problem=source.status.problem) if source.status.problem else None


def _why_unseen(source: Source, after_a_crawl: Reason) -> Reason:
    return _source_problem(source) or (after_a_crawl if source.status.crawled else reasons.NOT_CRAWLED)


def _unseen(source: Source, address: str, reason: Reason, note: str | None = None) -> Trace:
    return _explained(Trace(address, source.name, False, "unseen", note=note), source, reason)


def _explained(trace: Trace, source: Source, reason: Reason | None) -> Trace:
    if reason is None:
        return replace(trace, passed=_before(None, source))
    stage, remedy = reasons.diagnose(reason, source.name)
    if reason.code == reasons.SOURCE_FAILED.name:
        remedy = source.status.advice or remedy
    elif reason == reasons.NOT_LINKED:
        remedy = Advice("add_seed", {"name": source.name, "address": trace.address})
    elif reason == reasons.REMOVAL_HELD and not source.status.held:  # The crawl has not decided yet.
        remedy = Advice("crawl_now", {"name": source.name})
    elif reason.root_cause.code == reasons.FOLDER_LINK.name:
        target = urls.origin_of(source.address) + str(reason.root_cause.arguments["path"])
        remedy = Advice("follow_redirect", {"address": target})
    return _stopped(replace(trace, passed=_before(stage, source)), reason, stage, remedy)


def _stopped(trace: Trace, reason: Reason, stage: str | None, remedy: Advice) -> Trace:
    return replace(
        trace,
        reason=reason,
        reason_code=reason.code,
        cause_code=reason.root_cause.code,
        stopped_at=stage,
        remedy=remedy,
        advice=with_advice(trace.note or "", remedy),
    )


def _reason_of(catalog: Catalog, source: Source, entry: Entry) -> Reason | None:
    if entry.gone or (source.status.held and _is_in_vanished_folder(catalog, entry)):
        return reasons.REMOVAL_HELD
    if entry.state == State.WAITING:
        return _source_problem(source) or reasons.TO_BE_READ
    if entry.reason:
        return entry.why
    if entry.searchable and catalog.queue.holds(entry.id):
        return reasons.NOT_INDEXED_YET
    if entry.cut:
        return reasons.TEXT_CUT
    return None if entry.searchable else reasons.START_FOLDER


def _is_in_vanished_folder(catalog: Catalog, entry: Entry) -> bool:
    while not entry.gone and (above := catalog.entries.by_id([entry.folder_id or 0])):
        entry = above[0]
    return entry.gone


def _of_entry(catalog: Catalog, source: Source, entry: Entry) -> Trace:
    trace = Trace(
        entry.url,
        source.name,
        entry.searchable,
        counted_state(entry.state, entry.reason),
        found_on=None if entry.role == Role.LINK else entry.referrer,
        depth=entry.depth if source.kind == Kind.WEB else None,
        fetched=show_moment(entry.fetched),
        audience=_audience_of(catalog, source, entry),
        restricted=bool(entry.permission_set),
        withheld=bool(entry.withheld),
    )
    return _explained(trace, source, _reason_of(catalog, source, entry))


def _audience_of(catalog: Catalog, source: Source, entry: Entry) -> str:
    """That of the narrowest source that it lies inside, as far as audiences can be compared."""
    audience = source.audience
    for inner in filter(None, map(catalog.sources.get, entry.inner_sources)):
        audience = inner.audience if is_narrower_audience(inner.audience, audience) else audience
    return ADMINS if entry.permission_set else audience


def _before(stage: str | None, source: Source) -> list[str]:
    stages = STAGES[: STAGES.index(stage)] if stage else STAGES
    return [each for each in stages if each != "robots" or source.kind == Kind.WEB]
