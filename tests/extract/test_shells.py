import pytest

from xunmi.extract.document import Raw
from xunmi.extract.html import read_html
from xunmi.model import reasons
from xunmi.model.urls import path_and_name

SCRIPT = "<script src=/app.js></script>"


def read(markup, url="http://site.test/"):
    return read_html(Raw(markup.encode(), charset="utf-8", url=url))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<div id=app></div>", ""),
        ("<noscript>You need to enable JavaScript to run this app.</noscript><div id=root></div>", ""),
        ("<div id=app><img src=logo.png><p>正在加载系统资源，请耐心等待</p></div>", ""),
        ("<app-root>Loading...</app-root>", ""),
        ("<my-page></my-page>", ""),
        ("<div id=wait><img src=/img/loading.gif></div><div id=page></div>", ""),
        ("<img src=/a.png><a href=/a>A</a> <a href=/b>B</a> <a href=/c>C</a><main> </main>", "A B C"),
        ("<div id=app><p v-for='n in news'>{{ n.title }}</p></div>", ""),
        ("<nav><a href=/a>A</a><a href=/b>B</a><a href=/c>C</a></nav><div id=app></div>", ""),
        ("<h1>News</h1><ul id=list></ul>", "News"),
        ("<div id=app></div><script>if (old) location = '/upgrade.html'</script>", ""),
    ],
)
def test_shells(markup, text):
    document = read(markup + SCRIPT)
    assert (document.soft_error, document.text) == (reasons.SHELL, text)
    assert read(markup.partition("<script>")[0]).soft_error is None


@pytest.mark.parametrize(
    "markup",
    [
        "<p>明日停电。</p>",
        "<h1>关于网络异常的通知</h1><img src=notice.png>",
        "<p>Loading dock closed</p>",
        "<div id=app><p>Rendered on the server.</p></div>",
        "<div id=app></div><p>" + "A long article. " * 40,
        "<img src=notice.png>",
        "<div id=notice><img src=notice.gif></div>",
        "<main><img src=notice.png></main>",
        "<iframe src=/inner.html></iframe>",
        "<div id=viewer pdfsrc=/a.pdf></div>",
        "<div id=list><script type=text/xml><![CDATA[<a href=/a.htm>A</a>]]></script></div>",
        "<p>Please wait<script>location = '/cn/'</script>",
    ],
)
def test_short_pages_that_are_no_shells(markup):
    assert read(markup + SCRIPT).soft_error is None


@pytest.mark.parametrize("words", ["数据加载失败", "系统繁忙，请稍后再试", "Oops, something went wrong."])
def test_an_application_that_got_no_data_is_a_soft_error(words):
    assert read(f"<h1>Campus</h1><div id=app>{words}</div>{SCRIPT}").soft_error == reasons.REFUSAL_PAGE


def test_routes_are_links_and_other_fragments_are_not():
    targets = ("#/news/7", "#!/news/8#part", "/app/#/a?id=3", "#/guide?id=top", "#part", "#!", "/b#part")
    markup = "<h1 id=top></h1>" + "".join(f"<a href='{target}'>x</a>" for target in targets)
    links = read(markup, "http://site.test/#/guide").links
    expected = ["/#/news/7", "/#!/news/8", "/app/#/a?id=3", "/app/", "/", "/b"]
    assert [path_and_name(url)[0] for url in links] == expected
