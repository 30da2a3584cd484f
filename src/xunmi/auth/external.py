"""Turns what providers say into users of ours, and asks them again.

A user is keyed by the provider and its id for them. Whoever comes through a provider that is no directory
is looked up in the directories by name, once: from then on they are tied to that account's id, which gives
their groups and their identity. Where a provider has only names, that id is also their key.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from xunmi.auth.groups import audiences_of, is_plain
from xunmi.auth.machine import machine_identity
from xunmi.auth.providers import Providers
from xunmi.auth.providers.failures import no_single_name
from xunmi.catalog import Catalog
from xunmi.catalog.database import holding
from xunmi.errors import Forbidden, NotFound, ProviderError
from xunmi.messages import msg
from xunmi.model.providers import ExternalUser, Person, Provider
from xunmi.model.users import MAX_DISPLAY_NAME_LENGTH, Identity, User, normal_name, visible_name

MAX_NAME_LENGTH = 256
_LEASES_A_PROVIDER = 8


class Listing(Struct, frozen=True):
    """An account in a directory."""

    directory: Provider
    person: Person


def is_name(text: str) -> bool:
    return 0 < len(text.strip()) <= MAX_NAME_LENGTH and " ".join(text.split()).isprintable()


class ExternalAccounts:
    def __init__(
        self, catalog: Catalog, providers: Providers, clock: Callable[[], float] = time.time
    ) -> None:
        self.providers, self.clock = providers, clock
        self._catalog, self._users = catalog, catalog.external_users

    def find(self, typed: str) -> Listing | None:
        """In the first directory that has the name, or in the one that `PROVIDER/NAME` names."""
        directories, problem = self.providers.of_style("directory"), None
        prefix, _, rest = typed.partition("/")
        if rest and (chosen := [each for each in directories if each.name == normal_name(prefix)]):
            directories, typed = chosen, rest
        for directory in directories if is_name(typed) else ():
            try:
                if listing := self._find_in(directory, typed.strip()):
                    return listing
            except ProviderError as error:
                problem = error
        if problem:
            raise problem
        return None

    def _find_in(self, directory: Provider, name: str) -> Listing | None:
        person = self.providers.ask(directory, lambda opened: opened.find(name))
        return Listing(directory, person) if person else None

    def listing_of(self, provider: Provider, name: str) -> Listing | None:
        """The account that gives groups to this provider's user of that name."""
        # A directory would take a look-alike for the name itself.
        if not provider.settings.use_directory or not is_plain(name):
            return None
        found = [
            each
            for directory in self.providers.of_style("directory")
            if (each := self._find_in(directory, name))
        ]
        if len(found) > 1:
            raise Forbidden(msg('Several directories have a user "{name}".', name=name))
        return found[0] if found else None

    def has_directory(self, provider: Provider) -> bool:
        return provider.settings.use_directory and bool(self.providers.of_style("directory"))

    def admit(self, provider: Provider, person: Person, asked: float) -> ExternalUser:
        """Stores what the provider has said in answer to a question at that time. It may be inactive."""
        said = self.describe(provider, person, asked)
        with self._catalog.database.transaction():
            stored = self._store(said)
            sealed = person.credential and self._catalog.secret_store.seal(person.credential)
            self._users.set_credential(stored.user.id, sealed)
        return replace(stored, sealed_credential=sealed)

    def describe(self, provider: Provider, person: Person, asked: float) -> ExternalUser:
        if not is_name(person.name) or (person.id and not is_name(person.id)):
            raise no_single_name(provider.settings.address)
        if self.providers.style_of(provider.settings) == "directory":
            if not person.id:
                raise ProviderError(
                    msg("{address} gave no id for the user.", address=provider.settings.address)
                )
            return self._said(provider, f"id {person.id}", person, Listing(provider, person), asked)
        old = self._users.keyed(provider.id, f"id {person.id}") if person.id else None
        listing = self._listed(old) if old and old.directory_id else self.listing_of(provider, person.name)
        if person.id:
            subject = f"id {person.id}"
        else:
            subject = (
                f"listed {listing.directory.id} {listing.person.id}" if listing else f"name {person.name}"
            )
        return self._said(provider, subject, person, listing, asked)

    def sid_names(self, user_id: int) -> dict[str, str]:
        """What a directory calls the user and their groups. Empty if none can say."""
        with suppress(ProviderError):
            if (user := self._users.get(user_id)) and user.directory_id:
                person = self._listed(user).person
                return {person.sid: person.name} | {group.id: group.name for group in person.groups}
        return {}

    def _listed(self, user: ExternalUser) -> Listing:
        """An account that has been deleted is an inactive one."""
        directory = self._catalog.providers.get(user.directory_id)
        person = self.providers.ask(directory, lambda opened: opened.get(user.directory_subject))
        if not person or person.id != user.directory_subject or not is_name(person.name):
            person = Person(user.directory_subject, user.user.short_name, active=False)
        return Listing(directory, person)

    def _said(
        self, provider: Provider, subject: str, person: Person, listing: Listing | None, asked: float
    ) -> ExternalUser:
        source, account = (listing.directory, listing.person) if listing else (provider, person)
        active = person.active and account.active
        # Where there is a directory, somebody whom it does not have is in no group.
        counts = active and (listing or not self.has_directory(provider))
        identity = account.identity or Identity()
        if (
            counts
            and identity.uid is None
            and (provider.settings.unix_accounts or source.settings.unix_accounts)
        ):
            identity = replace(machine_identity(account.name), sids=identity.sids)
        return ExternalUser(
            User(
                0,
                f"{provider.name}/{normal_name(account.name).replace('/', '|')}",
                audiences_of(account.groups, source.admin_group_id) if counts else (),
                visible_name(account.display_name or person.display_name)[:MAX_DISPLAY_NAME_LENGTH],
            ),
            provider.id,
            subject,
            listing.directory.id if listing else 0,
            listing.person.id if listing else "",
            identity if counts else None,
            active,
            asked,
            "",
        )

    def _store(self, said: ExternalUser) -> ExternalUser:
        """An answer never replaces that to a later question."""
        with self._catalog.database.transaction():
            for id in {said.provider_id, said.directory_id} - {0}:
                self._catalog.providers.get(id)  # It may have been removed while it was asked.
            if said.directory_id:
                other = self._users.listed_as(said.provider_id, said.directory_id, said.directory_subject)
                if other and other.subject != said.subject:
                    raise Forbidden(
                        msg(
                            'That account of the directory belongs to the user "{name}" already.',
                            name=other.user.name,
                        )
                    )
            old = self._users.keyed(said.provider_id, said.subject)
            if old and said.confirmed < old.confirmed <= self.clock():
                return old
            stored = self._users.get(self._users.save(said))
        assert stored
        return stored

    def recheck(self, user: ExternalUser, *, wait: bool = True) -> None:
        """If it is due. Processes take turns, since a refresh token may be good for one use only."""
        name = f"recheck-{user.provider_id}-{user.user.id % _LEASES_A_PROVIDER}"
        lease = self._catalog.database.lease(name)
        if not wait and not lease.take():
            return
        with holding(lease):
            latest, asked = self._users.get(user.user.id), self.clock()
            if latest and latest.can_be_rechecked and latest.is_due(asked):
                with suppress(NotFound):
                    self._recheck(latest, asked)

    def _recheck(self, user: ExternalUser, asked: float) -> None:
        provider = self._catalog.providers.get(user.provider_id)
        said = replace(user, user=replace(user.user, groups=()), identity=None, active=False, confirmed=asked)
        with suppress(Forbidden):
            if not user.sealed_credential:
                listing = self._listed(user)
                answer = self._said(provider, user.subject, listing.person, listing, asked)
            elif (person := self._ask_again(provider, user)) and f"id {person.id}" == user.subject:
                answer = self.describe(provider, person, asked)
            else:
                answer = said
            if answer.active:
                self._store_again(answer, user)
                return
        self._store_again(said, user)

    def _store_again(self, said: ExternalUser, old: ExternalUser) -> None:
        """Somebody who is out takes no name from its new owner, and somebody who was removed stays so."""
        with self._catalog.database.transaction():
            if latest := self._users.get(old.user.id):
                self._store(
                    said if said.active else replace(said, user=replace(said.user, name=latest.user.name))
                )

    def _ask_again(self, provider: Provider, user: ExternalUser) -> Person | None:
        store = self._catalog.secret_store

        def keep(credential: str) -> None:
            with self._catalog.database.transaction():
                self._users.set_credential(user.user.id, store.seal(credential), user.sealed_credential)

        if not (credential := store.unseal(user.sealed_credential)):
            return None
        person: Person | None = self.providers.ask(provider, lambda opened: opened.recheck(credential, keep))
        return person
