"""OpenID Connect: discovery, the code flow with PKCE, and refresh tokens to ask about a user again."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

import msgspec
import requests
from authlib.integrations.base_client import OAuthError
from authlib.integrations.requests_client import OAuth2Session
from authlib.oidc.core import CodeIDToken, RefreshIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from xunmi.auth.providers.failures import answered, no_single_name
from xunmi.auth.providers.http import checked_address, confined, wrong_status
from xunmi.errors import Forbidden, ProviderError, UsageError
from xunmi.messages import msg
from xunmi.model.providers import Flow, Person, ProviderSettings, first_text, named_groups
from xunmi.model.tls import client_context

_WELL_KNOWN = "/.well-known/openid-configuration"
# Neither unsigned tokens, nor those that are signed with a shared secret.
_ALGORITHMS = [
    *(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "Ed25519",
    "EdDSA",
]
_LEEWAY_SECONDS = 60
_METADATA_SECONDS = 3600
_WRONG_CLIENT = ("invalid_client", "unauthorized_client")


class _Metadata(msgspec.Struct, frozen=True):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    scopes_supported: tuple[str, ...] = ("profile",)
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)
    authorization_response_iss_parameter_supported: bool = False


class _Credential(msgspec.Struct, frozen=True):
    refresh_token: str
    original: dict[str, Any]
    """What a later ID token has to agree with."""


class OpenIdConnect:
    def __init__(self, settings: ProviderSettings, secret: str) -> None:
        self._issuer = checked_address(settings.address).removesuffix(_WELL_KNOWN).rstrip("/")
        if not settings.user:
            raise UsageError(msg("OpenID Connect needs --user, the id of the client."))
        self._settings, self._secret = settings, secret
        self._tls = client_context(authority=settings.authority)
        self._discovered: tuple[float, _Metadata] | None = None

    def check(self) -> Iterator[str]:
        yield msg("It is the OpenID Connect provider {issuer}.", issuer=self._discover().issuer)
        self._keys()
        # A provider looks at the client before it looks at the code.
        self._token(
            lambda client, url: client.fetch_token(url, code="0", code_verifier="0" * 43), "http://localhost/"
        )
        yield msg('It does not object to the client "{user}" or its secret.', user=self._settings.user)

    def _get(self, address: str, **headers: str) -> requests.Response:
        with confined(requests.Session(), self._tls) as session:
            return session.get(address, headers={"Accept": "application/json", **headers})

    def _discover(self) -> _Metadata:
        if (response := self._get(address := self._issuer + _WELL_KNOWN)).status_code != 200:
            raise wrong_status(address, response)
        try:
            metadata = msgspec.json.decode(response.content, type=_Metadata)
        except msgspec.DecodeError:
            raise ProviderError(
                msg("{address} does not answer as an OpenID Connect provider.", address=self._issuer)
            ) from None
        if metadata.issuer.rstrip("/") != self._issuer:
            raise ProviderError(
                msg(
                    '{address} calls itself "{issuer}". Give that address.',
                    address=self._issuer,
                    issuer=metadata.issuer[:200],
                )
            )
        for endpoint in (
            metadata.authorization_endpoint,
            metadata.token_endpoint,
            metadata.userinfo_endpoint,
        ):
            checked_address(endpoint or self._issuer)
        self._discovered = time.monotonic() + _METADATA_SECONDS, metadata
        return metadata

    @property
    def _metadata(self) -> _Metadata:
        known = self._discovered
        return known[1] if known and time.monotonic() < known[0] else self._discover()

    def _keys(self) -> KeySet:
        """They are fetched for each token, so that one that was withdrawn never counts."""
        if (response := self._get(self._metadata.jwks_uri)).status_code != 200:
            raise wrong_status(self._metadata.jwks_uri, response)
        return KeySet.import_key_set(response.json())

    def _client(self, callback: str | None) -> AbstractContextManager[OAuth2Session]:
        has_basic = "client_secret_basic" in self._metadata.token_endpoint_auth_methods_supported
        method = "none" if not self._secret else "client_secret_basic" if has_basic else "client_secret_post"
        session = OAuth2Session(
            self._settings.user, self._secret, method, redirect_uri=callback, code_challenge_method="S256"
        )
        return confined(session, self._tls)

    def _token(
        self, ask: Callable[[OAuth2Session, str], Any], callback: str | None = None
    ) -> dict[str, Any] | None:
        """None if the provider turns the code or the refresh token down."""
        with self._client(callback) as client:
            try:
                return dict(ask(client, self._metadata.token_endpoint))
            except OAuthError as error:
                if error.error in _WRONG_CLIENT:
                    raise ProviderError(
                        msg(
                            '{address} refused the client "{user}" or its secret.',
                            address=self._issuer,
                            user=self._settings.user,
                        )
                    ) from None
                if error.error in ("temporarily_unavailable", "server_error", "slow_down"):
                    raise ProviderError(answered(self._issuer, error.error)) from None
                return None

    def begin(self, flow: Flow) -> str:
        if flow.quiet:
            self._discover()
        wanted = [
            "profile",
            "offline_access",
            self._settings.groups_from or "groups",
            self._settings.name_from,
        ]
        scopes = dict.fromkeys(
            ["openid", *(each for each in wanted if each in self._metadata.scopes_supported)]
        )
        with self._client(flow.callback) as client:
            address, _ = client.create_authorization_url(
                self._metadata.authorization_endpoint,
                flow.state,
                flow.verifier,
                nonce=flow.nonce,
                scope=" ".join(scopes),
                prompt="none" if flow.quiet else None,
            )
        return address

    def finish(self, flow: Flow, parameters: Mapping[str, str]) -> Person:
        metadata, code = self._metadata, parameters.get("code")
        unnamed = None if metadata.authorization_response_iss_parameter_supported else metadata.issuer
        if not code or "error" in parameters:
            raise self._denial(parameters.get("error", "")[:100])
        if parameters.get("iss", unnamed) != metadata.issuer:
            raise Forbidden(msg("The browser came back from another provider."))
        token = self._token(
            lambda client, url: client.fetch_token(url, code=code, code_verifier=flow.verifier), flow.callback
        )
        if not token:
            raise self._denial("invalid_grant")
        claims = self._claims(token, CodeIDToken, nonce=flow.nonce)
        original = {name: claims[name] for name in ("iss", "sub", "aud", "nonce")}
        refresh_token = token.get("refresh_token")
        return self._person(token, claims, _packed(refresh_token, original) if refresh_token else "")

    def recheck(self, credential: str, keep: Callable[[str], None]) -> Person | None:
        old = msgspec.json.decode(credential, type=_Credential)
        if not (token := self._token(lambda client, url: client.refresh_token(url, old.refresh_token))):
            return None
        if token.get("refresh_token", old.refresh_token) != old.refresh_token:
            keep(_packed(token["refresh_token"], old.original))
        claims = {"sub": old.original["sub"]}
        try:
            if "id_token" in token:
                claims = self._claims(token, RefreshIDToken, original=old.original)
            return self._person(token, claims)
        except Forbidden:
            return None

    def _denial(self, answer: str) -> Forbidden:
        return Forbidden(answered(self._issuer, answer))

    def _claims(self, token: dict[str, Any], kind: type[CodeIDToken], **expected: object) -> dict[str, Any]:
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        parameters = {"client_id": self._settings.user, "access_token": token.get("access_token"), **expected}
        keys = self._keys()
        try:
            decoded = jwt.decode(token.get("id_token") or "", keys, registry=registry)
            claims = kind(
                decoded.claims, decoded.header, {"iss": {"values": [self._metadata.issuer]}}, parameters
            )
            claims.validate(leeway=_LEEWAY_SECONDS)
        except (JoseError, ValueError) as error:
            raise Forbidden(msg("The ID token is not valid ({cause}).", cause=str(error)[:200])) from None
        return dict(claims)

    def _person(self, token: dict[str, Any], claims: dict[str, Any], credential: str = "") -> Person:
        subject = claims["sub"]
        if endpoint := self._metadata.userinfo_endpoint:
            response = self._get(endpoint, Authorization=f"Bearer {token['access_token']}")
            if response.status_code == 200 and "json" in response.headers.get("content-type", ""):
                claims = claims | response.json()
            elif response.status_code in (401, 403):
                raise self._denial(str(response.status_code))
            elif response.status_code != 200:
                raise wrong_status(endpoint, response)
        if not subject or not isinstance(subject, str) or claims["sub"] != subject:
            raise no_single_name(self._issuer)
        source = self._settings.name_from
        name = claims.get(source) if source else claims.get("preferred_username") or subject
        if (
            not name
            or not isinstance(name, str)
            or (source == "email" and claims.get("email_verified") is not True)
        ):
            raise no_single_name(self._issuer)
        groups = named_groups(claims.get(self._settings.groups_from or "groups"))
        return Person(subject, name, groups, credential=credential, display_name=first_text(claims, "name"))


def _packed(refresh_token: str, original: dict[str, Any]) -> str:
    return msgspec.json.encode(_Credential(refresh_token, original)).decode()
