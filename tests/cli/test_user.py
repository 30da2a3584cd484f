import pytest

from tests.driving import run, run_json
from tests.extract.making.compound import xls
from tests.extract.making.packages import xlsx, zip_of
from xunmi.errors import UsageError
from xunmi.model.users import UserChanges, UserFilter
from xunmi.services.accounts import sign_in
from xunmi.services.user_files import read_users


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
    shown = "张三" if "张三" in text else None
    assert read_users(text).people == [UserChanges("007", "pass word", ("a", "b"), shown)]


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


def test_a_workbook_keeps_its_zeros_and_long_numbers():
    rows = [
        ["2026 级新生名单"],
        [],
        ["序号", "学号（必填）", "姓名", "初始密码", "用户组"],
        [(1, 0), (7, "00000"), "王　芳", "", "一班"],
        [(2, 0), (202601010123, "0.00E+00"), "李\u202e四", (20080131, "#,##0")],
        [(3, 0)],
    ]
    more = {"说明": [["请勿改动表头"]], "教师": [["工號", "姓名"], ["T01", "曾明"]]}
    file = read_users(xls(rows, more_sheets=more))
    assert file.people == [
        UserChanges("00007", None, ("一班",), "王 芳"),
        UserChanges("202601010123", "20080131", (), "李四"),
        UserChanges("t01", None, None, "曾明"),
    ]
    assert (file.unused_columns, file.unused_sheets) == (["序号"], ["说明"])


def sheet_of(rows, state="visible"):
    return zip_of(
        {
            "xl/workbook.xml": f'<sheet name="A" r:id="a"/><sheet name="B" state="{state}" r:id="b"/>',
            "xl/_rels/workbook.xml.rels": '<Relationship Id="a" Target="a.xml"/>'
            '<Relationship Id="b" Target="b.xml"/>',
            "xl/a.xml": rows,
            "xl/b.xml": '<row><c t="str"><v>name</v></c></row><row><c><v>9</v></c></row>',
        }
    )


@pytest.mark.parametrize(
    "data",
    [
        sheet_of(
            '<row r="2"><c r="B2" t="str"><v>groups</v></c><c r="D2" t="inlineStr"><is><t>name</t></is></c>'
            '</row><row r="3"><c r="A3"/><c t="str"><v>a</v></c><c r="D3"><v>1</v></c></row>'
            '<row><c r="D4"><f>D3+1</f><v>2</v></c></row><mergeCell ref="B3:B4"/>',
            "hidden",
        ),
        b"<html><table><tr><td colspan=2>All<tr><th>groups<th>name<tr><td rowspan=2>a<td>1<tr><td>2</table>",
        b'<?xml version="1.0"?><Workbook><Worksheet ss:Name="A"><Table><Row><Cell><Data>groups</Data></Cell>'
        b'<Cell><Data>name</Data></Cell></Row><Row><Cell ss:MergeDown="1"><Data>a</Data></Cell><Cell><Data>1'
        b'</Data></Cell></Row><Row><Cell ss:Index="2"><Data>2</Data></Cell></Row></Table></Worksheet>',
    ],
    ids=["xlsx", "html", "xml"],
)
def test_cells_keep_their_columns_and_a_merged_one_holds_for_each_row(data):
    assert read_users(data).people == [UserChanges("1", None, ("a",)), UserChanges("2", None, ("a",))]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (xlsx([["学号"], [110105194912310021.0]]), "row 2: A spreadsheet keeps only 15 digits"),
        (xlsx([["学号", "姓名"], ["", "张三"]]), "row 2: The user name is missing"),
        (xlsx([["学号"], ["a"]])[:-30], "damaged"),
        (xls([["学号"], ["a"]], password=True), "has a password"),
        (xlsx([["单价"]]), "no column named"),
    ],
    ids=range(5),
)
def test_a_workbook_that_cannot_be_trusted_is_refused(data, complaint):
    with pytest.raises(UsageError, match=complaint):
        read_users(data)


def test_a_dry_run_changes_nothing_and_shows_no_password(engine, home, tmp_path):
    engine.users.add_table("name,groups\nli,a\nsame,a")
    file = tmp_path / "users.xlsx"
    file.write_bytes(
        xlsx([["name", "password", "groups"], ["li", "", "b"], ["same", "", "a"], ["new", "s3cret!!"]])
    )
    said = run(home, "user", "add", "--file", file, "--dry-run").stdout
    assert 'Would change "li". Groups: a → b.' in said and "1 to add, 1 to change, 1 unchanged." in said
    assert "s3cret" not in said + run(home, "user", "add", "--file", file, "--dry-run", "--json").stdout
    assert [user.groups for user in engine.users.all()] == [("a",), ("a",)]
    run(home, "user", "add", "--file", file)
    assert [user.groups for user in engine.users.all()] == [("b",), (), ("a",)]


def test_users_are_found_by_name_display_name_pinyin_group_and_state(engine):
    people = engine.users
    people.add_table("username,name,groups\n01,張三豐,a_b\n02,曾　明,a-b\n03,吕安,\n04,José Li,\n单田,,")
    people.disable("03")
    for wanted, names in {
        **dict.fromkeys(map(UserFilter, ("张三", "zhangsanfeng", "ZSF", "sanf", "zhang san", "０１")), "01"),
        **dict.fromkeys(map(UserFilter, ("曾明", "zengming", "zm")), "02"),
        **dict.fromkeys(map(UserFilter, ("lvan", "luan", "an")), "03"),
        UserFilter("li jose"): "04",
        UserFilter("shantian"): "单田",
        UserFilter("%"): "",
        UserFilter("0", disabled=False): "01 02 04",
        UserFilter(group="A_B"): "01",
        UserFilter(provider="ldap"): "",
    }.items():
        assert [user.name for user in people.with_ids(people.find(wanted))] == names.split(), wanted


def test_many_are_changed_only_when_confirmed_and_never_the_last_administrator(engine, home):
    engine.users.add_table("name,groups\nroot,admins\nold,admins\na,2020\nb,2020\nc,")
    assert "Remove 2 users for good?" in run(home, "user", "remove", "--group", "2020", expect=2).stderr
    assert "not both" in run(home, "user", "remove", "--find", " \u200b", "--yes", expect=2).stderr
    assert "no administrator" in run(home, "user", "disable", "--local", "--yes", expect=2).stderr
    assert run_json(home, "user", "disable", "--group", "2020", "--yes") == {"users": ["a", "b"]}
    engine.users.disable("old")
    with pytest.raises(UsageError, match="no administrator"):
        engine.users.remove("root")
    run(home, "user", "enable", "a")
    run(home, "user", "remove", "--disabled", "--yes")
    assert [user["name"] for user in run_json(home, "user", "list", "--enabled")] == ["a", "c", "root"]
    assert len(engine.users.all()) == 3
