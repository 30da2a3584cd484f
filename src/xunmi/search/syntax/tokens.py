"""Cutting a query into tokens. Signs that cannot be syntax where they stand are left as text."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

FILTERS = (
    "title",
    "name",
    "path",
    "folder",
    "site",
    "source",
    "type",
    "size",
    "after",
    "before",
    "author",
    "artist",
)

Kind = Literal["text", "joined", "quoted", "address", "filter", "minus", "AND", "OR", "NOT", "(", ")"]


class Token(Struct, frozen=True, gc=False):
    kind: Kind
    start: int
    end: int


# Full-width forms and Chinese quotes as the ASCII signs, character for character.
_NARROW = {code + 0xFEE0: code for code in range(33, 127)} | dict.fromkeys(map(ord, "“”„「」『』"), ord('"'))
_EDGE = r'\s()"\u2e80-\U0003ffff'
_SYNTAX = re.compile(
    rf"""(?P<quoted>"[^"]*")
    | (?<![A-Za-z0-9])(?P<address>(?i:https?|ftps?|file)://[^\s"]*[^\s")])
    | (?<![A-Za-z0-9_./])(?<![^\s(]-)(?P<filter>(?i:{"|".join(FILTERS)})):(?=[^\s):])
    | (?<![^{_EDGE}])(?P<operator>AND|OR|NOT)(?![^{_EDGE}-])
    | (?<![^\s(])(?P<minus>-)(?=[^\s)-])
    | (?P<bracket>[()])""",
    re.VERBOSE,
)
_MAY_HOLD_SYNTAX = re.compile(r'["():-]|AND|OR|NOT')
_CHUNK = re.compile(r"\S+")


def narrow(text: str) -> str:
    return text if text.isascii() else text.translate(_NARROW)


def tokenize(query: str) -> list[Token]:
    text = narrow(query)
    signs = list(_signs(text)) if _MAY_HOLD_SYNTAX.search(text) else []
    tokens: list[Token] = []
    done = 0
    for token in [*_real_brackets(signs, text), Token("text", len(text), len(text))]:
        tokens += [Token("text", *match.span()) for match in _CHUNK.finditer(text, done, token.start)]
        tokens.append(token)
        done = token.end
    return tokens[:-1]


def _signs(text: str) -> Iterator[Token]:
    at = value_at = -1
    while match := _SYNTAX.search(text, max(at, 0)):
        start, at = match.span()
        kind = match.lastgroup
        if kind == "operator" and start == value_at:
            continue  # The value of a filter, as in title:NOT.
        if kind == "filter":
            value_at = at
        yield Token(match[0] if kind in ("operator", "bracket") else kind, start, at)  # type: ignore[arg-type]


def _real_brackets(signs: list[Token], text: str) -> list[Token]:
    """Brackets group only where they are paired, hold something, and there is something to group for."""
    grouping = any(token.kind in ("AND", "OR", "NOT", "minus") for token in signs)
    filters = {token.end for token in signs if token.kind == "filter"}
    real: set[int] = set()
    opened: list[Token] = []
    for token in signs:
        if token.kind == "(":
            opened.append(token)
        elif token.kind == ")" and opened:
            opening = opened.pop()
            inside = text[opening.end : token.start]
            filtered = any(opening.start <= end <= token.start for end in filters)
            # As in `report(1).doc` or `len(x)`, where the brackets are part of a name.
            attached = text[opening.start - 1 : opening.start].strip(' ("-') and not _is_syntax(
                opening, signs
            )
            if inside.strip("() ") and (filtered or (grouping and not (attached and _is_plain(inside)))):
                real |= {opening.start, token.start}
    return [token for token in signs if token.kind not in "()" or token.start in real]


def _is_syntax(opening: Token, signs: list[Token]) -> bool:
    return any(token.end == opening.start for token in signs)


def _is_plain(text: str) -> bool:
    return all(token.kind in "()" for token in _signs(text))
