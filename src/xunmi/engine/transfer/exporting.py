"""Everything that can be found, as records that an import reads back."""

from collections.abc import Iterator

from xunmi.catalog import Catalog
from xunmi.catalog.records import records_of
from xunmi.model.content import Record

# Few, since each may have two million characters.
_AT_ONCE = 100


def export(catalog: Catalog, name: str | None) -> Iterator[Record]:
    source_id = catalog.sources.named(name).id if name else None
    after = 0
    while ids := catalog.entries.searchable_ids(after, _AT_ONCE, source_id):
        for record in records_of(catalog, ids):
            record.id = None
            yield record
        after = ids[-1]
