"""The stream of terms on which phrases are matched. Each term takes one position.

    第3章，维生素C of the    becomes    第 3 章 | 维 维生 生素 素 c of of+the the

A run of Han characters gives its first character, its pairs and its last character, so any piece
of it, also one that goes on into a number or a Latin word, is a sequence of neighbouring terms.
Punctuation leaves a gap (`|`), except for commas, hyphens and the like between two Latin words.
Two very frequent words in a row get a term for the group between them, which is far rarer than
either. Gaps and groups are spelled in ASCII, which keeps English on Python's quickest paths.
"""

from functools import lru_cache
from itertools import count
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from xunmi.text.batch import BLANK, Batch, Cells, Mask, Offsets, blanked, edges
from xunmi.text.characters import HARD, RUN, SOFT, WORD, Codes, kind_of, to_codes

GAP = "|"
# `+` and `#` after a letter are terms, as in C++ and C#; so is a point between digits.
SIGNS = "+#"
FREQUENT = (
    *("a", "an", "and", "are", "as", "at", "be", "by", "com", "for", "from", "has", "http", "i", "if"),
    *("in", "is", "it", "not", "of", "on", "or", "that", "the", "this", "to", "was", "who", "with", "www"),
)
_MAX_FREQUENT_LENGTH = 4
# A group is the marks of its two words. No other term has any of these.
_MARKS = ascii_uppercase + "!$%&"
# A short word's letters are the bytes of one number. No two frequent words share its remainder.
_KEYS = [int.from_bytes(word.encode(), "little") for word in FREQUENT]
_SLOTS = next(size for size in count(len(_KEYS)) if len({key % size for key in _KEYS}) == len(_KEYS))
_FREQUENT_KEYS, _FREQUENT_MARKS = np.zeros((2, _SLOTS), np.uint32)
_FREQUENT_KEYS[[key % _SLOTS for key in _KEYS]] = _KEYS
_FREQUENT_MARKS[[key % _SLOTS for key in _KEYS]] = to_codes(_MARKS)
_BYTES_OF_A_WORD = np.array([(1 << 8 * length) - 1 for length in range(_MAX_FREQUENT_LENGTH + 1)], np.uint32)
# The cells that one character of the text becomes.
_PLAIN, _GROUP, _OPENING = 3, 4, 5

Phrase = tuple[tuple[int, str], ...]


def streams(batch: Batch) -> list[str]:
    """Each text as its terms, with blanks between them."""
    codes, run = batch.codes, batch.run
    signs = _signs(batch.narrow, batch.word)
    token = batch.word | run
    token[signs] = True

    # Whatever is not copied as it stands is widened to several cells: blanks and up to two characters.
    gaps, groups, marks = _separators(batch, token)
    opens = np.flatnonzero(~run[:-2] & run[1:-1] & run[2:]) + 1
    widths = 1 + 2 * run.view(np.uint8)
    widths[signs] = widths[gaps] = _PLAIN
    widths[groups], widths[opens] = _GROUP, _OPENING
    wide = np.flatnonzero(widths > 1)
    its_widths = widths.take(wide)
    ends = wide + np.cumsum(its_widths - 1, dtype=np.intp)
    out = _widened(batch, widths, ends, its_widths)
    out[ends - 1] = blanked(codes.take(wide), token.take(wide), ord(GAP))
    group_ends = ends.compress(its_widths == _GROUP)
    out[group_ends - 2], out[group_ends - 1] = marks
    if len(opens):
        out[ends] = blanked(codes[1:].take(wide), run.take(wide) & run[1:].take(wide))
        out[ends.compress(its_widths == _OPENING) - 3] = codes.take(opens)
    return batch.texts(out)


def _widened(batch: Batch, widths: NDArray[np.uint8], ends: Offsets, its_widths: NDArray[np.uint8]) -> Cells:
    """The words, with as many blanks for each wide character as it has cells."""
    cells = batch.words_alone
    if batch.has_runs:
        return np.repeat(cells, widths)
    # Where few are wide, copying the stretches between them is twice as quick.
    copied = np.ones(len(cells) + int(its_widths.sum()) - len(ends), np.bool_)
    copied[ends] = copied[ends - 1] = copied[ends.compress(its_widths == _GROUP) - 2] = False
    out = np.full(len(copied), BLANK, cells.dtype)
    out[copied] = cells
    return out


def _signs(codes: NDArray[np.uint8], word: Mask) -> Offsets:
    found = np.flatnonzero((codes == ord("+")) | (codes == ord("#")))
    letter = found - 1 - (codes[found - 1] == ord("+"))
    dots = np.flatnonzero(codes == ord("."))
    in_a_number = (codes[dots - 1] - ord("0") < 10) & (codes[dots + 1] - ord("0") < 10)
    return np.concatenate([found[word[letter] & (codes[letter] > ord("9"))], dots[in_a_number]])


def _separators(batch: Batch, token: Mask) -> tuple[Offsets, Offsets, Codes]:
    """Where gaps stand between two tokens, where groups do, and the groups' two rows of marks."""
    bounds = edges(token)
    after, before = bounds[1:-1:2], bounds[2::2]  # Of each stretch between tokens, its start and its end.
    if not len(before):
        return before, before, np.empty((2, 0), np.uint32)
    narrow = batch.narrow
    this, following = narrow[:-1], narrow[1:]
    stops = (this == ord(".")) & (following <= BLANK) | (this == ord("\n")) & (following == ord("\n"))
    strength = batch.kinds * ~token + batch.ends * np.uint8(HARD + 1)
    np.maximum(strength[:-1], stops * np.uint8(HARD), out=strength[:-1])
    # Most are one character, so only the rest of longer ones needs a second look.
    strongest = strength.take(after)
    later = np.flatnonzero((strength[1:] > 0) & ~token[:-1]) + 1
    later = later[(later > after[0]) & (later < before[-1])]
    np.maximum.at(strongest, np.searchsorted(after, later) - 1, strength.take(later))
    gap = (strongest == HARD) | (strongest == SOFT) & (batch.run.take(after - 1) | batch.run.take(before))

    left, right, marks = _frequent_pairs(narrow, batch.word_edges)
    places = np.minimum(np.searchsorted(after, left), len(after) - 1)
    joined = (after[places] == left) & (before[places] == right) & (strongest[places] < HARD)
    return after.compress(gap), left[joined], marks[:, joined]


def _frequent_pairs(narrow: NDArray[np.uint8], edges: Offsets) -> tuple[Offsets, Offsets, Codes]:
    """Of two frequent words with no other between them: where one ends, the next starts, and their marks."""
    starts, ends = edges[0::2], edges[1::2]
    lengths = ends - starts
    short = lengths <= _MAX_FREQUENT_LENGTH
    firsts = np.flatnonzero(short[:-1] & short[1:])
    both = np.stack([firsts, firsts + 1])
    fours: Codes = np.ndarray(len(narrow) - 3, "<u4", narrow, strides=(1,))
    keys = fours[starts[both]] & _BYTES_OF_A_WORD[lengths[both]]
    slots = keys % _SLOTS
    frequent = np.flatnonzero((_FREQUENT_KEYS.take(slots) == keys).all(axis=0))
    return ends[firsts[frequent]], starts[firsts[frequent] + 1], _FREQUENT_MARKS.take(slots[:, frequent])


def is_group(term: str) -> bool:
    return term[0] in _MARKS


def spell(term: str) -> str:
    """A term as people read it."""
    return "+".join(FREQUENT[_MARKS.index(mark)] for mark in term) if is_group(term) else term


@lru_cache(maxsize=4096)
def phrase(folded: str) -> Phrase:
    """The terms, with their relative positions, that a text holds wherever `folded` occurs in it."""
    kinds = set(map(kind_of, folded))
    # Most words of a query are one run or one word, and need no arrays.
    if kinds == {RUN} and len(folded) > 1:
        return tuple((at, folded[at : at + 2]) for at in range(len(folded) - 1))
    if kinds in ({RUN}, {WORD}):
        return ((0, folded),)
    terms = streams(Batch([folded]))[0].split()
    unneeded = {at + side for at, term in enumerate(terms) if is_group(term) for side in (-1, 1)}
    # A run at either end may go on in the text, and then has no lone character there.
    for edge, inner in ((0, 1), (len(terms) - 1, -2)):
        if len(terms) > 1 and len(terms[inner]) == 2 and kind_of(terms[inner][0]) == RUN:
            unneeded.add(edge)
    return tuple((at, term) for at, term in enumerate(terms) if at not in unneeded)
