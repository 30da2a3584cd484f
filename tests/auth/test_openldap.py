"""OpenLDAP, and through it the rules that hold for every directory."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import xunmi
from tests import driving
from tests.auth.visiting import bearer, sees, sign_in
from tests.driving import eventually, run
from tests.servers.domain import PASSWORD, unique
from tests.servers.ports import own_port
from tests.servers.sign_in import (
    ROOT,
    added,
    changed,
    deleted,
    group_dn,
    ldap_group,
    ldap_user,
    renamed,
    slapd,
    user_dn,
)
from xunmi.errors import ProviderError, UsageError
from xunmi.model.users import Identity

pytestmark = pytest.mark.xdist_group("sign-in")


@pytest.fixture
def member(site, openldap):
    """The name of a new user, who is in the directory's only group "staff"."""
    openldap.apply(ldap_user(name := unique("user")), ldap_group("staff", user_dn(name)))
    site.add_directory(openldap)
    yield name
    openldap.apply(deleted(group_dn("staff")))


def test_all_kinds_of_group_are_found_and_a_circle_ends(site, openldap):
    posix = {"uidNumber": 5001, "gidNumber": 6001, "homeDirectory": "/"}
    openldap.apply(
        ldap_user("陈(1)*", ["posixAccount"], **posix),
        ldap_user("chen", ["posixAccount"], **posix | {"uidNumber": 5002}),
        ldap_group("inner", user_dn("chen"), user_dn("陈(1)*"), group_dn("outer")),
        added(
            group_dn("outer"), objectClass="groupOfUniqueNames", cn="outer", uniqueMember=group_dn("inner")
        ),
        added(group_dn("primary"), objectClass="posixGroup", cn="primary", gidNumber=6001),
        added(group_dn("Lab"), objectClass="posixGroup", cn="Lab", gidNumber=6002, memberUid="chen"),
        *(ldap_group(f"many{number}", user_dn("chen")) for number in range(120)),
    )
    site.engine.providers.add("ldap", openldap.plain, authority=openldap.authority.read_text())
    viewer = site.engine.viewer("chen@school.test")
    many = {f"many{number}" for number in range(120)}
    assert viewer.audiences - many == {"everyone", "intranet", "users", "inner", "outer", "primary", "lab"}
    assert many < viewer.audiences
    assert (viewer.identity.login, viewer.identity.uid, viewer.identity.gids) == ("chen", 5002, {6001, 6002})
    assert viewer.identity.group_names == {(6001, "primary"), (6002, "Lab")}
    assert site.engine.providers.test("ldap", "陈(1)*").groups == ("inner", "outer", "primary")
    assert site.engine.providers.test("ldap", "che*").problem == 'There is no user "che*".'
    [unknown] = site.engine.users.groups_without_members("many7,primry")
    assert (unknown.name, unknown.nearest) == ("primry", "primary")
    openldap.apply(*(deleted(group_dn(name)) for name in many))


def test_a_groups_name_grants_nothing_by_accident(site, client, openldap, member):
    groups = ("admins", "ａｄｍｉｎｓ2", "intranet", "everyone", "x,finance", "ｆｉｎａｎｃｅ")
    openldap.apply(
        ldap_user(other := unique("user")),
        ldap_group("staff", user_dn(other), unit="other"),
        *(ldap_group(name, user_dn(other)) for name in groups),
    )
    assert (sign_in(client, other), sees(client)) == (303, {"users"})
    with site.served.visitor(listener=1) as outside:
        assert (sign_in(outside, other), outside.search("common")["total"]) == (303, 1)
    theirs = site.engine.users.named(other).groups
    assert len(theirs) == 7
    assert all(re.fullmatch(r"[\w-]+\.[0-9a-f]{12}", group) for group in theirs)
    assert site.engine.users.groups_without_members(",".join(theirs)) == []
    with pytest.raises(UsageError, match="Several groups"):
        site.add_directory(openldap, admin_group="staff")
    site.add_directory(openldap, admin_group=group_dn("staff"))
    assert sees(client) == {"users"}
    assert site.engine.viewer(member).is_admin
    site.add_directory(openldap, admin_group="admins")
    assert client.get("admin/users").status_code == 200
    openldap.apply(deleted(group_dn("admins")), ldap_group("admins", user_dn(other)))
    site.pass_time(300)
    assert client.get("admin/users").status_code == 403
    assert "another group" in site.engine.providers.test("ldap").problem
    openldap.apply(deleted(group_dn("staff", "other")), *(deleted(group_dn(name)) for name in groups))


def test_a_blank_password_is_never_sent_and_guesses_are_limited_under_every_spelling(
    client, openldap, member
):
    for password in ("", " ", "\0", "\u3000"):
        assert sign_in(client, member, password) == 400
    assert openldap.binds(user_dn(member)) == 0
    spellings = [f"SCHOOL\\{member}", f"{member}@school.test", f"ldap/{member}"] * 2
    assert [sign_in(client, name, "wrong") for name in spellings] == [400] * 5 + [429]
    assert openldap.binds(user_dn(member)) == 5


def test_nobody_takes_over_an_account_with_the_same_name(site, client, openldap, member):
    openldap.apply(ldap_user("root"))
    assert (sign_in(client, "root"), sees(client)) == (303, {"users"})
    assert "Change the password" not in client.get("account").text
    fields = {"do": "password", "old": driving.PASSWORD, "password": "new password", "again": "new password"}
    assert client.submit("account", **fields).status_code == 400
    with pytest.raises(UsageError, match="kept by its sign-in provider"):
        site.engine.users.reset_password("ldap/root")
    assert sign_in(client, "root", driving.PASSWORD) == 303
    assert "admins" in sees(client)
    site.engine.providers.add("ldap", openldap.plain, name="second", authority=openldap.authority.read_text())
    assert sign_in(client, "second/root") == 303
    assert [user.name for user in site.engine.users.all()] == ["ldap/root", "root", "second/root"]


def test_leaving_a_group_acts_on_sessions_and_tokens_and_a_new_name_keeps_them(
    site, client, openldap, member
):
    assert sign_in(client, member) == 303
    token = bearer(site.engine.users.token(member))
    openldap.apply(changed(group_dn("staff"), member=ROOT), renamed(user_dn(member), f"uid={member}-new"))
    assert sees(client) == sees(client, headers=token) == {"users", "staff"}
    site.pass_time(300)
    assert sees(client, headers=token) == sees(client) == {"users"}
    assert site.engine.users.all()[0].name == f"ldap/{member}-new"


@pytest.mark.parametrize(
    "change",
    [
        {"pwdAccountLockedTime": "000001010000Z"},
        {"pwdEndTime": "20200101000000Z"},
        {"objectClass": ["inetOrgPerson", "shadowAccount"], "shadowExpire": 1},
        None,
    ],
)
def test_an_account_that_is_locked_expired_or_deleted_is_out(site, client, openldap, member, change):
    assert sign_in(client, member) == 303
    token = bearer(site.engine.users.token(member))
    openldap.apply(changed(user_dn(member), **change) if change else deleted(user_dn(member)))
    site.pass_time(300)
    assert (sees(client), sees(client, headers=token), sign_in(client, member)) == (set(), 401, 400)
    with pytest.raises(UsageError, match="disabled, locked, expired or deleted"):
        site.engine.viewer(member)


def test_users_are_rechecked_before_they_would_have_to_wait(site, openldap, member):
    token = site.engine.users.token(member)
    openldap.apply(changed(group_dn("staff"), member=ROOT))
    with xunmi.Engine(site.home) as engine:
        authenticator = engine.authenticator
        assert authenticator.rechecker.attend(authenticator.account("token", token).external) is None
        for seconds, groups in ((100, ("staff",)), (100, ())):
            site.pass_time(seconds)
            authenticator.rechecker.run_round()
            assert engine.users.named(member).groups == groups


def test_while_the_directory_hangs_only_what_rests_on_it_waits_and_then_ends(site, client, openldap, member):
    assert sign_in(client, member) == 303
    with site.served.visitor() as leaving, ThreadPoolExecutor() as pool, ExitStack() as outage:
        assert sign_in(leaving, member) == 303
        outage.enter_context(openldap.hanging())
        site.pass_time(200)
        assert sees(client) == {"users", "staff"}
        site.pass_time(100)
        waiting = pool.submit(client.get, "?q=common")
        account, theirs = pool.submit(client.get, "account"), pool.submit(leaving.get, "")
        with site.served.visitor("root") as administrator:
            assert "admins" in sees(administrator)
            assert "cannot be confirmed" in waiting.result().text
            assert "127.0.0.1/staff" not in waiting.result().text
            assert account.result().status_code == 303
            proof = re.search(r'name="proof" value="(\w+)"', theirs.result().text)[1]
            key = leaving.cookies["xunmi_session"]
            assert leaving.post("signout", data={"proof": proof}).status_code == 303
            eventually(lambda: "did not answer within" in administrator.get("admin/providers").text)
    eventually(lambda: sees(client) == {"users", "staff"})
    assert sees(client, headers={"Cookie": f"xunmi_session={key}"}) == set()
    assert site.engine.providers.named("ldap").problem is None


def test_a_refused_password_of_ours_is_not_sent_again_until_an_administrator_says_so(
    site, client, openldap, member
):
    openldap.apply(ldap_user(account := unique("reader")))
    site.add_directory(openldap, user=user_dn(account))
    openldap.apply(changed(user_dn(account), userPassword="another"))
    before = openldap.binds(user_dn(account))
    assert [sign_in(client, member) for _ in range(7)] == [503] * 7
    assert openldap.binds(user_dn(account)) == before + 1
    assert "refused the name" in run(site.home, "auth", "test", expect=1).stdout
    openldap.apply(changed(user_dn(account), userPassword=PASSWORD))
    assert site.engine.providers.test("ldap").problem is None
    assert sign_in(client, member) == 303


def test_a_provider_that_fails_its_test_is_not_saved(site, openldap, tmp_path):
    providers, options = site.engine.providers, {"user": user_dn("reader"), "secret": PASSWORD}
    trusted = options | {"authority": openldap.authority.read_text()}
    with slapd(tmp_path, tls=False) as plain, pytest.raises(ProviderError, match="offers no TLS"):
        try:
            providers.add("ldap", plain.plain, **options)
        finally:
            assert plain.binds(user_dn("reader")) == 0
    for kind, address, changes, said in (
        ("ldap", f"ldaps://127.0.0.1:{own_port('127.0.0.1')}", trusted, "Connection refused"),
        ("ldap", openldap.plain.replace("ldap:", "ldaps:"), trusted, "Cannot reach"),
        ("ldap", openldap.address, options, "not trusted"),
        ("ldap", openldap.address, trusted | {"secret": " "}, "needs a password"),
        ("ldap", openldap.address, trusted | {"secret": "wrong"}, "refused the name"),
        ("ldap", openldap.address, trusted | {"base": "ou=none,dc=school,dc=test"}, "does not exist"),
        ("ldap", openldap.address, trusted | {"admin_group": "nobody"}, "has no group"),
        ("ldap", openldap.address, {"authority": "text"}, "in PEM"),
        ("ldap", "127.0.0.1", {}, "ldaps://HOST"),
        ("ldap", "ldaps://li:secret@127.0.0.1", {}, "out of the address"),
        ("ldap", openldap.address, {"sites": ("http://127.0.0.1/",)}, "takes no --site"),
        ("cas", "http://cas.invalid/", {}, "must start with https"),
        ("proxy", "0.0.0.0/0", {}, "narrow range"),
        ("saml", "", {}, "no kind of provider"),
    ):
        with pytest.raises((ProviderError, UsageError), match=said):
            providers.add(kind, address, **changes)
    assert providers.all() == []


def test_the_password_goes_to_no_new_address_and_a_backup_carries_it(site, openldap, member, tmp_path):
    with pytest.raises(UsageError, match="needs a password"):
        site.engine.providers.add("ldap", openldap.plain, name="ldap")
    site.engine.backup(tmp_path / "backup.zip")
    run(tmp_path / "new", "restore", tmp_path / "backup.zip")
    with xunmi.Engine(tmp_path / "new") as restored:
        assert restored.providers.test("ldap", member).groups == ("staff",)
        (tmp_path / "new/secret.key").unlink()
        assert "cannot be read" in restored.providers.test("ldap").problem
    assert 'password of "ldap" cannot be read' in run(tmp_path / "new", "doctor", expect=1).stdout


def test_only_a_provider_that_says_so_has_this_machines_accounts(site, openldap, member, monkeypatch):
    monkeypatch.setattr(
        "xunmi.auth.external.machine_identity", lambda name, **_: Identity(login=name, uid=1234)
    )
    assert site.engine.viewer(member).identity == Identity()
    site.add_directory(openldap, unix_accounts=True)
    assert site.engine.viewer(member).identity == Identity(login=member, uid=1234)
