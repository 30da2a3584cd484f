"""Alerts: what is wrong with a home, and the channels through which its administrators hear of it."""

from msgspec import Struct

from xunmi.messages import Message


class Trouble(Struct, frozen=True):
    key: str
    """The same for as long as the trouble lasts, whatever its wording."""
    summary: Message
    page: str
    """Where it is dealt with, from the top of the site."""
    detail: Message | None = None
    """The cause. Like the summary, it holds no secret and no document's text."""
    patience: float = 0
    """No message tells of it until it has lasted this many seconds."""


class Episode(Struct, frozen=True, array_like=True):
    """When one trouble was there. Short gaps do not end an episode."""

    since: float
    gone: float | None = None
    relapses: int = 0
    """How often it has come back soon after an episode had ended."""


class ChannelSettings(Struct, frozen=True):
    """What an administrator has chosen, but for the secrets. What was not chosen is empty."""

    name: str
    kind: str
    server: str
    """A host, with its port if that was given."""
    language: str = "en"
    site: str = ""
    """Xunmi's own address, to which messages link."""
    security: str = ""
    user: str = ""
    sender: str = ""
    recipients: tuple[str, ...] = ()


class ChannelSecrets(Struct, frozen=True):
    address: str = ""
    """A robot's token, or the whole address of a webhook."""
    password: str = ""
    """A mail account's, or the secret with which a DingTalk robot's messages are signed."""

    def __repr__(self) -> str:
        return "ChannelSecrets()"


class Delivery(Struct, frozen=True):
    """What a channel has been told, and how the last try went."""

    told: dict[str, Message] = {}
    """The summary of each trouble of whose start it has heard, and not of its end."""
    sent: tuple[float, ...] = ()
    """The moments of its latest messages."""
    tried: float = 0
    failures: int = 0
    """In a row. A try counts as one until it has succeeded."""
    problem: Message | None = None


class Channel(Struct, frozen=True):
    id: int
    settings: ChannelSettings
    delivery: Delivery

    @property
    def name(self) -> str:
        return self.settings.name
