"""The admin pages, as forms without a script."""

import html
import inspect
import re
import shutil
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

import xunmi
from tests.driving import IDENTITY_NUMBER, PASSWORD, eventually, write
from tests.servers.ftp import ftp_server
from tests.servers.web import page, web_server
from xunmi.cli import sources as cli_sources


@pytest.fixture(scope="module")
def admin(school):
    with school.visitor("root") as client:
        yield client


def value_of(name, text):
    return html.unescape(re.search(f'name="{name}"[^>]* value="([^"]*)"', text)[1])


def added(admin, folder, name, **fields):
    assert admin.submit("admin/add", do="save", address=str(folder), name=name, **fields).status_code == 303
    eventually(lambda: "Up to date" in admin.get(f"admin/source?name={name}").text)
    return f"admin/source?name={name}"


def test_a_web_site_is_tried_without_being_added(admin):
    pages = {"/": page("start", "/a", "/private/b"), "/a": page("a")}
    with web_server(pages) as site:
        fields = {"address": site.url, "exclude": "/private/", "cookie": "id=s3cret"}
        text = admin.submit("admin/add", do="test", **fields).text
    assert site.requests[-1][2]["Cookie"] == "id=s3cret"
    assert "s3cret" not in text
    taken, left_out = text.split("Would be taken")[1].split("Would be left out")
    assert re.findall("<li>(.*?)</li>", taken) == ["/", "/a"]
    assert "/private/b <small>it matches “Leave out paths that match” /private/" in left_out
    assert site.url not in admin.get("admin/").text


def test_a_server_that_is_down_fails_the_test(admin):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"ftp://127.0.0.1:{unused.getsockname()[1]}/"
        assert "cannot be reached" in admin.submit("admin/add", do="test", address=address).text


def test_a_pasted_password_gets_from_the_test_to_the_source_and_never_shows(admin, school, docs):
    write(docs, {"plan.txt": "lockedword"})
    with ftp_server(docs, user="li", password="s3cret-word") as ftp:
        tried = admin.submit("admin/add", do="test", address=ftp.url.replace("//", "//li:s3cret-word@")).text
        assert "/plan.txt" in tried
        fields = {name: value_of(name, tried) for name in ("address", "user", "sealed")}
        admin.submit("admin/add", do="save", name="locked", **fields)
        eventually(lambda: admin.paths("lockedword"))
        assert school.paths("lockedword") == []
        assert "/plan.txt" in admin.submit("admin/edit?name=locked", do="test").text
        token = re.search(r"XUNMI_TOKEN=(\S+)", admin.submit("admin/source?name=locked", do="token").text)[1]
        school.post("api/agent", json={"source": "locked"}, headers={"Authorization": f"Bearer {token}"})
        pages = [admin.get(f"admin/{each}?name=locked").text for each in ("", "source", "edit", "audit")]
        assert "Agent last heard" in pages[0]
        assert "s3cret" not in "".join([tried, *pages])
        admin.submit("admin/remove?name=locked")
    assert admin.search("lockedword")["total"] == 0


def test_editing_pausing_crawling_and_confirming_removals(admin, docs):
    write(docs, {f"many/{n}.txt": "steered" for n in range(60)} | {"broken.pdf": "%PDF-1.4 no", "a.txt": "a"})
    source = added(admin, docs, "steered", depth="3")
    eventually(lambda: admin.search("steered")["total"] == 60 and admin.paths("name:broken"))
    assert admin.submit("admin/add", do="save", address=str(docs)).status_code == 400
    reason = html.unescape(re.search(r'href="\./(reason[^"]*)"', admin.get(source).text)[1])
    why = html.unescape(re.search(r'href="\./(why\?[^"]*)"', admin.get(f"admin/{reason}").text)[1])
    assert "it could not be read" in admin.get(f"admin/{why}").text
    assert "无法解析：文件已损坏" in admin.get(f"admin/{why}", headers={"Accept-Language": "zh"}).text
    unlisted = admin.get("admin/why", params={"address": str(docs / "none.txt")}).text
    assert 'value="crawl"' in unlisted and "xunmi crawl" not in unlisted

    admin.submit(source, do="pause")
    admin.submit("admin/edit?name=steered", do="save", exclude="*.pdf", depth="")
    assert "Paused" in admin.get(source).text
    assert value_of("depth", admin.get("admin/edit?name=steered").text) == ""
    admin.submit(source, do="resume")
    eventually(lambda: not admin.paths("name:broken") and "Up to date" in admin.get(source).text)

    shutil.rmtree(docs / "many")
    admin.submit(source, do="crawl")
    eventually(lambda: "have vanished at once" in admin.get(source).text)
    assert admin.search("steered")["total"] == 60
    admin.submit(source, do="accept")
    eventually(lambda: admin.search("steered")["total"] == 0)
    log = admin.get("admin/audit").text.partition("<tbody>")[2]
    assert all(each in log for each in ("Paused a source", "Confirmed removals", "Signed in", "127.0.0.1"))


def test_opening_is_deliberate_and_identity_numbers_wait_for_a_review(admin, school, docs):
    write(docs, {"list.txt": f"opened 名单 {IDENTITY_NUMBER}", "news.txt": "opened news"})
    for audience in ({"audience": "everyone"}, {"audience": "groups", "groups": "staff, Everyone"}):
        assert admin.submit("admin/add", do="save", address=str(docs), **audience).status_code == 400
    source = added(admin, docs, "opened")
    eventually(lambda: admin.search("opened")["total"] == 2)
    preview = admin.get("admin/open?name=opened").text
    assert ("news.txt" in preview, "list.txt" in preview, "1 document with" in preview) == (True, False, True)
    with school.visitor(listener=1) as outsider:
        assert admin.submit("admin/open?name=opened").status_code == 400
        assert outsider.paths("opened") == []
        admin.submit("admin/open?name=opened", sure="on")
        assert outsider.paths("opened") == ["/news.txt"]

        review = admin.get("admin/reviews?name=opened").text
        fields = {name: value_of(name, review) for name in ("id", "key")}
        admin.submit("admin/reviews", **fields)
        eventually(lambda: outsider.paths("opened") == ["/list.txt", "/news.txt"])
        write(docs, {"list.txt": f"opened again {IDENTITY_NUMBER}"}, modified=None)
        admin.submit(source, do="crawl")
        eventually(lambda: admin.paths("opened again") == ["/list.txt"])
        assert outsider.search("opened")["total"] == 1
        assert admin.submit("admin/reviews", **fields).status_code == 400
        outsider.get(outsider.search("opened")["hits"][0]["download"])
    assert "news.txt" in admin.get("admin/audit?action=download").text


def test_the_button_on_a_hit_hides_at_once_and_the_server_erases(admin, school, docs):
    write(docs, {"a.txt": "regrettable", "b.txt": "regrettable"})
    added(admin, docs, "regret")
    hit = eventually(lambda: (found := school.search("regrettable"))["total"] == 2 and found["hits"][0])
    assert "admin/hide?address=" not in school.get("?q=regrettable").text
    button = re.search(r'href="\./(admin/hide[^"]*)"', admin.get("?q=regrettable").text)[1]
    admin.submit("admin/hide", address=value_of("address", admin.get(button).text), copies="on")
    assert admin.search("regrettable")["total"] == admin.get("api/browse?source=regret").json()["total"] == 0
    assert [admin.get(hit[route]).status_code for route in ("download", "cached")] == [404, 404]
    eventually(lambda: "being erased" not in admin.get("admin/hide").text)


def test_users_and_groups(admin, school):
    table = "2026级名单\r\n学号;姓名;用户组\r\n007;张三;staff\r\n".encode("gbk")
    ticket = value_of("ticket", admin.submit("admin/users", files={"table": table}).text)
    password = re.search(r"007\t(\S+)", admin.submit("admin/users", do="import", ticket=ticket).text)[1]
    with school.visitor() as newcomer:
        newcomer.submit("signin", name="007", password=password)
        assert newcomer.paths("forstafftext")
        admin.submit("admin/user?name=007", do="groups", groups="")
        assert not newcomer.paths("forstafftext")
        version = value_of("version", admin.submit("admin/users?find=007", do="remove", all="on").text)
        admin.submit("admin/users?find=007", do="remove", all="on", version=version)
        assert not newcomer.paths("foruserstext")
    assert admin.submit("admin/users", do="add", name="Root", password=PASSWORD).status_code == 400


def test_synonyms_act_at_once(admin):
    admin.submit("admin/words", kind="synonyms", add="通用, foreveryonetext")
    assert admin.paths("通用") == ["/foreveryonefile.txt"]
    admin.submit("admin/words", kind="synonyms", remove="通用, foreveryonetext")
    assert admin.paths("通用") == []
    assert admin.submit("admin/words", kind="dictionary", add="not Chinese").status_code == 400


def test_name_logo_and_footer_stay_text_and_pictures(admin, school):
    assert admin.submit("admin/appearance", files={"logo": b"<svg onload='x'/>"}).status_code == 400
    admin.submit("admin/appearance", files={"logo": b"\x89PNG.."}, name="<b>一中", footer="<i>备案")
    with school.visitor(listener=1) as outsider:
        text = outsider.get("/").text
        assert ("&lt;b&gt;一中" in text, "&lt;i&gt;备案" in text, "<b>" in text) == (True, True, False)
        assert outsider.get("logo").headers["content-type"] == "image/png"


def test_searches_are_counted_without_who_asked(admin, school):
    for query in ("NoSuchThing", "nosuchthing", IDENTITY_NUMBER, "common"):
        admin.search(query)
    in_vain = re.compile(
        r'Found nothing.*>nosuchthing</a>(?:(?!</div>).)*"faint">2<', re.DOTALL | re.IGNORECASE
    )
    text = eventually(lambda: in_vain.search(text := admin.get("admin/statistics").text) and text)
    assert "<rect" in text
    assert IDENTITY_NUMBER.lower() not in text.lower()
    families = text_string_to_metric_families(school.get("metrics").text)
    samples = {(s.name, s.labels.get("source")): s.value for family in families for s in family.samples}
    assert samples["xunmi_search_seconds_count", None] >= 4
    assert samples["xunmi_source_entries", "foreveryonesource"] == 2


def test_every_option_of_add_has_a_field_on_the_pages(admin, school, docs):
    def fields(route):
        return set(re.findall(r'<(?:input|textarea|select)[^>]* name="(\w+)"', admin.get(route).text))

    options = set(inspect.signature(cli_sources.add).parameters) - {"given", "home", "json"}
    assert options - fields("admin/add") == {"force", "retry_login"}  # These are for a source that exists.
    addresses = ["http://li:x@127.0.0.1:9/", "ftp://127.0.0.1:9/", f"sqlite:///{docs}/a.db", docs]
    edited = set()
    for number, address in enumerate(addresses):
        query = "SELECT 1" if "sqlite" in str(address) else ""
        admin.submit("admin/add", do="save", address=str(address), name=f"kind{number}", query=query)
        edited |= fields(f"admin/edit?name=kind{number}")
        admin.submit(f"admin/remove?name=kind{number}")
    assert options - edited == {"force"}  # It is offered once the check of a new address has failed.


def test_a_source_is_moved_and_renamed_and_its_remedies_are_buttons(admin, school, docs, tmp_path):
    write(docs, {"a.txt": "wandering", "b.bin": "\0"})
    source = added(admin, docs, "before", names_only="on", exclude=f'"{docs}/nothing"')
    assert all(each in admin.get(source).text for each in ("0%", "Matches nothing", 'value="read-contents"'))
    admin.submit(source, do="read-contents")
    hit = eventually(lambda: admin.search("wandering")["hits"])[0]
    with xunmi.Engine(school.root / "home") as engine:
        token = engine.token("before")
    docs.rename(tmp_path / "moved")
    refused = admin.submit("admin/edit?name=before", do="save", address="ftp://127.0.0.1:9/")
    assert refused.status_code == 400 and 'name="force"' in refused.text
    assert "the next crawl replaces the entries" in refused.text
    admin.submit("admin/edit?name=before", do="save", address=str(tmp_path / "moved"), name="after")
    assert admin.get(hit["download"]).text == "wandering"
    agent = {"json": {"source": "before"}, "headers": {"Authorization": f"Bearer {token}"}}
    assert admin.post("api/agent", **agent).status_code == 204
    admin.submit("admin/source?name=after", do="exclude", id=hit["id"])
    eventually(lambda: not admin.paths("wandering"))
    admin.submit("admin/remove?name=after")


def test_a_password_in_a_pasted_address_is_not_repeated(admin):
    for address in ("ftp://li:hunter22@127.0.0.1:9/a", "li:hunter22@127.0.0.1:9/a"):
        for answer in (
            admin.get("admin/why", params={"address": address, "as": "pupil"}, follow_redirects=True),
            admin.submit("admin/pins", kind="link", words="a", title="A", address=address),
            admin.submit("admin/pins", kind="document", words="a", address=address),
            admin.submit("admin/hide", address=address),
        ):
            assert "127.0.0.1:9/a" in answer.text and "hunter22" not in answer.text
    assert "hunter22" not in admin.get("admin/audit").text


def test_a_chinese_path_is_shown_as_it_was_typed_and_saved_as_it_is(admin, docs):
    write(docs, {"资料/a.txt": "spelled"})
    with ftp_server(docs) as ftp:
        added(admin, address := f"{ftp.url}资料/", "spelled")
    assert value_of("address", admin.get("admin/edit?name=spelled").text) == address
    assert admin.submit("admin/edit?name=spelled", do="save", address=address, weight="2").is_redirect
    assert f"{address} needs" in admin.submit("admin/edit?name=spelled", do="save", user="li").text
    admin.submit("admin/remove?name=spelled")
