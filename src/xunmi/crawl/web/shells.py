"""Which pages go to the browser, and whether what comes back may replace what an entry holds.

A rendered page has no validators, since its data may change while its shell does not. Its `version` holds
the requests that failed when its text was taken. Some always do, such as one that asks who is signed in, so
only a further failure casts doubt on a new text.
"""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from xunmi.crawl.web.attachments import is_named_as_file
from xunmi.crawl.web.parsing import Page
from xunmi.model import reasons
from xunmi.model.entry import Entry, State
from xunmi.sources.web.messages import Rendering, Response

if TYPE_CHECKING:
    from xunmi.crawl.web.answers import Answer
    from xunmi.crawl.web.dispatch import Dispatch
    from xunmi.crawl.web.frontier import Frontier

# It has the three lines of validators, and fits no address.
_RENDERED = "rendered\n-\n"
_OUTAGE = "outage"


def was_rendered(version: str | None) -> bool:
    return version is not None and version.startswith(_RENDERED)


class Shells:
    def __init__(self, frontier: "Frontier", *, may_render: bool) -> None:
        self._frontier = frontier
        self._may_render = may_render
        self._waiting: dict[int, tuple[Response, Page]] = {}

    def settle(self, dispatch: "Dispatch", entry: Entry, answer: "Answer") -> "Answer | None":
        """The answer as it is to be applied, or None if the page has gone to the browser."""
        id, response, outcome = answer
        page = outcome if isinstance(outcome, Page) else None
        if id in self._waiting:
            return _after_rendering(entry, *self._waiting.pop(id), answer)
        if page and page.soft_error == reasons.SHELL:
            page = replace(page, soft_error=None)
            if not self._is_wanted(entry, response):
                return id, response, page
            self._waiting[id] = response, page
            dispatch.ask_to_render(entry, response)
            return None
        if outcome and "#" in entry.url and not (page and page.soft_error):
            # A page that is complete as it comes is the same at all of its routes.
            return id, Response(entry.url, 302, location=entry.url.partition("#")[0]), None
        return answer

    def _is_wanted(self, entry: Entry, response: Response) -> bool:
        is_page = (response.says_html or not response.media_type) and not (response.filename or response.via)
        is_in_scope = self._frontier.scope.takes_page(entry.url)
        return self._may_render and is_page and is_in_scope and not is_named_as_file(entry)


def _after_rendering(entry: Entry, fetched: Response, shell: Page, answer: "Answer") -> "Answer":
    id, response, page = answer
    has_text = entry.state in (State.READ, State.COPY) or (entry.searchable and was_rendered(entry.version))

    def unrendered(page: Page, cause: object) -> "Answer":
        page = replace(page, unrendered=reasons.NOT_RENDERED(cause=cause), keeps_old_text=has_text)
        return id, replace(fetched, validators=None), page

    if response.location:
        return answer
    if not (rendering := response.rendering) or not isinstance(page, Page):
        return unrendered(shell, response.problem or getattr(page, "reason", reasons.STAYS_EMPTY))
    is_shell = page.soft_error == reasons.SHELL
    if page.soft_error and not is_shell:
        return id, replace(response, validators=None), page
    page = replace(page, soft_error=None)
    if is_shell and page.content.id is None:
        return unrendered(page, rendering.failure or rendering.refusal or reasons.STAYS_EMPTY)
    if has_text and page.content.id != entry.content_id and _is_worse(rendering, entry.version):
        return unrendered(
            page, rendering.failure if rendering.is_outage else rendering.refusal or rendering.failure
        )
    if rendering.is_outage:
        page = replace(page, unrendered=reasons.PARTLY_RENDERED(cause=rendering.failure))
    elif rendering.refusal and (is_shell or rendering.lacks_data):
        page = replace(page, unrendered=reasons.PARTLY_RENDERED(cause=rendering.refusal))
    marks = [*sorted(rendering.failures), *[_OUTAGE] * rendering.is_outage]
    return id, replace(response, validators=_RENDERED + " ".join(marks)), page


def _is_worse(rendering: Rendering, version: str | None) -> bool:
    if not was_rendered(version):
        return rendering.is_outage
    known = set((version or "").split())
    # A text that was taken in an outage may be only an error message, and gives way once that is over.
    if _OUTAGE in known and not rendering.is_outage:
        return False
    return not rendering.failures <= known
