"""What the form of a source needs: trying it before it is saved, and carrying its secrets meanwhile."""

from contextlib import nullcontext
from typing import TYPE_CHECKING

import msgspec

from xunmi.model.source import Source
from xunmi.services import Context, admin_only, editing
from xunmi.services.registration import (
    draft_at,
    find,
    refuse_opening,
    register,
    taken_by,
)
from xunmi.services.source_addresses import ParsedAddress, parse_source, with_user
from xunmi.services.source_options import SourceChanges

if TYPE_CHECKING:
    from xunmi.services.dry_run import DryRun


@admin_only
def read_address(context: Context, old: Source | None, address: str, user: str) -> ParsedAddress:
    """A login may be in the address or beside it. An address that is unchanged need not be there today."""
    if old and address in ("", old.address):
        return with_user(ParsedAddress.of(old), user or None)
    return parse_source(address, context.plugins, user=user)


@admin_only
def seal(context: Context, typed: ParsedAddress, secrets: dict[str, str]) -> str:
    """In a form that a page may carry from the test to the saving."""
    if not secrets:
        return ""
    plain = msgspec.json.encode([typed.address, typed.user, secrets]).decode()
    with context.catalog.database.transaction():
        return context.catalog.secret_store.seal(plain)


@admin_only
def unseal(context: Context, typed: ParsedAddress, sealed: str) -> dict[str, str]:
    """Secrets stay with the address and the login that they were given for."""
    plain = context.catalog.secret_store.unseal(sealed) if sealed else None
    kept = msgspec.json.decode(plain) if plain else None
    return kept[2] if isinstance(kept, list) and kept[:2] == [typed.address, typed.user] else {}


@admin_only
def try_out(context: Context, old: Source | None, typed: ParsedAddress, choices: SourceChanges) -> "DryRun":
    from xunmi.services.dry_run import dry_run

    _check(context, old, typed, choices)
    draft = editing.draft(context, old, choices) if old else draft_at(context.catalog, typed, choices)[1]
    return dry_run(context.components, draft)


@admin_only
def save(context: Context, old: Source | None, typed: ParsedAddress, choices: SourceChanges) -> Source:
    with nullcontext() if old else context.catalog.database.transaction():
        _check(context, old, typed, choices)
        if old:
            return editing.edit(context, old.name, choices)
        return register(context.catalog, typed, choices, context.actor)


def _check(context: Context, old: Source | None, typed: ParsedAddress, choices: SourceChanges) -> None:
    if not old and (other := find(context.catalog, typed, choices.get("name"))):
        raise taken_by(other)
    refuse_opening(old, choices.get("audience"))
