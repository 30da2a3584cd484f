"""The order in which people expect names: Chinese by pinyin, case aside, and numbers by their value."""

import re
from functools import lru_cache

from xunmi.text.pinyin import romanize

_NUMBER = re.compile(r"([0-9]+)")


def sort_key(name: str) -> str:
    if len(pieces := _NUMBER.split(romanize(name).casefold())) == 1:
        return pieces[0]
    pieces[1::2] = map(_by_length, pieces[1::2])
    return "".join(pieces)


@lru_cache(maxsize=4096)
def _by_length(number: str) -> str:
    """Puts 9 before 10."""
    digits = number.lstrip("0")
    return str(min(len(digits), 9)) + digits
