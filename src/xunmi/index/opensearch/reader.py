"""The searches of one request, as OpenSearch is asked them."""

import math
from collections.abc import Sequence

from xunmi.index import MAX_COUNTED_VALUES, Counts, Matches
from xunmi.index import fields as f
from xunmi.index.opensearch.answers import Keys, best_hits, summed_counts
from xunmi.index.opensearch.gathering import Gathering
from xunmi.index.opensearch.queries import translate
from xunmi.index.opensearch.schema import Json
from xunmi.index.plan import Plan
from xunmi.model.results import Sort

_SCORE = "_score"
# log2(2 + weight), from the natural logarithm.
_WEIGHTING = {"field_value_factor": {"field": f.WEIGHT, "modifier": "ln2p"}, "weight": 1 / math.log(2)}


class OpenSearchReader:
    def __init__(self, gathering: Gathering) -> None:
        self._gathering = gathering

    def search(self, plan: Plan, limit: int, offset: int = 0, sort: Sort | None = "relevance") -> Matches:
        return self._search(plan, limit, offset, sort, [f.ID])[0]

    def identities(self, plan: Plan, limit: int, sort: Sort) -> tuple[Matches, list[int]]:
        matches, hits = self._search(plan, limit, 0, sort, [f.ID, f.IDENTITY])
        return matches, [int(keys[2]) for keys in hits]

    def count_by(self, plan: Plan, fields: Sequence[str]) -> Counts:
        wanted = {field: {"terms": {"field": field, "size": MAX_COUNTED_VALUES}} for field in fields}
        body: Json = {"query": translate(plan), "size": 0, "aggs": wanted}
        answers, complete = self._gathering.gather(body, scored=False)
        return Counts([summed_counts(answers, field) for field in fields], not complete)

    def _search(
        self, plan: Plan, limit: int, offset: int, sort: Sort | None, values: list[str]
    ) -> tuple[Matches, list[Keys]]:
        """The `values` come back as further sort keys, so no document is fetched, and ties go by id."""
        field, descending = f.ORDERS.get(sort or "", (_SCORE, True))
        query = translate(plan)
        if sort == "relevance":
            query = {"function_score": {"query": query, "functions": [_WEIGHTING]}}
        body: Json = {
            "query": query,
            # Any one shard may hold all the hits before the offset.
            "size": limit and offset + limit,
            "sort": [{field: "desc" if descending else "asc"}, *values],
            "track_total_hits": True,
            "stored_fields": "_none_",
        }
        answers, complete = self._gathering.gather(body, scored=field == _SCORE and limit > 0)
        hits = best_hits(answers, descending)[offset : offset + limit]
        scores = [float(keys[0]) for keys in hits] if field == _SCORE else []
        total = sum(answer.hits.total.value for answer in answers)
        return Matches(total, [int(keys[1]) for keys in hits], scores, not complete), hits
