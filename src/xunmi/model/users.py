"""Users, what a viewer may see, and the events of the audit log."""

import re
import unicodedata
from typing import Literal

from msgspec import Struct

EVERYONE, INTRANET, USERS, ADMINS = "everyone", "intranet", "users", "admins"
STANDARD_AUDIENCES = frozenset({EVERYONE, INTRANET, USERS, ADMINS})
GROUP_NAME = re.compile(r"[\w.-][\w. -]{0,60}")
MAX_DISPLAY_NAME_LENGTH = 80
LOCAL = "/"
"""Stands for the provider of the local users. No provider can have this name."""

Action = Literal[
    "sign-in", "failed-sign-in", "sign-out", "download", "preview", "read-text",
    "source", "audience", "remove-source", "import", "crawl", "pause", "resume", "accept-removals",
    "hide", "unhide", "release", "revoke-release",
    "user", "password", "display-name", "disable-user", "enable-user", "remove-user", "token", "revoke-token",
    "provider", "remove-provider", "view-as", "why-as",
    "pin", "unpin",
    "words", "appearance", "allow-origin", "remove-origin", "backup", "semantic", "semantic-off",
    "channel", "remove-channel", "backup-schedule", "backup-schedule-off", "setting", "reindex", "doctor",
]  # fmt: skip
"""Each kind of event in the audit log."""


class Identity(Struct, frozen=True, cache_hash=True):
    """Who somebody is to a file server. What is not known stays empty, and then opens nothing."""

    sids: frozenset[str] = frozenset()
    """Their own SID and those of all their groups, nested and primary ones too."""
    login: str = ""
    """The name of their Unix account, which `uid` and `gids` belong to."""
    uid: int | None = None
    gids: frozenset[int] = frozenset()
    group_names: frozenset[tuple[int, str]] = frozenset()
    """Those of `gids` whose names are known, each with its name. On another machine both must agree."""


class Viewer(Struct, frozen=True):
    audiences: frozenset[str] = frozenset({EVERYONE})
    """The audiences and groups that this viewer belongs to."""
    copies: bool = False
    """May read stored text even from outside."""
    previewing: int = 0
    """The id of a source to show as if it were open to everyone."""
    identity: Identity | None = None
    """Of a signed-in user."""

    @property
    def is_admin(self) -> bool:
        return ADMINS in self.audiences


OUTSIDER = Viewer()
INSIDER = Viewer(frozenset({EVERYONE, INTRANET}))
ADMINISTRATOR = Viewer(frozenset({EVERYONE, INTRANET, USERS, ADMINS}))


def is_narrower_audience(audience: str, than: str) -> bool:
    """Whether an entry for `audience` would be opened further by being shown to the audience `than`."""
    return audience not in (than, EVERYONE) and (audience != INTRANET or than == EVERYONE)


def normal_name(name: str) -> str:
    """Case and width do not matter in the name of a user or of a group."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def visible_name(text: str) -> str:
    """A display name on one line, without the invisible characters that could reorder the text around it."""
    words = unicodedata.normalize("NFC", text).split()
    return " ".join(filter(None, ("".join(filter(str.isprintable, word)) for word in words)))


class User(Struct, frozen=True):
    id: int
    name: str
    """`PROVIDER/NAME` for a user of a sign-in provider."""
    groups: tuple[str, ...]
    display_name: str = ""
    """It is only shown. Several users may have the same, so nothing is ever looked up or logged by it."""
    disabled: bool = False

    @property
    def provider(self) -> str:
        """Empty for a local user."""
        return self.name.partition("/")[0] if "/" in self.name else ""

    @property
    def short_name(self) -> str:
        return self.name.removeprefix(f"{self.provider}/")

    @property
    def is_admin(self) -> bool:
        return ADMINS in self.groups


class UserChanges(Struct, frozen=True):
    """A user to add or change. None leaves a known user's value; a new one gets a random password."""

    name: str
    password: str | None = None
    groups: tuple[str, ...] | None = None
    display_name: str | None = None

    def __repr__(self) -> str:
        return f"UserChanges({self.name!r})"


class UserFilter(Struct, frozen=True):
    """Which users to find. What is empty leaves nobody out."""

    text: str = ""
    """Each of its words is in the name or the display name, or spells the display name in pinyin."""
    group: str = ""
    provider: str = ""
    disabled: bool | None = None


class SavedUser(Struct, frozen=True):
    name: str
    new: bool
    password: str | None
    """Only one that was made up just now, and so has to be passed on."""
    groups: tuple[str, ...] = ()
    display_name: str = ""


class Token(Struct, frozen=True):
    id: int
    label: str
    created: float
    expires: float


class Actor(Struct, frozen=True):
    """Who does something, from which address, and with which rights."""

    viewer: Viewer
    name: str = ""
    address: str = ""


COMMAND_LINE = Actor(ADMINISTRATOR)


class Event(Struct, frozen=True):
    """A line of the audit log."""

    id: int
    moment: float
    name: str
    address: str
    action: str
    subject: str
