"""Who is asking, and how often they may: from a request's listener, address and keys to a visitor."""

import ipaddress
import time
from collections.abc import Callable, Mapping
from enum import Enum
from functools import lru_cache
from typing import Any

import xxhash
from msgspec import Struct

from xunmi.catalog.accounts import Accounts
from xunmi.model.urls import host_of
from xunmi.model.users import ADMINS, INSIDER, USERS, Actor, User, Viewer
from xunmi.settings import Settings, is_loopback, networks, within

_FORWARDING = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via")
_MAX_ADDRESS_LENGTH = 60
# A slot of `RateLimit`'s hash table holds a client's hash and the time until which its rate is used up.
_SLOT_BYTES, _SLOTS_TRIED = 16, 8


class Listener(Enum):
    INTERNAL = "internal"
    PUBLIC = "public"


class Visitor(Struct, frozen=True, gc=False):
    viewer: Viewer
    address: str
    inside: bool
    user: User | None = None
    session: str | None = None
    """The key of the session, for a user who has signed in rather than sent a token."""

    @property
    def actor(self) -> Actor:
        return Actor(self.viewer, self.user.name if self.user else "", self.address or "?")


class Authenticator:
    def __init__(self, settings: Settings, accounts: Accounts) -> None:
        inside, proxies = networks(settings.inside_networks), networks(settings.trusted_proxies)
        self._is_inside = lru_cache(4096)(lambda address: within(address, inside))
        self._is_proxy = lru_cache(4096)(lambda address: within(address, proxies))
        # At the public listener an address earns no trust, so a proxy on this machine need not be named.
        self._is_public_proxy = lru_cache(4096)(lambda peer: self._is_proxy(peer) or is_loopback(peer))
        self._names = {"localhost", *(host_of(f"://{name}") for name in settings.allowed_hosts)}
        self._outsider = Viewer(copies=settings.public_copies)
        self._accounts = accounts
        self.knows_host = lru_cache(256)(self._knows_host)
        self.rate = RateLimit(settings.public_rate)

    def _knows_host(self, header: str) -> bool:
        """A page elsewhere can point its own name at 127.0.0.1, and read a loopback listener through it."""
        host = host_of(f"://{header}")
        return host in self._names or is_loopback(host)

    def stranger(self, listener: Listener, client: str, headers: Mapping[str, str]) -> Visitor:
        """The visitor as they are without a session or a token. It asks nothing of the catalog.

        `headers` has names in lower case, and the values of a repeated one joined by commas.
        """
        inside = listener is Listener.INTERNAL
        if not headers.keys().isdisjoint(_FORWARDING):
            is_proxy = self._is_proxy if inside else self._is_public_proxy
            if not is_proxy(client):
                return Visitor(self._outsider, client, False)
            # Each proxy appends the address that it saw; what stands further left, anybody can write.
            chain = [hop.strip() for hop in headers.get("x-forwarded-for", "").split(",")]
            client = next((hop for hop in reversed(chain) if not is_proxy(hop)), chain[0])
            client = client[:_MAX_ADDRESS_LENGTH]
        if inside and self._is_inside(client):
            return Visitor(INSIDER, client, True)
        return Visitor(self._outsider, client, False)

    def with_session(self, stranger: Visitor, key: str) -> Visitor | None:
        user = self._accounts.holder("session", key)
        return _known(stranger, user, key) if user else None

    def with_token(self, stranger: Visitor, key: str) -> Visitor | None:
        user = self._accounts.holder("token", key)
        return _known(stranger, user, None) if user else None


def _known(stranger: Visitor, user: User, session: str | None) -> Visitor:
    """Outside, even an administrator is an ordinary user: a stolen password must not open everything."""
    groups = {USERS, *user.groups} - (set() if stranger.inside else {ADMINS})
    viewer = Viewer(stranger.viewer.audiences | groups, stranger.viewer.copies)
    return Visitor(viewer, stranger.address, stranger.inside, user, session)


def client_key(address: str) -> str:
    """One subscriber has a whole /64 of IPv6."""
    if ":" not in address or "." in address:
        return address
    try:
        return str(ipaddress.ip_network((address, 64), strict=False))
    except ValueError:
        return address


class RateLimit:
    """Allows a minute's worth at once, and after that a steady rate. 0 allows everything.

    The serving processes count together, in memory that they share. They take no lock, which a killed one
    could leave locked. So two requests that two processes count in the same microsecond may count as one.
    """

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._cost = 60 / per_minute if per_minute else 0
        self._clock = clock
        self.count_in(bytearray(_SLOT_BYTES * _SLOTS_TRIED))

    def count_in(self, memory: Any) -> None:
        """`memory` is a writable buffer that began as zeros. Its size bounds the clients that are known."""
        view = memoryview(memory).cast("B")
        self._clients = view[: len(view) // 2].cast("Q")
        self._paid_until = view[len(view) // 2 :].cast("d")

    def allows(self, address: str) -> bool:
        if not self._cost:
            return True
        slot, now = self._slot_of(address), self._clock()
        until = max(now, self._paid_until[slot])
        if until - now > 60 - self._cost / 2:
            return False
        self._paid_until[slot] = until + self._cost
        return True

    def _slot_of(self, address: str) -> int:
        """A new client takes the place of the one that has asked least."""
        client = xxhash.xxh3_64_intdigest(client_key(address).encode(errors="replace"))
        first = client % (len(self._clients) - _SLOTS_TRIED + 1)
        slots = range(first, first + _SLOTS_TRIED)
        for slot in slots:
            if self._clients[slot] == client:
                return slot
        slot = min(slots, key=self._paid_until.__getitem__)
        self._clients[slot], self._paid_until[slot] = client, 0.0
        return slot
