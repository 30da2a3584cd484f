"""What an administrator watches: the progress of long work, the state of crawls, and statistics."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from xunmi.messages import msg
from xunmi.model.reasons import StoredReason

# The upper ends, in milliseconds, of the classes in which the times of searches are counted.
LATENCY_BOUNDS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)


class Report(Struct):
    source: str
    stage: str = msg("starting")
    done: int = 0
    """Units of work in this stage: folders, files, pages or lines."""
    waiting: int = 0
    added: int = 0
    updated: int = 0
    moved: int = 0
    removed: int = 0
    skipped: int = 0
    failed: int = 0
    held: int = 0
    entries: int = 0
    """How many entries of the source can be found at the end."""
    seconds: float = 0.0
    seconds_left: float | None = None
    """For background tasks, an estimate once the first has ended."""
    problem: str | None = None
    """Why the source as a whole could not be read."""
    notes: list[str] = []
    plugins: dict[str, str] = {}
    """Each plugin that has failed, and how."""

    @property
    def ok(self) -> bool:
        return self.problem is None and not self.held

    def begin(self, stage: str, waiting: int = 0) -> None:
        self.stage, self.done, self.waiting = stage, 0, waiting


Progress = Callable[[Report], None]
"""Called from the working thread whenever the counts have moved."""


def unwatched(report: Report) -> None:
    """The progress of work that nobody looks at."""


class Appearance(Struct, frozen=True):
    """Empty means Xunmi's own."""

    name: str = ""
    footer: str = ""
    logo_type: str = ""


class HiddenAddress(Struct, frozen=True):
    id: int
    address: str
    subtree: bool
    moment: float


class HideResult(Struct, frozen=True):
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


class Census(Struct, frozen=True):
    """The counts of one source's entries at one moment."""

    changes: int = 0
    """How many the source had had by then."""
    moment: float = 0.0
    is_behind: bool = False
    """It has changed since."""
    entries: int = 0
    searchable: int = 0
    files: int = 0
    """The files, pages or rows that its rules take."""
    with_text: int = 0
    reasons: list[tuple[str, StoredReason, int]] = []
    """A state, a stored reason and their count: failures first, then the most frequent."""
    groups: list[tuple[str, StoredReason | None, int]] | None = None
    """The count of every state and reason, unless there are very many."""
    rules: dict[str, int] = {}
    """How many entries each include and exclude matches."""
    rules_as_of: tuple[int, float | None] | None = None
    """The source's revision and the time of its last crawl, when the rules were counted."""


class ControlState(Struct, frozen=True):
    """What passes between the admin pages and the scheduler about one source."""

    paused: bool = False
    wanted: bool = False
    progress: Report | None = None


QueryList = Literal["asked", "in_vain", "unopened"]
"""All queries, those that found nothing, or those after which nothing was opened."""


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
