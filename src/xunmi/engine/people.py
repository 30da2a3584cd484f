"""Users and their groups, for the command line and the admin pages alike."""

from collections.abc import Iterable

from msgspec.structs import replace

from xunmi.auth import users
from xunmi.auth.sessions import Sessions
from xunmi.catalog import Catalog
from xunmi.engine.groups import UnknownGroup, groups_of_one
from xunmi.engine.roster import read_users
from xunmi.errors import UsageError
from xunmi.model.users import ADMINS, Actor, SavedUser, User, UserChanges


class People:
    def __init__(self, catalog: Catalog, actor: Actor) -> None:
        self._catalog = catalog
        self._actor = actor

    def all(self) -> list[User]:
        return self._catalog.accounts.all()

    def named(self, name: str) -> User:
        return users.user_named(self._catalog, name)

    def add(self, name: str, password: str | None = None, groups: tuple[str, ...] = ()) -> SavedUser:
        """Without a `password`, one is made up and returned."""
        wanted = users.checked(UserChanges(name, password, groups))
        if self._catalog.accounts.named(wanted.name):
            raise UsageError(f'There is a user "{wanted.name}" already.')
        return users.save_users(self._catalog, [wanted], self._actor)[0]

    def add_table(self, text: str) -> list[SavedUser]:
        """From CSV. Users who exist get the groups and the password that it gives.

        An administrator stays one: a list of staff seldom says who those are.
        """
        admins = {user.name for user in self.all() if user.is_admin}
        people = [
            replace(each, groups=(*each.groups, ADMINS))
            if each.name in admins and each.groups is not None
            else each
            for each in read_users(text)
        ]
        return users.save_users(self._catalog, people, self._actor)

    def unknown_groups(self, groups: Iterable[str]) -> list[UnknownGroup]:
        """Those of the groups that only one user is in and that no source is for."""
        return groups_of_one(self._catalog, groups)

    def set_groups(self, name: str, groups: tuple[str, ...]) -> User:
        name = users.user_named(self._catalog, name).name
        users.save_users(self._catalog, [UserChanges(name, None, groups)], self._actor)
        return users.user_named(self._catalog, name)

    def reset_password(self, name: str, password: str | None = None) -> SavedUser:
        """Also ends the user's sessions and tokens."""
        return users.reset_password(self._catalog, name, password, self._actor)

    def remove(self, name: str) -> None:
        users.remove_user(self._catalog, name, self._actor)

    def token(self, name: str, label: str = "") -> str:
        user = users.user_named(self._catalog, name)
        return Sessions(self._catalog).issue_token(user, label, self._actor)
