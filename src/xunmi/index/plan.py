"""What to match and how to score it, in terms that every engine has."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from xunmi.messages import msg


class _Node(Struct, frozen=True, gc=False, cache_hash=True):
    pass


class Term(_Node, frozen=True):
    """Scored by BM25."""

    field: str
    text: str
    boost: float = 1.0


class Phrase(_Node, frozen=True):
    """Terms at these relative positions, give or take `slop` moves. Scored by BM25."""

    field: str
    terms: tuple[tuple[int, str], ...]
    boost: float = 1.0
    slop: int = 0
    dispensable: bool = False
    """A small bonus, which an engine may leave out where all of its terms are common."""


class Prefix(_Node, frozen=True):
    field: str
    text: str


class Glob(_Node, frozen=True):
    """A whole term, with `*` and `?` as wildcards."""

    field: str
    pattern: str


class Similar(_Node, frozen=True):
    """A term within `distance` edits; a swap is one edit."""

    field: str
    text: str
    distance: int


class Among(_Node, frozen=True):
    field: str
    values: Sequence[int] | Sequence[str]


class Range(_Node, frozen=True):
    """From `low` up to and including `high`."""

    field: str
    low: int | None
    high: int | None


class Fixed(_Node, frozen=True):
    """What `plan` matches, with this score. Nodes not scored by BM25 belong inside one of these."""

    plan: "Plan"
    score: float = 0.0
    dispensable: bool = False
    """A bonus on the whole plan, which an engine may leave out where every entry would get it."""


class Bool(_Node, frozen=True):
    """All of `must`, none of `must_not` and `least` of `should`; the sum of the scores times `boost`.

    With neither `must` nor `least`, it starts from every entry.
    """

    must: Sequence["Plan"] = ()
    should: Sequence["Plan"] = ()
    must_not: Sequence["Plan"] = ()
    least: int = 0
    boost: float = 1.0
    recurs: bool = False
    """Later queries will have it too, so an engine may keep what it makes of it. It can be hashed."""


Plan = Term | Phrase | Prefix | Glob | Similar | Among | Range | Fixed | Bool

EVERYTHING = Bool()
# What an engine says of a plan that is beyond its limit.
TOO_MUCH_WORK = msg("This query has too many very common words or patterns. Leave some out")


def any_of(plans: Sequence[Plan]) -> Plan:
    return plans[0] if len(plans) == 1 else Bool(should=tuple(plans), least=1)


def all_of(plans: Sequence[Plan]) -> Plan:
    return plans[0] if len(plans) == 1 else Bool(must=tuple(plans))


def recurring(plan: Plan) -> Plan:
    """All sequences in `plan` must be tuples, as those of `any_of` and `all_of` are."""
    return replace(plan, recurs=True) if type(plan) is Bool else plan


def narrowed(plan: Plan, condition: Plan | None) -> Plan:
    """`plan` with its scores, among what meets the condition."""
    return plan if condition is None else Bool(must=(plan, Fixed(condition)))
