"""Which pictures of a document need OCR, and what it finds in them."""

from collections.abc import Iterable, Set

from msgspec import Struct
from msgspec.structs import replace

from xunmi.model.reasons import StoredReason

#: Further pictures of one file are not read, and its text is marked as cut.
PICTURE_LIMIT = 2000
#: A picture that fits into a square with this side is an icon.
ICON_SIDE = 160
#: What stands for the address of a picture that is written into its page begins so.
INLINE = "data:"

Point = tuple[float, float]


class Scans(Struct, frozen=True, gc=False, omit_defaults=True):
    key: int
    """A hash of the file's bytes, or of a web page's words. 0 where there is no source to fetch it from."""
    spans: tuple[tuple[int, int], ...]
    """For each picture, the start and the end of its text in the document's. They are equal until `done`."""
    done: bool = False
    ranges: tuple[tuple[int, int], ...] = ()
    """For a file that was not fetched whole, the offset and the length of each piece that was."""
    urls: tuple[str, ...] = ()
    """For a web page, the address of each picture."""
    reason: StoredReason | None = None
    """The entry's reason once it no longer waits."""

    def covers(self, start: int, end: int) -> bool:
        """Whether some of this range of the text came from OCR."""
        return any(max(start, first) < min(end, last) for first, last in self.spans)

    def without(self, urls: Set[str]) -> "Scans | None":
        if self.done or urls.isdisjoint(self.urls):
            return self
        kept = tuple(url for url in self.urls if url not in urls)
        return replace(self, spans=self.spans[: len(kept)], urls=kept) if kept else None


class Line(Struct, frozen=True, gc=False, array_like=True):
    """A run of text without a wide gap in it."""

    text: str
    corners: tuple[Point, Point, Point, Point]
    """In fractions of the picture as it is shown. They go clockwise, and the text runs from the first two."""
    separator: str = ""
    """What stands between this line and the next in the picture's text."""

    def box(self, start: int = 0, end: int | None = None) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of `text[start:end]`, if Chinese characters have double width."""
        widths = [1 if character.isascii() else 2 for character in self.text]
        shares = sum(widths[:start]) / sum(widths), sum(widths[:end]) / sum(widths)
        first, second, third, fourth = self.corners
        xs, ys = (
            [
                a[axis] + share * (b[axis] - a[axis])
                for a, b in ((first, second), (fourth, third))
                for share in shares
            ]
            for axis in (0, 1)
        )
        return min(xs), min(ys), max(xs), max(ys)


def text_of(lines: Iterable[Line]) -> str:
    return "".join(line.text + line.separator for line in lines)
