"""The other sites that may show the search box. Each is an origin, spelled as a browser sends it."""

import re
from collections.abc import Sequence

from xunmi.errors import NotFound, UsageError
from xunmi.messages import msg
from xunmi.model.urls import origin_of, resolve
from xunmi.model.users import EVERYONE
from xunmi.services import Context, admin_only

MAX_ORIGINS = 200
_ORIGIN = re.compile(r"https?://(?:[a-z0-9_.-]{1,253}|\[[0-9a-f:]+\])(?::\d+)?")


def is_allowed(context: Context, origin: str) -> bool:
    return bool(_ORIGIN.fullmatch(origin)) and context.catalog.origins.has(origin)


@admin_only
def listed(context: Context) -> list[str]:
    return context.catalog.origins.all()


@admin_only
def allow(context: Context, typed: Sequence[str]) -> list[str]:
    """All of them or none. Returns them as they are stored."""
    origins = list(dict.fromkeys(map(_origin, typed)))
    with context.catalog.database.transaction():
        known = context.catalog.origins.all()
        if len({*known, *origins}) > MAX_ORIGINS:
            raise UsageError(msg("At most {most} sites may show the search box.", most=MAX_ORIGINS))
        for origin in origins:
            if origin not in known:
                context.catalog.origins.add(origin)
                context.audit("allow-origin", origin)
    return origins


@admin_only
def remove(context: Context, typed: str) -> str:
    origin = _origin(typed)
    with context.catalog.database.transaction():
        if not context.catalog.origins.remove(origin):
            raise NotFound(msg("{origin} is not among the allowed sites.", origin=origin))
        context.audit("remove-origin", origin)
    return origin


@admin_only
def shows_nothing(context: Context) -> bool:
    return all(source.audience != EVERYONE for source in context.catalog.sources.all())


def _origin(typed: str) -> str:
    typed = typed.strip().encode(errors="replace").decode()
    url = (resolve(typed, typed) if "://" in typed and "@" not in typed else None) or ""
    if not _ORIGIN.fullmatch(origin := origin_of(url)):
        raise UsageError(
            msg(
                'Name one site with its scheme and without wildcards, as in {example}, not "{typed}".',
                example="https://www.example.edu",
                typed=typed[:80],
            )
        )
    if url != f"{origin}/":
        raise UsageError(
            msg("A site can only be allowed as a whole. Leave out the path: {origin}", origin=origin)
        )
    return origin
