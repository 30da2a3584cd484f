import pytest

from tests.extract.fetching import fetch
from tests.extract.making.packages import ofd
from tests.extract.making.printed import pdf
from xunmi.extract import pdf as reader


def pages_of(read):
    starts = read.details.page_starts
    return [read.text[start:end].strip() for start, end in zip(starts, (*starts[1:], None), strict=True)]


def test_each_page_is_known_by_its_start():
    read = fetch(
        "安全手册.pdf", pdf("", "first\npage", "", "消防演\n练", "last", title="安全手册", author="王小明")
    )
    assert pages_of(read) == ["", "first\npage", "", "消防演\n练", "last"]
    assert (read.title, read.details.author) == ("安全手册", "王小明")


def test_a_chinese_word_runs_on_to_the_next_page():
    assert fetch("a.pdf", pdf("消防演", "练。", "下一节")).text == "消防演\n练。\n\n下一节"


def test_spaced_out_headings_are_words_and_cells_are_not():
    assert fetch("a.pdf", pdf("会 议 通 知\n姓名 部门")).text == "会议通知\n姓名 部门"


def test_hyphens_at_the_end_of_a_line():
    text = fetch("a.pdf", pdf("in the infor-\nmation of a well-\nknown and well-known in-\nput")).text
    assert text == "in the information of a well-known and well-known input"


def test_comments_belong_to_their_page():
    assert fetch("a.pdf", pdf("text", comment="请修改")).blocks == ["text", "请修改"]


@pytest.mark.parametrize(
    "title",
    [
        "Microsoft Word - 通知.doc",
        "Untitled",
        "untitled-1",
        "PowerPoint 演示文稿",
        "幻灯片 1",
        "a.dvi",
        "0012",
        "/Users/li/Desktop/notice",
        "D:/work/notice",
    ],
)
def test_junk_titles(title):
    assert fetch("a.pdf", pdf(title, title=title)).title == ""


@pytest.mark.parametrize("title", ["新建教学楼招标公告", "Document Retrieval", "Node.js", "2024年报"])
def test_real_titles(title):
    assert fetch("a.pdf", pdf(title, title=title)).title == title


def test_a_title_that_came_with_another_file_is_dropped():
    def title(stated, name="a.pdf"):
        return fetch(name, pdf("关于2026年消防演练的通知", title=stated)).title

    assert title("消防演练通知") == "消防演练通知"
    assert title("招生简章", "招生简章（定稿）.pdf") == "招生简章"
    assert title("招生简章") == title("关于做好研究生招生工作的通知") == title("2019年消防演练") == ""


def test_what_cannot_be_read_says_why():
    assert fetch("a.pdf", pdf(" ")).reason == "it has no text layer"
    assert fetch("a.ofd", ofd([])).reason == "it has no text layer"
    assert fetch("a.pdf", pdf("text", password=True)).reason == "it is protected by a password"
    assert fetch("a.pdf", b"%PDF-1.4 and no more").reason == "it is damaged"


def test_pages_past_the_limit_are_left_out(monkeypatch):
    monkeypatch.setattr(reader, "TEXT_LIMIT", 5)
    read = fetch("a.pdf", pdf("one", "two", "three"))
    assert (read.blocks, read.cut) == (["one", "two"], True)


def test_ofd_runs_are_joined_by_position():
    first = [(0, 10, "消"), (5, 10, "防"), (10, 10, "演练"), (40, 10, "通知"), (0, 20, "第二行。")]
    read = fetch("安全手册.ofd", ofd(first, [(0, 10, "末页")], title="安全手册", author="王小明"))
    assert pages_of(read) == ["消防演练 通知\n第二行。", "末页"]
    assert (read.title, read.details.author) == ("安全手册", "王小明")


def test_ofd_forms_have_their_labels():
    assert fetch("a.ofd", ofd([(30, 0, "某某大学")], template=[(0, 0, "购买方")])).blocks == [
        "某某大学",
        "购买方",
    ]
