"""A reverse proxy that has signed the user in, and says who they are in a header."""

import re
from collections.abc import Iterator, Sequence

from xunmi.errors import Forbidden, UsageError
from xunmi.messages import msg
from xunmi.model.providers import Person, ProviderSettings, named_groups
from xunmi.settings import networks, within

DEFAULT_HEADER = "X-Remote-User"
MAX_ADDRESSES = 65_536
"""In the range that is trusted. A wider one would hold clients too."""
# What nginx and Apache put in place of a name that is not set.
_NOBODY = ("", "-", "(null)")


class Proxy:
    def __init__(self, settings: ProviderSettings) -> None:
        self._settings = settings
        self._name_header = settings.name_from or DEFAULT_HEADER
        try:
            self._proxies = networks((settings.address,))
        except ValueError:
            self._proxies = []
        if not self._proxies or self._proxies[0].num_addresses > MAX_ADDRESSES:
            raise UsageError(
                msg("Give the IP address that the proxy connects from, or a narrow range of them.")
            )
        if not re.fullmatch(r"[A-Za-z0-9_-]*", self._name_header + settings.groups_from):
            raise UsageError(msg("For a proxy, --name-from and --groups-from take the name of a header."))

    def check(self) -> Iterator[str]:
        yield msg(
            "Requests from {address} are believed about the header {header}. The proxy must set it in every "
            "request, in place of any that the client sent.",
            address=self._settings.address,
            header=self._name_header,
        )

    def identify(self, peer: str, headers: Sequence[tuple[bytes, bytes]]) -> Person | None:
        if not within(peer, self._proxies) or (name := _only(self._name_header, headers)) in _NOBODY:
            return None
        if "," in name:  # Another proxy on the way has joined two headers.
            raise _repeated(self._name_header)
        groups = _only(self._settings.groups_from, headers).split(",")
        return Person("", name, named_groups([group.strip() for group in groups]))


def _only(header: str, headers: Sequence[tuple[bytes, bytes]]) -> str:
    wanted = header.lower().encode()
    values = [value for name, value in headers if name == wanted]
    if len(values) > 1:
        raise _repeated(header)
    try:
        return values[0].decode().strip() if values else ""
    except UnicodeError:
        raise Forbidden(msg("The header {header} is not in UTF-8.", header=header)) from None


def _repeated(header: str) -> Forbidden:
    return Forbidden(msg("The header {header} came more than once.", header=header))
