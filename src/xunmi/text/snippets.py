"""Choosing the passages of a text that show a match best, and marking the matches in them."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import islice

from xunmi.text.folding import Folded
from xunmi.text.matchers import Matcher, Piece, Span

# Characters in a snippet: about two lines on the page in either script.
_LATIN_WIDTH, _HAN_WIDTH = 240, 100
_MAX_MATCHES = 40
# A line break after a character of a run is most often a wrapped line.
_SENTENCE_START = re.compile(r"(?s:.*)(?:[。!?;]|\n(?<![\u0e00-\U0010ffff]\n)|\. )\s*")
_HAN = "[\u3400-\u9fff]"
_WRAP = re.compile(f"\n(?:(?<={_HAN}\n)|(?<={_HAN}</mark>\n))(?=(?:<mark>)?{_HAN})")
_TAG = re.compile("</?mark>")
# A shorter line is a heading, or an item of a list.
_MIN_WRAPPED_LENGTH = 14
_ELLIPSIS = "…"

_Mark = tuple[int, int, int]  # start, end, and the number of the matcher


def first_matches(matcher: Matcher, text: str, most: int = _MAX_MATCHES) -> list[Span]:
    if type(matcher) is not Piece:
        return list(islice(matcher.scan(text, 0, len(text)), most))
    # The commonest matcher by far, and this is twice as quick as its generator.
    piece, spans, end = matcher.text, [], 0
    while (start := text.find(piece, end)) >= 0:
        spans.append((start, end := start + len(piece)))
        if len(spans) == most:
            break
    return spans


def marked(original: str, spans: Sequence[Span], start: int = 0, end: int | None = None) -> str:
    """`original[start:end]` as HTML, with `<mark>` round the spans. Spans that touch become one."""
    shown = original[start:end]
    has_markup = "<" in shown or "&" in shown or ">" in shown
    if not spans:
        return escape(shown, False) if has_markup else shown
    pieces: list[str] = []  # Unmarked and marked by turns.
    done = start
    for first, last in sorted(spans):
        if first > done:
            pieces += original[done:first], original[first:last]
        elif last <= done:
            continue
        elif pieces:
            pieces[-1] += original[done:last]
        else:
            pieces += "", original[done:last]
        done = last
    pieces.append(original[done:end])
    if has_markup:
        pieces = [escape(piece, False) for piece in pieces]
    return ("%s<mark>%s</mark>" * (len(pieces) // 2) + "%s") % tuple(pieces)


def unwrapped(html: str) -> str:
    """Joins the lines that are wrapped between two Han characters, where a break would show as a blank."""

    def joint(wrap: re.Match[str]) -> str:
        line = html[html.rfind("\n", 0, wrap.start()) + 1 : wrap.start()]
        return "" if len(_TAG.sub("", line)) >= _MIN_WRAPPED_LENGTH else "\n"

    return _WRAP.sub(joint, html)


def snippet_width(sample: str) -> int:
    """In characters, for a text like this."""
    return _HAN_WIDTH if len(sample.encode()) > 1.5 * len(sample) else _LATIN_WIDTH


def snippet(
    folded: Folded, found: Sequence[tuple[Matcher, list[Span]]], until: int | None = None
) -> tuple[str, int | None]:
    """The best passage, or two if the second shows other matchers; and where the best match stands.

    `found` is from `first_matches`. Only the folded text before `until` is used.
    """
    text = folded.text[:until]
    if not text:
        return "", None
    middle = found[0][1][0][0] if found else 0
    sample = text[middle - 50 if middle > 50 else 0 : middle + 100]
    width = snippet_width(sample)
    marks = [(first, last, number) for number, (_, spans) in enumerate(found) for first, last in spans]
    many = len(marks) >= _MAX_MATCHES
    frequent = [matcher for matcher, spans in found if len(spans) == _MAX_MATCHES] if many else ()
    if len(found) > 1:
        marks += _near_the_rarest(text, found, width) if frequent else ()
        marks.sort()

    best = marks[0][0] if marks else None
    if len(text) <= width or not marks:
        windows = [_widen(text, 0, 0, width)]
    else:
        best, end, shown = _densest(marks, width * 4 // 5, len(found))
        if len(shown) == len(found):
            windows = [_widen(text, best, end, width)]
        else:
            others = [mark for mark in marks if mark[2] not in shown]
            cores = sorted([(best, end), _densest(others, width // 2, len(found) - len(shown))[:2]])
            windows = [_widen(text, *core, width * 3 // 5) for core in cores]
            if windows[1][0] <= windows[0][1]:
                windows = [(windows[0][0], max(windows[0][1], windows[1][1]))]

    passages, reached = [], 0
    for start, end in windows:
        spans = [(first, last) for first, last, _ in marks if first < end and last > start]
        for matcher in frequent:
            spans += matcher.scan(text, start, end)
        for first, last in spans:
            if first < start:
                start = first
            if last > end:
                end = last
        reached = end
        if folded.passes:
            spans, (start, end) = [folded.span(*span) for span in spans], folded.span(start, end)
        passages.append(marked(folded.original, spans, start, end).strip())
    html = _ELLIPSIS * (windows[0][0] > 0) + _ELLIPSIS.join(passages) + _ELLIPSIS * (reached < len(text))
    return html, folded.span(best, best + 1)[0] if folded.passes and best is not None else best


def _near_the_rarest(text: str, found: Sequence[tuple[Matcher, list[Span]]], width: int) -> Iterator[_Mark]:
    """Further matches of the matchers that have more than their first ones."""
    rarest = min((some for _, some in found), key=lambda some: (len(some), -some[-1][0]))
    for number, (matcher, spans) in enumerate(found):
        if len(spans) == _MAX_MATCHES:
            for at, _ in [span for span in rarest if span[0] > spans[-1][1]][:10]:
                near = matcher.scan(text, max(spans[-1][1], at - width), at + width)
                yield from ((first, last, number) for first, last in near)


def _densest(marks: list[_Mark], width: int, matchers: int) -> tuple[int, int, set[int]]:
    """The stretch with the most different matchers, then with the most matches; and those matchers."""
    if len(marks) == 1:
        return marks[0][0], marks[0][1], {marks[0][2]}
    latest: dict[int, int] = {}  # Of each matcher in the stretch, the place of its last mark.
    best_kinds = best_repeats = best_left = best_right = left = 0
    for right, (_, end, matcher) in enumerate(marks):
        latest[matcher] = right
        while left < right and end - (first := marks[left])[0] > width:
            if latest[first[2]] == left:
                del latest[first[2]]
            left += 1
        kinds, repeats = len(latest), right - left
        # Beyond a few, repeats mean a list or an index rather than a better passage.
        if kinds > best_kinds or (kinds == best_kinds >= best_repeats and repeats > best_repeats):
            best_kinds, best_repeats, best_left, best_right = kinds, repeats, left, right
            if kinds == matchers < repeats:
                break
    _, ends, chosen = zip(*marks[best_left : best_right + 1], strict=True)
    return marks[best_left][0], max(ends), set(chosen)


def _widen(text: str, start: int, end: int, width: int) -> Span:
    """Context round a stretch: from the start of its sentence if that is near, and never half a word."""
    room = width - (end - start) if width > end - start else 0
    earliest = start - room * 2 // 3 if start > room * 2 // 3 else 0
    if sentence := _SENTENCE_START.match(text, earliest, start):
        first = sentence.end()
    elif earliest == 0:
        first = 0
    else:
        first = start - room // 3
        first = text.find(" ", first, min(start, first + 20)) + 1 or first
    last = max(end, first + width)
    if last >= len(text):
        return first, len(text)
    blank = text.rfind(" ", max(end, last - 20), last + 1)
    return first, blank if blank > first else last
