"""Seeing the site as another user does: for one command, or in a browser until the administrator stops."""

from msgspec import Struct

from xunmi.auth import Account, local_account, viewer_of
from xunmi.auth.users import stored_name, user_named
from xunmi.catalog.secrets import digest
from xunmi.errors import NotFound, UsageError
from xunmi.messages import msg
from xunmi.model.providers import inactive_account
from xunmi.model.users import INSIDER, User, Viewer
from xunmi.services import Context, admin_only
from xunmi.services.accounts import SESSION_SECONDS


class Viewed(Struct, frozen=True):
    user: User
    viewer: Viewer
    """What they are once they have signed in on the inside network."""


@admin_only
def as_user(context: Context, name: str, purpose: str = "") -> Viewed:
    """As `look_up`, but it is audited, with the `purpose`."""
    viewed = look_up(context, name)
    context.audit("view-as", f"{viewed.user.name} {purpose}".strip())
    return viewed


@admin_only
def begin_viewing(context: Context, name: str, session: str) -> str:
    """A key that makes this one session see what the user sees."""
    user = as_user(context, name).user
    return context.catalog.accounts.issue("view", user.id, SESSION_SECONDS, digest(session))


@admin_only
def look_up(context: Context, name: str) -> Viewed:
    """The user as they are now, also one of a directory who has never signed in."""
    if not name.strip():
        raise UsageError(msg("The user name is missing."))
    account = _find(context, name)
    if account.user.disabled or (account.external and not account.external.active):
        raise UsageError(inactive_account(account.user.name))
    return Viewed(account.user, viewer_of(INSIDER, account))


def _find(context: Context, name: str) -> Account:
    """A local user goes first, then a directory's, and then one of another provider who has signed in."""
    catalog, accounts = context.catalog, context.components.external_accounts
    exact = catalog.accounts.named(stored_name(name))
    if exact and not exact.provider:
        return local_account(exact)
    asked = accounts.clock()
    is_elsewhere = exact and exact.provider not in [
        each.name for each in accounts.providers.of_style("directory")
    ]
    if not is_elsewhere and (listing := accounts.find(name)):
        external = accounts.admit(listing.directory, listing.person, asked)
    else:
        id = user_named(catalog, name).id
        if stored := catalog.external_users.get(id):
            accounts.recheck(stored)
        if not (stored := catalog.external_users.get(id)):
            raise NotFound(msg('There is no user "{name}".', name=name))
        external = stored
    return Account(external.user, external)
