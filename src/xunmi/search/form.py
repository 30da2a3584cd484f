"""The advanced form: from its fields to a query, and back.

What no field would write again exactly as it was typed goes into the field `rest`, so nothing is lost.
"""

import re
from collections.abc import Mapping
from datetime import date

from xunmi.search.syntax import MAX_QUERY_LENGTH, narrow, tokenize

_QUOTES = re.compile('["“”「」『』＂]')
_PLAIN = re.compile(r"(?!(?:AND|OR|NOT)$)\w[\w.]*")
_PREFIXES, _JOINS = ("NOT", "minus", "filter"), ("AND", "OR")
# What a part of a query looks like if a field may hold it. The group is the field's value.
_SHAPES = {
    "all": r"([^\"]+)",
    "phrase": r'"(.+)"',
    "any": r"\((.+ OR .+)\)",
    "none": r"-(.+)",
    "title": r"title:(.+)",
    **{name: rf'{name}:"?([^"]+)"?' for name in ("name", "source", "type")},
    **{name: rf"{name}:(\d{{4}}-\d\d-\d\d)" for name in ("after", "before")},
    "size": r"size:>(\d+(?:\.\d+)?)MB",
}
_LISTS = ("all", "none", "title")


def write_query(fields: Mapping[str, str]) -> str:
    def text(name: str) -> str:
        return " ".join(_QUOTES.sub(" ", fields.get(name, "")).split())

    def words(name: str) -> list[str]:
        return [_quoted(word) for word in re.findall(r"[^\s,，、]+", text(name))]

    parts = words("all")
    if text("phrase"):
        parts.append(f'"{text("phrase")}"')
    if choices := words("any"):
        parts.append(f"({' OR '.join(choices)})" if choices[1:] else choices[0])
    parts += [f"title:{word}" for word in words("title")]
    parts += [f"{name}:{_quoted(text(name))}" for name in ("name", "source", "type") if text(name)]
    parts += [f"{name}:{text(name).replace(' ', '')}" for name in ("after", "before") if text(name)]
    if text("size"):
        parts.append(f"size:>{text('size').replace(' ', '')}MB")
    parts += [f"-{word}" for word in words("none")]
    if rest := fields.get("rest", "").strip():
        parts.append(f"({rest})" if parts and "OR" in _operands(rest) else rest)
    return " ".join(parts)


def read_query(query: str, *, exact: bool, taken: tuple[str, ...] = ()) -> dict[str, str]:
    """Fields from which `write_query` makes a query that finds the same. Those `taken` stay empty."""
    fields: dict[str, str] = {}
    operands = _operands(query) if len(query) <= MAX_QUERY_LENGTH else [query]
    if "OR" in operands and "AND" not in operands and _field_for(f"({query.strip()})", {}, ()):
        operands = [f"({query.strip()})"]
    if any(join in operands for join in _JOINS):
        return {"rest": query}
    for operand in operands:
        name, value = _field_for(operand, fields, taken) or ("rest", operand)
        fields[name] = f"{fields[name]} {value}" if name in fields else value
    # In exact mode, the order of the words matters.
    return {"rest": query} if exact and write_query(fields) != query.strip() else fields


def _quoted(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else f'"{text}"'


def _field_for(operand: str, fields: Mapping[str, str], taken: tuple[str, ...]) -> tuple[str, str] | None:
    for name, shape in _SHAPES.items():
        if name in taken or (name in fields and name not in _LISTS):
            continue
        if match := re.fullmatch(shape, narrow(operand)):
            value = operand[slice(*match.span(1))]
            value = value.replace(" OR ", " ") if name == "any" else value
            written = write_query({name: value})
            if narrow(written) == narrow(operand) and (name not in ("after", "before") or _is_day(value)):
                return name, value
    return None


def _is_day(text: str) -> bool:
    """A browser would empty a field for dates that holds anything else."""
    try:
        return bool(date.fromisoformat(text))
    except ValueError:
        return False


def _operands(query: str) -> list[str]:
    """The parts outside all brackets, each with its prefixes, and any AND or OR between them."""
    operands, depth, start = [], 0, None
    for token in tokenize(query):
        start = token.start if start is None else start
        depth += (token.kind == "(") - (token.kind == ")")
        if not depth and token.kind not in _PREFIXES:
            is_join = token.kind in _JOINS and start == token.start
            operands.append(token.kind if is_join else query[start : token.end])
            start = None
    return operands if start is None else [*operands, query[start:]]
