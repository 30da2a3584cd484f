"""Text for people, kept as data until a front puts it into the reader's language.

    raise NotFound(msg('There is no user "{name}".', name=name))

`msg` gives a `Message`: the English sentence, which also remembers its template and its arguments. The
template is its id for gettext. An argument may itself be a message, so never join messages with `+` or in an
f-string: that leaves only the English.
"""

import io
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

LANGUAGES = ("en", "zh")


class Message(str):
    template: str
    arguments: dict[str, object]

    def __new__(cls, template: str, arguments: dict[str, object]) -> Self:
        message = super().__new__(cls, template.format_map(arguments))
        message.template, message.arguments = template, arguments
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.template, self.arguments)


class Advice(Struct, frozen=True):
    """What would help. The command line words it as a command, and a page as a link or a button."""

    code: str
    arguments: dict[str, str] = {}


def msg(template: str, /, **arguments: object) -> Message:
    return Message(template, arguments)


def translate(text: object, language: str) -> str:
    """What is no message, such as a server's own words, stays as it is."""
    if not isinstance(text, Message) or language == "en":
        return str(text)
    arguments = {
        name: translate(value, language) if isinstance(value, Message) else value
        for name, value in text.arguments.items()
    }
    return translations(language).gettext(text.template).format_map(arguments)


@cache
def translations(language: str) -> NullTranslations:
    """All the catalogs in `locale/LANGUAGE`, which stand in for one another."""
    combined = NullTranslations()
    for path in sorted((Path(__file__).with_name("locale") / language).glob("*.po")):
        from babel.messages.mofile import write_mo
        from babel.messages.pofile import read_po

        with path.open("rb") as file:
            write_mo(compiled := io.BytesIO(), read_po(file))
        combined.add_fallback(GNUTranslations(io.BytesIO(compiled.getvalue())))
    return combined
