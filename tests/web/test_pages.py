import pytest
from playwright.sync_api import expect

from tests.driving import eventually


def search(page, query):
    page.fill("#q", query)
    page.press("#q", "Enter")


def test_searching_paging_and_going_back_need_no_reload(page):
    page.goto("/")
    page.evaluate("window.sameDocument = true")
    search(page, "北京大学")
    expect(page.locator("#total")).to_contain_text("250 条结果")
    expect(page.locator(".hit mark").first).to_have_text("北京大学")
    page.get_by_role("link", name="名称").click()
    expect(page.locator(".hit h2").first).to_have_text("n000.txt")
    page.get_by_role("link", name="下一页").click()
    expect(page.locator(".hit h2").first).to_have_text("n010.txt")
    search(page, "新闻")
    expect(page.locator(".hit")).to_have_count(1)
    page.go_back()
    expect(page.locator(".hit h2").first).to_have_text("n010.txt")
    expect(page.locator("#q")).to_have_value("北京大学")
    assert page.evaluate("window.sameDocument")


def test_completion_by_keyboard_and_not_in_mid_composition(page):
    asked = []
    page.on("request", lambda request: "suggest" in request.url and asked.append(request.url))
    page.goto("/")
    page.focus("#q")
    page.clock.install()
    input_method = page.context.new_cdp_session(page)
    input_method.send("Input.imeSetComposition", {"text": "beij", "selectionStart": 4, "selectionEnd": 4})
    page.clock.run_for(1000)
    input_method.send("Input.insertText", {"text": "北京"})
    expect(page.get_by_role("option")).to_have_text(["北京大学"])
    assert len(asked) == 1
    page.press("#q", "ArrowDown")
    page.press("#q", "Enter")
    expect(page.locator("#total")).to_contain_text("250")


def test_copies_are_one_hit_that_lists_its_other_places(page):
    page.goto("/?q=停电通知")
    expect(page.locator(".hit")).to_have_count(1)
    page.get_by_text("另有 1 处相同内容").click()
    expect(page.locator("details li")).to_be_visible()
    for name in ("copy.txt", "通知.txt"):
        expect(page.get_by_role("link", name=name)).to_have_count(1)


def test_from_a_hit_into_the_tree_and_to_a_download(page, served):
    page.goto("/?q=线性代数")
    page.locator(".place").get_by_role("link", name="课件").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    with page.expect_download() as downloading:
        page.get_by_role("link", name="线性 代数.mkv").click()
    assert downloading.value.suggested_filename == "线性 代数.mkv"
    assert downloading.value.path().read_bytes() == served.film
    page.get_by_role("button", name="复制地址").first.click()
    page.press("#q", "Control+v")
    expect(page.locator("#q")).to_have_value(f"{served.ftp.url}%BF%CE%BC%FE/%CD%A8%D6%AA.txt")
    search(page, "停电")
    expect(page.locator("#total")).to_contain_text("1 条结果")


def test_crawled_markup_stays_text(page):
    page.goto("/?q=markup")
    expect(page.locator(".hit")).to_have_count(2)
    expect(page.locator("main")).to_contain_text('<img src=x onerror="alert(1)">.txt')
    expect(page.locator("main img, a[href^=javascript]")).to_have_count(0)
    search(page, '"><script>alert(1)</script> AND')
    expect(page.get_by_role("alert")).to_contain_text("<script>")


def test_everything_works_without_javascript_and_in_english(browser, served):
    page = browser.new_page(base_url=served.urls[0], java_script_enabled=False, locale="zh-CN")
    page.goto("/")
    page.get_by_role("link", name="English").click()
    search(page, "publik")
    page.get_by_role("link", name="public").click()
    expect(page.locator("#total")).to_contain_text("1 result in")
    page.goto("/browse?source=docs&path=/many")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody tr")).to_have_count(50)
    page.close()


def test_the_advanced_form_writes_the_query(page):
    page.goto("/advanced")
    page.get_by_label("包含完整短语").fill("“北京大学”")
    page.get_by_label("包含任一字词").fill("n001，n002 n003")
    page.get_by_label("不包含字词").fill("n003")
    page.get_by_label("来源").select_option("docs")
    page.get_by_label("起始日期").fill("2020-01-01")
    page.locator("main").get_by_role("button").click()
    written = '"北京大学" (n001 OR n002 OR n003) source:docs after:2020-01-01 -n003'
    expect(page.locator("#q")).to_have_value(written)
    expect(page.locator(".hit")).to_have_count(2)


def test_a_late_answer_does_not_replace_a_newer_one(page):
    held = []
    page.goto("/")
    page.route(lambda url: url.endswith("/?q=markup"), lambda route: held.append(route))
    search(page, "markup")
    eventually(lambda: page.title() and held)  # Playwright calls back only while it is being asked.
    search(page, "新闻")
    expect(page.locator(".hit")).to_have_count(1)
    held[0].continue_()
    page.evaluate("fetch('healthz')")
    expect(page).to_have_title("新闻 – 寻觅")


def test_the_search_page_weighs_under_100_kb(page):
    sizes = []
    page.on("response", lambda response: sizes.append(int(response.headers.get("content-length", 0))))
    page.goto("/?q=北京大学", wait_until="networkidle")
    assert 10_000 < sum(sizes) < 100_000


@pytest.mark.parametrize(
    ("accepted", "language"),
    [("zh-CN,en;q=0.9", "zh"), ("en;q=0.2, fr, zh-TW; q=0.8", "zh"), ("zh;q=0", "en"), ("fr, en, zh", "en")],
)
def test_the_language_is_the_one_most_wanted(served, accepted, language):
    with served.visitor(headers={"Accept-Language": accepted}) as visitor:
        assert f'<html lang="{language}' in visitor.get("/").text
