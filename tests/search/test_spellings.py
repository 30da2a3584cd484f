"""One thing that is written in two ways is found by either, and what matched is marked."""

import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.driving import full_hits, library, marks, names
from xunmi.model.numerals import in_words
from xunmi.text.folding import fold
from xunmi.text.numerals import value_of
from xunmi.text.spellings import dates, grouped_numbers

# Each of a group finds all of it.
GROUPS = {
    "standard": ["GB/T 7714", "GB/T7714", "GBT7714", "GBT 7714", "GB_T 7714"],
    "price": ["88.5", "88.50"],
    "large_price": ["1,288.5", "1288.50", "1,288.50", "1288.5"],
    "release": ["3.1"],
    "later_release": ["3.10"],
    "phone": ["iPhone13", "iphone 13", "iPhone-13"],
    "model": ["RTX4090Ti", "RTX 4090 Ti", "rtx4090 ti"],
    "day": [
        *("2026年3月5日", "2026年03月05日", "2026 年 3 月 5 号", "二〇二六年三月五日", "二○二六年三月五日"),
        *("2026-03-05", "2026.3.5", "2026/3/5", "20260305", "March 5, 2026", "5th Mar 2026"),
    ],
    "other_day": ["2026年5月3日", "2026  年  5  月　 3  日", "2026-05-03"],
    "christmas": ["25/12/1999", "12/25/1999", "1999年12月25日"],
    "telephone": ["010-6275 1234", "01062751234", "(010) 6275-1234", "010-62751234", "010–62751234"],
    "mobile": ["138 0013 8000", "13800138000", "138.0013.8000", "+8613800138000", "+86 138-0013-8000"],
    "book": ["978-7-111-21382-6", "9787111213826"],
    "amount": ["128,500.00", "128500", "128,500", "128500.00", "128 500"],
    "year": ["一九七八年", "1978年"],
    "article": ["第一百零三条", "第103条"],
}
TEXTS = {
    f"{key}-{chr(97 + at)}": f"见：{text}。" for key, texts in GROUPS.items() for at, text in enumerate(texts)
}
OTHERS = {
    "padded": "名单：张三丰　王　芳　李四光\n会 议 纪 要",
    "surname": "名单：欧阳　锋　　黄药师",
    "roll": "张三丰\n赵　敏\r\n周  伟\n司马　光\n李四光",
    "rules": "第一节有 3 个条目。" + "别的事情。" * 60 + "第八十八条 附则。" + "别的事情。" * 60 + "88 页",
    "sunny": "太阳 锋 欧",
    "apple": "iOS apps",
    "disk": "disk IO",
    "king": "国王 芳草",
    "ics": "ICS lab",
    "ic": "IC design",
    "radar": "SAR images",
    "virus": "SARS in 2003",
    "leds": "two LEDs",
    "wave": "地震的P波先到",
    "stray": "p 值与波动",
    "movement": "五四運動發生於1919年。",
    "blast": "究竟是哪一年爆發的",
    "dashes": "Tel 021 - 5474 0000",
    "stamp": "saved 2031-07-09T10:00",
}


@pytest.fixture(scope="module")
def engine():
    with library(TEXTS | OTHERS) as engine:
        yield engine


@pytest.mark.parametrize(("key", "typed"), [(key, text) for key, texts in GROUPS.items() for text in texts])
def test_each_spelling_finds_all_the_others_and_marks_them(engine, key, typed):
    hits = full_hits(engine, typed)
    assert {hit.path[1:] for hit in hits} == {name for name in TEXTS if name.startswith(f"{key}-")}
    assert all(marks(hit.snippet_html) and not hit.via for hit in hits)


@pytest.mark.parametrize(
    "typed", ["iPhone13", "GB/T7714", "2026年3月5日", "2026.3.5", "01062751234", "第103条"]
)
def test_the_typed_form_ranks_first_and_is_all_that_quotes_and_exact_mode_find(engine, typed):
    [name] = [name for name, text in TEXTS.items() if text == f"见：{typed}。"]
    assert TEXTS[names(engine, typed)[0]].replace(" ", "").startswith(f"见：{typed[:-1]}")
    assert names(engine, f'"{typed}"') == names(engine, typed, mode="exact") == [name]


@pytest.mark.parametrize(
    ("query", "expected", "marked"),
    [
        ("王芳", "padded", ["王　芳"]),
        ("会议纪要", "padded", ["会 议 纪 要"]),
        ("欧阳锋", "surname", ["欧阳　锋"]),
        ("赵敏", "roll", ["赵　敏"]),
        ("周伟", "roll", ["周  伟"]),
        ("司马光", "roll", ["司马　光"]),
        ("第88条", "rules", ["第八十八条", "88"]),
        ("iOS", "apple", ["iOS"]),
        ("IO", "disk", ["IO"]),
        ("ICS", "ics", ["ICS"]),
        ("ics", "ics", ["ICS"]),
        ("IC design", "ic", ["IC", "design"]),
        ("LED", "leds", ["LEDs"]),
        ("P波", "wave", ["P波"]),
        ("2031年7月", "stamp", ["2031-07-09"]),
        ("02154740000", "dashes", ["021 - 5474 0000"]),
        ("7月9日", "stamp", ["2031-07-09"]),
    ],
)
def test_only_the_right_entry_is_found(engine, query, expected, marked):
    assert [(hit.path[1:], marks(hit.snippet_html)) for hit in full_hits(engine, query)] == [
        (expected, marked)
    ]


def test_an_acronym_is_not_a_plural(engine):
    assert [hit.path for hit in engine.search("ICS").hits] == ["/ics"]
    assert names(engine, "design -ICS") == ["ic"]
    assert names(engine, "SAR") == ["radar"]
    assert names(engine, "SARS") == ["virus"]


def test_a_word_is_found_beside_its_digits(engine):
    assert len(names(engine, "iphone")) == len(names(engine, "13 iphones")) == len(GROUPS["phone"])
    assert "telephone-a" in names(engine, "62751234")


def test_the_quoted_part_of_a_question_is_required_and_the_rest_is_not(engine):
    results = engine.search("「五四運動」究竟是哪一年爆發的？")
    assert [hit.path for hit in results.hits] == ["/movement"]
    assert (results.total, "爆發" in results.hits[0].missing) == (0, True)
    assert [hit.missing for hit in engine.search('"五四运动" zebra').hits] == [["zebra"]]
    assert not engine.search('"六四运动" 爆發').hits


@given(st.integers(1, 9999))
def test_a_chinese_numeral_has_the_value_that_it_was_made_from(value):
    assert value_of(in_words(value)) == value


@given(
    st.dates(datetime.date(1900, 1, 1), datetime.date(2099, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%Y年%m月%d日", "%d %B %Y", "%b %d, %Y", "%Y_%m_%d", "%d.%m.%Y"]),
    st.sampled_from(["", "于", "on ", "("]),
)
def test_a_date_has_one_key_and_its_own_place(day, form, before):
    written = day.strftime(form)
    assert (f"d{day:%Y%m%d}", len(before), len(before + written)) in dates(fold(f"{before}{written}。"))


@given(st.integers(1000, 10**15))
def test_a_grouped_number_has_the_key_of_the_plain_one(number):
    assert str(number) in {key for key, _, _ in grouped_numbers(f"共{number:,}.00元")}


@pytest.mark.parametrize(
    "text", ["1,2,3", "3, 14", "12 34", "10-20", "1,23", "192.168.100.200", "10.0.19041.1234"]
)
def test_a_list_or_a_range_is_not_one_number(text):
    assert not list(grouped_numbers(text))
