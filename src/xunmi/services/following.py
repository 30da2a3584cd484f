"""Following a query, and seeing what is new for it. All of it is the actor's own, with their present rights.

Nothing here is audited: what a user looks for is their own business.
"""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from xunmi.errors import Forbidden, NotFound, UsageError
from xunmi.messages import msg
from xunmi.model.follows import Follow, FollowSummary, NewHits, SavedQuery, Seen
from xunmi.model.units import show_moment
from xunmi.model.users import INTRANET
from xunmi.search.request import MAX_HITS, MAX_RESULT_WINDOW
from xunmi.services import Context

if TYPE_CHECKING:
    from xunmi.search.following import Findings

MAX_FOLLOWS = 30
_MAX_FILTER_LENGTH = 4096
_INCOMPLETE = msg("Part of the index did not answer in time or is being rebuilt. Try again in a moment.")


def followed_as(context: Context, search: SavedQuery) -> int | None:
    """The id under which the actor follows just this, if they do."""
    search = _tidy(search)
    return next((each.id for each in _follows(context) if each.search == search), None)


def follow(context: Context, search: SavedQuery) -> int:
    """What it finds now is not new. Returns its id."""
    from xunmi.search.following import documents_of

    if not (search := _tidy(search)).query:
        raise UsageError(msg("Give the query to follow."))
    findings = _complete(_findings(context, search))
    source_id = context.scope().ids.get(search.source, 0)
    with context.catalog.database.transaction():
        if not followed_as(context, search):
            if len(_follows(context)) >= MAX_FOLLOWS:
                raise UsageError(
                    msg("You can follow at most {most} queries. Stop following one first.", most=MAX_FOLLOWS)
                )
            context.catalog.follows.add(_user_id(context), search, source_id, documents_of(findings.matches))
        return followed_as(context, search) or 0


def unfollow(context: Context, id: int) -> None:
    context.catalog.follows.remove(_own(context, id).id)


def listed(context: Context) -> list[FollowSummary]:
    """Each with the number of its new hits. This is no visit."""
    summaries = []
    for each in _follows(context):
        summary = FollowSummary(each.id, each.search, show_moment(each.visited), 0)
        try:
            new = _complete(_findings(context, each.search)).beyond(context.catalog.follows.seen(each.id))
            summaries.append(replace(summary, new=len(new)))
        except UsageError as error:
            summaries.append(replace(summary, problem=error.message))
    return summaries


def visit(context: Context, id: int) -> None:
    """What is new now stops counting as new, and is what `new_hits` lists as `visited` until the next."""
    from xunmi.search.following import documents_of

    follows = context.catalog.follows
    findings, before = _complete(_findings(context, _own(context, id).search)), follows.seen(id)
    seen = documents_of(findings.matches)
    # From outside a user finds less, and the rest must not look new when they are back inside.
    if INTRANET not in context.actor.viewer.audiences and len(before.ids) <= MAX_RESULT_WINDOW:
        seen = Seen(seen.ids | before.ids, seen.identities | before.identities)
    follows.note_visit(id, seen, documents_of(findings.beyond(before)))


def new_hits(context: Context, id: int, offset: int, limit: int, *, visited: bool = False) -> NewHits:
    """Those since the last visit or, if `visited`, those that were new at that visit. The latest first."""
    if offset < 0 or not 0 <= limit <= MAX_HITS:
        raise UsageError(msg("limit goes from 0 to {most}, not to {limit}.", most=MAX_HITS, limit=limit))
    follows, own = context.catalog.follows, _own(context, id)
    findings = _complete(_findings(context, own.search))
    new = findings.among(follows.fresh(id)) if visited else findings.beyond(follows.seen(id))
    since = show_moment(own.since if visited else own.visited)
    return NewHits(id, own.search, since, len(new), findings.hits(new[offset : offset + limit]))


def _user_id(context: Context) -> int:
    if not (user := context.catalog.accounts.named(context.actor.name)):
        raise Forbidden(msg("Only a user who has signed in can follow a query."))
    return user.id


def _follows(context: Context) -> list[Follow]:
    """A source that is a filter has the name that it has now."""
    follows = context.catalog.follows.of(_user_id(context))
    names = context.scope().names if any(each.source_id for each in follows) else {}
    return [
        replace(each, search=replace(each.search, source=names.get(each.source_id, each.search.source)))
        for each in follows
    ]


def _own(context: Context, id: int) -> Follow:
    if not (found := next((each for each in _follows(context) if each.id == id), None)):
        raise NotFound(msg("There is no such followed query."))
    return found


def _tidy(search: SavedQuery) -> SavedQuery:
    """A command line can hand over bytes that are no characters."""
    query, source, folder, type = (
        text.encode(errors="replace").decode().replace("\0", "")[:_MAX_FILTER_LENGTH]
        for text in (search.query.strip(), search.source, search.folder, search.type)
    )
    return replace(search, query=query, source=source, folder=folder, type=type)


def _findings(context: Context, search: SavedQuery) -> "Findings":
    from xunmi.search.following import Findings  # It loads numpy.

    return Findings(context.components.searcher, context.catalog.follows, search, context.actor.viewer)


def _complete(findings: "Findings") -> "Findings":
    """What a partial answer lacks would look new the next time."""
    if findings.incomplete:
        raise UsageError(_INCOMPLETE)
    return findings
