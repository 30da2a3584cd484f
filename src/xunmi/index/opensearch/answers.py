"""What OpenSearch answers to a search, and the answers of several shards put together."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, field

from xunmi.index import MAX_COUNTED_VALUES
from xunmi.index.opensearch.refusals import Cause

Keys = list[int | float | str]


class Shards(Struct, frozen=True):
    total: int = 0
    successful: int = 0
    failed: int = 0


class _Hit(Struct, gc=False):
    sort: Keys


class _Total(Struct, frozen=True):
    value: int = 0


class _Hits(Struct, frozen=True):
    total: _Total = _Total()
    hits: tuple[_Hit, ...] = ()


class _Bucket(Struct, gc=False):
    key: str | int
    doc_count: int


class _Buckets(Struct):
    buckets: list[_Bucket]


class Answer(Struct, frozen=True):
    shards: Shards = field(name="_shards", default=Shards())
    timed_out: bool = False
    hits: _Hits = _Hits()
    aggregations: dict[str, _Buckets] = {}
    error: Cause | None = None
    """With `status`, where one search of several in a request has failed."""
    status: int = 200

    @property
    def complete(self) -> bool:
        return not self.timed_out and 0 < self.shards.total == self.shards.successful


def best_hits(answers: Sequence[Answer], descending: bool) -> list[Keys]:
    """The sort keys of all hits, in order. Only a first key can descend, and then it is a number."""
    hits = [hit.sort for answer in answers for hit in answer.hits.hits]
    if answers[1:]:
        hits.sort(key=lambda keys: keys[1:])
        hits.sort(key=lambda keys: keys[0], reverse=descending)
    return hits


def summed_counts(answers: Sequence[Answer], name: str) -> dict[str | int, int]:
    counts: Counter[str | int] = Counter()
    for answer in answers:
        if name in answer.aggregations:
            counts.update({each.key: each.doc_count for each in answer.aggregations[name].buckets})
    return dict(counts.most_common(MAX_COUNTED_VALUES))
