"""Previews, page pictures and thumbnails, over HTTP and in a browser."""

import html
import io
import os
import re
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image
from playwright.sync_api import expect

import xunmi
from tests.driving import IDENTITY_NUMBER, load, marks, serving, write
from tests.extract.making.pictures import saved
from tests.extract.making.printed import pdf, placed
from tests.servers.ftp import ftp_server
from tests.servers.web import Reply, web_server
from tests.servers.web import page as web_page
from tests.web.conftest import new_root

REPORT = pdf(
    "cover",
    "one budget",
    "nothing here\n" * 30,
    "the 預算 and budgets\nbudget plan 128,500.00",
    title="Yearly",
)
LONG = "".join(
    f"line {n} {'needle' if n in (5, 2500) else ''} {'haystack' * (n == 2500)}\n" for n in range(3000)
)
TURNS = (0, 90, 180, 270)


def turned(degrees):
    """The only ink on the page is the word that is looked for."""
    document = pypdfium2.PdfDocument(pdf(placed([(150, 600, "rotated")])))
    document[0].set_cropbox(100, 400, 400, 700)
    document[0].set_rotation(degrees)
    document.save(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(scope="module")
def served(request):
    root = new_root(request, "previews")
    frames = [Image.new("RGB", (60, 40), colour) for colour in ("red", "blue")]
    files = {
        "report.pdf": REPORT,
        "long.txt": LONG,
        "fax.tiff": saved(frames[0], "TIFF", save_all=True, append_images=frames[1:]),
        "broken.pdf": b"%PDF-1.4 and nothing more",
        "locked.pdf": pdf("secret", password=True),
        "vast.png": saved(Image.new("1", (10_000, 10_000))),
        "roster.pdf": pdf(f"roster {IDENTITY_NUMBER}"),
        **{f"{name}.pdf": pdf(name) for name in ("edited", "closed", "hidden")},
        **{f"turned{degrees}.pdf": turned(degrees) for degrees in TURNS},
        **{f"teams/t{n:02}/list.txt": f"team {n}" for n in range(70)},
    }
    write(root / "docs", files)
    write(root / "ftp", {"remote.pdf": pdf("remote one", "remote two")})
    pages = {
        "/": web_page("news", "/a.pdf"),
        "/a.pdf": Reply(pdf("attached", "more"), type="application/pdf"),
    }
    with ExitStack() as stack:
        ftp, site = stack.enter_context(ftp_server(root / "ftp")), stack.enter_context(web_server(pages))
        with xunmi.Engine(root / "home") as engine:
            for name, address in (("docs", root / "docs"), ("ftp", ftp.url), ("site", site.url)):
                engine.add(address, name=name, audience="everyone", no_ocr=True)
            engine.crawl()
            load(engine, {"imported.pdf": "imported words"})
        with serving(root / "home", "--public-listen", "127.0.0.1:0", XUNMI_WORKERS="1") as client:
            client.root, client.ftp, client.site = root, ftp, site
            yield client


def hit_for(client, query):
    return client.search(query)["hits"][0]


def step(answer, name):
    address = re.search(rf'href="\./([^"#]+)#match" data-step="{name}"', answer.text)
    return address and f"/preview/{html.unescape(address[1])}"


def picture_of(client, answer):
    address = re.search(r'<img src="\.\.(/picture[^"]+)"', answer.text)[1]
    return address, Image.open(io.BytesIO(client.get(address).content))


def boxes(answer):
    return [
        tuple(map(float, each))
        for each in re.findall(r'<rect x="(.+?)" y="(.+?)" width="(.+?)" height="(.+?)"', answer.text)
    ]


def test_it_opens_at_the_page_that_matched_and_steps_through_the_matches(served):
    hit = hit_for(served, "budget plan")
    answer = served.get(hit["preview"])
    assert (hit["page"], picture_of(served, answer)[0]) == (4, f"/picture/{hit['id']}?page=4")
    visited = []
    for _ in range(4):
        answer = served.get(step(answer, "next-match"))
        visited.append((picture_of(served, answer)[0][-1], len(boxes(answer))))
    assert sorted(visited) == [("2", 1), ("4", 3), ("4", 3), ("4", 3)]
    last = served.get(f"/preview/{hit['id']}?page=99")
    assert (picture_of(served, last)[0][-1], step(last, "next-page")) == ("4", None)
    assert served.get(f"/picture/{hit['id']}?page=5").status_code == 404


@pytest.mark.parametrize("query", ["预算", "128500"])
def test_other_spellings_are_marked(served, query):
    assert len(boxes(served.get(hit_for(served, query)["preview"]))) == 1


@pytest.mark.parametrize("degrees", TURNS)
def test_a_mark_lies_on_its_word_however_the_page_is_turned_and_cropped(served, degrees):
    answer = served.get(hit_for(served, f"rotated name:turned{degrees}.pdf")["preview"])
    left, top, right, bottom = picture_of(served, answer)[1].convert("L").point(lambda v: v < 128).getbbox()
    [(x, y, width, height)] = boxes(answer)
    assert x <= left < right <= x + width and y <= top < bottom <= y + height
    assert width * height < 2.5 * (right - left) * (bottom - top)


def test_a_picture_has_pages_and_a_thumbnail_that_only_the_browser_may_keep(served):
    hit = hit_for(served, "fax")
    second = served.get(step(served.get(hit["preview"]), "next-page"))
    assert picture_of(served, second)[1].getpixel((9, 9))[2] > 240
    answer = served.get(hit["thumbnail"])
    assert Image.open(io.BytesIO(answer.content)).getpixel((9, 9))[0] > 240
    assert answer.headers["cache-control"] == "private, no-cache"
    assert served.get(hit["thumbnail"], headers={"If-None-Match": answer.headers["etag"]}).status_code == 304


@pytest.mark.parametrize(
    ("name", "why"), [("broken", "damaged"), ("locked", "password"), ("vast", "too large")]
)
def test_a_file_that_cannot_be_drawn_says_why(served, name, why):
    hit = hit_for(served, name)
    assert why in served.get(hit["preview"]).text
    assert served.get(hit["thumbnail"]).status_code == 404


def test_a_long_text_comes_in_parts_that_add_up_and_opens_at_the_match(served):
    hit = hit_for(served, "needle haystack")
    assert "thumbnail" not in hit and "thumbnail" not in hit_for(served, "imported")
    for address in (hit["preview"], f"{hit['cached']}?q=needle+haystack"):
        assert (
            'line 2500 <span id="match"><mark>needle</mark></span> <mark>haystack</mark>'
            in served.get(address).text
        )
    address, lines = f"/preview/{hit['id']}?part=1", []
    while address:
        answer = served.get(address)
        assert len(answer.text) < len(LONG)
        lines += re.findall(r"line (\d+)", answer.text)
        address = step(answer, "next-page")
    assert lines == list(map(str, range(3000)))


def test_a_remote_file_is_fetched_once_for_all_its_pages(served):
    for query, fetches in (("remote", lambda: served.ftp.arguments("RETR")), ("attached", served.site.asked)):
        hit, before = hit_for(served, query), len(fetches())
        first = served.get(hit["preview"])
        assert boxes(first) and picture_of(served, served.get(step(first, "next-page")))[0].endswith("page=2")
        assert served.get(hit["thumbnail"]).status_code == 200
        assert len(fetches()) == before + 1


def statuses(client, hit):
    return {client.get(f"/{route}/{hit['id']}").status_code for route in ("preview", "picture", "thumbnail")}


def test_the_rule_of_the_download_also_holds_for_what_is_cached(served):
    hits = {name: hit_for(served, name) for name in ("edited", "closed", "roster", "attached", "remote")}
    assert all(statuses(served, hit) == {200} for hit in hits.values())
    before = served.get(hits["edited"]["thumbnail"]).content
    write(served.root / "docs", {"edited.pdf": pdf(f"edited {IDENTITY_NUMBER}")})
    (served.root / "docs/closed.pdf").chmod(0o600)
    assert statuses(served, hits["closed"]) == {404}
    assert served.get(hits["edited"]["thumbnail"]).content != before
    with served.visitor(listener=1) as outsider:
        assert statuses(outsider, hits["remote"]) == {200}
        assert "remote one" not in outsider.get(f"/preview/{hits['remote']['id']}?view=text").text
        assert statuses(outsider, hits["roster"]) == statuses(outsider, hits["attached"]) == {404}
        assert statuses(outsider, hits["edited"]) <= {503, 404}
        assert not {"preview", "thumbnail"} & {*hit_for(outsider, "attached"), *hit_for(outsider, "needle")}


def test_a_visit_is_audited_once_and_a_thumbnail_is_not(served):
    def events():
        with xunmi.Engine(served.root / "home") as engine:
            return [e.subject for e in engine.context().catalog.audit.read(0, 99, "preview")].count(
                hit["url"]
            )

    served.get((hit := hit_for(served, "hidden"))["thumbnail"])
    assert events() == 0
    picture_of(served, served.get(hit["preview"]))
    assert events() == 1


def test_the_cache_is_in_no_backup_and_is_erased_by_hiding_and_by_removing(served, tmp_path):
    hit, cache = hit_for(served, "hidden"), served.root / "home/previews"
    with xunmi.Engine(served.root / "home") as engine:
        for erase in (lambda: engine.remove("library"), lambda: engine.hide(hit["url"])):
            assert statuses(served, hit) == {200} and list(cache.iterdir())
            erase()
            assert not cache.exists()
        assert statuses(served, hit) == {404}
        served.get(hit_for(served, "budget")["thumbnail"])
        engine.backup(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert not [name for name in backup.namelist() if "previews" in name]


def test_in_a_panel_by_keyboard_which_leaves_typing_alone(page):
    page.set_viewport_size({"width": 1400, "height": 800})
    page.goto("/?q=budget")
    page.evaluate("window.sameDocument = true")
    page.get_by_role("link", name="第 4 页").press("Enter")
    number = page.locator("#preview [name=page]")
    expect(page.locator("#preview #match")).to_be_in_viewport()
    expect(page.locator(".hit")).to_be_in_viewport()
    for key, shown in (("ArrowLeft", "3"), ("n", "4"), ("p", "2")):
        page.keyboard.press(key)
        expect(number).to_have_value(shown)
    page.focus("#q")
    page.keyboard.press("End")
    page.keyboard.type("n")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#q")).to_have_value("budgetn")
    expect(page.locator("#matches")).to_have_text("第 1 / 3 处")
    number.fill("1")
    number.press("Enter")
    expect(page.locator("#matches")).to_have_text("共 3 处")
    page.keyboard.press("Escape")
    expect(page.locator("#preview")).to_have_count(0)
    expect(page.get_by_role("link", name="预览")).to_be_focused()
    assert page.evaluate("window.sameDocument")


def test_on_a_phone_without_javascript(browser, served):
    options = {"viewport": {"width": 360, "height": 640}, "java_script_enabled": False, "locale": "en"}
    with browser.new_page(base_url=served.urls[0], **options) as page:
        page.goto("/?q=needle+OR+budget+OR+haystack")
        page.locator("[for=unfold]").click()
        choice = page.get_by_role("link", name="txt 1")
        assert choice.bounding_box()["height"] >= 44
        assert choice.bounding_box()["y"] < page.locator(".hit").first.bounding_box()["y"]
        choice.click()
        page.get_by_role("link", name="Stored text").click()
        expect(page.locator("#match")).to_be_in_viewport()
        page.go_back()
        page.get_by_role("link", name="Preview").click()
        expect(page.locator("#match")).to_be_in_viewport()
        page.get_by_role("link", name="Next match").click()
        expect(page.locator("#match")).to_have_text("haystack")
        page.get_by_role("link", name="Back to the results").click()
        expect(page.locator(".chip")).to_have_text("txt ×")


def test_folders_open_further_and_filters_outlast_a_new_search_and_the_advanced_form(page):
    page.goto("/?q=team&type=txt&year=2020&sort=name")
    page.evaluate("window.sameDocument = true")
    folders = page.locator("#facet-folder")
    folders.get_by_role("link", name="teams").click()
    folders.get_by_text("另外 62 项").click()
    folders.get_by_role("link", name="显示全部 70 项").click()
    folders.get_by_role("link", name="t69").click()
    expect(page.locator(".hit")).to_have_count(1)
    page.fill("#q", query := "list -draft size:<1MB")
    page.press("#q", "Enter")
    expect(page).to_have_title(re.compile("draft"))
    assert page.evaluate("window.sameDocument")
    page.locator("footer").get_by_role("link", name="高级搜索").click()
    expect(page.get_by_label("不包含字词")).to_have_value("draft")
    page.locator("main").get_by_role("button").click()
    expect(page.locator("#q")).to_have_value(query)
    expect(page.locator(".chip")).to_have_text(["docs ×", re.compile(r"teams\W+t69"), "txt ×", "2020 ×"])
    expect(page.locator(".sorts [aria-current]")).to_have_text("名称")


def test_a_page_past_the_last_shows_the_last(served):
    for number in (9, 5000):
        text = served.get(f"/?q=team+type:txt&page={number}").text
        assert "Page 7" in text and marks(text) and "This is the last one" in text
    assert "t69" in served.get("/browse?source=docs&path=/teams&page=9").text


@pytest.mark.parametrize(("scheme", "width"), [("dark", 1400), ("light", 360)])
def test_axe_finds_nothing_in_results_and_previews(browser, served, scheme, width):
    if "XUNMI_TEST_AXE" not in os.environ:
        pytest.skip("XUNMI_TEST_AXE does not name axe-core's axe.min.js")
    size = {"width": width, "height": 800}
    with browser.new_page(base_url=served.urls[0], color_scheme=scheme, viewport=size) as page:
        for query in ("budget", "needle"):
            page.goto(f"/?q={query}&source=docs")
            page.locator(".look").click()
            expect(page.locator("#match")).to_be_visible()
            page.evaluate(Path(os.environ["XUNMI_TEST_AXE"]).read_text("utf-8"))
            assert page.evaluate("axe.run({preload: false}).then(r => r.violations.map(v => v.id))") == []
            assert page.evaluate("document.documentElement.scrollWidth") <= width
