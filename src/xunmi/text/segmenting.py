"""Cutting Chinese into words, with jieba's dictionary and the administrator's."""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from xunmi.text.characters import IS_TRADITIONAL, TRADITIONAL, to_codes
from xunmi.text.lexicon import PLAIN, Lexicon

if TYPE_CHECKING:
    from rjieba import Jieba

# Far above any word's count in jieba's dictionary, so the administrator's word is never cut.
_OWN_WORD_COUNT = 10_000_000
# The characters on each side that decide where the words around a match begin and end.
_CONTEXT = 8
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


def tag_by_dictionary(text: str, lexicon: Lexicon = PLAIN) -> list[tuple[str, str]]:
    """The words in Simplified characters, each with jieba's tag for its part of speech."""
    return _jieba(lexicon.words).tag(simplify(text), False)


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


@lru_cache(maxsize=20_000)
def _is_word(pair: str) -> bool:
    return len(pair) == 2 and len(segment_by_dictionary(pair)) == 1


def straddles_words(text: str, start: int, end: int, lexicon: Lexicon = PLAIN) -> bool:
    """Whether `text[start:end]` is there by chance, as 和服 is in 产品和服务 and 华人 in 中华人民共和国."""
    before, after = _is_word(text[start - 1 : start + 1]), _is_word(text[end - 1 : end + 1])
    if not (before or after or lexicon.words or lexicon.cut):
        return False  # The usual case, which needs no segmenter.
    first = max(0, start - _CONTEXT)
    cuts = list(accumulate(map(len, segment(text[first : end + _CONTEXT], lexicon)), initial=first))
    if start in cuts and end in cuts:
        return False
    return any(start < cut < end for cut in cuts) or (before and after and not {start, end} & {*cuts})
