"""The permission sets of restricted entries. They are few, so each is stored once."""

from collections.abc import Iterable

import msgspec

from xunmi.catalog.database import Database, change_rows
from xunmi.model.permissions import PermissionSet, permission_set_id


class PermissionSets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, sets: Iterable[PermissionSet]) -> None:
        # Two crawls that add the same sets in the same order cannot each wait for the other.
        rows = sorted((permission_set_id(each), each.packed()) for each in set(sets))
        change_rows(self._database, "INSERT INTO permission_sets VALUES {} ON CONFLICT DO NOTHING", rows)

    def get(self, id: int) -> PermissionSet | None:
        rows = self._database.rows("SELECT acls FROM permission_sets WHERE id = ?", (id,))
        return msgspec.json.decode(rows[0][0], type=PermissionSet) if rows else None
