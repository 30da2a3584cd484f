"""Cells are read as their format shows them, and sheets and slides count as pages."""

import struct
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.extract.fetching import fetch
from tests.extract.making.archives import zip_of
from tests.extract.making.compound import compound, ppt, xls
from tests.extract.making.packages import docx, odf, pptx, relationships
from tests.extract.test_pages import pages_of
from tests.extract.test_scans import changed

DATE = 'yyyy"年"m"月"d"日"'
SHOWN = [
    (46086, DATE, "2026年3月5日"),
    (46086, 31, "2026年3月5日"),
    (46086, 57, "2026年3月"),
    (46086, 58, "3月5日"),
    (46086, 14, "2026/3/5"),
    (46086.5625, 22, "2026/3/5 13:30"),
    (0.5625, 55, "下午1时30分"),
    (46086, "[DBNum1][$-804]" + DATE, "二〇二六年三月五日"),
    (46086, "[$-804]aaaa;@", "星期四"),
    (46086, r"[$-F800]dddd\,\ mmmm\ dd\,\ yyyy", "2026年3月5日"),
    (46086, "ddd d-mmm-yy", "Thu 5-Mar-26"),
    (59, "yyyy-mm-dd", "1900-02-28"),
    (1e12, DATE, "1000000000000"),
    (0.5625, "h:mm AM/PM", "1:30 PM"),
    (1.5, "[h]:mm:ss", "36:00:00"),
    (61.25 / 86400, "mm:ss.00", "01:01.25"),
    (0.256, 10, "25.60%"),
    (128500, 4, "128,500.00"),
    (2.675, 2, "2.68"),
    (-0.001, 2, "0.00"),
    (-1.5, "0.##", "-1.5"),
    (123, "000000", "000123"),
    (13812345678, r"000\-0000\-0000", "138-1234-5678"),
    (110105194912310, 0, "110105194912310"),
    (6.22202123456789e18, 0, "6222021234567890000"),
    (0.1 + 0.2, 0, "0.3"),
    (123456, 11, "1.23E+05"),
    (0.01234, "##0.0E+0", "12.3E-3"),
    (-1234.5, r'"￥"#,##0.00_);[Red]\("￥"#,##0.00\)', "(￥1,234.50)"),
    (0, '_ * #,##0_ ;_ * -#,##0_ ;_ * "-"_ ;_ @_ ', "-"),
    (1234567, "#,##0,", "1,235"),
    (123456, '0!.0,"万"', "12.3万"),
    (10345, '[DBNum2][$-804]General"元整"', "壹万零叁佰肆拾伍元整"),
    (1.25, 12, "1 1/4"),
    (59, '[>=60]"及格";"不及格"', "不及格"),
    (7, '"第"0"号"', "第7号"),
]


def workbook(sheets, codes=(), strings="", from_1904=False):
    """A sheet is the XML of its cells, and a cell's style is the index of its code. Parts are in reverse."""
    defined = "".join(
        f'<numFmt numFmtId="{number}" formatCode={quoteattr(code)}/>'
        for number, code in enumerate(codes, 200)
        if isinstance(code, str)
    )
    styles = "".join(f'<xf numFmtId="{n if isinstance(c, str) else c}"/>' for n, c in enumerate(codes, 200))
    listed = "".join(f'<sheet name="{name}" r:id="r{at}"/>' for at, name in enumerate(sheets))
    parts = {f"r{at}": ("worksheet", f"sheet{9 - at}.xml") for at in range(len(sheets))}
    return zip_of(
        {
            "xl/workbook.xml": f'<workbook><workbookPr date1904="{from_1904:d}"/>{listed}</workbook>',
            "xl/_rels/workbook.xml.rels": relationships(**parts),
            "xl/styles.xml": f"<s><numFmts>{defined}</numFmts><cellXfs>{styles}</cellXfs></s>",
            "xl/sharedStrings.xml": f"<sst>{strings}</sst>",
            **{f"xl/sheet{9 - at}.xml": f"<row>{cells}</row>" for at, cells in enumerate(sheets.values())},
        }
    )


def both_formats(cells, **more):
    stored = "".join(f'<c r="A{at}" s="{at}"><v>{value}</v></c>' for at, (value, _) in enumerate(cells))
    new = workbook({"Sheet1": stored}, [code for _, code in cells], **more)
    return fetch("a.xlsx", new).blocks[1:], fetch("a.xls", xls([cells], **more)).blocks[1:]


def test_numbers_as_their_formats_show_them():
    new, old = both_formats([(value, code) for value, code, _ in SHOWN])
    assert new == old == [text for _, _, text in SHOWN]


def test_dates_from_1904():
    assert both_formats([(46086 - 1462, DATE)], from_1904=True) == (["2026年3月5日"],) * 2


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.floats(), st.lists(st.sampled_from([*'0#?.,%/;@"\\_* ymdhs-[]1', "E+", "[<1]", "[DBNum1]", "General"]))
)
def test_no_format_costs_the_other_cells(value, code):
    new, old = both_formats([(value, "".join(code)), (7, 0)])
    assert new == old and new[-1] == "7"


def test_the_kinds_of_cells():
    strings = '<si><r><t>财务</t></r><r><t a="b">处</t></r><rPh sb="0"><t>ザ</t></rPh></si><si/>'
    cells = (
        '<c r="A1" s="0"/><c t="s"><v>0</v></c><c t="s"><v>2</v></c><c t="b"><v>1</v></c>'
        '<c t="inlineStr" r="B1"><is><t>R&amp;D_x000D_部</t></is></c><c t="str"><f>A1</f><v>007</v></c>'
        '<x:c>\n <x:f t="shared"/>\n <x:v>46086</x:v></x:c><c t="d"><v>2026-03-06T00:00:00Z</v></c>'
    )
    read = fetch("a.xlsx", workbook({"表": cells}, [DATE], strings + "<si><t>末</t></si>"))
    assert read.blocks == ["表", "财务处", "末", "TRUE", "R&D", "部", "007", "2026年3月5日", "2026年3月6日"]


def test_a_shared_string_of_xls_goes_on_in_the_next_record_with_another_width():
    def record(kind, body=b""):
        return struct.pack("<HH", kind, len(body)) + body

    begin = record(0x809, struct.pack("<HH12x", 0x600, 5))
    strings = record(0xFC, struct.pack("<IIHBH", 2, 2, 4, 8, 1) + b"ab")
    strings += record(0x3C, b"\1" + "学院".encode("utf-16-le") + bytes(4) + b"\1\0\0z")
    book = begin + strings + record(0x85, struct.pack("<IHBB", len(begin + strings) + 17, 0, 1, 0) + b"S")
    cells = b"".join(record(0xFD, struct.pack("<6xI", index)) for index in (1, 0))
    cells += record(0xBD, struct.pack("<4xHiHiHIH", 0, -7 << 2 | 2, 0, 1234 << 2 | 3, 0, 0x3FF80000, 2))
    data = compound({"Workbook": book + record(0xA) + begin + cells + record(0xA)})
    assert fetch("a.xls", data).blocks == ["S", "z", "ab学院", "-7", "12.34", "1.5"]


def inline(text):
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


SHEETS = {"Sheet1": "预算", "空": "", "名册": "张三"}
EXCEL_XML = (
    '<?xml version="1.0"?><Workbook xmlns:ss="s">'
    f'<Style ss:ID="d"><NumberFormat ss:Format={quoteattr(DATE)}/></Style><Worksheet ss:Name="表">'
    '<Cell ss:StyleID="d"><Data ss:Type="DateTime">2026-03-05T00:00:00.000</Data></Cell>'
    "</Worksheet></Workbook>"
)


@pytest.mark.parametrize(
    "data",
    [
        workbook({name: inline(text) for name, text in SHEETS.items()}),
        xls([["预算"]], more_sheets={"空": [], "名册": [["张三"]]}),
        odf(
            "".join(
                f'<table:table table:name="{n}"><table:table-row><text:p>{t}</text:p></table:table-row>'
                "</table:table>"
                for n, t in SHEETS.items()
            ),
            "spreadsheet",
        ),
    ],
    ids=["xlsx", "xls", "ods"],
)
def test_sheets_are_pages_with_names(data):
    read = fetch("a.xls", data)
    assert pages_of(read) == ["Sheet1\n\n\n预算", "空", "名册\n\n\n张三"]
    assert read.details.page_names == tuple(SHEETS)


def test_excels_xml_has_formats_and_sheets_too():
    read = fetch("a.xls", EXCEL_XML.encode())
    assert (read.blocks, read.details.page_names) == (["表", "2026年3月5日"], ("表",))


def shape(text, more=""):
    return f"<p:sp>{more}<a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:sp>"


def deck(**more):
    return zip_of(
        {
            "ppt/presentation.xml": "".join(f'<p:sldId r:id="{id}" id="256"/>' for id in "cab"),
            "ppt/_rels/presentation.xml.rels": relationships(**{id: ("slide", f"{id}.xml") for id in "abc"}),
            "ppt/a.xml": "<p:sld/>",
            "ppt/b.xml": shape("结论"),
            "ppt/c.xml": shape("封面"),
            "ppt/_rels/c.xml.rels": relationships(n=("notesSlide", "notes.xml"), **more),
            "ppt/notes.xml": shape("开场白") + '<a:fld type="slidenum"><a:t>1</a:t></a:fld>',
            "ppt/layout.xml": shape("单击此处", "<p:ph/>") + shape("某某大学"),
            "ppt/embeddings/a.docx": docx("附件") if more else b"",
        }
    )


@pytest.mark.parametrize(
    "data",
    [
        deck(),
        ppt("封面", "", "结论", notes={0: "开场白"}),
        odf(
            "<page><text:p>封面</text:p><notes><text:p>开场白</text:p></notes></page><page/>"
            "<page><text:p>结论</text:p></page>",
            "presentation",
        ),
    ],
    ids=["pptx", "ppt", "odp"],
)
def test_slides_are_pages_in_the_order_of_the_show_with_their_notes(data):
    read = fetch("a.ppt", data)
    assert (pages_of(read), read.details.page_names) == (["封面\n\n开场白", "", "结论"], ())


def test_what_a_slide_shows_from_other_parts_is_on_its_page():
    read = fetch("a.pptx", deck(t=("slideLayout", "layout.xml"), e=("package", "embeddings/a.docx")))
    assert [page.split() for page in pages_of(read)] == [["封面", "开场白", "某某大学", "附件"], [], ["结论"]]


def test_a_slide_whose_part_is_empty_counts_as_lost():
    found = fetch("a.pptx", changed(pptx("Plan", "End"), {"ppt/slides/slide2.xml": b""}))
    assert (found.text, found.cut) == ("Plan", True)
