"""Finds people by a piece of their name in either script, or by its pinyin: `zhangsan`, `zhangs` or `zs`.

Nothing is stored for it. All names are spelled in one pass, character by character, since a name is no word
that a dictionary would know.
"""

import re
from collections.abc import Sequence
from functools import cache

from xunmi.text.folding import fold, fold_texts
from xunmi.text.pinyin import readings

# These are read otherwise in a surname than in most words. Both readings find them.
_READINGS = (
    "曾zeng 单shan 解xie 仇qiu 区ou 查zha 朴piao 乐yue 盖ge 翟zhai 缪miao 覃qin 召shao 折she 种chong 秘bi "
    "繁po 员yun 句gou 尉yu 长zhang 柏bo 卜bu 重chong 宓fu 隗kui 薄bo 谌shen 沈shen 都du"
)
_SURNAMES = {each[0]: each[1:] for each in _READINGS.split()}
_MAX_PINYIN_LENGTH = 40


def matching(sought: str, logins: Sequence[str], names: Sequence[str]) -> list[int]:
    """The places of the people for whom each word is in the login or the name, or spells the name."""
    places = list(range(len(logins)))
    # Lists pad a name of two characters with a space.
    logins, names = fold_texts(logins), [name.replace(" ", "") for name in fold_texts(names)]
    for word in dict.fromkeys(fold(sought).split()):
        found = {at for at in places if word in logins[at] or word in names[at]}
        if re.fullmatch(f"[a-z]{{1,{_MAX_PINYIN_LENGTH}}}", word):
            for texts in (logins, names):
                found.update(_spelled_as(word, {at: texts[at] for at in places if not texts[at].isascii()}))
        places = sorted(found)
    return places


def _spelled_as(letters: str, names: dict[int, str]) -> list[int]:
    """Each syllable may be cut short. People type 吕 as `lv` or `lu`."""
    fits = re.compile("'" + "(?:[a-z]*+')?".join(letters).replace("u", "[uv]")).search
    text = "\n".join(names.values())
    usual = {ord(character): _syllable(character) for character in set(text)}
    spelled = zip(names.items(), text.translate(usual).split("\n"), strict=False)
    return [
        at
        for (at, name), syllables in spelled
        if fits(syllables)
        or (name[0] in _SURNAMES and fits(f"'{_SURNAMES[name[0]]}{name[1:].translate(usual)}"))
    ]


@cache
def _syllable(character: str) -> str:
    return next((f"'{syllables[0]}" for _, syllables in readings(character)), character)
