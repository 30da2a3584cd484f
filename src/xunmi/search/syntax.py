"""The query language, which the page, the API, the command and Python share: tokens, tree and parser.

either = both ("OR" both)*
both   = one ("AND"? one)*
one    = ("NOT" | "-") one | filter? ("(" either ")" | quoted | text)
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from xunmi.errors import QueryError
from xunmi.messages import msg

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

MAX_QUERY_LENGTH = 1000
MAX_NESTING = 20
# A `?` that ends a sentence: the last sign, or one after Chinese that is not part of a file's name.
_SENTENCE_END = re.compile(
    r"[?？]+\W*$|(?:？|(?<=[吗呢么吧啊])\?|(?<=[\u3400-\u9fff]{4})\?)(?![^.]*\.\w{1,5}$)"
)
# Markdown's bold, a sum, or an address with a query.
_PROSE_WITH_SIGNS = re.compile(r"\*\*[^*]+\*\*|\d\*\d.*=|\?\w+=")
# These work on a query spelled with a letter for each token: plain text, a prefix that takes the next token
# for itself, a bracket, or other syntax. Brackets that hold only text and stand beside text are text too.
_TOKEN_CLASSES = {"text": "t", "NOT": "p", "minus": "p", "filter": "p", "(": "(", ")": ")"}
_PLAIN_TEXT = re.compile(r"(?<!p)(?:\(t+\))*t(?:t|\(t+\))*")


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


def check_length(query: str) -> None:
    if len(query) > MAX_QUERY_LENGTH:
        raise QueryError(
            msg("A query can have at most {most} characters", most=MAX_QUERY_LENGTH), MAX_QUERY_LENGTH
        )


def parse(query: str, *, exact: bool = False) -> Node | None:
    """None for a query that says nothing. If `exact`, plain words in a row become one `Words`."""
    check_length(query)
    tokens = tokenize(query)
    parser = _Parser(query, _join_plain_text(query, tokens) if exact else tokens)
    return parser.either(None, 0) if parser.tokens else None


def is_plain(node: Node) -> bool:
    """Whether a query has no operators, wildcards or filters."""
    operands = node.operands if isinstance(node, _Listed) else [node]
    return all(isinstance(operand, Words | Quoted) for operand in operands)


def words_and_filters(query: str) -> tuple[list[Words], list[Filter]]:
    """Both are empty for a query that has anything else, such as quotes, operators or wildcards."""
    tree = parse(query)
    operands = tree.operands if isinstance(tree, _Listed) else [tree]
    words = [operand for operand in operands if isinstance(operand, Words)]
    filters = [operand for operand in operands if isinstance(operand, Filter)]
    return (words, filters) if len(words) + len(filters) == len(operands) else ([], [])


class _Listed(And, frozen=True):
    """Operands with no AND spelled out between them."""


class _Parser:
    def __init__(self, query: str, tokens: list[Token]) -> None:
        self._query = query
        self.tokens = tokens[::-1]

    def either(self, scope: str | None, depth: int) -> Node:
        operands = [self._both(scope, depth)]
        while self._next_is("OR"):
            self._take_operator()
            operands.append(self._both(scope, depth))
        return Or(operands) if operands[1:] else operands[0]

    def _both(self, scope: str | None, depth: int) -> Node:
        operands = [self._one(scope, depth)]
        join: type[And] = _Listed
        while self.tokens and not self._next_is("OR", ")"):
            if self._next_is("AND"):
                self._take_operator()
                join = And
            operands.append(self._one(scope, depth))
        return join(operands) if operands[1:] else operands[0]

    def _one(self, scope: str | None, depth: int) -> Node:
        token = self.tokens[-1]
        if depth > MAX_NESTING:
            raise QueryError(
                msg("Brackets and NOT can nest at most {most} deep", most=MAX_NESTING), token.start
            )
        if token.kind in ("AND", "OR", ")"):
            raise QueryError(
                msg("{text} needs something to search for before it", text=self._text(token)), token.start
            )
        if token.kind in ("NOT", "minus"):
            self._take_operator()
            return Not(self._one(scope, depth + 1))
        if token.kind == "filter":
            self._take_operator()
            return self._one(narrow(self._text(token))[:-1].lower(), depth + 1)
        self.tokens.pop()
        if token.kind == "(":
            inner = self.either(scope, depth + 1)
            self.tokens.pop()
            return inner
        return self._leaf(token, scope)

    def _leaf(self, token: Token, scope: str | None) -> Node:
        text = self._text(token)
        value = Quoted(text[1:-1], token.start) if token.kind == "quoted" else Words(text, token.start)
        if scope:
            return Filter(scope, value)
        if token.kind == "address":
            return Address(text, token.start)
        if token.kind == "text" and _is_pattern(text):
            return Wildcard(text, token.start)
        return value

    def _take_operator(self) -> None:
        token = self.tokens.pop()
        if not self.tokens or self._next_is("AND", "OR", ")"):
            raise QueryError(
                msg("{text} needs something to search for after it", text=self._text(token)), token.start
            )

    def _next_is(self, *kinds: str) -> bool:
        return bool(self.tokens) and self.tokens[-1].kind in kinds

    def _text(self, token: Token) -> str:
        return self._query[token.start : token.end]


def _join_plain_text(query: str, tokens: list[Token]) -> list[Token]:
    classes = "".join(
        "o"
        if token.kind == "text" and _is_pattern(query[token.start : token.end])
        else _TOKEN_CLASSES.get(token.kind, "o")
        for token in tokens
    )
    joined = tokens.copy()
    for first, end in reversed([match.span() for match in _PLAIN_TEXT.finditer(classes)]):
        joined[first:end] = [Token("joined", tokens[first].start, tokens[end - 1].end)]
    return joined


def _is_pattern(typed: str) -> bool:
    text = narrow(typed)
    if _PROSE_WITH_SIGNS.search(text):
        return False
    return "*" in text or ("?" in text and "?" in narrow(_SENTENCE_END.sub("", typed)))
