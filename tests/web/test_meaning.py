"""With search by meaning enabled, each visitor is still shown all that is theirs, and nothing else.

Every file has the word "common", for which the model knows "ordinary".
"""

import pytest

import xunmi
from tests.driving import load
from tests.servers.embeddings import embeddings_server
from tests.web.test_every_route import VISITORS, secrets_in


@pytest.fixture(scope="module")
def ids(school):
    """Of every file, and of a record that has been hidden."""
    with embeddings_server() as server, xunmi.Engine(school.root / "home") as engine:
        load(engine, {"hidden": "common takendown"}, audience="everyone")
        engine.semantic.enable(server.url)
        found = [hit.id for hit in engine.search("common").hits]
        engine.hide("http://127.0.0.1/hidden")
        yield found


@pytest.mark.parametrize("kind", VISITORS)
def test_meaning_shows_each_visitor_all_that_is_theirs_and_nothing_else(school, ids, kind):
    listener, name, headers, theirs = VISITORS[kind]

    def seen(*answers):
        assert all(answer.status_code in (200, 404) and "takendown" not in answer.text for answer in answers)
        return secrets_in("".join(answer.text for answer in answers))

    with school.visitor(name, listener=listener, headers=headers) as client:
        for address in (
            "?q=ordinary",
            "api/search?q=ordinary",
            "api/search?q=ordinary+type:txt&explain=true",
        ):
            assert seen(client.get(address)) == theirs, address
        assert seen(box := client.get("api/box/search?q=ordinary")) == {"everyone"}
        assert "close in meaning" in box.json()["status"]
        assert client.search("ordinary", facets=True)["total"] == 0
        assert seen(*(client.get(f"similar?id={id}") for id in ids)) == theirs
        similar = [client.get(f"api/similar/{id}") for id in ids]
        assert sum(answer.status_code == 200 for answer in similar) == len(theirs)
        assert seen(*similar) == (theirs if len(theirs) > 1 else set())
    if name:
        with xunmi.Engine(school.root / "home") as engine:
            bearer = {"Authorization": f"Bearer {engine.users.token(name)}"}
        call = {"method": "tools/call", "params": {"name": "search", "arguments": {"query": "ordinary"}}}
        with school.visitor(listener=listener, headers=headers | bearer) as client:
            assert seen(client.post("mcp", json={"jsonrpc": "2.0", "id": 1, **call})) == theirs
