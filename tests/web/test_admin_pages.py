"""The admin pages in a browser, and every page under axe-core."""

import os
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.driving import PASSWORD, eventually
from tests.patience import PATIENT
from tests.servers.web import page as web_page
from tests.servers.web import web_server

NAME = "name=foreveryonesource"
PAGES = (
    *("", "?q=common", "?q=nothing", "?q=a+AND", "browse", "browse?source=foreveryonesource", "cached/2"),
    *("advanced", "help", "signin", "account", "nowhere", "admin/", "admin/add", f"admin/edit?{NAME}"),
    *(f"admin/source?{NAME}", f"admin/open?{NAME}", f"admin/remove?{NAME}", "admin/reviews", "admin/hide"),
    *(
        "admin/why?address=foreveryonesource/x&as=pupil",
        "admin/users",
        "admin/user?name=pupil",
        "admin/words",
    ),
    *(
        "admin/pins",
        "following",
        "admin/extras",
        "admin/appearance",
        "admin/box",
        "admin/semantic",
        *("admin/import", "admin/alerts", "admin/channel", "admin/backups", "admin/checks", "admin/settings"),
        "admin/audit",
        "admin/statistics",
        "admin/providers",
        "admin/provider?kind=oidc",
    ),
)


def signed_in(browser, school, **options):
    page = browser.new_page(base_url=school.urls[0], locale="zh-CN", **options)
    page.goto("admin/")
    page.get_by_label("用户名").fill("root")
    page.get_by_label("密码").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("来源")
    return page


def test_signing_in_adding_a_source_and_watching_it_being_crawled(browser, school):
    go_on = threading.Event()
    pages = {"/": web_page("校园新闻", "/a"), "/a": web_page("运动会")}
    with web_server(pages) as site, signed_in(browser, school) as page:
        complaints = []
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.get_by_role("link", name="添加来源").click()
        page.get_by_label("地址").first.fill(site.url)
        page.get_by_role("button", name="测试并预览").click()
        expect(page.locator("#dry-run li")).to_have_text(["/", "/a"])
        pages["/a"] = lambda _: go_on.wait(PATIENT) and web_page("运动会")
        page.get_by_role("button", name="添加", exact=True).click()
        expect(page.locator("#live")).to_contain_text("正在获取网页")
        go_on.set()
        expect(page.locator("#live")).to_contain_text("已是最新")
        page.fill("#q", "运动会")
        page.keyboard.press("Enter")
        page.wait_for_url(lambda url: "?q=" in url)
        # The index commits a moment after the crawl has ended.
        eventually(lambda: page.reload() and page.locator(".hit").count() == 1)
        assert complaints == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_axe_finds_nothing_serious_and_no_page_is_too_wide(browser, school, scheme, width):
    if "XUNMI_TEST_AXE" not in os.environ:
        pytest.skip("XUNMI_TEST_AXE does not name axe-core's axe.min.js")
    axe, problems = Path(os.environ["XUNMI_TEST_AXE"]).read_text("utf-8"), []
    with signed_in(browser, school, color_scheme=scheme, viewport={"width": width, "height": 800}) as page:
        for address in PAGES:
            page.goto(address)
            page.evaluate(axe)
            found = page.evaluate(
                "axe.run({preload: false, resultTypes: ['violations']}).then(r => r.violations)"
            )
            problems += [
                (address, each["id"], each["nodes"][0]["html"])
                for each in found
                if each["impact"] in ("serious", "critical")
            ]
            if page.evaluate("document.documentElement.scrollWidth") > width:
                problems.append((address, "too wide"))
    assert problems == []
