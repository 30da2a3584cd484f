"""Writing to OpenSearch in bulks: into the live index, or after `clear` into the one that will replace it.

Every write carries a version above all before it, and OpenSearch keeps the highest for each id. So their
order holds however bulks overtake each other, are repeated, or come out of a node that was frozen.
"""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from http import HTTPStatus
from itertools import count

from msgspec import Struct, field

from xunmi.errors import Unreachable
from xunmi.index import fields as f
from xunmi.index.opensearch.client import Call, Cause, Cluster, Json, Persistence, refusal
from xunmi.index.opensearch.indexes import Indexes, write_alias
from xunmi.index.opensearch.scatter_gather import Answer, Shards
from xunmi.messages import msg
from xunmi.workers import in_background

_BYTES_A_BULK, _WRITES_A_BULK = 2_000_000, 5000
_MAX_BULKS, _MAX_BYTES = 4, 16_000_000
# An epoch is at least a count of seconds, and no writer comes near this many writes in one.
_VERSIONS_AN_EPOCH = 10**9
_ACTION = b'{"%b":{"_id":"%d","version":%d,"version_type":"external"}}\n'
# Deletes ignore `require_alias`, and create a missing index unless the bulk also holds a write that obeys it.
# This one always ends in a conflict, since no entry has the id 0.
_GUARD = b'{"index":{"_id":"0","if_seq_no":0,"if_primary_term":1}}\n{}\n'

_IDS_AT_A_TIME = 10_000


class _Outcome(Struct, gc=False):
    status: int
    id: str = field(name="_id")
    error: Cause | None = None


class _Report(Struct):
    items: list[dict[str, _Outcome]]


class Bulks:
    """One thread drives it. What goes wrong in the background is raised by a later call."""

    def __init__(self, cluster: Cluster, index: str) -> None:
        self._persistence = Persistence(cluster)
        kept = "items.*.status,items.*._id,items.*.error"
        self._path = f"/{write_alias(index)}/_bulk?require_alias=true&filter_path={kept}"
        self._writes: list[bytes] = []
        self._bytes = 0
        self._under_way: dict[Future[None], int] = {}

    def put(self, write: bytes) -> None:
        self._writes.append(write)
        self._bytes += len(write)
        if self._bytes >= _BYTES_A_BULK or len(self._writes) >= _WRITES_A_BULK:
            self._dispatch()

    def finish(self) -> None:
        """Returns once all is on the disk of every copy."""
        self._dispatch()
        while self._under_way:
            self._await_one()

    def abandon(self) -> None:
        self._persistence.stop()

    def _dispatch(self) -> None:
        if not (writes := self._writes):
            return
        while self._under_way and (
            len(self._under_way) >= _MAX_BULKS or sum(self._under_way.values()) + self._bytes > _MAX_BYTES
        ):
            self._await_one()
        sending = in_background(lambda: self._persistence.retry(lambda: self._send(writes)), "opensearch")
        self._under_way[sending] = self._bytes
        self._writes, self._bytes = [], 0

    def _await_one(self) -> None:
        for future in wait(self._under_way, return_when=FIRST_COMPLETED).done:
            future.result()  # A failure stays on the list, so that no later commit can succeed.
            del self._under_way[future]

    def _send(self, writes: list[bytes]) -> None:
        """Leaves in `writes` those that are to be tried again, and then raises `Unreachable`."""
        report = self._persistence.send_once(Call("POST", self._path, _Report, b"".join([*writes, _GUARD])))
        again: list[tuple[bytes, Unreachable]] = []
        for write, item in zip(writes, report.items[:-1], strict=True):
            [outcome] = item.values()
            # A conflict means that this write, or a later one, is there already.
            if outcome.error and outcome.status != HTTPStatus.CONFLICT:
                error = refusal(outcome.status, outcome.error, msg("entry {id}", id=outcome.id))
                if not isinstance(error, Unreachable):
                    raise error
                again.append((write, error))
        writes[:] = [write for write, _ in again]
        if again:
            raise again[0][1]


class _Refresh(Struct):
    shards: Shards = field(name="_shards")


class OpenSearchWriter:
    def __init__(self, cluster: Cluster, indexes: Indexes) -> None:
        self._cluster = cluster
        self._persistence = Persistence(cluster)
        self._indexes = indexes
        self._live, meta = indexes.live()
        indexes.delete_all_but(self._live)  # What killed rebuilds have left.
        self._meta = indexes.next_epoch(self._live, meta)
        self._target = self._live
        self._bulks = Bulks(cluster, self._target)
        self._versions = count(self._meta.epoch * _VERSIONS_AN_EPOCH)

    def add(self, entry_id: int, document: bytes) -> None:
        self._bulks.put(_ACTION % (b"index", entry_id, next(self._versions)) + document + b"\n")

    def delete(self, entry_id: int) -> None:
        self._bulks.put(_ACTION % (b"delete", entry_id, next(self._versions)))

    def delete_source(self, source_id: int) -> None:
        """By id and not by query: only so do the deletes get versions, and survive a node's death."""
        self._settle()
        after = 0
        while ids := self._ids_of(source_id, after):
            for entry_id in ids:
                self.delete(entry_id)
            after = ids[-1]

    def clear(self) -> None:
        self._bulks.abandon()
        self._indexes.delete_all_but(self._live)
        self._target = self._indexes.build(self._meta)
        self._bulks = Bulks(self._cluster, self._target)

    def commit(self) -> None:
        self._settle()
        if self._target != self._live:
            self._indexes.publish(self._target)
            self._live = self._target

    def close(self) -> None:
        self._bulks.abandon()

    def _settle(self) -> None:
        def refresh() -> None:
            if self._persistence.send_once(Call("POST", f"/{self._target}/_refresh", _Refresh)).shards.failed:
                raise Unreachable(msg("Some shards of OpenSearch do not answer."))

        self._bulks.finish()
        self._persistence.retry(refresh)

    def _ids_of(self, source_id: int, after: int) -> list[int]:
        body: Json = {
            "query": {"term": {f.SOURCE: source_id}},
            "sort": [f.ID],
            "search_after": [after],
            "size": _IDS_AT_A_TIME,
            "stored_fields": "_none_",
        }
        call = Call("POST", f"/{self._target}/_search", Answer, body)

        def ask() -> list[int]:
            if not (answer := self._persistence.send_once(call)).complete:
                raise Unreachable(msg("Some shards of OpenSearch do not answer."))
            return [int(hit.sort[0]) for hit in answer.hits.hits]

        return self._persistence.retry(ask)
