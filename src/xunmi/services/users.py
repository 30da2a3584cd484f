"""Users and their groups, one by one or from a CSV file as spreadsheets save it."""

import csv
import io
import unicodedata
from collections.abc import Iterable

from msgspec.structs import replace

from xunmi.auth import users
from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model.decoding import find_header
from xunmi.model.users import ADMINS, SavedUser, User, UserChanges
from xunmi.services import Context, admin_only
from xunmi.services.accounts import issue_token
from xunmi.services.source_options import check_audience
from xunmi.services.viewing import look_up

# Of several columns that could be one field, that with the earlier name here has it.
_COLUMNS = {
    "name": "username user login account 用户名 登录名 账号 帐号 学号 工号 学工号 name 姓名",
    "password": "password 密码 初始密码 口令",
    "groups": "groups group 用户组 组 分组 群组",
}


class Users:
    """All that an administrator does with users. It is also `Engine.users`."""

    def __init__(self, context: Context) -> None:
        self._catalog = context.catalog
        self._context = context

    def all(self) -> list[User]:
        return self._catalog.accounts.all()

    def named(self, name: str) -> User:
        return users.user_named(self._catalog, name)

    def add(self, name: str, password: str | None = None, groups: tuple[str, ...] = ()) -> SavedUser:
        """Without a `password`, one is made up and returned."""
        wanted = users.checked(UserChanges(name, password, groups))
        if self._catalog.accounts.named(wanted.name):
            raise UsageError(msg('There is a user "{name}" already.', name=wanted.name))
        return users.save_users(self._catalog, [wanted], self._context.actor)[0]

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
        return users.save_users(self._catalog, people, self._context.actor)

    def unknown_groups(self, groups: Iterable[str]) -> list[users.UnknownGroup]:
        """Those of the groups that only one user is in and that no source is for."""
        return users.groups_of_one(self._catalog, groups)

    def groups_without_members(self, audience: str) -> list[users.UnknownGroup]:
        return users.groups_without_members(self._catalog, check_audience(audience))

    def set_groups(self, name: str, groups: tuple[str, ...]) -> User:
        name = users.local_only(self.named(name)).name
        users.save_users(self._catalog, [UserChanges(name, None, groups)], self._context.actor)
        return self.named(name)

    def reset_password(self, name: str, password: str | None = None) -> SavedUser:
        """Without a `password`, one is made up. Also ends the user's sessions and tokens."""
        user = users.local_only(self.named(name))
        made_up = users.random_password() if password is None else None
        users.save_users(self._catalog, [UserChanges(user.name, made_up or password)], self._context.actor)
        return SavedUser(user.name, False, made_up, user.groups)

    def remove(self, name: str) -> None:
        with self._catalog.database.transaction():
            user = self.named(name)
            self._catalog.accounts.remove(user.id)
            users.keep_an_administrator(self._catalog, user.is_admin and not user.provider)
            self._context.audit("remove-user", user.name)

    def token(self, name: str, label: str = "") -> str:
        return issue_token(self._context, look_up(self._context, name).user, label)


@admin_only
def manage(context: Context) -> Users:
    return Users(context)


def read_users(text: str) -> list[UserChanges]:
    """Raises UsageError, with the line, for the first row that is wrong. Unknown columns are left out."""
    file = io.StringIO(text, newline=None)
    if not (header := find_header(file, lambda names: len(found := _columns(names)) * ("name" in found))):
        raise UsageError(
            msg('The file has no column named "name". It may also have "password" and "groups".')
        )
    columns, rows = _columns(header.names), header.rows(file)
    people: dict[str, UserChanges] = {}
    try:
        for row in rows:
            if any(map(str.strip, row)) and _columns(row) != columns:
                person = _person(row, columns, len(header.names))
                if people.setdefault(person.name, person) != person:
                    raise UsageError(msg('"{name}" is listed twice.', name=person.name))
    except (UsageError, csv.Error) as error:
        raise UsageError(msg("Line {line}: {error}", line=header.line + rows.line_num, error=error)) from None
    return list(people.values())


def _person(row: list[str], columns: dict[str, int], width: int) -> UserChanges:
    if any(map(str.strip, row[width:])):
        raise UsageError(msg("It has more cells than the header. Put a cell with several groups in quotes."))
    cells = {field: row[at].strip() if at < len(row) else "" for field, at in columns.items()}
    # A row that stops short of the column says nothing about the groups. An empty cell means none.
    groups = (cells["groups"],) if columns.get("groups", len(row)) < len(row) else None
    return users.checked(UserChanges(cells["name"], cells.get("password") or None, groups))


def _columns(header: list[str]) -> dict[str, int]:
    names = ["".join(filter(str.isalnum, unicodedata.normalize("NFKC", cell).lower())) for cell in header]
    return {
        field: names.index(found)
        for field, known in _COLUMNS.items()
        if (found := next((name for name in known.split() if name in names), None))
    }
