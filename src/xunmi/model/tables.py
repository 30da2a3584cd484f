"""Tables as spreadsheets save them: with any separator, and perhaps a title and remarks above the header."""

import csv
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple, TextIO

if TYPE_CHECKING:
    from _csv import Reader

LINES_TO_THE_HEADER = 20
_SEPARATORS = ",;\t|"
_MAX_HEADER_LENGTH = 1 << 16


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]

    def rows(self, lines: Iterable[str]) -> "Reader":
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.separator != "\t", strict=True
        )


def find_header(file: TextIO, merit: Callable[[list[str]], int]) -> Header | None:
    """Reads up to the first line whose names have any `merit`, with the separator that gives them most."""
    for number in range(1, LINES_TO_THE_HEADER + 1):
        line = file.readline(_MAX_HEADER_LENGTH)
        readings = [
            Header(number, each, next(csv.reader([line], delimiter=each, skipinitialspace=True), []))
            for each in _SEPARATORS
        ]
        if merit((best := max(readings, key=lambda each: (merit(each.names), len(each.names)))).names):
            return best
    return None
