"""What a page says when it has to write, and the disk is full."""

import asyncio

import httpx
import pytest

from tests.driving import write
from xunmi.auth import Listener
from xunmi.errors import disk_full
from xunmi.web.app import build_app


@pytest.mark.parametrize(
    ("listener", "said"),
    [(Listener.INTERNAL, "cannot write to its disk"), (Listener.PUBLIC, "The server is busy")],
)
def test_only_insiders_are_told_the_cause(engine, docs, monkeypatch, listener, said):
    write(docs, {"a.txt": "word"})
    engine.crawl(engine.add(docs, audience="everyone"))
    [hit] = engine.search("word").hits

    def refuse(*arguments):
        raise disk_full(engine.home, "full")

    async def download():
        transport = httpx.ASGITransport(build_app(engine, listener, "127.0.0.1"))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            return await client.get(f"/get/{hit.id}")

    with monkeypatch.context() as patch:
        patch.setattr(engine.context().catalog.audit, "note", refuse)
        refused = asyncio.run(download())
    assert refused.status_code == 503 and said in refused.text and str(engine.home) not in refused.text
