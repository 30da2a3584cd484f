import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xunmi.model.names import SAMPLE_BYTES, NameReader

SIMPLIFIED = ["课件", "目录", "年度总结.doc", "新建文件夹", "学习", "图片", "第3章 习题.pdf"]
TRADITIONAL = ["資料", "會議記錄", "課程大綱.doc", "說明.txt", "照片", "功課"]
REAL_UTF8 = [
    *["café", "é", "Müller", "Łódź", "Ștefan", "Tiếng Việt", "25°C", "½ price", "cafe\u0301"],
    *["Документы", "дома", "да", "«план».doc", "Україна", "Ελλάδα", "שלום", "ملف", "课件", "日本語", "😀"],
]


def read_all(names, **options):
    reader = NameReader(**options)
    reader.learn(names)
    return [reader.read(name) for name in names]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", SIMPLIFIED),
        ("gbk", TRADITIONAL),
        ("big5", TRADITIONAL),
        ("big5", ["資料夾"]),
        ("utf-8", SIMPLIFIED + TRADITIONAL),
        ("gb18030", [*SIMPLIFIED, "𠮷野家"]),
        ("cp1251", ["Документы", "Отчет за прошлый год", "Фотографии с выставки"]),
        ("cp932", ["日本語のファイル", "新しいフォルダー", "会議の議事録と資料"]),
    ],
)
def test_the_encoding_is_found_with_no_setting(encoding, names):
    assert read_all([name.encode(encoding) for name in names]) == names


@pytest.mark.parametrize("name", ["目录", "学习", "图片", "小说", "一些", "目录2024", "A4模式.doc", "课件"])
def test_a_lone_gbk_name_reads_right_even_if_it_is_valid_utf8(name):
    assert read_all([name.encode("gbk")]) == [name]


@pytest.mark.parametrize("neighbours", [[], SIMPLIFIED])
def test_real_utf8_stays_as_it_is(neighbours):
    names = [name.encode() for name in REAL_UTF8] + [name.encode("gbk") for name in neighbours]
    assert read_all(names) == REAL_UTF8 + neighbours


def test_one_folder_may_mix_encodings_and_an_undecodable_byte():
    names = ["报告.txt".encode(), "课件.txt".encode("gbk"), b"bad\xfe.txt"]
    assert read_all(names) == ["报告.txt", "课件.txt", "bad\ufffd.txt"]


def test_one_damaged_name_does_not_rule_out_big5():
    names = [f"{year} {name}" for name in TRADITIONAL for year in range(2020, 2025)]
    assert read_all([b"\x81\x80", b"\xff", *(name.encode("big5") for name in names)])[2:] == names


def test_a_given_encoding_overrides_detection():
    assert read_all(["课件".encode("gbk")], encoding="latin-1") == ["¿Î¼þ"]


def test_the_sample_carries_the_verdict_to_the_next_visit():
    first = NameReader()
    before = first.verdict
    first.learn(name.encode("big5") for name in TRADITIONAL)
    second = NameReader(sample=first.sample)
    assert second.verdict == first.verdict != before
    assert second.read("課程".encode("big5")) == "課程"


def test_names_count_once_and_the_sample_is_bounded():
    names = [f"课件{n}".encode("gbk") for n in range(5000)]
    first = NameReader()
    first.learn(names[:10])
    second = NameReader(sample=first.sample)
    second.learn([*names[:10], b"plain.txt", "课件".encode()])
    assert second.sample == first.sample
    second.learn(names)
    assert SAMPLE_BYTES / 2 < len(second.sample) <= SAMPLE_BYTES


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.binary(max_size=40)), st.sampled_from([None, "gbk", "utf-7", "utf-16"]))
def test_any_bytes_become_text_and_the_same_verdict_means_the_same_text(names, encoding):
    untaught, reader = NameReader(encoding), NameReader(encoding)
    reader.learn(names)
    for name in names:
        text = reader.read(name)
        assert text.encode().decode() == text
        assert reader.verdict != untaught.verdict or text == untaught.read(name)


def test_a_given_encoding_leaves_names_that_are_clearly_utf8_alone():
    clear, unclear = ["报告.txt", "年度预算", "café", "Библиотека"], ["谢谢", "目录", "课件"]
    names = [name.encode() for name in clear] + [name.encode("gbk") for name in unclear]
    assert read_all(names, encoding="gbk") == clear + unclear
