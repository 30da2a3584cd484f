"""Signing in on a provider's own page, as with CAS and OpenID Connect.

The browser keeps one random secret in a cookie. The state, the nonce and the PKCE verifier are all derived
from it, so any serving process can finish what another began, and no other browser can.
"""

import hmac
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from xunmi.catalog.packing import pack_message
from xunmi.errors import AccountDisabled, Forbidden, NotFound, ProviderError
from xunmi.messages import labelled, msg
from xunmi.model.providers import Flow, Provider, inactive_account
from xunmi.services import Context
from xunmi.services.accounts import SESSION_SECONDS


class Button(Struct, frozen=True):
    name: str
    label: str


def buttons(context: Context) -> list[Button]:
    redirectors = context.components.external_accounts.providers.of_style("redirect")
    return [Button(each.name, each.settings.label) for each in redirectors]


def has_directory(context: Context) -> bool:
    return bool(context.components.external_accounts.providers.of_style("directory"))


def site_for(context: Context, name: str, claimed: str, proven: str | None) -> str | None:
    """The address of this site that the browser is to come back to, or None if none is known.

    `claimed` is what the request's headers say, and only chooses among the provider's own addresses: a ticket
    for another site must never be good here. `proven` stands in if the provider has none.
    """
    sites = _provider(context, name).settings.sites
    return claimed if claimed in sites else next(iter(sites), proven)


def flow_of(name: str, site: str, secret: str, *, quiet: bool) -> Flow:
    def derived(purpose: str) -> str:
        return hmac.new(secret.encode(errors="replace"), f"{purpose} {name}".encode(), "sha256").hexdigest()

    return Flow(f"{site}signin/{name}", derived("state")[:32], derived("nonce"), derived("verifier"), quiet)


def begin(context: Context, name: str, flow: Flow) -> str:
    """Where to send the browser."""
    provider, providers = _provider(context, name), context.components.external_accounts.providers
    return str(providers.ask(provider, lambda opened: opened.begin(flow)))


def finish(context: Context, name: str, flow: Flow, parameters: Mapping[str, str], session: str) -> str:
    """The key of the user's session. A quiet flow only confirms the `session` that the browser has."""
    catalog, external = context.catalog, context.components.external_accounts
    provider, asked = _provider(context, name), external.clock()
    if not hmac.compare_digest(parameters.get("state", "").encode(), flow.state.encode()):
        raise Forbidden(msg("The browser came back from another sign-in."))
    actor = replace(context.actor, name="")
    try:
        person = external.providers.ask(provider, lambda opened: opened.finish(flow, parameters))
        said = external.admit(provider, person, asked)
        actor = replace(actor, name=said.user.name)
        if not said.is_admitted:
            raise AccountDisabled(inactive_account(actor.name))
    except (Forbidden, ProviderError) as error:
        if not flow.quiet:
            why = labelled(name, error.message)
            catalog.audit.note(actor, "failed-sign-in", pack_message(why))
        raise
    if flow.quiet:
        if (holder := catalog.accounts.holder("session", session)) and holder.id == said.user.id:
            return session
        raise Forbidden(msg("The browser came back from another sign-in."))
    catalog.audit.note(actor, "sign-in")
    return catalog.accounts.issue("session", said.user.id, SESSION_SECONDS)


def end_session(context: Context, session: str) -> None:
    """After a quiet flow that has not confirmed it. One that needs no such flow is left alone."""
    holder = context.catalog.accounts.holder("session", session)
    if (
        holder
        and (external := context.catalog.external_users.get(holder.id))
        and not external.can_be_rechecked
    ):
        context.catalog.accounts.withdraw(session)


def _provider(context: Context, name: str) -> Provider:
    for provider in context.components.external_accounts.providers.of_style("redirect"):
        if provider.name == name:
            return provider
    raise NotFound(msg('There is no sign-in provider "{name}".', name=name))
