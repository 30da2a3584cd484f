"""What each character folds to and what kind it is, from `characters.json`."""

import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint32]

# A WORD character joins its neighbours into a word; a RUN character (Han, kana, Hangul, Thai, emoji)
# is matched by itself and in pairs. HARD punctuation always ends a phrase; SOFT only next to a run.
SPACE, WORD, RUN, SOFT, HARD = range(5)
# What the table gives for a character that folds to nothing or to several.
IRREGULAR_MARK = "\uffff"


class _Table(msgspec.Struct):
    source: str
    target: str
    irregular: dict[str, str]
    kinds: list[tuple[int, int]]
    variants: str
    traditional: str
    syllables: frozenset[str]


def to_codes(text: str) -> Codes:
    """numpy's own strings are such arrays, and it converts them three times quicker than a codec."""
    return np.array([text]).view(np.uint32)[: len(text)]


def to_text(codes: Codes) -> str:
    """Without any NULs at its end."""
    text: str = codes.view(f"U{len(codes)}").item() if len(codes) else ""
    return text


def which_have(flags: NDArray[np.bool_], texts: Sequence[str]) -> list[bool]:
    """Of each text, whether it has a flagged character. Far quicker for all at once than one by one."""
    flagged = np.flatnonzero(flags.take(to_codes("".join(texts))))
    before = flagged.searchsorted(list(accumulate(map(len, texts), initial=0)))
    having: list[bool] = (before[:-1] < before[1:]).tolist()
    return having


def _flags(characters: str) -> NDArray[np.bool_]:
    flags = np.zeros(len(KINDS), np.bool_)
    flags[to_codes(characters)] = True
    return flags


def _run_class() -> str:
    ranges, start = [], 0
    for kind, count in _table.kinds:
        if kind == RUN:
            ranges.append(f"{chr(start)}-{chr(start + count - 1)}")
        start += count
    return "".join(ranges)


_table = msgspec.json.decode(Path(__file__).with_name("characters.json").read_bytes(), type=_Table)

KINDS = np.repeat(np.array([kind for kind, _ in _table.kinds], np.uint8), [n for _, n in _table.kinds])
KIND_BYTES = KINDS.tobytes()
IRREGULAR = _table.irregular
FOLDS = np.arange(len(KINDS), dtype=np.uint32)
FOLDS[0xD800:0xE000] = ord(" ")
FOLDS[to_codes(_table.source)] = to_codes(_table.target)
FOLDS[to_codes("".join(IRREGULAR))] = ord(IRREGULAR_MARK)

# Han characters that fold to another one of their class, such as 圖 (图) and 乾 (干).
IS_VARIANT = _flags(_table.variants)
IS_TRADITIONAL = _flags(_table.traditional)
TRADITIONAL = frozenset(_table.traditional)
VARIED = frozenset(to_text(FOLDS[to_codes(_table.variants)]))
SYLLABLES = _table.syllables
RUNS = re.compile(f"[{_run_class()}]+")


def kind_of(character: str) -> int:
    """The kind of a folded character."""
    return KIND_BYTES[ord(character)]
