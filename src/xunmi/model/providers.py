"""Sign-in providers: what is stored of one, what it answers, and the protocols that it meets.

A provider answers one question: who is this, and in which groups? There are three ways to ask it. A
`Directory` is given a name and a password, a `Redirector` sends the browser to its own page, and a
`HeaderReader` looks at each request. One that cannot answer raises `ProviderError`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from xunmi.messages import Message, msg
from xunmi.model.users import Identity, User

Style = Literal["directory", "redirect", "header"]

MAX_UNCONFIRMED_SECONDS = 300
"""What a provider has said of a user holds for this long."""
RECHECK_SECONDS = 180
"""From this age on it is asked again, so that the user need not wait for it."""
TIMEOUT_SECONDS = 5
"""For a connection to a provider, and for each of its answers."""
# Machines that share a catalog may disagree on the time by this much.
_SKEW_SECONDS = 30


class ProviderSettings(Struct, frozen=True):
    """What an administrator has chosen. What was not chosen is empty."""

    name: str
    kind: str
    address: str
    user: str = ""
    """The account that searches a directory, or the id of an OpenID Connect client."""
    authority: str = ""
    """Certificates in PEM, which are trusted in place of the system's."""
    label: str = ""
    base: str = ""
    name_from: str = ""
    groups_from: str = ""
    admin_group: str = ""
    sites: tuple[str, ...] = ()
    """The addresses of Xunmi to which browsers may be sent back, each with a slash at its end."""
    use_directory: bool = True
    unix_accounts: bool = False


class Provider(Struct, frozen=True):
    """A provider as the catalog has it."""

    id: int
    settings: ProviderSettings
    sealed_secret: str
    admin_group_id: str
    revision: int
    """Goes up whenever it is saved."""
    refused: bool
    """Its own password was refused, and is not sent again until an administrator says so."""
    problem: str | None
    """Why the last question got no answer."""

    @property
    def name(self) -> str:
        return self.settings.name


class Group(Struct, frozen=True):
    id: str
    """No other group of this provider has it."""
    name: str
    ambiguous: bool = False
    """Another group has the same name."""


class Person(Struct, frozen=True):
    id: str
    """It stays when they are renamed, and nobody else ever gets it. Empty if the provider has only names."""
    name: str
    groups: tuple[Group, ...] = ()
    identity: Identity | None = None
    active: bool = True
    """False for an account that is disabled, expired or locked."""
    credential: str = ""
    """With this, a `Redirector` can ask about them again while they are away."""
    sid: str = ""
    """Their own among the identity's SIDs. It only serves to name them in explanations."""
    display_name: str = ""

    def __repr__(self) -> str:
        return f"Person({self.id!r}, {self.name!r})"


class Flow(Struct, frozen=True):
    """One browser's way to a provider's page and back. Only that browser can give these values again."""

    callback: str
    state: str
    """The provider must send it back to `callback`, as the parameter `state`."""
    nonce: str
    verifier: str
    quiet: bool
    """The provider should show no page, and only say whether the browser is still signed in."""


class Checkable(Protocol):
    def check(self) -> Iterable[str]:
        """Tries all that can be tried without a user, and says in sentences what it found."""


class Directory(Checkable, Protocol):
    def find(self, name: str) -> Person | None:
        """By any name that they may type."""

    def get(self, id: str) -> Person | None: ...

    def verify(self, id: str, password: str) -> Person | None:
        """None for a wrong password. It is never given a blank one."""

    def groups(self, name: str = "") -> Iterable[Group]:
        """All that have this name. Without one, as many as can be listed."""


class Redirector(Checkable, Protocol):
    def begin(self, flow: Flow) -> str:
        """The address to send the browser to. For a quiet flow, it first makes sure that it answers."""

    def finish(self, flow: Flow, parameters: Mapping[str, str]) -> Person:
        """From what the browser has brought back, whose `state` is checked already. May raise `Forbidden`."""

    def recheck(self, credential: str, keep: Callable[[str], None]) -> Person | None:
        """Needed only where `finish` gives a credential. `keep` stores one that replaces it."""


class HeaderReader(Checkable, Protocol):
    def identify(self, peer: str, headers: Sequence[tuple[bytes, bytes]]) -> Person | None:
        """Runs for each request, so it must not wait. Names are in lower case. May raise `Forbidden`."""


class ExternalUser(Struct, frozen=True):
    """A provider's user, with what was last said of them."""

    user: User
    provider_id: int
    subject: str
    """With `provider_id`, the key that they are known by."""
    directory_id: int
    """The directory that gives their groups, or 0."""
    directory_subject: str
    identity: Identity | None
    active: bool
    confirmed: float
    """When the question was asked that all this answers."""
    sealed_credential: str

    @property
    def can_be_rechecked(self) -> bool:
        """Without their browser."""
        return bool(self.directory_id or self.sealed_credential)

    @property
    def is_admitted(self) -> bool:
        """Neither the provider nor an administrator has disabled them."""
        return self.active and not self.user.disabled

    def is_due(self, now: float) -> bool:
        return not -_SKEW_SECONDS < now - self.confirmed < RECHECK_SECONDS

    def is_stale(self, now: float) -> bool:
        return not -_SKEW_SECONDS < now - self.confirmed < MAX_UNCONFIRMED_SECONDS

    def has_access(self, now: float) -> bool:
        return self.is_admitted and not self.is_stale(now)


def first_text(claims: Mapping[str, object], *names: str) -> str:
    """Of the claims or attributes with these names, each of which holds one value or a list of them."""
    for value in map(claims.get, names):
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, str) and each.strip():
                return each
    return ""


def named_groups(names: object) -> tuple[Group, ...]:
    """From a claim or an attribute, which holds one name or a list of them."""
    listed = names if isinstance(names, list) else [names]
    return tuple(Group(name, name) for name in listed if isinstance(name, str) and name)


def inactive_account(name: str) -> Message:
    return msg('The account of "{name}" is disabled, locked, expired or deleted.', name=name)
