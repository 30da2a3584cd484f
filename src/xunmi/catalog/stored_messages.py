"""Messages as the catalog keeps them: as JSON that holds the template and the arguments."""

import json

from xunmi.messages import Message


def pack_message(text: str) -> str:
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
