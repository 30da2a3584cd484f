"""Searching OpenSearch: translates a plan to its query language, and runs the searches of one request."""

import math
from collections.abc import Iterator, Sequence

from xunmi.errors import QueryError
from xunmi.index import MAX_COUNTED_VALUES, Counts, Matches
from xunmi.index import fields as f
from xunmi.index.opensearch.client import Json
from xunmi.index.opensearch.indexes import HOLE, PHRASES
from xunmi.index.opensearch.scatter_gather import Gathering, Keys, best_hits, summed_counts
from xunmi.index.plan import (
    TOO_MUCH_WORK,
    Among,
    Bool,
    Fixed,
    Glob,
    Phrase,
    Plan,
    Prefix,
    Range,
    Similar,
    Term,
    all_of,
    any_of,
)
from xunmi.model.results import Sort

# A query may have this many clauses. How common their terms are is not known here: the deadline bounds that.
MAX_WORK = 10_000
# OpenSearch takes 1,024 clauses at a time, and the few that we wrap round them count too.
_ROOM = 1000
_ALL: Json = {"match_all": {}}

_SCORE = "_score"
# log2(2 + weight), from the natural logarithm.
_WEIGHTING = {"field_value_factor": {"field": f.WEIGHT, "modifier": "ln2p"}, "weight": 1 / math.log(2)}


def translate(plan: Plan) -> Json:
    """A plan too large for one query, such as a pasted paragraph's, is matched whole but scored in part."""
    if (size := _size(plan)) > MAX_WORK:
        raise QueryError(TOO_MUCH_WORK)
    if size <= _ROOM:
        return _query(plan)
    must: list[Json] = []
    should: list[Json] = []
    room = _ROOM
    for part, required in _parts(plan, required=True):
        if (room := room - _size(part)) < 0:
            break
        (must if required else should).append(_query(part))
    return {"bool": {"must": must, "should": should, "filter": _condition(plan)}}


def _query(plan: Plan) -> Json:
    match plan:
        case Term():
            return {"term": {plan.field: {"value": plan.text, "boost": plan.boost}}}
        case Bool():
            return _bool(plan)
        case Phrase():
            terms = dict(plan.terms)
            text = " ".join([terms.get(at, HOLE) for at in range(min(terms), max(terms) + 1)])
            phrase = {"query": text, "analyzer": PHRASES, "slop": plan.slop, "boost": plan.boost}
            return {"match_phrase": {plan.field: phrase}}
        case Fixed():
            return {"constant_score": {"filter": _query(plan.plan), "boost": plan.score}}
        case Among():
            return {"terms": {plan.field: plan.values}}
        case Prefix():
            return {"prefix": {plan.field: plan.text}}
        case Glob():
            return {"wildcard": {plan.field: plan.pattern.replace("\\", "\\\\")}}
        case Similar():
            # The usual rewrite would keep only the 50 nearest terms of each shard.
            similar = {"value": plan.text, "fuzziness": plan.distance, "rewrite": "constant_score"}
            return {"fuzzy": {plan.field: similar}}
        case Range():
            return {"range": {plan.field: {"gte": plan.low, "lte": plan.high}}}


def _bool(plan: Bool) -> Json:
    if len(plan.should) < plan.least:
        return {"match_none": {}}
    kinds = (("must", plan.must), ("should", plan.should), ("must_not", plan.must_not))
    clauses: Json = {kind: list(map(_query, parts)) for kind, parts in kinds if parts}
    if plan.least:
        clauses["minimum_should_match"] = plan.least
    elif not plan.must:
        clauses["filter"] = _ALL
    if plan.boost != 1:
        clauses["boost"] = plan.boost
    return {"bool": clauses}


def _size(plan: Plan) -> int:
    if isinstance(plan, Bool):
        has_match_all = not plan.must and not plan.least
        return sum(map(_size, (*plan.must, *plan.should, *plan.must_not))) + has_match_all
    return _size(plan.plan) if isinstance(plan, Fixed) else 1


def _parts(plan: Plan, required: bool) -> Iterator[tuple[Plan, bool]]:
    """The largest parts that add to the score and fit, each with whether every match has it."""
    if _size(plan) <= _ROOM:
        yield plan, required
    elif isinstance(plan, Bool):
        for children, are_required in ((plan.must, required), (plan.should, False)):
            for child in children:
                for part, is_required in _parts(child, are_required):
                    yield part if plan.boost == 1 else Bool((part,), boost=plan.boost), is_required


def _condition(plan: Plan) -> Json:
    """Matches what a plan of any size does."""
    if isinstance(plan, Fixed):
        return _condition(plan.plan)
    if not isinstance(plan, Bool) or _size(plan) <= _ROOM:
        return _query(plan)
    must = list(map(all_of, _bundles(plan.must)))
    should = list(map(any_of, _bundles(plan.should))) if plan.least == 1 else plan.should
    must_not = list(map(any_of, _bundles(plan.must_not)))
    needed = [_at_least(len(must), must), _at_least(plan.least, should)]
    return {"bool": {"filter": needed, "must_not": [_at_least(1, must_not)] if must_not else []}}


def _bundles(plans: Sequence[Plan]) -> list[list[Plan]]:
    bundles: list[list[Plan]] = []
    room = 0
    for plan in plans:
        if (size := _size(plan)) > room:
            bundles.append([])
            room = _ROOM
        bundles[-1].append(plan)
        room -= size
    return bundles


def _at_least(least: int, plans: Sequence[Plan]) -> Json:
    """The filter of each function is a query of its own, with its own allowance of clauses."""
    if not least:
        return _ALL
    # Each counts 2, because an entry that meets none gets 1.
    functions = [{"filter": _condition(plan), "weight": 2} for plan in plans]
    counted = {"functions": functions, "score_mode": "sum", "boost_mode": "replace", "min_score": 2 * least}
    return {"function_score": counted}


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
