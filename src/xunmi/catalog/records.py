"""Entries as records, for exports and plugins' stores."""

from collections.abc import Sequence

from xunmi.catalog import Catalog
from xunmi.model.content import Record, anchor_text, unpack_links, unpack_text
from xunmi.model.entry import Entry
from xunmi.model.permissions import is_kept_from_share
from xunmi.model.units import show_moment
from xunmi.model.users import Identity, is_narrower_audience

# A record cannot carry a share's permissions, so these keep it from the audience if they keep anybody out.
_ANY_USER = Identity(frozenset({"S-1-5-21-0-0-0-0"}))


def records_of(catalog: Catalog, ids: Sequence[int]) -> list[Record]:
    """Those of the entries that can be found, in the order of their ids."""
    every = catalog.sources.all()
    sources = {each.id: (each.name, each.audience) for each in every}
    closed = {each.id for each in every if is_kept_from_share(_ANY_USER, each.state.root.share)}
    links = dict(catalog.entries.links(ids))

    def is_kept_from_audience(entry: Entry) -> bool:
        inner = (sources[id][1] for id in entry.inner_sources if id in sources)
        audience = sources[entry.source_id][1]
        if entry.permission_set or (
            closed and not closed.isdisjoint((entry.source_id, *entry.inner_sources))
        ):
            return True
        return any(is_narrower_audience(each, audience) for each in inner)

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
