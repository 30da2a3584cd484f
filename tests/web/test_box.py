"""The search box, in a page of another origin."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

import xunmi
from tests.driving import PASSWORD, load, serving
from tests.homes import prepared
from tests.servers.web import web_server
from xunmi.errors import UsageError
from xunmi.services import origins

MARKUP = '<img src=x onerror="alert(1)">'
HOST_PAGE = """<!doctype html><html lang="{language}"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="require-trusted-types-for 'script'; style-src 'nonce-a'">
<style nonce="a">html {{ font-size: 100px }} * {{ color: lime !important; letter-spacing: 9px }}
body {{ font-size: 16px }} input, li {{ display: none }}</style>
<script>addEventListener("keydown", () => (document.title = "shortcut"))</script>
<title>host</title><mark id="own">own</mark>
<form action="{base}"><input name="q"><script src="{base}box.js" async></script></form>"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """`served.allowed` and `served.other` are sites on its host, so its cookies are not third-party ones."""
    with (
        prepared(home := tmp_path_factory.mktemp("box") / "home"),
        web_server(pages := {}) as allowed,
        web_server(pages) as other,
    ):
        with xunmi.Engine(home) as engine:
            notices = {f"n{n}": {"title": f"图书馆通知 {n}", "text": f"library 第{n}号"} for n in range(12)}
            odd = {"url": "javascript:alert(1)", "title": MARKUP, "text": f"markup {MARKUP}"}
            load(engine, notices | {"odd": odd}, audience="everyone")
            load(engine, {"inside": "library 图书馆内部 secret"}, name="inside")
            engine.users.add("root", PASSWORD, ("admins",))
            origins.allow(engine.context(), [allowed.url])
            token = engine.users.token("root")
        with serving(home, XUNMI_WORKERS="1") as client:
            pages |= {
                f"/{each}": HOST_PAGE.format(language=each, base=client.urls[0]) for each in ("zh-CN", "en")
            }
            client.allowed, client.other, client.token = allowed.url, other.url, token
            yield client


def test_whoever_asks_gets_what_an_anonymous_outsider_would(served):
    with served.visitor("root", headers={"Origin": served.allowed}) as admin:
        assert admin.search("library")["total"] == 13
        for headers in ({}, {"Authorization": f"Bearer {served.token}"}, {"Authorization": "Bearer wrong"}):
            answer = admin.get("api/box/search?q=library", headers=headers)
            assert answer.json()["status"] == "12 results"
            assert answer.headers["access-control-allow-origin"] == served.allowed
            assert admin.get("api/box/suggest?q=secre", headers=headers).json() == {"suggestions": []}
    for origin in (served.other, served.allowed + "0", served.allowed + "/", served.allowed.upper(), "null"):
        answer = served.get("api/box/search?q=library", headers={"Origin": origin})
        assert (answer.status_code, answer.headers["vary"]) == (403, "Origin")
        assert "access-control-allow-origin" not in answer.headers


def test_origins_are_stored_as_a_browser_spells_them(engine):
    context = engine.context()
    typed = [" HTTP://例子.Test:80/ ", "https://[0::1]:8443", "https://a.test", "https://a.test:443"]
    stored = ["http://xn--fsqu00a.test", "https://[::1]:8443", "https://a.test"]
    assert origins.allow(context, typed) == stored
    for wrong in (
        "*",
        "null",
        "a.test:80",
        "https://*.a.test",
        "https://a.test/x",
        "ftp://a.test",
        "http://a@b",
    ):
        with pytest.raises(UsageError):
            origins.allow(context, ["https://b.test", wrong])
    origins.remove(context, "https://A.test/")
    assert origins.listed(context) == stored[:2] and not origins.is_allowed(context, "https://a.test")


def test_it_completes_searches_and_pages_in_place_on_a_phone(browser, served):
    with browser.new_context(viewport={"width": 360, "height": 700}, locale="en") as context:
        with served.visitor("root") as admin:
            cookie = {"name": "xunmi_session", "value": admin.cookies["xunmi_session"], "url": served.urls[0]}
        context.add_cookies([cookie])
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.goto(f"{served.allowed}/zh-CN")
        box, hits, status = page.get_by_role("combobox"), page.locator("ol li"), page.get_by_role("status")
        box.focus()

        asked, method = [], context.new_cdp_session(page)
        page.on("request", lambda request: asked.append(request.url))
        method.send("Input.imeSetComposition", {"text": "tushu", "selectionStart": 5, "selectionEnd": 5})
        page.keyboard.press("Enter")
        method.send("Input.insertText", {"text": "图书"})
        expect(page.get_by_role("option").first).to_contain_text("图书馆")
        assert not any("tushu" in each for each in asked)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(status).to_have_text("12 条结果")
        expect(hits).to_have_count(10)
        expect(hits.first.locator("mark").first).to_have_css("color", "rgb(181, 54, 30)")
        expect(hits.first).to_have_css("letter-spacing", "normal")
        expect(page.locator("#own")).to_have_css("font-weight", "400")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        if axe := os.environ.get("XUNMI_TEST_AXE"):
            page.evaluate(Path(axe).read_text("utf-8"))
            assert page.evaluate("axe.run('xunmi-search', {preload: false}).then(r => r.violations)") == []
        page.get_by_role("button", name="下一页").click()
        expect(hits).to_have_count(2)
        page.keyboard.press("Escape")
        expect(status).to_be_hidden()
        expect(box).to_be_focused()

        for query, said in (
            ("secret", "没有找到结果"),
            ("a AND", "第 3 个字符"),
            ("markup zebra", "部分关键词"),
        ):
            box.fill(query)
            page.keyboard.press("Enter")
            expect(status).to_contain_text(said)
        expect(hits.locator("a")).to_have_text(MARKUP)
        expect(hits).to_contain_text("缺少：zebra")
        assert hits.locator("a").get_attribute("href").startswith(served.urls[0])
        assert (problems, page.title(), page.url) == ([], "host", f"{served.allowed}/zh-CN")

        page.goto(f"{served.other}/en")
        box.fill("library")
        page.get_by_role("button", name="Search").click()
        page.wait_for_url(f"{served.urls[0]}?q=library&lang=en")
