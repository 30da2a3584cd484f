"""Signing in, sessions, tokens and the first administrator."""

import re
import time

import pytest

import xunmi
from tests.driving import PASSWORD, eventually, serving
from tests.homes import stored_bytes
from xunmi.auth.rate_limit import RateLimit
from xunmi.model.users import COMMAND_LINE
from xunmi.services.accounts import SESSION_SECONDS, new_setup_key, sign_in


@pytest.fixture
def people(school):
    with xunmi.Engine(school.root / "home") as engine:
        yield engine.users


def test_the_printed_link_makes_one_administrator_and_outsiders_are_limited(home):
    with serving(home, "--public-listen", "127.0.0.1:0", XUNMI_PUBLIC_RATE="3", XUNMI_WORKERS="1") as client:
        link = eventually(lambda: re.search(r"setup\?key=\S+", client.process.output()))[0]
        assert client.get("setup?key=guess").status_code == 404
        assert client.get(client.urls[1] + link).status_code == 404
        assert client.submit(link, name="boss", password="short", again="short").status_code == 400
        assert client.submit(link, name="Boss", password=PASSWORD, again=PASSWORD).status_code == 303
        assert client.get("admin/").status_code == 200
        assert client.get(link).status_code == 404

        def asked_from(address):
            return client.get(f"{client.urls[1]}api/search", headers={"X-Forwarded-For": address})

        assert [asked_from("203.0.113.7").status_code for _ in range(4)] == [200, 200, 200, 429]
        assert asked_from("203.0.113.8").status_code == 200
        assert {client.get("api/search").status_code for _ in range(5)} == {200}
    stored = stored_bytes(home)
    assert b"$argon2id$" in stored
    for secret in (PASSWORD, client.cookies["xunmi_session"]):
        assert secret.encode() not in stored
    with xunmi.Engine(home) as engine:
        assert new_setup_key(engine.context()) is None


def test_the_rate_limit_refills_and_counts_a_subscriber_as_one():
    now = [0.0]
    limit = RateLimit(2, lambda: now[0])
    assert [limit.allows(f"2001:db8::{n}") for n in range(3)] == [True, True, False]
    now[0] += 30
    assert [limit.allows("2001:db8::9") for _ in range(2)] == [True, False]


def test_guessing_is_throttled_until_the_password_is_reset(school, people):
    people.add("guessed", PASSWORD)
    with school.visitor() as client:
        tries = [client.submit("signin", name="guessed", password=f"guess {n}") for n in range(6)]
        assert [each.status_code for each in tries] == [400] * 5 + [429]
        assert client.submit("signin", name="guessed", password=PASSWORD).status_code == 429
        password = people.reset_password("guessed").password
        assert client.submit("signin", name="ＧＵＥＳＳＥＤ", password=password).status_code == 303


def test_a_session_expires(engine, monkeypatch):
    engine.users.add("li", PASSWORD)
    catalog = engine.context().catalog
    key = sign_in(engine.context(), "li", PASSWORD)
    assert catalog.accounts.holder("session", key).name == "li"
    assert catalog.accounts.holder("token", key) is None
    later = time.time() + SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert catalog.accounts.holder("session", key) is None
    assert catalog.audit.read(0, 9)[-1].name == COMMAND_LINE.name


def test_signing_out_or_a_new_password_ends_a_session(school, people):
    people.add("leaver", PASSWORD)
    with (
        school.visitor("leaver") as first,
        school.visitor("leaver") as second,
        school.visitor("leaver") as third,
    ):
        stolen = {"Cookie": f"xunmi_session={first.cookies['xunmi_session']}"}
        first.submit("signout")
        assert first.get("account", headers=stolen).status_code == 303
        change = {"do": "password", "password": "a new password", "again": "a new password"}
        assert second.submit("account", old="wrong", **change).status_code == 400
        assert second.submit("account", old=PASSWORD, **change).status_code == 303
        assert [each.get("account").status_code for each in (second, third)] == [200, 303]


def test_a_form_needs_this_browsers_proof_and_this_site(school):
    with school.visitor("pupil") as pupil, school.visitor("teacher") as teacher:
        proof = re.search(r'name="proof" value="(\w+)"', pupil.get("account").text)[1]
        assert teacher.post("signout", data={"proof": proof}).status_code == 403
        foreign = {"Sec-Fetch-Site": "cross-site"}
        assert pupil.post("signout", data={"proof": proof}, headers=foreign).status_code == 403
        assert pupil.post("signout", data={"proof": proof, "x": "x" * 20_000}).status_code == 400
        assert pupil.post("signout", data={"proof": proof}).status_code == 303


@pytest.mark.parametrize(
    ("back", "target"),
    [("admin/users", "./admin/users"), ("//127.0.0.2/", "./"), ("http://127.0.0.2/", "./")],
)
def test_signing_in_leads_back_but_never_elsewhere(school, back, target):
    with school.visitor() as client:
        answer = client.submit(f"signin?next={back}", name="pupil", password=PASSWORD)
    assert answer.headers["location"] == target
    assert "HttpOnly" in answer.headers["set-cookie"]


def test_a_token_searches_as_its_user_and_opens_no_page_of_theirs(school):
    with school.visitor("root") as owner:
        page = owner.submit("account", do="token", label="script").text
        with school.visitor(headers={"Authorization": re.search(r"Bearer [\w-]+", page)[0]}) as program:
            assert program.search("foradminstext")["total"] == 1
            assert program.get("admin/users").status_code == 303
            owner.submit("account", revoke=re.search(r'name="revoke" value="(\d+)"', page)[1])
            assert program.get("api/search?q=a").status_code == 401
