"""The one exception tree. Every message is a single line that a user can act on."""

import re
from importlib.util import find_spec

# The second branch passes over a word without a password, which would else be read again from each colon.
_PASSWORD = re.compile(r'(?<=\w):(?!//)(?:([^\s"]*@)(?=[\w\[])|[^\s"]*)')


class XunmiError(Exception):
    """Something that the user or the administrator can mend; never a bug of ours."""

    def __str__(self) -> str:
        """A message may quote what was typed, which may be an address with its password."""
        return _PASSWORD.sub(lambda match: ":…@" if match[1] else match[0], super().__str__())


class UsageError(XunmiError):
    """The call itself is wrong: an address, an option, a name or a setting."""


class NotFound(UsageError):
    """There is no such source or entry, or the viewer may not know of it."""


class Forbidden(UsageError):
    """The visitor may not do this."""


class UnknownToken(Forbidden):
    """The token that came with a request is nobody's."""


class Throttled(UsageError):
    """The same has been asked too often."""


class QueryError(UsageError):
    """The query cannot be searched. `position` counts characters from 0."""

    def __init__(self, problem: str, position: int = 0) -> None:
        super().__init__(problem, position)
        self.problem = problem
        self.position = position

    def __str__(self) -> str:
        return f"{self.problem} (at character {self.position + 1})"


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


def disk_full(home: object, cause: object) -> DiskFull:
    return DiskFull(f"Cannot write to the home folder {home}: {cause}. If its disk is full, make room there.")


def require(package: str, extra: str, kind: type[XunmiError] = UsageError) -> None:
    """Before importing a package that the default install lacks."""
    if find_spec(package) is None:
        raise kind(f'This needs the package {package}. Install Xunmi with its extra "{extra}".')
