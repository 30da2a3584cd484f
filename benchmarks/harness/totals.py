"""Whether two sides find the same."""

from collections.abc import Sequence

from benchmarks.harness.errors import Failed

# The rest may be queries that the two read differently, such as one with a question word.
_SHARE_THAT_AGREES = 0.98
_MAX_NAMED = 3


def agreement(queries: Sequence[str], ours: Sequence[int], theirs: Sequence[int], tolerance: float) -> str:
    """In words. Raises unless nearly all totals are within the `tolerance`."""
    rows = list(zip(queries, ours, theirs, strict=True))
    apart = [(query, one, other) for query, one, other in rows if abs(one - other) > tolerance * other]
    equal = sum(one == other for _, one, other in rows)
    said = (
        f"of {len(rows):,} totals, {equal:,} are equal and {len(rows) - len(apart):,} within {tolerance:.0%}"
    )
    if len(rows) - len(apart) < _SHARE_THAT_AGREES * len(rows):
        examples = (f"{query}: {one:,} against {other:,}" for query, one, other in apart[:_MAX_NAMED])
        raise Failed(f"{said}. {'; '.join(examples)}")
    return said
