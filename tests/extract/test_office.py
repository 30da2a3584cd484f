import pytest

from tests.extract.fetching import fetch
from tests.extract.making.compound import compound, doc, ppt, xls
from tests.extract.making.packages import ODF, docx, epub, odf, pptx, xlsx
from tests.extract.making.printed import rtf
from xunmi.extract import markup

ROWS = [["姓名", "部门"], ["张三", "财务处"]]
CELLS = ["姓名", "部门", "张三", "财务处"]
TABLE = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in ROWS)
WORD_XML = (
    '<?xml version="1.0" encoding="GB2312"?><w:wordDocument xmlns:w="w"><w:body>'
    + "".join(f"<w:p>\n <w:r><w:t>{c[0]}</w:t></w:r>\n <w:r><w:t>{c[1:]}</w:t></w:r></w:p>" for c in CELLS)
    + "</w:body></w:wordDocument>"
)
EXCEL_XML = (
    '<?xml version="1.0"?><Workbook xmlns:ss="s"><Worksheet ss:Name="R&D"><Table><Row>'
    + "".join(f"<Cell><Data>{cell}</Data></Cell>" for cell in CELLS)
    + "</Row></Table></Worksheet></Workbook>"
)
PARAGRAPHS = "".join(f"<text:p>{cell}</text:p>" for cell in CELLS)
FILES = {
    **dict.fromkeys(["a.doc", "a.wps"], doc(*CELLS)),
    **dict.fromkeys(["a.xls", "a.et"], xls(ROWS)),
    **dict.fromkeys(["a.ppt", "a.dps"], ppt("姓名\r部门", "张三\r财务处")),
    **dict.fromkeys(["a.docx", "docx.wps"], docx(*CELLS)),
    "a.xlsx": xlsx(ROWS),
    "a.pptx": pptx(*CELLS),
    "a.odt": odf(PARAGRAPHS),
    "a.odp": odf(PARAGRAPHS, "presentation", footer="Click to edit"),
    "a.fodt": f'<?xml version="1.0"?><office:document {ODF}>{PARAGRAPHS}</office:document>'.encode(),
    "a.rtf": rtf(*CELLS),
    "a.epub": epub(
        "<ul><li>姓<b>名</b></li><li>部门</li></ul>", "<table><tr><td>张三</td><td>财务处</td></tr></table>"
    ),
    "rtf.doc": rtf(*CELLS),
    "html.doc": f"<html xmlns:w='urn:schemas-microsoft-com:office:word'><table>{TABLE}</table>".encode("gbk"),
    "fragment.xls": f"<table border=1>{TABLE}</table>".encode("utf-16"),
    "xml.doc": WORD_XML.encode("gbk"),
}


@pytest.mark.parametrize("name", FILES)
def test_cells_and_paragraphs_are_blocks_without_decoration(name):
    read = fetch(name, FILES[name])
    assert [block for block in read.blocks if block != "Sheet1"] == CELLS
    assert (read.title, read.cut) == ("", False)


def test_sheets_that_web_applications_export():
    assert fetch("a.xls", EXCEL_XML.encode()).blocks == ["R&D", *CELLS]
    assert fetch("a.xls", "姓名\t部门\r\n张三\t财务处".encode("gbk")).blocks == ["姓名\t部门", "张三\t财务处"]


def test_broken_xml_keeps_what_came_before():
    read = fetch("a.xls", EXCEL_XML.replace("张三", "<张三").encode())
    assert (read.blocks, read.cut) == (["R&D", "姓名", "部门"], True)


def test_headers_and_text_boxes():
    sheet = xls([["正文"]], header='&C&"宋体,常规"&12页眉&R&P', box="文本框")
    assert fetch("a.xls", sheet).blocks == ["Sheet1", "正文", "文本框", "页眉"]
    assert fetch("a.rtf", rtf("正文", header="页眉")).blocks == ["页眉", "正文"]
    sheet = odf('<table:table table:name="名册"><text:p>正文</text:p></table:table>', "spreadsheet", "页脚")
    assert fetch("a.ods", sheet).blocks == ["名册", "正文", "页脚"]


def test_characters_under_pinyin_are_text():
    ruby = (
        "<w:r><w:ruby><w:rt><w:r><w:t>{}</w:t></w:r></w:rt><w:rubyBase><w:r><w:t>{}</w:t></w:r></w:rubyBase>"
    )
    body = "".join(ruby.format(*pair) + "</w:ruby></w:r>" for pair in (("chūn", "春"), ("tiān", "天")))
    assert "春天" in fetch("a.docx", docx(body=f"<w:p>{body}</w:p>")).blocks


def test_a_comment_does_not_split_a_word():
    note = "<office:annotation><date>2024</date><text:p>批注</text:p></office:annotation>"
    assert fetch("a.odt", odf(f"<text:p>消防{note}<text:span>演练</text:span></text:p>")).blocks == [
        "消防演练",
        "批注",
    ]


@pytest.mark.parametrize(
    "data",
    [
        doc("正文", author="王小明"),
        doc("正文", author="王小明", code_page=65001),
        docx("正文", author="王小明"),
        odf("<text:p>正文</text:p>", author="王小明"),
        rtf("正文", author="王小明"),
        epub("正文", author="王小明"),
    ],
    ids=["gbk", "utf-8", "docx", "odt", "rtf", "epub"],
)
def test_the_author(data):
    assert fetch("a.doc", data).details.author == "王小明"


@pytest.mark.parametrize("author", ["Administrator", "微软用户", "Windows User", "lenovo", "123"])
def test_an_account_is_no_author(author):
    assert fetch("a.docx", docx("正文", author=author)).details.author is None


def test_a_title_is_shown_only_if_the_text_opens_with_it():
    assert fetch("a.doc", doc("安全手册", "正文", title="安全手册")).title == "安全手册"
    inherited = fetch("a.docx", docx("正文", title="安全手册"))
    assert (inherited.title, inherited.blocks) == ("", ["正文", "安全手册"])
    for line in ("附件一：", "某某大学文件", "校发〔2024〕3号", "PowerPoint Presentation"):
        assert fetch("a.docx", docx(line, title=line)).title == ""
    assert fetch("a.epub", epub("正文", title="围城")).title == "围城"


@pytest.mark.parametrize(
    "data",
    [
        doc("a", password=True),
        xls([["a"]], password=True),
        compound({"EncryptionInfo": b"a", "EncryptedPackage": b"a"}),
        odf("a", password=True),
    ],
    ids=["doc", "xls", "docx", "odt"],
)
def test_a_password(data):
    assert fetch("a.doc", data).reason == "it is protected by a password"


def test_what_cannot_be_read_says_why(monkeypatch):
    assert fetch("a.docx", docx("a")[:300]).reason == "it is damaged"
    assert fetch("a.doc", b"\x62\x14\x23\x65" + bytes(range(256)) * 20).reason == "it is damaged"
    assert fetch("a.wps", compound({"CONTENTS": b"Microsoft Works"})).reason == "its format is not read"
    monkeypatch.setattr(markup, "EXPANSION_LIMIT", 10_000)
    assert fetch("a.docx", docx("a" * 10_000)).reason.startswith("it unpacks to more than")
