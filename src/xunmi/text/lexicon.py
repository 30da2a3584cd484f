"""What, besides jieba's own dictionary, decides how documents and queries are cut. It is quick to load."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from xunmi.plugins import Plugins


class Lexicon(Struct, frozen=True, cache_hash=True):
    words: tuple[str, ...] = ()
    """The administrator's."""
    cut: Callable[[str], list[str] | None] | None = None
    """Another segmenter. Where it gives None, ours cuts."""


PLAIN = Lexicon()


def lexicon_of(words: tuple[str, ...], plugins: Plugins) -> Lexicon:
    return Lexicon(words, partial(_cut, plugins) if plugins.has("xunmi_segment") else None)


def _cut(plugins: Plugins, text: str) -> list[str] | None:
    for pieces in plugins.answers("xunmi_segment", list, text=text):
        if all(isinstance(piece, str) for piece in pieces) and "".join(pieces) == text:
            return [piece for piece in pieces if piece]
    return None
