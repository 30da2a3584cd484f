"""Signing in and out, and what a user does with their own account."""

from xunmi.auth.rate_limit import client_key
from xunmi.auth.users import MAX_NAME_LENGTH, is_password, save_users, user_named
from xunmi.catalog import Catalog
from xunmi.errors import NotFound, Throttled, UsageError
from xunmi.model.users import ADMINS, Actor, Token, User, UserChanges, normal_name

SESSION_SECONDS = 12 * 3600
_TOKEN_SECONDS = 365 * 86_400
_MAX_TOKENS, _MAX_LABEL_LENGTH = 20, 80
_ATTEMPT_SECONDS = 15 * 60
# A whole school may share one address, and a stranger should not lock a user out with a few tries.
_MAX_ATTEMPTS = {("name", "client"): 5, ("name",): 50, ("client",): 100}


class Sessions:
    """A method that returns a session's key leaves it to the caller to hand that to the browser."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._accounts = catalog.accounts

    def sign_in(self, name: str, password: str, client: str) -> str:
        return self._begin(self._prove(name, password, client), client)

    def sign_out(self, key: str, actor: Actor) -> None:
        self._accounts.withdraw(key)
        self._catalog.audit.note(actor, "sign-out")

    def check_setup_link(self, key: str) -> None:
        if not self._accounts.is_valid("setup", key):
            raise NotFound("This link has been used, or has expired.")

    def set_up(self, key: str, name: str, password: str, client: str) -> str:
        """Make the first administrator, which uses the link up."""
        with self._catalog.database.transaction():
            self.check_setup_link(key)
            save_users(
                self._catalog, [UserChanges(name, password, (ADMINS,))], Actor(normal_name(name), client)
            )
            return self._begin(user_named(self._catalog, name), client)

    def change_password(self, actor: Actor, old: str, new: str) -> str:
        user = self._prove(actor.name, old, actor.address)
        save_users(self._catalog, [UserChanges(user.name, new)], actor)
        return self._accounts.issue("session", user.id, SESSION_SECONDS)

    def tokens(self, user: User) -> list[Token]:
        return self._accounts.tokens(user.id)

    def issue_token(self, user: User, label: str, actor: Actor) -> str:
        if len(self.tokens(user)) >= _MAX_TOKENS:
            raise UsageError(f"A user has at most {_MAX_TOKENS} tokens. Revoke one first.")
        self._catalog.audit.note(actor, "token", user.name)
        return self._accounts.issue("token", user.id, _TOKEN_SECONDS, label[:_MAX_LABEL_LENGTH])

    def revoke_token(self, user: User, token_id: int, actor: Actor) -> None:
        self._accounts.withdraw_tokens(user.id, [token_id])
        self._catalog.audit.note(actor, "revoke-token", user.name)

    def _begin(self, user: User, client: str) -> str:
        self._catalog.audit.note(Actor(user.name, client), "sign-in")
        return self._accounts.issue("session", user.id, SESSION_SECONDS)

    def _prove(self, name: str, password: str, client: str) -> User:
        name = normal_name(name)[: MAX_NAME_LENGTH + 1]
        # Counted before the check, so that many attempts at once cannot all slip through.
        if not self._accounts.try_attempt(name, client_key(client), _ATTEMPT_SECONDS, _MAX_ATTEMPTS):
            raise Throttled("Too many attempts have failed. Try again in 15 minutes.")
        stored = self._accounts.password_hash(name)
        if not is_password(password, stored):
            # An unknown name may be a password that was typed into the wrong field.
            self._catalog.audit.note(Actor(name if stored else "", client), "failed-sign-in")
            raise UsageError("The name or the password is wrong.")
        self._accounts.forget_attempts(name, client_key(client))
        return user_named(self._catalog, name)
