"""Learning which pictures a site repeats, such as its banner, so that OCR leaves them alone."""

from collections import defaultdict

from msgspec.structs import replace

from xunmi.catalog.database import chunks
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.ocr_need import pending_reason
from xunmi.model.content import pack_details

# One notice may be posted in several sections, but then it keeps its title.
_MIN_TITLES, _MIN_TEXTS = 3, 5
_ENTRIES_AT_ONCE = 2000


def drop_repeated_pictures(run: CrawlRun) -> None:
    """Their addresses join the boilerplate, so later passes never note them."""
    reason, ids, offset = pending_reason(run.source.options).stored, [], 0
    titles: dict[str, set[int]] = defaultdict(set)
    texts: dict[str, set[int]] = defaultdict(set)
    while entries := run.entries.with_reason(run.source.id, reason, offset, _ENTRIES_AT_ONCE):
        offset += len(entries)
        for entry in entries:
            if (scans := entry.facts.scans) and scans.urls:
                ids.append(entry.id)
                for url in scans.urls:
                    titles[url].add(hash(entry.title))
                    texts[url].add(scans.key)
    repeated = {url for url in titles if len(titles[url]) >= _MIN_TITLES or len(texts[url]) >= _MIN_TEXTS}
    for part in chunks(ids if repeated else [], _ENTRIES_AT_ONCE):
        with run.edit() as edit:
            changed = []
            for entry in run.entries.by_id(part):
                facts = entry.facts
                if facts.scans and (kept := facts.scans.without(repeated)) != facts.scans:
                    entry.details = pack_details(replace(facts, scans=kept))
                    entry.reason = entry.reason if kept else None
                    changed.append(entry)
            edit.update(changed)
    if repeated:
        with run.edit() as edit:
            run.remember(edit, boilerplate=(*run.state.boilerplate, *sorted(repeated)))
