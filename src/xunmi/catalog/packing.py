"""Values as the JSON that a column of text holds. A message is stored so that it can still be translated."""

import json
from typing import TypeVar

import msgspec

from xunmi.messages import Message, known

_T = TypeVar("_T")


def pack(value: object) -> str:
    """A message must be in a field of the type `Message`. One in a `str` needs `pack_message`."""
    return msgspec.json.encode(value, enc_hook=pack_message).decode()


def unpack(packed: str, type: type[_T]) -> _T:
    return msgspec.json.decode(packed, type=type, dec_hook=_as_message)


def _as_message(_: type, packed: str) -> Message:
    return known(unpack_message(packed))


def pack_message(text: str) -> str:
    """With its template and its arguments."""
    return json.dumps(_taken_apart(text))


def unpack_message(packed: str) -> str:
    """Format 2 stored plain English, which is given back as it is."""
    try:
        return text if isinstance(text := json.loads(packed, object_hook=_put_together), str) else packed
    except (ValueError, KeyError):
        return packed


def _taken_apart(value: object) -> object:
    if isinstance(value, Message):
        return {"": value.template} | {name: _taken_apart(each) for name, each in value.arguments.items()}
    return value if isinstance(value, int | float) else str(value)


def _put_together(fields: dict[str, object]) -> Message:
    return Message(str(fields.pop("")), fields)
