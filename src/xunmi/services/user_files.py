"""Reads a list of users from a workbook or a CSV file, and says what it would change."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from xunmi.auth.users import checked
from xunmi.errors import UsageError
from xunmi.extract.office.sheets import RoundedNumber
from xunmi.messages import msg
from xunmi.model.decoding import LINES_TO_THE_HEADER, find_header, list_text
from xunmi.model.users import ADMINS, User, UserChanges

# Of several columns that could be one field, that with the earlier heading here has it.
_HEADINGS = {
    "name": "username user login loginname account 用户名 用戶名 登录名 登录账号 账号 帐号 帳號 "
    "学号 學號 工号 工號 学工号 教工号 职工号 name 姓名",
    "password": "password 密码 密碼 初始密码 初始密碼 登录密码 口令",
    "groups": "groups group 用户组 用戶組 组 分组 群组 群組",
    "display_name": "displayname fullname realname 显示名 显示名称 顯示名稱 "
    "姓名 真实姓名 学生姓名 教师姓名 员工姓名 名字 name",
}
# A heading may carry a remark in brackets, such as (required).
_NOT_OF_A_HEADING = re.compile(r"\([^()]*\)|[\W_]")
_NO_HEADER = msg(
    'The file has no column named "name". It may also have "password", "groups" and "display name".'
)


class UserFile(Struct):
    people: list[UserChanges] = []
    unused_columns: list[str] = []
    unused_sheets: list[str] = []
    """They have no column of names."""


class UserChange(Struct, frozen=True):
    """What a file does to one user. It holds no password."""

    name: str
    old: User | None
    display_name: str
    groups: tuple[str, ...]
    sets_password: bool

    @property
    def makes_administrator(self) -> bool:
        return ADMINS in self.groups and not (self.old and self.old.is_admin)


class ImportPlan(Struct, frozen=True):
    added: list[UserChange]
    changed: list[UserChange]
    unchanged: int
    unused_columns: list[str]
    unused_sheets: list[str]


def read_users(table: str | bytes, name: str = "") -> UserFile:
    """Raises UsageError, with its place, for the first row that is wrong. `name` is that of the file."""
    from xunmi.extract.office.workbooks import is_workbook, read_workbook

    reader, name = _Reader(), name or msg("the table")
    if isinstance(table, str) or not is_workbook(table):
        reader.read_text(table if isinstance(table, str) else list_text(table, name))
    else:
        sheets = [(sheet, rows) for sheet, rows in read_workbook(table, name) if rows]
        reader.file.unused_sheets = [sheet for sheet, rows in sheets if not reader.read_sheet(sheet, rows)]
        if len(reader.file.unused_sheets) == len(sheets):
            raise UsageError(_NO_HEADER)
    reader.file.people = list(reader.people.values())
    return reader.file


def keeping_administrators(people: Iterable[UserChanges], known: Iterable[User]) -> list[UserChanges]:
    """An administrator stays one: a list of staff seldom says who those are."""
    admins = {user.name for user in known if user.is_admin}
    return [
        replace(each, groups=tuple(sorted({*each.groups, ADMINS})))
        if each.name in admins and each.groups is not None
        else each
        for each in people
    ]


def plan_import(file: UserFile, known: Sequence[User]) -> ImportPlan:
    """`known` are those of the file's users who exist."""
    users, added, changed = {user.name: user for user in known}, [], []
    for person in keeping_administrators(file.people, known):
        old = users.get(person.name)
        before = (old.display_name, old.groups) if old else ("", ())
        after = person.display_name or before[0], before[1] if person.groups is None else person.groups
        change = UserChange(person.name, old, *after, person.password is not None)
        if not old:
            added.append(change)
        elif after != before or change.sets_password:
            changed.append(change)
    unchanged = len(file.people) - len(added) - len(changed)
    return ImportPlan(added, changed, unchanged, file.unused_columns, file.unused_sheets)


class _Reader:
    def __init__(self) -> None:
        self.file = UserFile()
        self.people: dict[str, UserChanges] = {}
        self._header: list[str] = []
        self._columns: dict[str, int] = {}

    def read_text(self, text: str) -> None:
        lines = io.StringIO(text, newline=None)
        if not (header := find_header(lines, _merit)):
            raise UsageError(_NO_HEADER)
        self._begin(header.names)
        rows = header.rows(lines)
        try:
            for row in rows:
                if any(map(str.strip, row[len(header.names) :])):
                    raise UsageError(
                        msg("It has more cells than the header. Put a cell with several groups in quotes.")
                    )
                self._take(row)
        except (UsageError, csv.Error) as error:
            line = header.line + rows.line_num
            raise UsageError(msg("Line {line}: {error}", line=line, error=error)) from None

    def read_sheet(self, sheet: str, rows: Sequence[tuple[int, list[str]]]) -> bool:
        """Whether it has a column of names."""
        at = max(range(min(len(rows), LINES_TO_THE_HEADER)), key=lambda each: _merit(rows[each][1]))
        if not _merit(header := rows[at][1]):
            return False
        self._begin(header)
        for number, row in islice(rows, at + 1, None):
            try:
                self._take(row + [""] * (len(header) - len(row)))
            except UsageError as error:
                raise UsageError(
                    msg('Sheet "{sheet}", row {row}: {error}', sheet=sheet, row=number, error=error)
                ) from None
        return True

    def _begin(self, header: list[str]) -> None:
        self._header, self._columns = header, _columns(header)
        unused = (cell.strip() for at, cell in enumerate(header) if at not in self._columns.values())
        self.file.unused_columns = list(dict.fromkeys([*self.file.unused_columns, *filter(None, unused)]))

    def _take(self, row: list[str]) -> None:
        cells = {field: row[at] for field, at in self._columns.items() if at < len(row)}
        if any(isinstance(cells.get(field), RoundedNumber) for field in ("name", "password")):
            raise UsageError(
                msg(
                    "A spreadsheet keeps only 15 digits of a number. Format the column as text, "
                    "and enter the numbers again."
                )
            )
        cells = {field: cell.strip() for field, cell in cells.items()}
        name = cells.get("name", "")
        # Long lists repeat their header, and have rows that are only numbered.
        if not any(cells.values()) or (
            _heading(name) == _heading(self._header[self._columns["name"]]) and _columns(row) == self._columns
        ):
            return
        # A row that stops short of the column says nothing about the groups. An empty cell means none.
        groups = (cells["groups"],) if "groups" in cells else None
        person = checked(
            UserChanges(name, cells.get("password") or None, groups, cells.get("display_name") or None)
        )
        if self.people.setdefault(person.name, person) != person:
            raise UsageError(msg('"{name}" is listed twice.', name=person.name))


def _merit(header: list[str]) -> int:
    return len(found := _columns(header)) * ("name" in found)


def _heading(cell: str) -> str:
    return _NOT_OF_A_HEADING.sub("", unicodedata.normalize("NFKC", cell).lower())


def _columns(header: list[str]) -> dict[str, int]:
    headings, columns = list(map(_heading, header)), dict[str, int]()
    for field, known in _HEADINGS.items():
        places: Iterator[int] = (headings.index(each) for each in known.split() if each in headings)
        if (at := next((each for each in places if each not in columns.values()), None)) is not None:
            columns[field] = at
    return columns
