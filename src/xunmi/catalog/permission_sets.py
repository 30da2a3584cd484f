"""The permission sets of restricted entries, each stored once.

Their ids are small numbers, which an index looks up far faster than hashes. A set never changes, and an id is
never given out twice, so whatever has been worked out for an id stays true.
"""

import hashlib
import secrets
from collections.abc import Iterable, Sequence

import msgspec

from xunmi.catalog.database import Facts, Store, change_rows, rows_among
from xunmi.model import reasons
from xunmi.model.permissions import ADMINS_ONLY, UNRESTRICTED, PermissionSet
from xunmi.model.reasons import Reason

_decode = msgspec.json.Decoder(PermissionSet).decode
# The second condition lets the partial index be used.
_ITS_ENTRIES = f"permission_set = permission_sets.id AND permission_set > {UNRESTRICTED}"
_UNUSED = f"""FROM permission_sets
              WHERE id > {ADMINS_ONLY} AND NOT EXISTS (SELECT 1 FROM entries WHERE {_ITS_ENTRIES})"""


class PermissionSets(Store):
    def add(self, sets: Iterable[PermissionSet]) -> dict[PermissionSet, int]:
        """The id of each. Call this in the transaction that gives them to entries, or they may be pruned."""
        packed = {each: each.packed() for each in set(sets)}
        wanted = {hashlib.sha256(text.encode()).hexdigest(): each for each, text in packed.items()}
        ids = self._ids(list(wanted))
        if new := [(digest, each) for digest, each in wanted.items() if digest not in ids]:
            self.note_change()  # First, so that two crawls take turns, and never wait for each other's sets.
            rows = [(digest, packed[each], (why := each.problem()) and why.stored) for digest, each in new]
            sql = "INSERT INTO permission_sets (digest, acls, problem) VALUES {} ON CONFLICT DO NOTHING"
            change_rows(self._database, sql, rows)
            ids |= self._ids([digest for digest, _ in new])
        return {wanted[digest]: id for digest, id in ids.items()}

    def _ids(self, digests: Sequence[str]) -> dict[str, int]:
        sql = "SELECT digest, id FROM permission_sets WHERE digest IN {}"
        return dict(rows_among(self._database, sql, digests))

    def note_change(self) -> None:
        """Makes every process resolve its viewers again, as a change to a share's permissions must too."""
        Facts(self._database)["permissions"] = secrets.randbits(63)

    def ids(self) -> list[int]:
        return self._database.column(f"SELECT id FROM permission_sets WHERE id > {ADMINS_ONLY}")

    def by_id(self, ids: Sequence[int]) -> dict[int, PermissionSet]:
        sql = f"SELECT id, acls FROM permission_sets WHERE id > {ADMINS_ONLY} AND id IN {{}}"
        return {id: _decode(packed) for id, packed in rows_among(self._database, sql, ids)}

    def prune(self) -> None:
        """Delete those that no entry has."""
        # Looking must not hold up the writers.
        if self._database.rows(f"SELECT 1 {_UNUSED} LIMIT 1"):
            with self._database.transaction():
                self._database.change(f"DELETE {_UNUSED}")
                self.note_change()

    def unresolved(self, source_id: int) -> list[tuple[Reason, int]]:
        """Each reason why permissions in a source cannot be resolved, with its count of entries."""
        sql = f"""SELECT problem, count(*) FROM permission_sets CROSS JOIN entries
                  WHERE problem IS NOT NULL AND {_ITS_ENTRIES} AND source_id = ?
                  GROUP BY problem ORDER BY count(*) DESC, problem"""
        return [(reasons.load(stored), count) for stored, count in self._database.rows(sql, (source_id,))]
