"""The pages for imports, checks, backups, settings and alerts, with a server that does the work."""

import json
import shutil

import pytest

import xunmi
from tests.driving import PASSWORD, eventually, load, serving
from tests.servers.web import web_server
from tests.web.conftest import new_root
from tests.web.test_wording import CHINESE, Page


@pytest.fixture(scope="module")
def admin(request):
    root = new_root(request, "operations")
    with xunmi.Engine(root / "home") as engine:
        load(engine, {"a": "word"}, name="公开", audience="everyone")
        engine.users.add("root", PASSWORD, ("admins",))
    with (
        serving(root / "home", "--public-listen", "127.0.0.1:0") as served,
        served.visitor("root", headers=CHINESE) as admin,
    ):
        admin.root, admin.urls = root, served.urls
        yield admin


def shows(admin, route, *words):
    page = eventually(lambda: all(map((got := admin.get(route)).text.__contains__, words)) and got)
    assert Page(page.text).flaws() == []


def test_a_file_is_imported_with_the_messages_of_the_command(admin):
    lines = [{"url": "http://127.0.0.1/b", "text": "停电通知" + " " * (5 << 20)}, {"url": ""}, {"url": 5}, {}]
    data = "\n".join([*map(json.dumps, lines), "{坏"])
    assert admin.submit("admin/import", {"file": ("通知.jsonl", data)}, audience="users").is_redirect
    assert admin.submit("admin/import", {"file": ("整个.json", "[\n]")}).is_redirect
    shows(admin, "admin/import", "通知：1 个条目", "第 5 行", "整个 JSON 文档")
    assert admin.paths("停电") == ["/b"]


def test_checking_and_rebuilding(admin):
    for order in ("doctor", "reindex"):
        assert admin.submit("admin/checks", do=order).is_redirect
    eventually(lambda: admin.get("admin/checks").text.count("已完成") == 2)
    shows(admin, "admin/checks", "目录库：")
    assert admin.paths("word") == ["/a"]


def test_a_backup_is_made_at_once_and_a_failed_one_heads_the_overview(admin):
    folder = admin.root / "备份"
    shows(admin, "admin/", "没有设置定时备份")
    assert admin.submit(
        "admin/backups", do="save", folder=f'"{folder}"', every="02:00", keep="３"
    ).is_redirect
    shows(admin, "admin/backups", "已校验", "立即备份")
    assert "没有设置定时备份" not in admin.get("admin/").text
    shutil.rmtree(folder)
    assert admin.submit("admin/backups", do="now").is_redirect
    for route in ("admin/backups", "admin/"):
        shows(admin, route, "上一次备份失败了")


def test_settings_act_without_a_restart(admin):
    [hit] = admin.search("word")["hits"]

    def statuses():
        """Each new connection may reach another serving process."""
        with admin.visitor(listener=1, headers={"Connection": "close"}) as outsider:
            return {outsider.get(f"cached/{hit['id']}").status_code for _ in range(8)}

    assert statuses() == {404}
    assert admin.submit("admin/settings", public_copies="true", search_deadline="9").is_redirect
    eventually(lambda: statuses() == {200})
    assert admin.submit("admin/settings", public_rate="1").is_redirect
    eventually(lambda: statuses() == {429})
    page = admin.get("admin/settings").text
    assert "XUNMI_SEARCH_DEADLINE" in page and 'name="search_deadline"' not in page


def test_a_channel_is_tested_and_its_address_is_never_shown_again(admin):
    with web_server({"/hunter2": "ok"}) as site:
        assert admin.submit(
            "admin/channel?kind=webhook", do="save", address=f"{site.url}/hunter2"
        ).is_redirect
        assert admin.submit("admin/channel?name=Webhook", do="save", language="zh").is_redirect
        assert "已发送" in admin.submit("admin/channel?name=Webhook", do="test").text and site.asked(200)
    assert "连接被拒绝" in admin.submit("admin/channel?name=Webhook", do="test").text
    for route in ("admin/", "admin/alerts", "admin/channel?name=Webhook", "admin/audit"):
        shows(admin, route)
        assert "hunter2" not in admin.get(route).text


def test_wrong_input_is_explained_and_kept(admin):
    for route, fields in [
        ("admin/import", {"name": "甲/乙", "files": {"file": ("a.csv", "url")}}),
        ("admin/import", {"name": "甲"}),
        ("admin/import", {"groups": "everyone", "audience": "groups", "files": {"file": ("a.csv", "url")}}),
        ("admin/backups", {"folder": "甲", "every": "1d", "keep": "2"}),
        ("admin/backups", {"every": "每天", "folder": str(admin.root), "keep": "2"}),
        ("admin/backups", {"keep": "二", "every": "1d", "folder": str(admin.root)}),
        ("admin/settings", {"time_zone": "北京"}),
        ("admin/settings", {"public_rate": "很多"}),
        ("admin/channel?kind=email", {"recipients": "甲", "address": "127.0.0.1", "password": "hunter2"}),
        ("admin/channel?kind=wecom", {"address": "甲"}),
    ]:
        answer = admin.submit(route, do="save", **fields)
        assert answer.status_code == 400 and f'value="{next(iter(fields.values()))}"' in answer.text, fields
        assert 'role="alert"' in answer.text and "hunter2" not in answer.text
        assert Page(answer.text).flaws() == []
