"""CAS, in version 3 where the server has it, and else in version 2."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

import requests
from cas import CASClientV2, CASClientV3

from xunmi.auth.providers.failures import answered, no_single_name
from xunmi.auth.providers.http import checked_address, confined
from xunmi.errors import Forbidden, ProviderError
from xunmi.messages import msg
from xunmi.model.providers import Flow, Person, ProviderSettings, first_text, named_groups
from xunmi.model.tls import client_context

_CLIENTS = {3: CASClientV3, 2: CASClientV2}
_FAILURE = re.compile(rb"""authenticationFailure\s+code=["'](\w{1,60})""")


def _service(flow: Flow) -> str:
    return f"{flow.callback}?{urlencode({'state': flow.state})}"


class Cas:
    def __init__(self, settings: ProviderSettings) -> None:
        # People know their server by the address of its sign-in page.
        self._address = checked_address(settings.address).partition("?")[0].rstrip("/").removesuffix("/login")
        self._settings = settings
        self._tls = client_context(authority=settings.authority)
        self._version = 0

    def check(self) -> Iterator[str]:
        yield msg("It speaks CAS {version}.", version=self._discover())

    def _discover(self) -> int:
        """A server shows that it has a version by turning down a ticket in that version's way."""
        problem = None
        for version in _CLIENTS:
            try:
                if b"authenticationFailure" in self._validate(version, "http://localhost/", "ST-0"):
                    self._version = version
                    return version
            except ProviderError as error:
                problem = error
        raise problem or ProviderError(
            msg("{address} does not answer as a CAS server.", address=self._address)
        )

    def _client(self, version: int, service: str, **options: object) -> Any:
        return _CLIENTS[version](server_url=f"{self._address}/", service_url=service, **options)

    def _validate(self, version: int, service: str, ticket: str) -> bytes:
        with confined(requests.Session(), self._tls) as session:
            return bytes(self._client(version, service, session=session).get_verification_response(ticket))

    def begin(self, flow: Flow) -> str:
        if flow.quiet:
            self._validate(2, "", "")
        extra = {"gateway": "true"} if flow.quiet else {}
        return str(self._client(2, _service(flow), extra_login_params=extra).get_login_url())

    def finish(self, flow: Flow, parameters: Mapping[str, str]) -> Person:
        if not (ticket := parameters.get("ticket")):
            raise Forbidden(msg("The browser came back without a ticket."))
        version = self._version or self._discover()
        answer = self._validate(version, _service(flow), ticket)
        if failure := _FAILURE.search(answer):
            raise Forbidden(answered(self._address, failure[1].decode()))
        user, attributes, _ = _CLIENTS[version].verify_response(answer)
        attributes, user = attributes or {}, (user or "").strip()
        name = attributes.get(self._settings.name_from) if self._settings.name_from else user
        if not user or not name or not isinstance(name, str):
            raise no_single_name(self._address)
        sources = [self._settings.groups_from] if self._settings.groups_from else ["groups", "memberOf"]
        groups = tuple(group for source in sources for group in named_groups(attributes.get(source)))
        shown = first_text(attributes, "displayName", "display_name", "cn", "name")
        return Person(user if self._settings.name_from else "", name, groups, display_name=shown)

    def recheck(self, credential: str, keep: Callable[[str], None]) -> None:
        """CAS answers only through the user's browser."""
