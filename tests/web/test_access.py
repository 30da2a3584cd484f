"""Nobody sees what is not meant for them."""

import httpx
import pytest

import xunmi
from tests.patience import PATIENT

INSIDE, OUTSIDE = {"docs", "files", "library"}, {"library"}


def sources_seen(client, url, **headers):
    response = client.get(f"{url}api/search?q=*&facets=true", headers=headers)
    return {each["value"] for each in response.json()["facets"]["source"]}


def test_the_listener_decides(served):
    assert [sources_seen(served, url) for url in served.urls] == [INSIDE, OUTSIDE]


@pytest.mark.parametrize(
    ("client", "headers", "seen"),
    [
        ("127.0.0.1", {"X-Forwarded-For": "10.0.0.1"}, OUTSIDE),
        ("127.0.0.1", {"Forwarded": "for=10.0.0.1"}, OUTSIDE),
        ("127.0.0.5", {"X-Forwarded-For": "10.0.0.1"}, INSIDE),
        ("127.0.0.5", {"X-Forwarded-For": "10.0.0.1, 203.0.113.7"}, OUTSIDE),
        ("127.0.0.5", {"X-Forwarded-Proto": "https"}, OUTSIDE),
    ],
)
def test_only_a_named_proxy_is_believed(served, client, headers, seen):
    with httpx.Client(transport=httpx.HTTPTransport(local_address=client), timeout=PATIENT) as other:
        assert sources_seen(other, served.urls[0], **headers) == seen
        assert ("outside this server" in other.get(served.urls[0], headers=headers).text) == (seen == OUTSIDE)


def test_a_loopback_listener_refuses_a_foreign_host(served):
    hosts = ("localhost:1", "[::1]", "search.test", "evil.test", "127.0.0.1.evil.test")
    assert [served.get("/healthz", headers={"Host": host}).status_code for host in hosts] == [
        200,
        200,
        200,
        400,
        400,
    ]


def test_a_closed_source_shows_on_no_route_until_it_is_opened(served):
    with xunmi.Engine(served.root / "home") as engine:
        download = engine.search("confidential").hits[0].download
        routes = [
            *("/api/search?q=confidential", "/api/search?q=confidentail", "/api/search?q=source:closed"),
            *(
                "/api/search?q=工资&mode=fuzzy",
                "/api/suggest?q=confid",
                "/api/suggest?q=工资",
                "/?q=type:txt+-北京",
            ),
            *("/api/browse?source=closed", "/browse?source=closed&path=/salaries", download),
        ]

        def revealing():
            return [
                any(
                    word in served.get(route).text
                    for word in ("confidential", "工资表", "payroll", '"salaries"')
                )
                for route in routes
            ]

        assert not any(revealing())
        assert "closed" not in served.get("/browse").text + served.get("/").text
        engine.add("closed", audience="intranet")
        assert all(revealing())
        engine.add("closed", audience="staff")
        assert not any(revealing())
