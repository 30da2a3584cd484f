"""Users from a CSV file, as spreadsheets save it."""

import csv
import io
import unicodedata

from xunmi.auth.users import checked
from xunmi.errors import UsageError
from xunmi.model.tables import find_header
from xunmi.model.users import UserChanges

# Of several columns that could be one field, that with the earlier name here has it.
_COLUMNS = {
    "name": "username user login account 用户名 登录名 账号 帐号 学号 工号 学工号 name 姓名",
    "password": "password 密码 初始密码 口令",
    "groups": "groups group 用户组 组 分组 群组",
}


def read_users(text: str) -> list[UserChanges]:
    """Raises UsageError, with the line, for the first row that is wrong. Unknown columns are left out."""
    file = io.StringIO(text, newline=None)
    if not (header := find_header(file, lambda names: len(found := _columns(names)) * ("name" in found))):
        raise UsageError('The file has no column named "name". It may also have "password" and "groups".')
    columns, rows = _columns(header.names), header.rows(file)
    people: dict[str, UserChanges] = {}
    try:
        for row in rows:
            if any(map(str.strip, row)) and _columns(row) != columns:
                person = _person(row, columns, len(header.names))
                if people.setdefault(person.name, person) != person:
                    raise UsageError(f'"{person.name}" is listed twice.')
    except (UsageError, csv.Error) as error:
        raise UsageError(f"Line {header.line + rows.line_num}: {error}") from None
    return list(people.values())


def _person(row: list[str], columns: dict[str, int], width: int) -> UserChanges:
    if any(map(str.strip, row[width:])):
        raise UsageError("It has more cells than the header. Put a cell with several groups in quotes.")
    cells = {field: row[at].strip() if at < len(row) else "" for field, at in columns.items()}
    # A row that stops short of the column says nothing about the groups. An empty cell means none.
    groups = (cells["groups"],) if columns.get("groups", len(row)) < len(row) else None
    return checked(UserChanges(cells["name"], cells.get("password") or None, groups))


def _columns(header: list[str]) -> dict[str, int]:
    names = ["".join(filter(str.isalnum, unicodedata.normalize("NFKC", cell).lower())) for cell in header]
    return {
        field: names.index(found)
        for field, known in _COLUMNS.items()
        if (found := next((name for name in known.split() if name in names), None))
    }
