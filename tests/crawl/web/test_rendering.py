"""Pages that need JavaScript, in a real browser."""

import json
import os
import shutil
import socket
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.driving import eventually, paths, started
from tests.servers.web import Reply, page, redirect, web_server
from tests.sources.web.asking import answers, session_for
from xunmi.model import reasons
from xunmi.sources.web import browser, tab
from xunmi.sources.web.messages import Response

SCRIPT = "text/javascript"

APPLICATION = """
const ask = (path, options) => fetch(path, options).then(r => r.ok ? r.json() : Promise.reject());
const List = {
  data: () => ({items: []}),
  async created() { ask('/api/me').catch(() => {}); this.items = await ask('/api/news'); },
  template: `<router-link v-for="n in items" :to="'/news/' + n">第{{ n }}条</router-link>
    <a href="#top">top</a>`,
};
const Item = {
  data: () => ({text: '加载中…'}),
  async created() {
    const headers = {'X-Token': document.cookie};
    const body = this.$route.params.id;
    this.text = await ask('/api/item', {method: 'POST', headers, body}).catch(() => '出错了');
  },
  template: '<article>{{ text }}</article>',
};
const routes = [{path: '/', component: List}, {path: '/news/:id', component: Item}];
Vue.createApp({template: '<h1>Campus</h1><router-view/>'})
  .use(VueRouter.createRouter({history: VueRouter.%s(), routes})).mount('#app');
"""
SHELL = """<!doctype html><title>Campus</title><link rel="canonical" href="/">
<noscript>Please enable JavaScript to continue.</noscript><div id="app"></div>
<script src="/vue.js"></script><script src="/router.js"></script><script src="/app.js"></script>"""


@pytest.fixture
def chromium():
    if not shutil.which("chromium"):
        pytest.skip("there is no Chromium on PATH")


@pytest.fixture
def application(chromium):
    if "XUNMI_TEST_VUE" not in os.environ:
        pytest.skip("XUNMI_TEST_VUE does not name the folder of Vue and Vue Router")
    folder, news = Path(os.environ["XUNMI_TEST_VUE"]), {"7": "图书馆周末闭馆", "8": "食堂推出新菜"}

    def item(handler):
        assert handler.headers["X-Token"] == "token=1"
        return data(news[handler.body.decode()])

    pages = {
        "/": Reply(SHELL, headers={"Set-Cookie": "token=1"}),
        "/vue.js": Reply((folder / "vue.global.prod.js").read_bytes(), type=SCRIPT),
        "/router.js": Reply((folder / "vue-router.global.prod.js").read_bytes(), type=SCRIPT),
        "/app.js": Reply(APPLICATION % "createWebHashHistory", type=SCRIPT),
        "/api/me": Reply(status=401),
        "/api/news": lambda _: data(list(news)),
        "/api/item": item,
    }
    with web_server(pages) as site:
        site.news = news
        yield site


def data(value):
    return Reply(json.dumps(value), type="application/json")


def shell(code):
    return f'<title>Shell</title><div id="app"></div><script>{code}</script>'


def browsers(process):
    return [child for child in process.children(recursive=True) if "chrom" in child.name()]


def test_routes_are_pages_that_stay_fresh_and_outlast_an_outage(engine, application):
    site = application
    [report] = engine.crawl(site.url)
    assert (report.ok, report.failed, paths(engine)) == (True, 0, ["/", "/#/news/7", "/#/news/8"])
    assert [hit.url for hit in engine.search("闭馆").hits] == [f"{site.url}/#/news/7"]
    assert engine.why(f"{site.url}/#/news/8").address == f"{site.url}/#/news/8"
    assert (site.asked().count("/vue.js"), paths(engine, "enable"), browsers(psutil.Process())) == (1, [], [])

    site.news["7"] = "图书馆照常开放"
    assert engine.crawl()[0].updated == 1
    assert (paths(engine, "照常"), paths(engine, "闭馆")) == (["/#/news/7"], [])

    site.pages["/api/item"] = Reply(status=503)
    [report] = engine.crawl()
    assert (report.failed, report.removed, paths(engine, "照常"), paths(engine, "出错")) == (
        2,
        0,
        ["/#/news/7"],
        [],
    )
    assert "/api/item, but the server answered 503" in engine.why(f"{site.url}/#/news/7").reason

    engine.add(site.url, no_browser=True)
    assert (engine.crawl()[0].ok, paths(engine)) == (True, ["/"])


@pytest.mark.unclustered
def test_the_source_says_what_is_missing_until_it_is_installed(engine, application, monkeypatch):
    site = application
    site.pages["/app.js"] = Reply(APPLICATION % "createWebHistory", type=SCRIPT)
    site.pages |= dict.fromkeys(("/news/7", "/news/8"), SHELL) | {"/plain": page("plain words", "/")}
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "playwright", None)
        assert 'pip install ".[browser]"' in engine.crawl(site.url)[0].problem
        assert 'the extra "browser"' in engine.sources()[0].problem
        trace = engine.why(site.url)
        assert (trace.state, trace.cause_code) == ("named", "no-browser-extra")
        # Where the start can be read, the source has not failed.
        [report] = engine.crawl(engine.add(f"{site.url}/plain", name="mixed"))
        assert (report.ok, report.failed, '".[browser]"' in report.notes[0]) == (True, 0, True)
        assert ['".[browser]"' in (each.warning or "") for each in engine.sources()].count(True) == 1
        engine.remove("mixed")
    with monkeypatch.context() as patch:
        patch.setattr(browser, "_choices", lambda: iter([{"executable_path": "/no/such/browser"}]))
        assert "playwright install chromium" in engine.crawl()[0].problem
    assert engine.crawl()[0].ok
    assert (paths(engine, "新菜"), engine.sources()[0].warning) == (["/news/8"], None)


def test_the_browser_reaches_only_what_the_source_allows(engine, chromium):
    with (
        web_server({"/lib.js": Reply("app.append('library')", type=SCRIPT)}, "127.0.0.2") as other,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        there, stun = f"127.0.0.1:{tcp.getsockname()[1]}", f"stun:127.0.0.1:{udp.getsockname()[1]}"
        ways_out = [
            *(f"fetch('{url}')" for url in (f"//{there}/", "/hop", "/secret/a", "/api/logout", "/skip/a")),
            "fetch('/put', {method: 'PUT'})",
            f"new WebSocket('ws://{there}/')",
            "new WebSocket('ws://' + location.host + '/socket')",
            f"const c = new RTCPeerConnection({{iceServers: [{{urls: '{stun}'}}]}}); "
            "c.createDataChannel(''); c.setLocalDescription()",
            f"window.open('//{there}/')",
            "navigator.sendBeacon('/beacon')",
            "navigator.serviceWorker.register('/service.js')",
            "new Image().src = '/picture.png'",
            f"app.insertAdjacentHTML('afterend', '<link rel=preconnect href=//{there}>"
            f"<form action=/form></form><iframe src=//{there}/></iframe>'); document.forms[0].submit()",
            "new Worker('/worker.js').onmessage = event => app.append(event.data)",
            "app.appendChild(document.createElement('p')).attachShadow({mode: 'open'}).append('shadowed')",
            "setTimeout(() => app.append(' late '), 700)",
        ]
        worker = f"fetch('//{there}/').catch(() => fetch('/data')).then(r => r.json()).then(postMessage)"
        pages = {
            "/robots.txt": Reply("User-agent: *\nDisallow: /secret/", type="text/plain"),
            "/": page("home", "/busy", "/foreign"),
            "/busy": shell("".join(f"try {{ {way} }} catch {{}}\n" for way in ways_out)),
            "/foreign": shell("")
            + f'<iframe src="{other.url}/f"></iframe><script src="{other.url}/lib.js"></script>',
            "/hop": redirect(f"http://{there}/", 302),
            "/worker.js": Reply(worker, type=SCRIPT),
            "/data": data(" worked "),
        }
        with web_server(pages) as site:
            engine.add(site.url, exclude=["/skip/"], headers=["X-Key: 1"])
            [report] = engine.crawl()
            assert paths(engine, "worked shadowed late") == ["/busy"]
            assert set(site.asked()) == pages.keys() - {"/robots.txt"}
            assert all(headers["X-Key"] == "1" for _, _, headers in site.requests)
            assert "--script-hosts" in engine.why(f"{site.url}/foreign").advice
            assert (report.failed, engine.why(f"{site.url}/busy").reason_code) == (1, "partly-rendered")
            assert not other.requests
            pages["/busy"] = page("calm")
            engine.add(site.url, script_hosts=["127.0.0.2"])
            engine.crawl()
        assert paths(engine, "library") == ["/foreign"]
        assert [headers["X-Key"] for _, _, headers in other.requests] == [None, None]
        for listener, take in ((tcp, tcp.accept), (udp, lambda: udp.recv(1))):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                take()


@pytest.mark.unclustered
def test_a_hung_page_gets_a_reason(engine, chromium, monkeypatch):
    monkeypatch.setattr(tab, "SECONDS_TO_RENDER", 0.5)
    with web_server({"/": page("start", "/hung"), "/hung": shell("while (true);")}) as site:
        [report] = engine.crawl(site.url)
        assert (report.ok, engine.why(site.url + "/hung").cause_code) == (True, "too-slow")
    assert browsers(psutil.Process()) == []


@pytest.mark.unclustered
def test_endless_pages_get_a_reason_and_a_crashed_browser_is_replaced(engine, chromium, monkeypatch):
    monkeypatch.setattr(tab, "MAX_REQUESTS", 10)
    killed = []

    def kill_once(handler):
        for process in [] if killed else browsers(psutil.Process())[:1]:
            killed.append(process.kill())
        return data("survived")

    pages = {
        "/": shell(
            "fetch('/kill').then(r => r.json()).then(t => app.innerHTML = t + ' <a href=/next>more</a>')"
        ),
        "/kill": kill_once,
        "/next": page("next", "/endless", "/leaving"),
        "/endless": shell("const more = n => fetch('/more/' + n).then(() => more(n + 1)); more(0)"),
        "/leaving": shell("if (app) location = ['', 'next'].join('/')"),
    }
    with web_server(pages) as site:
        [report] = engine.crawl(site.url)
        causes = [engine.why(site.url + path).cause_code for path in ("/endless", "/leaving")]
    assert (report.ok, causes) == (True, ["too-many-requests", "redirect"])
    assert (len(killed), paths(engine, "survived"), browsers(psutil.Process())) == (1, ["/"], [])


def test_a_public_page_cannot_load_from_a_private_address(chromium):
    with (
        web_server({"/data": data("private")}) as inside,
        closing(session_for("http://8.8.8.8.test")) as session,
    ):
        address = f"http://127.0.0.1.test:{inside.port}/data"
        markup = shell(f"fetch('{address}').catch(() => app.append('refused'))")
        public = Response("http://8.8.8.8.test/", 200, body=markup.encode(), media_type="text/html")
        session.render(public, lambda url: None if url == address else reasons.OTHER_SERVER)
        [rendered] = answers(session)
    assert (rendered.rendering.refusal.root_cause, inside.requests) == (reasons.PRIVATE, [])


@pytest.mark.unclustered
def test_no_browser_outlives_a_killed_crawl(home, chromium):
    with (
        web_server({"/": shell("fetch('/begun'); setTimeout(() => { while (true); }, 200)")}) as site,
        started(home, "crawl", site.url) as crawl,
    ):
        eventually(lambda: "/begun" in site.asked())
        running = browsers(psutil.Process(crawl.pid))
        crawl.kill()
        assert running
        eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in running))
