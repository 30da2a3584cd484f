"""An administrator sees the site as another user does."""

import re

import pytest

from tests.auth.visiting import sees
from tests.servers.domain import unique
from tests.servers.sign_in import deleted, group_dn, ldap_group, ldap_user, user_dn

pytestmark = pytest.mark.xdist_group("sign-in")


def test_it_gives_that_users_rights_and_no_way_to_change_anything(site, openldap):
    openldap.apply(ldap_user(name := unique("user")), ldap_group("finance", user_dn(name)))
    site.add_directory(openldap)
    with site.served.visitor("root") as admin, site.served.visitor("root") as elsewhere:
        assert admin.submit("view-as", name="nobody").status_code == 404
        assert admin.submit("view-as", name=name).status_code == 303
        assert sees(admin) == {"users", "finance"}
        assert site.events("view-as")[0] == ("root", f"ldap/{name}")
        for address in ("", "?q=common", "browse", "help", "nowhere", "account", "admin/users"):
            assert f"You see the site as “ldap/{name}” does." in admin.get(address).text
        proof = re.search(r'name="proof" value="(\w+)"', admin.get("").text)[1]
        for route in ("account", "admin/users", "view-as", "signin"):
            assert admin.post(route, data={"proof": proof, "do": "token", "name": "root"}).status_code == 403
        elsewhere.cookies.set("xunmi_view", admin.cookies["xunmi_view"])
        assert "admins" in sees(elsewhere)
        openldap.apply(deleted(user_dn(name)), deleted(group_dn("finance")))
        site.pass_time(300)
        assert sees(admin) == set()
        assert admin.post("stop-viewing", data={"proof": proof}).status_code == 303
        assert "admins" in sees(admin)
        assert admin.submit("view-as", name="root").status_code == 303
        assert admin.get("admin/users").status_code == 403
