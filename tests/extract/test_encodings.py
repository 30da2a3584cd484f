"""Text whose encoding nothing declares: it is read right, or the file says why not."""

import gzip
import zipfile

import pytest

from tests.extract.fetching import FORMATS, fetch
from tests.extract.making import compound
from tests.extract.making.archives import tar_of, zip_of
from xunmi.extract.document import Raw
from xunmi.extract.reading import read

UNKNOWN = "its encoding cannot be told"
SIMPLIFIED = "关于年度预算编制工作的通知，请各单位于三月底前报送财务处。"
TRADITIONAL = "關於年度預算編製工作的通知，請各單位於三月底前報送財務處。"
WRAPPERS = {
    "a.txt": b"%s",
    "a.csv": b"name,%s",
    "a.html": b"<html><p>%s</p>",
    "a.doc": b"<table><tr><td>%s</td></table>",
    "b.doc": b'<?xml version="1.0"?><w:wordDocument xmlns:w="w"><w:p><w:t>%s</w:t></w:p></w:wordDocument>',
    "a.eml": b"MIME-Version: 1.0\r\n\r\n%s",
    "b.eml": b"MIME-Version: 1.0\r\nContent-Type: text/html; charset=us-ascii\r\n\r\n<p>%s</p>",
}


def with_half_a_character(text, encoding):
    return text.encode(encoding) + "完".encode(encoding)[:1] + b" end"


@pytest.mark.parametrize("name", WRAPPERS)
@pytest.mark.parametrize("text", [SIMPLIFIED, "通知公告", "It’s “ready” now, isn’t it"])
def test_a_broken_byte_in_utf8_costs_one_character(name, text):
    data = WRAPPERS[name] % (text.encode() + "完".encode()[:2] + b" end")
    assert f"{text}\ufffd end" in fetch(name, data).text


@pytest.mark.parametrize("name", WRAPPERS)
@pytest.mark.parametrize(("text", "encoding"), [(SIMPLIFIED, "gbk"), (TRADITIONAL, "big5")])
def test_half_a_character_is_a_reason_until_the_source_names_the_encoding(name, text, encoding):
    data = WRAPPERS[name] % with_half_a_character(text, encoding)
    assert fetch(name, data).reason == UNKNOWN
    assert f"{text}\ufffd end" in fetch(name, data, encoding=encoding).text


@pytest.mark.parametrize("name", ["a.txt", "a.html"])
@pytest.mark.parametrize("text", [SIMPLIFIED, "The annual budget is due in March."])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_mark(name, text, encoding):
    data = text.encode(encoding)
    assert fetch(name, data).reason == fetch(name, data, encoding="gbk").reason == UNKNOWN
    assert fetch(name, data, encoding=encoding).text == text


@pytest.mark.parametrize("text", ["通知", "目录", "课件", "财务处", "会议室", "内部 memo", "学校站点 通知"])
def test_a_word_or_two_in_gbk(text):
    assert fetch("a.txt", text.encode("gbk")).text == text


@pytest.mark.parametrize("name", ["a.txt", "a.html"])
@pytest.mark.parametrize("assumed", [None, "gbk", "big5"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SIMPLIFIED, "utf-8"),
        ("通知", "utf-8"),
        (SIMPLIFIED, "utf-16"),
        (SIMPLIFIED, "gbk"),
        (TRADITIONAL, "big5"),
        ("下週一全樓停電檢修，請各單位注意。", "gbk"),
        ("He said “it’s ready” – at last", "cp1252"),
        ("Die Bücher müssen zurück.", "cp1252"),
    ],
)
def test_what_can_be_told_is_not_spoilt_by_the_sources_encoding(name, assumed, text, encoding):
    assert fetch(name, text.encode(encoding), encoding=assumed).text == text


@pytest.mark.parametrize("name", ["a.doc", "a.xml"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_office_xml_in_utf16(name, encoding):
    xml = "\ufeff" + WRAPPERS["b.doc"].decode() % SIMPLIFIED
    assert fetch(name, xml.encode(encoding)).text == SIMPLIFIED


def test_the_colours_of_a_terminal_are_no_part_of_a_word():
    assert fetch("a.log", "\x1b[1;31mERROR\x1b[0m 磁盘\x1b[K已满".encode()).text == "ERROR 磁盘已满"


def test_big5_with_a_user_defined_character_is_still_big5():
    data = TRADITIONAL.encode("big5")
    assert fetch("a.txt", data + b"\x81\xa4" + data).text.count(TRADITIONAL) == 2


def test_a_byte_order_mark_outranks_the_server():
    assert read(FORMATS, Raw(SIMPLIFIED.encode("utf-8-sig"), "a.txt", charset="gbk")).text == SIMPLIFIED


BROKEN = with_half_a_character(SIMPLIFIED, "gbk")
ATTACHED = b"MIME-Version: 1.0\r\nContent-Disposition: attachment; filename=inner.txt\r\n\r\n" + BROKEN


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.zip", zip_of({"b.tar": tar_of({"inner.txt": BROKEN})})),
        ("a.eml", ATTACHED),
        ("a.msg", compound.msg("Budget", "Li", "See inside", {"inner.txt": BROKEN})),
    ],
    ids=["zip", "eml", "msg"],
)
def test_members_get_the_sources_encoding(name, data):
    without, given = fetch(name, data), fetch(name, data, encoding="gbk")
    assert (without.cut, without.blocks[-1]) == (True, "inner.txt")
    assert (given.cut, given.blocks[-1]) == (False, f"{SIMPLIFIED}\ufffd end")


@pytest.mark.parametrize(
    ("text", "encoding"), [(SIMPLIFIED, "gbk"), (TRADITIONAL, "big5"), (SIMPLIFIED, "utf-8")]
)
@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.txt", bytes),
        ("a.html", bytes),
        ("a.txt.gz", lambda data: gzip.compress(data, 0)),
        ("a.zip", lambda data: zip_of({"a.txt": data}, method=zipfile.ZIP_STORED)),
    ],
)
def test_our_own_cut_in_a_character_spoils_nothing(name, pack, text, encoding):
    data = pack((text * 5000).encode(encoding))
    for end in (100_000, 100_001, 100_002):
        document = read(FORMATS, Raw(data[:end], name, cut=True, final=True))
        assert document.cut and text * 100 in document.text


def test_a_folder_with_an_encoding_keeps_its_utf8_names_and_texts(engine, tmp_path):
    (folder := tmp_path / "mixed").mkdir()
    (folder / "旧通知.txt").write_bytes(BROKEN)
    (folder / "新通知.txt").write_bytes("全楼停电检修".encode())
    engine.add(str(folder), encoding="gbk")
    engine.crawl()
    assert [hit.title for word in ("财务处", "停电") for hit in engine.search(word).hits] == [
        "旧通知.txt",
        "新通知.txt",
    ]
