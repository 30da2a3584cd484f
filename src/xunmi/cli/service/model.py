"""What is to run, what a system must offer to run it, and how the system's own programs are called."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Protocol

from xunmi.cli.serving import TOKEN_VARIABLE
from xunmi.errors import XunmiError
from xunmi.messages import known, msg

# Longer than the 90 s that systemd gives a service to stop.
_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Account:
    name: str
    folder: PurePath | None = None
    """The user's own folder, where it is known."""
    ids: tuple[int, int] | None = None
    """User and group, for a POSIX account of this machine."""


@dataclass(frozen=True)
class Service:
    name: str
    """Safe as it is in a file name, a unit name and a label."""
    description: str
    account: Account
    arguments: tuple[str, ...]
    """What follows `python -m xunmi`."""
    home: PurePath | None = None
    ports: tuple[int, ...] = ()
    token: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class UrlMapper:
    definition: PurePath
    folder: PurePath
    """The service's own, for its token and its log."""
    log: PurePath | None = None

    @property
    def token(self) -> PurePath:
        return self.folder / "token"


class System(Protocol):
    """An init system. What it cannot do raises `XunmiError`."""

    @property
    def guarded(self) -> PurePath:
        """A folder that it always has, and that only an administrator can write to."""

    def check(self) -> None:
        """Raise unless it runs this machine."""

    def places(self, name: str) -> UrlMapper: ...

    def define(self, service: Service) -> str: ...

    def encode(self, definition: str) -> bytes: ...

    def close(self, folder: PurePath) -> None:
        """Where file modes do not, keep all but administrators from the files that will be made in it."""

    def admit(self, account: Account, file: PurePath) -> None:
        """Let the account use one file of a closed folder."""

    def start(self, name: str) -> None:
        """Load the definition, to run now and at each boot."""

    def has_ended(self, name: str) -> bool:
        """False also where the system cannot tell."""

    def stop(self, name: str) -> None:
        """Undo `start`, or as much of it as was done."""

    def forget(self, name: str) -> None:
        """Take note that the definition is gone."""

    def log_hint(self, name: str) -> str:
        """The command or the file that shows the service's output."""


def ask(*command: str) -> tuple[bool, str]:
    """Whether it succeeded, and what it said, on one line."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE},
            encoding="oem" if os.name == "nt" else "utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except OSError as error:
        raise XunmiError(
            msg("Cannot run {command}: {cause}.", command=command[0], cause=known(error.strerror))
        ) from None
    except subprocess.TimeoutExpired:
        raise XunmiError(
            msg(
                "{command} did not answer within {seconds} seconds.",
                command=command[0],
                seconds=_TIMEOUT_SECONDS,
            )
        ) from None
    return done.returncode == 0, " ".join(done.stdout.split())


def run(*command: str) -> None:
    succeeded, said = ask(*command)
    if not succeeded:
        cause = said.rstrip(".") or msg("it gave no reason")
        raise XunmiError(msg("{command} failed: {cause}.", command=" ".join(command[:2]), cause=cause))
