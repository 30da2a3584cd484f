"""Notices edits that a listing cannot show, because its times count whole seconds or minutes.

A file that may be that fresh gets a token, which holds its stamp and when we first saw that. Once the
listing's precision has passed on our own clock, any further edit changes the listing, and no token is needed.
"""

from msgspec import Struct

#: How far a server's clock may be off, in seconds.
CLOCK_ERROR = 300
MAX_ZONE_OFFSET = 14 * 3600
#: Time zones lie multiples of this many seconds apart.
ZONE_STEP = 900
#: A stamp counts whole seconds, so it proves nothing about a file that was read this soon after an edit.
SETTLING_SECONDS = 2


class Token(Struct, frozen=True):
    stamp: str
    """The time of the last edit as the server spells it, or empty."""
    first_seen: int
    is_proof: bool
    """The same stamp later means the same contents."""

    def __str__(self) -> str:
        return f"{self.stamp}/{self.first_seen}/{self.is_proof:d}"

    @staticmethod
    def read(text: str | None) -> "Token | None":
        try:
            stamp, first_seen, is_proof = (text or "").split("/")
            return Token(stamp, int(first_seen), is_proof == "1")
        except ValueError:
            return None


class Freshness(Struct, frozen=True):
    precision: int
    """Of the listing's times for recent files."""
    in_utc: bool

    def may_be_fresh(self, modified: float | None, now: float) -> bool:
        doubt = CLOCK_ERROR + (0 if self.in_utc else MAX_ZONE_OFFSET)
        return modified is not None and -doubt <= now - modified <= self.precision + doubt

    def token(
        self, stamp: str, edited: float | None, earlier: Token | None, modified: float | None, now: float
    ) -> Token | None:
        """The token for contents that are current at `now`, if they need one. `edited` is `stamp`, read."""
        first_seen = earlier.first_seen if earlier and earlier.stamp == stamp else int(now)
        watched = now - first_seen - 1
        if watched > self.precision or not self.may_be_fresh(modified, now):
            return None
        if edited is None:
            return Token(stamp, first_seen, False)
        # Some servers give the stamp in local time, so whole zones are left out of the age.
        settled = watched > 1 or (now - edited + SETTLING_SECONDS) % ZONE_STEP > 2 * SETTLING_SECONDS
        return None if settled and self.precision == 1 else Token(stamp, first_seen, settled)
