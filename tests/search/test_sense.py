"""What the dictionary adds to a model's opinion of a query."""

import pytest

from xunmi.search.sense import makes_sense
from xunmi.text.lexicon import PLAIN, Lexicon


@pytest.mark.parametrize("query", ["火龙果", "哈密瓜", "試題", "高原 瀑布", "鱼", "孩子的作业怎么办"])
def test_words_make_sense_though_the_model_doubts_them(query):
    assert makes_sense(query, -0.6, PLAIN)


@pytest.mark.parametrize(
    "query", ["的了吗", "因为 所以", "啊啊啊啊", "烫烫烫", "锟斤拷", "手天飞米口", "魑鬻饕"]
)
def test_what_has_no_telling_word_makes_none_though_the_model_believes_it(query):
    assert not makes_sense(query, 0.6, PLAIN)


@pytest.mark.parametrize("query", ["微信", "sick leave", "vpn 的", "休暇の申請", "asdfgh"])
def test_the_model_decides_where_the_dictionary_cannot(query):
    assert makes_sense(query, 0, PLAIN) and not makes_sense(query, -0.5, PLAIN)


def test_the_administrators_words_count():
    assert not makes_sense("犇淼垚", 0, PLAIN)
    assert makes_sense("犇淼垚", 0, Lexicon(("犇淼垚",)))
