"""Adding, testing and removing sign-in providers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any, TypedDict, Unpack
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from xunmi.auth.groups import audience_of
from xunmi.auth.users import stored_name
from xunmi.errors import NotFound, ProviderError, ProviderRefused, UsageError
from xunmi.hooks import ProviderKind
from xunmi.messages import msg, plural
from xunmi.model.providers import Person, Provider, ProviderSettings, Style, inactive_account
from xunmi.model.tls import certificates_in
from xunmi.model.users import ADMINS
from xunmi.services import Context, admin_only

_NAME = re.compile(r"[a-z][a-z0-9-]{0,30}")
_MAX_SETTING_LENGTH = 1000
_ALWAYS = ("admin_group", "unix_accounts")
_BY_STYLE: dict[Style, tuple[str, ...]] = {
    "directory": _ALWAYS,
    "redirect": (*_ALWAYS, "use_directory", "label", "sites"),
    "header": (*_ALWAYS, "use_directory"),
}
_OPTIONS = {"sites": "--site", "use_directory": "--no-directory"}


class ProviderChanges(TypedDict, total=False):
    """None leaves a setting as it is. `ProviderSettings` describes them."""

    user: str | None
    authority: str | None
    label: str | None
    base: str | None
    name_from: str | None
    groups_from: str | None
    admin_group: str | None
    sites: tuple[str, ...] | None
    use_directory: bool | None
    unix_accounts: bool | None


class ProviderSummary(Struct, frozen=True):
    settings: ProviderSettings
    users: int
    problem: str | None


class TestResult(Struct, frozen=True):
    name: str
    findings: list[str]
    problem: str | None = None
    groups: tuple[str, ...] | None = None
    """Of the user who was asked for."""


class Providers:
    """All that an administrator does with sign-in providers. It is also `Engine.providers`."""

    def __init__(self, context: Context) -> None:
        self._context, self._catalog = context, context.catalog
        self._accounts = context.components.external_accounts
        self._providers = self._accounts.providers

    def kinds(self) -> dict[str, tuple[str, ...]]:
        """Each with the settings that it takes."""
        return {
            name: (*kind.settings, *_BY_STYLE[kind.style]) for name, kind in self._providers.kinds.items()
        }

    def all(self) -> list[ProviderSummary]:
        return [self._summary(each) for each in self._catalog.providers.all()]

    def named(self, name: str) -> ProviderSummary:
        return self._summary(self._named(name))

    def _summary(self, provider: Provider) -> ProviderSummary:
        users = len(self._catalog.external_users.resting_on(provider.id))
        return ProviderSummary(provider.settings, users, provider.problem)

    def _named(self, name: str) -> Provider:
        for provider in self._catalog.providers.all():
            if provider.name == name.lower():
                return provider
        raise NotFound(msg('There is no sign-in provider "{name}".', name=name))

    def _kind(self, name: str) -> ProviderKind:
        if name not in self._providers.kinds:
            known = ", ".join(self._providers.kinds)
            raise UsageError(
                msg('There is no kind of provider "{name}". There is: {known}.', name=name, known=known)
            )
        return self._providers.kinds[name]

    def prepare(
        self, kind: str, address: str, name: str | None = None, **changes: Unpack[ProviderChanges]
    ) -> ProviderSettings:
        """The settings of the provider with that name, or else with that address, or else of a new one."""
        kind, address = self._kind(kind.lower()).name, address.strip()
        if not address:
            raise UsageError(msg("Give the provider's address."))
        if re.match(r"[^/]*//[^/]*@", address):
            raise UsageError(msg("Leave the user and the password out of the address."))
        by_name = {each.name: each.settings for each in self._catalog.providers.all()}
        if not name:
            same = (each.name for each in by_name.values() if (each.kind, each.address) == (kind, address))
            free = (each for n in count(1) if (each := f"{kind}-{n}".removesuffix("-1")) not in by_name)
            name = next(same, None) or next(free)
        if not _NAME.fullmatch(name := name.lower()):
            raise UsageError(
                msg("A provider's name is a Latin letter and up to 30 more letters, digits or hyphens.")
            )
        old = by_name.get(name, ProviderSettings(name, kind, address))
        if old.kind != kind:
            raise UsageError(msg('"{name}" is a provider of the kind {kind}.', name=name, kind=old.kind))
        given: dict[str, Any] = {key: value for key, value in changes.items() if value is not None}
        for key in given.keys() - self.kinds()[kind]:
            if given[key] != getattr(old, key):
                option = _OPTIONS.get(key, "--" + key.replace("_", "-"))
                raise UsageError(
                    msg("A provider of the kind {kind} takes no {option}", kind=kind, option=option)
                )
        given = {key: value.strip() if isinstance(value, str) else value for key, value in given.items()}
        return _checked(replace(old, address=address, **given))

    def stored_secret(self, settings: ProviderSettings) -> str | None:
        """It is sent to no other address, and for no other user, than it was given for."""
        with suppress(NotFound, ProviderError):
            old = self._named(settings.name)
            if (old.settings.address, old.settings.user) == (settings.address, settings.user):
                return self._providers.secret_of(old)
        return None

    def add(
        self,
        kind: str,
        address: str,
        *,
        name: str | None = None,
        secret: str | None = None,
        **changes: Unpack[ProviderChanges],
    ) -> TestResult:
        """Add a provider, or change one. Raises, and saves nothing, unless it passes its test."""
        settings = self.prepare(kind, address, name, **changes)
        secret = (secret or self.stored_secret(settings) or "") if settings.user else ""
        opened = self._providers.open(settings, secret)
        with self._providers.explained(settings):
            findings = list(opened.check())
            admin_group_id = self._admin_group_id(settings, opened)
            groups = self._groups(settings, opened)
        with self._catalog.database.transaction():
            provider = self._save(settings, secret, admin_group_id)
            self._catalog.providers.note_groups(provider.id, groups)
            self._context.audit(
                "provider", f"{settings.name} {settings.address} {settings.admin_group}".strip()
            )
        return TestResult(settings.name, [*findings, *self._remarks(provider, groups)])

    def _save(self, settings: ProviderSettings, secret: str, admin_group_id: str) -> Provider:
        old = next((each for each in self._catalog.providers.all() if each.name == settings.name), None)
        provider = self._catalog.providers.save(settings, secret, admin_group_id)
        is_directory = self._providers.style_of(settings) == "directory"
        if old and not is_directory and _source_of_ids(old.settings) != _source_of_ids(settings):
            self._remove_users(provider)
        # A new directory gives groups to the other providers' users too.
        self._catalog.external_users.expire(None if is_directory and not old else provider.id)
        return provider

    def _remove_users(self, provider: Provider) -> None:
        self._catalog.accounts.remove(self._catalog.external_users.resting_on(provider.id))

    def _admin_group_id(self, settings: ProviderSettings, opened: Any) -> str:
        """A directory's group is remembered by its id, so that no other can take its place by its name."""
        name = settings.admin_group
        if not name or self._providers.style_of(settings) != "directory":
            return name
        found = list(opened.groups(name))
        with suppress(NotFound):
            old = self._named(settings.name)
            if old.settings.admin_group == name and old.admin_group_id in [group.id for group in found]:
                return old.admin_group_id
        if len(found) > 1:
            raise UsageError(msg('Several groups are called "{name}". Give the whole DN of one.', name=name))
        if not found:
            raise UsageError(msg('The directory has no group "{name}".', name=name))
        return str(found[0].id)

    def _groups(self, settings: ProviderSettings, opened: Any) -> list[str]:
        is_directory = self._providers.style_of(settings) == "directory"
        return [audience_of(group) for group in opened.groups()] if is_directory else []

    def _remarks(self, provider: Provider, groups: list[str]) -> Iterator[str]:
        settings, style = provider.settings, self._providers.style_of(provider.settings)
        if style == "directory":
            yield plural(len(groups), "It has {count:,} group.", "It has {count:,} groups.")
        elif self._accounts.has_directory(provider):
            yield msg(
                "Its users have their groups from the directory, which also says who is an administrator."
            )
        if settings.admin_group and (style == "directory" or not self._accounts.has_directory(provider)):
            yield msg('The members of "{group}" are administrators.', group=settings.admin_group)
        if style == "redirect":
            for site in settings.sites:
                yield msg(
                    "It must allow this address to return to: {address}",
                    address=f"{site}signin/{settings.name}",
                )
            if not settings.sites:
                yield msg(
                    "It must allow /signin/{name} on this site as an address to return to. If people reach "
                    "this site by a host name or through a proxy, give --site",
                    name=settings.name,
                )

    def test(self, name: str, user: str | None = None) -> TestResult:
        """Says what it finds, also about a `user`. A password that was refused is tried once more."""
        provider, findings = self._named(name), list[str]()
        settings = provider.settings
        try:
            opened = self._providers.open(settings, self._providers.secret_of(provider))
            with self._providers.explained(settings):
                findings.extend(opened.check())
                groups = self._groups(settings, opened)
                if settings.admin_group and self._admin_group_id(settings, opened) != provider.admin_group_id:
                    raise UsageError(
                        msg(
                            '"{name}" is another group than was chosen. To choose it, save the provider.',
                            name=settings.admin_group,
                        )
                    )
        except (ProviderError, UsageError) as error:
            refused = isinstance(error, ProviderRefused)
            self._catalog.providers.note_problem(provider, error.message, refused=refused)
            return TestResult(provider.name, findings, error.message)
        self._catalog.providers.clear_refusal(provider.id)
        self._catalog.providers.note_groups(provider.id, groups)
        findings += self._remarks(provider := self._named(name), groups)
        try:
            return self._test_user(provider, user, findings) if user else TestResult(provider.name, findings)
        except (ProviderError, UsageError) as error:
            return TestResult(provider.name, findings, error.message)

    def _test_user(self, provider: Provider, name: str, findings: list[str]) -> TestResult:
        now, nobody = self._accounts.clock(), NotFound(msg('There is no user "{name}".', name=name))
        if self._providers.style_of(provider.settings) == "directory":
            if not (listing := self._accounts.find(f"{provider.name}/{name}")):
                raise nobody
            said = self._accounts.describe(provider, listing.person, now)
        elif self._accounts.has_directory(provider):
            if not (said := self._accounts.describe(provider, Person("", name), now)).directory_id:
                raise nobody
        else:
            user = self._catalog.accounts.named(stored_name(f"{provider.name}/{name}"))
            if not (stored := user and self._catalog.external_users.get(user.id)):
                raise NotFound(
                    msg('"{name}" has not signed in yet, so their groups are not known.', name=name)
                )
            said = stored
        name, groups = said.user.name, said.user.groups
        stored = self._catalog.external_users.keyed(provider.id, said.subject)
        if not said.active or (stored and stored.user.disabled):
            raise UsageError(inactive_account(name))
        if groups:
            findings.append(msg('"{name}" is in {groups}.', name=name, groups=", ".join(groups)))
        else:
            findings.append(msg('"{name}" is in no group.', name=name))
        if ADMINS in groups:
            findings.append(msg('"{name}" is an administrator.', name=name))
        return TestResult(provider.name, findings, groups=groups)

    def remove(self, name: str) -> None:
        """Also removes the users who rest on it, with their sessions and tokens."""
        with self._catalog.database.transaction():
            provider = self._named(name)
            self._remove_users(provider)
            self._catalog.providers.remove(provider.id)
            self._context.audit("remove-provider", provider.name)


@admin_only
def manage(context: Context) -> Providers:
    return Providers(context)


def _source_of_ids(settings: ProviderSettings) -> tuple[object, ...]:
    """After a change of these, the same id may be somebody else's."""
    return settings.address.rstrip("/"), settings.user, settings.name_from, settings.use_directory


def _checked(settings: ProviderSettings) -> ProviderSettings:
    texts = [getattr(settings, name) for name in settings.__struct_fields__ if name != "authority"]
    for text in (each for each in (*texts, *settings.sites) if isinstance(each, str)):
        if len(text) > _MAX_SETTING_LENGTH or not text.replace("\u3000", " ").isprintable():
            raise UsageError(msg("A setting is too long, or holds a control character."))
    if settings.authority:
        if not (certificates := certificates_in(settings.authority)):
            raise UsageError(msg("--authority takes certificates in PEM."))
        settings = replace(settings, authority=certificates)
    return replace(
        settings, sites=tuple(dict.fromkeys(_site(each) for each in settings.sites if each.strip()))
    )


def _site(address: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(address.strip())
        is_host = re.fullmatch(r"[\w.:\[\]-]+", parts.netloc, re.ASCII)
        is_path = re.fullmatch(r"[\w.~%/-]*", parts.path, re.ASCII)
        if parts.scheme in ("http", "https") and is_host and is_path and not (parts.query or parts.fragment):
            return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}/"
    raise UsageError(msg("--site takes the address of this site, such as https://www.example.edu/search/"))
