"""How OpenLDAP, and other directories with the standard schemas, describe users and groups.

Groups name their members by DN (`member`, `uniqueMember`) or by login (`memberUid`), and may be members
of one another, also in a circle.
"""

import time
from collections import Counter
from datetime import UTC, datetime

from sansldap import FilterPresent, LDAPFilter

from xunmi.auth.providers.ldap_connection import (
    Connection,
    Entry,
    all_of,
    any_of,
    domain_of,
    equals,
    unix_identity,
)
from xunmi.errors import ProviderError
from xunmi.messages import msg
from xunmi.model.providers import Group, Person
from xunmi.model.users import normal_name


def _of_class(*names: str) -> LDAPFilter:
    return any_of(*(equals("objectClass", name) for name in names))


_USER = _of_class("person", "posixAccount", "account")
_GROUP = _of_class("groupOfNames", "groupOfUniqueNames", "groupOfMembers", "posixGroup")
_IDS = ("entryUUID", "nsUniqueId")
_ENDS = ("pwdEndTime", "krbPrincipalExpiration")
_OF_A_USER = (
    *_IDS, *_ENDS, "uid", "uidNumber", "gidNumber", "displayName", "cn",
    "pwdAccountLockedTime", "pwdStartTime", "nsAccountLock", "shadowExpire", "sambaAcctFlags",
)  # fmt: skip
_OF_A_GROUP = (*_IDS, "cn", "gidNumber")


def _id(entry: Entry) -> str:
    if not (id := next(filter(None, map(entry.text, _IDS)), "")):
        raise ProviderError(msg("The entryUUID of {dn} cannot be read.", dn=entry.dn))
    return id


def _name(entry: Entry, attribute: str) -> str:
    """Of several values, the one in the DN."""
    values = sorted(entry.texts(attribute))
    in_dn = [each for each in values if entry.dn.lower().startswith(f"{attribute}={each},".lower())]
    return next(iter(in_dn or values), "")


def _is_active(user: Entry) -> bool:
    now, last_day = datetime.now(UTC).strftime("%Y%m%d%H%M%S"), user.number("shadowExpire")
    return not (
        user.text("pwdAccountLockedTime")
        or user.text("nsAccountLock").lower() == "true"
        or {"D", "L"} & set(user.text("sambaAcctFlags"))
        or (last_day is not None and 0 <= last_day * 86_400 <= time.time())
        or any(end[: len(now)] <= now for attribute in _ENDS for end in user.texts(attribute))
        or user.text("pwdStartTime")[: len(now)] > now
    )


def _holding(dn: str) -> list[LDAPFilter]:
    return [equals("member", dn), equals("uniqueMember", dn)]


class OpenLdap:
    def __init__(self, base: str, whole: str, name_from: str) -> None:
        """Users are sought under `base`, and groups under `whole`."""
        self.base, self._whole, self._name_from = base, whole, name_from
        self._attributes = (*_OF_A_USER, name_from)

    def _users(self, connection: Connection, filter: LDAPFilter) -> list[Entry]:
        return connection.search(self.base, all_of(_USER, filter), self._attributes)

    def first_user(self, connection: Connection) -> Entry | None:
        return connection.first(self.base, all_of(_USER, FilterPresent(self._name_from)), self._attributes)

    def named(self, connection: Connection, typed: str) -> list[Entry]:
        """Under `dc=campus,dc=test`, it also takes `CAMPUS\\li` and `li@campus.test`."""
        if found := self._users(connection, equals(self._name_from, typed)):
            return found
        ours = domain_of(self._whole)
        domain, _, name = typed.partition("\\") if "\\" in typed else typed.rpartition("@")[::-1]
        is_ours = name and domain and domain.lower() in (ours, ours.partition(".")[0])
        return self._users(connection, equals(self._name_from, name)) if is_ours else []

    def with_id(self, connection: Connection, id: str) -> list[Entry]:
        return self._users(connection, any_of(*(equals(attribute, id) for attribute in _IDS)))

    def person(self, connection: Connection, user: Entry) -> Person:
        groups, identity = self._groups_of(connection, user), None
        if (uid := user.number("uidNumber")) is not None:
            identity = unix_identity(
                _name(user, "uid"), uid, user, [(each, _name(each, "cn")) for each in groups]
            )
        names = (equals("cn", name) for name in {_name(group, "cn") for group in groups})
        namesakes = connection.search_any(self._whole, _GROUP, names, _OF_A_GROUP)
        name = _name(user, self._name_from) or _name(user, "uid")
        described, shown = tuple(_described(groups, namesakes)), user.text("displayName") or _name(user, "cn")
        return Person(_id(user), name, described, identity, _is_active(user), display_name=shown)

    def _groups_of(self, connection: Connection, user: Entry) -> list[Entry]:
        wanted = [*_holding(user.dn), *(equals("memberUid", login) for login in user.texts("uid"))]
        wanted += [equals("gidNumber", primary) for primary in user.texts("gidNumber")]
        groups: dict[str, Entry] = {}
        while wanted:
            found = connection.search_any(self._whole, _GROUP, wanted, _OF_A_GROUP)
            new = {group.dn: group for group in found if group.dn not in groups}
            groups |= new
            wanted = [filter for dn in new for filter in _holding(dn)]
        return list(groups.values())

    def groups(self, connection: Connection, name: str) -> list[Group]:
        named = equals("entryDN" if "=" in name else "cn", name)
        wanted = all_of(_GROUP, named) if name else _GROUP
        found = connection.search(self._whole, wanted, _OF_A_GROUP, partly=not name)
        return _described(found, found)


def _described(groups: list[Entry], namesakes: list[Entry]) -> list[Group]:
    counts = Counter(name for each in namesakes for name in set(map(normal_name, each.texts("cn"))))
    return [
        Group(_id(group), name := _name(group, "cn"), ambiguous=counts[normal_name(name)] != 1)
        for group in groups
    ]
