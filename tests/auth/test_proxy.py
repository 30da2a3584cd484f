"""A proxy that names the user in a header."""

import httpx
import pytest

from tests import driving
from tests.auth.visiting import sees, sign_in
from tests.driving import eventually
from tests.servers.domain import unique
from tests.servers.sign_in import changed, deleted, group_dn, ldap_group, ldap_user, user_dn
from xunmi.model.users import UserFilter

pytestmark = pytest.mark.xdist_group("sign-in")
ROOT = {"X-Remote-User": "root"}


@pytest.fixture
def proxy(site):
    site.engine.providers.add("proxy", "127.0.0.5", groups_from="X-Groups")
    with site.served.visitor(transport=httpx.HTTPTransport(local_address="127.0.0.5", verify=False)) as proxy:
        # Each serving process has to have noticed the provider.
        eventually(lambda: sees(proxy, headers=ROOT) == {"users"})
        yield proxy


def test_the_header_counts_only_once_and_only_from_the_proxy(site, client, proxy):
    assert sees(proxy, headers=ROOT | {"X-Groups": "staff, admins"}) == {"users", "staff"}
    assert (sees(proxy, headers=ROOT), sees(proxy)) == ({"users"}, set())
    assert (
        sees(client, headers=ROOT) == sees(client, headers=ROOT | {"X-Forwarded-For": "127.0.0.5"}) == set()
    )
    for headers in ([*ROOT.items()] * 2, {"X-Remote-User": "li, root"}, {"X-Remote-User": b"\xff"}):
        assert sees(proxy, headers=headers) == 403
    for headers in ({"X-Remote-User": "(null)"}, {"X_Remote_User": "li"}, {"X-Remote-User": "l" * 300}):
        assert sees(proxy, headers=headers) == set()
    assert sees(proxy, headers={"X-Remote-User": "李雷".encode()}) == {"users"}
    assert [user.name for user in site.engine.users.all()] == ["proxy/root", "proxy/李雷", "root"]
    proxy.headers.update(ROOT)
    assert "Sign out" not in proxy.get("account").text
    assert proxy.submit("following", q="预算").is_redirect and "预算" in proxy.get("following").text
    assert sign_in(proxy, "root", driving.PASSWORD) == 303
    assert "admins" in sees(proxy)
    proxy.cookies.clear()
    site.engine.providers.remove("proxy")
    assert sees(proxy) == set()


def test_the_directory_gives_the_groups(site, proxy, openldap):
    openldap.apply(ldap_user(name := unique("user")), ldap_group("staff", user_dn(name)))
    site.add_directory(openldap)
    proxy.headers.update({"X-Remote-User": name, "X-Groups": "finance"})
    assert sees(proxy) == {"users", "staff"}
    assert site.engine.users.named(f"proxy/{name}").display_name == name
    assert "Bearer xm" in proxy.submit("account", do="token").text
    openldap.apply(changed(user_dn(name), pwdAccountLockedTime="000001010000Z"), deleted(group_dn("staff")))
    site.pass_time(300)
    assert sees(proxy) == set()
    openldap.apply(deleted(user_dn(name)), ldap_user(name))
    site.pass_time(300)
    assert sees(proxy) == {"users"}
    assert "Revoke" not in proxy.get("account").text


def test_somebody_who_is_disabled_gets_in_through_no_provider(site, client, proxy, openldap):
    openldap.apply(ldap_user(name := unique("user")))
    site.add_directory(openldap)
    assert sign_in(client, name) == 303
    site.engine.users.disable(f"ldap/{name}")
    assert (sees(client), sign_in(client, name)) == (set(), 403)
    proxy.headers.update({"X-Remote-User": name})
    assert sees(proxy) == set() and "Your account is disabled" in proxy.get("").text
    site.engine.users.enable(f"ldap/{name}")
    assert (sees(proxy), sees(client)) == ({"users"}, set())
    people = site.engine.users
    assert people.with_ids(people.find(UserFilter(provider="proxy", text=name))) == [
        people.named(f"proxy/{name}")
    ]
