"""The rules of a robots.txt, also where its bytes are no UTF-8."""

import re

from protego import Protego

from xunmi.model.decoding import without_utf16

# The RFC asks for at least 500 KiB to be read, and for a copy to be used for no more than a day.
MAX_BYTES = 512 << 10
SECONDS_TO_KEEP = 24 * 3600.0
_BYTE_ORDER_MARK = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
# As escapes, none of these is taken for a line's end.
_UNPRINTABLE = re.compile(rb"[^\t\r\n -~]")
_NOT_ASCII = re.compile(r"%([89a-f][0-9a-f])", re.IGNORECASE)
_GROUP = re.compile(r"[ \t]*user[- ]?agent[ \t:]+(\*(?!\S)|[\w-]*)", re.IGNORECASE)
_SITEMAP = re.compile(r"[ \t]*site-?map", re.IGNORECASE)


class Robots:
    """What the first bytes of a robots.txt tell one agent."""

    def __init__(self, data: bytes, agent: str) -> None:
        self._agent = agent.lower()
        lines = _escaped(_BYTE_ORDER_MARK.sub(b"", without_utf16(data[:MAX_BYTES]))).splitlines()
        if len(data) >= MAX_BYTES:
            del lines[-1]  # What is left of "Disallow: /private" may be "Disallow: /".
        self._rules = Protego.parse("\n".join(map(self._for_library, lines)))
        self.sitemaps = list(self._rules.sitemaps)
        self.crawl_delay = self._rules.crawl_delay(self._agent) or 0.0

    def allows(self, url: str) -> bool:
        if "%" in url or not url.isascii():
            url = _by_bytes(_escaped(url.encode()))
        return self._rules.can_fetch(url, self._agent)

    def _for_library(self, line: str) -> str:
        if group := _GROUP.match(line):
            # It would also give us the group of any part of our name.
            token = re.split(r"\d", group[1])[0].lower()
            return "User-agent: " + (token if token in ("*", self._agent) else "~")
        return line if _SITEMAP.match(line) else _by_bytes(line)


def _escaped(data: bytes) -> str:
    return _UNPRINTABLE.sub(lambda byte: b"%%%02X" % byte[0][0], data).decode()


def _by_bytes(text: str) -> str:
    """The library reads escapes as UTF-8, which makes most words in GBK equal. These it leaves alone."""
    return _NOT_ASCII.sub(lambda escape: f"%25{escape[1].upper()}", text)
