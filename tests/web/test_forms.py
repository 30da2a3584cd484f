"""Forms that are stale or sent twice, mistyped groups, and the audit log of all that is done."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pytest

import xunmi
from tests.driving import IDENTITY_NUMBER, PASSWORD, load, paths, run, serving, write
from tests.web.conftest import new_root
from xunmi.model.users import Action, Viewer


@pytest.fixture(scope="module")
def admin(request):
    root = new_root(request, "forms")
    write(root / "docs", {"a.txt": "word", "list.txt": IDENTITY_NUMBER})
    with xunmi.Engine(root / "home") as engine:
        engine.crawl(root / "docs")
        engine.users.add("root", PASSWORD, ("admins",))
        engine.users.add("li", PASSWORD, ("staff",))
        with serving(root / "home") as client, client.visitor("root") as admin:
            admin.root, admin.engine, admin.urls = root, engine, client.urls
            yield admin


def hidden_fields(admin, route):
    return dict(re.findall(r'type="hidden" name="(proof|version)" value="(\w*)"', admin.get(route).text))


def events(admin, action):
    return [event.subject for event in admin.engine.context().catalog.audit.read(0, 1000, action)]


def test_a_stale_form_does_not_widen_a_source_again(admin):
    form = hidden_fields(admin, "admin/edit?name=docs") | {
        "do": "save",
        "audience": "intranet",
        "every": "1h",
    }
    admin.engine.add(admin.root / "docs", audience="staff")
    answer = admin.post("admin/edit?name=docs", data=form)
    assert (answer.status_code, admin.engine.sources()[0].audience) == (400, "staff")
    assert "changed this meanwhile" in answer.text and 'value="staff"' in answer.text
    assert admin.post(
        "admin/edit?name=docs", data=form | hidden_fields(admin, "admin/edit?name=docs")
    ).is_redirect
    assert events(admin, "audience")[:2] == ["docs: staff → intranet", "docs: intranet → staff"]


def test_a_source_that_has_changed_since_its_preview_is_not_opened(admin):
    write(admin.root / "notices", {"a.txt": "word"})
    admin.engine.add(admin.root / "notices", exclude=["private"])
    route = "admin/open?name=notices"
    form = hidden_fields(admin, route) | {"sure": "on"}
    admin.engine.add(admin.root / "notices", exclude=[])
    answer = admin.post(route, data=form)
    assert answer.status_code == 400 and "changed this meanwhile" in answer.text and "preview" in answer.text
    assert not any(subject.startswith("notices") for subject in events(admin, "audience"))
    assert admin.post(route, data=form | hidden_fields(admin, route)).is_redirect
    assert events(admin, "audience")[0] == "notices: intranet → everyone"


def test_removing_an_inner_source_warns_of_what_it_exposes(admin):
    write(admin.root / "all", {"a.txt": "word", "pay/b.txt": "word"})
    admin.engine.crawl(admin.root / "all", admin.engine.add(admin.root / "all/pay", audience="staff"))
    warning = "2 of its entries can be found in"
    assert warning in admin.get("admin/remove?name=pay").text
    assert f'{warning} "all", which is for intranet' in run(admin.root / "home", "remove", "pay").stderr


def test_a_stale_form_does_not_give_a_user_a_group_back(admin):
    admin.engine.users.add("wang", PASSWORD, ("staff", "admins"))
    form = hidden_fields(admin, "admin/user?name=wang") | {"do": "groups", "groups": "staff", "admin": "on"}
    admin.engine.users.set_groups("wang", ("staff",))
    assert admin.post("admin/user?name=wang", data=form).status_code == 400
    assert not admin.engine.users.named("wang").is_admin


@pytest.mark.parametrize(
    ("route", "fields", "action"),
    [
        ("admin/user?name=li", {"do": "reset"}, "password"),
        ("account", {"do": "token"}, "token"),
        ("admin/source?name=docs", {"do": "token"}, "token"),
        ("admin/users", {"do": "add", "name": "zhao"}, "user"),
        ("admin/add", {"do": "save", "address": "ftp://127.0.0.1:9/"}, "source"),
    ],
)
def test_a_form_that_is_sent_again_is_carried_out_once(admin, route, fields, action):
    before, form = len(events(admin, action)), hidden_fields(admin, route) | fields
    with ThreadPoolExecutor() as threads:
        answers = list(threads.map(lambda _: admin.post(route, data=form), range(3)))
    answers.append(admin.post(route, data=form))
    assert len({(each.status_code, each.text) for each in answers}) == 1 and answers[0].status_code < 400
    assert len(events(admin, action)) == before + 1


def test_a_form_that_is_filled_in_again_is_carried_out_again(admin):
    pages = [admin.submit("admin/user?name=li", do="reset").text for _ in range(2)]
    assert len({re.search(r"li\t(\S+)", page)[1] for page in pages}) == 2


def test_case_and_width_do_not_make_another_group(engine):
    load(engine, {"a": "word"}, audience="HR, Ｈｒ")
    groups = engine.users.add("li", PASSWORD, ("Hr", "hr")).groups
    assert (groups, engine.sources()[0].audience) == (("hr",), "hr")
    assert paths(engine, viewer=Viewer(frozenset(groups))) == ["/a"]


def test_a_mistyped_group_is_pointed_out(admin, tmp_path):
    home = admin.root / "home"
    write(tmp_path, {"x/a.txt": ""})
    assert 'Did you mean "staff"?' in run(home, "add", tmp_path / "x", "--audience", "staf").stderr
    assert "Nobody is in the group “staf”" in admin.get("admin/").text
    assert 'Did you mean "admins"?' in run(home, "user", "add", "sun", "--group", "admin").stderr
    assert "Did you mean “staff”?" in admin.submit("admin/users", do="add", name="qian", groups="satff").text
    assert run(home, "user", "groups", "sun", "STAFF").stderr == ""


@pytest.mark.parametrize(
    ("table", "groups"),
    [
        ("name,password\nboss,\nli,", ("hr",)),
        ("name,password,groups\nboss\nli,", ("hr",)),
        ("name,groups\nboss,\nli,", ()),
        ("name,groups\nboss,staff\nli,staff", ("staff",)),
    ],
)
def test_a_file_of_users_changes_only_the_groups_that_it_gives(engine, table, groups):
    for name, its in (("root", ("admins",)), ("boss", ("admins", "hr")), ("li", ("hr",))):
        engine.users.add(name, PASSWORD, its)
    engine.users.add_table(table)
    assert [engine.users.named(name).groups for name in ("boss", "li")] == [("admins", *groups), groups]


def test_every_kind_of_event_is_written_and_shown(admin):
    engine = admin.engine
    load(engine, {"a": "word"}, audience="everyone")
    assert "library: everyone" in events(admin, "audience")
    engine.backup(admin.root / "backup.zip")
    admin.submit("admin/channel?kind=webhook", do="save", address=admin.urls[0] + "nowhere")
    admin.submit("admin/channel?name=Webhook", do="remove")
    admin.submit("admin/backups", do="save", folder=str(admin.root / "backups"), every="02:00", keep=1)
    admin.submit("admin/backups", do="off")
    admin.submit("admin/settings", public_rate=601)
    engine.reindex()
    engine.doctor()
    engine.users.add("zhou", PASSWORD)
    engine.users.reset_password("zhou", PASSWORD)
    with admin.visitor("zhou") as zhou:
        zhou.submit("account", do="token")
        zhou.submit("account", revoke=re.search(r'name="revoke" value="(\d+)"', zhou.get("account").text)[1])
        zhou.submit("signout")
        zhou.submit("signin", name="zhou", password="wrong")
    for command in (
        ("search", "word", "--as", "zhou"),
        ("why", admin.root / "docs/a.txt", "--as", "zhou"),
        ("auth", "add", "proxy", "127.0.0.9"),
        ("auth", "remove", "proxy"),
        ("box", "allow", "https://www.example.edu"),
        ("box", "remove", "https://www.example.edu"),
    ):
        run(admin.root / "home", *command)
    engine.users.set_display_name("zhou", "周")
    engine.users.disable("zhou")
    engine.users.enable("zhou")
    engine.users.remove("zhou")
    [hit, *_] = admin.search("name:a.txt source:docs")["hits"]
    for address in (hit["download"], hit["preview"], f"api/text/{hit['id']}"):
        admin.get(address)
    for order in ("pause", "resume", "crawl", "accept"):
        admin.submit("admin/source?name=docs", do=order)
    review = dict(re.findall(r'name="(id|key)" value="(\w+)"', admin.get("admin/reviews?name=docs").text))
    admin.submit("admin/reviews", **review)
    admin.submit("admin/reviews", revoke=(admin.root / "docs/list.txt").as_uri())
    admin.submit("admin/hide", address="docs/none.txt")
    engine.unhide("docs/none.txt")
    admin.submit("admin/words", kind="synonyms", add="a1, a2")
    engine.unpin(engine.pin("word", "docs/a.txt").id)
    admin.submit("admin/appearance", name="School")
    admin.submit("admin/remove?name=library")
    needs_a_model = ["semantic", "semantic-off"]  # The tests of search by meaning look for these.
    for language in ("en", "zh"):
        shown = {each: admin.get(f"admin/audit?action={each}&lang={language}") for each in get_args(Action)}
        assert [each for each in shown if '<td class="name">' not in shown[each].text] == needs_a_model
        assert set(re.findall(r'<option value="([\w-]+)"', admin.get("admin/audit").text)) == set(shown)
    admin.get("admin/?lang=en")
