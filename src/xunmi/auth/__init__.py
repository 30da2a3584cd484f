"""Who is asking: from a request's listener, address, headers and keys to a viewer."""

from collections.abc import Mapping
from enum import Enum
from functools import lru_cache

from msgspec import Struct

from xunmi.auth.rate_limit import RateLimit, client_key
from xunmi.catalog.accounts import Accounts
from xunmi.model.urls import host_of
from xunmi.model.users import ADMINS, INSIDER, USERS, Actor, User, Viewer
from xunmi.settings import Settings, is_loopback, networks, within

FORWARDING_HEADERS = (
    "forwarded",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "via",
)
_MAX_ADDRESS_LENGTH = 60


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
    client_key = staticmethod(client_key)

    def __init__(self, settings: Settings, accounts: Accounts) -> None:
        inside, proxies = networks(settings.inside_networks), networks(settings.trusted_proxies)
        self._is_inside = lru_cache(4096)(lambda address: within(address, inside))
        self._is_proxy = lru_cache(4096)(lambda address: within(address, proxies))
        # At the public listener an address earns no trust, so a proxy on this machine need not be named.
        self._is_public_proxy = lru_cache(4096)(
            lambda address: self._is_proxy(address) or is_loopback(address)
        )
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
        if not headers.keys().isdisjoint(FORWARDING_HEADERS):
            is_proxy = self._is_proxy if inside else self._is_public_proxy
            if not is_proxy(client):
                return Visitor(self._outsider, client, False)
            # Each proxy appends the address that it saw; what stands further left, anybody can write.
            chain = [hop.strip() for hop in headers.get("x-forwarded-for", "").split(",")]
            client = next((hop for hop in reversed(chain) if not is_proxy(hop)), chain[0])[
                :_MAX_ADDRESS_LENGTH
            ]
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
