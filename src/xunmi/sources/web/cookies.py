"""A cookie jar that sends each value back exactly as it came, as browsers do."""

import re
from collections.abc import Sequence

import aiohttp
from yarl import URL

_QUOTED_VALUE = re.compile(r'\A([^=;]*=[ \t]*)("[^;]*")(?=[ \t]*(?:;|\Z))')
_ESCAPED_PATH = re.compile(r"(;\s*path\s*=\s*[^%;]*/)[^/%;]*%[^;]*", re.IGNORECASE)


class VerbatimCookieJar(aiohttp.CookieJar):
    def __init__(self) -> None:
        # Intranet sites are often known only by number, which aiohttp calls unsafe.
        super().__init__(unsafe=True, quote_cookie=False)

    def update_cookies_from_headers(self, headers: Sequence[str], response_url: URL) -> None:
        # aiohttp compares a cookie's path with the decoded address, so the path ends before its first escape.
        fields = [_ESCAPED_PATH.sub(r"\1", _QUOTED_VALUE.sub(_quoted_again, field)) for field in headers]
        super().update_cookies_from_headers(fields, response_url)


def _quoted_again(match: re.Match[str]) -> str:
    """aiohttp takes one layer of quotes off a value, and without `quote_cookie` puts none back."""
    escaped = match[2].replace("\\", "\\\\").replace('"', '\\"')
    return f'{match[1]}"{escaped}"'
