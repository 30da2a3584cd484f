"""Cutting Chinese into words, with jieba's dictionary and the administrator's."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from xunmi.text.batch import END, Batch, squeezed
from xunmi.text.characters import FOLDS, IS_TRADITIONAL, KINDS, RUN, RUNS, TRADITIONAL, to_codes, which_have
from xunmi.text.lexicon import PLAIN, Lexicon

if TYPE_CHECKING:
    from rjieba import Jieba

# Far above any word's count in jieba's dictionary, so the administrator's word is never cut.
_OWN_WORD_COUNT = 10_000_000
# Below this share of Han, picking the runs out first is quicker than segmenting everything.
_SPARSE_BYTES_PER_CHARACTER = 1.7
# Up to this many characters, Python looks through a text sooner than numpy starts.
_FEW = 60


@cache
def _converter() -> Callable[[str], str]:
    import opencc

    # Unlike t2s, this also knows Taiwan's 著 for 着.
    convert: Callable[[str], str] = opencc.OpenCC("tw2s").convert
    return convert


def simplify(text: str) -> str:
    """Traditional text in Simplified characters, by context, character for character."""
    if TRADITIONAL.isdisjoint(text) if len(text) < _FEW else not IS_TRADITIONAL.take(to_codes(text)).any():
        return text
    converted = _converter()(text)
    return converted if len(converted) == len(text) else text


@lru_cache(maxsize=2)
def _jieba(dictionary: tuple[str, ...]) -> "Jieba":
    import rjieba  # Takes a tenth of a second, which English need not pay.

    if not dictionary:
        return rjieba._DEFAULT_JIEBA
    jieba = rjieba.Jieba()
    for word in dictionary:
        jieba.add_word(simplify(word), _OWN_WORD_COUNT, None)
    return jieba


def segment(text: str, lexicon: Lexicon = PLAIN) -> list[str]:
    """`text` in pieces that join up to it again."""
    simple = simplify(text)
    words = (lexicon.cut and lexicon.cut(simple)) or _jieba(lexicon.words).cut(simple)
    if simple is text:
        return words
    return [text[start:end] for start, end in pairwise(accumulate(map(len, words), initial=0))]


def segment_by_dictionary(text: str) -> list[str]:
    """Unlike `segment`, this leaves what the dictionary lacks in single characters."""
    return _jieba(()).cut(text, False)


@lru_cache(maxsize=8192)
def split_compound(word: str) -> tuple[str, ...]:
    """Into the words of two characters that it is made of, and what is left over: 计算 机 网络."""
    if len(word) < 3:
        return (word,)
    known, parts, at = set(_jieba(()).cut_for_search(simple := simplify(word))), [], 0
    while at < len(word):
        length = 2 if simple[at : at + 2] in known else 1
        parts.append(word[at : at + length])
        at += length
    return tuple(parts)


def _dense(text: str) -> str:
    is_sparse = len(text.encode()) < _SPARSE_BYTES_PER_CHARACTER * len(text)
    return " ".join(RUNS.findall(text)) if is_sparse else text.replace(END, " ")


def long_words(texts: Sequence[str], lexicon: Lexicon = PLAIN) -> list[str]:
    """Of each text, folded: its words of two or more Han characters, and those inside longer ones."""
    cut_for_search = _jieba(lexicon.words).cut_for_search
    pieces, texts = [], list(map(_dense, texts))
    for text, is_traditional in zip(texts, which_have(IS_TRADITIONAL, texts), strict=True):
        text = simplify(text) if is_traditional else text
        pieces.append(" ".join((lexicon.cut and lexicon.cut(text)) or cut_for_search(text)))
    batch = Batch(pieces)
    run = KINDS.take(folded := FOLDS.take(batch.codes) * ~batch.ends) == RUN
    kept = batch.ends.copy()
    paired = run[:-1] & run[1:]
    kept[:-1] |= paired
    kept[1:] |= paired
    return batch.texts(squeezed(folded, kept))
