"""Entries as records, for exports and plugins' stores."""

from collections.abc import Sequence

from xunmi.catalog import Catalog
from xunmi.model.content import Record, anchor_text, unpack_links, unpack_text
from xunmi.model.entry import Entry
from xunmi.model.units import show_moment
from xunmi.model.users import is_narrower_audience


def records_of(catalog: Catalog, ids: Sequence[int]) -> list[Record]:
    """Those of the entries that can be found, in the order of their ids."""
    sources = {id: (name, audience) for id, name, _, audience in catalog.sources.audiences()}
    links = dict(catalog.entries.links(ids))

    def is_kept_from_audience(entry: Entry) -> bool:
        inner = (sources[id][1] for id in entry.inner_sources if id in sources)
        audience = sources[entry.source_id][1]
        return bool(entry.permission_set) or any(is_narrower_audience(each, audience) for each in inner)

    return [
        Record(
            url=entry.url,
            title=entry.title or None,
            text=unpack_text(text) or None,
            type=entry.type or None,
            size=entry.size,
            modified=show_moment(entry.modified),
            path=entry.path,
            name=entry.name,
            source=sources[entry.source_id][0],
            audience=sources[entry.source_id][1],
            owner_only=is_kept_from_audience(entry),
            content_id=f"{entry.identity:016x}",
            cut=bool(entry.cut),
            anchors=entry.anchors.splitlines() or None,
            standing=entry.standing,
            linked_from=entry.linked_from,
            fetched=show_moment(entry.fetched),
            details=entry.facts if entry.details else None,
            links={url: anchor_text(label) for url, label in unpack_links(links.get(entry.id)).items()}
            or None,
            id=entry.id,
        )
        for entry, text in sorted(catalog.entries.with_text(ids), key=lambda pair: pair[0].id)
        if entry.source_id in sources
    ]
