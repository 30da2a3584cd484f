"""Looking through one hit for the query's targets: what to mark, how each matched, and what is lacking."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap

from xunmi.catalog.entries import EntryWithText
from xunmi.index.analysis import has_two_headings, searched_path
from xunmi.model.content import TEXT_LIMIT, unpack_text
from xunmi.model.entry import Entry
from xunmi.model.filetypes import PICTURE_TYPES
from xunmi.search.scope import Scope
from xunmi.search.targets import Target, Way
from xunmi.text.folding import Folded, fold, fold_all
from xunmi.text.matchers import Matcher, Piece, Span, sounding_like
from xunmi.text.pinyin import Syllables
from xunmi.text.snippets import first_matches, marked, snippet, snippet_width, unwrapped

# Characters times targets that one page of hits may look through: about a quarter of a second at worst.
_EFFORT = 40_000_000
_MIN_CHARACTERS = 5000
_PASSAGE_LENGTH = 200
_STEP = re.compile("[^/]+")
# These store lines, not paragraphs. In other files somebody has typed each line break.
_WRAPPED_TYPES = frozenset({"pdf", "ofd", *PICTURE_TYPES})


class Line:
    """A title, a name or a path, with what is marked in it."""

    __slots__ = ("folded", "spans")

    def __init__(self, folded: Folded) -> None:
        self.folded = folded
        self.spans: list[Span] = []

    def mark(self, matcher: Matcher) -> bool:
        spans = first_matches(matcher, self.folded.text, len(self.folded.text))
        self.spans += starmap(self.folded.span, spans)
        return bool(spans)

    def mark_sounds(self, sounds: tuple[Syllables, ...]) -> bool:
        self.spans += (spans := sounding_like(sounds, self.folded.original))
        return bool(spans)

    def html(self) -> str:
        return marked(self.folded.original, self.spans)


class Highlighter:
    __slots__ = (
        "_folded",
        "_in_text",
        "_passage",
        "_path",
        "entry",
        "headings",
        "lacking",
        "partly_read",
        "text",
        "via",
    )

    def __init__(self, entry: Entry, title: Folded, text: Folded, partly_read: bool) -> None:
        self.entry = entry
        self.headings = (
            [Line(title), *map(Line, fold_all([entry.name]))] if has_two_headings(entry) else [Line(title)]
        )
        """Its title, and then its name if it is a file that has both."""
        self.text = text
        self.partly_read = partly_read
        self.lacking: list[Target] = []
        self.via: list[str] = []
        self._in_text: list[tuple[Matcher, list[Span]]] = []
        self._folded: str | None = None
        self._path: Line | None = None
        self._passage: Span | None = None

    @property
    def title(self) -> Folded:
        return self.headings[0].folded

    def folded_texts(self) -> Iterator[str]:
        """All places where a word may have matched. The later ones are folded only if they are asked for."""
        yield self.text.text
        for line in self.headings:
            yield line.folded.text
        yield self._folded_path()
        yield fold(self.entry.anchors)

    def path_html(self) -> str | None:
        """Only where a word matched in the path alone. No mark reaches over a slash."""
        if not self._path or not self._path.spans:
            return None
        path = self.entry.path
        steps = [match.span() for span in self._path.spans for match in _STEP.finditer(path, *span)]
        return marked(path, steps)

    def show_passage(self, start: int, end: int, *, whole: bool) -> None:
        """It is close in meaning, and becomes the snippet. It is empty where that was a name.

        Unless `whole`, it is cut to the length of any other snippet.
        """
        if not whole:
            end = min(end, start + snippet_width(self.text.original[start:end]))
        self._how("meaning", True)
        self._passage = (start, end) if start < end <= len(self.text.original) else None

    def snippet(self) -> tuple[str, int | None]:
        """As HTML, and where its match is. A page's navigation shows only if nothing else of it matches."""
        if self._passage:
            (start, end), whole = self._passage, self.text.original
            spans = [(first, last) for first, last in self.text_spans() if start <= first and last <= end]
            html = " ".join(self._unwrapped(marked(whole, spans, start, end)).split())
            return "…" * bool(whole[:start].strip()) + html + "…" * (end < len(whole.rstrip())), start
        own_length = self.entry.details and self.entry.facts.own_length
        if not own_length or own_length >= len(self.text.original):
            html, match = snippet(self.text, self._in_text)
            html = self._unwrapped(html)
            return html, match if match is None or not self.entry.details else self._on_best_page(match)
        until = self.text.offset(own_length)
        own = [
            (matcher, inside)
            for matcher, spans in self._in_text
            if (inside := [s for s in spans if s[1] <= until])
        ]
        return (
            snippet(self.text, own, until)
            if own or self.marked_in_headings() or not self._in_text
            else snippet(self.text, self._in_text)
        )

    def _unwrapped(self, html: str) -> str:
        return unwrapped(html) if "\n" in html and self.entry.type in _WRAPPED_TYPES else html

    def _on_best_page(self, match: int) -> int:
        """A passage may run over short pages, such as slides. Its place is on the one with most targets."""
        starts, reach = self.entry.facts.page_starts, match + _PASSAGE_LENGTH
        if (page := bisect_right(starts, match)) == bisect_right(starts, reach):
            return match
        firsts: dict[int, dict[int, int]] = {page: {}}
        for number, (_, spans) in enumerate(self._in_text):
            for at, _ in starmap(self.text.span, spans):
                if match <= at < reach:
                    firsts.setdefault(bisect_right(starts, at), {}).setdefault(number, at)
        best = max(sorted(firsts), key=lambda each: len(firsts[each]))
        return match if best == page else min(firsts[best].values())

    def text_spans(self) -> list[Span]:
        """Every match in the original text, in no order."""
        text = self.text
        spans = [span for matcher, _ in self._in_text for span in matcher.scan(text.text, 0, len(text.text))]
        return [text.span(*span) for span in spans]

    def marked_in_headings(self) -> list[str]:
        return [line.folded.original[start:end] for line in self.headings for start, end in line.spans]

    def marked_in_text(self) -> list[str]:
        spans = (self.text.span(*span) for _, spans in self._in_text for span in spans)
        return [self.text.original[start:end] for start, end in spans]

    def look_for(self, target: Target) -> None:
        if not self._has(target) and not self._has_at_last(target):
            self.lacking.append(target)
            characters = "" if target.is_alternative else target.characters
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
            for way in target.spellings:
                if way.is_always_marked:
                    (self._mark_headings if way.where == "names" else self._mark)(way.matchers)
            return True
        if target.plan is None:
            return self._how("link", target.direct and self._found(target.direct, self.entry.anchors))
        anchors = self.entry.anchors
        return (
            self._mark_path(target.direct)
            or (bool(anchors) and self._how("link", self._found(target.direct, anchors)))
            or any(map(self._has_in, target.spellings))
            or self._has_alternative(target)
        )

    def _has_at_last(self, target: Target) -> bool:
        if target.parts:
            return all(self._has(part) or self._has_at_last(part) for part in target.parts)
        return any(map(self._has_in, target.last_resorts))

    def _has_in(self, way: Way) -> bool:
        path = self._folded_path()
        texts = [path if way.where == "path" else f"{self.title.text}\n\n{path}"]
        if way.where == "anywhere":
            texts += self.text.text, self.entry.anchors and fold(self.entry.anchors)
        for matcher in way.matchers:
            for text in texts:
                if matcher.text[:1] in text and next(matcher.scan(text, 0, len(text)), None):
                    break
            else:
                return False
        for matcher in way.matchers:
            if not (self._mark([matcher]) if way.where == "anywhere" else self._mark_headings([matcher])):
                self._mark_path([matcher])
        return not way.via or self._how(way.via, True)

    def _folded_path(self) -> str:
        if self._folded is None:
            self._folded = fold(searched_path(self.entry))
        return self._folded

    def _mark_path(self, matchers: Sequence[Matcher]) -> bool:
        path = self._folded_path()
        found = [each for each in matchers if each.text[:1] in path and first_matches(each, path, 1)]
        for matcher in found:
            self._path = self._path or Line(fold_all([self.entry.path])[0])
            self._path.mark(matcher)
        return bool(found)

    def _has_alternative(self, target: Target) -> bool:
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
            for line in self.headings:
                if type(matcher) is not Piece or matcher.text in line.folded.text:
                    found |= line.mark(matcher)
        if not in_names:
            return found
        if self.entry.title and not self.headings[1:]:
            return found or self._found(in_names, self.entry.name)
        for matcher in in_names:
            found |= self.headings[-1].mark(matcher)
        return found

    def _mark_headings(self, matchers: Sequence[Matcher]) -> bool:
        found = False
        for matcher in matchers:
            for line in self.headings:
                found |= line.mark(matcher)
        return found

    def _sounds_like(self, target: Target) -> bool:
        found = [line.mark_sounds(target.sounds) for line in self.headings]
        return any(found) or bool(sounding_like(target.sounds, self.entry.name))

    def _elsewhere(self, matchers: Sequence[Matcher]) -> bool:
        return bool(matchers) and self._found(
            matchers, f"{searched_path(self.entry)}\n\n{self.entry.anchors}"
        )

    def _found(self, matchers: Sequence[Matcher], original: str) -> bool:
        text = fold(original) if matchers and original else ""
        return bool(text) and any(first_matches(matcher, text) for matcher in matchers)


def highlight(
    stored: Sequence[EntryWithText], targets: Sequence[Target], *, whole: bool = False
) -> list[Highlighter]:
    cost = sum(2 + 20 * bool(target.similar) for target in targets) or 1
    limit = TEXT_LIMIT if whole else max(_MIN_CHARACTERS, _EFFORT // (cost * (len(stored) or 1)))
    texts = [unpack_text(packed, limit + 1) for _, packed in stored]
    titles = [entry.title or entry.name or entry.url for entry, _ in stored]
    folded = fold_all(titles + texts, _sought(targets))
    found = []
    for (entry, _), title, text in zip(stored, folded, folded[len(stored) :], strict=False):
        highlighter = Highlighter(entry, title, text, len(text.original) > limit)
        for target in targets:
            highlighter.look_for(target)
        found.append(highlighter)
    return found


class Highlighters:
    """For one search. It loads each hit and looks through it once, however often it is asked."""

    def __init__(self, scope: Scope, targets: Sequence[Target]) -> None:
        self.targets = targets
        self._scope = scope
        self._seen: dict[int, Highlighter] = {}

    def of(self, ids: Sequence[int]) -> list[Highlighter]:
        """In the order given, less those that the viewer can no longer find."""
        seen = self._seen
        if unseen := [id for id in ids if id not in seen]:
            for each in highlight(self._scope.load(unseen), self.targets):
                seen[each.entry.id] = each
        return [seen[id] for id in ids if id in seen]


def _sought(targets: Sequence[Target]) -> str | None:
    """All that the targets' matchers spell; None where they also match other characters."""
    if any(target.similar or target.parts for target in targets):
        return None
    spelled = [matcher for target in targets for way in target.spellings for matcher in way.matchers]
    others = [matcher for target in targets for matcher in (*target.direct, *target.synonyms)]
    return "".join([matcher.text for matcher in spelled + others]) if all(m.text for m in spelled) else None
