"""Printing, in the language of the user's locale.

Crawled text may hold escape sequences, which must never reach a terminal.
"""

import os
import re
import sys
import unicodedata
from collections.abc import Sequence

from xunmi.messages import LANGUAGES, Message, encode_json, translate

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
_WINDOWS_CHINESE, _WINDOWS_LANGUAGE_BITS = 0x04, 0x3FF


def language() -> str:
    """The first variable that is set decides, as for gettext. It may list several locales."""
    wishes = next(filter(None, map(os.environ.get, _LOCALE_VARIABLES)), None) or _system_language()
    names = ("en" if wish == "C" else re.split(r"[-_.@]", wish)[0] for wish in wishes.split(":"))
    chosen = next((name for name in names if name in LANGUAGES), "en")
    # English is of more use than question marks.
    return chosen if "中".encode(getattr(sys.stdout, "encoding", None) or "utf-8", "ignore") else "en"


def _system_language() -> str:
    if sys.platform == "win32":
        import ctypes

        if ctypes.windll.kernel32.GetUserDefaultUILanguage() & _WINDOWS_LANGUAGE_BITS == _WINDOWS_CHINESE:
            return "zh"
    return "en"


def localized(text: str) -> str:
    return translate(text, language()) if isinstance(text, Message) else text


def harmless(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def say(line: str = "") -> None:
    sys.stdout.write(harmless(localized(line)) + "\n")


def warn(line: str) -> None:
    sys.stdout.flush()
    sys.stderr.write(harmless(localized(line)) + "\n")


def indented(text: str, columns: int = 2) -> str:
    return " " * columns + localized(text)


def say_json(value: object) -> None:
    """Always in UTF-8, whatever the terminal's encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(encode_json(value) + b"\n")


def say_result(json: bool, value: object, *lines: str) -> None:
    """What a command has done: the value for programs, or else the lines for people."""
    if json:
        say_json(value)
    else:
        for line in lines:
            say(line)


def say_table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    """The last column is never padded. `right` numbers those that are set flush right."""
    rows = [[localized(cell) for cell in row] for row in rows]
    widths = [max(map(width_of, column)) for column in list(zip(*rows, strict=True))[:-1]]
    for row in rows:
        padding = [" " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=False)]
        cells = [pad + row[at] if at in right else row[at] + pad for at, pad in enumerate(padding)]
        say("  ".join([*cells, row[-1]]).rstrip())


def width_of(text: str) -> int:
    """In the columns of a terminal."""
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
