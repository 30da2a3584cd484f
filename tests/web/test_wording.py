"""No page has a shell command, and no Chinese page has English, whatever has gone wrong.

The walk begins at every route and follows the links, so a new page is covered by itself. All data is in
Chinese, so any English is ours. Technical text, such as a header or a setting's name, belongs in <code>.
"""

import errno
import os
import re
import shutil
from collections import Counter, deque
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest

import xunmi
from tests.driving import IDENTITY_NUMBER, PASSWORD, serving, write
from tests.extract.making.compound import xls
from tests.servers.ftp import ftp_server
from tests.servers.web import Reply, page, redirect, web_server
from tests.web.conftest import new_root
from xunmi.messages import known, msg, translate, translations
from xunmi.model import reasons
from xunmi.web.app import RULES

COMMAND = re.compile(
    r"\bxunmi [a-z]+|\b(?:pip|playwright|apt|apt-get) install|\b(?:sudo|systemctl|chmod|ssh-keygen|openssl) "
    r"|(?<![\w-])--[a-z][a-z-]+|XUNMI_\w+="
)
# Names of products have capitals, and a sentence has a word without.
ENGLISH = re.compile(r"(?<![\w./:-])[A-Za-z][a-z]+,? [a-z]{2,}(?![\w/:=-]|\.\w)")
# These say which page it is. Other parameters only fill one in.
DISTINGUISHING = {"name", "kind", "reason", "address", "show", "source", "q"}
PAGES_OF_A_KIND = 2
CHINESE = {"Accept-Language": "zh-CN"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.prose, self.code, self._open = [], [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        stated = dict(attrs)
        self.links += [stated["href"]] if tag == "a" and "href" in stated else []
        self.prose += filter(None, map(stated.get, ("title", "placeholder", "aria-label", "alt")))
        if tag in ("code", "pre", "kbd", "textarea") or (tag != "html" and stated.get("lang") == "en"):
            self._open.append(tag)

    def handle_endtag(self, tag):
        if self._open[-1:] == [tag]:
            self._open.pop()

    def handle_data(self, data):
        (self.code if self._open else self.prose).append(" ".join(data.split()))

    def flaws(self):
        """A single word counts if it is a label whose translation was not used."""
        chinese, is_label = translations("zh"), re.compile("[A-Z][a-z]+…?").fullmatch
        return [text for text in self.prose + self.code if COMMAND.search(text)] + [
            text
            for text in self.prose
            if (ENGLISH.search(text) and not text.startswith("SELECT "))
            or (is_label(text) and chinese.get(text, text) != text)
        ]


@pytest.fixture(scope="module")
def troubled(request):
    """An administrator's client, for a home in which much has gone wrong."""
    root = new_root(request, "wording")
    write(
        root / "文档",
        {"通知.txt": "停电通知", "名单.txt": IDENTITY_NUMBER, "坏.pdf": "%PDF-1.4 坏", ".隐": ""},
    )
    write(
        root / "文档",
        {"密.xls": xls([["密"]], password=True), "怪.bin": b"\0\1\2", "藏.txt": "藏", "草稿/甲": ""},
    )
    write(root / "空", {f"{n}.txt": "旧" for n in range(4)})
    write(root / "失", {"甲.txt": "甲"})
    pages = {
        "/": page("首页", "/404", "/500", "/403", "/loop", "/private/1"),
        "/robots.txt": Reply("User-agent: *\nDisallow: /private/"),
        "/500": Reply(status=500),
        "/403": Reply(status=403),
        "/loop": redirect("/loop"),
    }
    with xunmi.Engine(root / "home") as engine, ftp_server(root / "失", user="li", password=PASSWORD) as ftp:
        with web_server(pages) as site:
            engine.add(site.url, name="网站", audience="无人")
            engine.add(root / "文档", exclude=["草稿"], audience="everyone")
            engine.crawl(root / "空", root / "失", "网站", "文档")
        shutil.rmtree(root / "失")
        for file in (root / "空").iterdir():
            file.unlink()
        engine.add(f"ftp://li:wrong@127.0.0.1:{ftp.port}/", name="错密码")
        engine.add(f"ftp://127.0.0.1:{site.port}/", name="关机")
        engine.add(f"https://127.0.0.1:{ftp.port}/", name="错端口")
        engine.crawl("空", "失", "错密码", "关机", "错端口")
        engine.hide("文档/藏.txt")
        engine.providers.add("proxy", "127.0.0.9")
        engine.users.add_table(f"name,password,groups\nroot,{PASSWORD},admins\n李,,教师\n王,,")
        engine.users.disable("王")
        with serving(root / "home") as served, served.visitor("root", headers=CHINESE) as admin:
            admin.closed_port, admin.root = site.port, root
            admin.hits = [hit.id for hit in engine.search("*", limit=100).hits if hit.source == "文档"]
            admin.starts = [f"/admin/why?address={site.url}{path}" for path in (*pages, "/private/1", "/无")]
            yield admin


def walk(client):
    """Each page with its address."""
    routes = [rule.path for rule in RULES if "GET" in rule.methods and not rule.path.startswith("/api/")]
    starts = [path.format(id=id, name="无", provider="无") for path in routes for id in client.hits]
    starts += [f"/?q={query}" for query in ("通知", "没有的词", "*", "甲+AND", "size:大", "(甲")]
    starts += [
        f"/admin/why?address={each}" for each in ("文档/藏.txt", "文档/草稿/甲", "文档/坏.pdf&as=李", "无")
    ]
    waiting, seen = deque([*dict.fromkeys(starts), *client.starts, "/无"]), Counter()
    done = set(waiting)
    while waiting:
        address = waiting.popleft()
        answer = client.get(address)
        assert answer.status_code != 500, address
        if answer.headers.get("content-type", "").startswith("text/html"):
            yield address, (found := Page(answer.text))
            for link in (urlsplit(urljoin(address, each))._replace(fragment="") for each in found.links):
                parameters = dict(parse_qsl(link.query))
                named = [value for name, value in parameters.items() if name in DISTINGUISHING]
                kind = re.sub(r"\d+", "", link.path), *parameters, *named * link.path.startswith("/admin/")
                # Only this server is asked.
                is_ours = not (link.scheme or link.netloc or "lang" in parameters)
                if is_ours and link.geturl() not in done and seen[kind] < PAGES_OF_A_KIND:
                    seen[kind] += 1
                    done.add(link.geturl())
                    waiting.append(link.geturl())


def test_every_page_is_worded_for_its_reader(troubled):
    pages = dict(walk(troubled))
    assert {flaw: address for address, found in pages.items() for flaw in found.flaws()} == {}
    assert len([address for address in pages if address.startswith("/admin/reason?")]) > 5


def test_so_is_the_answer_to_wrong_input(troubled):
    closed, flaws = f"127.0.0.1:{troubled.closed_port}", {}
    for route, fields in [
        (
            "admin/provider?kind=ldap",
            {"do": "save", "address": f"ldaps://{closed}", "user": "甲", "secret": "乙"},
        ),
        (
            "admin/provider?kind=cas",
            {"do": "save", "address": f"http://{closed}", "sites": f"http://{closed}"},
        ),
        ("admin/provider?kind=cas", {"do": "save", "address": f"http://{closed}", "authority": "错"}),
        (
            "admin/provider?kind=proxy",
            {"do": "save", "name": "代理", "address": "127.0.0.9", "name_from": "错"},
        ),
        ("admin/semantic", {"do": "enable", "model": f"http://{closed}/v1"}),
        ("admin/semantic", {"do": "enable", "model": str(troubled.root / "空")}),
        ("admin/add", {"do": "save", "address": str(troubled.root), "exclude": "[9-0]"}),
        ("admin/add", {"do": "save", "address": f"sftp://li@{closed}/", "pin": "错"}),
        ("admin/users", {"files": {"table": '用户名\n"甲'.encode()}}),
        ("admin/users", {"files": {"table": b"PK\3\4"}}),
        ("admin/box", {"allow": "错 错"}),
        ("admin/hide", {"address": "错"}),
        ("view-as", {"name": "王"}),
    ]:
        answer = troubled.submit(route, **fields)
        assert 400 <= answer.status_code < 500, (route, fields)
        flaws |= dict.fromkeys(Page(answer.text).flaws(), route)
    assert flaws == {}


@pytest.mark.parametrize(
    "words",
    [
        *map(os.strerror, (errno.EHOSTUNREACH, errno.ECONNRESET, errno.ETIMEDOUT, errno.EPERM, errno.ENOSPC)),
        "[Errno -2] Name or service not known",
        "[WinError 10061] No connection could be made because the target machine actively refused it",
        "unable to get local issuer certificate",
        "Hostname mismatch, certificate is not valid for 'a'.",
    ],
)
def test_the_usual_errors_of_systems_and_libraries_are_translated(words):
    for message in (
        msg("Cannot reach {address}: {cause}.", address="甲", cause=known(words)),
        reasons.load(reasons.CONNECTION_FAILED(cause=words.lower()).stored),
        reasons.UNTRUSTED(words=words),
    ):
        assert not re.search("[a-z]", translate(message, "zh"))
        assert words.lower() in translate(message, "en").lower()
    assert words in translate(msg('There is no user "{name}".', name=words), "zh")
