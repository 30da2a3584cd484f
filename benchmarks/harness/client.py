"""HTTP on one kept connection."""

import http.client
import json
import re
import select
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from benchmarks.harness.errors import Failed

_MAX_SECONDS = 1800


def route(path: str, **parameters: object) -> str:
    return f"{path}?{urlencode(parameters, quote_via=quote)}" if parameters else path


class Client:
    """Keeps cookies, and follows no redirect."""

    def __init__(self, origin: str, token: str = "") -> None:
        self._token = token
        self.origin = origin.rstrip("/")
        self._connection = http.client.HTTPConnection(urlsplit(origin).netloc, timeout=_MAX_SECONDS)
        self._cookies = SimpleCookie()

    def close(self) -> None:
        self._connection.close()

    def send(
        self, method: str, path: str, body: bytes | None = None, kind: str = "application/json"
    ) -> bytes:
        connection = self._connection
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # The server has hung up on an idle connection.
        headers = {"Content-Type": kind, "Accept": "*/*"} if body else {}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        if self._cookies:
            headers["Cookie"] = "; ".join(f"{name}={kept.value}" for name, kept in self._cookies.items())
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise Failed(f"{method} {self.origin}{path}: {error}") from None
        for cookie in response.headers.get_all("Set-Cookie", ()):
            self._cookies.load(cookie)
        # A page that redirects is a page that was not shown.
        if response.status >= (300 if method == "GET" else 400):
            raise Failed(f"{method} {path} gave {response.status}: {answer[:300].decode(errors='replace')}")
        return answer

    def get(self, path: str, **parameters: object) -> bytes:
        return self.send("GET", route(path, **parameters))

    def json(self, path: str, **parameters: object) -> Any:
        return json.loads(self.get(path, **parameters))

    def submit(self, page: str, **fields: str) -> None:
        """Loads the form and sends it, as a browser does. One with a mistake comes back as a 400."""
        if not (proof := re.search(rb'name="proof" value="(\w+)"', self.get(page))):
            raise Failed(f"{page} has no form")
        body = urlencode({"proof": proof[1], **fields}).encode()
        self.send("POST", page, body, "application/x-www-form-urlencoded")
