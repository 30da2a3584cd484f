"""Agents on file servers: their tokens, and the changes that they report."""

import time

from xunmi.catalog.change_events import CHANGE_EVENTS
from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model.agent import Changes
from xunmi.model.source import TREES, Source
from xunmi.services import Context, admin_only


@admin_only
def issue_token(context: Context, source: Source) -> str:
    """The one before it stops working."""
    if source.kind not in TREES:
        raise UsageError(
            msg('"{name}" is not an FTP server or a folder, so no agent can watch it.', name=source.name)
        )
    context.audit("token", source.name)
    return context.catalog.agents.issue_token(source.id)


def source_of_token(context: Context, token: str) -> Source | None:
    id = context.catalog.agents.source_of(token)
    return context.catalog.sources.get(id) if id else None


def report_changes(context: Context, source: Source, changes: Changes) -> None:
    """`source` is the one that the agent's token is good for."""
    with context.catalog.database.transaction(CHANGE_EVENTS):
        context.catalog.change_events.put(source.id, [None] if changes.everything else changes.folders)
        context.catalog.agents.note(source.id, time.time(), changes.problem)
