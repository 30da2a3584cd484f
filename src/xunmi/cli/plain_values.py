"""Spares a command the loading of pydantic, with which typer converts and checks each value.

That takes 60 ms, and most values need neither. Whatever is not plainly right still goes to typer, which
words the complaint.
"""

import os
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from typer._coercion import build_runtime_param
from typer.core import _TyperParameter

# Python refuses to convert a very long number.
_MAX_DIGITS = 20


class _PlainValues:
    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        kind = param.type_descriptor.validation_annotation
        if value is None or type(value) is kind or (get_origin(kind) is Literal and value in get_args(kind)):
            return value
        if kind == list[str] and isinstance(value, list | tuple):
            return list(value)
        if kind is int and value.isascii() and value.isdecimal() and len(value) < _MAX_DIGITS:
            return int(value)
        if kind is Path and (os.access(value, os.R_OK) or not os.path.exists(value)):
            return Path(value)
        return build_runtime_param(param.type_descriptor).coerce(value, param, ctx)


def take_plain_values() -> None:
    """From now on, no parameter can rely on typer's `min`, `max`, `exists` or `parser`."""
    _TyperParameter.get_runtime_param = lambda self: _PlainValues()  # type: ignore[method-assign, assignment, return-value]
