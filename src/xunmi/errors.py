"""The one exception tree. Every message is a single line that a user can act on."""

import copyreg
import re
from importlib.util import find_spec
from typing import Any

from xunmi.messages import Advice, Message, known, msg, translatable

#: What a `LoginRefused` usually says, whatever the kind of source.
WRONG_PASSWORD = translatable('{address} refused the password for "{user}".')

# The second branch passes over a word without a password, which would else be read again from each colon.
_PASSWORD = re.compile(r'(?<=\w):(?!//)(?:([^\s"]*@)(?=[\w\[])|[^\s"]*)')


def _masked(text: str) -> str:
    """A message may quote what was typed, which may be an address with its password."""
    if isinstance(text, Message):
        parts = text.arguments.items()
        return Message(
            text.template,
            {name: part if isinstance(part, int | float) else _masked(_text(part)) for name, part in parts},
        )
    return _PASSWORD.sub(lambda match: ":…@" if match[1] else match[0], text)


def _text(value: object) -> str:
    return value if isinstance(value, str) else str(value)


class XunmiError(Exception):
    """Something that the user or the administrator can mend; never a bug of ours.

    `message` says what is wrong, and `advice` what would help. `str()` gives both in English.
    """

    def __init__(self, message: str = "", advice: Advice | None = None) -> None:
        self.message = _masked(_text(message))
        self.advice = advice and Advice(
            advice.code, {name: _masked(value) for name, value in advice.arguments.items()}
        )
        super().__init__(self.message)

    def at_terminal(self) -> str:
        """The message, followed by its advice as a command."""
        if not self.advice:
            return self.message
        from xunmi.model.advice import with_advice

        return with_advice(self.message, self.advice)

    def told_to(self, *, insider: bool) -> str:
        """For a program. Our own troubles name the paths of the home, which are no outsider's business."""
        return str(self) if insider or isinstance(self, UsageError) else "The server cannot answer now."

    def __str__(self) -> str:
        return str(self.at_terminal())

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickling must not call `__init__`, whose parameters differ among the subclasses."""
        return copyreg.__newobj__, (type(self), *self.args), self.__dict__  # type: ignore[attr-defined]


class UsageError(XunmiError):
    """The call itself is wrong: an address, an option, a name or a setting."""


class NotFound(UsageError):
    """There is no such source or entry, or the viewer may not know of it."""


class Forbidden(UsageError):
    """The visitor may not do this."""


class AccountDisabled(Forbidden):
    """The visitor has proved who they are, and that account may not sign in."""


class UnknownToken(Forbidden):
    """The token that came with a request is nobody's."""


class NotInstalled(UsageError):
    """What was asked for needs an extra."""


class Throttled(UsageError):
    """The same has been asked too often."""


class QueryError(UsageError):
    """The query cannot be searched. `position` counts characters from 0."""

    def __init__(self, problem: str, position: int = 0) -> None:
        super().__init__(msg("{problem} (at character {number})", problem=problem, number=position + 1))
        self.problem = problem
        self.position = position


class HomeError(XunmiError):
    """The home folder, its catalog or its index cannot be used."""


class Unreachable(HomeError):
    """The server of the catalog, of the index or of the cluster does not answer now. Nothing is lost."""


class NewerHome(HomeError):
    """A newer release has written the catalog or the index, so this one must leave them alone."""


class CatalogDamaged(HomeError):
    """Only a backup mends this."""


class IndexDamaged(Unreachable):
    """The index is gone or cannot be read. It is rebuilt from the catalog, so nothing is lost."""


class DiskFull(HomeError):
    """The home's disk is full or nearly so, or refuses to be written. What was stored so far stays."""


class SourceError(XunmiError):
    """A source, or the part of it that was asked for, cannot be read now."""


class LoginRefused(SourceError):
    """The server rejected the user name or the password. Trying again could get us banned."""


class SourceBusy(SourceError):
    """The server has no connection to spare just now."""


class SourceStalled(SourceError):
    """The server has been silent for longer than somebody who waits for it can be kept waiting."""


class ProviderError(XunmiError):
    """A sign-in provider cannot answer now, so nobody is let in on its word."""


class ProviderRefused(ProviderError):
    """It rejected our own password. Trying again could get that account locked."""


class ModelError(UsageError):
    """An embedding model cannot be got or run, or its server does not answer."""


def disk_full(home: object, cause: object) -> DiskFull:
    return DiskFull(
        msg(
            "Cannot write to the home folder {home}: {cause}. If its disk is full, make room there.",
            home=home,
            cause=known(cause),
        )
    )


def unreadable_file(file: object, error: OSError) -> UsageError:
    return UsageError(msg("Cannot read {file}: {cause}.", file=file, cause=known(error.strerror)))


def require(package: str, extra: str, kind: type[XunmiError] = UsageError) -> None:
    """Before importing a package that the default install lacks."""
    if find_spec(package) is None:
        raise kind(
            msg(
                'This needs the package {package}, from the extra "{extra}".',
                package=package,
                extra=extra,
            ),
            Advice("install_extra", {"extra": extra}),
        )
