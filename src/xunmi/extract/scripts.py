"""The strings that a page's scripts would put together, worked out without running them.

    var folder = "/info/";
    function show(id) { location.href = folder + id + ".htm"; }
    show(7);

This gives `/info/7.htm`, as a place that the script goes to. Sums of literals and of variables that hold
literals are added up, and a call of one of the page's own functions is followed one level deep. Conditions
are not looked at. A part that cannot be known becomes `UNKNOWN`, or `PAGE_NUMBER` if its name says so.
"""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

PAGE_NUMBER, UNKNOWN = "\ue000", "\ue001"
MAX_CHARACTERS = 250_000
"""Of one page's scripts, with a function counted again for each call that is followed."""

_TOKEN = re.compile(
    r"""\s+ | //[^\n]* | /\*.*?(?:\*/|\Z) | <!-- | (?<=[(=,:])/(?:[^/\\\n]|\\.){1,200}+/
    | ( "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'? | `(?:[^`\\]|\\.)*+`?
      | [\w$]+(?:\.[\w$]+)*+ | [=!<>+-]=+ | => | \+\+ | && | \|\| | . )""",
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_PLACEHOLDER = re.compile(r"\$\{([^{}]{0,80})\}")
_QUOTES = "\"'`"
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_KEYWORDS = frozenset({"var", "let", "const", "return", "else", "new", "if", "for", "while", "function"})
_COUNTS_PAGES = re.compile(r"page|index|^cur|^[ijnp]$", re.IGNORECASE)
_SETS_LOCATION = re.compile(r"(?:^|\.)location(?:\.href)?$")
_OPENS = re.compile(
    r"(?:^|\.)(?:location\.(?:replace|assign|href)|navigate)$|^(?:(?:window|top|self)\.)?open$"
)
_ACTS = re.compile(
    r"confirm|ajax|\bpost\b|submit|(?:log|sign)[-_]?(?:out|off)|\bdel(?!ay|eg)|delete|cancel|vote"
    r"|remove(?!class|child|attr|event)",
    re.IGNORECASE,
)
_LINK_KEY = re.compile(r"""(?:url|link|href)['"]?$""", re.IGNORECASE)
_BRANCHES = frozenset({"if", "switch", "catch", "for", "while", "?", "&&", "||"})
# An event that may never come, or another window.
_IS_OPTIONAL = re.compile(r"""['"]?(?:[\w$]+\.)*(?:(?:on)?(?:click|change|key\w+|submit|error)|open)['"]?""")
# In tokens: how far back a sign of an action counts, and the longest brackets that are looked into.
_CONTEXT, _MAX_TERM, _MAX_ARGUMENTS, _MAX_BODY = 24, 12, 60, 400
_MAX_VALUE_LENGTH, _MAX_REDIRECT_LENGTH = 300, 2000


class String(NamedTuple):
    text: str
    is_destination: bool
    """The script goes there, or opens it in a window."""
    acts: bool
    """The code before it asks for confirmation, posts, deletes or signs out."""
    is_link: bool
    """It is the value of a key such as `url` or `href`."""


class Scripts:
    """The scripts and event handlers of one page, which share their variables and functions."""

    def __init__(self) -> None:
        self.variables: dict[str, str] = {}
        self.calls: list[tuple[str, list[str]]] = []
        """The name of each function that is called, and those of its arguments that are known."""
        self._functions: dict[str, tuple[list[str], list[str]]] = {}
        self._room = MAX_CHARACTERS

    def may_call(self, code: str) -> bool:
        """A quick test of whether a handler is worth reading for the function that it begins with."""
        name = code.partition("(")[0].rpartition(" ")[2]
        return name in self._functions

    def read(self, code: str, chosen: str | None = None) -> list[String]:
        """`chosen` is the value of the option for which a menu's handler runs."""
        tokens = _tokens(code[: max(0, self._room)])
        self._room -= len(code)
        given = {} if chosen is None else {"value": chosen}
        strings = list(self._strings(tokens, given, self.variables))
        for name, arguments in list(self._calls(tokens, given)):
            self.calls.append((name, [each for each in arguments if _is_known(each)]))
            if name in self._functions and self._room > 0 and not _ACTS.search(name):
                parameters, body = self._functions[name]
                self._room -= sum(map(len, body))
                bound = {
                    key: value for key, value in zip(parameters, arguments, strict=False) if _is_known(value)
                }
                strings += self._strings(body, given | bound, {})
        return strings

    def _strings(
        self, tokens: list[str], given: Mapping[str, str], local: dict[str, str]
    ) -> Iterator[String]:
        variables, at = ChainMap(local, self.variables), 0
        while at < len(tokens):
            token, (name, sign) = tokens[at], tokens[at - 2 : at] if at > 1 else ("", "")
            is_assigned = sign in ("=", ":")
            goes = _SETS_LOCATION.search(name) if sign == "=" else sign == "(" and _OPENS.search(name)
            is_text = token[0] in _QUOTES
            if not (
                is_text or (_is_word(token) and (is_assigned or goes or tokens[at + 1 : at + 2] == ["+"]))
            ):
                at += 1
                continue
            text, end = _sum(tokens, at, given, variables)
            text = UNKNOWN + text if sign == "+" else text
            is_literal = end == at + 1 or any(each[0] in _QUOTES for each in tokens[at:end])
            if is_assigned and is_literal and _is_known(text) and len(text) <= _MAX_VALUE_LENGTH:
                local[name.strip(_QUOTES).rpartition(".")[2]] = text
            if goes or "." in text or "/" in text or "<" in text:
                before = " ".join(each for each in tokens[max(0, at - _CONTEXT) : at] if len(each) < 24)
                is_link = sign == ":" and bool(_LINK_KEY.search(name))
                yield String(text, bool(goes), bool(_ACTS.search(before)), is_link)
            at = end

    def _calls(self, tokens: list[str], given: Mapping[str, str]) -> Iterator[tuple[str, list[str]]]:
        """Notes the functions that are declared, as it comes by them."""
        for at in range(1, len(tokens)):
            if tokens[at] != "(":
                continue
            is_assigned = at > 2 and tokens[at - 2 : at] == ["=", "function"]
            name = tokens[at - 3].removeprefix("window.") if is_assigned else tokens[at - 1]
            if not name or not _is_word(name):
                continue
            end = _after_brackets(tokens, at, _MAX_ARGUMENTS)
            if end and (is_assigned or (at > 1 and tokens[at - 2] == "function")):
                body = tokens[end : _after_brackets(tokens, end, _MAX_BODY) or end + _MAX_BODY]
                self._functions[name] = tokens[at + 1 : end - 1 : 2], body
            elif end and (name in self._functions or "pag" in name.lower()):
                # The values in an object count as arguments, and its keys do not.
                starts = (
                    n for n in range(at + 1, end - 1) if tokens[n - 1] in "({,:" and tokens[n + 1] != ":"
                )
                yield name, [_sum(tokens, n, given, self.variables, counting=False)[0] for n in starts]


def only_destination(code: str) -> str | None:
    """Where a script sends every reader, without a condition and without waiting for a click."""
    tokens = _tokens(code[:_MAX_REDIRECT_LENGTH])
    declared = [name for word, name in pairwise(tokens) if word == "function" and name != "("]
    if not _BRANCHES.isdisjoint(tokens) or any(tokens.count(name) < 2 for name in declared):
        return None
    if any(map(_IS_OPTIONAL.fullmatch, tokens)):
        return None
    strings = Scripts().read(code[:_MAX_REDIRECT_LENGTH])
    # A timer may be given its code as a string.
    strings += [inner for each in strings if "location" in each.text for inner in Scripts().read(each.text)]
    destinations = {each.text for each in strings if each.is_destination}
    return destinations.pop() if len(destinations) == 1 else None


def _tokens(code: str) -> list[str]:
    return list(filter(None, _TOKEN.findall(code)))


def _is_word(token: str) -> bool:
    return (token[0].isalnum() or token[0] in "_$") and token not in _KEYWORDS


def _is_known(text: str) -> bool:
    return UNKNOWN not in text and PAGE_NUMBER not in text


def _sum(
    tokens: list[str],
    at: int,
    given: Mapping[str, str],
    variables: Mapping[str, str],
    *,
    counting: bool = True,
) -> tuple[str, int]:
    """The terms from here on as one text, and where they end."""

    def value_of(name: str) -> str:
        name = name.rpartition(".")[2]
        if name.isdecimal() or name in given:
            return given.get(name, name)
        value = variables.get(name)
        # A pager's variables change as it runs.
        if counting and _COUNTS_PAGES.search(name) and (value is None or value.isdecimal()):
            return PAGE_NUMBER
        return UNKNOWN if value is None else value

    parts = []
    while at < len(tokens):
        token, end = tokens[at], at + 1
        if token[0] in _QUOTES:
            text = _ESCAPE.sub(_unescaped, token[1:].removesuffix(token[0]))
            parts.append(_PLACEHOLDER.sub(lambda part: value_of(part[1]), text) if token[0] == "`" else text)
        elif (end := _after_term(tokens, at)) == at + 1:
            parts.append(value_of(token))
        elif tokens[end - 1] == "value" or tokens[end - 3 : end] == ["val", "(", ")"]:
            parts.append(value_of("value"))
        else:
            counts = token == "(" and PAGE_NUMBER in map(value_of, tokens[at:end])
            parts.append(PAGE_NUMBER if counts else UNKNOWN)
        if tokens[end : end + 1] != ["+"]:
            return "".join(parts), end
        at = end + 1
    return "".join(parts), at


def _after_term(tokens: list[str], at: int) -> int:
    """Past a name with its calls, subscripts and fields, but not past any string in them."""
    end = at if tokens[at] == "(" else at + 1
    while end < min(len(tokens) - 1, at + _MAX_TERM):
        if tokens[end] == ".":
            end += 2
        elif tokens[end] in ("(", "[") and (after := _after_brackets(tokens, end, _MAX_TERM)):
            if any(token[0] in _QUOTES for token in tokens[end:after]):
                break
            end = after
        else:
            break
    return max(end, at + 1)


def _after_brackets(tokens: list[str], at: int, most: int) -> int | None:
    depth = 0
    for end, token in enumerate(tokens[at : at + most], at + 1):
        depth += (token in _CLOSING) - (token in (")", "]", "}"))
        if depth <= 0:
            return end
    return None


def _unescaped(match: re.Match[str]) -> str:
    if not (digits := match[1] or match[2]):
        return " " if match[3] in "nrt\n" else match[3]
    return "\ufffd" if 0xD800 <= (code := int(digits, 16)) < 0xE000 else chr(code)
