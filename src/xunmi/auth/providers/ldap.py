"""An LDAP directory as a provider. Its base and its schema are discovered from the server's root entry."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from xunmi.auth.providers.active_directory import ActiveDirectory
from xunmi.auth.providers.ldap_connection import Connection, Entry, host_and_port
from xunmi.auth.providers.openldap import OpenLdap
from xunmi.errors import ProviderError, ProviderRefused, UsageError
from xunmi.messages import Advice, msg
from xunmi.model.providers import Group, Person, ProviderSettings
from xunmi.model.tls import client_context

_ROOT = ("namingContexts", "defaultNamingContext", "configurationNamingContext", "supportedCapabilities")
_ACTIVE_DIRECTORY = "1.2.840.113556.1.4.800"
Schema = ActiveDirectory | OpenLdap


class Ldap:
    def __init__(self, settings: ProviderSettings, password: str) -> None:
        host_and_port(settings.address)
        if settings.user and not password.strip():
            raise UsageError(msg('"{user}" needs a password.', user=settings.user), Advice("give_password"))
        if not re.fullmatch(r"[A-Za-z0-9-]*", settings.name_from):
            raise UsageError(msg("--name-from takes the name of an attribute, such as employeeNumber."))
        self._settings, self._password = settings, password
        self._tls = client_context(authority=settings.authority)
        self._schema: Schema | None = None
        self._binding, self._refused = threading.Lock(), False

    def check(self) -> Iterator[str]:
        with self._connected() as (connection, schema):
            yield msg("The connection is encrypted, and the certificate is valid.")
            if not connection.read(schema.base, ["objectClass"]):
                raise ProviderError(msg("{base} does not exist, or may not be read.", base=schema.base))
            if not (sample := schema.first_user(connection)):
                raise ProviderError(
                    msg("No user can be read under {base}. Check --user and --base", base=schema.base)
                )
            schema.person(connection, sample)
            if isinstance(schema, ActiveDirectory):
                yield msg("It is Active Directory, with its users under {base}.", base=schema.base)
            else:
                yield msg("It is an LDAP directory, with its users under {base}.", base=schema.base)

    def find(self, name: str) -> Person | None:
        with self._connected() as (connection, schema):
            return self._person(connection, schema, schema.named(connection, name))

    def get(self, id: str) -> Person | None:
        with self._connected() as (connection, schema):
            return self._person(connection, schema, schema.with_id(connection, id))

    def verify(self, id: str, password: str) -> Person | None:
        """The account is read after the bind, with which OpenLDAP lifts a lockout that has run out."""
        with self._connected() as (connection, schema):
            if len(found := schema.with_id(connection, id)) != 1:
                return None
            with Connection(self._settings.address, self._tls) as theirs:
                if not theirs.bind(found[0].dn, password):
                    return None
            return self._person(connection, schema, schema.with_id(connection, id))

    def groups(self, name: str = "") -> list[Group]:
        with self._connected() as (connection, schema):
            return schema.groups(connection, name)

    def _person(self, connection: Connection, schema: Schema, found: list[Entry]) -> Person | None:
        """A name that two accounts have is nobody's."""
        return schema.person(connection, found[0]) if len(found) == 1 else None

    @contextmanager
    def _connected(self) -> Iterator[tuple[Connection, Schema]]:
        with Connection(self._settings.address, self._tls) as connection:
            if self._settings.user:
                self._bind(connection)
            self._schema = self._schema or self._discover(connection)
            yield connection, self._schema

    def _bind(self, connection: Connection) -> None:
        """One at a time, so that a password that has become wrong is sent only once."""
        with self._binding:
            self._refused = self._refused or not connection.bind(
                self._settings.user, self._password, as_service=True
            )
            if self._refused:
                raise ProviderRefused(
                    msg(
                        '{address} refused the name "{user}" or its password. Active Directory takes '
                        "NAME@DOMAIN, and other directories a whole DN.",
                        address=self._settings.address,
                        user=self._settings.user,
                    )
                )

    def _discover(self, connection: Connection) -> Schema:
        root, base = connection.read("", _ROOT), self._settings.base
        if root and _ACTIVE_DIRECTORY in root.texts("supportedCapabilities"):
            if not self._settings.user:
                raise ProviderError(
                    msg("Active Directory needs --user NAME@DOMAIN, an account to search with.")
                )
            return ActiveDirectory(connection, root, self._settings)
        contexts = root.texts("defaultNamingContext") or root.texts("namingContexts") if root else []
        if not base and len(contexts) != 1:
            raise ProviderError(
                msg(
                    "The directory does not name one base, so give --base (it has: {bases}).",
                    bases="; ".join(contexts),
                )
            )
        around = [each for each in contexts if _compact(base).endswith(_compact(each)) or not base]
        return OpenLdap(base or contexts[0], around[0] if around else base, self._settings.name_from or "uid")


def _compact(dn: str) -> str:
    return dn.lower().replace(" ", "")
