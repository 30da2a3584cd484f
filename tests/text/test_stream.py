from hypothesis import given
from hypothesis import strategies as st

from xunmi.text.batch import Batch
from xunmi.text.folding import fold
from xunmi.text.matchers import Stem
from xunmi.text.pinyin import pinyin_terms, splits
from xunmi.text.stream import spell, streams
from xunmi.text.unigrams import stem, unigrams


def terms(text):
    return " ".join(map(spell, streams(Batch([fold(text)]))[0].split()))


def test_runs_words_gaps_and_groups():
    assert terms("第3章，维生素C of the") == "第 3 章 | 维 维生 生素 素 c of of+the the"
    assert terms("To be, or not. C++ and 1+1") == "to to+be be be+or or or+not not | c + + and 1 1"


@given(st.lists(st.text("北京a1 ,.+\n。", max_size=12), max_size=5))
def test_texts_of_a_batch_do_not_touch_each_other(texts):
    folded = list(map(fold, texts))
    for analyse in (streams, unigrams):
        assert [each.split() for each in analyse(Batch(folded))] == [
            analyse(Batch([one]))[0].split() for one in folded
        ]


@given(st.from_regex(r"[a-z]{1,7}(ing|ed|ies|ly|ility|ational|ness|s|y|ency|izer)?", fullmatch=True))
def test_a_word_is_found_by_its_own_stem(word):
    assert list(Stem(stem(word)).scan(f"- {word} -", 0, 99)) == [(2, 2 + len(word))]


WORDS = st.from_regex(r"[a-z]{0,18}[éøж1]?[a-z]{0,3}(ing|ed|ies|ly|ational|s|y|enci)?", fullmatch=True)


@given(st.lists(st.tuples(WORDS, st.sampled_from([" ", ", ", "京"])), max_size=12))
def test_a_bag_has_the_stems_that_queries_ask_for(pieces):
    text = fold("".join(word + separator for word, separator in pieces))
    expected = [stem(fold(word)) for word, _ in pieces if word] + ["京"] * text.count("京")
    for _ in ("unseen", "seen"):
        assert unigrams(Batch([text]))[0].split() == expected


def test_pinyin_comes_from_words_as_written():
    assert pinyin_terms("乾隆 重慶銀行") == "qian long _ chong qing yin hang _ Q L _ C Q Y H"
    assert pinyin_terms("重庆市 中央银行").startswith("chong qing shi _ zhong yang yin hang _")


def test_letters_split_into_syllables_in_every_way():
    assert splits("xian") == (("xian",), ("xi", "an"))
    assert splits("celue")[0] == ("ce", "lve")
    assert splits("xyz") == ()
