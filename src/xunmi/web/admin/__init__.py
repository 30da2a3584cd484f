"""The admin pages: forms that work without JavaScript. Their functions run on threads, and may be slow."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from starlette.requests import Request

from xunmi.model.source import Source
from xunmi.services import sources as source_service
from xunmi.web.parameters import context_of, page_number, parameters_of

ROWS_A_PAGE = 50


def source_of(request: Request) -> Source:
    """The one that the address names."""
    return source_service.named(context_of(request), parameters_of(request).get("name", ""))


def configuration_of(source: Source) -> tuple[object, ...]:
    """What a form about the source goes stale with."""
    return source.id, source.name, source.address, source.user, source.audience, source.weight, source.options


class Page(Struct, frozen=True):
    """One page of a long list. `pager` in `admin/parts.html` links to its neighbours."""

    rows: Sequence[object]
    number: int
    more: bool


def page_of(request: Request, fetch: Callable[[int, int], Sequence[object]], size: int = ROWS_A_PAGE) -> Page:
    """The one that was asked for. `fetch` takes an offset and a limit."""
    number = page_number(parameters_of(request))
    rows = fetch((number - 1) * size, size + 1)
    return Page(rows[:size], number, len(rows) > size)
