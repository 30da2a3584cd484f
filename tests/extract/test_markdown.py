import pytest

from tests.extract.fetching import fetch
from xunmi.extract import markdown


def read(text):
    return fetch("a.md", text.encode())


@pytest.mark.parametrize(
    ("source", "blocks"),
    [
        ("消防**演**练 and *a* `b_c*` ~~d~~ 2 * 3", ["消防演练 and a b_c* d 2 * 3"]),
        ("**注意：**请签到", ["注意：请签到"]),
        ("==重点== if x==1 or y==2", ["重点 if x==1 or y==2"]),
        ("**注意：**请带**“证件”**和**[表](#a)：**到", ["注意：请带“证件”和表：到"]),
        (
            "见[招生](http://a.example/招生)简章 ![图](a.png) [上](#top)",
            ["见招生简章 图 上", "http://a.example/招生"],
        ),
        ("[手册][1] <http://b.example>\n\n[1]: /a.pdf", ["手册 http://b.example", "/a.pdf"]),
        ("| 姓名 | 部门 |\n|---|:-:|\n| 张三 | 财务处 |", ["姓名", "部门", "张三", "财务处"]),
        ("```python\nx = a**b**c\n```", ["x = a**b**c"]),
        ("> - [x] 完成\n> 1. 其次\n\n---", ["完成", "其次"]),
        ("消防[^1]演练\n\n[^1]: 脚注", ["消防演练", "脚注"]),
        (
            '<p align="center">标志</p>\n\n招<b>生</b><!-- x --> List<String> &amp;',
            ["标志", "招生 List<String> &"],
        ),
    ],
)
def test_no_signs_are_left(source, blocks):
    assert read(source).blocks == blocks


def test_the_title_is_the_front_matters_or_the_first_heading():
    assert (read("# 安全*手册* #\n正文").title, read("正文\n## 附录").title) == ("安全手册", "")
    found = read('---\r\ntitle: "安全手册"\r\ntags:\r\n  - 消防\r\n---\r\n# 总则\r\n')
    assert (found.title, found.blocks) == ("安全手册", ["总则", "安全手册", "消防"])


def test_past_the_limit_the_text_is_kept_as_it_is(monkeypatch):
    monkeypatch.setattr(markdown, "MAX_RENDERED_CHARACTERS", 8)
    assert read("**one**\n**two**").blocks == ["one", "**two**"]
