"""Users and their groups: one by one, from a file, or all that a search has found."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from xunmi.auth import users
from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model.users import Action, SavedUser, User, UserChanges, UserFilter
from xunmi.services import Context, admin_only
from xunmi.services.accounts import issue_token
from xunmi.services.source_options import check_audience
from xunmi.services.user_files import ImportPlan, UserFile, keeping_administrators, plan_import, read_users
from xunmi.services.viewing import look_up

Operation = Literal["disable", "enable", "remove"]
_ACTIONS: dict[Operation, Action] = {
    "disable": "disable-user",
    "enable": "enable-user",
    "remove": "remove-user",
}


class Selection(Struct, frozen=True):
    """The users whom an operation would change."""

    operation: Operation
    users: list[User]
    spares_actor: bool
    """The administrator who asks was among those chosen, and is left out."""


class Users:
    """All that an administrator does with users. It is also `Engine.users`."""

    def __init__(self, context: Context) -> None:
        self._catalog = context.catalog
        self._context = context

    def all(self) -> list[User]:
        return self._catalog.accounts.all()

    def named(self, name: str) -> User:
        return users.user_named(self._catalog, name)

    def find(self, wanted: UserFilter) -> list[int]:
        """The ids, in the order of the names."""
        group, provider = users.stored_name(wanted.group), users.stored_name(wanted.provider)
        rows = self._catalog.accounts.names(group, provider, wanted.disabled)
        if not (rows and wanted.text.strip()):
            return [row[0] for row in rows]
        from xunmi.text.person_names import matching  # Loads numpy.

        ids, names, display_names = zip(*rows, strict=True)
        return [ids[at] for at in matching(users.stored_name(wanted.text), names, display_names)]

    def with_ids(self, ids: Sequence[int]) -> list[User]:
        return self._catalog.accounts.with_ids(ids)

    def group_sizes(self) -> dict[str, int]:
        """Of all groups that have a member, in the order of their names."""
        accounts = self._catalog.accounts
        return dict(sorted((Counter(accounts.group_sizes()) + accounts.provided_group_sizes()).items()))

    def provider_names(self) -> list[str]:
        return [provider.name for provider in self._catalog.providers.all()]

    def add(
        self, name: str, password: str | None = None, groups: tuple[str, ...] = (), display_name: str = ""
    ) -> SavedUser:
        """Without a `password`, one is made up and returned."""
        wanted = users.checked(UserChanges(name, password, groups, display_name))
        if self._catalog.accounts.named(wanted.name):
            raise UsageError(msg('There is a user "{name}" already.', name=wanted.name))
        return users.save_users(self._catalog, [wanted], self._context.actor)[0]

    def plan_table(self, table: str | bytes | UserFile) -> ImportPlan:
        """What `add_table` would do."""
        return plan_import(*self._with_known(table))

    def add_table(self, table: str | bytes | UserFile) -> list[SavedUser]:
        """From CSV or a workbook. Users who exist get the groups, password and display name that it gives."""
        file, known = self._with_known(table)
        return users.save_users(
            self._catalog, keeping_administrators(file.people, known), self._context.actor
        )

    def _with_known(self, table: str | bytes | UserFile) -> tuple[UserFile, list[User]]:
        file = table if isinstance(table, UserFile) else read_users(table)
        return file, self._catalog.accounts.with_names([person.name for person in file.people])

    def unknown_groups(self, groups: Iterable[str]) -> list[users.UnknownGroup]:
        """Those of the groups that only one user is in and that no source is for."""
        return users.groups_of_one(self._catalog, groups)

    def groups_without_members(self, audience: str) -> list[users.UnknownGroup]:
        return users.groups_without_members(self._catalog, check_audience(audience))

    def set_groups(self, name: str, groups: tuple[str, ...], display_name: str | None = None) -> User:
        name = users.local_only(self.named(name)).name
        users.save_users(self._catalog, [UserChanges(name, None, groups, display_name)], self._context.actor)
        return self.named(name)

    def set_display_name(self, name: str, display_name: str) -> User:
        """A provider that has one for its user replaces it."""
        with self._catalog.database.transaction():
            name = self.named(name).name
            self._catalog.accounts.set_display_name(name, users.checked_display_name(display_name))
            self._context.audit("display-name", name)
        return self.named(name)

    def reset_password(self, name: str, password: str | None = None) -> SavedUser:
        """Without a `password`, one is made up. Also ends the user's sessions and tokens."""
        user = users.local_only(self.named(name))
        made_up = users.random_password() if password is None else None
        users.save_users(self._catalog, [UserChanges(user.name, made_up or password)], self._context.actor)
        return SavedUser(user.name, False, made_up, user.groups, user.display_name)

    def disable(self, *names: str) -> list[User]:
        """Ends their sessions and tokens, and keeps them from signing in. Returns those who were enabled."""
        return self._apply_to_names("disable", names)

    def enable(self, *names: str) -> list[User]:
        return self._apply_to_names("enable", names)

    def remove(self, *names: str) -> list[User]:
        return self._apply_to_names("remove", names)

    def _apply_to_names(self, operation: Operation, names: Iterable[str]) -> list[User]:
        return self.apply(self.select(operation, [self.named(name).id for name in names]))

    def select(self, operation: Operation, ids: Sequence[int]) -> Selection:
        """Raises where the operation would lock out the last administrator, or only the one who asks.

        Somebody who has one account in a directory, and comes through several providers, is disabled and
        enabled in all of them.
        """
        accounts, same_people = self._catalog.accounts, self._catalog.external_users.same_people
        actor = accounts.named(self._context.actor.name)
        own = same_people([actor.id]) if actor and operation != "enable" else set()
        chosen = set(ids) if operation == "remove" else same_people(ids)
        if chosen and chosen <= own:
            raise UsageError(msg("You cannot disable or remove yourself. Ask another administrator."))
        if operation != "enable" and (admins := accounts.administrators()) and admins <= chosen - own:
            raise UsageError(users.NO_ADMINISTRATOR_LEFT)
        changed = [
            user
            for user in accounts.with_ids(sorted(chosen - own))
            if operation == "remove" or user.disabled == (operation == "enable")
        ]
        return Selection(operation, changed, not own.isdisjoint(chosen))

    def apply(self, selection: Selection) -> list[User]:
        """To all or none. Returns those who were changed."""
        accounts, operation = self._catalog.accounts, selection.operation
        with self._catalog.database.transaction():
            changed = self.select(operation, [user.id for user in selection.users]).users
            if operation == "remove":
                accounts.remove([user.id for user in changed])
            else:
                accounts.set_disabled([user.id for user in changed], operation == "disable")
            users.keep_an_administrator(self._catalog, had_one=False)
            names = [user.name for user in changed]
            self._catalog.audit.note_each(self._context.actor, _ACTIONS[operation], names)
        return changed

    def token(self, name: str, label: str = "") -> str:
        return issue_token(self._context, look_up(self._context, name).user, label)


@admin_only
def manage(context: Context) -> Users:
    return Users(context)
