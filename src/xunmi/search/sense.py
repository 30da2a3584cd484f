"""Whether a query means anything. Nonsense has a vector too, and that is close to something.

The model's own opinion (see `embedding.calibration`) is enough for English. In Chinese it doubts half of all
single words, and believes a third of all random characters, so the dictionary has a say too.
"""

import re
from itertools import starmap

from xunmi.text.lexicon import Lexicon
from xunmi.text.segmenting import tag_by_dictionary

# An opinion this much below 0 still gets the benefit of the doubt.
_DOUBT = 0.15
_HAN = re.compile("[\u3400-\u9fff]+")
_KANA_OR_HANGUL = re.compile("[\u3040-\u30ff\uac00-\ud7af]")
_OTHER_WORD = re.compile(r"[^\W\d_\u3400-\u9fff]+")
_REPEATED = re.compile(r"(.)\1{2,}")
# The dictionary's tags are unreliable for single characters, so these are listed.
_FUNCTION_CHARACTERS = frozenset(
    "的地得了着过吗呢吧啊呀啦嘛哦噢嗯哈呵么之和与及或而但也就都又还是在把被这那我你他她它们"
)
# Conjunctions, interjections, sounds, prepositions, pronouns and particles.
_FUNCTION_TAGS = tuple("ceopruy")
_NOUN = "n"
# So few characters may well be a word, though the dictionary lacks it: 猫, 微信.
_MAX_UNLISTED = 2


def makes_sense(query: str, opinion: float, lexicon: Lexicon) -> bool:
    """The model's `opinion` is about 1 for a real query, about -1 for nonsense, and 0 if it cannot tell."""
    runs = [] if _KANA_OR_HANGUL.search(query) else _HAN.findall(query)
    pieces = [piece for run in runs for piece in _REPEATED.sub(" ", run).split()]
    tagged = [each for piece in pieces for each in tag_by_dictionary(piece, lexicon)]
    others = len(_OTHER_WORD.findall(query))
    if runs and not others and all(starmap(_is_function_word, tagged)):
        return False
    in_words = sum(len(word) for word, _ in tagged if word[1:])
    alone = [tag for word, tag in tagged if not word[1:] and not _is_function_word(word, tag)]
    if not in_words and sum(map(len, runs)) <= _MAX_UNLISTED:
        return opinion >= -_DOUBT or (alone == [_NOUN] and not others)
    return opinion + (in_words - len(alone)) / max(1, in_words + len(alone) + 2 * others) >= -_DOUBT


def _is_function_word(word: str, tag: str) -> bool:
    return _FUNCTION_CHARACTERS.issuperset(word) or (len(word) > 1 and tag.startswith(_FUNCTION_TAGS))
