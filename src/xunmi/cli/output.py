"""Printing. Crawled text may hold escape sequences, which must never reach a terminal."""

import re
import sys
import unicodedata
from collections.abc import Sequence

from xunmi.messages import encode_json

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def harmless(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def say(line: str = "") -> None:
    sys.stdout.write(harmless(line) + "\n")


def warn(line: str) -> None:
    sys.stdout.flush()
    sys.stderr.write(harmless(line) + "\n")


def say_json(value: object) -> None:
    """Always in UTF-8, whatever the terminal's encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(encode_json(value) + b"\n")


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def say_table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    """The last column is never padded. `right` numbers those that are set flush right."""
    widths = [max(map(_width, column)) for column in list(zip(*rows, strict=True))[:-1]]
    for row in rows:
        padding = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=False)]
        cells = [pad + row[at] if at in right else row[at] + pad for at, pad in enumerate(padding)]
        say("  ".join([*cells, row[-1]]).rstrip())


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
