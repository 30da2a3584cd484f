"""Counting the matches of a search by source, type, year and folder."""

from collections.abc import Iterable
from heapq import nsmallest

from xunmi.errors import QueryError
from xunmi.index import MAX_FACET_VALUES
from xunmi.index import fields as f
from xunmi.index.folders import MAX_LEVELS, folder_column, steps_of
from xunmi.index.plan import Plan
from xunmi.index.years import count_years
from xunmi.model.results import Facets, FacetValue
from xunmi.search.request import Within
from xunmi.search.scope import Scope
from xunmi.search.syntax import And, Filter, parse


def count_facets(plan: Plan, scope: Scope, query: str, within: Within) -> Facets:
    above = _chosen_folder(query, within)
    columns = [folder_column(len(above))] if len(above) < MAX_LEVELS else []
    sources, types, buckets, *folders = scope.count_by(plan, (f.SOURCE, f.TYPE, f.YEAR, *columns))
    names, path = scope.names, "".join(f"/{step}" for step in above)

    def folder(key: str) -> tuple[str, str]:
        if above:
            return path + key, ""
        id, _, rest = key.partition("/")
        return f"/{rest}", names.get(int(id), "")

    return Facets(
        source=_ranked((count, names[int(id)], "") for id, count in sources.items() if id in names),
        type=_ranked((count, str(kind), "") for kind, count in types.items() if kind),
        date=[FacetValue(str(year), n) for year, n in sorted(count_years(buckets).items(), reverse=True)],
        folder=_ranked((count, *folder(str(key))) for each in folders for key, count in each.items()),
    )


def _ranked(counts: Iterable[tuple[int, str, str]]) -> list[FacetValue]:
    best = nsmallest(MAX_FACET_VALUES, [(-count, value, source) for count, value, source in counts])
    return [FacetValue(value, -count, source or None) for count, value, source in best]


def _chosen_folder(query: str, within: Within) -> list[str]:
    """The steps of the deepest folder that all matches must lie in, by a filter or by the query's own."""
    folders = [value for name, value in within if name == "folder"]
    try:
        nodes = [parse(query)]
    except QueryError:  # In exact mode, a pasted name may look like wrong syntax.
        nodes = []
    while nodes:
        if isinstance(node := nodes.pop(), And):
            nodes += node.operands
        elif isinstance(node, Filter) and node.name == "folder":
            folders.append(node.value.text)
    return max(map(steps_of, folders), key=len, default=[])
