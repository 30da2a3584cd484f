"""The admin pages: forms that work without JavaScript. Their functions run on threads, and may be slow."""

from starlette.requests import Request

from xunmi.model.source import Source
from xunmi.services import sources as source_service
from xunmi.web.middleware import context_of
from xunmi.web.parameters import page_number, parameters_of

ROWS_A_PAGE = 50


def source_of(request: Request) -> Source:
    """The one that the address names."""
    return source_service.named(context_of(request), parameters_of(request).get("name", ""))


def page_and_offset(request: Request, rows: int = ROWS_A_PAGE) -> tuple[int, int]:
    """The number of the page that was asked for, and of the rows before it."""
    page = page_number(parameters_of(request))
    return page, (page - 1) * rows
