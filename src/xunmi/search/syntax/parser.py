"""Tokens to a tree.

either = both ("OR" both)*
both   = one ("AND"? one)*
one    = ("NOT" | "-") one | filter? ("(" either ")" | quoted | text)
"""

import re

from xunmi.errors import QueryError
from xunmi.search.syntax.tokens import Token, narrow, tokenize
from xunmi.search.syntax.tree import Address, And, Filter, Node, Not, Or, Quoted, Wildcard, Words

LONGEST_QUERY = 1000
DEEPEST_NESTING = 20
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


def check_length(query: str) -> None:
    if len(query) > LONGEST_QUERY:
        raise QueryError(f"A query can have at most {LONGEST_QUERY} characters", LONGEST_QUERY)


def parse(query: str, *, exact: bool = False) -> Node | None:
    """None for a query that says nothing. If `exact`, plain words in a row become one `Words`."""
    check_length(query)
    tokens = tokenize(query)
    parser = _Parser(query, _join_plain_text(query, tokens) if exact else tokens)
    return parser.either(None, 0) if parser.tokens else None


def plain_chunks(node: Node) -> list[Words] | None:
    """The words of a query that has no quotes, operators, wildcards or filters."""
    operands = node.operands if isinstance(node, _Listed) else [node]
    chunks = [operand for operand in operands if isinstance(operand, Words)]
    return chunks if len(chunks) == len(operands) else None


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
        if depth > DEEPEST_NESTING:
            raise QueryError(f"Brackets and NOT can nest at most {DEEPEST_NESTING} deep", token.start)
        if token.kind in ("AND", "OR", ")"):
            raise QueryError(f"{self._text(token)} needs something to search for before it", token.start)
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
            raise QueryError(f"{self._text(token)} needs something to search for after it", token.start)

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
