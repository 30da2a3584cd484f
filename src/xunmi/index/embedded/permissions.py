"""Keeping a query to the entries of many permission sets.

For each search with a set of terms, Tantivy compiles an automaton and marks all their entries in a bitmap.
That takes milliseconds however few entries match, and its binding cannot keep the bitmap. So where a query
has few matches, the set of each is read from its column instead.
"""

from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

from msgspec.structs import replace
from tantivy import DocAddress, FieldType, Occur, Query, Searcher

from xunmi.index import fields as f
from xunmi.index.embedded.queries import count_of
from xunmi.index.embedded.schema import SCHEMA
from xunmi.index.plan import Among, Bool, Fixed, Plan

# Reading the sets of this many matches takes about as long as the cheapest bitmap.
MAX_MATCHES_READ = 6000
# A query that reads more occurrences than this takes longer than a bitmap, and is not run twice.
MAX_WORK_TRIED = 400_000
# Up to this many, a union of terms is quicker than a bitmap: among all entries, and among a few matches.
_FEW, _FEW_AMONG_MATCHES = 8, 300

Hit = tuple[Any, DocAddress]
Clause = tuple[Occur, Query]


class SetFilter(NamedTuple):
    allowed: frozenset[int]
    clause: Clause

    def applied(self, query: Query) -> Query:
        return Query.boolean_query([(Occur.Must, query), self.clause])

    def among(self, searcher: Searcher, hits: list[Hit]) -> list[Hit]:
        sets = searcher.fast_field_values(f.PERMISSIONS, [place for _, place in hits])
        return list(compress(hits, map(self.allowed.__contains__, sets)))

    def applied_to_few(self, searcher: Searcher, query: Query) -> Query:
        """As `applied`, naming only the sets that the query's matches have, if it has few."""
        found = searcher.search(query, MAX_MATCHES_READ, order_by_field=f.PERMISSIONS)
        if count_of(found) > MAX_MATCHES_READ:
            return self.applied(query)
        seen = {id for id, _ in found.hits}
        passed, failed = seen & self.allowed, seen - self.allowed
        occur, ids = (Occur.Must, passed) if len(passed) < len(failed) else (Occur.MustNot, failed)
        return Query.boolean_query([(Occur.Must, query), (occur, _any_of(list(ids), _FEW_AMONG_MATCHES))])


def split_filter(plan: Plan) -> tuple[Plan, SetFilter | None]:
    """The plan without a last condition that names many permission sets, and that condition."""
    match plan:
        case Bool(must=(*rest, Fixed(Among(f.PERMISSIONS, ids) as among, 0))) if len(ids) > _FEW:
            return replace(plan, must=rest), _filter_of(among)
    return plan, None


@lru_cache(maxsize=256)
def _filter_of(among: Among) -> SetFilter:
    """It names the sets that are allowed, or all other numbers if that is shorter."""
    allowed = frozenset(map(int, among.values))
    if (last := max(allowed)) >= 2 * len(allowed):
        return SetFilter(allowed, (Occur.Must, _any_of(list(allowed), _FEW)))
    between = _any_of([id for id in range(last) if id not in allowed], _FEW)
    later = Query.range_query(SCHEMA, f.PERMISSIONS, FieldType.Integer, last + 1, use_inverted_index=True)
    others = Query.boolean_query([(Occur.Should, between), (Occur.Should, later)])
    return SetFilter(allowed, (Occur.MustNot, others))


def _any_of(ids: list[int], few: int) -> Query:
    if len(ids) > few:
        query = Query.term_set_query(SCHEMA, f.PERMISSIONS, ids)
    else:
        terms = (Query.term_query(SCHEMA, f.PERMISSIONS, id, "basic") for id in ids)
        query = Query.boolean_query([(Occur.Should, term) for term in terms])
    return Query.const_score_query(query, 0.0)
