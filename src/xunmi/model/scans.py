"""What OCR finds in a picture."""

from collections.abc import Iterable

from msgspec import Struct

Point = tuple[float, float]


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
