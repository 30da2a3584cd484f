"""Signing in and out, and what a user does with their own account.

A function that returns the key of a session leaves it to the caller to hand that to the browser.
"""

from msgspec.structs import replace

from xunmi.auth.external import Listing
from xunmi.auth.rate_limit import client_key
from xunmi.auth.users import MAX_NAME_LENGTH, is_password, local_only, save_users, stored_name, user_named
from xunmi.catalog.accounts import Submissions
from xunmi.errors import Forbidden, NotFound, ProviderError, Throttled, UsageError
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
    """As the local user of that name if the password is theirs, or else as the directory's."""
    return _begin(context, _prove(context, name, password, ask_directories=True))


def sign_out(context: Context, key: str) -> None:
    context.catalog.accounts.withdraw(key)
    context.audit("sign-out")


def stop_viewing(context: Context, key: str) -> None:
    if context.catalog.accounts.is_valid("view", key):
        context.catalog.accounts.withdraw(key)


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
    user = _prove(context, local_only(user_named(context.catalog, context.actor.name)).name, old)
    save_users(context.catalog, [UserChanges(user.name, new)], context.actor)
    return context.catalog.accounts.issue("session", user.id, SESSION_SECONDS)


def tokens(context: Context, user: User) -> list[Token]:
    return context.catalog.accounts.tokens(user.id)


def can_have_tokens(context: Context, user: User) -> bool:
    """Not where the provider cannot be asked whether the token's user is still allowed in."""
    external = context.catalog.external_users.get(user.id)
    return external.can_be_rechecked if external else not user.provider


def issue_token(context: Context, user: User, label: str) -> str:
    if not can_have_tokens(context, user):
        raise UsageError(
            msg(
                '"{name}" can have no token, since their sign-in provider cannot be asked about them.',
                name=user.name,
            )
        )
    if len(tokens(context, user)) >= _MAX_TOKENS:
        raise UsageError(msg("A user has at most {most} tokens. Revoke one first.", most=_MAX_TOKENS))
    context.audit("token", user.name)
    return context.catalog.accounts.issue("token", user.id, _TOKEN_SECONDS, label[:_MAX_LABEL_LENGTH])


def revoke_token(context: Context, user: User, token_id: int) -> None:
    context.catalog.accounts.withdraw_token(user.id, token_id)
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
    """Only somebody who has proved to be the user learns that the account is disabled."""
    actor = replace(context.actor, name=user.name)
    if user.disabled:
        context.catalog.audit.note(actor, "failed-sign-in")
        raise Forbidden(msg("Your account is disabled. Ask your administrator."))
    context.catalog.audit.note(actor, "sign-in")
    return context.catalog.accounts.issue("session", user.id, SESSION_SECONDS)


def _prove(context: Context, typed: str, password: str, *, ask_directories: bool = False) -> User:
    accounts, client = context.catalog.accounts, client_key(context.actor.address)
    name = stored_name(typed)[: MAX_NAME_LENGTH + 1]
    _count_attempt(context, name, client)
    stored = accounts.password_hash(name)
    if is_password(password, stored):
        accounts.forget_attempts(name, client)
        return user_named(context.catalog, name)
    # An unknown name may be a password that was typed into the wrong field.
    known = name if stored else ""
    try:
        external = context.components.external_accounts
        # An input method may have typed the name in full width.
        if ask_directories and password.strip() and (listing := external.find(normal_name(typed))):
            known = known or f"{listing.directory.name}/{normal_name(listing.person.name)}"
            if user := _prove_to_directory(context, listing, password):
                # Only this one, or they could go on guessing at a local user who has the same name.
                (accounts.take_back_attempt if stored else accounts.forget_attempts)(name, client)
                return user
    except ProviderError:
        if not stored:
            accounts.take_back_attempt(name, client)
        raise ProviderError(
            msg("The directory cannot be asked now, so only local accounts can sign in. Try again later.")
        ) from None
    context.catalog.audit.note(replace(context.actor, name=known), "failed-sign-in")
    raise UsageError(msg("The name or the password is wrong."))


def _prove_to_directory(context: Context, listing: Listing, password: str) -> User | None:
    """The attempt is also counted against the account, which has many spellings."""
    accounts, external = context.catalog.accounts, context.components.external_accounts
    directory, id, asked = listing.directory, listing.person.id, external.clock()
    # No name has capitals, and the prefix keeps the attempt from counting twice against the client.
    account, client = f"Account {directory.id} {id}", f"Directory {client_key(context.actor.address)}"
    _count_attempt(context, account, client)
    person = external.providers.ask(directory, lambda opened: opened.verify(id, password))
    if not person or person.id != id or not (said := external.admit(directory, person, asked)).active:
        return None
    accounts.forget_attempts(account, client)
    return said.user


def _count_attempt(context: Context, name: str, client: str) -> None:
    """Before the check, so that many attempts at once cannot all slip through."""
    if not context.catalog.accounts.try_attempt(name, client, _ATTEMPT_SECONDS, _MAX_ATTEMPTS):
        raise Throttled(msg("Too many attempts have failed. Try again in 15 minutes."))
