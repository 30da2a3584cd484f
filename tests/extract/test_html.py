import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xunmi.extract.formats import Raw
from xunmi.extract.html import parse, read_html
from xunmi.model.units import show_moment
from xunmi.model.urls import resolve

URL = "http://site.test/a/b.html?x=1"


def read(markup, charset=None):
    return read_html(
        Raw(markup.encode() if isinstance(markup, str) else markup, "b.html", url=URL, charset=charset)
    )


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ("北<b>京</b>大学", ["北京大学"]),
        (
            "<table><tr><td><div>four</div><div>five</div></td><td>六</td><td>七</td></table>",
            ["four", "five", "六", "七"],
        ),
        ("<p>北京\n   大学</p><p>two\nwords</p>", ["北京大学", "two", "words"]),
        ("<center>a</center><center>b</center><select><option>c<option>d</select>", ["a", "b", "c", "d"]),
        ("<ol><li>a<li>b</ol><script>x()</script><style>p{}</style><!-- y -->", ["a", "b"]),
    ],
)
def test_text_is_what_a_reader_sees(markup, words):
    assert read(markup).text.split() == words


def test_a_line_break_tag_keeps_chinese_words_apart():
    assert read("张三<br>李四").text.strip() == "张三\n\n李四"


@pytest.mark.parametrize(
    ("head", "charset"),
    [
        ("", "gb2312"),
        ('<meta content="text/html;charset=gbk" http-equiv="content-type">', None),
        ("", None),
        ("", "x"),
    ],
)
def test_gbk_however_it_is_labelled(head, charset):
    assert read(f"{head}<title>預算喆</title>關於預算的通知".encode("gbk"), charset).title == "預算喆"


@pytest.mark.parametrize(
    ("markup", "target"),
    [
        ('<a href="../c.html#top">', "http://site.test/c.html"),
        ('<a href="?y=2">', "http://site.test/a/b.html?y=2"),
        ('<base href="/base/"><a href=" d\n.html ">', "http://site.test/base/d.html"),
        ('<a href="课 件\\x?q=课">', "http://site.test/a/%E8%AF%BE%20%E4%BB%B6/x?q=%E8%AF%BE"),
        ('<meta charset=gbk><a href="课?q=课">'.encode("gbk"), "http://site.test/a/%E8%AF%BE?q=%BF%CE"),
        ('<a href="//u:p@SITE.test:80/%7ex%2f">', "http://site.test/~x%2F"),
        ('<frameset><frame src="f.html"></frameset>', "http://site.test/a/f.html"),
        ('<iframe src="/i"></iframe><a href="javascript:x()"><a href="mailto:a@b">', "http://site.test/i"),
        ('<meta http-equiv="Refresh" content="0; URL=next.html">', "http://site.test/a/next.html"),
    ],
)
def test_links_are_what_a_browser_would_request(markup, target):
    assert list(read(markup).links) == [target]


@pytest.mark.parametrize(
    ("markup", "day"),
    [
        ("发布时间：2026年3月1日 来源：校办<p>讲座时间：2026-04-05", "2026-03-01"),
        ("作者：李明 日期：2026/3/1 点击：5", "2026-03-01"),
        ("<h1>通知</h1><div>2026-03-01 08:30</div>正文", "2026-03-01"),
        ("<p>特此通知。<p>教务处<p>二〇二五年十二月二十一日", "2025-12-21"),
        ('<meta name="PubDate" content="2026-03-01 9:05"><p>2020-01-01', "2026-03-01"),
        ('<time datetime="2026-03-01T08:00:00+08:00">', "2026-03-01"),
        ('<template><time datetime="2020-01-02"></template><time datetime="2026-03-01">', "2026-03-01"),
        *(
            (f"<h1>通知</h1>{line}", "2026-03-01")
            for line in ("【发布日期】2026-03-01", "日期：2026年03月01日")
        ),
        ("发布者：admin 2026-03-01", "2026-03-01"),
        ("<li>2026-05-01" * 5 + "<p>时间：2026-03-01 来源：校办", "2026-03-01"),
        ("<p>讲座时间：2026-04-05", None),
        ("".join(f"<li>新闻<div>2026-03-0{n}</div>" for n in range(1, 6)), None),
        ("发布时间：2099-01-01", None),
    ],
)
def test_the_date_of_publication(markup, day):
    moment = show_moment(read(markup).details.published)
    assert (moment and moment[:10]) == day


@pytest.mark.parametrize(
    "markup",
    [
        "<title>HTTP 404 explained</title><p>Servers answer it for a missing page.",
        "<title>404会议室预约</title>请提前一天预约。",
        "<p>验证码识别的研究进展",
        '<input name="keyword"><p>登录校园邮箱需输入短信验证码。',
        '<p>下周一全楼停电检修，请各单位提前做好准备。<form>用户<input type="password"></form>',
        "<p>如果考生信息不存在，请联系教务处",
        "<title>打开U盘提示文件不存在 - 信息中心</title>请换一个接口。",
        "<p>今天停电。<form>验证码<input><textarea></textarea></form>",
    ],
)
def test_short_pages_are_not_all_walls(markup):
    assert read(markup).soft_error is None


def test_navigation_parts_the_words_round_it_and_a_page_of_nothing_else_keeps_it():
    page = read("one<nav>menu<footer>legal</footer></nav>two")
    assert (page.text.split(), page.details.own_length) == (["one", "two", "menu", "legal"], 8)
    assert read("<nav>menu</nav>").details.own_length is None


@given(
    st.sampled_from(["http://s.test/", "http://s.test/a/b/c.html", "http://s.test/a//b/?x=/1/", "ws://s/a/"]),
    st.lists(st.sampled_from(["../", "./", "/", "a", "B_-", ".", "..", "1.html"]), min_size=1, max_size=5),
)
def test_relative_links_lead_where_a_browser_would_go(base, pieces):
    target = resolve(base, reference := "".join(pieces))
    links = read(f'<base href="{base}"><a href="{reference}">x</a>').links
    assert list(links) == ([target] if target and target.startswith("http") else [])


def test_marked_navigation_goes_behind_the_text():
    page = read("<nav><p>首页<p>招生</nav><h1>招生</h1><p>正文<footer>版权</footer>")
    assert (page.text.split(), page.text[: page.details.own_length]) == (
        ["招生", "正文", "首页", "招生", "版权"],
        "招生\n\n正文",
    )


def test_the_public_encoding_cases(shared_data):
    cases = json.loads((shared_data / "encoding-html5lib/cases.json").read_text())
    found = {case["id"]: parse(Raw(base64.b64decode(case["data_b64"])))[1] for case in cases}
    assert [case["id"] for case in cases if found[case["id"]].lower() != case["encoding"].lower()] == []


@pytest.mark.parametrize(
    ("robots", "kept_out"), [("index, max-image-preview: none", False), ("max-snippet:0, none", True)]
)
def test_the_value_of_a_directive_is_no_directive(robots, kept_out):
    assert read_html(Raw(f'<meta name="robots" content="{robots}">a'.encode())).noindex == kept_out
