import pytest

from tests.driving import run, run_json
from xunmi.errors import UsageError
from xunmi.model.users import UserChanges
from xunmi.services.accounts import sign_in
from xunmi.services.users import read_users


def test_adding_grouping_resetting_and_removing(engine, home, tmp_path):
    [made] = run_json(home, "user", "add", "Li", "--admin")
    assert sign_in(engine.context(), "li", made["password"])
    (tmp_path / "users.csv").write_bytes("用户名,密码,用户组\r\n王五,,教师、行政\r\n".encode("gbk"))
    assert "Password: " in run(home, "user", "add", "--file", tmp_path / "users.csv").stdout
    listed = {user["name"]: user["groups"] for user in run_json(home, "user", "list")}
    assert listed == {"li": ["admins"], "王五": ["教师", "行政"]}
    [reset] = run_json(home, "user", "reset", "li")
    with pytest.raises(UsageError):
        sign_in(engine.context(), "li", made["password"])
    assert sign_in(engine.context(), "li", reset["password"])
    assert "no administrator" in run(home, "user", "groups", "li", expect=2).stderr
    run(home, "user", "remove", "王五")
    assert [user.name for user in engine.users.all()] == ["li"]


@pytest.mark.parametrize(
    "text",
    [
        'name,password,groups\n007,pass word,"a,b"\n',
        "Staff list\r\n\r\nUser Name;Groups;Password;\r\n 007 ;a,b;pass word;\r\n;;;\r\n",
        "姓名\t学号\t密码\t用户组\r张三\t007\tpass word\ta，b",
    ],
)
def test_tables_as_people_save_them(text):
    assert read_users(text) == [UserChanges("007", "pass word", ("a", "b"))]


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("a,,\n2.02E+11,,", "Line 3: .* cannot be a user name"),
        ("a,short,", "Line 2: A password has"),
        ("a,,x,y", "more cells"),
        ("a,,x\nA,,y", "listed twice"),
        ("a,,intranet", "cannot be the name of a group"),
    ],
)
def test_a_wrong_row_is_named_and_nobody_is_added(engine, rows, complaint):
    with pytest.raises(UsageError, match=complaint):
        engine.users.add_table(f"name,password,groups\n{rows}")
    assert engine.users.all() == []
