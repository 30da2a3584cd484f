"""`xunmi why`: following one address through every stage, to the one that stopped it."""

import os
import shlex
from pathlib import Path

from msgspec import Struct

from xunmi.catalog import Catalog
from xunmi.catalog.hidden import TAKEN_DOWN
from xunmi.crawl.files.listings import UrlMapper
from xunmi.crawl.files.selection import FileFilter
from xunmi.crawl.web.attachments import role_of
from xunmi.crawl.web.frontier import REDIRECTS
from xunmi.crawl.web.parsing import normal
from xunmi.crawl.web.scope import OUTSIDE, SiteScope
from xunmi.engine.advice import STAGES, stopped_by
from xunmi.engine.parts import Parts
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

_NOT_LINKED = "no page that was crawled links to it"
_NOT_LISTED = "it was not in the last listing of its folder"
_NOT_CRAWLED = "the source has not been crawled yet"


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


def trace(parts: Parts, typed: str) -> Trace:
    """Of several sources that know the address, the one that got furthest speaks."""
    typed = without_credentials(typed.strip()).encode(errors="replace").decode()
    traces = [found for source in parts.catalog.sources.all() if (found := _in_source(parts, source, typed))]
    advice = f"Add a source that holds it: xunmi add {shlex.quote(typed)}"
    nowhere = Trace(typed, None, False, "unknown", "no source covers it", [], STAGES[0], advice)
    best = max(traces, key=lambda each: (each.indexed, len(each.passed)), default=nowhere)
    if best.source and best.state == "unseen":
        url = best.address if "://" in best.address else Path(os.path.abspath(best.address)).as_uri()
        if parts.catalog.hidden.addresses().covers(url):
            return _unseen(parts.catalog.sources.named(best.source), best.address, TAKEN_DOWN)
    return best


def _in_source(parts: Parts, source: Source, typed: str) -> Trace | None:
    catalog = parts.catalog
    url = (resolve(typed, typed) if "://" in typed else None) or typed
    if source.kind in TREES:
        return _in_tree(parts, source, typed, url)
    url = normal(parts.plugins, url) if source.kind == Kind.WEB and url.startswith("http") else url
    if entry := next(iter(catalog.entries.by_url(source.id, [typed, url]).values()), None):
        return _of_entry(catalog, source, entry)
    if source.kind != Kind.WEB or not url.startswith("http"):
        return None
    scope = SiteScope(source, source.state.roots, parts.plugins)
    reason = scope.refusal(url, 0, role_of(url, path_and_name(url)[1], ""))
    if reason == OUTSIDE and host_of(url) not in map(host_of, scope.starts):
        return None
    return _unseen(
        source,
        url,
        reason or source.status.problem or (_NOT_LINKED if source.status.crawled else _NOT_CRAWLED),
    )


def _in_tree(parts: Parts, source: Source, typed: str, url: str) -> Trace | None:
    if (path := _path_in(source, typed, url)) is None:
        return None
    entries = parts.catalog.entries
    exact = entries.by_url(source.id, [url, f"{url}/"]).values()
    above = [path[:at] or "/" for at, sign in enumerate(path) if sign == "/"]
    known = {entry.path: entry for entry in entries.at_paths(source.id, [path, *above])}
    if entry := next(iter(exact), None) or known.get(path) or _look_alike(parts.catalog, source, path):
        return _of_entry(parts.catalog, source, entry)
    nearest = next(
        (known[each] for each in reversed(above) if each in known and known[each].type == FOLDER), None
    )
    if nearest and nearest.reason and nearest.state != State.PASSED:
        return _unseen(source, typed, nearest.reason, f"Its folder {nearest.path} was stopped. ")
    if source.kind != Kind.FOLDER and not (path + "/").startswith(path_and_name(source.address)[0]):
        return _unseen(source, typed, OUTSIDE)
    own_url = UrlMapper(source).folder_url(os.fsencode(path)).rstrip("/")
    state, reason = FileFilter(source.options, parts.plugins).file(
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
