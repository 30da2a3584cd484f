"""Looking through one hit for the query's targets: what to mark, how each matched, and what is lacking."""

from collections.abc import Sequence
from itertools import pairwise, starmap

from xunmi.catalog.entries import EntryWithText
from xunmi.index.analysis import searched_path
from xunmi.model.content import TEXT_LIMIT, unpack_text
from xunmi.model.entry import Entry
from xunmi.search.targets import Target
from xunmi.text.folding import Folded, fold, fold_all
from xunmi.text.matchers import Matcher, Piece, Span, sounding_like
from xunmi.text.snippets import first_matches, marked, snippet

# Characters times targets that one page of hits may look through: about a quarter of a second at worst.
_EFFORT = 40_000_000
_MIN_CHARACTERS = 5000


class Highlighter:
    __slots__ = ("_in_text", "_in_title", "entry", "lacking", "partly_read", "text", "title", "via")

    def __init__(self, entry: Entry, title: Folded, text: Folded, partly_read: bool) -> None:
        self.entry = entry
        self.title = title
        self.text = text
        self.partly_read = partly_read
        self.lacking: list[Target] = []
        self.via: list[str] = []
        self._in_title: list[Span] = []
        self._in_text: list[tuple[Matcher, list[Span]]] = []

    def title_html(self) -> str:
        return marked(self.title.original, self._in_title)

    def snippet(self) -> tuple[str, int | None]:
        """As HTML, and where its match is. A page's navigation shows only if nothing else of it matches."""
        own_length = self.entry.details and self.entry.facts.own_length
        if not own_length or own_length >= len(self.text.original):
            return snippet(self.text, self._in_text)
        until = self.text.offset(own_length)
        own = [
            (matcher, inside)
            for matcher, spans in self._in_text
            if (inside := [s for s in spans if s[1] <= until])
        ]
        return (
            snippet(self.text, own, until)
            if own or self._in_title or not self._in_text
            else snippet(self.text, self._in_text)
        )

    def text_html(self) -> str:
        """The whole text, with every match marked."""
        text = self.text
        spans = [span for matcher, _ in self._in_text for span in matcher.scan(text.text, 0, len(text.text))]
        return marked(text.original, [text.span(*span) for span in spans])

    def marked_in_title(self) -> list[str]:
        return [self.title.original[start:end] for start, end in self._in_title]

    def marked_in_text(self) -> list[str]:
        spans = (self.text.span(*span) for _, spans in self._in_text for span in spans)
        return [self.text.original[start:end] for start, end in spans]

    def look_for(self, target: Target) -> None:
        if not self._has(target):
            self.lacking.append(target)
            characters = target.characters
            if characters[2:] and self._mark([Piece(a + b) for a, b in pairwise(characters)]):
                return
            if characters[1:]:
                self._mark(list(map(Piece, dict.fromkeys(characters))))

    def _has(self, target: Target) -> bool:
        if target.parts and all([self._has(part) for part in target.parts]):  # noqa: C419 (marks them all)
            return True
        if self._mark(target.direct, target.in_names):
            if target.synonyms:
                self._mark(target.synonyms)
            return True
        if target.plan is None:
            return self._how("link", target.direct and self._found(target.direct, self.entry.anchors))
        entry = self.entry
        is_run = bool(target.characters) and not target.parts
        may_be_in_path = not is_run or not (entry.url + entry.path + entry.name).isascii()
        return (
            (may_be_in_path and self._found(target.direct, searched_path(entry)))
            or (bool(entry.anchors) and self._how("link", self._found(target.direct, entry.anchors)))
            or self._stands_in(target)
        )

    def _stands_in(self, target: Target) -> bool:
        return bool(target.synonyms or target.sounds or target.similar or target.similar_in_names) and (
            self._how("synonym", self._mark(target.synonyms) or self._elsewhere(target.synonyms))
            or self._how("pinyin", target.sounds and self._sounds_like(target))
            or self._how("similar", self._mark(target.similar, target.similar_in_names))
            or self._how("similar", self._elsewhere(target.similar))
        )

    def _how(self, way: str, found: object) -> bool:
        if found and way not in self.via:
            self.via.append(way)
        return bool(found)

    def _mark(self, matchers: Sequence[Matcher], in_names: Sequence[Matcher] = ()) -> bool:
        found = False
        for matcher in matchers:
            if spans := first_matches(matcher, self.text.text):
                self._in_text.append((matcher, spans))
                found = True
            if type(matcher) is not Piece or matcher.text in self.title.text:
                found |= self._mark_title(matcher)
        if self.entry.title:
            return found or (bool(in_names) and self._found(in_names, self.entry.name))
        for matcher in in_names:
            found |= self._mark_title(matcher)
        return found

    def _mark_title(self, matcher: Matcher) -> bool:
        if spans := first_matches(matcher, title := self.title.text, len(title)):
            self._in_title += starmap(self.title.span, spans)
        return bool(spans)

    def _sounds_like(self, target: Target) -> bool:
        spans = sounding_like(target.sounds, self.title.original)
        self._in_title += spans
        return bool(spans or sounding_like(target.sounds, self.entry.name))

    def _elsewhere(self, matchers: Sequence[Matcher]) -> bool:
        return bool(matchers) and self._found(
            matchers, f"{searched_path(self.entry)}\n\n{self.entry.anchors}"
        )

    def _found(self, matchers: Sequence[Matcher], original: str) -> bool:
        text = fold(original) if matchers and original else ""
        return bool(text) and any(first_matches(matcher, text) for matcher in matchers)


def inspect(
    stored: Sequence[EntryWithText], targets: Sequence[Target], *, whole: bool = False
) -> list[Highlighter]:
    cost = sum(2 + 20 * bool(target.similar) for target in targets) or 1
    limit = TEXT_LIMIT if whole else max(_MIN_CHARACTERS, _EFFORT // (cost * (len(stored) or 1)))
    texts = [unpack_text(packed, limit + 1) for _, packed in stored]
    titles = [entry.title or entry.name or entry.url for entry, _ in stored]
    folded = fold_all(titles + texts, _sought(targets))
    inspections = []
    for (entry, _), title, text in zip(stored, folded, folded[len(stored) :], strict=False):
        inspection = Highlighter(entry, title, text, len(text.original) > limit)
        for target in targets:
            inspection.look_for(target)
        inspections.append(inspection)
    return inspections


def _sought(targets: Sequence[Target]) -> str | None:
    """All that the targets' needles spell; None where they also match other characters."""
    if any(target.similar or target.parts for target in targets):
        return None
    return "".join([matcher.text for target in targets for matcher in (*target.direct, *target.synonyms)])
