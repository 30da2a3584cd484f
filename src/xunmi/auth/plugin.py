"""The built-in kinds of sign-in provider. Each loads its library only when it is used."""

from xunmi.errors import require
from xunmi.hooks import ProviderKind, hookimpl
from xunmi.model.providers import Directory, HeaderReader, ProviderSettings, Redirector


def _ldap(settings: ProviderSettings, secret: str) -> Directory:
    require("sansldap", "sso")
    from xunmi.auth.providers.ldap import Ldap

    return Ldap(settings, secret)


def _cas(settings: ProviderSettings, secret: str) -> Redirector:
    require("cas", "sso")
    from xunmi.auth.providers.cas import Cas

    return Cas(settings)


def _oidc(settings: ProviderSettings, secret: str) -> Redirector:
    for package in ("authlib", "requests"):
        require(package, "sso")
    from xunmi.auth.providers.oidc import OpenIdConnect

    return OpenIdConnect(settings, secret)


def _proxy(settings: ProviderSettings, secret: str) -> HeaderReader:
    from xunmi.auth.providers.proxy import Proxy

    return Proxy(settings)


@hookimpl
def xunmi_providers() -> list[ProviderKind]:
    return [
        ProviderKind("ldap", "directory", _ldap, ("user", "authority", "base", "name_from")),
        ProviderKind("cas", "redirect", _cas, ("authority", "name_from", "groups_from")),
        ProviderKind("oidc", "redirect", _oidc, ("user", "authority", "name_from", "groups_from")),
        ProviderKind("proxy", "header", _proxy, ("name_from", "groups_from")),
    ]
