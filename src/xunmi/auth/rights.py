"""Resolves an identity to the permission sets that it passes, and to the shares that keep it out.

Nothing about users is indexed, so a change of membership acts with the next request: it makes another
identity. When the sets change, only the new ones are read and tried.
"""

import threading
from collections import OrderedDict
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from xunmi.catalog import Catalog
from xunmi.model.permissions import UNRESTRICTED, Acl, PermissionSet, admission, is_kept_from_share
from xunmi.model.posix_acls import OPEN_TO_ALL
from xunmi.model.users import Identity

_MAX_IDENTITIES = 256


class Rights(NamedTuple):
    permission_sets: frozenset[int] = frozenset({UNRESTRICTED})
    closed_sources: frozenset[int] = frozenset()
    """Those whose share's own permissions keep the identity out."""


NO_RIGHTS = Rights()


class _Resolved(NamedTuple):
    rights: Rights
    version: int
    tried: frozenset[int]


class _Resolver:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._version: int | None = None
        self._ids: frozenset[int] = frozenset()
        self._sets: dict[int, PermissionSet] = {}
        self._shares: dict[int, Acl] = {}
        self._resolved: OrderedDict[Identity, _Resolved] = OrderedDict()

    def rights_of(self, catalog: Catalog, identity: Identity, version: int) -> Rights:
        with self._lock:
            if version != self._version:
                self._read(catalog)
                self._version = version
            known = self._resolved.pop(identity, None)
            if known is None or known.version != version:
                known = _Resolved(self._resolve(identity, known), version, self._ids)
            self._resolved[identity] = known
            if len(self._resolved) > _MAX_IDENTITIES:
                self._resolved.popitem(last=False)
            return known.rights

    def _read(self, catalog: Catalog) -> None:
        ids = catalog.permission_sets.ids()
        sets = self._sets | catalog.permission_sets.by_id([id for id in ids if id not in self._sets])
        shares = {source.id: source.state.root.share for source in catalog.sources.all()}
        self._shares = {id: share for id, share in shares.items() if share != OPEN_TO_ALL}
        self._sets = {id: sets[id] for id in ids if id in sets}
        self._ids = frozenset(self._sets)

    def _resolve(self, identity: Identity, known: _Resolved | None) -> Rights:
        admits, sets = cache(admission(identity)), self._sets
        before, tried = (known.rights, known.tried) if known else (NO_RIGHTS, frozenset())
        passed = {id for id in self._ids - tried if all(map(admits, sets[id].acls))}
        closed = (id for id, share in self._shares.items() if is_kept_from_share(identity, share))
        rights = Rights((before.permission_sets & self._ids) | passed | {UNRESTRICTED}, frozenset(closed))
        # What is cached by the old value is found quickest by the very same object.
        return before if rights == before else rights


_RESOLVERS: WeakKeyDictionary[Catalog, _Resolver] = WeakKeyDictionary()


def rights_of(catalog: Catalog, identity: Identity | None, version: int) -> Rights:
    """`version` is the catalog's fact "permissions", as of this request."""
    if identity is None or not (identity.sids or identity.uid):
        return NO_RIGHTS
    resolver = _RESOLVERS.get(catalog) or _RESOLVERS.setdefault(catalog, _Resolver())
    return resolver.rights_of(catalog, identity, version)
