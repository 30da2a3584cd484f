"""Adding a source, or changing the one that is meant."""

import itertools
import os
import re

from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.edits import edit
from xunmi.engine.addresses import ParsedAddress
from xunmi.engine.options import SourceChanges, check_audience, check_name, chosen_options, chosen_secrets
from xunmi.errors import SourceError, UsageError
from xunmi.model.permissions import OPEN_TO_ALL, is_narrower
from xunmi.model.source import CrawlState, Kind, Options, Root, Secrets, Source, Status
from xunmi.model.urls import host_of, readable
from xunmi.model.users import ADMINS, EVERYONE, INTRANET, Actor
from xunmi.plugins import Plugins
from xunmi.sources.folder import read_root
from xunmi.sources.folder.permissions import has_windows_permissions
from xunmi.sources.plugin import DATABASES

PASSWORD_VARIABLE = "XUNMI_PASSWORD"


def find(catalog: Catalog, typed: ParsedAddress, name: str | None) -> Source | None:
    """The source with that name, or else with that address and login. One database may have many names."""
    sources = catalog.sources.all()
    fitting = [source for source in sources if source.name == name]
    if not (name and typed.kind == Kind.RECORDS):
        fitting += sorted(
            (source for source in sources if (source.address, source.user) == (typed.address, typed.user)),
            key=lambda source: source.name != typed.name,
        )
    if typed.seeds:  # An edited seed list may start with another of its addresses.
        fitting += [source for source in sources if typed.address in source.options.seeds]
    return next(iter(fitting), None)


def register(catalog: Catalog, typed: ParsedAddress, choices: SourceChanges, actor: Actor) -> Source:
    if unknown := choices.keys() - SourceChanges.__annotations__.keys():
        raise TypeError(f"add() got an unexpected keyword argument {min(unknown)!r}")
    _check_texts(typed.address, typed.user, typed.password, *choices.values())
    if typed.seeds:
        choices = {**choices, "seeds": typed.seeds}
    with catalog.database.transaction():
        old = find(catalog, typed, choices.get("name"))
        if old and old.kind == Kind.IMPORT:
            raise UsageError(f'"{old.name}" holds imported entries. Choose another name, or remove it first.')
        # Secrets stay with the address and the login that they were given for.
        same = old if old and (old.address, old.user) == (typed.address, typed.user) else None
        if old and not same and typed.kind != Kind.RECORDS and (other := find(catalog, typed, None)):
            raise UsageError(
                f'{typed.address} is the source "{other.name}" already, and "{old.name}" is another.'
            )
        old_secrets = _stored_secrets(catalog, same)
        secrets = replace(
            chosen_secrets(old_secrets, choices), password=_password(typed, choices, old_secrets)
        )
        name = check_name(choices.get("name") or (old.name if old else _free_name(catalog, typed)))
        options = chosen_options(
            old.options if old and old.kind == typed.kind else Options(), choices, secrets, typed.kind
        )
        if not options.query and typed.address.partition(":")[0].partition("+")[0] in DATABASES:
            raise UsageError('A database needs a query, such as: --query "SELECT id, title, body FROM news"')
        source = old or Source(0, name, typed.kind, typed.address)
        source = replace(
            source, name=name, kind=typed.kind, address=typed.address, user=typed.user, options=options
        )
        # Choosing the audience says who may see what the root's readers of today can read.
        is_chosen = not same or bool(choices.get("audience"))
        source = replace(source, root=root_of(source) if is_chosen else source.root)
        newly_closed = (source.needs_login and not (same and same.needs_login)) or (
            not same and why_closed(source)
        )
        # Another place is not opened to the Internet just because it takes an open source's name.
        kept = old.audience if old and (same or old.audience != EVERYONE) else INTRANET
        audience = ADMINS if newly_closed else kept
        source = replace(source, audience=check_audience(choices.get("audience") or audience))
        if old:
            source = _revised(
                catalog, old, source, new_login=secrets != old_secrets or bool(choices.get("retry_login"))
            )
        if not old or secrets != old_secrets or replace(source, audience=old.audience) != old:
            catalog.audit.note(actor, "source", f"{source.name} ({source.address}): {source.audience}")
        note_audience(catalog, actor, old, source)
        saved = catalog.sources.save(source, secrets)
        catalog.nesting.refresh()
        return saved


def unregister(catalog: Catalog, plugins: Plugins, source: Source, actor: Actor) -> None:
    with catalog.database.transaction():
        catalog.sources.remove(source.id, one_by_one=plugins.has("xunmi_stores"))
        catalog.nesting.refresh()
        catalog.audit.note(actor, "remove-source", source.name)


def note_audience(catalog: Catalog, actor: Actor, old: Source | None, source: Source) -> None:
    """Each change of who sees a source is an event of its own, as is a new source for everyone."""
    if old and old.audience != source.audience:
        catalog.audit.note(actor, "audience", f"{source.name}: {old.audience} → {source.audience}")
    elif not old and source.audience == EVERYONE:
        catalog.audit.note(actor, "audience", f"{source.name}: {source.audience}")


def root_of(source: Source) -> Root:
    """As it is now. While it cannot be looked at, as it was."""
    try:
        return read_root(source.folder) if source.kind == Kind.FOLDER else Root()
    except OSError:
        return source.root


def why_closed(source: Source) -> str | None:
    """Why a source is for administrators alone until its audience is chosen, as a predicate."""
    if source.needs_login:
        return "needs a password"
    if source.root.real_path and has_windows_permissions(source.root.real_path):
        return "has Windows permissions, which are not read"
    return (
        None if source.root.acl == OPEN_TO_ALL else "is a folder that not everybody on this machine may read"
    )


def has_been_closed(source: Source) -> bool:
    """Whether fewer may read a folder's root than when its audience was chosen."""
    return is_narrower(source.state.root_acl, source.root.acl)


def _check_texts(*values: object) -> None:
    for value in values:
        if isinstance(value, list | tuple):
            _check_texts(*value)
        elif isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
            raise UsageError("The address or an option holds a NUL, or bytes that are not text.")


def _revised(catalog: Catalog, old: Source, source: Source, *, new_login: bool) -> Source:
    """A change to where or how the source is crawled makes it due, and stops a crawl that is under way."""
    if (old.address, old.user) != (source.address, source.user):
        with edit(catalog, old) as changes:
            for page in catalog.entries.pages(old.id):
                changes.delete([entry.id for entry in page])
        return replace(source, revision=old.revision + 1, status=Status(), state=CrawlState())
    timing = {"every": source.options.every, "quiet_hours": source.options.quiet_hours}
    if not new_login and replace(old.options, **timing) == source.options and old.root == source.root:
        return source
    still_refused = old.status.login_refused and not new_login
    status = old.status if still_refused else Status(held=old.status.held)
    return replace(source, revision=old.revision + 1, status=status)


def _stored_secrets(catalog: Catalog, source: Source | None) -> Secrets:
    try:
        return catalog.sources.secrets(source) if source else Secrets()
    except SourceError:
        return Secrets()


def _password(typed: ParsedAddress, choices: SourceChanges, old: Secrets) -> str | None:
    if typed.user is None:
        return None
    # The variable may be left over from another server, so it counts only where the address is spelled out.
    from_outside = None if typed.name and old.password is not None else os.environ.get(PASSWORD_VARIABLE)
    given = (choices.get("password"), typed.password, from_outside, old.password)
    password = next((each for each in given if each is not None), None)
    if password is None:
        raise UsageError(
            f'{typed.address} needs a password for "{typed.user}". Put it in {PASSWORD_VARIABLE}.'
        )
    return password


def _free_name(catalog: Catalog, typed: ParsedAddress) -> str:
    if typed.kind == Kind.FOLDER:
        stem = os.path.basename(
            readable(typed.address) if typed.address.startswith("file:") else typed.address
        )
    elif typed.kind == Kind.RECORDS:
        stem = typed.address.partition("?")[0].rstrip("/").rpartition("/")[2]
    else:
        stem = host_of(typed.address)
    stem = re.sub(r'[/\\"\x00-\x1f]', "-", stem).strip()[:60] or "files"
    taken = {source.name for source in catalog.sources.all()}
    options = itertools.chain((stem, f"{stem}-{typed.kind}"), (f"{stem}-{n}" for n in itertools.count(2)))
    return next(name for name in options if name not in taken)
