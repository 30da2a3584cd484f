"""The files that Nutch users already have: a seed list and regex-urlfilter.txt."""

import logging
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from xunmi.errors import UsageError
from xunmi.messages import msg, translatable
from xunmi.model import reasons
from xunmi.model.decoding import read_text
from xunmi.model.reasons import Reason
from xunmi.model.urls import readable, resolve, without_credentials

if TYPE_CHECKING:
    import regex

_log = logging.getLogger(__name__)
MAX_SEEDS = 100_000
# Each rule has a credit of processor time, of which one address may use a share. A rule earns credit by
# deciding addresses. So one that keeps running out of time soon gets only the least, which plain addresses
# still do with.
MAX_RULE_SECONDS, MIN_RULE_SECONDS = 0.25, 0.0001
_MAX_CREDIT, _CREDIT_FOR_A_DECISION = 2.0, 0.001
# The library compiles `x{9}` to nine copies of `x`, with no limit on time or memory.
MAX_REPEATS = 10_000
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(\d+)(?:,\d*)?\}|.", re.DOTALL)
# Java lets a flag stand anywhere, where Python wants it first.
_FLAG = re.compile(r"\(\?[ims]+\)")
# Java reads `[a-z&&[^b]]` and `[[a-c][x-z]]` as sets of sets, and Python as something else.
_NESTED_SET = re.compile(r"\[(?:\^?\[|[^\[\]]*&&)")
_AFTER_THE_ADDRESS = re.compile(r"\t|\s#")

_NO_ADDRESS = translatable("Line {number} of {file} is not an http:// or https:// address.")
_HAS_LOGIN = translatable("Line {number} of {file} has a login. Add that address as a source of its own.")
_TOO_MANY_SEEDS = translatable("{file} has more than {limit:,} addresses. Make several sources of it.")
_HAS_NESTED_SET = translatable('The --url-filter rule "{rule}" has a set inside a set. Spell it as one set.')
_TOO_MANY_REPEATS = translatable('The --url-filter rule "{rule}" asks for more than {limit:,} repeats.')
_MALFORMED = translatable('The --url-filter rule "{rule}" cannot be understood: {cause}.')


def numbered(lines: Sequence[str]) -> list[tuple[int, str]]:
    """Without blank lines and remarks."""
    stripped = enumerate(map(str.strip, lines), 1)
    return [(number, line) for number, line in stripped if line and not line.startswith("#")]


def read_lines(file: Path) -> list[tuple[int, str]]:
    if found := numbered(read_text(file).splitlines()):
        return found
    raise UsageError(msg("{file} is empty, or has only remarks.", file=file))


def read_seeds(file: Path) -> tuple[str, ...]:
    return seeds_in(read_lines(file), file)


def seeds_in(lines: Sequence[tuple[int, str]], file: object) -> tuple[str, ...]:
    """What follows an address after a tab is metadata for Nutch, and what follows ` #` a remark."""
    seeds: dict[str, None] = {}
    for number, line in lines:
        typed = _AFTER_THE_ADDRESS.split(line, 1)[0].strip().strip('",; ')
        url = resolve(typed, typed)
        if not url or not url.startswith(("http:", "https:")):
            raise UsageError(msg(_NO_ADDRESS, number=number, file=file))
        if without_credentials(typed) != typed:
            raise UsageError(msg(_HAS_LOGIN, number=number, file=file))
        seeds[url] = None
        if len(seeds) > MAX_SEEDS:
            raise UsageError(msg(_TOO_MANY_SEEDS, file=file, limit=MAX_SEEDS))
    return tuple(seeds)


class UrlFilter:
    """The first rule that is found in an address decides: `+` takes it, `-` does not. No rule does not."""

    def __init__(self, rules: Sequence[str]) -> None:
        self._rules = [_Rule(rule) for rule in rules]

    def refusal(self, url: str, *, admitted: bool = False) -> Reason | None:
        """A rule that runs out of time keeps a new address out, but not one that was `admitted` before."""
        spellings = {url, readable(url)} if self._rules else set()
        for rule in self._rules:
            try:
                found = rule.is_found_in(spellings)
            except TimeoutError:
                return None if admitted else reasons.SLOW_FILTER(rule=rule.text)
            if found:
                return None if rule.text[0] == "+" else reasons.FILTERED(rule=rule.text)
        return reasons.NO_FILTER_RULE if self._rules else None


class _Rule:
    def __init__(self, text: str) -> None:
        self.text = text
        self._pattern = _compile(text)
        self._credit = _MAX_CREDIT
        self._has_warned = False

    def is_found_in(self, spellings: set[str]) -> bool:
        """Raises TimeoutError."""
        seconds = max(MIN_RULE_SECONDS, MAX_RULE_SECONDS * self._credit / _MAX_CREDIT)
        began = time.thread_time()
        try:
            # Giving the GIL up would cost far more than a search.
            found = any(self._pattern.search(each, concurrent=False, timeout=seconds) for each in spellings)
        except (TimeoutError, MemoryError):
            if not self._has_warned:
                self._has_warned = True
                _log.warning(
                    "The --url-filter rule %s takes too long on some addresses. Those that are new are "
                    "skipped, and those that are indexed stay. Write it without nested repeats.",
                    self.text,
                )
            raise TimeoutError from None
        finally:
            self._credit = max(0.0, self._credit - (time.thread_time() - began))
        self._credit = min(_MAX_CREDIT, self._credit + _CREDIT_FOR_A_DECISION)
        return found


def _compile(rule: str) -> "regex.Pattern[str]":
    import regex  # Every command loads this module; few sources have rules.

    if not rule.startswith(("+", "-")):
        raise UsageError(msg('The --url-filter rule "{rule}" starts with neither + nor -.', rule=rule))
    if _NESTED_SET.search(re.sub(r"\\.", "_", rule)):
        raise UsageError(msg(_HAS_NESTED_SET, rule=rule))
    try:
        if _copies_in(rule[1:]) > MAX_REPEATS:
            raise UsageError(msg(_TOO_MANY_REPEATS, rule=rule, limit=MAX_REPEATS))
        return regex.compile("".join(_FLAG.findall(rule)) + _FLAG.sub("", rule[1:]))
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise UsageError(msg(_MALFORMED, rule=rule, cause=error)) from None


def _copies_in(expression: str) -> int:
    """About how many parts are added when each repeat is written out to its least count."""
    groups, last, copies = [0], 0, 0
    for token in _TOKEN.finditer(expression):
        if token[0] == "(":
            groups.append(0)
        elif token[0] == ")" and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        elif token[1] or (token[0] == "+" and last > 1):
            added = last * int(token[1] or 1)
            groups[-1] += added
            copies += added
            last = 0
        else:
            last = 1
            groups[-1] += 1
    return copies
