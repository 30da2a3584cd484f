import asyncio
import mimetypes
from pathlib import Path

import pytest
from starlette.requests import Request

from xunmi.web import pages

EXPECTED = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@pytest.mark.parametrize(
    "name", sorted(file.name for file in Path(pages.__file__).with_name("static").iterdir())
)
def test_media_types_do_not_come_from_the_system(name, monkeypatch):
    """Python reads Windows's registry into this table."""
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, Path(name).suffix, "text/plain")
    request = Request({"type": "http", "method": "GET", "headers": [], "path_params": {"name": name}})
    response = asyncio.run(pages.static(request))
    assert response.headers["content-type"].partition(";")[0] == EXPECTED[Path(name).suffix]
