"""Changing a source: its options, its name, its login and its address.

A new address or login is tried before anything is saved. The source then keeps its entries, with their ids.
"""

from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.edits import edit as edit_entries
from xunmi.crawl.url_filter import UrlFilter
from xunmi.errors import UsageError
from xunmi.messages import Advice, msg, sentences
from xunmi.model.advice import on_page
from xunmi.model.moves import Move
from xunmi.model.permissions import Root
from xunmi.model.source import TREES, CrawlState, Kind, Secrets, Source
from xunmi.model.urls import origin_of
from xunmi.model.users import ADMINS
from xunmi.services import Context, admin_only
from xunmi.services.registration import (
    Draft,
    audience_elsewhere,
    check_choices,
    delete_entries,
    drafted,
    known_host_key,
    made_due,
    refuse_user_for_folder,
    revised,
    root_of,
    store,
    stored_secrets,
    taken_by,
    why_closed,
)
from xunmi.services.relocation import expected_move, recognised_move, relocate
from xunmi.services.source_addresses import ParsedAddress, parse_source, with_user
from xunmi.services.source_options import SourceChanges, check_audience, fitted_to

if TYPE_CHECKING:
    from xunmi.services.dry_run import Trial

SAVE_ANYWAY = Advice("save_anyway")
_WITH_PERMISSIONS = (Kind.FOLDER, Kind.SMB, Kind.SFTP)
_FOR_IMPORTS = ("name", "audience", "weight")


@admin_only
def edit(context: Context, name: str, choices: SourceChanges, spare_password: str | None = None) -> Source:
    """`spare_password` is used only where the source has none for its new address or user."""
    old = context.catalog.sources.named(name)
    typed = _target(context, old, choices)
    if typed.leads_to(old) or not _has_entries(context.catalog, old):
        return _save(context, name, typed, choices, spare_password)
    trial, move = _try(context, old, typed, choices, spare_password)
    if not move and not choices.get("force"):
        raise _refusal(typed, trial)
    return _save(context, name, typed, choices, spare_password, trial, move)


@admin_only
def move_if_same(
    context: Context, old: Source, typed: ParsedAddress, choices: SourceChanges, spare_password: str | None
) -> Source | None:
    """For `add` with a known name and another address. None if that turns out to be another place.

    While the address cannot be read, the entries stay: it may hold a typo.
    """
    if (
        typed.seeds
        or old.kind == Kind.RECORDS
        or not (_can_move(old, typed) and _has_entries(context.catalog, old))
    ):
        return None
    choices = {**choices, "cookie": choices.get("cookie") or "", "headers": choices.get("headers") or ()}
    trial, move = _try(context, old, typed, choices, spare_password)
    if not move and (choices.get("audience") or not trial.problem):
        return None
    return _save(context, old.name, typed, choices, spare_password, trial, move)


@admin_only
def draft(context: Context, old: Source, choices: SourceChanges) -> Draft:
    """The source as `edit` would save it."""
    return _draft(context.catalog, old, _target(context, old, choices), choices, None, None)


def _has_entries(catalog: Catalog, source: Source) -> bool:
    return bool(catalog.entries.count_searchable_between(source.id, 0, catalog.entries.last_id(), 1))


def _target(context: Context, old: Source, choices: SourceChanges) -> ParsedAddress:
    """The user stays, unless one is given, "" takes it away, or the new place is a folder."""
    check_choices(choices)
    if old.kind == Kind.IMPORT:
        if any(value not in (None, False) for key, value in choices.items() if key not in _FOR_IMPORTS):
            raise UsageError(msg("Imported entries have only a name, an audience and a weight to change."))
        return ParsedAddress.of(old)
    address, user = choices.get("address") or "", choices.get("user")
    login = old.user if user is None else user or None
    if address.strip():
        typed = parse_source(address, context.plugins, user=login)
    else:
        typed = with_user(ParsedAddress.of(old), login)
    refuse_user_for_folder(typed, choices)
    if not _can_move(old, typed):
        raise UsageError(
            msg("{address} is another kind of source. Add it as a source of its own.", address=typed.address)
        )
    return typed


def _can_move(old: Source, typed: ParsedAddress) -> bool:
    return old.kind == typed.kind or (old.kind in TREES and typed.kind in TREES)


def _try(
    context: Context, old: Source, typed: ParsedAddress, choices: SourceChanges, spare_password: str | None
) -> tuple["Trial", Move | None]:
    """What is at the new place, and how its addresses follow from the old ones if it is the same."""
    from xunmi.services.dry_run import run_trial

    source, secrets = _draft(context.catalog, old, typed, choices, spare_password, None)
    if source.kind == Kind.WEB:  # Its pages would have to be fetched, unlike the files of a tree.
        source = replace(source, options=replace(source.options, depth=0, seeds=()))
    trial = run_trial(context.components, Draft(source, secrets))
    if trial.problem:
        return trial, None
    if typed.address == old.address:
        return trial, Move()
    return trial, recognised_move(context.catalog, old, source, trial.entries)


def _refusal(typed: ParsedAddress, trial: "Trial") -> UsageError:
    unlike = msg("{address} does not seem to hold what this source had.", address=typed.address)
    fingerprint = on_page(trial.advice)[0] if trial.advice and "pin" in trial.advice.arguments else ""
    said = sentences(trial.problem or unlike, fingerprint, msg("Nothing was changed."))
    return UsageError(said, SAVE_ANYWAY)


def _draft(
    catalog: Catalog,
    old: Source,
    typed: ParsedAddress,
    choices: SourceChanges,
    spare_password: str | None,
    move: Move | None,
) -> Draft:
    """`move` is given once the new place is known to be the same as the old."""
    for other in catalog.sources.all():
        is_taken = typed.leads_to(other) and typed.kind not in (Kind.RECORDS, Kind.IMPORT)
        if other.id != old.id and (is_taken or other.name == choices.get("name")):
            raise taken_by(other)
    source, secrets = old, stored_secrets(catalog, old)
    if not typed.leads_to(old):
        source = replace(old, kind=typed.kind, address=typed.address, user=typed.user)
        source, choices = _carried_over(catalog, old, source, choices, move)
        secrets = _secrets_that_stay(old, source, secrets, choices)
    if secrets.password is not None:
        spare_password = None
    source, secrets = drafted(catalog, Draft(source, secrets), typed, choices, spare_password)
    _check_filter(old, source)
    if audience := choices.get("audience"):
        return Draft(replace(source, audience=check_audience(audience), root=root_of(source)), secrets)
    is_same_place = typed.leads_to(old) or typed.address == old.address
    return Draft(_with_safe_audience(old, source, is_same=is_same_place or bool(move)), secrets)


def _carried_over(
    catalog: Catalog, old: Source, source: Source, choices: SourceChanges, move: Move | None
) -> tuple[Source, SourceChanges]:
    """Rules and seeds follow the move, also where a form has sent them back as they were."""
    move = move or expected_move(catalog, old, source)
    options = fitted_to(source.kind, old.options)
    if old.kind != source.kind or (source.kind == Kind.SFTP and not _is_same_server(old, source)):
        options = replace(options, pin=known_host_key(catalog, source) if source.kind == Kind.SFTP else None)
    options = replace(
        options,
        include=tuple(map(move.rule, options.include)),
        exclude=tuple(map(move.rule, options.exclude)),
        seeds=tuple(map(move.url, options.seeds)),
    )
    changed: dict[str, object] = {}
    for key, value in choices.items():
        before = getattr(old.options, key, None)
        if key in ("include", "exclude", "seeds") and isinstance(value, list):
            follow = move.url if key == "seeds" else move.rule
            changed[key] = [follow(line) if line in (before or ()) else line for line in value]
        elif value != before:
            changed[key] = value
    return replace(source, options=options), cast(SourceChanges, changed)


def _is_same_server(old: Source, new: Source) -> bool:
    """The same host and port, with no less protection on the way."""
    before, now = origin_of(old.address), origin_of(new.address)
    return now in (before, before.replace("://", "s://"))


def _secrets_that_stay(old: Source, new: Source, secrets: Secrets, choices: SourceChanges) -> Secrets:
    """Nothing that is stored goes to another server, and no password is tried for another user."""
    if _is_same_server(old, new):
        return secrets if old.user == new.user else Secrets(headers=secrets.headers, proxy=secrets.proxy)
    for name in old.options.headers:
        if choices.get("cookie" if name == "Cookie" else "headers") is None:
            problem = msg("The stored {name} header is not sent to another server.", name=name)
            raise UsageError(problem, Advice("give_headers"))
    return Secrets(proxy=secrets.proxy)


def _check_filter(old: Source, new: Source) -> None:
    """Rules that name the old host would drop every page."""
    if new.options.url_filter and old.address != new.address:
        before, now = UrlFilter(old.options.url_filter), UrlFilter(new.options.url_filter)
        if now.refusal(new.address) and not before.refusal(old.address):
            problem = msg("The rules of --url-filter refuse {address}. Change them too.", address=new.address)
            raise UsageError(problem)


def _with_safe_audience(old: Source, source: Source, *, is_same: bool) -> Source:
    """Where the audience might see more than it was chosen for, only administrators do until it is chosen."""
    if not is_same:
        source = replace(source, root=root_of(source))
        return replace(source, audience=audience_elsewhere(source, old))
    closes = source.needs_login and (not old.needs_login or source.user not in (None, old.user))
    if old.kind != source.kind:
        source = replace(source, root=root_of(source))
        closes = bool(why_closed(source)) or (
            old.kind in _WITH_PERMISSIONS and source.kind not in _WITH_PERMISSIONS
        )
    elif old.address != source.address:
        source = replace(source, root=replace(old.root, real_path=root_of(source).real_path))
    return replace(source, audience=ADMINS) if closes else source


def _save(
    context: Context,
    name: str,
    typed: ParsedAddress,
    choices: SourceChanges,
    spare_password: str | None,
    trial: "Trial | None" = None,
    move: Move | None = None,
) -> Source:
    catalog = context.catalog
    with catalog.database.transaction():
        old = catalog.sources.named(name)
        if typed.name and typed.address != old.address:
            raise UsageError(msg('The source "{name}" was changed or removed meanwhile.', name=name))
        source, secrets = _draft(catalog, old, typed, choices, spare_password, move)
        new_login = secrets != stored_secrets(catalog, old) or bool(choices.get("retry_login"))
        if typed.leads_to(old):
            source = revised(old, source, new_login=new_login)
            return store(catalog, context.actor, old, Draft(source, secrets))
        if trial and not source.options.pin:
            source = replace(source, options=replace(source.options, pin=trial.pin))
        move = move or expected_move(catalog, old, source)
        source = made_due(source, new_login=new_login or old.user != source.user)
        source = replace(source, status=replace(source.status, held=0), state=_state_after(old, source, move))
        catalog.nesting.keep_through_move(old, move.prefixes)
        saved = store(catalog, context.actor, old, Draft(source, secrets))
        if move.prefixes and old.address != saved.address:
            relocate(catalog, saved, move)
        if old.user not in (None, saved.user):
            _withdraw_what_the_login_saw(catalog, saved)
        return saved


def _state_after(old: Source, new: Source, move: Move) -> CrawlState:
    state = old.state
    following = {name: getattr(old.options, name) for name in ("include", "exclude", "seeds", "url_filter")}
    is_as_before = old.user == new.user and replace(new.options, **following) == old.options
    only_moved = is_as_before and old.revision in (state.revision, state.moved)
    return replace(
        state,
        moved=new.revision if only_moved else None,
        roots=tuple(url for url in dict.fromkeys(map(move.url, state.roots)) if url != new.address),
        renamed=tuple((move.url(before), move.url(now)) for before, now in state.renamed),
        names=b"" if move.to_utf8 else state.names,
        root=state.root if old.kind == new.kind else Root(),
        emptied=(),
    )


def _withdraw_what_the_login_saw(catalog: Catalog, source: Source) -> None:
    """A file is for administrators until it has been listed again. A page or a row is read again."""
    if start := source.kind in TREES and catalog.browsing.start_folder(source.id):
        with edit_entries(catalog, source) as changes:
            changes.restrict_under(start)
    elif source.user is None:
        delete_entries(catalog, source)
