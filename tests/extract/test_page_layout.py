"""The text of a PDF or an OFD file is what its reader sees, however the glyphs are stored."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.extract.fetching import fetch
from tests.extract.making.packages import ofd
from tests.extract.making.printed import Drawn, pdf, placed, show
from tests.extract.test_pages import pages_of
from xunmi.text.folding import fold


def read(*pages, **more):
    return fetch("a.pdf", pdf(*pages, **more))


def spaced(text, step, x=50, y=700):
    return [(x + step * at, y, character) for at, character in enumerate(text) if character != " "]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (placed(spaced("20260305", 12)), "20260305"),
        (placed(spaced("2026-03-05", 13)), "2026-03-05"),
        (placed(spaced("ANNUAL REPORT", 14)), "ANNUAL REPORT"),
        (Drawn(f"BT 5 Tc 50 700 Td {show('No 20260305')} ET"), "No 20260305"),
        (Drawn("BT /L 12 Tf 50 700 Td [(2)-400(0)-400(2)-400(6)] TJ ET"), "2026"),
        (Drawn("BT /L 12 Tf 0 1 -1 0 99 99 Tm [(2)-400(0)-400(2)-400(6)] TJ ET"), "2026"),
        ("2 0 2 6 0 3 0 5", "20260305"),
        (placed(spaced("3141", 40)), "3 1 4 1"),
        ("A B C D E and 1 2 3", "A B C D E and 1 2 3"),
        (placed([*spaced("王芳", 24), *spaced("李明", 24, 122)]), "王芳 李明"),
        (placed([(0, 700, "张三"), *spaced("男汉是", 50)]), "张三 男 汉 是"),
    ],
)
def test_letter_spacing_is_no_blank_but_the_room_between_cells_is(page, text):
    assert read(page).text == text


def test_a_hidden_layer_has_no_blanks_between_chinese_words():
    words = [
        (50, 700, "全校 "),
        (75, 700, "消防 "),
        (102, 700, "演练 "),
        (200, 700, "张三 "),
        (260, 700, "李四"),
    ]
    assert read(placed(words, "3 Tr")).text == "全校消防演练 张三 李四"
    assert read(placed([(50, 700, "全校 消防 演练 的 通知")], "3 Tr")).text == "全校消防演练的通知"
    assert (
        read(placed([(50, 700, "全 校 消 防"), (50, 686, "演 练 通 知")], "3 Tr")).text
        == "全校消防\n演练通知"
    )
    assert read("全校 演练 ， 请 签到 。 谢谢").text == "全校演练，请签到。谢谢"
    assert read("张三 李四 王小明").text == "张三 李四 王小明"


COLUMNS = ["学而时习之，不亦", "说乎？有朋自远方", "来，不亦乐乎"]
GLYPHS = [(400 - 22 * x, 700 - 13 * y, c) for x, column in enumerate(COLUMNS) for y, c in enumerate(column)]


@pytest.mark.parametrize(
    "glyphs",
    [
        GLYPHS,
        sorted(GLYPHS, key=lambda glyph: (glyph[0], -glyph[1])),
        sorted(GLYPHS, key=lambda glyph: (-glyph[1], glyph[0])),
        random.Random(1).sample(GLYPHS, len(GLYPHS)),
    ],
    ids=["in order", "from the left", "by rows", "shuffled"],
)
def test_columns_are_read_down_and_from_right_to_left(glyphs):
    assert read(placed([(300, 60, "- 3 -"), *glyphs])).text.split("\n") == [*COLUMNS, "- 3 -"]
    runs = [(x * 5 / 12, (842 - y) * 5 / 12, character) for x, y, character in glyphs]
    assert fetch("a.ofd", ofd(runs)).text.split("\n") == COLUMNS


def test_lines_that_are_placed_glyph_by_glyph_stay_lines():
    glyphs = [glyph for y, line in enumerate(COLUMNS) for glyph in spaced(line, 15, y=700 - 20 * y)]
    assert read(placed(glyphs)).text.replace(" ", "").split("\n") == COLUMNS


@pytest.mark.parametrize(
    "number",
    [
        "- 3 -",
        "— 3 —",
        "3",
        "·3·",
        "第3页 共9页",
        "第 3 页，共 9 页",
        "第三页",
        "3/9",
        "iii",
        "IV",
        "Page 3 of 9",
    ],
)
def test_a_sentence_goes_on_past_a_page_number(number):
    for pages in ((f"举行消防演\n{number}", "练的通知"), ("举行消防演", f"{number}\n练的通知")):
        assert "消防演练" in fold(read(*pages).text)


def test_running_heads_and_feet_stay_on_their_pages_but_leave_the_sentence():
    bodies = ["全校将举行消防演", "练。请各单位准时参", "加并签到"]
    found = read(*(f"安全手册\n{body}\n保卫处编 第{n}页" for n, body in enumerate(bodies, 1)))
    assert "消防演练" in fold(found.text) and "准时参加" in fold(found.text)
    for number, (page, body) in enumerate(zip(pages_of(found), bodies, strict=True), 1):
        assert sorted("".join(page.split())) == sorted(f"安全手册{body}保卫处编第{number}页")


def test_english_phrases_and_words_go_on_too():
    found = read(
        "1 Rules\nWe hold a fire",
        "Drills 2\ndrill today. Ask for infor-\nACME Ltd",
        "3 Exits\nmation at the desk.\nACME Ltd",
        comment="note",
    )
    assert "a fire\ndrill today" in found.text and "for information\nat the desk" in found.text
    assert "Exits" in pages_of(found)[2] and "note" in pages_of(found)[1]
    assert "information" in read("Ask for infor-\n7", "mation here\n8").text


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.lists(st.sampled_from(["消防演", "练。", "- 3 -", "7", "a b", "手册", "ii"]), max_size=7),
        max_size=5,
    )
)
def test_no_character_is_lost_at_page_breaks(pages):
    found = read("x", *("\n".join(lines) for lines in pages))
    assert sorted("".join(found.text.split())) == sorted("".join(f"x{''.join(map(''.join, pages))}".split()))
    assert len(found.details.page_starts) == len(pages) + 1


@pytest.mark.parametrize(
    ("stored", "seen"),
    [
        ("犌犅／犜７７１４ 附录犃", "GB／T７７１４ 附录A"),
        ("设点犇在直线犾上，第狀项为槡狓", "设点D在直线l上，第n项为√x"),
        ("犐犛犗标准由王犇起草，現狀如下", "ISO标准由王犇起草，現狀如下"),
        ("〔圆园员猿〕圆园号，猿月缘日在公园", "〔2013〕20号，3月5日在公园"),
        ("圆园员猿年增长员圆郾缘％", "2013年增长12.5％"),
        *(
            (text, text)
            for text in ["王犇的狀況", "初生之犢，犇犇", "犌是一种牛", "动物园员工源源远远", "源远流长"]
        ),
    ],
)
def test_founders_stand_ins(stored, seen):
    assert read(stored).text == fetch("a.ofd", ofd([(0, 0, stored)])).text == seen


def test_punctuation_that_stands_in():
    assert fetch("a.ofd", ofd([(0, 0, "校长ꎬ部门ꎮ")])).text == "校长，部门。"


WESTERN = "/W<</Type/Font/Subtype/Type1/BaseFont/Times-Roman/Encoding/WinAnsiEncoding>>"
IDENTITY = (
    "/I<</Type/Font/Subtype/Type0/BaseFont/Song/Encoding/Identity-H/ToUnicode 5 0 R"
    "/DescendantFonts[<</Type/Font/Subtype/CIDFontType2/BaseFont/Song"
    "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]>>"
)


def in_font(font, codes):
    return Drawn(f"BT /{font} 12 Tf 20 700 Td <{codes.hex()}> Tj ET")


def glyph_numbers(text, first=0x500):
    return b"".join((first + at).to_bytes(2) for at in range(len(text)))


def mapping(text, first=0x500, count=None):
    pairs = "\n".join(f"<{first + at:04x}> <{ord(c):04x}>" for at, c in enumerate(text))
    return f"{count or len(text)} beginbfchar\n{pairs}\nendbfchar\n"


def cmap(*mappings):
    return f"begincmap\n1 begincodespacerange\n<0000> <ffff>\nendcodespacerange\n{''.join(mappings)}endcmap"


@pytest.mark.parametrize(
    "page",
    [
        in_font("W", "南京大学 2026 年招生简章".encode("gbk")),
        in_font("W", "南京".encode("gbk")),
        in_font("I", glyph_numbers("南京大学招生简章")),
        in_font("I", glyph_numbers("南京大学招生简章", 3)),
        in_font("I", "".join(chr(ord(c) - 29) for c in "This is the plan for the year").encode("utf-16-be")),
    ],
)
def test_garbage_is_no_text(page):
    found = read("sound", page, fonts=WESTERN + IDENTITY)
    assert (pages_of(found), found.pictures) == (["sound", ""], 1)


def test_a_page_keeps_its_text_where_only_one_font_is_garbage():
    page = Drawn(
        placed([(20, 750, "本试卷共四页，考试用时两小时")])
        + " "
        + in_font("I", glyph_numbers("注意事项如下"))
    )
    found = read(page, fonts=IDENTITY)
    assert (found.text.strip(), found.pictures) == ("本试卷共四页，考试用时两小时", 1)


@pytest.mark.parametrize(
    "text",
    [
        "Été à Orléans : l'élève a été créée, déçue, âgée",
        "Người Việt ở đâu cũng nhớ về quê hương đất nước",
        "Þú þýðir það, ääliö, ação",
        "Съешь ещё этих мягких булок",
        "Ξεσκεπάζω την ψυχοφθόρα βδελυγμία",
        "∀ε>0 ∃δ: ∑α×β÷γ ≤ ±½° ∫∂µ",
        "12.5 ±0.3 37°C ¼ ½ ¾ ········ 1,024",
    ],
)
def test_other_languages_and_formulas_are_no_garbage(text):
    found = read(in_font("I", glyph_numbers(text)), fonts=IDENTITY, stream=cmap(mapping(text)))
    assert (found.text, found.cut) == (text, False)


@pytest.mark.parametrize(
    "text", ["Data wystawienia faktury", "甲方：中国饮料有限公司", "12.5 37.0 1,024 2026"]
)
def test_codes_that_are_unicode_need_no_mapping(text):
    assert read(in_font("I", text.encode("utf-16-be")), fonts=IDENTITY).text == text


def test_characters_that_pdfium_loses_come_from_the_second_reader():
    stream = cmap(mapping("全校举行消防"), mapping("演练", 0x506, count=3))
    found = read(in_font("I", glyph_numbers("全校举行消防演练")), fonts=IDENTITY, stream=stream)
    assert (found.text, found.cut) == ("全校举行消防演练", False)


def test_the_subfonts_of_old_latex():
    text, fonts, shown = "南京大学数学系期末考试，共三页。", {}, ""
    for character in text:
        lead, trail = character.encode("gbk")
        part, code = divmod((lead - 0x81) * 190 + trail - 0x40 - (trail > 0x7F), 256)
        names = f"<</Differences[0 {'/glyph' * 256}]>>"
        fonts[part] = (
            f"/G{part}<</Type/Font/Subtype/Type3/BaseFont/ABCDEF+gbksong{part + 1:02}/FirstChar 0"
            "/LastChar 255/FontMatrix[.001 0 0 .001 0 0]/FontBBox[0 0 999 999]/CharProcs<</glyph 5 0 R>>"
            f"/Widths[{'1000 ' * 256}]/Encoding {names}>>"
        )
        shown += f"/G{part} 12 Tf <{code:02x}> Tj "
    glyph = "1000 0 0 0 999 999 d1 0 0 999 999 re f"
    assert read(Drawn(f"BT 50 700 Td {shown} ET"), fonts="".join(fonts.values()), stream=glyph).text == text


def test_a_scanned_page_needs_ocr_and_an_empty_one_does_not():
    assert (read("text", "").pictures, read("text", Drawn("")).pictures) == (1, 0)


def in_type(*lines):
    """A page of lines, each with the size of its type."""
    shown = (show(text).replace(" 12 Tf", f" {size} Tf") for size, text in lines)
    return Drawn(f"BT 20 TL 50 800 Td {' T* '.join(shown)} ET")


BODY = (12, "各单位应当落实安全责任。"), (12, "并且按照年度计划开展消防演")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([*BODY, (9, "① 参见消防法"), (9, "第十六条。"), (12, "1")], [(12, "练，并做好记录。")]),
        (BODY, [(9, "安全手册"), (12, "练，并做好记录。"), *BODY[:1]]),
        ([*BODY, (9, "1. 表中的消防演")], [(9, "练。"), *BODY[:1], *BODY[:1]]),
    ],
)
def test_small_print_interrupts_no_sentence_and_is_kept(first, second):
    text = read(in_type(*first), in_type(*second)).text
    assert "消防演\n练" in text
    assert text.startswith(BODY[0][1])
    assert all(line in text for _, line in (*first, *second))
