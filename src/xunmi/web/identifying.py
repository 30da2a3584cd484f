"""Puts a name to a request: by its token, its session, or a proxy's header, in that order.

A provider's user counts only while what the provider has said is fresh. Nothing here blocks the event loop
on a provider: the question is asked on another thread, and awaited only if the answer is needed.
"""

import asyncio
from concurrent.futures import Future

from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool
from starlette.requests import cookie_parser
from starlette.types import Scope

from xunmi.auth import Account, Authenticator, Visitor
from xunmi.errors import UnknownToken
from xunmi.messages import msg
from xunmi.model.providers import TIMEOUT_SECONDS
from xunmi.web.forms import SESSION_COOKIE, VIEW_COOKIE

# These show nothing personal, and a local administrator needs them while a provider hangs.
_NEVER_WAITING = ("/signin", "/static/", "/logo", "/healthz")


async def identify(
    authenticator: Authenticator, scope: Scope, headers: dict[str, str], token: str
) -> Visitor:
    stranger: Visitor = scope["visitor"]
    waits = not scope["path"].startswith(_NEVER_WAITING)
    if token:
        if not (
            account := await _confirmed(authenticator, stranger, authenticator.account("token", token), True)
        ):
            raise UnknownToken(msg("The token is unknown, or has expired."))
        if not (visitor := authenticator.known(stranger, account)).user:
            raise UnknownToken(msg("The token's user is disabled, or cannot be confirmed now."))
        return visitor
    cookies = cookie_parser(headers["cookie"]) if "cookie" in headers else {}
    key = cookies.get(SESSION_COOKIE)
    if key and (
        account := await _confirmed(authenticator, stranger, authenticator.account("session", key), waits)
    ):
        visitor = authenticator.known(stranger, account, key)
    elif waits or scope["path"] == "/signin":
        visitor = await _by_header(authenticator, scope, waits)
    else:
        return stranger
    if visitor.session and visitor.viewer.is_admin and (key := cookies.get(VIEW_COOKIE)):
        viewed = authenticator.account("view", key, visitor.session)
        if viewed := await _confirmed(authenticator, stranger, viewed, waits):
            return authenticator.viewing(stranger, visitor, viewed)
    return visitor


async def _confirmed(
    authenticator: Authenticator, stranger: Visitor, account: Account | None, waits: bool
) -> Account | None:
    if account and not account.external and account.local_identity is None:
        sees_everything = account.user.is_admin and stranger.inside
        if waits and not sees_everything:
            return await run_in_threadpool(authenticator.with_local_identity, account)
    if account and account.external:
        recheck = authenticator.rechecker.attend(account.external)
        if recheck and waits and account.external.is_stale(authenticator.clock()):
            await _wait_for(recheck)
            return authenticator.reread(account)
    return account


async def _by_header(authenticator: Authenticator, scope: Scope, waits: bool) -> Visitor:
    stranger: Visitor = scope["visitor"]
    if not (named := authenticator.named_by_header((scope.get("client") or [""])[0], scope["headers"])):
        return stranger
    account, now = authenticator.claimed(*named), authenticator.clock()
    external = account and account.external
    if not external or external.is_due(now):
        admission = authenticator.rechecker.admit(*named, stranger.address)
        if admission and waits and (not external or external.is_stale(now)):
            await _wait_for(admission)
            account = authenticator.claimed(*named)
    elif external:
        authenticator.rechecker.attend(external)
    if not account:
        return replace(stranger, unconfirmed=True)
    return authenticator.known_by_header(stranger, account, named[0])


async def _wait_for(work: Future[None]) -> None:
    """Other requests may wait for the same, so giving up does not cancel it."""
    await asyncio.wait([asyncio.wrap_future(work)], timeout=TIMEOUT_SECONDS + 1)
