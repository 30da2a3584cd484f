"""What a caller asks of a search, checked."""

from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model.results import Mode, Sort

MAX_HITS = 1000
MAX_RESULT_WINDOW = 10_000
_MAX_FILTER_LENGTH = 4096
_MODES, _SORTS = get_args(Mode), get_args(Sort)

Within = tuple[tuple[str, str], ...]
"""Filters, such as ("type", "pdf"), that apply in every mode, and to partial matches and completions too."""


def filters(source: str | None, type: str | None, folder: str | None, year: int | None) -> Within:
    """Those that a caller gives beside the query. An empty one does not apply."""
    named = {"source": source, "type": type, "folder": folder}
    within = [(name, value[:_MAX_FILTER_LENGTH]) for name, value in named.items() if value]
    if year:
        within += ("after", f"{year:04}"), ("before", f"{year + 1:04}")
    return tuple(within)


class Request(Struct, frozen=True, gc=False):
    query: str
    mode: Mode = "smart"
    sort: Sort = "relevance"
    offset: int = 0
    limit: int = 10
    facets: bool = False
    group: bool = False
    """Show identical copies as one hit with its other places. Offset and limit then count such hits."""
    explain: bool = False
    within: Within = ()
    export: bool = False
    """Return one hit for each match that the total counts, and nothing else. See `as_export`."""
    repeat_pinned: bool = False
    """A pinned document also keeps its place among the hits, for programs that want every match there."""

    def __post_init__(self) -> None:
        for name, value, allowed in (("mode", self.mode, _MODES), ("sort", self.sort, _SORTS)):
            if value not in allowed:
                raise UsageError(
                    msg(
                        '{name} is one of {allowed}, not "{value}".',
                        name=name,
                        allowed=", ".join(allowed),
                        value=value,
                    )
                )
        if not self.export and not 0 <= self.limit <= MAX_HITS:
            raise UsageError(
                msg("limit goes from 0 to {most}, not to {limit}.", most=MAX_HITS, limit=self.limit)
            )
        if not 0 <= self.offset <= MAX_RESULT_WINDOW - self.limit:
            raise UsageError(
                msg(
                    "offset is 0 or more, and with limit at most {most}. Narrow the query.",
                    most=MAX_RESULT_WINDOW,
                )
            )

    @property
    def may_use_meaning(self) -> bool:
        return self.mode == "smart" and self.sort == "relevance" and self.limit > 0

    def as_export(self, *, everything: bool) -> "Request":
        """With `everything`, the limit gives way to all matches from the offset on that can be reached."""
        limit = MAX_RESULT_WINDOW - self.offset if everything else self.limit
        return replace(self, limit=limit, facets=False, group=False, explain=False, export=True)
