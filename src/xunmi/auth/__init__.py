"""Who is asking: from a request's listener, address and keys to a visitor."""

import hmac
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from xunmi.auth.machine import SECONDS_OF_TRUST, machine_identity
from xunmi.auth.rate_limit import RateLimit
from xunmi.catalog import Catalog
from xunmi.catalog.accounts import KeyKind
from xunmi.catalog.secrets import digest
from xunmi.errors import HomeError, ProviderError
from xunmi.model.providers import ExternalUser, Person, Provider
from xunmi.model.urls import host_of
from xunmi.model.users import ADMINS, INSIDER, INTRANET, USERS, Actor, Identity, User, Viewer
from xunmi.settings import Settings, is_loopback, networks, within

if TYPE_CHECKING:
    from xunmi.auth.external import ExternalAccounts
    from xunmi.auth.rechecking import Rechecker

_FORWARDING = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via")
_MAX_ADDRESS_LENGTH = 60
_SECONDS_TO_KEEP_THE_PROXIES = 0.5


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
    by_header: bool = False
    """A proxy has signed them in, so they cannot sign out here."""
    viewing: str = ""
    """The user whose `viewer` this administrator has taken on."""
    unconfirmed: bool = False
    """They are a provider's user, whom it does not vouch for now. They have no `user`, but may sign out."""
    disabled: bool = False
    """They are `unconfirmed` because an administrator has disabled them."""
    renewal: str = ""
    """The provider that their browser has to be sent to, since it cannot be asked in any other way."""

    @property
    def actor(self) -> Actor:
        return Actor(self.viewer, self.user.name if self.user else "", self.address or "?")


class Account(Struct, frozen=True, gc=False):
    user: User
    external: ExternalUser | None = None
    local_identity: Identity | None = None
    """A local user's on this machine, once it has been looked up."""


class Authenticator:
    def __init__(
        self, settings: Settings, catalog: Catalog, external: "ExternalAccounts", rechecker: "Rechecker"
    ) -> None:
        inside, proxies = networks(settings.inside_networks), networks(settings.trusted_proxies)
        self._is_inside = lru_cache(4096)(lambda address: within(address, inside))
        self._is_proxy = lru_cache(4096)(lambda address: within(address, proxies))
        # At the public listener an address earns no trust, so a proxy on this machine need not be named.
        self._is_public_proxy = lru_cache(4096)(lambda peer: self._is_proxy(peer) or is_loopback(peer))
        self._names = {"localhost", *(host_of(f"://{name}") for name in settings.allowed_hosts)}
        self._outsider = Viewer(copies=settings.public_copies)
        self._catalog, self._external, self.rechecker = catalog, external, rechecker
        self._local_identities: dict[str, tuple[float, Identity | None]] = {}
        self._header_readers: tuple[float, list[Provider]] = 0, []
        self.knows_host = lru_cache(256)(self._knows_host)
        self.rate = RateLimit(settings.public_rate)

    def limit_outsiders(self, settings: Settings) -> None:
        self._outsider = Viewer(copies=settings.public_copies)
        self.rate.set_limit(settings.public_rate)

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

    def anonymous(self, stranger: Visitor) -> Visitor:
        """For what another site's page may read. Any script in that page could carry it outside."""
        return Visitor(self._outsider, stranger.address, False)

    def clock(self) -> float:
        return self._external.clock()

    def account(self, kind: KeyKind, key: str, session: str | None = None) -> Account | None:
        """Whose key it is. One for viewing as somebody else is good only with its `session`."""
        user = self._catalog.accounts.holder(kind, key, session and digest(session))
        return self.reread(Account(user)) if user else None

    def reread(self, account: Account) -> Account | None:
        """The groups of a provider's user are read together with the time at which they were confirmed."""
        if not account.user.provider:
            period, identity = self._local_identities.get(account.user.name, (None, None))
            return Account(account.user, None, identity if period == _period() else None)
        external = self._catalog.external_users.get(account.user.id)
        return Account(external.user, external) if external else None

    def with_local_identity(self, account: Account) -> Account:
        """The machine may have to ask a directory of its own, so this must not run on the event loop."""
        period, looked_up = _period(), local_account(account.user)
        self._local_identities[account.user.name] = period, looked_up.local_identity
        return looked_up

    def known(self, stranger: Visitor, account: Account, session: str | None = None) -> Visitor:
        user, external, now = account.user, account.external, self.clock()
        needs_browser = session and external and not external.can_be_rechecked and external.is_due(now)
        renewal = user.provider if needs_browser else ""
        if external and not external.has_access(now):
            return replace(
                stranger, session=session, unconfirmed=True, disabled=user.disabled, renewal=renewal
            )
        viewer = viewer_of(stranger.viewer, account)
        return Visitor(viewer, stranger.address, stranger.inside, user, session, renewal=renewal)

    def viewing(self, stranger: Visitor, administrator: Visitor, viewed: Account) -> Visitor:
        """A user who can be confirmed only through their own browser is taken as they last were."""
        external = viewed.external
        is_out = external and not (external.has_access(self.clock()) or not external.can_be_rechecked)
        viewer = stranger.viewer if is_out else viewer_of(stranger.viewer, viewed)
        return replace(administrator, viewer=viewer, viewing=viewed.user.name)

    def named_by_header(
        self, peer: str, headers: Sequence[tuple[bytes, bytes]]
    ) -> tuple[Provider, Person] | None:
        providers = self._external.providers
        if self._header_readers[0] < time.monotonic():
            readers = self._header_readers[1]
            with suppress(HomeError):  # What needs the catalog will say so.
                readers = providers.of_style("header")
            self._header_readers = time.monotonic() + _SECONDS_TO_KEEP_THE_PROXIES, readers
        for provider in self._header_readers[1]:
            with suppress(ProviderError), providers.explained(provider.settings):
                if person := providers.opened(provider).identify(peer, headers):
                    return provider, person
        return None

    def claimed(self, provider: Provider, person: Person) -> Account | None:
        external = self._catalog.external_users.claimed(provider.id, claim_of(person))
        return Account(external.user, external) if external else None

    def known_by_header(self, stranger: Visitor, account: Account, provider: Provider) -> Visitor:
        """Forms are tied to a session, so the user gets one that only this server can work out."""
        session = hmac.new(provider.sealed_secret.encode(), b"%d" % account.user.id, "sha256").hexdigest()
        visitor = self.known(stranger, account, session)
        return replace(visitor, by_header=True, renewal="")


def claim_of(person: Person) -> str:
    return digest(msgspec.json.encode(person, order="deterministic").decode())


def _period() -> float:
    return time.monotonic() // SECONDS_OF_TRUST


def local_account(user: User) -> Account:
    return Account(user, None, machine_identity(user.name))


def viewer_of(stranger: Viewer, account: Account) -> Viewer:
    """What signing in makes of a stranger.

    Outside, even an administrator is an ordinary user: a stolen password must not open everything.
    """
    groups = {USERS, *account.user.groups} - (set() if INTRANET in stranger.audiences else {ADMINS})
    identity = account.external.identity if account.external else account.local_identity
    return Viewer(stranger.audiences | groups, stranger.copies, identity=identity or Identity())
