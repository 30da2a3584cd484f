"""Signing in and out, and what a user does with their own account.

A function that returns the key of a session leaves it to the caller to hand that to the browser.
"""

from msgspec.structs import replace

from xunmi.auth import client_key
from xunmi.auth.users import MAX_NAME_LENGTH, is_password, save_users, user_named
from xunmi.catalog.accounts import Submissions
from xunmi.errors import NotFound, Throttled, UsageError
from xunmi.messages import msg
from xunmi.model.users import ADMINS, Token, User, UserChanges, normal_name
from xunmi.services import Context, admin_only

SESSION_SECONDS = 12 * 3600
_SETUP_SECONDS = 7 * 86_400
_TOKEN_SECONDS = 365 * 86_400
_MAX_TOKENS, _MAX_LABEL_LENGTH = 20, 80
_ATTEMPT_SECONDS = 15 * 60
# A whole school may share one address, and a stranger should not lock a user out with a few tries.
_MAX_ATTEMPTS = {("name", "client"): 5, ("name",): 50, ("client",): 100}


def sign_in(context: Context, name: str, password: str) -> str:
    return _begin(context, _prove(context, name, password))


def sign_out(context: Context, key: str) -> None:
    context.catalog.accounts.withdraw(key)
    context.audit("sign-out")


def check_setup_link(context: Context, key: str) -> None:
    if not context.catalog.accounts.is_valid("setup", key):
        raise NotFound(msg("This link has been used, or has expired."))


def set_up(context: Context, key: str, name: str, password: str) -> str:
    """Make the first administrator, which uses the link up."""
    with context.catalog.database.transaction():
        check_setup_link(context, key)
        actor = replace(context.actor, name=normal_name(name))
        save_users(context.catalog, [UserChanges(name, password, (ADMINS,))], actor)
        return _begin(context, user_named(context.catalog, name))


def change_password(context: Context, old: str, new: str) -> str:
    user = _prove(context, context.actor.name, old)
    save_users(context.catalog, [UserChanges(user.name, new)], context.actor)
    return context.catalog.accounts.issue("session", user.id, SESSION_SECONDS)


def tokens(context: Context, user: User) -> list[Token]:
    return context.catalog.accounts.tokens(user.id)


def issue_token(context: Context, user: User, label: str) -> str:
    if len(tokens(context, user)) >= _MAX_TOKENS:
        raise UsageError(msg("A user has at most {most} tokens. Revoke one first.", most=_MAX_TOKENS))
    context.audit("token", user.name)
    return context.catalog.accounts.issue("token", user.id, _TOKEN_SECONDS, label[:_MAX_LABEL_LENGTH])


def revoke_token(context: Context, user: User, token_id: int) -> None:
    context.catalog.accounts.withdraw_tokens(user.id, [token_id])
    context.audit("revoke-token", user.name)


@admin_only
def new_setup_key(context: Context) -> str | None:
    """For the one-time link that makes the first administrator; None once there is one."""
    accounts = context.catalog.accounts
    with context.catalog.database.transaction():
        accounts.withdraw_setup_links()
        return None if accounts.has_administrator() else accounts.issue("setup", 0, _SETUP_SECONDS)


def submissions(context: Context) -> Submissions:
    """The record of the forms that have been sent."""
    return context.catalog.submissions


def _begin(context: Context, user: User) -> str:
    context.catalog.audit.note(replace(context.actor, name=user.name), "sign-in")
    return context.catalog.accounts.issue("session", user.id, SESSION_SECONDS)


def _prove(context: Context, name: str, password: str) -> User:
    name, client = normal_name(name)[: MAX_NAME_LENGTH + 1], client_key(context.actor.address)
    # Counted before the check, so that many attempts at once cannot all slip through.
    if not context.catalog.accounts.try_attempt(name, client, _ATTEMPT_SECONDS, _MAX_ATTEMPTS):
        raise Throttled(msg("Too many attempts have failed. Try again in 15 minutes."))
    stored = context.catalog.accounts.password_hash(name)
    if not is_password(password, stored):
        # An unknown name may be a password that was typed into the wrong field.
        context.catalog.audit.note(replace(context.actor, name=name if stored else ""), "failed-sign-in")
        raise UsageError(msg("The name or the password is wrong."))
    context.catalog.accounts.forget_attempts(name, client)
    return user_named(context.catalog, name)
