"""An entry's stored text with all matches of a query, and its division into pages and parts."""

from bisect import bisect_left, bisect_right
from html import escape

from xunmi.model.previews import Matches, Position
from xunmi.model.results import Hit
from xunmi.search.highlighting import Highlighter
from xunmi.text.matchers import Span
from xunmi.text.snippets import marked

#: A preview shows a longer page in parts.
PART_LENGTH = 10_000


class StoredText:
    """Offsets are in `text`. Pages, parts and matches count from 1."""

    def __init__(self, hit: Hit, highlighter: Highlighter) -> None:
        self.hit, self.entry, self.text = hit, highlighter.entry, highlighter.text.original
        self._page_starts = self.entry.facts.page_starts or (0,)
        self.pages = len(self._page_starts)
        self.spans: list[Span] = []
        for start, end in sorted(highlighter.text_spans()):
            if self.spans and start <= self.spans[-1][1]:
                self.spans[-1] = self.spans[-1][0], max(end, self.spans[-1][1])
            else:
                self.spans.append((start, end))
        self._starts = [start for start, _ in self.spans]
        best = highlighter.snippet()[1]
        self._best = max(1, bisect_right(self._starts, best or 0)) if self.spans else None

    def html(self, stretch: Span | None = None, current: int | None = None) -> str:
        """By default all of it, at the snippet's match. The current match has the id `match`."""
        start, end = stretch or (0, len(self.text))
        current = current if stretch else self._best
        spans = self.spans_in((start, end))
        if current not in spans:
            return marked(self.text, list(spans.values()), start, end)
        first, last = spans[current]
        before, after = ([s for n, s in spans.items() if (n - current) * side > 0] for side in (-1, 1))
        mark = f'<span id="match"><mark>{escape(self.text[first:last], False)}</mark></span>'
        return marked(self.text, before, start, first) + mark + marked(self.text, after, last, end)

    def spans_in(self, stretch: Span) -> dict[int, Span]:
        """The matches by number, cut to the stretch."""
        start, end = stretch
        near = range(max(0, bisect_left(self._starts, start) - 1), bisect_left(self._starts, end))
        cut = {at + 1: (max(start, self.spans[at][0]), min(end, self.spans[at][1])) for at in near}
        return {number: span for number, span in cut.items() if span[0] < span[1]}

    def page(self, number: int) -> Span:
        """Empty for a page past the end of what was read."""
        start, end, *_ = *self._page_starts[number - 1 : number + 1], len(self.text), len(self.text)
        return min(start, len(self.text)), min(end, len(self.text))

    def parts(self, page: int) -> list[Span]:
        """At least one. They end with a line where they can."""
        (start, end), parts = self.page(page), []
        while end - start > PART_LENGTH:
            limit = start + PART_LENGTH
            ends = (self.text.rfind(sign, limit - PART_LENGTH // 4, limit) + 1 for sign in "\n。 ")
            parts.append((start, start := next(filter(None, ends), limit)))
        return [*parts, (start, end)]

    def resolve(self, wanted: Position) -> tuple[int, int, int | None]:
        """The page, the part and the match that are meant. The page may lie past the end."""
        match = min(wanted.match, len(self.spans)) if wanted.match and self.spans else self._best
        if match:
            offset = self._starts[match - 1]
            page = max(1, bisect_right(self._page_starts, offset))
            if wanted.match or (wanted.page in (None, page) and not wanted.part):
                return page, max(1, sum(start <= offset for start, _ in self.parts(page))), match
        return wanted.page or 1, wanted.part or 1, None

    def matches(self, stretch: Span, wanted: int | None) -> Matches:
        """The current one is `wanted` if that begins in the stretch, and else the first that does."""
        total = len(self.spans)
        before, through = (bisect_left(self._starts, offset) for offset in stretch)
        here = range(before + 1, through + 1)
        current = wanted if wanted in here else next(iter(here), None)
        if total <= bool(current):
            return Matches(total, current, None, None)
        last, following = (current - 1, current + 1) if current else (before, before + 1)
        return Matches(total, current, (last - 1) % total + 1, (following - 1) % total + 1)
