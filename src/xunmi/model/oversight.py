"""What an administrator sets and watches, besides sources and users."""

from msgspec import Struct

from xunmi.model.progress import Report

# The upper ends, in milliseconds, of the classes in which the times of searches are counted.
LATENCY_BOUNDS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)


class Appearance(Struct, frozen=True):
    """Empty means Xunmi's own."""

    name: str = ""
    footer: str = ""
    logo_type: str = ""


class Takedown(Struct, frozen=True):
    id: int
    address: str
    subtree: bool
    moment: float


class Hiding(Struct, frozen=True):
    """What taking an address down came to."""

    address: str
    entries: int
    """How many could be found before, copies included."""
    copies: int
    matched: bool
    """Whether any source had something at that address. It is kept out either way."""
    copies_left: list[str]
    """The first addresses of the identical copies that can still be found."""
    copies_left_count: int


class Steering(Struct, frozen=True):
    """What passes between the admin pages and the scheduler about one source."""

    paused: bool = False
    wanted: bool = False
    progress: Report | None = None


class SearchDay(Struct):
    day: int
    """Days since 1970, in the server's time zone."""
    counts: list[int]
    """One for each of LATENCY_BOUNDS, and one for slower searches."""
    milliseconds: float = 0.0

    def percentile(self, share: float) -> int:
        """The bound within which this share of the searches ended."""
        left = share * sum(self.counts)
        for bound, count in zip(LATENCY_BOUNDS, self.counts, strict=False):
            if (left := left - count) <= 0:
                return bound
        return LATENCY_BOUNDS[-1]
