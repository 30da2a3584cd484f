"""One page under several addresses is one hit: by a canonical link, or by the same text at a like address.

A copy keeps its text, and comes back when its original goes or changes. The same text at unlike
addresses stays two entries, which share a `content_id`.
"""

from array import array
from collections import defaultdict

import numpy as np

from xunmi.catalog.database import chunks
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.web.traps import alias
from xunmi.model import reasons
from xunmi.model.entry import Entry, Role, State

# A template that names one address as canonical for all pages is a mistake, and would empty the site.
_MAX_UNLIKE_COPIES = 3


def merge_copies(run: CrawlRun) -> None:
    ids, keys = array("q"), array("q")
    involved: set[int] = set()
    for page in run.entries.pages(run.source.id):
        for entry in page:
            if entry.state in (State.READ, State.COPY):
                ids.append(entry.id)
                keys.append(_key(entry))
                if entry.state == State.COPY or '"canonical"' in (entry.details or ""):
                    involved.add(entry.id)
    _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
    involved.update(np.array(ids, np.int64)[counts[group] > 1].tolist())

    entries = run.entries.by_id(sorted(involved))
    originals = _by_canonical_link(run, entries)
    firsts: dict[int, Entry] = {}
    targets = set(originals.values())
    # The address that is indexed already stays the one, unless a canonical link names another.
    for entry in sorted(
        entries, key=lambda e: (e.url not in targets, e.state != State.READ, e.depth, len(e.url), e.id)
    ):
        if entry.id not in originals and (first := firsts.setdefault(_key(entry), entry)) is not entry:
            originals[entry.id] = first.url

    changed = []
    for entry in entries:
        original = originals.get(entry.id)
        state = State.COPY if original else State.READ
        if entry.state != state or (original and reasons.COPY.argument_of(entry.reason) != original):
            run.report.added += (state == State.READ) - (entry.state == State.READ)
            entry.state, entry.reason = state, reasons.COPY(url=original).stored if original else None
            changed.append(entry)
    if run.report.added < 0:
        run.report.removed, run.report.added = run.report.removed - run.report.added, 0
    for part in chunks(changed):
        with run.edit() as edit:
            edit.update(part)


def _key(entry: Entry) -> int:
    """One blank form may be served under many names, each of which must find it."""
    name = entry.name if entry.role == Role.ATTACHMENT else ""
    return hash((alias(entry.url), entry.content_id, name) if entry.content_id else entry.url)


def _by_canonical_link(run: CrawlRun, entries: list[Entry]) -> dict[int, str]:
    naming: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if canonical := entry.facts.canonical:
            naming[canonical].append(entry)
    originals: dict[int, str] = {}
    for url, original in run.entries.by_url(run.source.id, list(naming)).items():
        if original.state in (State.READ, State.COPY) and not original.facts.canonical:
            unlike = {entry.content_id for entry in naming[url]} - {original.content_id}
            for entry in naming[url]:
                # A start page is what a wrong template names, so it takes only its own other addresses.
                plausible = original.depth > 0 or (alias(entry.url) == alias(url) and "?" not in entry.url)
                if entry.content_id == original.content_id or (
                    plausible and len(unlike) <= _MAX_UNLIKE_COPIES
                ):
                    originals[entry.id] = url
    return originals
