"""HTTP to a provider: over TLS unless it is on this machine, with a timeout, and without redirects."""

import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from xunmi.auth.providers.failures import answered, unreachable
from xunmi.errors import ProviderError, UsageError
from xunmi.messages import msg
from xunmi.model.providers import TIMEOUT_SECONDS
from xunmi.settings import is_loopback

MAX_ANSWER_BYTES = 1 << 20
_Session = TypeVar("_Session", bound=requests.Session)


def checked_address(address: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(address)
        is_local = parts.hostname == "localhost" or is_loopback(parts.hostname or "")
        # Libraries disagree on the host of an address with a user or a backslash.
        is_plain = parts.hostname and parts.port != 0 and not {"@", "\\"} & set(parts.netloc)
        if is_plain and (parts.scheme == "https" or (parts.scheme == "http" and is_local)):
            return address
    raise UsageError(
        msg('"{address}" must start with https://, unless it is on this machine.', address=address[:200])
    )


class _Adapter(HTTPAdapter):
    def __init__(self, tls: ssl.SSLContext) -> None:
        self._tls = tls
        super().__init__()

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, **options, ssl_context=self._tls)

    def cert_verify(self, *arguments: Any, **options: Any) -> None:
        """The context checks certificates. The library would add authorities of its own to it."""

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        address = checked_address(request.url or "").partition("?")[0]
        try:
            response = super().send(request, stream=True, timeout=TIMEOUT_SECONDS)
            with response:
                if response.is_redirect or response.status_code >= 500:
                    raise wrong_status(address, response)
                response._content = _body(address, response)
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise unreachable(address, error) from None
        return response


def _body(address: str, response: requests.Response) -> bytes:
    body, deadline = bytearray(), time.monotonic() + TIMEOUT_SECONDS
    while part := response.raw.read1(1 << 16, decode_content=True):
        body += part
        if len(body) > MAX_ANSWER_BYTES:
            raise ProviderError(msg("The answer of {address} is too long.", address=address))
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)


def wrong_status(address: str, response: requests.Response) -> ProviderError:
    said = f"{response.status_code} {response.headers.get('location', '').partition('?')[0][:200]}"
    return ProviderError(answered(address, said.strip()))


@contextmanager
def confined(session: _Session, tls: ssl.SSLContext) -> Iterator[_Session]:
    session.trust_env = False
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter(tls))
    with session:
        yield session
