"""Pinning, following and the count of opened results, in a browser."""

import pytest
from playwright.sync_api import expect

import xunmi
from tests.driving import PASSWORD, eventually, load, serving, write
from tests.servers.web import web_server
from tests.web.conftest import new_root
from tests.web.test_admin_pages import signed_in
from xunmi.services import origins


@pytest.fixture(scope="module")
def site(request):
    root = new_root(request, "answers")
    write(root / "docs", {"校历.txt": "校历 寒假", "通知.txt": "停电通知", "报销.txt": "报销流程"})
    with xunmi.Engine(root / "home") as engine:
        engine.crawl(engine.add(root / "docs", audience="everyone"))
        engine.users.add("root", PASSWORD, ("admins",))
        engine.users.add("li", PASSWORD)
        with serving(root / "home", XUNMI_WORKERS="1") as client:
            client.engine = engine
            yield client


def test_from_a_query_that_found_nothing_to_a_synonym_and_a_pin(browser, site):
    site.search("假期 OR Holiday -2026")
    with signed_in(browser, site) as page:
        page.goto("admin/statistics")
        page.locator("#found-nothing").get_by_role("link", name="添加同义词").click()
        expect(page.locator("textarea:focus")).to_have_value("假期, Holiday, ")
        page.go_back()
        page.locator("#found-nothing").get_by_role("link", name="添加置顶结果").click()
        page.get_by_label("链接标题").fill("<b>放假</b>")
        page.get_by_label("链接地址").fill("javascript:alert(1)")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("链接应以")
        page.get_by_label("链接地址").fill("https://www.example.edu/")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_have_text("已保存。")
        page.goto("?q=寒假")
        page.get_by_role("link", name="置顶").click()
        page.get_by_label("搜索词").fill("寒假，假期")
        page.get_by_role("button", name="保存").click()
        page.goto("?q=假期")
        expect(page.locator(".pinned h2")).to_have_text(["<b>放假</b>", "校历.txt"])
        page.goto("?q=寒假&page=2")
        expect(page.locator(".hit")).to_have_count(1)
    answer = site.search("寒假")
    assert (answer["total"], answer["pinned"][0]["hit"]["path"]) == (1, "/校历.txt")
    assert [hit["path"] for hit in answer["hits"]] == ["/校历.txt"]
    host = {"/": f'<html lang="zh"><body><script src="{site.urls[0]}box.js"></script>'}
    with web_server(host) as other, browser.new_page() as page:
        origins.allow(site.engine.context(), [other.url])
        page.goto(other.url)
        page.get_by_role("combobox").fill("假期")
        page.keyboard.press("Enter")
        # The link is for the inside network, and the box is an outsider.
        expect(page.locator("ol a")).to_have_text(["校历.txt"])
        expect(page.locator("ol .facts")).to_contain_text("置顶")


@pytest.mark.parametrize(("query", "script"), [("停电", True), ("报销", False)])
def test_an_opened_result_is_counted_once_and_its_link_stays_direct(browser, site, query, script):
    def card(id):
        return admin.get("admin/statistics").text.partition(f'id="{id}"')[2].partition("</section>")[0]

    with site.visitor("root") as admin, browser.new_page(java_script_enabled=script, locale="zh-CN") as page:
        page.goto(f"{site.urls[0]}?q={query}")
        assert query in card("nothing-opened")
        name = page.locator(".hit h2").inner_text()
        assert page.locator(".hit h2 a").get_attribute("href").startswith("./get/")
        if script:
            page.get_by_role("link", name="预览").click()
        with page.expect_download():
            page.locator(".hit h2 a").click()
        eventually(lambda: name in card("most-opened"))
        assert query not in card("nothing-opened") and ">2<" not in card("most-opened")


def test_following_a_query_and_viewing_as_its_user(browser, site):
    with site.visitor("li") as li, signed_in(browser, site) as page:
        li.submit("following", q="预算")
        page.goto("?q=预算&mode=exact&type=txt")
        page.get_by_role("button", name="关注").click()
        expect(page.get_by_role("button", name="取消关注")).to_be_visible()
        load(site.engine, {f"{n}.txt": f"预算 {n}" for n in range(12)} | {"a.md": "预算"})
        page.get_by_role("link", name="关注").click()
        page.get_by_role("button", name="12 条新结果").dblclick()
        expect(page.locator(".hit")).to_have_count(10)
        page.get_by_role("link", name="下一页").click()
        expect(page.locator(".hit")).to_have_count(2)
        page.get_by_role("link", name="关注").click()
        expect(page.locator(".sheet")).to_contain_text("没有新结果")
        page.get_by_role("button", name="取消关注").click()
        expect(page.locator(".sheet")).to_contain_text("还没有关注")
        with site.visitor("root") as admin:
            proof = admin.get("account").text.partition('name="proof" value="')[2].partition('"')[0]
            admin.submit("view-as", name="li")
            assert "./following" not in (shown := admin.get("?q=预算").text) and "ping=" not in shown
            assert admin.post("following", data={"proof": proof, "visit": 1}).status_code == 403
        assert "13 new results" in li.get("following").text
