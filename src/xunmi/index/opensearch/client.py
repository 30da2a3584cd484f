"""The HTTP client for OpenSearch: its address, its errors, and retries over nodes that may be dead or frozen.

A frozen node accepts connections and never answers. So each request runs in a thread of its own, which the
caller can walk away from. The thread ends with its socket's timeout, and never holds up an exit.
"""

import random
import re
import ssl
import threading
import time
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import unquote_to_bytes

import msgspec
import urllib3
from msgspec import Struct

from xunmi.errors import HomeError, QueryError, Unreachable, UsageError, XunmiError
from xunmi.messages import Advice, known, msg, sentences, translatable
from xunmi.model.tls import client_context
from xunmi.workers import in_background

_DEFAULT_PORT, _MAX_PORT = 9200, 65535
_DEFAULT_PREFIX = "xunmi"
_HOST = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w-]{1,63}(?:\.[\w-]{1,63})*\.?)(?::([0-9]{1,5}))?", re.ASCII)
_PREFIX = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")

_MAX_REASON_LENGTH = 300
_TOO_COMPLEX = ("too_many_clauses", "too_many_nested_clauses", "too_complex_to_determinize_exception")

_KEPT_CONNECTIONS = 128
_SECONDS_BEFORE_THE_NEXT_HOST = 0.1
_MIN_TIMEOUT = 0.001
# A cluster takes over half a minute to drop a frozen node, and writes wait for that.
SECONDS_OF_RETRIES = 120.0
_FIRST_PAUSE, _MAX_PAUSE = 0.05, 5.0
# Work may take long, but a node that is doing it still says who it is.
_SECONDS_BETWEEN_PINGS = 3.0

_MALFORMED_ADDRESS = translatable(
    "The setting index is no OpenSearch address. Write opensearch://host:9200,host2:9200, or "
    "opensearch+https:// for TLS; a login goes once before the first host, as in any address."
)
_UNTRUSTED = translatable(
    "OpenSearch at {host} has an untrusted certificate: {verify_message}. If your own "
    "authority signed it, name that authority's PEM file in index_authority."
)
_NO_TLS = translatable("Cannot speak TLS with OpenSearch at {host}: {reason}.")
_BAD_AUTHORITY = translatable("Cannot use {authority} as index_authority: {cause}.")
_WRONG_LOGIN = translatable("OpenSearch refused the user name or password. Check them in the setting index.")
_BLOCKED = translatable("OpenSearch has blocked the index: {said}. Free its disk, or lift the block.")
_NOT_OPENSEARCH = translatable("{host} does not answer as OpenSearch does. Check the setting index.")

T = TypeVar("T")
Json = dict[str, object]


class Host(Struct, frozen=True):
    name: str
    port: int

    def __str__(self) -> str:
        return f"{self.name}:{self.port}"


class Address(Struct, frozen=True):
    hosts: tuple[Host, ...]
    secure: bool
    prefix: str
    """What the names of our indexes start with."""
    authorization: str
    """The HTTP header's value, or nothing."""

    def __repr__(self) -> str:
        return ", ".join(map(str, self.hosts))


def parse_address(text: str) -> Address:
    """Its error quotes nothing: in a mistyped address, any part may be the password."""
    scheme, _, rest = text.partition("://")
    login, _, place = rest.rpartition("@")
    listed, _, prefix = place.partition("/")
    matches = [_HOST.fullmatch(each.strip()) for each in listed.split(",")]
    hosts = [Host(match[1], int(match[2] or _DEFAULT_PORT)) for match in matches if match]
    prefix = prefix or _DEFAULT_PREFIX
    if (
        len(hosts) < len(matches)
        or not all(0 < host.port <= _MAX_PORT for host in hosts)
        or not _PREFIX.fullmatch(prefix)
        or (login and ":" not in login)
    ):
        raise UsageError(msg(_MALFORMED_ADDRESS))
    authorization = f"Basic {b64encode(unquote_to_bytes(login)).decode()}" if login else ""
    return Address(tuple(dict.fromkeys(hosts)), scheme.endswith("+https"), prefix, authorization)


class Cause(Struct, frozen=True):
    type: str = ""
    reason: str | None = None
    caused_by: "Cause | None" = None
    root_cause: "tuple[Cause, ...]" = ()

    def chain(self) -> "list[Cause]":
        """From the outermost to the one that began it."""
        inner = (*self.root_cause[:1], *filter(None, [self.caused_by]))
        return [self, *(cause for each in inner for cause in each.chain())]


class _Body(Struct):
    error: Cause


class NoSuchIndex(HomeError):
    def __init__(self) -> None:
        super().__init__(msg("The index is gone from OpenSearch."), Advice("reindex"))


class AlreadyThere(HomeError):
    """An index was to be created, and exists."""


def cause_in(body: bytes) -> Cause:
    """A proxy in between may answer with anything, and is not quoted."""
    try:
        return msgspec.json.decode(body, type=_Body).error
    except msgspec.DecodeError:
        return Cause()


def refusal(status: int, cause: Cause, subject: str | None = None) -> XunmiError:
    chain = cause.chain()
    kinds = {each.type for each in chain}
    reasons = dict.fromkeys(each.reason for each in chain if each.reason)
    words = " ".join(": ".join(reasons).split())[:_MAX_REASON_LENGTH]
    said = words or msg("HTTP status {status}", status=status)
    if status == HTTPStatus.UNAUTHORIZED:
        return HomeError(msg(_WRONG_LOGIN))
    if kinds.intersection(_TOO_COMPLEX):
        return QueryError(msg("This query is too complex for the index. Leave some words or patterns out"))
    if "index_not_found_exception" in kinds:
        return NoSuchIndex()
    if "resource_already_exists_exception" in kinds:
        return AlreadyThere(said)
    # A full disk comes as a 429, but waiting does not mend it. A cluster without a manager says 503.
    blocked = kinds & {"cluster_block_exception", "index_create_block_exception", "index_closed_exception"}
    if blocked and status != HTTPStatus.SERVICE_UNAVAILABLE:
        return HomeError(msg(_BLOCKED, said=said))
    # A search that was meant for one node is refused as a wrong one once that node has left.
    node_left = "no data nodes with criteria" in said
    if node_left or status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.REQUEST_TIMEOUT) or status >= 500:
        return Unreachable(msg("OpenSearch cannot take work now: {said}.", said=said))
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        said = msg("it is too large. Raise http.max_content_length, or the limit of the proxy in front")
    subject = subject or msg("a request")
    return HomeError(msg("OpenSearch refused {subject}: {said}.", subject=subject, said=said))


class Call(Struct, Generic[T], frozen=True):
    method: str
    path: str
    answer: type[T]
    body: Json | bytes | None = None
    """Bytes are lines of JSON."""


_PING = Call("GET", "/", object)


class Cluster:
    """Safe to share between threads."""

    def __init__(self, address: Address, authority: Path | None) -> None:
        self._address = address
        self._headers = {"Authorization": address.authorization} if address.authorization else {}
        trust = _trust(authority) if address.secure else None
        self._pools = {host: _pool(host, trust) for host in address.hosts}
        self.host = address.hosts[0]
        """The one that last answered first."""

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def start(self, host: Host, call: Call[T], seconds: float) -> Future[T]:
        return in_background(lambda: self.send(host, call, seconds), "opensearch")

    def send(self, host: Host, call: Call[T], seconds: float) -> T:
        body = msgspec.json.encode(call.body) if isinstance(call.body, dict) else call.body
        media_type = "application/x-ndjson" if isinstance(call.body, bytes) else "application/json"
        headers, timeout = self._headers | {"Content-Type": media_type}, max(seconds, _MIN_TIMEOUT)
        try:
            response = self._pools[host].urlopen(
                call.method, call.path, body, headers, retries=False, redirect=False, timeout=timeout
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._failure(host, error) from None
        if response.status >= 300:
            raise refusal(response.status, cause_in(response.data))
        try:
            return msgspec.json.decode(response.data, type=call.answer)
        except msgspec.DecodeError:
            raise HomeError(msg(_NOT_OPENSEARCH, host=host)) from None

    def ask_any(self, call: Call[T], seconds: float) -> tuple[Host, T]:
        """The first answer to a cheap question, which goes to one more host whenever it is slow to come."""
        end = time.monotonic() + seconds
        unasked = list(dict.fromkeys([self.host, *self._pools]))
        asked: dict[Future[T], Host] = {}
        errors: list[XunmiError] = []
        while (unasked or asked) and (left := end - time.monotonic()) > 0:
            if unasked:
                host = unasked.pop(0)
                asked[self.start(host, call, left)] = host
            pause = min(left, _SECONDS_BEFORE_THE_NEXT_HOST) if unasked else left
            for future in wait(asked, pause, FIRST_COMPLETED).done:
                host = asked.pop(future)
                try:
                    answer = future.result()
                except XunmiError as error:
                    errors.append(error)
                else:
                    self.host = host
                    return host, answer
        late = msg("OpenSearch at {address} does not answer in time.", address=repr(self._address))
        errors.append(Unreachable(late))
        raise next((error for error in errors if not isinstance(error, Unreachable)), errors[0])

    def _failure(self, host: Host, error: Exception) -> HomeError:
        inner = error.args[-1] if error.args and isinstance(error.args[-1], OSError) else error.__cause__
        if isinstance(inner, ssl.SSLCertVerificationError):
            return HomeError(msg(_UNTRUSTED, host=host, verify_message=inner.verify_message.rstrip(".")))
        if isinstance(inner, ssl.SSLError) and not isinstance(inner, ssl.SSLEOFError):
            return HomeError(msg(_NO_TLS, host=host, reason=inner.reason))
        cause = known(getattr(inner, "strerror", None) or inner or msg("the connection broke"))
        # This is how a node that expects TLS treats plain HTTP.
        hung_up = isinstance(inner, ConnectionResetError) and not self._address.secure
        hint = msg("If it expects TLS, write opensearch+https://.") if hung_up else ""
        problem = msg("OpenSearch at {host} does not answer: {cause}.", host=host, cause=cause)
        return Unreachable(sentences(problem, hint))


def _trust(authority: Path | None) -> ssl.SSLContext:
    try:
        return client_context(authority_file=authority)
    except OSError as error:
        raise UsageError(msg(_BAD_AUTHORITY, authority=authority, cause=known(error.strerror))) from None


def _pool(host: Host, trust: ssl.SSLContext | None) -> urllib3.HTTPConnectionPool:
    """A bare pool knows nothing of the environment's proxies."""
    if trust:
        return urllib3.HTTPSConnectionPool(host.name, host.port, maxsize=_KEPT_CONNECTIONS, ssl_context=trust)
    return urllib3.HTTPConnectionPool(host.name, host.port, maxsize=_KEPT_CONNECTIONS)


class Persistence:
    """Whatever goes through it may arrive twice. Safe to share between threads."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._stopped = threading.Event()

    def stop(self) -> None:
        """Nothing is tried again from now on."""
        self._stopped.set()

    def send(self, call: Call[T]) -> T:
        return self.retry(lambda: self.send_once(call))

    def retry(self, attempt: Callable[[], T]) -> T:
        """Repeats it for as long as it raises `Unreachable`, up to SECONDS_OF_RETRIES."""
        end, pause = time.monotonic() + SECONDS_OF_RETRIES, _FIRST_PAUSE
        while True:
            try:
                return attempt()
            except Unreachable:
                if time.monotonic() > end or self._stopped.wait(pause * random.uniform(0.5, 1)):
                    raise
            pause = min(2 * pause, _MAX_PAUSE)
            with suppress(Unreachable):
                self._cluster.ask_any(_PING, _SECONDS_BETWEEN_PINGS)  # Moves on to a host that lives.

    def send_once(self, call: Call[T]) -> T:
        host = self._cluster.host
        future = self._cluster.start(host, call, SECONDS_OF_RETRIES)
        while not wait([future], _SECONDS_BETWEEN_PINGS).done:
            self._cluster.send(host, _PING, _SECONDS_BETWEEN_PINGS)
        return future.result()
