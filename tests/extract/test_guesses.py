import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xunmi.extract.document import Raw
from xunmi.extract.guesses import MAX_GUESSES, MAX_LOOSE_STRINGS, MAX_PAGER_PAGES
from xunmi.extract.html import read_html
from xunmi.model.content import EMBEDDED, GUESSED, ONWARD, SITEMAP

SITE = "http://site.test"


def links(markup, at="/news/"):
    found = read_html(Raw(markup.encode(), charset="utf-8", url=SITE + at)).links
    return {url.removeprefix(SITE).removeprefix("/news/"): label for url, label in found.items()}


def script(code):
    return f"<script>{code}</script>"


VARIABLES = r"""var currentPage = %d;//从0开始
var prevPage = currentPage-1//上一页
var countPage = %d//共多少页
//createPageHTML(9, 0, "old", "html");
if (countPage>1) document.write("<a href=\"index"+"_" + prevPage + "."+"htm\">上一页</a>");
for (var i=0; i<countPage; i++) document.write("<a href=\"index_" + (i+1) + ".htm\">"+(i+1)+"</a>");"""
SHOW = script("var base = '/info/'; function show(id) { location.href = base + id + '.htm' }")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<table><tr onclick=\"window.open('/info/7.htm')\"><td>x", "/info/7.htm"),
        ("<a href=\"JavaScript:go('/info/8.htm')\">x</a>", "/info/8.htm"),
        ("<a href=# onclick=\"return view('show.jsp?id=8', 600)\">x</a>", "show.jsp?id=8"),
        ("<li onclick=\"location='detail'\">x", "detail"),
        (
            SHOW + "<a href='javascript:show(7)'>x</a><b onclick='return show(\"8\")'>",
            "/info/7.htm /info/8.htm",
        ),
        ("<li data-href=/a>x<li data-url='b.html'>y<li data-url=tab1>", "/a b.html"),
        ("<select><option value=list2.htm>2<option value=3>3<option value='a/b'></select>", "list2.htm"),
        ("<select onchange=\"location='p_'+this.value+'.htm'\"><option value=2></select>", "p_2.htm"),
        (
            SHOW + "<select onchange=show(this.options[this.selectedIndex].value)><option value=2>",
            "/info/2.htm",
        ),
        ("<iframe src='/v.html?file=%2Ff%2Fa.pdf'></iframe>", "/v.html?file=%2Ff%2Fa.pdf /f/a.pdf"),
        ("<object><param name=src value=a.pdf></object><p filepath='/b.pdf' title=c.pdf>", "a.pdf /b.pdf"),
        ("<script vurl='/v.mp4?e=.mp4'></script><img orisrc=/a.png>", "/v.mp4?e=.mp4"),
        (script('var p = ["/1.jpg"]; showPdf("/file.vsb?a=1&e=.pdf", "100%", p)'), "/file.vsb?a=1&e=.pdf"),
        (
            script(r'list = [{"url": "\/info\/1.htm", "title": "名单.pdf"}, {url: root + "/2.htm"}]'),
            "/info/1.htm /2.htm",
        ),
        (script("document.writeln('<li><a href=\"a.jsp?x=1&amp;y=2\">' + title + '</a>')"), "a.jsp?x=1&y=2"),
        (script("s.replace(/'/g, ''); box.innerHTML = `<a href='/a'>${t}</a><a href='/${id}'>`"), "/a"),
        (
            "<p ondblclick=\"open('a.htm')\"><a href=\" javascript:open('b.htm')\" url=c.htm>",
            "a.htm b.htm c.htm",
        ),
        ("<p pdfsrc=/A.PDF><p fileurl=/b.docx><p docsrc=c.xls>", "/A.PDF /b.docx c.xls"),
        (
            script("x = './1.doc|./2.xls|'.split('|'); y = '/3.pdf,/4.pdf'; z = '/a,b.pdf'"),
            "1.doc 2.xls /3.pdf /4.pdf /a,b.pdf",
        ),
        (script("var go = function (n) { location = 'l' + n + '.htm' }") + "<b onclick=go(3)>", "l3.htm"),
        (
            script("x = [{link: '/c.jsp?id=4'}, {'url': 't5.html'}, {url: '/count.jsp'}]"),
            "/c.jsp?id=4 t5.html",
        ),
        (script("$.ajax({url: '/click.jsp?id=4'})"), ""),
        (script('createPageHTML(3, 0, "index", "html")'), "index_1.html index_2.html"),
        (script('createPageHTML("3", "0", "index", "shtml", "black2", 621)'), "index_1.shtml index_2.shtml"),
        (script("createPageHTML('page_div', 3, 1, 'list', 'shtml', 25)"), "list_2.shtml list_3.shtml"),
        (script("Pager({size: 2, current: 0, prefix: 'index', suffix: 'html'})"), "index_1.html"),
        (script("var n = 2, c = 0; createPageHTML(n, c, 'index', 'htm')"), "index_1.htm"),
        (script(VARIABLES % (0, 3)), "index_1.htm index_2.htm"),
        (script("var currentPage = 0; var countPage = 2"), "index_1.html"),
        (script("var totalPage = 3; function go(p) { location = '?page=' + p }"), "?page=2 ?page=3"),
        (script('createPageHTML(1, 0, "index", "html")') + script(VARIABLES % (0, 1)), ""),
        (script("x = ['text/html', '/api/list', 'a.b', '/a.js', '.html', 'index.html', id + '.htm']"), ""),
        (script("// location = '/old.htm'\n/* '/older.htm' */ $.post('/count.html')"), ""),
        ("<meta name=robots content=nofollow><b onclick=\"open('/a.htm')\">", ""),
        ("<a rel=nofollow onclick=\"open('/a.htm')\">", ""),
    ],
)
def test_what_is_guessed(markup, expected):
    assert sorted(links(markup)) == sorted(expected.split())


@pytest.mark.parametrize(
    "markup",
    [
        "<b onclick=\"location='/user/logout.jsp'\">x</b>",
        "<b onclick=\"location='/news.do?method=doDelete&id=1'\">x</b>",
        "<b onclick=\"if (confirm('?')) location='/n.do?op=3'\">x</b>",
        "<b onclick=\"location='/n.do?op=3'\">删除</b>",
        "<b onclick=\"delItem('/n/3')\">x</b>",
        "<b data-url=/n/3 data-method=delete>x</b>",
        script("function del(id) { location = '/n.do?id=' + id }") + "<b onclick=del(3)>x</b>",
        script("$('#logout').click(function () { location.href = '/u/bye.do' })"),
        script("location = '/logout'"),
    ],
)
def test_actions_are_not_guessed(markup):
    assert links(markup) == {}


def test_later_pages_of_a_list_name_only_the_next_few():
    assert list(links(script(VARIABLES % (1, 3)), "/news/index_1.htm")) == ["index_2.htm"]
    assert list(links(script("createPageHTML('d', 3, 2, 'l', 'htm', 9)"), "/news/l_2.htm")) == ["l_3.htm"]
    assert len(links(script('createPageHTML(900, 7, "index", "html")'), "/news/index_7.html")) == 5


def test_labels_and_marks():
    markup = """<a href=a.htm>real</a><p onclick="open('a.htm')">again</p><p onclick="open('b.htm')">通知</p>
        <div pdfsrc="/u/1.pdf" sudyfile-attr="{'title':'校历.pdf'}"></div>
        <script type="text/xml"><datastore><nextgroup><![CDATA[<a href="/more.jsp?page=1"></a>]]></nextgroup>
        <recordset><record><![CDATA[<tr><td><a href='c.htm' title="全名">全…</a>]]></record></script>"""
    assert links(markup) == {
        "a.htm": "real",
        "b.htm": f"{GUESSED}通知",
        "/u/1.pdf": f"{GUESSED}{EMBEDDED}校历.pdf",
        "/more.jsp?page=1": GUESSED + SITEMAP,
        "c.htm": f"{GUESSED}全名",
    }


@pytest.mark.parametrize(
    ("markup", "redirects"),
    [
        (script('window.location.href = "/cn/"'), True),
        (script("top.location.replace(location.origin + '/cn/')") + "<a href=/cn/>跳转</a>", True),
        (script("location = location.protocol + '//' + location.host + '/cn/'"), True),
        (script("location = 'http://' + location.host + '/cn/'"), True),
        (script("setTimeout(\"location='/cn/'\", 10)"), True),
        (script("window.onload = function () { location.assign('/cn/') }"), True),
        (script("function go() { location = '/cn/' }") + "<body onload=go()>", True),
        ("<body onload=\"location='/cn/'\">", True),
        (script("if (isOld) location = '/cn/'"), False),
        (script("function go() { location = '/cn/' }"), False),
        (script("b.addEventListener('click', () => location = '/cn/')"), False),
        (script("window.open('/cn/')"), False),
        (script("location = '/cn/'") + "words " * 50, False),
    ],
)
def test_only_an_unconditional_script_counts_as_a_redirect(markup, redirects):
    assert links(markup)["/cn/"].startswith(ONWARD) == redirects


def test_the_number_of_guesses_is_limited():
    assert len(links(script(str([f"/{n}.htm" for n in range(3000)])))) == MAX_LOOSE_STRINGS
    assert len(links(script('createPageHTML(999999, 0, "index", "html")'))) == MAX_PAGER_PAGES
    assert len(links("".join(f"<i data-url=/{n}></i>" for n in range(3000)))) == MAX_GUESSES


PIECES = (
    "location = function f ( ) { } [ ] , : ; + . ' \" ` ${ \\ \\ud800 / /* 0 ² 12 '/a.htm' 'html' page value "
    "countPage createPageHTML <a href= <![CDATA[ ]]> val"
)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=30))
def test_any_script_gives_only_web_addresses(pieces):
    code = "page;" + " ".join(pieces)
    found = read_html(Raw(script(code).encode(), charset="utf-8", url=f"{SITE}/")).links
    assert all(url.startswith("http://") and url.isascii() for url in found)
