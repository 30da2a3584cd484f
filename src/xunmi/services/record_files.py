"""Reads records from JSON Lines, and from CSV as spreadsheets save it."""

import csv
import re
from collections.abc import Iterator
from functools import cache
from typing import Self, TextIO

import msgspec

from xunmi.errors import UsageError
from xunmi.messages import Advice, msg
from xunmi.model.content import Record
from xunmi.model.decoding import find_header
from xunmi.model.units import parse_size

MAX_LINE_LENGTH = 64_000_000
NOT_UTF8 = msg("it is not valid in the file's encoding. Save the file as UTF-8")
TOO_LONG = msg("it is longer than {most:,} characters", most=MAX_LINE_LENGTH)

_SKIPPED_AT_ONCE = 1 << 20
_ONE_DOCUMENT = re.compile(r"\s*+(?:\[|\{\s*$)")
_BASIC = {"url", "title", "text", "type", "size", "modified"}
_decode = msgspec.json.Decoder(Record, strict=False).decode

Numbered = tuple[int, Record | str]
"""The number of a line, and its record or why it has none."""

_COLUMNS = {
    "url": "url 网址 link 链接 address 地址",
    "title": "title 标题 题目 名称",
    "text": "text content body 正文 内容",
    "modified": "modified date 日期 时间 修改时间 发布时间",
    "size": "size 大小",
    "type": "type 类型",
}
_MAX_NAME_LENGTH = 100
_SURROGATE = re.compile("[\ud800-\udfff]")
# How spreadsheets write large numbers.
_EXPONENT = re.compile(r"\d(?:[.,]\d{1,20})?[eE]\+?\d\d?")
_THOUSANDS = re.compile(r"(?<=\d)[,. '\xa0\u202f](?=\d{3}(?:\D|$))")


def next_line(file: TextIO, most: int) -> str | None:
    """Empty at the end of the file. None for a line of more than `most` characters, which is passed over."""
    if len(line := file.readline(most + 1)) <= most:
        return line
    while line and not line.endswith("\n"):
        line = file.readline(_SKIPPED_AT_ONCE)
    return None


def json_records(file: TextIO) -> Iterator[Numbered]:
    number, first = 0, True
    while (line := next_line(file, MAX_LINE_LENGTH)) != "":
        number += 1
        if line is None:
            yield number, TOO_LONG
        elif not line.isspace():
            if first and _ONE_DOCUMENT.match(line):
                raise UsageError(
                    msg(
                        "The file is one JSON document, not JSON Lines. Put each record on a line of its own."
                    ),
                    Advice("split_json"),
                )
            first = False
            yield number, _record(line)


def _record(line: str) -> Record | str:
    try:
        return _decode(line)
    except UnicodeError:
        return NOT_UTF8
    except RecursionError:
        return msg("it is nested too deeply")
    except msgspec.ValidationError as error:
        # Another program's file may use the names of an export's further fields for things of its own.
        try:
            fields = msgspec.json.decode(line)
        except (ValueError, RecursionError):
            return _flaw(error)
        if isinstance(fields, dict) and fields.keys() - _BASIC and "audience" not in fields:
            return _record(msgspec.json.encode({key: fields[key] for key in fields.keys() & _BASIC}).decode())
        return _flaw(error)
    except msgspec.DecodeError as error:
        return _flaw(error)


def _flaw(error: msgspec.DecodeError) -> str:
    """msgspec says it only in English."""
    if not isinstance(error, msgspec.ValidationError):
        byte = re.search(r"\(byte (\d+)\)", str(error))
        return (
            msg("it is not valid JSON at byte {byte}", byte=byte[1]) if byte else msg("its JSON is cut short")
        )
    if field := re.search(r"`\$\.([\w.]+)", str(error)):
        return msg('"{field}" has the wrong kind of value', field=field[1])
    return msg('it is not a JSON object with a "url"')


class _Lines:
    """Feeds the CSV reader, which by itself would take a row of any length."""

    def __init__(self, file: TextIO, number: int) -> None:
        self._file = file
        self.number = number
        self.room = MAX_LINE_LENGTH

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if (line := next_line(self._file, self.room)) == "":
            raise StopIteration
        self.number += 1
        if line is None:
            raise OverflowError
        self.room -= len(line)
        return line


def csv_records(file: TextIO) -> Iterator[Numbered]:
    """Columns that are not known by their names are added to the text."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    if not (header := find_header(file, lambda names: "url" in _fields(names))):
        raise UsageError(msg('The file is neither JSON Lines nor a table with a column named "url".'))
    fields, lines = _fields(header.names), _Lines(file, header.line)
    rows = header.rows(lines)
    url_at = fields.index("url")
    while True:
        number, lines.room = lines.number + 1, MAX_LINE_LENGTH
        try:
            row = next(rows)
        except StopIteration:
            return
        except OverflowError:
            yield number, TOO_LONG
        except csv.Error as error:
            problem = msg(
                "its quotes are wrong ({error}), which spoils it up to line {number}",
                error=error,
                number=lines.number,
            )
            yield number, problem
        else:
            # Files that were joined repeat the header.
            if any(map(str.strip, row)) and _fields(row[url_at : url_at + 1]) != ["url"]:
                yield number, _row_record(fields, row)


def _plain(name: str) -> str:
    from xunmi.text.folding import fold  # It loads numpy, which only tables need here.

    return fold(name[:_MAX_NAME_LENGTH]).strip()


@cache
def _fields_by_name() -> dict[str, str]:
    return {_plain(name): field for field, names in _COLUMNS.items() for name in names.split()}


def _fields(names: list[str]) -> list[str | None]:
    """Of two columns for one field, the one with the plainer name has it: 网址 before 地址."""
    plain = list(map(_plain, names))
    places: dict[str, int] = {}
    for name, field in _fields_by_name().items():
        if name in plain:
            places.setdefault(field, plain.index(name))
    field_at = {at: field for field, at in places.items()}
    return [field_at.get(at) for at in range(len(names))]


def _row_record(fields: list[str | None], row: list[str]) -> Record | str:
    if any(map(str.strip, row[len(fields) :])):
        return msg("it has {count} cells, and the header {columns}", count=len(row), columns=len(fields))
    if any(map(_SURROGATE.search, row)):
        return NOT_UTF8
    cells = list(zip(fields, map(str.strip, row), strict=False))
    named = {field: cell for field, cell in cells if field and cell}
    if not re.search("[/:.]", url := named.get("url", "")):
        return msg('"{url}" is not an address', url=url[:40])
    if (size := _size(typed := named.get("size", ""))) is None and typed:
        return msg('"size" is "{typed}", not a size such as 81234 or 1.5MB', typed=typed[:40])
    return Record(
        url=url,
        title=named.get("title"),
        text="\n\n".join(filter(None, [named.get("text"), *(cell for field, cell in cells if not field)])),
        type=named.get("type"),
        size=size,
        modified=named.get("modified"),
    )


def _size(cell: str) -> int | None:
    if _EXPONENT.fullmatch(cell):
        return round(float(cell.replace(",", ".")))
    return parse_size(cell if cell[-1:].isalpha() else _THOUSANDS.sub("", cell))
