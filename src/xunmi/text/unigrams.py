"""The bag of a text: its English stems and its single Han characters, without order.

A stem is never longer than its word, so it is written over the word, with blanks for the rest. Words are
looked up a whole batch at a time, in a table of those seen lately, as pairs of numbers.
"""

import threading
from functools import lru_cache

import numpy as np
import Stemmer
from numpy.typing import NDArray

from xunmi.text.batch import BLANK, LAST_BYTE, Batch, Cells, Offsets, edges, narrowed, squeezed
from xunmi.text.characters import RUN, kind_of

# The bytes of two numbers. The few words that do not fit are stemmed one by one.
_WINDOW = 16
_BYTES = f"S{_WINDOW}"
_ONLY_FIRST = np.array([b"\xff" * length for length in range(_WINDOW + 1)] + [b""], _BYTES)
_SLOT_BITS = 16
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93], np.uint64)

_Pairs = NDArray[np.uint64]

_MAX_STEMMED_LENGTH = 40
_stem_word = Stemmer.Stemmer("english", 0).stemWord
_one_at_a_time = threading.Lock()


class _Seen(threading.local):
    def __init__(self) -> None:
        self.rows = np.zeros((1 << _SLOT_BITS, 4), np.uint64)
        """A word, and the bits in which its stem differs."""


_seen = _Seen()


def unigrams(batch: Batch) -> list[str]:
    if not batch.has_runs:
        return batch.texts(_stemmed(batch.words_alone, batch.word_edges))
    singles = batch.codes.compress(batch.run | batch.ends)
    spaced = np.full(2 * len(singles), BLANK, np.uint32)
    spaced[::2] = singles
    words = squeezed(batch.codes, batch.word | batch.ends)
    stems = _stemmed(words, edges(words > BLANK))
    return list(map(str.__add__, batch.texts(stems), batch.texts(spaced)))


def has_runs(unigram: str) -> bool:
    """Whether the text had Han or other run characters, which come last in its bag."""
    return len(unigram) > 1 and kind_of(unigram[-2]) == RUN


def _stemmed(cells: Cells, word_edges: Offsets) -> Cells:
    """`cells` are words with blanks and ENDs between them."""
    starts, ends = word_edges[0::2].copy(), word_edges[1::2]
    lengths = ends - starts
    narrow = narrowed(cells)
    letters = bytearray(words := narrow.tobytes()) + bytes(_WINDOW)
    windows = np.ndarray(len(cells), f"V{_WINDOW}", letters, strides=(1,))
    seen = windows[starts]
    pairs = seen.view(np.uint64)
    pairs ^= _changes(pairs & _ONLY_FIRST.take(lengths, mode="clip").view(np.uint64))
    # A window reaches into the next words, but theirs are written after it.
    windows[starts] = seen
    long = np.flatnonzero(lengths > _WINDOW)
    for start, end in zip(starts.take(long).tolist(), ends.take(long).tolist(), strict=True):
        letters[start:end] = _padded_stem(words[start:end])
    stems = np.frombuffer(letters, np.uint8, len(cells))
    return stems if cells.itemsize == 1 or cells.max() <= LAST_BYTE else cells ^ (stems ^ narrow)


def _changes(words: _Pairs) -> _Pairs:
    first, second = words[0::2], words[1::2]
    slots = second * _MIXERS[0]
    slots += first
    slots *= _MIXERS[1]
    slots >>= np.uint64(64 - _SLOT_BITS)
    rows = _seen.rows.take(slots.view(np.int64), axis=0)
    unseen = np.flatnonzero((rows[:, 0] != first) | (rows[:, 1] != second))
    cells = rows.view(_BYTES)
    new = np.empty((len(unseen), 2), _BYTES)
    new[:, 0] = words.view(_BYTES).take(unseen)
    new[:, 1] = list(map(_padded_stem, new[:, 0].tolist()))
    learnt = new.view(np.uint64)
    learnt[:, 2:] ^= learnt[:, :2]
    _seen.rows[slots.take(unseen)] = rows[unseen] = learnt
    changes: _Pairs = cells[:, 1].copy().view(np.uint64)
    return changes


@lru_cache(maxsize=1 << _SLOT_BITS)
def _padded_stem(word: bytes) -> bytes:
    return stem_of_bytes(word).ljust(len(word))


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
