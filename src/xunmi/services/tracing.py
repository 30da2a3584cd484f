"""`xunmi why`: follows one address through every stage, and says what stopped it and how to change that."""

import os
import shlex
from pathlib import Path

from msgspec import Struct

from xunmi.catalog import Catalog
from xunmi.catalog.hidden import TAKEN_DOWN
from xunmi.crawl.files.hidden_moves import MAY_BE_HIDDEN
from xunmi.crawl.files.listings import UrlMapper
from xunmi.crawl.files.selection import HIDDEN, TO_BE_READ, FileFilter
from xunmi.crawl.reading import NAMES_ONLY, UNREADABLE
from xunmi.crawl.rules import NOT_INCLUDED
from xunmi.crawl.web.answers import NOINDEX, SOFT_ERROR
from xunmi.crawl.web.attachments import role_of
from xunmi.crawl.web.duplicates import COPY_OF
from xunmi.crawl.web.frontier import REDIRECTS, TOO_MANY
from xunmi.crawl.web.parsing import normal
from xunmi.crawl.web.scope import OUTSIDE, SIGNS_OUT, TOO_DEEP, SiteScope
from xunmi.crawl.web.traps import TRAP
from xunmi.extract.document import NOT_READ, UNKNOWN_ENCODING
from xunmi.model.entry import FOLDER, Entry, Role, State
from xunmi.model.source import TREES, Kind, Source
from xunmi.model.units import show_moment
from xunmi.model.urls import (
    comparable_path,
    host_of,
    origin_of,
    path_and_name,
    readable,
    resolve,
    without_credentials,
)
from xunmi.model.users import ADMINS, is_narrower_audience
from xunmi.services import Context, admin_only
from xunmi.services.components import Components
from xunmi.sources.web.messages import PRIVATE, ROBOTS

STAGES = ("scope", "rules", "robots", "fetch", "parsing", "index")
_CRAWL = "Crawl it now: xunmi crawl {}"
_SEED = "Link to it, put it in the sitemap, or name it in a file for: xunmi add {} --seeds FILE"
_TRIED_AGAIN = "Later crawls try it again. To try now: xunmi crawl {}"
_LOGIN = "If it needs a login, give one in the address, or with: xunmi add {} --cookie …"
# The first whose words are in the reason applies.
_ADVICE = (
    (TAKEN_DOWN, "rules", "Let it in again on the admin pages, or with: xunmi hide --undo ADDRESS"),
    (MAY_BE_HIDDEN, "rules", _CRAWL),
    (OUTSIDE, "scope", "Add it as a source, or for a web site widen this one: xunmi add {} --scope DOMAIN"),
    (PRIVATE, "scope", "Add it as a source of its own, or name it in: xunmi add {} --seeds FILE"),
    (TOO_DEEP, "scope", "Allow more: xunmi add {} --depth N"),
    ("it lies deeper", "scope", "Allow more: xunmi add {} --depth N"),
    (TOO_MANY, "scope", "Allow more: xunmi add {} --max-pages N"),
    ("--exclude", "rules", 'Give the excludes again without it, or clear them: xunmi add {} --exclude ""'),
    (NOT_INCLUDED, "rules", "Give the includes again, with one for it: xunmi add {} --include GLOB"),
    ("--url-filter", "rules", "Edit the file, and give it again: xunmi add {} --url-filter FILE"),
    (HIDDEN, "rules", "Take such files too: xunmi add {} --hidden-files"),
    ("a plugin skips", "rules", "See: xunmi plugins"),
    (TRAP, "rules", _SEED),
    (SIGNS_OUT, "rules", _SEED),
    (ROBOTS, "robots", 'Allow it in the site\'s robots.txt, under "User-agent: Xunmi".'),
    ("robots.txt", "robots", "Until robots.txt can be read or is missing, nothing may be fetched."),
    (NOINDEX, "index", "Take noindex out of the page's robots tag and X-Robots-Tag header."),
    (COPY_OF, "index", "It is found under that address."),
    ("waiting to be indexed", "index", _CRAWL),
    ("removal is held", "index", "If it is really gone: xunmi crawl {} --accept-removals"),
    ("start folder", "index", "List it: xunmi ls {}"),
    (REDIRECTS, "fetch", ""),
    (SOFT_ERROR, "fetch", _LOGIN),
    ("answered 401", "fetch", _LOGIN),
    ("answered 403", "fetch", _LOGIN),
    ("--old-tls", "fetch", "Allow its old TLS: xunmi add {} --old-tls"),
    ("certificate", "fetch", "Trust its authority: xunmi add {} --authority FILE"),
    ("links to it", "fetch", _SEED),
    (NAMES_ONLY, "fetch", "Read contents too: xunmi add {} --no-names-only"),
    (TO_BE_READ, "fetch", _CRAWL),
    (NOT_READ.reason, "parsing", "It is found by its name. A plugin can add a parser for its format."),
    (UNKNOWN_ENCODING.reason, "parsing", "Name the encoding of such files: xunmi add {} --encoding gbk"),
    ("it took more than", "parsing", _TRIED_AGAIN),
    ("crashed the worker", "parsing", _TRIED_AGAIN),
    (UNREADABLE, "parsing", "It is found by its name, and is read again when it changes."),
    ("it is larger", "parsing", "It is found by its name."),
    ("only the first part", "parsing", "Split the file to make all of it searchable."),
    ("sitemap", "parsing", "It is read for its links only."),
    ("", "fetch", "Once that is mended at the source: xunmi crawl {}"),
)

_NOT_LINKED = "no page that was crawled links to it"
_NOT_LISTED = "it was not in the last listing of its folder"
_NOT_CRAWLED = "the source has not been crawled yet"


def stopped_by(reason: str, source: Source) -> tuple[str, str]:
    # A reason may end in an address, whose words say nothing.
    said = next((opening for opening in (REDIRECTS, COPY_OF) if reason.startswith(opening)), reason)
    return next(
        (stage, advice.format(shlex.quote(source.name))) for words, stage, advice in _ADVICE if words in said
    )


class Trace(Struct, frozen=True):
    address: str
    source: str | None
    indexed: bool
    """Whether it can be found, by its name at least."""
    state: str
    reason: str | None
    passed: list[str]
    stopped_at: str | None
    advice: str | None
    found_on: str | None = None
    depth: int | None = None
    fetched: str | None = None
    audience: str | None = None
    withheld: bool = False
    """It holds an identity number, so outsiders do not see it until it has been reviewed."""
    restricted: bool = False
    """Fewer may open it at the source than may open the source's root."""


@admin_only
def trace(context: Context, typed: str) -> Trace:
    """Of several sources that know the address, the one that got furthest speaks."""
    components = context.components
    typed = without_credentials(typed.strip()).encode(errors="replace").decode()
    traces = [
        found
        for source in components.catalog.sources.all()
        if (found := _in_source(components, source, typed))
    ]
    advice = f"Add a source that holds it: xunmi add {shlex.quote(typed)}"
    nowhere = Trace(typed, None, False, "unknown", "no source covers it", [], STAGES[0], advice)
    best = max(traces, key=lambda each: (each.indexed, len(each.passed)), default=nowhere)
    if best.source and best.state == "unseen":
        url = best.address if "://" in best.address else Path(os.path.abspath(best.address)).as_uri()
        if components.catalog.hidden.addresses().covers(url):
            return _unseen(components.catalog.sources.named(best.source), best.address, TAKEN_DOWN)
    return best


def _in_source(components: Components, source: Source, typed: str) -> Trace | None:
    catalog = components.catalog
    url = (resolve(typed, typed) if "://" in typed else None) or typed
    if source.kind in TREES:
        return _in_tree(components, source, typed, url)
    url = normal(components.plugins, url) if source.kind == Kind.WEB and url.startswith("http") else url
    if entry := next(iter(catalog.entries.by_url(source.id, [typed, url]).values()), None):
        return _of_entry(catalog, source, entry)
    if source.kind != Kind.WEB or not url.startswith("http"):
        return None
    scope = SiteScope(source, source.state.roots, components.plugins)
    reason = scope.refusal(url, 0, role_of(url, path_and_name(url)[1], ""))
    if reason == OUTSIDE and host_of(url) not in map(host_of, scope.starts):
        return None
    return _unseen(
        source,
        url,
        reason or source.status.problem or (_NOT_LINKED if source.status.crawled else _NOT_CRAWLED),
    )


def _in_tree(components: Components, source: Source, typed: str, url: str) -> Trace | None:
    if (path := _path_in(source, typed, url)) is None:
        return None
    entries = components.catalog.entries
    exact = entries.by_url(source.id, [url, f"{url}/"]).values()
    above = [path[:at] or "/" for at, sign in enumerate(path) if sign == "/"]
    known = {entry.path: entry for entry in entries.at_paths(source.id, [path, *above])}
    if entry := next(iter(exact), None) or known.get(path) or _look_alike(components.catalog, source, path):
        return _of_entry(components.catalog, source, entry)
    nearest = next(
        (known[each] for each in reversed(above) if each in known and known[each].type == FOLDER), None
    )
    if nearest and nearest.reason and nearest.state != State.PASSED:
        return _unseen(source, typed, nearest.reason, f"Its folder {nearest.path} was stopped. ")
    if source.kind != Kind.FOLDER and not (path + "/").startswith(path_and_name(source.address)[0]):
        return _unseen(source, typed, OUTSIDE)
    own_url = UrlMapper(source).folder_url(os.fsencode(path)).rstrip("/")
    state, reason = FileFilter(source.options, components.plugins).file(
        own_url, path, path.rpartition("/")[2], None
    )
    fallback = source.status.problem or (_NOT_LISTED if source.status.crawled else _NOT_CRAWLED)
    return _unseen(source, typed, reason if state == State.SKIPPED else fallback)


def _look_alike(catalog: Catalog, source: Source, path: str) -> Entry | None:
    """The entry whose path differs only in ways that cannot be seen, such as a blank at the end of a name."""
    wanted, entry = comparable_path(path) + "/", catalog.browsing.start_folder(source.id)
    while entry and comparable_path(entry.path) + "/" != wanted:
        children = catalog.entries.in_folders([entry.id])
        entry = next((each for each in children if wanted.startswith(comparable_path(each.path) + "/")), None)
    return entry


def _path_in(source: Source, typed: str, url: str) -> str | None:
    """The readable path that is meant by an address, a path on this machine, or NAME/PATH."""
    if source.kind != Kind.FOLDER and "://" in typed:
        return (
            readable("/" + url.split("/", 3)[-1].strip("/"))
            if origin_of(url) == origin_of(source.address)
            else None
        )
    if source.kind == Kind.FOLDER and ("://" not in typed or typed.startswith("file:")):
        local = Path(os.path.abspath(readable(url.removeprefix("file://")) if "://" in typed else typed))
        if local.is_relative_to(source.folder):
            return "/" + "/".join(local.relative_to(source.folder).parts)
    name, _, path = typed.partition("/")
    return "/" + path.strip("/") if name == source.name else None


def _unseen(source: Source, address: str, reason: str, preface: str = "") -> Trace:
    stage, advice = stopped_by(reason, source)
    return Trace(
        address, source.name, False, "unseen", reason, _before(stage, source), stage, preface + advice
    )


def _of_entry(catalog: Catalog, source: Source, entry: Entry) -> Trace:
    reason = entry.reason
    if entry.gone:
        reason = "it has vanished, and its removal is held"
    elif entry.state == State.WAITING:
        reason = source.status.problem or "it has not been read yet"
    elif not reason and entry.searchable and catalog.queue.holds(entry.id):
        reason = "it is waiting to be indexed"
    elif not reason and entry.cut:
        reason = "only the first part of its text was kept"
    elif not reason and not entry.searchable:
        reason = "it is the source's start folder"
    stage, advice = stopped_by(reason, source) if reason else (None, None)
    if reason and reason.startswith(REDIRECTS):
        advice = f"See: xunmi why {shlex.quote(reason.removeprefix(REDIRECTS))}"
    return Trace(
        *(
            entry.url,
            source.name,
            entry.searchable,
            entry.state,
            reason,
            _before(stage, source),
            stage,
            advice,
        ),
        found_on=None if entry.role == Role.LINK else entry.referrer,
        depth=entry.depth if source.kind == Kind.WEB else None,
        fetched=show_moment(entry.fetched),
        audience=_audience_of(catalog, source, entry),
        restricted=bool(entry.permission_set),
        withheld=bool(entry.withheld),
    )


def _audience_of(catalog: Catalog, source: Source, entry: Entry) -> str:
    """That of the narrowest source that it lies inside, as far as audiences can be compared."""
    audience = source.audience
    for inner in filter(None, map(catalog.sources.get, entry.inner_sources)):
        audience = inner.audience if is_narrower_audience(inner.audience, audience) else audience
    return ADMINS if entry.permission_set else audience


def _before(stage: str | None, source: Source) -> list[str]:
    stages = STAGES[: STAGES.index(stage)] if stage else STAGES
    return [each for each in stages if each != "robots" or source.kind == Kind.WEB]
