"""Records from JSON Lines."""

import re
from collections.abc import Iterator
from typing import TextIO

import msgspec

from xunmi.errors import UsageError
from xunmi.model.content import Record

MAX_LINE_LENGTH = 64_000_000
NOT_UTF8 = "it is not valid in the file's encoding. Save the file as UTF-8"
TOO_LONG = f"it is longer than {MAX_LINE_LENGTH:,} characters"

_SKIPPED_AT_ONCE = 1 << 20
_ONE_DOCUMENT = re.compile(r"\s*+(?:\[|\{\s*$)")
_BASIC = {"url", "title", "text", "type", "size", "modified"}
_decode = msgspec.json.Decoder(Record, strict=False).decode

Numbered = tuple[int, Record | str]
"""The number of a line, and its record or why it has none."""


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
                    "The file is one JSON document, not JSON Lines. Put each record on a line of its own, "
                    "as jq -c '.[]' does."
                )
            first = False
            yield number, _record(line)


def _record(line: str) -> Record | str:
    try:
        return _decode(line)
    except UnicodeError:
        return NOT_UTF8
    except RecursionError:
        return "it is nested too deeply"
    except msgspec.ValidationError as error:
        # Another program's file may use the names of an export's further fields for things of its own.
        try:
            fields = msgspec.json.decode(line)
        except (ValueError, RecursionError):
            return str(error)
        if isinstance(fields, dict) and fields.keys() - _BASIC and "audience" not in fields:
            return _record(msgspec.json.encode({key: fields[key] for key in fields.keys() & _BASIC}).decode())
        return str(error)
    except msgspec.DecodeError as error:
        return str(error)
