"""What, besides jieba's own dictionary, decides how Chinese is cut."""

from collections.abc import Callable

from msgspec import Struct


class Lexicon(Struct, frozen=True, cache_hash=True):
    words: tuple[str, ...] = ()
    """The administrator's."""
    cut: Callable[[str], list[str] | None] | None = None
    """Another segmenter. Where it gives None, ours cuts."""


PLAIN = Lexicon()
