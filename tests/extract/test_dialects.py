"""The less usual ways in which OFD, RTF, 7z and Office files are written."""

import bz2
import lzma
import struct
import zlib

import pytest

from tests.extract.fetching import fetch
from tests.extract.making import compound, packages
from tests.extract.making.archives import sevenzip_of, zip_of


def xml(name, body):
    return f'<{name} xmlns="http://www.ofdspec.org/2016">{body}</{name}>'


def run(text, x=0, y=0):
    return (
        f'<TextObject Boundary="{x} {y} 99 6" Size="5"><TextCode X="0" Y="5">{text}</TextCode></TextObject>'
    )


def use(unit, x=0, y=0):
    return f'<CompositeObject ResourceID="{unit}" Boundary="{x} {y} 99 6"/>'


def drawings(units):
    listed = "".join(
        f'<CompositeGraphicUnit ID="{unit}"><Content>{body}</Content></CompositeGraphicUnit>'
        for unit, body in units.items()
    )
    return xml("Res", f"<CompositeGraphicUnits>{listed}</CompositeGraphicUnits>")


def ofd(objects, shared=None, own=None, notes="", spell=str):
    parts = {
        "OFD.xml": xml("OFD", "<DocBody><DocRoot>Doc_0/Document.xml</DocRoot></DocBody>"),
        "Doc_0/Document.xml": xml(
            "Document",
            "<CommonData><DocumentRes>DocumentRes.xml</DocumentRes></CommonData>"
            '<Pages><Page ID="1" BaseLoc="Pages/Content.xml"/></Pages>'
            "<Annotations>Annots/Annotations.xml</Annotations>",
        ),
        "Doc_0/DocumentRes.xml": drawings(shared or {}),
        "Doc_0/Pages/Res.xml": drawings(own or {}),
        "Doc_0/Pages/Content.xml": xml(
            "Page", f"<PageRes>Res.xml</PageRes><Content><Layer>{objects}</Layer></Content>"
        ),
        "Doc_0/Annots/Annotations.xml": xml(
            "Annotations", '<Page PageID="1"><FileLoc>0/A.xml</FileLoc></Page>'
        ),
        "Doc_0/Annots/0/A.xml": xml("PageAnnot", notes),
    }
    return zip_of({spell(name): body for name, body in parts.items()})


def test_a_composite_object_is_read_in_its_place():
    objects = run("消防", y=20) + use(7, x=10, y=20) + use(9, y=40)
    read = fetch("a.ofd", ofd(objects, {7: run("演练") + use(8, x=10), 8: run("通知")}, {9: run("保卫处")}))
    assert (read.text, read.cut) == ("消防演练通知\n保卫处", False)


def test_composite_objects_that_hold_each_other_end():
    read = fetch("a.ofd", ofd(use(7), {7: run("循环") + use(7) * 30}))
    assert read.cut and read.text.startswith("循环")


def test_annotations_belong_to_their_page():
    notes = f"<Annot><Remark>请复核</Remark><Appearance>{run('已作废')}{use(7, y=20)}</Appearance></Annot>"
    assert fetch("a.ofd", ofd(run("正文"), {7: run("财务处")}, notes=notes)).blocks == [
        "正文",
        "已作废\n财务处",
        "请复核",
    ]


@pytest.mark.parametrize("name", ["a.ofd", "download"])
@pytest.mark.parametrize("spell", [str.lower, str.upper, lambda name: name.replace("/", "\\"), "/{}".format])
def test_part_names_match_however_they_are_spelt(name, spell):
    read = fetch(name, ofd(run("正文"), spell=spell))
    assert (read.text, read.cut) == ("正文", False)


def test_a_missing_part_costs_only_its_own_text():
    read = fetch("a.ofd", ofd(run("正文"), spell=lambda name: name.replace("A.xml", "B.xml")))
    assert (read.text, read.cut) == ("正文", True)
    assert (
        fetch("a.ofd", ofd(run("正文"), spell=lambda name: name.replace("Content", "C"))).reason
        == "it is damaged"
    )


def test_escapes_are_decoded():
    objects = run(r"annual\0020report\00202026\0020\D840\DC00\4E2D\0020D:\2026\a") + run("¤", y=20)
    assert fetch("a.ofd", ofd(objects)).text == "annual report 2026 \U00020000中 D:\\2026\\a"


def escaped(text, encoding):
    return "".join(f"\\'{byte:02x}" for byte in text.encode(encoding))


def unicode_escaped(text):
    return "".join(f"\\u{ord(each)}{escaped(each, 'gbk')}" for each in text)


SIMSUN = r"{\fonttbl{\f0\fnil\fcharset134{\*\panose 0201}SimSun;}}"
SECOND_FONT = r"\ansicpg1252\deff0{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset%d Ming;}}"
SIMPLIFIED, TRADITIONAL = ("年度预算报告", "王小明"), ("年度預算報告", "許志功")


@pytest.mark.parametrize(
    ("head", "spell", "words"),
    [
        (r"\ansicpg1252\deff0" + SIMSUN, lambda text: escaped(text, "gbk"), SIMPLIFIED),
        (r"\deff0" + SIMSUN, lambda text: text.encode("gbk").decode("latin-1"), SIMPLIFIED),
        (SECOND_FONT % 134, lambda text: escaped(text, "gbk"), SIMPLIFIED),
        (SECOND_FONT % 136, lambda text: escaped(text, "big5"), TRADITIONAL),
        (SECOND_FONT % 134, lambda text: rf"{{\f1 {escaped(text, 'gbk')}}}", SIMPLIFIED),
        (SECOND_FONT % 134, lambda text: escaped(text, "cp1252"), ("L’été à Paris", "René Müller")),
        (r"\ansicpg936\uc2" + SIMSUN, unicode_escaped, SIMPLIFIED),
        ("", lambda text: escaped(text, "gbk"), SIMPLIFIED),
    ],
)
def test_the_title_and_author_of_rtf(head, spell, words):
    title, author = words
    data = rf"{{\rtf1\ansi{head}{{\info{{\title {spell(title)}}}{{\author {spell(author)}}}}}\pard Body\par}}"
    read = fetch("a.rtf", data.encode("latin-1"))
    assert (read.blocks, read.details.author) == (["Body", title], author)


def test_rtf_in_gbk_that_names_no_code_page():
    text = "下周一全楼停电检修，请提前保存文件。"
    assert fetch("a.rtf", rf"{{\rtf1\ansi\pard {escaped(text, 'gbk')}\par}}".encode()).text == text


def filtered(**first):
    return lambda data: lzma.compress(data, lzma.FORMAT_RAW, filters=[first, {"id": lzma.FILTER_LZMA2}])


LZMA2, BOUND = b"\x21\x21\1\x18", b"\1\0"
# The x86 filter changes the bytes after an E8, such as that of the accented letter.
MEMBERS = {"课件/第一讲.txt": b"a", "très/b.txt": b"b"}


@pytest.mark.parametrize(
    "coders",
    [
        (b"\3\4\1\x08", 1, lambda data: zlib.compress(data, wbits=-15)),
        (b"\3\4\2\2", 1, bz2.compress),
        (LZMA2 + b"\x21\3\1\1" + BOUND, 2, filtered(id=lzma.FILTER_DELTA, dist=2)),
        (LZMA2 + b"\4\3\3\1\3" + BOUND, 2, filtered(id=lzma.FILTER_X86)),
    ],
    ids=["deflate", "bzip2", "delta", "x86"],
)
def test_a_7z_header_with_another_coder(coders):
    assert fetch("a.7z", sevenzip_of(MEMBERS, coders=coders)).blocks[: len(MEMBERS)] == list(MEMBERS)


def test_a_7z_header_in_ppmd_says_so():
    read = fetch("a.7z", sevenzip_of(MEMBERS, coders=(b"\3\3\4\1", 1, bytes)))
    assert read.reason == "its list of members is packed by a method that is not read"


def message_with(tag, body):
    return compound.compound({"__properties_version1.0": bytes(32), f"__substg1.0_{tag}": body})


def test_a_message_whose_only_body_is_rtf_or_a_string_of_html():
    # A reference to the preloaded `{\\rtf1\\ansi`, then ` ab`, those two letters twice more, `}` and the end.
    packed = b"\x51" + struct.pack(">H3sH1sH", 9, b" ab", 219 << 4 | 2, b"}", 226 << 4)
    stored = rf"{{\rtf1\ansi\ansicpg936 {escaped('停电通知', 'gbk')}}}".encode()
    assert fetch("a.msg", message_with("10090102", bytes(8) + b"LZFu" + bytes(4) + packed)).text == "ababab"
    assert fetch("a.msg", message_with("10090102", bytes(8) + b"MELA" + bytes(4) + stored)).text == "停电通知"
    assert fetch("a.msg", message_with("1013001F", "<p>停电通知".encode("utf-16-le"))).text == "停电通知"


def test_documents_embedded_in_an_office_file():
    embedded = {
        "word/embeddings/Microsoft_Excel_Sheet.xlsx": packages.xlsx([["预算"]], sheet="明细"),
        "word/embeddings/oleObject1.bin": compound.doc("附件正文"),
        "word/embeddings/oleObject2.bin": compound.compound({"Equation Native": b"x"}),
    }
    read = fetch("a.docx", packages.docx("通知", extra=embedded))
    assert (read.blocks, read.cut) == (["通知", "明细", "预算", "附件正文"], False)
