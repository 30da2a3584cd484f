"""Turns what an administrator has chosen into a source, and stores it."""

import itertools
import os
import re
from typing import NamedTuple

from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.edits import edit
from xunmi.errors import SourceError, UsageError
from xunmi.messages import Advice, msg
from xunmi.model.permissions import Root
from xunmi.model.posix_acls import OPEN_TO_ALL
from xunmi.model.source import CrawlState, Kind, Options, Secrets, Source, Status
from xunmi.model.urls import host_of, origin_of, path_and_name, readable
from xunmi.model.users import ADMINS, EVERYONE, INTRANET, Actor
from xunmi.services.source_addresses import ParsedAddress
from xunmi.services.source_options import (
    SourceChanges,
    check_audience,
    check_key,
    check_name,
    chosen_options,
    chosen_secrets,
    chosen_weight,
)
from xunmi.services.typed_paths import rules_meant
from xunmi.sources.folder import read_root
from xunmi.sources.folder.permissions import has_windows_permissions
from xunmi.sources.plugin import DATABASES

PASSWORD_VARIABLE = "XUNMI_PASSWORD"
MAX_FORMER_NAMES = 10


class Draft(NamedTuple):
    """A source as it would be saved."""

    source: Source
    secrets: Secrets


def find(catalog: Catalog, typed: ParsedAddress, name: str | None) -> Source | None:
    """The source with that name, or else with that address and login. One database may have many names."""
    sources = catalog.sources.all()
    fitting = [source for source in sources if source.name == name]
    if not (name and typed.kind == Kind.RECORDS):
        fitting += sorted(filter(typed.leads_to, sources), key=lambda source: source.name != typed.name)
    if typed.seeds:  # An edited seed list may start with another of its addresses.
        fitting += [source for source in sources if typed.address in source.options.seeds]
    return next(iter(fitting), None)


def register(catalog: Catalog, typed: ParsedAddress, choices: SourceChanges, actor: Actor) -> Source:
    """A new source, or one in place of that with the same name, or a change to that at the same address."""
    with catalog.database.transaction():
        old, (source, secrets) = draft_at(catalog, typed, choices)
        if old and typed.leads_to(old):
            new_login = secrets != stored_secrets(catalog, old) or bool(choices.get("retry_login"))
            source = revised(old, source, new_login=new_login)
        elif old:
            delete_entries(catalog, old)
            source = replace(source, revision=old.revision + 1, status=Status(), state=CrawlState())
        return store(catalog, actor, old, Draft(source, secrets))


def draft_at(catalog: Catalog, typed: ParsedAddress, choices: SourceChanges) -> tuple[Source | None, Draft]:
    """The source that `register` would change, and what it would save."""
    check_choices(choices)
    old = find(catalog, typed, choices.get("name"))
    if old:
        _check_change(catalog, old, typed)
    # Secrets stay with the address and the login that they were given for.
    same = old if old and typed.leads_to(old) else None
    source = old or Source(0, _free_name(catalog, typed), typed.kind, typed.address)
    if not same:
        options = source.options if source.kind == typed.kind else Options()
        source = replace(source, kind=typed.kind, address=typed.address, user=typed.user, options=options)
        if typed.kind == Kind.SFTP:
            source = replace(source, options=replace(options, pin=known_host_key(catalog, source)))
    before = Draft(source, stored_secrets(catalog, same))
    source, secrets = drafted(catalog, before, typed, choices, os.environ.get(PASSWORD_VARIABLE))
    # Choosing the audience says who may see what the root's readers of today can read.
    if not same or choices.get("audience"):
        source = replace(source, root=root_of(source))
    if same:
        audience = ADMINS if source.needs_login and not same.needs_login else same.audience
    else:
        audience = audience_elsewhere(source, old)
    return old, Draft(replace(source, audience=check_audience(choices.get("audience") or audience)), secrets)


def drafted(
    catalog: Catalog, before: Draft, typed: ParsedAddress, choices: SourceChanges, spare_password: str | None
) -> Draft:
    """With every choice but the audience."""
    source = before.source
    _check_texts(typed.address, typed.user, typed.password)
    if typed.seeds:
        choices = {**choices, "seeds": typed.seeds}
    secrets = chosen_secrets(before.secrets, choices)
    given = (choices.get("password"), typed.password, spare_password, secrets.password)
    password = next((each for each in given if each is not None), None) if source.user else None
    if source.user and password is None and not secrets.key:
        raise UsageError(
            msg('{address} needs a password for "{user}".', address=source.address, user=source.user),
            Advice("give_password"),
        )
    check_key(secrets := replace(secrets, password=password), source.kind)
    source = replace(
        source,
        name=check_name(choices.get("name") or source.name),
        weight=chosen_weight(source.weight, choices.get("weight")),
        options=chosen_options(
            source.options, {**choices, "include": None, "exclude": None}, secrets, source.kind
        ),
    )
    # What a rule means depends on the other options.
    rules: SourceChanges = {}
    if (lines := choices.get("include")) is not None:
        rules["include"] = rules_meant(catalog, source, lines, source.options.include)
    if (lines := choices.get("exclude")) is not None:
        rules["exclude"] = rules_meant(catalog, source, lines, source.options.exclude)
    source = replace(source, options=chosen_options(source.options, rules, secrets, source.kind))
    if not source.options.query and source.address.partition(":")[0].partition("+")[0] in DATABASES:
        raise UsageError(msg('A database needs a query, such as: --query "SELECT id, title, body FROM news"'))
    return Draft(source, secrets)


def store(catalog: Catalog, actor: Actor, old: Source | None, draft: Draft) -> Source:
    """Call this in a transaction."""
    source, secrets = draft
    if old and old.name != source.name:
        source = replace(source, former_names=(*old.former_names[1 - MAX_FORMER_NAMES :], old.name))
    if not old or secrets != stored_secrets(catalog, old) or replace(source, audience=old.audience) != old:
        now = _described(source)
        before = f"{_described(old)} → " if old and _described(old) != now else ""
        catalog.audit.note(actor, "source", f"{before}{now}: {source.audience}")
    note_audience(catalog, actor, old, source)
    saved = catalog.sources.save(source, secrets)
    catalog.nesting.refresh()
    return saved


def _described(source: Source) -> str:
    return f"{source.name} ({source.address})"


def delete_entries(catalog: Catalog, source: Source) -> None:
    with edit(catalog, source) as changes:
        for page in catalog.entries.pages(source.id):
            changes.delete([entry.id for entry in page])


def known_host_key(catalog: Catalog, source: Source) -> str | None:
    """What another source has pinned for the same SFTP server."""
    on_it = (each for each in catalog.sources.all() if origin_of(each.address) == origin_of(source.address))
    return next((each.options.pin for each in on_it if each.options.pin), None)


def _check_change(catalog: Catalog, old: Source, typed: ParsedAddress) -> None:
    if old.kind == Kind.IMPORT:
        raise UsageError(
            msg('"{name}" holds imported entries. Choose another name, or remove it first.', name=old.name)
        )
    if not typed.leads_to(old) and typed.kind != Kind.RECORDS and (other := find(catalog, typed, None)):
        raise UsageError(
            msg(
                '{address} is the source "{name}" already, and "{old_name}" is another.',
                address=typed.address,
                name=other.name,
                old_name=old.name,
            )
        )


def audience_elsewhere(source: Source, old: Source | None) -> str:
    """For a place that no audience has been chosen for."""
    if why_closed(source):
        return ADMINS
    # Another place is not opened to the Internet just because it takes an open source's name.
    return old.audience if old and old.audience != EVERYONE else INTRANET


def taken_by(other: Source) -> UsageError:
    return UsageError(msg('The source "{name}" has that name or that address already.', name=other.name))


def refuse_user_for_folder(typed: ParsedAddress, choices: SourceChanges) -> None:
    if choices.get("user") and typed.kind == Kind.FOLDER:
        raise UsageError(msg("A folder is read as the account that Xunmi runs as, and takes no user name."))


def refuse_opening(old: Source | None, audience: str | None) -> None:
    was_open = old and EVERYONE in old.audience.split(",")
    if audience and EVERYONE in check_audience(audience).split(",") and not was_open:
        raise UsageError(msg("Opening a source to everyone is a step of its own, on the source's page."))


def note_audience(catalog: Catalog, actor: Actor, old: Source | None, source: Source) -> None:
    """Each change of who sees a source is an event of its own, as is a new source for everyone."""
    if old and old.audience != source.audience:
        catalog.audit.note(actor, "audience", f"{source.name}: {old.audience} → {source.audience}")
    elif not old and source.audience == EVERYONE:
        catalog.audit.note(actor, "audience", f"{source.name}: {source.audience}")


def root_of(source: Source) -> Root:
    """As it is now. While it cannot be looked at, as it was."""
    try:
        return read_root(source.folder) if source.kind == Kind.FOLDER else Root(pending=True)
    except OSError:
        return source.root


def why_closed(source: Source) -> str | None:
    """Why a source is for administrators alone until its audience is chosen, as a predicate."""
    if source.needs_login:
        return msg("needs a password")
    if source.root.real_path and has_windows_permissions(source.root.real_path):
        return msg("has Windows permissions")
    if source.root.acl != OPEN_TO_ALL:
        return msg("is a folder that not everybody on this machine may read")
    return None


def has_been_closed(source: Source) -> bool:
    """Whether fewer may read a folder's root than when its audience was chosen."""
    return source.state.root.is_narrower(source.root)


def check_choices(choices: SourceChanges) -> None:
    if unknown := choices.keys() - SourceChanges.__annotations__.keys():
        raise TypeError(f"add() got an unexpected keyword argument {min(unknown)!r}")
    _check_texts(*choices.values())


def _check_texts(*values: object) -> None:
    for value in values:
        if isinstance(value, list | tuple):
            _check_texts(*value)
        elif isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
            raise UsageError(msg("The address or an option holds a NUL, or bytes that are not text."))


def revised(old: Source, source: Source, *, new_login: bool) -> Source:
    """A change to how the source is crawled makes it due, and stops a crawl that is under way."""
    harmless = {name: getattr(source.options, name) for name in ("every", "quiet_hours", "shown_as")}
    if not new_login and replace(old.options, **harmless) == source.options and old.root == source.root:
        return source
    return made_due(source, new_login=new_login)


def made_due(source: Source, *, new_login: bool = False) -> Source:
    """In a new revision, which is crawled at once unless its login is still the one that was refused."""
    still_refused = source.status.login_refused and not new_login
    status = source.status if still_refused else Status(held=source.status.held)
    return replace(source, revision=source.revision + 1, status=status)


def stored_secrets(catalog: Catalog, source: Source | None) -> Secrets:
    try:
        return catalog.sources.secrets(source) if source else Secrets()
    except SourceError:
        return Secrets()


def _free_name(catalog: Catalog, typed: ParsedAddress) -> str:
    if typed.kind == Kind.FOLDER:
        path = readable(typed.address) if typed.address.startswith("file:") else typed.address
        stem = os.path.basename(path)
    elif typed.kind == Kind.RECORDS:
        stem = typed.address.partition("?")[0].rstrip("/").rpartition("/")[2]
    elif typed.kind == Kind.SMB:
        stem = path_and_name(typed.address)[1]
    else:
        stem = host_of(typed.address)
    stem = re.sub(r'[/\\"\x00-\x1f]', "-", stem).strip()[:60] or "files"
    taken = {source.name for source in catalog.sources.all()}
    options = itertools.chain((stem, f"{stem}-{typed.kind}"), (f"{stem}-{n}" for n in itertools.count(2)))
    return next(name for name in options if name not in taken)
