"""What a query says. Every `position` counts characters of the query from 0."""

from msgspec import Struct


class Words(Struct, frozen=True, gc=False):
    """Plain text between blanks, or in exact mode between syntax. A Chinese one holds several words."""

    text: str
    position: int


class Quoted(Struct, frozen=True, gc=False):
    text: str
    position: int


class Wildcard(Struct, frozen=True, gc=False):
    """A pattern for a whole name."""

    text: str
    position: int


class Address(Struct, frozen=True, gc=False):
    """A pasted URL."""

    text: str
    position: int


class Filter(Struct, frozen=True, gc=False):
    name: str
    value: Words | Quoted


class Not(Struct, frozen=True):
    operand: "Node"


class And(Struct, frozen=True):
    operands: list["Node"]


class Or(Struct, frozen=True):
    operands: list["Node"]


Node = Words | Quoted | Wildcard | Address | Filter | Not | And | Or
