"""A sheet as rows and columns, for a table that is handed in as data and not searched as text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

MAX_COLUMNS, MAX_CELLS = 256, 2_000_000
# Excel keeps 15 digits of a number, and puts zeros in the place of the rest.
_EXACT_BELOW = 1e15
_DECORATED_NUMBER = re.compile(r"[\d,]+(?:\.\d*)?(?:E\+\d+)?")


class RoundedNumber(str):
    """A number that was too long for the spreadsheet to keep all of its digits."""


class TooManyCellsError(ValueError):
    """The table has more than `MAX_CELLS`."""


@lru_cache(maxsize=MAX_COLUMNS)
def column_number(letters: str) -> int:
    """From 0 for A."""
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


class Sheet:
    """Rows and columns are given to it by numbers from 0."""

    def __init__(self, name: str) -> None:
        self.name, self.size = name, 0
        self._rows: dict[int, list[str]] = {}
        self._merged: list[tuple[int, int, int]] = []

    def put(self, row: int, column: int, shown: str, number: float | str | None = None) -> None:
        """A whole `number` keeps the zeros that its format puts before it, but no commas or exponent."""
        if not (shown := shown.strip()) or not 0 <= column < MAX_COLUMNS:
            return
        with suppress(ValueError):
            if number is not None and (value := float(number)).is_integer():
                if not shown.isdecimal() and _DECORATED_NUMBER.fullmatch(shown):
                    shown = str(int(value))
                shown = shown if value < _EXACT_BELOW else RoundedNumber(shown)
        self._set(self._rows.setdefault(row, []), column, shown)

    def _set(self, cells: list[str], column: int, text: str) -> None:
        self.size += max(1, column + 1 - len(cells))
        if self.size > MAX_CELLS:
            raise TooManyCellsError
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text

    def merge(self, first_row: int, last_row: int, column: int) -> None:
        self._merged.append((first_row, last_row, column))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Those that are not empty, with their numbers from 1. A cell that spans several is in each."""
        numbers = sorted(self._rows)
        for first, last, column in self._merged:
            if text := "".join(self._rows.get(first, ())[column : column + 1]):
                for row in numbers[bisect_right(numbers, first) : bisect_right(numbers, last)]:
                    self._set(self._rows[row], column, text)
        return ((row + 1, self._rows[row]) for row in numbers)
