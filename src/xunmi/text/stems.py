"""The stem of an English word."""

import threading
from functools import lru_cache

import Stemmer

_MAX_STEMMED_LENGTH = 40
_stem_word = Stemmer.Stemmer("english", 0).stemWord
_one_at_a_time = threading.Lock()


def stem_of_bytes(word: bytes) -> bytes:
    """Never longer than the word. One with anything but the letters of ASCII is its own stem."""
    if len(word) > _MAX_STEMMED_LENGTH or not word.isalpha():
        return word
    with _one_at_a_time:
        stemmed: bytes = _stem_word(word)
    return stemmed


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    return stem_of_bytes(word.encode()).decode()
