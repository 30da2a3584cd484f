"""Text for people, kept as data until a front puts it into the reader's language.

    raise NotFound(msg('There is no user "{name}".', name=name))

`msg` gives a `Message`: the English sentence, which also remembers its template and its arguments. The
template is its id for gettext. An argument may itself be a message, so never join messages with `+` or in an
f-string: that leaves only the English.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, reduce
from pathlib import Path
from typing import Any, Self

LANGUAGES = ("en", "zh")
CATALOGS = Path(__file__).with_name("locale")

_PO_STRINGS = r'((?:".*"\n)+)'
_PO_ENTRY = rf"(?m)^msgid {_PO_STRINGS}(?:msgid_plural {_PO_STRINGS})?msgstr(?:\[0\])? {_PO_STRINGS}"


class Message(str):
    template: str
    arguments: dict[str, object]

    def __new__(cls, template: str, arguments: dict[str, object]) -> Self:
        message = super().__new__(cls, template.format_map(arguments))
        message.template = template
        # An exception would keep its frames alive, and may not survive pickling.
        message.arguments = {
            name: message_of(value) if isinstance(value, BaseException) else value
            for name, value in arguments.items()
        }
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.template, self.arguments)


@dataclass(frozen=True)
class Advice:
    """What would help. `model.advice` has the words of each code, for a terminal and for a page."""

    code: str
    arguments: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Wording:
    """The templates of one code of advice, which are filled in with the advice's arguments."""

    terminal: str
    """A sentence, usually with a command. The arguments are quoted for a shell."""
    page: str = ""
    """Never a command. It is empty where nothing can be done on a page."""
    link: str = ""
    """Where `page` leads, from the top of the site: `admin/edit?name={name}`."""
    action: str = ""
    """Makes `page` a button, which posts this as the field `do` to `link`."""


def msg(template: str, /, **arguments: object) -> Message:
    return Message(template, arguments)


def plural(count: int, one: str, many: str, /, **arguments: object) -> Message:
    """The templates may use `{count}`. In a catalog they are one entry's `msgid` and `msgid_plural`."""
    return Message(one if count == 1 else many, {"count": count, **arguments})


def translatable(template: str) -> str:
    """Marks a template that is filled in later, so that the tests ask for its translation."""
    return template


def known(text: object) -> Message:
    """A fixed text that is only known at run time, such as a state or the system's words for an error.

    It is translated if a catalog has it.
    """
    if isinstance(text, Message):
        return text
    return Message(str(text).replace("{", "{{").replace("}", "}}"), {})


def message_of(error: BaseException) -> str:
    """The message of any exception that was raised with one, which `str()` would flatten to English."""
    return error.args[0] if error.args == (str(error),) else str(error)


def sentences(*parts: str) -> str:
    """Joins those that are not empty. Chinese puts no space between them."""
    present = [part for part in parts if part] or [""]
    return reduce(lambda first, second: msg("{first} {second}", first=first, second=second), present)


def labelled(name: object, text: str) -> Message:
    return msg("{name}: {text}", name=name, text=text)


def listed(items: Iterable[str]) -> str:
    """Joins a few items with the commas of the reader's language."""
    return reduce(
        lambda first, second: msg("{first}, {second}", first=first, second=second), [*items] or [""]
    )


def translate(text: object, language: str, reword: Callable[[str], str] = str) -> str:
    """What is no message, such as a server's own words, stays as it is, except for a system's usual errors.

    `reword` may change each translated template before it is filled in.
    """
    if not isinstance(text, Message):
        return str(text)
    arguments = dict(text.arguments)
    for name, value in arguments.items():
        if name in _quoted(text.template) and (usual := _usual_cause(value, language)):
            arguments[name] = usual
        elif isinstance(value, Message):
            arguments[name] = translate(value, language, reword)
    return reword(gettext(text.template, language)).format_map(arguments)


def _quoted(template: str) -> tuple[str, ...]:
    """The arguments that may hold the words of a system or a library."""
    return (
        ("text",) if template == "{text}" else ("words",) if "({words})" in template else ("cause", "error")
    )


def _usual_cause(words: object, language: str) -> str | None:
    if language == "en" or (isinstance(words, Message) and words.template in translations(language)):
        return None
    from xunmi.model.causes import usual_cause

    return (template := usual_cause(str(words))) and gettext(template, language)


def gettext(template: str, language: str) -> str:
    return template if language == "en" else translations(language).get(template, template)


@cache
def translations(language: str) -> dict[str, str]:
    """All the catalogs in `locale/LANGUAGE`, which stand in for one another.

    They are read here because loading Babel and parsing them with it would double the time of a command.
    Only the first plural form is read, which is all that Chinese has.
    """
    import json

    found = {}
    for path in sorted((CATALOGS / language).glob("*.po")):
        for entry in re.findall(_PO_ENTRY, path.read_text(encoding="utf-8") + "\n"):
            *templates, translation = ("".join(map(json.loads, each.split("\n")[:-1])) for each in entry)
            found.update({template: translation for template in templates if template and translation})
    return found


def encode_json(value: object) -> bytes:
    """A message is written as its English text, which msgspec would refuse as a subclass of `str`."""
    import msgspec

    return msgspec.json.encode(value, enc_hook=_english)


def _english(value: object) -> str:
    if not isinstance(value, Message):
        raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
    return str(value)
