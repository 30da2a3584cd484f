"""Which pinned answers a query calls for.

A query triggers a pin if it has all the words of one of the pin's alternatives, in any order and among any
others. So `图书馆 开放时间` is triggered by `开放时间 圖書館` and by `图书馆周末开放时间`, but not by
`图书馆 -开放时间` or by `图书馆 OR 开放时间`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, groupby, islice, product

from msgspec import Struct

from xunmi.errors import QueryError
from xunmi.model.pins import Pin
from xunmi.search.syntax import And, Node, Or, Quoted, Words, parse
from xunmi.text.characters import RUNS
from xunmi.text.folding import fold
from xunmi.text.lexicon import Lexicon
from xunmi.text.segmenting import segment
from xunmi.text.unigrams import stem

# Each OR in brackets doubles the number of a query's branches.
_MAX_BRANCHES = 64
# As in the search, c++ and c# are not c.
_WORD = re.compile(r"[^\W_]+(?:(?<=[a-z])[+#]{1,2}(?!\w))?")


class Branch(Struct, frozen=True):
    """One way to satisfy a query, with no OR left in it."""

    text: str
    """The words that it asks for."""
    conditions: list[Node]
    """Its filters, patterns and exclusions."""


def branches(query: str, *, exact: bool = False) -> list[Branch]:
    """Empty for a query that is wrong."""
    try:
        tree = parse(query, exact=exact)
    except QueryError:
        return []
    return [
        Branch(
            " ".join(node.text for node in nodes if isinstance(node, Words | Quoted)),
            [node for node in nodes if not isinstance(node, Words | Quoted)],
        )
        for nodes in (_conjunctions(tree) if tree else ())
    ]


def _conjunctions(node: Node) -> list[list[Node]]:
    ways: Iterable[Iterable[Node]] = [[node]]
    if isinstance(node, Or):
        ways = chain.from_iterable(map(_conjunctions, node.operands))
    elif isinstance(node, And):
        ways = map(chain.from_iterable, product(*map(_conjunctions, node.operands)))
    return [list(way) for way in islice(ways, _MAX_BRANCHES)]


class Terms:
    """A text as it is compared: its folded runs of Han characters, and its other words."""

    def __init__(self, text: str, lexicon: Lexicon) -> None:
        folded, self._lexicon = fold(text), lexicon
        self.runs: list[str] = RUNS.findall(folded)
        self.words: list[str] = _WORD.findall(RUNS.sub(" ", folded))
        self.stems = set(map(stem, self.words))
        self.characters = "".join(sorted("".join(self.runs + self.words)))

    @cached_property
    def _cuts(self) -> list[list[str]]:
        return [segment(run, self._lexicon) for run in self.runs]

    @cached_property
    def _han_words(self) -> list[str]:
        """Single characters in a row are most often a word that the segmenter does not know."""
        words: list[str] = []
        for cut in self._cuts:
            for is_single, group in groupby(cut, lambda piece: len(piece) == 1):
                pieces = list(group)
                words += ["".join(pieces)] if is_single else pieces
        return words

    def has_all_of(self, other: "Terms") -> bool:
        return self._is_rearranged(other) or (
            self.stems >= other.stems and all(map(self._has, other._han_words))
        )

    def _is_rearranged(self, other: "Terms") -> bool:
        """Whether it is the same text with other blanks, as `wi fi` is for `wifi`."""
        whole = "".join(other.runs + other.words)
        return self.characters == other.characters and all(each in whole for each in self.runs + self.words)

    def _has(self, word: str) -> bool:
        """It must start or end where a word does, so 学校历史 does not have 校历."""
        if not any(word in run for run in self.runs):
            return False
        for run, cut in zip(self.runs, self._cuts, strict=True):
            edges = accumulate(map(len, cut), initial=0)
            if any(run.startswith(word, edge) or run.endswith(word, 0, edge) for edge in edges):
                return True
        return False


class Triggers:
    """The words of all pins, arranged so that a query is compared with few of them."""

    def __init__(self, pins: Sequence[Pin], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._by_term: dict[str, list[tuple[int, Terms]]] = defaultdict(list)
        for pin in pins:
            for terms in (Terms(text, lexicon) for text in pin.words):
                needed = max("".join(terms.runs) or terms.stems, default="")
                for key in {needed, terms.characters}:
                    self._by_term[key].append((pin.id, terms))

    def matching(self, query: str, *, exact: bool) -> list[tuple[int, Branch]]:
        """The ids of pins, each with a branch that triggers it. Those with the most words come first."""
        if not self._by_term:
            return []
        found = sorted(self._found(query, exact), key=lambda each: each[:2])
        return [(id, branch) for _, id, branch in found]

    def _found(self, query: str, exact: bool) -> Iterator[tuple[int, int, Branch]]:
        for branch in branches(query, exact=exact):
            asked = Terms(branch.text, self._lexicon)
            for key in self._by_term.keys() & {*"".join(asked.runs), *asked.stems, asked.characters}:
                for id, terms in self._by_term[key]:
                    if key and asked.has_all_of(terms):
                        yield -len(terms.characters), id, branch
