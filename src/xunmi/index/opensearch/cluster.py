"""HTTP to the nodes that the administrator listed, any of which may be dead or frozen.

A frozen node accepts connections and never answers. So each request runs in a thread of its own, which the
caller can walk away from. The thread ends with its socket's timeout, and never holds up an exit.
"""

import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import urllib3

from xunmi.errors import HomeError, Unreachable, UsageError, XunmiError
from xunmi.index.opensearch.address import Address, Host
from xunmi.index.opensearch.refusals import cause_in, refusal
from xunmi.model.tls import client_context

T = TypeVar("T")

JSON_LINES = "application/x-ndjson"
_KEPT_CONNECTIONS = 128
_SECONDS_BEFORE_THE_NEXT_HOST = 0.1
_LEAST_TIMEOUT = 0.001


class Call(msgspec.Struct, Generic[T], frozen=True):
    method: str
    path: str
    answer: type[T]
    body: bytes | None = None
    media_type: str = "application/json"


def in_background(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="opensearch", daemon=True).start()
    return future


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
        return in_background(lambda: self.send(host, call, seconds))

    def send(self, host: Host, call: Call[T], seconds: float) -> T:
        try:
            response = self._pools[host].urlopen(
                call.method,
                call.path,
                call.body,
                self._headers | {"Content-Type": call.media_type},
                retries=False,
                redirect=False,
                timeout=max(seconds, _LEAST_TIMEOUT),
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._failure(host, error) from None
        if response.status >= 300:
            raise refusal(response.status, cause_in(response.data))
        try:
            return msgspec.json.decode(response.data, type=call.answer)
        except msgspec.DecodeError:
            raise HomeError(f"{host} does not answer as OpenSearch does. Check the setting index.") from None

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
        errors.append(Unreachable(f"OpenSearch at {self._address!r} does not answer in time."))
        raise next((error for error in errors if not isinstance(error, Unreachable)), errors[0])

    def _failure(self, host: Host, error: Exception) -> HomeError:
        inner = error.args[-1] if error.args and isinstance(error.args[-1], OSError) else error.__cause__
        if isinstance(inner, ssl.SSLCertVerificationError):
            return HomeError(
                f"OpenSearch at {host} has an untrusted certificate: {inner.verify_message.rstrip('.')}. "
                "If your own authority signed it, name that authority's PEM file in index_authority."
            )
        if isinstance(inner, ssl.SSLError) and not isinstance(inner, ssl.SSLEOFError):
            return HomeError(f"Cannot speak TLS with OpenSearch at {host}: {inner.reason}.")
        cause = getattr(inner, "strerror", None) or inner or "the connection broke"
        # This is how a node that expects TLS treats plain HTTP.
        hung_up = isinstance(inner, ConnectionResetError) and not self._address.secure
        hint = " If it expects TLS, write opensearch+https://." * hung_up
        return Unreachable(f"OpenSearch at {host} does not answer: {cause}.{hint}")


def _trust(authority: Path | None) -> ssl.SSLContext:
    try:
        return client_context(authority_file=authority)
    except OSError as error:
        raise UsageError(f"Cannot use {authority} as index_authority: {error.strerror}.") from None


def _pool(host: Host, trust: ssl.SSLContext | None) -> urllib3.HTTPConnectionPool:
    """A bare pool knows nothing of the environment's proxies."""
    if trust:
        return urllib3.HTTPSConnectionPool(host.name, host.port, maxsize=_KEPT_CONNECTIONS, ssl_context=trust)
    return urllib3.HTTPConnectionPool(host.name, host.port, maxsize=_KEPT_CONNECTIONS)
