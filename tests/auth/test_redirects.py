"""CAS and OpenID Connect, against real servers."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from tests import driving
from tests.auth.visiting import bearer, sees
from tests.driving import run
from tests.servers.domain import PASSWORD, unique
from tests.servers.sign_in import (
    CLIENT,
    CLIENT_SECRET,
    cas_server,
    changed,
    deleted,
    group_dn,
    ldap_group,
    ldap_user,
    oidc_server,
    user_dn,
)
from tests.servers.web import web_server
from xunmi.errors import ProviderError, UsageError

pytestmark = [pytest.mark.xdist_group("sign-in"), pytest.mark.usefixtures("patient")]
PAGE = {"Accept": "text/html"}


@pytest.fixture(scope="module")
def cas(tmp_path_factory):
    with cas_server(tmp_path_factory.mktemp("cas")) as server:
        yield server


@pytest.fixture(scope="module")
def oidc(tmp_path_factory, running_site):
    with oidc_server(tmp_path_factory.mktemp("oidc"), [f"{running_site.url}signin/oidc"]) as server:
        yield server


@pytest.fixture
def page(browser, site):
    page, outside = (
        browser.new_page(base_url=site.url, locale="zh-CN"),
        re.compile(r"^(?!http://127\.0\.0\.1:)"),
    )
    page.route(outside, lambda route: route.abort())
    yield page
    page.close()


def add_oidc(site, oidc, client=CLIENT, **options):
    return site.engine.providers.add("oidc", oidc.address, user=client, secret=CLIENT_SECRET, **options)


def way_back(client, kind, name, start=None):
    """Goes through the provider's pages, and returns the address that it sends the browser back to."""
    response = client.get(start or client.get(f"signin/{kind}").headers["location"])
    while True:
        if response.is_redirect:
            if "/signin/" in urlsplit(address := response.headers["location"]).path:
                return address
            response = client.get(response.url.join(address))
        else:
            inputs = (
                dict(re.findall(r'(\w+)="([^"]*)"', each))
                for each in re.findall("<input[^>]*hidden[^>]*>", response.text)
            )
            fields = {each["name"]: each.get("value", "") for each in inputs}
            assert fields, response.text
            response = client.post(
                response.url, data=fields | {"username": name, "login": name, "password": PASSWORD}
            )


def enter(client, kind, name):
    """Where the browser ends up."""
    client.cookies.clear()
    return client.get(way_back(client, kind, name)).headers["location"].removeprefix("./../")


def test_cas_is_set_up_on_the_pages_and_used_in_a_browser(site, cas, page):
    cas.users["li"] = {"memberOf": ["staff", "admins"]}
    page.goto("admin/providers")
    page.get_by_label("用户名").fill("root")
    page.get_by_label("密码").fill(driving.PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="CAS").click()
    page.get_by_label("地址", exact=True).fill(f"{cas.address}/none")
    page.get_by_role("button", name="测试并保存").click()
    expect(page.get_by_role("alert")).to_contain_text("不像是 CAS 服务器")
    page.get_by_label("地址", exact=True).fill(f"{cas.address}/login")
    page.get_by_label("按钮上的文字").fill("统一身份认证")
    page.get_by_role("button", name="测试并保存").click()
    page.get_by_role("button", name="测试", exact=True).click()
    expect(page.locator("#findings")).to_contain_text(f"{site.url}signin/cas")
    page.context.clear_cookies()
    page.goto("?q=common")
    page.get_by_role("link", name="登录", exact=True).click()
    page.get_by_role("link", name="统一身份认证").click()
    page.fill("[name=username]", "li")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site.url}?q=common")
    expect(page.locator(".hit")).to_have_count(3)
    # The page's own script asks for the next one, and the browser passes by CAS without showing it.
    cas.users["li"] = {}
    site.pass_time(300)
    page.fill("#q", "common OR more")
    page.keyboard.press("Enter")
    expect(page.locator(".hit")).to_have_count(2)
    expect(page.get_by_role("link", name="li", exact=True)).to_be_visible()


def test_openid_connect_in_a_browser_and_then_through_refresh_tokens(site, oidc, page, client):
    oidc.users["7"] = {"preferred_username": "root", "groups": ["finance"]}
    command = "auth", "add", "oidc", oidc.address, "--user", CLIENT
    assert "refused the client" in run(site.home, *command, expect=1, XUNMI_PASSWORD="wrong").stderr
    add_oidc(site, oidc)
    page.goto("signin?next=%3Fq%3Dcommon")
    page.get_by_role("link", name="通过 OIDC 登录").click()
    page.fill("[name=login]", "7")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Continue").click()
    expect(page.locator(".hit")).to_have_count(3)
    token = bearer(site.engine.users.token("oidc/root"))
    for groups in (["staff"], [], ["finance"]):
        oidc.users["7"] = {"preferred_username": "renamed", "groups": groups}
        site.pass_time(300)
        # A refresh token that was used twice would end them all.
        with ThreadPoolExecutor(8) as pool:
            seen = list(pool.map(lambda _: sees(client, headers=token), range(8)))
        assert seen == [{"users", *groups}] * 8
    assert [user.name for user in site.engine.users.all()] == ["oidc/renamed", "root"]
    oidc.users["7"] = None
    site.pass_time(300)
    assert sees(client, headers=token) == 401
    page.reload()
    expect(page.locator(".hit")).to_have_count(1)


@pytest.mark.parametrize("kind", ["cas", "oidc"])
def test_an_answer_is_good_once_and_only_in_the_browser_that_asked(site, client, cas, oidc, kind):
    cas.users["li"] = oidc.users["li"] = {}
    site.engine.providers.add("cas", cas.address) if kind == "cas" else add_oidc(site, oidc)
    address = way_back(client, kind, "li")
    with site.served.visitor() as other:
        assert "failed=expired" in other.get(address).headers["location"]
        state = re.search(r"state(?:=|%3D)(\w+)", other.get(f"signin/{kind}").headers["location"])[1]
        cookies = httpx.Cookies(client.cookies)
        assert (client.get(address).status_code, sees(client)) == (303, {"users"})
        client.cookies = cookies
        assert "failed=denied" in client.get(address).headers["location"]
        theirs = re.sub(r"state=\w+", f"state={state}", way_back(client, kind, "li"))
        assert "failed=denied" in other.get(theirs).headers["location"]
        assert (sees(client), sees(other)) == (set(), set())
    assert site.events("failed-sign-in")[0][1].startswith(f"{kind}: ")


def test_no_header_steers_the_way_back_and_it_works_under_a_prefix(site, client, cas):
    def service(route="signin/cas", **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        query = parse_qs(urlsplit(client.get(route, headers=named).headers["location"]).query)
        return query["service"][0].partition("?")[0] if "service" in query else query["failed"][0]

    cas.users["li"] = {}
    site.engine.providers.add("cas", cas.address)
    assert (service(), service(host="search.test")) == (
        f"{site.url}signin/cas",
        "http://search.test/signin/cas",
    )
    forged = {"host": "search.test:81"}, {"x_forwarded_host": "evil.test"}, {"x_forwarded_prefix": "/~evil"}
    assert [service(**each) for each in forged] == ["site"] * 3
    assert service(f"{site.served.urls[1]}signin/cas", host="evil.test") == "site"
    site.engine.providers.add("cas", cas.address, sites=("https://search.test/find", site.url))
    assert [service(**each) for each in forged] == ["https://search.test/find/signin/cas"] * 3
    for back, safe in (
        ("browse?a=1", "browse?a=1"),
        ("//evil.test", ""),
        ("https://evil.test", ""),
        ("../x", ""),
    ):
        proxy = {
            "X-Forwarded-Host": "search.test",
            "X-Forwarded-Prefix": "/find",
            "X-Forwarded-Proto": "https",
        }
        begun = client.get("signin/cas", params={"next": back}, headers=proxy)
        address = way_back(client, "cas", "li", begun.headers["location"])
        cookie = {"Cookie": begun.headers["set-cookie"].partition(";")[0]}
        ended = client.get(address.removeprefix("https://search.test/find/"), headers=proxy | cookie)
        assert ended.headers["location"] == f"./../{safe}"
        assert re.search("xunmi_session=xm.*Path=/find;.*Secure", ended.headers["set-cookie"])


def test_cas_2_is_found_by_itself(site, client, cas):
    cas.users["li"] = {"groups": "staff"}
    assert (
        site.engine.providers.add("cas", cas.address.replace("/cas", "/old")).findings[0]
        == "It speaks CAS 2."
    )
    assert (enter(client, "cas", "li"), sees(client)) == ("", {"users", "staff"})


@pytest.mark.parametrize("kind", ["cas", "oidc"])
def test_a_provider_that_cannot_be_asked_alone_confirms_through_the_browser(site, client, cas, oidc, kind):
    cas.users["li"] = oidc.users["li"] = {"groups": ["staff", "it"]}
    if kind == "cas":
        site.engine.providers.add("cas", cas.address, admin_group="it")
    else:
        add_oidc(site, oidc, "brief", admin_group="it")
    assert enter(client, kind, "li") == ""
    assert "admins" in sees(client)
    with pytest.raises(UsageError, match="can have no token"):
        site.engine.users.token("li")
    cas.users["li"] = oidc.users["li"] = {"groups": ["staff"]}
    site.pass_time(300)
    assert sees(client) == set()
    assert client.get("account", headers=PAGE, follow_redirects=True).url.path == "/account"
    assert sees(client) == {"users", "staff"}
    client.cookies = {"xunmi_session": client.cookies["xunmi_session"]}  # They have signed out there.
    site.pass_time(300)
    assert client.get("help", headers=PAGE, follow_redirects=True).url.path == "/help"
    assert (sees(client), client.get("help", headers=PAGE).status_code) == (set(), 200)


def test_the_directory_gives_the_groups_and_decides_who_is_out(site, client, cas, oidc, openldap):
    name, guest = unique("user"), unique("guest")
    openldap.apply(ldap_user(name), ldap_group("staff", user_dn(name)))
    cas.users[name] = cas.users[guest] = {"groups": "finance"}
    oidc.users["8"] = oidc.users["9"] = {"preferred_username": name, "groups": ["finance"]}
    site.add_directory(openldap)
    site.engine.providers.add("cas", cas.address)
    add_oidc(site, oidc)
    assert (enter(client, "cas", guest), sees(client)) == ("", {"users"})
    assert (enter(client, "oidc", "8"), sees(client)) == ("", {"users", "staff"})
    assert (enter(client, "oidc", "9"), sees(client)) == ("signin?failed=denied", set())
    assert (enter(client, "cas", name), sees(client)) == ("", {"users", "staff"})
    tokens = [bearer(site.engine.users.token(f"{kind}/{name}")) for kind in ("cas", "oidc")]
    openldap.apply(changed(user_dn(name), pwdAccountLockedTime="000001010000Z"))
    site.pass_time(300)
    assert [sees(client), *(sees(client, headers=token) for token in tokens)] == [set(), 401, 401]
    assert enter(client, "cas", name) == "signin?failed=disabled"
    openldap.apply(deleted(user_dn(name)), ldap_user(name), deleted(group_dn("staff")))
    assert (enter(client, "cas", name), sees(client), sees(client, headers=tokens[0])) == ("", {"users"}, 401)
    site.engine.providers.remove("ldap")
    assert sees(client) == set()


def test_what_is_no_provider_is_refused(site):
    with web_server({}) as other:
        for kind, options in (("cas", {}), ("oidc", {"user": CLIENT})):
            with pytest.raises(ProviderError, match=r"CAS server|answered: 404"):
                site.engine.providers.add(kind, other.url, **options)


def test_a_provider_gives_the_display_name_but_cannot_let_a_disabled_user_in(site, client, oidc):
    add_oidc(site, oidc)
    oidc.users["41"] = {"preferred_username": "zhang", "name": "张\u202e三"}
    client.get(way_back(client, "oidc", "41"))
    assert "<bdi>张三</bdi>" in client.get("").text
    site.engine.users.disable("oidc/zhang")
    assert sees(client) == set()
    client.cookies.clear()
    refused = client.get(way_back(client, "oidc", "41"), follow_redirects=True)
    assert "Your account is disabled" in refused.text
    assert sees(client) == set()
    with site.served.visitor("root") as admin:
        assert "is disabled" in admin.get("admin/audit?action=failed-sign-in").text
        assert "is disabled" not in admin.get("admin/audit?action=failed-sign-in&lang=zh").text
