"""How Active Directory describes users and groups.

A user is known by `objectGUID`, and a group by its SID. A group's name is its `sAMAccountName`, which no
other group of the domain has, whereas a `cn` may be repeated in each organisational unit.
"""

import time
import uuid

from msgspec.structs import replace
from sansldap import LDAPFilter

from xunmi.auth.providers.ldap_connection import (
    Connection,
    Entry,
    all_of,
    domain_of,
    equals,
    unix_identity,
)
from xunmi.errors import ProviderError
from xunmi.messages import msg
from xunmi.model.descriptors import read_sid
from xunmi.model.providers import Group, Person, ProviderSettings
from xunmi.model.users import Identity

_USER = all_of(equals("objectCategory", "person"), equals("objectClass", "user"))
_GROUP = equals("objectClass", "group")
_STATE = "msDS-User-Account-Control-Computed"
_OF_A_USER = (
    "objectGUID", "objectSid", "sIDHistory", "tokenGroups", "sAMAccountName", "displayName",
    "userAccountControl", _STATE, "accountExpires", "uid", "uidNumber", "gidNumber",
)  # fmt: skip
_OF_A_GROUP = ("objectSid", "sAMAccountName", "gidNumber")
_DISABLED, _LOCKED = 0x2, 0x10
# Its times count tenths of a microsecond from the year 1601.
_TICKS_A_SECOND, _SECONDS_BEFORE_1970 = 10_000_000, 11_644_473_600
# BUILTIN\Users holds everybody, so it is of no use as an audience.
_ALL_USERS = "S-1-5-32-545"


def _group(entry: Entry) -> Group:
    return Group(read_sid(entry.values("objectSid")[0]), entry.text("sAMAccountName"))


class ActiveDirectory:
    def __init__(self, connection: Connection, root: Entry, settings: ProviderSettings) -> None:
        self._domain = root.text("defaultNamingContext")
        self.base = settings.base or self._domain
        self._name_from = settings.name_from or "sAMAccountName"
        self._account = settings.user
        partitions = f"CN=Partitions,{root.text('configurationNamingContext')}"
        own = connection.search(partitions, equals("nCName", self._domain), ["nETBIOSName"])
        self._domain_names = {domain_of(self._domain), *(each.text("nETBIOSName").lower() for each in own)}

    def _users(self, connection: Connection, filter: LDAPFilter) -> list[Entry]:
        return connection.search(self.base, all_of(_USER, filter), ["objectGUID"])

    def first_user(self, connection: Connection) -> Entry | None:
        return connection.first(self.base, _USER, ["objectGUID"])

    def named(self, connection: Connection, typed: str) -> list[Entry]:
        """Takes `li`, `CAMPUS\\li` and `li@campus.test`, but no other domain's name."""
        if "\\" in typed:
            domain, _, name = typed.partition("\\")
            is_ours = domain and domain.lower() in self._domain_names
            return self._users(connection, equals("sAMAccountName", name)) if is_ours and name else []
        if found := self._users(connection, equals(self._name_from, typed)):
            return found
        name, _, domain = typed.rpartition("@")
        if name and (found := self._users(connection, equals("userPrincipalName", typed))):
            return found
        is_ours = name and domain and domain.lower() in self._domain_names
        return self._users(connection, equals("sAMAccountName", name)) if is_ours else []

    def with_id(self, connection: Connection, id: str) -> list[Entry]:
        return self._users(connection, equals("objectGUID", uuid.UUID(id).bytes_le))

    def person(self, connection: Connection, found: Entry) -> Person | None:
        # The server works out the groups and the lockout only for an entry that is read by itself.
        if not (entry := connection.read(found.dn, (*_OF_A_USER, self._name_from))):
            return None
        flags, memberships = entry.number("userAccountControl"), entry.values("tokenGroups")
        if flags is None or not memberships:  # Everybody has a primary group.
            raise ProviderError(
                msg(
                    '"{user}" may not read the state and the groups of {dn}. Put it into the groups "Windows '
                    'Authorization Access Group" and "Pre-Windows 2000 Compatible Access".',
                    user=self._account,
                    dn=entry.dn,
                )
            )
        groups = connection.search_any(
            self._domain, _GROUP, (equals("objectSid", sid) for sid in memberships), _OF_A_GROUP
        )
        expires = entry.number("accountExpires")
        has_expired = expires and expires / _TICKS_A_SECOND - _SECONDS_BEFORE_1970 <= time.time()
        return Person(
            str(uuid.UUID(bytes_le=entry.values("objectGUID")[0])),
            entry.text(self._name_from) or entry.text("sAMAccountName"),
            tuple(group for group in map(_group, groups) if group.id != _ALL_USERS),
            _identity(entry, groups),
            active=not (flags & _DISABLED or (entry.number(_STATE) or 0) & _LOCKED or has_expired),
            sid=next(map(read_sid, entry.values("objectSid")), ""),
            display_name=entry.text("displayName"),
        )

    def groups(self, connection: Connection, name: str) -> list[Group]:
        named = equals("distinguishedName" if "=" in name else "sAMAccountName", name)
        wanted = all_of(_GROUP, named) if name else _GROUP
        return [
            _group(each) for each in connection.search(self._domain, wanted, _OF_A_GROUP, partly=not name)
        ]


def _identity(user: Entry, groups: list[Entry]) -> Identity:
    own = [sid for attribute in ("objectSid", "sIDHistory", "tokenGroups") for sid in user.values(attribute)]
    sids = frozenset(map(read_sid, own))
    if (uid := user.number("uidNumber")) is None:
        return Identity(sids)
    login = user.text("uid") or user.text("sAMAccountName")
    named = [(group, group.text("sAMAccountName")) for group in groups]
    return replace(unix_identity(login, uid, user, named), sids=sids)
