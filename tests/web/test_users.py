"""The admin page for users: display names, changing many at once, and the two steps of an import."""

import re

import pytest

import xunmi
from tests.driving import PASSWORD
from tests.extract.making.packages import xlsx
from tests.homes import stored_bytes
from xunmi.web.rendering import with_links


@pytest.fixture(scope="module")
def people(school):
    with xunmi.Engine(school.root / "home") as engine:
        yield engine.users


@pytest.fixture(scope="module")
def admin(school):
    with school.visitor("root") as admin:
        yield admin


def hidden_fields(page):
    return dict(re.findall(r'type="hidden" name="(?!proof)([\w-]+)" value="([^"]*)"', page.text))


def test_a_display_name_is_shown_but_names_nobody(school, people, admin):
    people.add("mimic", PASSWORD, display_name="root")
    with school.visitor("mimic") as mimic:
        assert "<bdi>root</bdi></a>" in mimic.get("").text
        assert mimic.get("admin/").status_code == 403
    latest = admin.get("admin/audit?action=sign-in").text.split("<tr>")[2]
    assert ">mimic</a>" in latest and "root" not in latest


def test_disabling_ends_sessions_and_tokens_for_good(school, people, admin):
    people.add("gone", PASSWORD)
    token, ticked = people.token("gone"), {f"user-{people.named('gone').id}": "on"}
    with (
        school.visitor("gone") as user,
        school.visitor(headers={"Authorization": f"Bearer {token}"}) as program,
    ):
        for operation, signing_in in (("disable", 403), ("enable", 303)):
            assert admin.submit("admin/users", do=operation, **ticked).is_redirect
            assert user.get("account").is_redirect
            assert program.get("api/search?q=a").status_code == program.post("mcp").status_code == 401
            assert user.submit("signin", name="gone", password="a wrong one").status_code == 400
            assert user.submit("signin", name="gone", password=PASSWORD).status_code == signing_in


def test_removal_asks_and_takes_only_those_whom_it_asked_about(people, admin):
    people.add_table("name,groups\n" + "\n".join(f"s{n},class" for n in range(60)))
    route = "admin/users?group=class"
    question = admin.submit(route, do="remove", all="on")
    assert "Remove 60 users?" in question.text
    people.add("late", PASSWORD, ("class",))
    question = admin.submit(route, do="remove", **hidden_fields(question))
    assert "Remove 61 users?" in question.text and people.group_sizes()["class"] == 61
    done = admin.submit(route, do="remove", **hidden_fields(question))
    assert "61 users were removed." in admin.get("admin/" + done.headers["location"][2:]).text
    assert "class" not in people.group_sizes()


def test_an_administrator_cannot_lock_themselves_out(people, admin):
    people.add("deputy", PASSWORD, ("admins",))
    assert (
        "yourself"
        in admin.submit("admin/users", do="remove", **{f"user-{people.named('root').id}": "on"}).text
    )
    assert "your own rights" in admin.submit("admin/user?name=root", do="groups").text
    question = admin.submit("admin/users?group=admins", do="disable", all="on")
    assert "Disable 1 user?" in question.text and "Your own account is left" in question.text
    admin.submit("admin/users?group=admins", do="disable", **hidden_fields(question))
    assert (people.named("root").disabled, people.named("deputy").disabled) == (False, True)


def test_an_import_shows_its_changes_first_and_never_its_passwords(school, people, admin):
    secret = "only in the file"
    table = xlsx(
        [["学号", "姓名", "密码", "用户组"], [20260101, "张三", secret, "admins"], ["teacher", "李四"]]
    )
    preview = admin.submit("admin/users", files={"table": table})
    assert "1 to add, 1 to change" in preview.text and "administrators: 20260101" in preview.text
    assert secret not in preview.text and secret.encode() not in stored_bytes(school.root / "home")
    assert people.named("teacher").groups == ("staff",)
    with school.visitor("root") as other:
        assert "no longer kept" in other.submit("admin/users", do="import", **hidden_fields(preview)).text
    people.set_groups("teacher", ("staff", "hr"))
    preview = admin.submit("admin/users", do="import", **hidden_fields(preview))
    assert "changed this meanwhile" in preview.text
    assert "2 users were saved" in admin.submit("admin/users", do="import", **hidden_fields(preview)).text
    assert "no longer kept" in admin.submit("admin/users", do="import", **hidden_fields(preview)).text
    assert (people.named("teacher").groups, people.named("teacher").display_name) == ((), "李四")
    with school.visitor() as new:
        assert new.submit("signin", name="20260101", password=secret).is_redirect


@pytest.mark.parametrize(
    "line",
    [
        *(
            "见{}。",
            "{}，电话 1",
            "网址：{}；",
            "（{}）",
            "“{}”",
            "【{}】、",
            "《{}》",
            "访问{}了解",
            "{}　备案",
        ),
        *("({})", "See {}.", "Help:{}", "网址:{}", '"{}"', "{}|Home", "<{}>", "{}…", "{},电话"),
    ],
)
def test_a_link_in_the_footer_ends_with_its_address(line):
    for address in (
        "https://beian.example.cn/a?b=1",
        "http://10.0.0.1:8080/",
        "www.example.cn",
        "it@example.cn",
    ):
        assert re.findall(">([^<]*)</a>", with_links(line.format(address))) == [address]
    assert "<b>" not in with_links(line.format("<b>"))
