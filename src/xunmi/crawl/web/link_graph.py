"""A site's link graph, and what follows from it: anchor texts, link rank, and orphaned addresses.

Addresses are known by their hashes, in arrays: a million in a dictionary would take hundreds of megabytes.

A page is indexed again only where that changes enough to matter.
"""

import math
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from xunmi.catalog.database import chunks
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.web.answers import GONE
from xunmi.crawl.web.frontier import Frontier, is_guess, is_redirect
from xunmi.crawl.web.traps import alias
from xunmi.model import reasons
from xunmi.model.content import anchor_text, unpack_links, unpack_text
from xunmi.model.entry import Entry, Role, State

MAX_ANCHORS = 12
_NO_ROLE = -1

Numbers = NDArray[np.int32]
Flags = NDArray[np.bool_]

_DAMPING, _ROUNDS = 0.85, 20
# Each time a page's rank is this many times the average, its score gains a step, up to the most.
_RANK_RATIO, _STEP, _MAX_STEPS = 3, 0.05, 4
_EDGES_AT_ONCE = 1 << 20

_SAYS_GONE = {reasons.HTTP_STATUS(status=status).stored for status in GONE}


@dataclass(frozen=True)
class LinkGraph:
    """An address's number is its place in `ids`, which are sorted. All but `targets` go by that number."""

    ids: NDArray[np.int64]
    hashes: NDArray[np.int64]
    referrers: NDArray[np.int64]
    """As hashes too."""
    is_page: Flags
    is_file: Flags
    is_sitemap: Flags
    targets: Numbers
    """The number of each link's target, page after page."""
    fan_out: Numbers
    """How many of the `targets` are this page's."""
    anchors: list[str]
    linked: Flags


def read_graph(run: CrawlRun) -> LinkGraph:
    rows = array("q")
    for page in run.entries.pages(run.source.id):
        for entry in page:
            if entry.state != State.SKIPPED or reasons.TRAP.matches(entry.reason):
                role = _NO_ROLE if entry.role != Role.SITEMAP and is_redirect(entry) else entry.role
                rows.extend((entry.id, hash(entry.url), hash(entry.referrer), role))
    table = np.frombuffer(rows, np.int64).reshape(-1, 4)
    order = np.argsort(table[:, 0])
    ids, hashes, referrers = (table[order, column] for column in range(3))
    is_page, is_file, is_sitemap = (table[order, 3] == r for r in (Role.PAGE, Role.ATTACHMENT, Role.SITEMAP))
    del rows, table, order
    targets, fan_out, anchors = _read_links(run, ids, hashes)
    linked = np.zeros(len(ids), np.bool_)
    linked[targets] = True
    return LinkGraph(ids, hashes, referrers, is_page, is_file, is_sitemap, targets, fan_out, anchors, linked)


def _read_links(
    run: CrawlRun, ids: NDArray[np.int64], hashes: NDArray[np.int64]
) -> tuple[Numbers, Numbers, list[str]]:
    by_hash = np.argsort(hashes).astype(np.int32)
    sorted_hashes = hashes[by_hash]
    targets, fan_out, anchors = array("i"), np.zeros(len(ids), np.int32), [""] * len(ids)
    for numbers in chunks(range(len(ids)), 200):
        some = ids[numbers[0] : numbers[-1] + 1].tolist()
        packed = dict(run.entries.links(some))
        pages = [unpack_links(packed.get(id)) for id in some]
        wanted = np.fromiter(map(hash, chain.from_iterable(pages)), np.int64)
        places = np.minimum(np.searchsorted(sorted_hashes, wanted), len(ids) - 1)
        known = sorted_hashes[places] == wanted
        sources = np.repeat(np.arange(len(pages)), list(map(len, pages)))[known]
        fan_out[numbers[0] : numbers[-1] + 1] = np.bincount(sources, minlength=len(pages))
        targets.frombytes(by_hash[places[known]].tobytes())
        labels = chain.from_iterable(links.values() for links in pages)
        for target, label in dict.fromkeys(
            zip(np.where(known, by_hash[places], -1).tolist(), labels, strict=True)
        ):
            if target >= 0 and (text := anchor_text(label)):
                lines = anchors[target].split("\n") if anchors[target] else []
                if len(lines) < MAX_ANCHORS and text not in lines:
                    anchors[target] = "\n".join([*lines, text])
        run.tick()
    return np.frombuffer(targets, np.int32), fan_out, anchors


def rank_links(run: CrawlRun, graph: LinkGraph, frontier: Frontier) -> None:
    ranks = _ranks(graph.targets, graph.fan_out, graph.is_sitemap)
    for numbers in chunks(range(len(graph.ids))):
        number_of = {int(graph.ids[number]): number for number in numbers}
        entries = [entry for entry in run.entries.by_id(list(number_of)) if entry.searchable]
        wanted = {e.id: (graph.anchors[number_of[e.id]], _standing(ranks[number_of[e.id]])) for e in entries}
        if changed := _stale(run, entries, wanted):
            for entry in changed:
                entry.anchors, entry.standing = wanted[entry.id]
                entry.turn = frontier.turn_of(entry)
            with run.edit() as edit:
                edit.update(changed)
        run.tick()


def _stale(run: CrawlRun, entries: Sequence[Entry], wanted: dict[int, tuple[str, float]]) -> list[Entry]:
    """Those whose rank has moved, that have lost an anchor, or that an anchor would find by new words."""
    stale, doubtful = [], []
    for entry in entries:
        anchors, standing = wanted[entry.id]
        lines = anchors.split("\n")
        withdrawn = (
            len(lines) < MAX_ANCHORS and entry.anchors and not set(entry.anchors.split("\n")) <= set(lines)
        )
        if withdrawn or entry.standing != standing:
            stale.append(entry)
        elif unsaid := [line for line in lines if line not in entry.anchors and line not in entry.title]:
            doubtful.append((entry, unsaid))
    texts = run.entries.texts([entry.id for entry, _ in doubtful])
    for entry, unsaid in doubtful:
        said = f"{entry.anchors}\n{entry.title}\n{entry.path}\n{unpack_text(texts.get(entry.id))}"
        if (unsaid := [line for line in unsaid if line not in said]) and any(
            line.lower() not in said.lower() for line in unsaid
        ):
            stale.append(entry)
    return stale


def _ranks(targets: Numbers, fan_out: Numbers, silent: Flags) -> NDArray[np.float64]:
    """PageRank, scaled so that the average page has 1. Sitemaps, which name every page, pass none on."""
    count = len(fan_out)
    ends = np.cumsum(fan_out, dtype=np.int64)
    cuts = [0, *np.searchsorted(ends, range(_EDGES_AT_ONCE, len(targets), _EDGES_AT_ONCE)).tolist(), count]
    rank = np.ones(count)
    for _ in range(_ROUNDS):
        share = np.where(silent, 0, _DAMPING * rank / np.maximum(fan_out, 1))
        passed = np.zeros(count)
        for first, last in pairwise(cuts):
            if last > first:
                heads = targets[ends[first] - fan_out[first] : ends[last - 1]]
                passed += np.bincount(heads, np.repeat(share[first:last], fan_out[first:last]), count)
        rank = passed + (count - passed.sum()) / max(count, 1)
    return rank


def _standing(rank: float) -> float:
    return round(_STEP * min(_MAX_STEPS, max(0, math.floor(math.log(rank, _RANK_RATIO)))), 2)


def drop_leftovers(run: CrawlRun, graph: LinkGraph) -> None:
    """Of the addresses that nothing links to any more, those that show nothing of their own."""
    offered: set[int] | None = None
    for unlinked in _batches(run, graph.ids[~graph.linked]):
        idle = [entry for entry in unlinked if _is_idle(entry)]
        # A file that is read is known under a new address as a copy. One that is not has only its likeness.
        if unread := [entry for entry in unlinked if _is_unread_file(entry)]:
            if offered is None:
                files = _batches(run, graph.ids[graph.linked & graph.is_file])
                offered = {_likeness(entry) for batch in files for entry in batch}
            idle += [entry for entry in unread if _likeness(entry) in offered]
        if idle := [entry for entry in idle if entry.depth]:
            with run.edit() as edit:
                edit.delete([entry.id for entry in idle])
            run.report.removed += sum(entry.searchable for entry in idle)


def _is_idle(entry: Entry) -> bool:
    """What has gone or moved stays until it has said so twice, so that `why` can tell of it."""
    gone = (
        entry.state == State.FAILED and (why := entry.why) is not None and why.root_cause.stored in _SAYS_GONE
    )
    is_void = gone or is_redirect(entry) or is_guess(entry)
    return entry.state in (State.COPY, State.SKIPPED) or (entry.streak > 0 and is_void)


def _is_unread_file(entry: Entry) -> bool:
    return entry.state == State.NAMED and entry.role == Role.ATTACHMENT


def _likeness(entry: Entry) -> int:
    return hash((alias(entry.url), entry.name, entry.size, entry.referrer))


def renew_referrers(run: CrawlRun, graph: LinkGraph) -> None:
    """A file whose page no longer links to it belongs to one that does, if there is any."""
    edges = np.flatnonzero(graph.is_file[graph.targets])
    pages, files = np.searchsorted(np.cumsum(graph.fan_out), edges, "right"), graph.targets[edges]
    pages, files = pages[graph.is_page[pages]], files[graph.is_page[pages]]
    kept = files[graph.hashes[pages] == graph.referrers[files]]
    lost = ~np.isin(files, kept)
    # Reversed, so that the oldest page wins.
    page_of = dict(
        zip(graph.ids[files[lost]][::-1].tolist(), graph.ids[pages[lost]][::-1].tolist(), strict=True)
    )
    for ids in chunks(list(page_of)):
        urls = {page.id: page.url for page in run.entries.by_id([page_of[id] for id in ids])}
        with run.edit() as edit:
            entries = run.entries.by_id(ids)
            for entry in entries:
                entry.referrer = urls.get(page_of[entry.id], entry.referrer)
            edit.update(entries)


def _batches(run: CrawlRun, ids: NDArray[np.int64]) -> Iterator[list[Entry]]:
    for numbers in chunks(range(len(ids))):
        yield run.entries.by_id(ids[numbers[0] : numbers[-1] + 1].tolist())
        run.tick()
