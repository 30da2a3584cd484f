"""Every route, at both listeners, as each kind of visitor."""

import re

import pytest

import xunmi
from xunmi.web.app import RULES

SECRETS = ("everyone", "intranet", "users", "staff", "admins", "owner", "review")
INSIDE = {"everyone", "intranet", "review"}
FORWARDED = {"X-Forwarded-For": "203.0.113.7"}
# The listener, the user, further headers, and whose words they may see.
VISITORS = {
    "insider": (0, None, {}, INSIDE),
    "user": (0, "pupil", {}, INSIDE | {"users"}),
    "member": (0, "teacher", {}, INSIDE | {"users", "staff"}),
    "administrator": (0, "root", {}, set(SECRETS)),
    "outsider at the internal listener": (0, None, FORWARDED, {"everyone"}),
    "administrator from outside": (0, "root", FORWARDED, {"everyone", "users"}),
    "outsider": (1, None, {}, {"everyone"}),
    "user at the public listener": (1, "pupil", {}, {"everyone", "users"}),
    "member at the public listener": (1, "teacher", {}, {"everyone", "users", "staff"}),
    "administrator at the public listener": (1, "root", {}, {"everyone", "users"}),
}
SOURCES = [f"source=for{each}source" for each in SECRETS[:5]]
QUERIES = ["q=*&facets=true", "q=common&group=true", "q=commen&mode=fuzzy", "q=common+zzz"]
NAMED = ["name=foreveryonesource"]
# Who may enter, and the query strings to try. A route that is missing here fails the test.
ROUTES = {
    "/api/search": ("anyone", [*QUERIES, "q=common&format=csv", "q=common&format=rss"]),
    "/api/suggest": ("anyone", ["q=for", "q=common+for", "q=for&format=opensearch"]),
    "/api/browse": ("anyone", SOURCES),
    "/api/text/{id}": ("anyone", ["", "page=1"]),
    "/api/similar/{id}": ("anyone", [""]),
    "/similar": ("anyone", [f"id={id}" for id in range(1, 16)]),
    "/mcp": ("token", [""]),
    "/box.js": ("anyone", [""]),
    "/api/box/search": ("anyone", QUERIES),
    "/api/box/suggest": ("anyone", ["q=for", "q=common+for"]),
    "/": ("anyone", ["", *QUERIES]),
    "/browse": ("anyone", ["", *SOURCES]),
    "/get/{id}": ("anyone", [""]),
    "/cached/{id}": ("anyone", [""]),
    "/preview/{id}": ("anyone", ["q=common"]),
    **dict.fromkeys(("/picture/{id}", "/thumbnail/{id}"), ("anyone", [""])),
    "/static/{name}": ("anyone", [""]),
    **dict.fromkeys(
        ("/healthz", "/logo", "/advanced", "/help", "/robots.txt", "/opensearch.xml"), ("anyone", [""])
    ),
    **dict.fromkeys(("/api/openapi.json", "/signin", "/signin/{provider}"), ("anyone", [""])),
    "/opened": ("beacon", [f"id={id}&q=common" for id in range(1, 16)]),
    "/following": ("user", [""]),
    "/admin/pins": ("administrator", [""]),
    "/api/agent": ("agent", [""]),
    **dict.fromkeys(("/signout", "/account", "/stop-viewing"), ("user", [""])),
    **dict.fromkeys(("/setup", "/metrics"), ("insider", [""])),
    "/view-as": ("administrator", [""]),
    "/admin": ("administrator", [""]),
    **{
        f"/admin/{page}": ("administrator", [""])
        for page in (
            "",
            "add",
            "why",
            "extras",
            "reviews",
            "hide",
            "users",
            "providers",
            "provider",
            "words",
            "appearance",
            "box",
            "semantic",
            *("import", "alerts", "channel", "backups", "checks", "settings"),
            "audit",
            "statistics",
        )
    },
    **{f"/admin/{page}": ("administrator", NAMED) for page in ("edit", "source", "remove", "reason", "open")},
    "/admin/user": ("administrator", ["name=pupil"]),
}


def secrets_in(text):
    return set(re.findall(f"for({'|'.join(SECRETS)})(?:text|file|source)", text))


def test_every_route_is_known():
    assert {rule.path for rule in RULES} == ROUTES.keys()


@pytest.mark.parametrize("kind", VISITORS)
def test_each_visitor_sees_all_that_is_theirs_and_nothing_else(school, kind):
    listener, name, headers, theirs = VISITORS[kind]
    inside = listener == 0 and not headers
    with xunmi.Engine(school.root / "home") as engine:
        ids = [hit.download.removeprefix("/get/") for hit in engine.search("common").hits]
    with school.visitor(name, listener=listener, headers=headers) as client:
        seen = {}
        for rule in RULES:
            needs, queries = ROUTES[rule.path]
            refusal = None
            if needs in ("insider", "administrator") and not inside:
                refusal = 404
            elif needs in ("user", "administrator") and not name:
                refusal = 303
            elif needs == "administrator" and name != "root":
                refusal = 403
            paths = {rule.path.format(id=id, name="style.css", provider="cas") for id in ids}
            for address in (f"{path}?{query}" for path in paths for query in queries):
                for method in rule.methods:
                    answer = client.request(
                        method, address, data={"do": "pause"} if method == "POST" else None
                    )
                    # A form without its proof is refused, whoever sends it.
                    expected = refusal or (method == "POST" and (401 if needs in ("agent", "token") else 403))
                    expected = 204 if needs == "beacon" else expected
                    allowed = [expected] if expected else [200, 303] if "admin" in needs else [200, 404]
                    assert answer.status_code in allowed, (method, address)
                    assert "default-src 'self'" in answer.headers["content-security-policy"]
                    assert ("x-robots-tag" in answer.headers) == (not inside)
                    assert "access-control-allow-origin" not in answer.headers
                    found = secrets_in(answer.text + str(answer.headers)) - secrets_in(address)
                    seen.setdefault(rule.path, set()).update(found)
        assert {path: found - theirs for path, found in seen.items() if found - theirs} == {}
        for path in ("/", "/api/search", "/get/{id}"):
            assert seen[path] == theirs, path
        assert seen["/cached/{id}"] == seen["/preview/{id}"] == (theirs if inside else set())
        assert seen["/api/text/{id}"] == seen["/cached/{id}"]
        assert seen["/api/box/search"] == seen["/api/box/suggest"] == {"everyone"}
        results = client.search("common", facets=True)
        assert results["total"] == sum(each["count"] for each in results["facets"]["type"]) == len(theirs)
        listed = client.get("api/browse?source=foreveryonesource").json()
        assert listed["total"] == len(listed["entries"]) == len(theirs & {"everyone", "owner", "review"})
        assert client.get("nowhere").status_code == 404


@pytest.mark.parametrize("kind", [kind for kind, (_, name, *_) in VISITORS.items() if name])
def test_an_assistant_sees_all_that_is_its_users_and_nothing_else(school, kind):
    listener, name, headers, theirs = VISITORS[kind]
    with xunmi.Engine(school.root / "home") as engine:
        ids, token = [hit.id for hit in engine.search("common").hits], engine.users.token(name)
    calls = {
        "search": [{"query": "*"}, {"query": "common zzz"}, {"query": "commen", "mode": "fuzzy"}],
        "fetch": [{"id": id} for id in ids],
        "browse": [{}, *({"source": f"for{each}source"} for each in SECRETS[:5])],
    }
    seen = {tool: set() for tool in calls}
    with school.visitor(listener=listener, headers=headers | {"Authorization": f"Bearer {token}"}) as client:
        for tool, tries in calls.items():
            for arguments in tries:
                message = {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
                answer = client.post("mcp", json={"jsonrpc": "2.0", "id": 1, **message})
                assert answer.status_code == 200 and "no-store" in answer.headers["cache-control"]
                seen[tool] |= secrets_in(answer.text) - secrets_in(str(arguments))
                assert (listener == 0 and not headers) or str(school.root) not in answer.text
    assert seen["search"] == seen["browse"] == theirs
    assert seen["fetch"] == (theirs if listener == 0 and not headers else set())


def test_an_allowed_origin_may_read_only_the_routes_of_the_box(school):
    origin = {"Origin": "https://www.example.edu"}
    with school.visitor("root") as admin:
        assert admin.submit("admin/box", allow="HTTPS://www.Example.edu:443/").status_code == 303
        answers = {
            rule.path: admin.get(rule.path.format(id=1, name="style.css", provider="cas"), headers=origin)
            for rule in RULES
        }
    shared = {path for path, answer in answers.items() if "access-control-allow-origin" in answer.headers}
    assert shared == {"/box.js", "/api/box/search", "/api/box/suggest"}
    assert not any("access-control-allow-credentials" in answer.headers for answer in answers.values())
