"""Signing in with the accounts of a real domain."""

import json
import time

import pytest

from tests.auth.visiting import bearer, sees, sign_in
from tests.driving import run, run_json
from tests.servers.domain import PASSWORD, unique
from tests.servers.sign_in import Editor, added, changed, deleted
from xunmi.errors import ProviderError

pytestmark = pytest.mark.xdist_group("sign-in")
USERS = "CN=Users,DC=campus,DC=test"
ENABLED, DISABLED = 512, 514


@pytest.fixture
def editor(site, domain):
    editor = Editor(f"ldaps://{domain.host}", domain.authority, "Administrator@campus.test")
    site.add_directory(editor, user="zhao@campus.test")
    return editor


def new_user(name):
    password = f'"{PASSWORD}"'.encode("utf-16-le")
    return added(
        f"CN={name},{USERS}",
        objectClass="user",
        sAMAccountName=name,
        unicodePwd=password,
        userAccountControl=ENABLED,
    )


def test_one_command_sets_it_up_and_people_find_what_is_for_their_groups(site, client, domain):
    command = "auth", "add", "ldap", f"ldaps://{domain.host}", "--user", "zhao@campus.test"
    assert "is not trusted" in run(site.home, *command, expect=1, XUNMI_PASSWORD=PASSWORD).stderr
    said = run(site.home, *command, "--authority", domain.authority, XUNMI_PASSWORD=PASSWORD).stdout
    assert "Active Directory, with its users under DC=campus,DC=test" in said
    listed = run_json(site.home, "auth", "list")
    assert [each["name"] for each in listed] == ["ldap"]
    assert PASSWORD not in json.dumps(listed)
    assert '"ldap/wang" is in domain users, finance, staff.' in run(site.home, "auth", "test", "wang").stdout
    found = run_json(site.home, "search", "common", "--as", "wang")["hits"]
    assert {hit["source"] for hit in found} == {"intranet", "users", "staff", "finance"}
    assert site.events("view-as")[0] == ("", "ldap/wang common")
    for name in ("li", " LI ", "ｌｉ", "CAMPUS\\li", "li@campus.test", "ldap/li"):
        assert (name, sign_in(client, name), sees(client)) == (name, 303, {"users", "staff"})
    for name in ("OTHER\\li", "li@other.test", "l*", "li)(cn=*", "\\li", "li@", "staff", "DC$"):
        assert (name, sign_in(client, name), sees(client)) == (name, 400, set())
    assert sign_in(client, "li", "") == 400
    assert sign_in(client, "crawler") == 303
    assert sees(client) == {"users"}
    run(site.home, "auth", "remove", "ldap")
    assert sees(client) == set()
    assert [user.name for user in site.engine.users.all()] == ["root"]


def test_the_identity_has_the_sids_of_the_user_and_of_all_their_groups(site, editor, domain):
    own = domain.tool("user", "show", "wang", "--attributes=objectSid").split()[-1]
    sids = site.engine.viewer("wang").identity.sids
    ours = {sid for sid in sids if sid.startswith(own.rpartition("-")[0])}
    assert {own, f"{own.rpartition('-')[0]}-513"} <= ours
    assert len(ours) == 4
    assert len(ours & site.engine.viewer("li").identity.sids) == 2


def test_start_tls_and_an_address_that_the_certificate_is_not_for(site, domain, openldap):
    options = {"user": "zhao@campus.test", "secret": PASSWORD}
    site.engine.providers.add(
        "ldap", f"ldap://{domain.host}", authority=domain.authority.read_text(), **options
    )
    assert site.engine.providers.test("ldap", "li").groups == ("domain users", "staff")
    with pytest.raises(ProviderError, match="Hostname mismatch"):
        address = openldap.address.replace("127.0.0.1", "localhost")
        site.engine.providers.add("ldap", address, authority=openldap.authority.read_text(), **options)


def test_disabled_and_expired_accounts_are_out_and_a_name_that_is_reused_inherits_nothing(
    site, client, editor
):
    name, bosses = unique("user"), unique("bosses")
    dn, group = f"CN={name},{USERS}", f"CN={bosses},{USERS}"
    editor.apply(new_user(name), added(group, objectClass="group", sAMAccountName=bosses, member=dn))
    site.add_directory(editor, user="zhao@campus.test", admin_group=bosses)
    token = bearer(site.engine.users.token(name))
    yesterday = int(time.time() - 86_400 + 11_644_473_600) * 10_000_000
    for off, on in (
        ({"userAccountControl": DISABLED}, {"userAccountControl": ENABLED}),
        ({"accountExpires": yesterday}, {"accountExpires": 0}),
    ):
        assert sign_in(client, name) == 303
        assert "admins" in sees(client) & sees(client, headers=token)
        editor.apply(changed(dn, **off))
        site.pass_time(300)
        assert (sees(client), sees(client, headers=token), sign_in(client, name)) == (set(), 401, 400)
        editor.apply(changed(dn, **on))
    editor.apply(deleted(dn), new_user(name))
    assert (sign_in(client, name), sees(client), sees(client, headers=token)) == (303, {"users"}, 401)
    editor.apply(deleted(dn), deleted(group))


def test_an_account_that_is_locked_out_loses_its_session(site, client, editor):
    name = unique("user")
    dn, policy = f"CN={name},{USERS}", f"CN={name},CN=Password Settings Container,CN=System,DC=campus,DC=test"
    hour = -3600 * 10_000_000
    rules = {
        "PasswordSettingsPrecedence": 1, "LockoutThreshold": 1, "LockoutDuration": hour,
        "LockoutObservationWindow": hour, "PSOAppliesTo": dn, "PasswordReversibleEncryptionEnabled": "FALSE",
        "PasswordHistoryLength": 0, "PasswordComplexityEnabled": "FALSE", "MinimumPasswordLength": 0,
        "MinimumPasswordAge": 0, "MaximumPasswordAge": 1000 * hour,
    }  # fmt: skip
    attributes = {f"msDS-{key}": value for key, value in rules.items()}
    editor.apply(new_user(name), added(policy, objectClass="msDS-PasswordSettings", **attributes))
    assert (sign_in(client, name), sees(client)) == (303, {"users"})
    with site.served.visitor() as other:
        assert sign_in(other, name, "a wrong one") == 400
    site.pass_time(300)
    assert sees(client) == set()
    editor.apply(deleted(policy), deleted(dn))
