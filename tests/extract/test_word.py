"""A Word file's text is what its reader sees: numbers of lists, results of fields, and words left whole."""

import pytest

from tests.extract.fetching import fetch
from tests.extract.making.compound import doc
from tests.extract.making.packages import docx, odf, relationships
from tests.extract.making.printed import rtf


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def item(text, number=1, depth=0):
    listed = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>'
    return f"<w:p><w:pPr>{listed}</w:pPr>{run(text)}</w:p>"


def level(depth, style, pattern, more="", start=1):
    return (
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{style}"/>{more}'
        f'<w:lvlText w:val="{pattern}"/></w:lvl>'
    )


def numbered(body, levels, overrides=("",), styles=""):
    uses = "".join(
        f'<w:num w:numId="{number}"><w:abstractNumId w:val="0"/>{override}</w:num>'
        for number, override in enumerate(overrides, 1)
    )
    numbering = (
        f'<w:numbering><w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>{uses}</w:numbering>'
    )
    extra = {"word/numbering.xml": numbering, "word/styles.xml": f"<w:styles>{styles}</w:styles>"}
    return fetch("a.docx", docx(body=body, extra=extra)).blocks


ARTICLES = level(0, "chineseCounting", "第%1条") + level(1, "decimal", "%1.%2", "<w:isLgl/>")
OUTLINE = ["第一条 甲", "1.1 乙", "1.2 丙", "第二条 丁", "2.1 戊"]


def test_levels_count_and_restart():
    body = "".join(item(text, depth=int(depth)) for text, depth in zip("甲乙丙丁戊", "01101", strict=True))
    assert numbered(body, ARTICLES) == OUTLINE
    never = level(0, "decimal", "%1.") + level(1, "lowerLetter", "%2)", '<w:lvlRestart w:val="0"/>')
    assert numbered(body, never)[-1] == "c) 戊"


@pytest.mark.parametrize(
    ("style", "start", "label"),
    [
        ("chineseCountingThousand", 105, "一百零五"),
        ("chineseCountingThousand", 110, "一百一十"),
        ("japaneseCounting", 11, "十一"),
        ("chineseLegalSimplified", 12, "壹拾贰"),
        ("ideographDigital", 20, "二〇"),
        ("ideographTraditional", 3, "丙"),
        ("decimalEnclosedCircleChinese", 3, "③"),
        ("upperRoman", 14, "XIV"),
        ("lowerLetter", 28, "bb"),
        ("decimalZero", 7, "07"),
        ("bullet", 1, ""),
    ],
)
def test_styles_of_numbers(style, start, label):
    assert numbered(item("项"), level(0, style, "%1", start=start)) == [f"{label} 项".strip()]


def test_lists_go_on_from_each_other_unless_one_overrides():
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    other = f'<w:lvlOverride w:ilvl="0">{level(0, "decimal", "(%1)")}</w:lvlOverride>'
    body = "".join(item("项", number) for number in (1, 2, 3, 3, 4, 0))
    labels = ["第一条 项", "第二条 项", "第一条 项", "第二条 项", "(3) 项", "项"]
    assert numbered(body, ARTICLES, ("", "", restart, other)) == labels


def test_numbers_that_come_with_a_style():
    styles = (
        '<w:style w:styleId="h1"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
        '<w:style w:styleId="h2"><w:basedOn w:val="h1"/><w:numPr><w:ilvl w:val="1"/></w:numPr></w:style>'
        '<w:style w:styleId="own"><w:basedOn w:val="h1"/></w:style>'
    )
    body = "".join(
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{run(text)}</w:p>'
        for style, text in zip(["h1", "h2", "h2", "own", "h2"], "甲乙丙丁戊", strict=True)
    )
    assert numbered(body, ARTICLES, styles=styles) == OUTLINE


def test_numbers_in_the_other_formats():
    expected = ["第一条 甲", "(a) 乙", "中间", "第二条 丙"]
    old = doc("甲", "乙", "中间", "丙", levels=[(39, "第\0条"), (4, "(\1)")], numbered={0: 0, 1: 1, 3: 0})
    assert fetch("a.wps", old).blocks == expected
    style = (
        '<text:list-style style:name="L"><text:list-level-style-number text:level="1" style:num-prefix="第"'
        ' style:num-suffix="条" style:num-format="一, 二, 三, ..."/>'
        '<text:list-level-style-number text:level="2"'
        ' style:num-prefix="(" style:num-suffix=")" style:num-format="a"/></text:list-style>'
    )
    listed = (
        '<text:list text:style-name="L" {}><text:list-item><text:p>{}</text:p>{}</text:list-item></text:list>'
    )
    body = listed.format("", "甲", listed.format("", "乙", "")) + "<text:p>中间</text:p>"
    body += listed.format('text:continue-numbering="true"', "丙", "")
    assert fetch("a.odt", odf(style + body)).blocks == expected
    stored = r"{\listtext\pard\plain 第一条\tab}甲", r"{\pntext (a)\tab}乙", r"{\listtext ·\tab}中间"
    assert fetch("a.rtf", raw_rtf(*stored)).blocks == expected[:3]


def raw_rtf(*paragraphs):
    text = "".join(each if each.isascii() else f"\\u{ord(each)}?" for each in "\\par ".join(paragraphs))
    return f"{{\\rtf1\\ansi {text}\\par}}".encode()


def field(code, result=None):
    def mark(kind):
        return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'

    pieces = [code] if "<" in code else [f"<w:r><w:instrText>{half}</w:instrText></w:r>" for half in code]
    return mark("begin") + "".join(pieces) + (mark("separate") + run(result) if result else "") + mark("end")


GUIDE = r'EQ \* jc2 \* "Font:宋体" \* hps10 \o\ad(\s\up 9(shēng),生)'
BOX = f"<w:txbxContent><w:p>{run('框内')}</w:p></w:txbxContent>"


@pytest.mark.parametrize(
    ("between", "asides"),
    [
        (field(GUIDE), []),
        (field(r"eq \o\ac(○,生)"), []),
        (field('HYPERLINK "http://a.example"', "生"), []),
        (field('XE "索引"') + run("生"), []),
        (field("<w:instrText>IF </w:instrText>" + field("PAGE", "7"), "生"), []),
        (f'<w:fldSimple w:instr="REF a">{run("生")}</w:fldSimple>', []),
        (f"<w:ruby><w:rt>{run('shēng')}</w:rt><w:rubyBase>{run('生')}</w:rubyBase></w:ruby>", []),
        (f"<w:del><w:r><w:delText>工</w:delText></w:r></w:del><w:ins>{run('生')}</w:ins>", []),
        (f"<w:moveFrom>{run('工')}</w:moveFrom><w:moveTo>{run('生')}</w:moveTo>", []),
        (f"</w:p><w:p>{run('生')}", []),
        ('<w:r><w:footnoteReference w:id="2"/><w:softHyphen/><w:t><![CDATA[生]]></w:t></w:r>', []),
        ("<w:r><w:rPr><w:vanish/></w:rPr><w:t>隐藏</w:t></w:r>" + run("&#29983;"), ["隐藏"]),
        (f"<mc:Choice>{BOX}</mc:Choice><mc:Fallback>{BOX}</mc:Fallback>{run('生')}", ["框内"]),
        ('<w:pict><v:textpath string="红头"/></w:pict>' + run("生"), ["红头"]),
    ],
)
def test_nothing_splits_a_word(between, asides):
    deleted_mark = "<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>" * between.startswith("</w:p>")
    body = f"<w:p>{deleted_mark}{run('招')}{between}{run('简章')}</w:p>"
    assert fetch("a.docx", docx(body=body)).blocks == ["招生简章", *asides]


def test_nothing_splits_a_word_in_doc_or_rtf():
    old = doc(f"招\x13{GUIDE}\x15\x08简\x02旧\x13 REF a \x14章\x15", deleted="旧")
    assert fetch("a.doc", old).blocks == ["招生简章"]
    guide = r"{\field{\*\fldinst{ %s}}{\fldrslt}}" % GUIDE.replace("\\", "\\\\")  # noqa: UP031
    box = r"{\shp{\*\shpinst{\shptxt 框内\par}}}"
    assert fetch("a.rtf", raw_rtf(f"招{guide}{box}简章")).blocks == ["招生简章", "框内"]


def test_a_field_that_never_ends_costs_only_its_paragraph():
    body = '<w:p><w:fldChar w:fldCharType="begin"/></w:p>'
    assert fetch("a.docx", docx("正文 & 附件", body=body)).blocks == ["正文 & 附件"]


MHT = (
    'MIME-Version: 1.0\nContent-Type: multipart/related; type="text/html"; boundary="b"\n\n--b\n'
    'Content-Type: text/html; charset="utf-8"\nContent-Transfer-Encoding: quoted-printable\n'
    "Content-Location: file:///C:/fake/document.html\n\n<p>招生=\n简章</p>\n--b--\n"
)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("afchunk.mht", MHT),
        ("chunk.html", "<p>招生<b>简章</b></p>".encode("gbk")),
        ("chunk.dat", "<html><body>招生简章</body></html>"),
        ("fragment.dat", "<div>招生<b>简章</b></div>"),
        ("chunk.rtf", rtf("招生简章")),
        ("chunk.txt", "招生简章"),
        ("chunk.docx", docx("招生简章")),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_a_body_that_is_another_file(name, data):
    extra = {
        f"word/{name}": data,
        "[Content_Types].xml": '<Override PartName="/word/fragment.dat" ContentType="text/html"/>',
        "word/_rels/document.xml.rels": relationships(a=("aFChunk", f"/word/{name}")),
    }
    read = fetch("a.docx", docx(body='<w:altChunk r:id="a"/>', extra=extra))
    assert (read.text, read.cut) == ("招生简章", False)


def test_other_files_stand_in_their_places():
    parts = {"word/a.txt": "second", "word/b.txt": "fourth"}
    links = relationships(b=("aFChunk", "b.txt"), a=("aFChunk", "a.txt"))
    chunk, paragraph = '<w:altChunk r:id="{}"/>'.format, "<w:p><w:r><w:t>{}</w:t></w:r></w:p>".format
    body = (
        paragraph("first") + chunk("a") + chunk("lost") + paragraph("third") + chunk("b") + paragraph("last")
    )
    data = docx(body=body, extra=parts | {"word/_rels/document.xml.rels": links})
    assert fetch("a.docx", data).text == "first\n\nsecond\n\nthird\n\nfourth\n\nlast"
