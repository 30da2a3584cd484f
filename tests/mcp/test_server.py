"""Both transports, through the SDK's own client."""

import asyncio
import json
import os
import sys

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from starlette.requests import Request

import xunmi
from tests.driving import COMMAND, PASSWORD, load, run, serving, write
from tests.extract.making.printed import pdf
from tests.homes import prepared
from xunmi.auth import Visitor
from xunmi.cli.serving import mcp as mcp_command
from xunmi.errors import NotInstalled
from xunmi.model.users import OUTSIDER
from xunmi.web import api, assistants

LONG = "".join(f"第{number}条 出差须事先申请。\n" for number in range(2000))
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
NOISY = """
import xunmi
print("loading")

@xunmi.hookimpl
def xunmi_rewrite_query(query):
    print("rewriting", flush=True)
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("mcp")
    files = {"rules.pdf": pdf("cover", "travel allowance", "index"), "long.txt": LONG, "film.mkv": b"\0"}
    write(root / "docs", files | {"sub/signs.txt": "travel <b> & 'more'"})
    write(root / "hr", {"pay.txt": "salary 工资"})
    with prepared(root / "home"):
        with xunmi.Engine(root / "home") as engine:
            engine.crawl(engine.add(root / "docs"), engine.add(root / "hr", audience="hr"))
            load(engine, {"news": {"title": "News", "text": "campus news"}})
            engine.users.add("li", PASSWORD, ("hr",))
            engine.users.add("root", PASSWORD, ("admins",))
            token = engine.users.token("li")
        with serving(root / "home", XUNMI_WORKERS="1") as client:
            client.home, client.bearer = root / "home", {"Authorization": f"Bearer {token}"}
            yield client


def talk(served, conversation, headers=None, **options):
    async def connect():
        async with httpx2.AsyncClient(headers=headers or served.bearer, trust_env=False, timeout=60) as http:
            transport = streamable_http_client(served.urls[0] + "mcp", http_client=http)
            async with Client(transport, **options) as client:
                return await conversation(client)

    return asyncio.run(connect())


async def ask(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert [json.loads(each.text) for each in result.content] == [result.structured_content]
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_searching_reading_and_citing_in_each_generation_of_the_protocol(served, mode):
    async def conversation(client):
        tools = (await client.list_tools()).tools
        assert [(tool.name, tool.annotations.read_only_hint) for tool in tools] == [
            (name, True) for name in ("search", "fetch", "browse")
        ]
        assert [tool.input_schema["required"] for tool in tools] == [["query"], ["id"], []]
        [hit] = (await ask(client, "search", query="allowance", type="pdf", year=None))["results"]
        assert (hit["title"], hit["page"]) == ("rules.pdf", 2) and "travel allowance" in hit["text"]
        assert hit["url"] == f"{served.urls[0]}preview/{hit['id']}?page=2"
        read = await ask(client, "fetch", id=hit["id"], page=hit["page"])
        assert read["text"].split() == ["[page", "2]", "travel", "allowance", "[page", "3]", "index"]
        assert (read["url"], read["metadata"]["pages"]) == (hit["url"], 3)
        assert (await ask(client, "search", query="campus"))["results"][0]["url"] == "http://127.0.0.1/news"

    talk(served, conversation, mode=mode)
    with served.visitor("root") as admin:
        log = admin.get("admin/audit?action=read-text").text
        assert log.count("rules.pdf") == 1 and ">li</a>" in log


def test_answers_are_plain_paged_and_say_what_they_lack(served):
    async def conversation(client):
        found = await ask(client, "search", query="travel zebra", folder="/sub")
        [partial] = found["results"]
        assert (found["total"], partial["missing"], partial["text"]) == (0, ["zebra"], "travel <b> & 'more'")
        first = await ask(client, "search", query="travel", limit=1)
        second = await ask(client, "search", query="travel", limit="1", offset=first["next_offset"])
        assert first["results"] != second["results"] and "next_offset" not in second
        sources = await ask(client, "browse")
        assert {each["name"] for each in sources["entries"]} == {"docs", "hr", "library"}
        top = await ask(client, "browse", source="docs", limit=3)
        assert (top["total"], top["next_offset"]) == (4, 3)
        folder, film, long = top["entries"]
        assert folder == {"name": "sub", "type": "folder", "path": "/sub"}
        assert served.get(long["url"]).text == LONG
        assert "name" in (await ask(client, "fetch", id=int(film["id"])))["metadata"]["note"]
        parts, place = [], {}
        while place is not None:
            read = await ask(client, "fetch", id=long["id"], **place)
            parts.append(read["text"])
            place = read["metadata"].get("next")
        assert "".join(parts).strip() == LONG.strip() and max(map(len, parts)) <= 10_000
        read = await ask(client, "fetch", id=long["id"], query="第1999条")
        assert (read["text"], read["metadata"]["start"]) == (parts[-1], {"page": 1, "part": len(parts)})

    talk(served, conversation)


def test_mistakes_are_tool_errors_in_plain_words(served):
    async def conversation(client):
        id = (await ask(client, "search", query="allowance"))["results"][0]["id"]
        for tool, arguments, words in [
            ("search", {"query": "a AND"}, "at character 3"),
            ("search", {"q": "a"}, "The arguments of search are query, source"),
            ("search", {"query": "a", "limit": 51}, "<= 50"),
            ("search", {"query": "a", "offset": 10**30}, "offset"),
            ("search", {"query": "a", "mode": "loose"}, "smart, exact, fuzzy"),
            ("fetch", {"id": "rules.pdf"}, "the number that search"),
            ("fetch", {"id": "9" * 5000}, "the number that search"),
            ("fetch", {"id": "99999"}, "no such entry"),
            ("fetch", {"id": id, "page": 4}, "from 1 to 3"),
            ("fetch", {"id": id, "part": 2}, "from 1 to 1"),
            ("browse", {"source": "docs", "path": "/none"}, "has no folder"),
        ]:
            assert words in await refusal(client, tool, **arguments)
        with pytest.raises(MCPError, match="no such tool"):
            await client.call_tool("delete", {})

    talk(served, conversation)


def test_only_a_token_lets_in_and_only_from_no_other_site(served):
    def status(client, **headers):
        return client.post("mcp", json=LIST, headers=headers).status_code

    with served.visitor("li") as signed_in:
        for client in (served, signed_in):
            answer = client.post("mcp", json=LIST)
            assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")
    assert status(served, Authorization="Bearer wrong") == 401
    origins = served.urls[0].rstrip("/"), "https://www.example.edu", "null"
    assert [status(served, Origin=each, **served.bearer) for each in origins] == [200, 403, 403]
    assert served.get("mcp", headers=served.bearer).status_code == 405
    headers = served.bearer | {"Content-Type": "application/json"}
    bodies = b"{", b"[]", b"[" * 60_000, b" " * 70_000
    assert [served.post("mcp", content=each, headers=headers).status_code for each in bodies] == [400] * 3 + [
        413
    ]


def test_a_request_for_a_stream_is_refused_and_holds_nothing_up(served):
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    parameters = {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}}
    message = LIST | {"method": "subscriptions/listen", "params": parameters | {"notifications": {}}}
    headers = {"MCP-Protocol-Version": meta["protocolVersion"], "Mcp-Method": message["method"]}
    answer = served.post("mcp", json=message, headers=served.bearer | headers)
    assert answer.json()["error"]["code"] == -32601


def test_a_lost_group_and_a_revoked_token_act_at_once(served):
    with xunmi.Engine(served.home) as engine:
        engine.users.add("wang", PASSWORD, ("hr",))
        bearer = {"Authorization": f"Bearer {engine.users.token('wang')}"}

        async def conversation(client):
            [hit] = (await ask(client, "search", query="工资"))["results"]
            engine.users.set_groups("wang", ())
            assert (await ask(client, "search", query="工资"))["results"] == []
            assert "no such entry" in await refusal(client, "fetch", id=hit["id"])

        talk(served, conversation, bearer)
        engine.users.reset_password("wang", None)
    assert served.post("mcp", json=LIST, headers=bearer).status_code == 401


def test_on_standard_input_it_acts_as_the_user_and_prints_nothing_else(served, tmp_path):
    write(served.home, {"plugins/noisy.py": NOISY})
    environment = os.environ | {"XUNMI_HOME": str(served.home)}
    command = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp", "--as", "zhao"], env=environment
    )
    strays = []

    async def note(message):
        strays.append(message)

    async def conversation(engine, errors):
        async with Client(stdio_client(command, errors), message_handler=note) as client:
            [hit] = (await ask(client, "search", query="allowance"))["results"]
            assert hit["url"].endswith("/docs/rules.pdf#page=2")
            assert (await ask(client, "search", query="工资"))["total"] == 0
            engine.users.set_groups("zhao", ("hr",))
            assert (await ask(client, "search", query="工资"))["total"] == 1
            engine.users.remove("zhao")
            assert "no user" in await refusal(client, "search", query="工资")

    with xunmi.Engine(served.home) as engine, open(tmp_path / "errors", "w") as errors:
        engine.users.add("zhao", PASSWORD, ())
        asyncio.run(conversation(engine, errors))
    assert strays == [] and {"loading", "rewriting"} <= set((tmp_path / "errors").read_text().split())
    assert run(served.home, "mcp", "--as", "nobody", expect=2).stdout == ""
    (served.home / "plugins/noisy.py").unlink()


def test_without_the_extra_both_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    scope = {"type": "http", "scheme": "http", "headers": [], "visitor": Visitor(OUTSIDER, "", False)}
    with pytest.raises(NotInstalled) as raised:
        asyncio.run(assistants.mcp(Request(scope)))
    answer = api.refusal(Request(scope), raised.value)
    assert answer.status_code == 501 and 'extra "mcp"' in json.loads(answer.body)["error"]
    with pytest.raises(NotInstalled, match='extra "mcp"'):
        mcp_command()
