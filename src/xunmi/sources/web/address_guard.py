"""Keeps a page on the Internet from steering the crawler to a machine inside the network."""

import asyncio
import ipaddress
import socket
from collections.abc import Set

from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.resolver import ThreadedResolver
from msgspec import Struct

from xunmi.settings import Network, within

_SECONDS_TO_RESOLVE = 20


class AddressClass(Struct, frozen=True):
    addresses: list[ResolveResult]
    public: bool
    inside: bool
    """In `inside_networks`."""
    link_local: bool = False


class Guard(AbstractResolver):
    """Resolves each host once, so that the address that was checked is the one that is used.

    `named` are the hosts that the administrator gave. Behind a proxy, a name that is unknown here is
    taken as public, and left to the proxy.
    """

    def __init__(
        self, inside: list[Network], named: Set[str], proxied: bool, resolver: AbstractResolver | None
    ) -> None:
        self._inside = inside
        self._named = named
        self._proxied = proxied
        self._resolver = resolver or ThreadedResolver()
        self._known: dict[str, asyncio.Future[AddressClass | OSError]] = {}

    async def locate(self, host: str) -> AddressClass:
        """Raises OSError for a name that cannot be resolved."""
        if host not in self._known:
            self._known[host] = asyncio.ensure_future(self._look_up(host))
        known = self._known[host]
        found = known.result() if known.done() else await asyncio.shield(known)
        if isinstance(found, OSError):
            raise found.with_traceback(None)
        return found

    async def permits(self, host: str, referring_host: str | None) -> bool:
        place = await self.locate(host)
        if place.public or referring_host is None or referring_host == host:
            return True
        if place.link_local and host not in self._named:
            return False
        try:
            return not (await self.locate(referring_host)).public
        except OSError:
            return False

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [{**each, "port": port} for each in (await self.locate(host)).addresses]

    async def close(self) -> None:
        await self._resolver.close()

    async def _look_up(self, host: str) -> AddressClass | OSError:
        try:
            async with asyncio.timeout(_SECONDS_TO_RESOLVE):
                found = await self._resolver.resolve(host, 0, socket.AF_UNSPEC)
        except (OSError, UnicodeError):
            return AddressClass([], True, False) if self._proxied else socket.gaierror()
        ips = [ipaddress.ip_address(each["host"]) for each in found]
        ips = [getattr(ip, "ipv4_mapped", None) or ip for ip in ips]
        inside = [within(str(ip), self._inside) for ip in ips]
        # A name with addresses of both kinds is public, and its private ones are never used.
        public = [
            each for each, ip, ours in zip(found, ips, inside, strict=True) if ip.is_global and not ours
        ]
        return AddressClass(public or found, bool(public), all(inside), any(ip.is_link_local for ip in ips))
