"""One connection to an LDAP server, which is encrypted before anything but StartTLS is sent.

Filters are built as objects, so no value is ever parsed as part of one. Referrals are never followed.
"""

import socket
import ssl
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Self
from urllib.parse import urlsplit

import sansldap
from sansldap import FilterAnd, FilterEquality, FilterOr, LDAPFilter, LDAPResultCode, SearchScope

from xunmi.auth.providers.failures import answered, unreachable
from xunmi.errors import ProviderError, UsageError
from xunmi.messages import msg
from xunmi.model.providers import TIMEOUT_SECONDS
from xunmi.model.users import Identity

MAX_ENTRIES = 20_000
"""Of one search."""
_PAGE_SIZE = 500
_VALUES_IN_A_FILTER = 100
_PORTS = {"ldap": 389, "ldaps": 636}
_WRONG_LOGIN = (
    LDAPResultCode.INVALID_CREDENTIALS,
    LDAPResultCode.INAPPROPRIATE_AUTHENTICATION,
    LDAPResultCode.INVALID_DN_SYNTAX,
    LDAPResultCode.NO_SUCH_OBJECT,
)
# Some servers answer so for an account that is locked, and others while they are being maintained.
_NOT_NOW = (LDAPResultCode.CONSTRAINT_VIOLATION, LDAPResultCode.UNWILLING_TO_PERFORM)
_LIMITS = (LDAPResultCode.SIZE_LIMIT_EXCEEDED, LDAPResultCode.ADMIN_LIMIT_EXCEEDED)


def equals(attribute: str, value: str | bytes) -> LDAPFilter:
    return FilterEquality(attribute, value.encode(errors="replace") if isinstance(value, str) else value)


def all_of(*filters: LDAPFilter) -> LDAPFilter:
    return FilterAnd(list(filters))


def any_of(*filters: LDAPFilter) -> LDAPFilter:
    return FilterOr(list(filters))


def host_and_port(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in _PORTS and parts.hostname and not parts.path.strip("/") and not parts.query:
            return parts.hostname, parts.port or _PORTS[parts.scheme]
    raise UsageError(
        msg("The address of a directory is ldaps://HOST or ldap://HOST, with a port if need be.")
    )


def domain_of(dn: str) -> str:
    """`ou=people,dc=campus,dc=test` gives `campus.test`."""
    parts = (part.strip().partition("=") for part in dn.lower().split(","))
    return ".".join(value for kind, _, value in parts if kind == "dc")


class Entry:
    def __init__(self, found: sansldap.SearchResultEntry) -> None:
        self.dn = found.object_name
        self._values = {attribute.name.lower(): attribute.values for attribute in found.attributes}

    def values(self, attribute: str) -> list[bytes]:
        return self._values.get(attribute.lower(), [])

    def texts(self, attribute: str) -> list[str]:
        return [value.decode(errors="replace") for value in self.values(attribute)]

    def text(self, attribute: str) -> str:
        return next(iter(self.texts(attribute)), "")

    def number(self, attribute: str) -> int | None:
        return int(text) if (text := self.text(attribute)) else None


def unix_identity(login: str, uid: int, user: Entry, groups: Iterable[tuple[Entry, str]]) -> Identity:
    """`groups` come with their names. Root passes every check, so no directory can make somebody root."""
    if uid <= 0:
        return Identity()
    named = frozenset((gid, name) for group, name in groups if (gid := group.number("gidNumber")) is not None)
    gids = frozenset({*map(int, user.texts("gidNumber")), *(gid for gid, _ in named)})
    return Identity(login=login, uid=uid, gids=gids, group_names=named)


class Connection:
    def __init__(self, address: str, tls: ssl.SSLContext) -> None:
        self.address = address
        self._client = sansldap.LDAPClient()
        host, port = host_and_port(address)
        try:
            self._socket = socket.create_connection((host, port), TIMEOUT_SECONDS)
        except (OSError, UnicodeError) as error:
            raise unreachable(address, error) from None
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if urlsplit(address).scheme == "ldap":
                self._start_tls()
            self._socket = tls.wrap_socket(self._socket, server_hostname=host)
        except (OSError, ProviderError) as error:
            self._socket.close()
            raise unreachable(address, error) if isinstance(error, OSError) else error from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._socket, suppress(OSError, sansldap.LDAPError):
            self._client.unbind()
            self._socket.sendall(self._client.data_to_send())

    def _start_tls(self) -> None:
        self._client.extended_request(sansldap.ExtendedOperations.LDAP_START_TLS.value)
        answer = next(self._answers())
        if not isinstance(answer, sansldap.ExtendedResponse) or answer.result.result_code:
            raise ProviderError(
                msg("{address} offers no TLS, without which no password is sent to it.", address=self.address)
            )
        self._client = sansldap.LDAPClient()  # Nothing that came before the handshake may count after it.

    def bind(self, name: str, password: str, *, as_service: bool = False) -> bool:
        """`as_service` raises for an answer that may pass, since a refusal of our own password is final."""
        # A server takes an empty name or password for an anonymous visitor, and reports success.
        if not name.strip() or not password.strip() or "\0" in name + password:
            return False
        self._client.bind_simple(name, password)
        answer = next(self._answers())
        assert isinstance(answer, sansldap.BindResponse)
        refusals = _WRONG_LOGIN if as_service else _WRONG_LOGIN + _NOT_NOW
        if answer.result.result_code not in (LDAPResultCode.SUCCESS, *refusals):
            raise self._failure(answer.result)
        return answer.result.result_code == LDAPResultCode.SUCCESS

    def read(self, dn: str, attributes: Sequence[str]) -> Entry | None:
        self._client.search_request(dn, SearchScope.BASE, attributes=list(attributes))
        entries, done = self._page()
        if done.result.result_code not in (LDAPResultCode.SUCCESS, LDAPResultCode.NO_SUCH_OBJECT):
            raise self._failure(done.result)
        return entries[0] if entries else None

    def first(self, base: str, filter: LDAPFilter, attributes: Sequence[str]) -> Entry | None:
        self._client.search_request(base, size_limit=1, filter=filter, attributes=list(attributes))
        entries, done = self._page()
        if done.result.result_code not in (LDAPResultCode.SUCCESS, *_LIMITS):
            raise self._failure(done.result)
        return entries[0] if entries else None

    def search(
        self, base: str, filter: LDAPFilter, attributes: Sequence[str], *, partly: bool = False
    ) -> list[Entry]:
        """Unless `partly`, a limit is a failure: a group that is missed might be one that is denied."""
        found: list[Entry] = []
        cookie = b""
        while True:
            paging = sansldap.PagedResultControl(False, _PAGE_SIZE, cookie)
            self._client.search_request(base, filter=filter, attributes=list(attributes), controls=[paging])
            entries, done = self._page()
            found += entries
            if partly and (done.result.result_code in _LIMITS or len(found) > MAX_ENTRIES):
                return found
            if done.result.result_code or len(found) > MAX_ENTRIES:
                raise self._failure(done.result)
            cookies = [each.cookie for each in done.controls if isinstance(each, sansldap.PagedResultControl)]
            if not (cookie := next(iter(cookies), b"")):
                return found

    def search_any(
        self, base: str, kind: LDAPFilter, filters: Iterable[LDAPFilter], attributes: Sequence[str]
    ) -> list[Entry]:
        """The entries of that `kind` that pass any of the filters, however many those are."""
        wanted, found = list(filters), dict[str, Entry]()
        for start in range(0, len(wanted), _VALUES_IN_A_FILTER):
            some = all_of(kind, any_of(*wanted[start : start + _VALUES_IN_A_FILTER]))
            found |= {entry.dn: entry for entry in self.search(base, some, attributes)}
        return list(found.values())

    def _page(self) -> tuple[list[Entry], sansldap.SearchResultDone]:
        entries, answers = [], self._answers()
        while not isinstance(answer := next(answers), sansldap.SearchResultDone):
            if isinstance(answer, sansldap.SearchResultEntry):
                entries.append(Entry(answer))
        return entries, answer

    def _answers(self) -> Iterator[sansldap.LDAPMessage]:
        """Sends the request that is waiting."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            self._socket.settimeout(TIMEOUT_SECONDS)
            self._socket.sendall(self._client.data_to_send())
            while (left := deadline - time.monotonic()) > 0:
                self._socket.settimeout(left)
                if not (data := self._socket.recv(1 << 16)):
                    raise ProviderError(msg("{address} hung up.", address=self.address))
                yield from self._client.receive(data)
            raise TimeoutError
        except OSError as error:
            raise unreachable(self.address, error) from None
        except sansldap.LDAPError:
            raise ProviderError(msg("{address} does not answer in LDAP.", address=self.address)) from None

    def _failure(self, result: sansldap.LDAPResult) -> ProviderError:
        code = (result.result_code or LDAPResultCode.SIZE_LIMIT_EXCEEDED).name.lower().replace("_", " ")
        said = f"{code}, {result.diagnostics_message[:200]}".strip(", .\0\n")
        return ProviderError(answered(self.address, said))
