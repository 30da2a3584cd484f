"""The index in the shards of a stock OpenSearch cluster.

`reader` says what to search for, and `scatter_gather` gets it within the deadline. `writer` puts entries in,
`indexes` keeps the live index and its successor apart, and `client` speaks HTTP.
"""

from collections.abc import Iterator
from pathlib import Path

from xunmi.index import Reader, Writer
from xunmi.index import fields as f
from xunmi.index.opensearch.client import Cluster, parse_address
from xunmi.index.opensearch.indexes import Indexes, Meta
from xunmi.index.opensearch.reader import OpenSearchReader
from xunmi.index.opensearch.scatter_gather import Gathering, Probes
from xunmi.index.opensearch.writer import OpenSearchWriter
from xunmi.settings import Settings


class OpenSearchIndex:
    def __init__(self, settings: Settings, home: Path, catalog: int) -> None:
        address = parse_address(settings.index)
        authority = home / settings.index_authority if settings.index_authority else None
        self._cluster = Cluster(address, authority)
        self._alias = f"{address.prefix}-{catalog:016x}"
        self._indexes = Indexes(self._cluster, self._alias, settings)
        self._probes = Probes(self._cluster)
        self._deadline = settings.search_deadline

    def set_deadline(self, seconds: float) -> None:
        self._deadline = seconds

    def stamp(self) -> int | None:
        return self._indexes.stamp()

    def create(self, stamp: int) -> None:
        self._indexes.publish(self._indexes.build(Meta(f.FORMAT, stamp)))

    def reader(self) -> Reader:
        return OpenSearchReader(Gathering(self._cluster, self._probes, self._alias, self._deadline))

    def worn(self) -> Iterator[list[int]]:
        """OpenSearch merges deleted entries away by itself."""
        return iter(())

    def writer(self) -> Writer:
        return OpenSearchWriter(self._cluster, self._indexes)

    def close(self) -> None:
        self._cluster.close()
