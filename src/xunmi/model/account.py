"""People who sign in, and the record of what they did."""

import unicodedata
from typing import Literal

from msgspec import Struct

from xunmi.model.viewer import ADMINS

Action = Literal[
    "sign-in", "failed-sign-in", "sign-out", "download",
    "source", "audience", "remove-source", "import", "crawl", "pause", "resume", "accept-removals",
    "hide", "unhide", "release", "revoke-release",
    "user", "password", "remove-user", "token", "revoke-token",
    "words", "appearance", "backup",
]  # fmt: skip
"""Each kind of event in the audit log."""


def normal_name(name: str) -> str:
    """Case and width do not matter in the name of a user or of a group."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


class User(Struct, frozen=True):
    id: int
    name: str
    groups: tuple[str, ...]

    @property
    def is_admin(self) -> bool:
        return ADMINS in self.groups


class Enrolment(Struct, frozen=True):
    """A user to add or change. None leaves a known user's value; a new one gets a random password."""

    name: str
    password: str | None = None
    groups: tuple[str, ...] | None = None

    def __repr__(self) -> str:
        return f"Enrolment({self.name!r})"


class Enrolled(Struct, frozen=True):
    name: str
    new: bool
    password: str | None
    """Only one that was made up just now, and so has to be passed on."""
    groups: tuple[str, ...] = ()


class Token(Struct, frozen=True):
    id: int
    label: str
    created: float
    expires: float


class Actor(Struct, frozen=True):
    """Who did something, and from which address."""

    name: str = ""
    address: str = ""


COMMAND_LINE = Actor()


class Event(Struct, frozen=True):
    """A line of the audit log."""

    id: int
    moment: float
    name: str
    address: str
    action: str
    subject: str
