"""A cut file as a seekable one, so that a library shows which part it needs by trying to read it."""

import io
import os

from xunmi.extract.document import Needs, Raw

_SMALLEST_FETCH = 16 << 10
_MAX_GUESS = 1 << 20
#: No reader gets more than this in one range, whatever a header claims.
RANGE_LIMIT = 16 << 20
_FINGERPRINT_BYTES = 16 << 10


class PartialFile(io.BytesIO):
    """A read that meets a gap comes back short, and the first such gap is remembered."""

    def __init__(self, raw: Raw) -> None:
        super().__init__()
        self._raw = raw
        self._parts = sorted(((0, raw.data), *raw.pieces), key=lambda part: part[0])
        self._at = 0
        self.size = raw.size if raw.cut and raw.size else len(raw.data)
        self.gap: tuple[int, int] | None = None
        """The offset and the length of what could not be read."""

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._at = max(0, offset + (0, self._at, self.size)[whence])
        return self._at

    def read(self, size: int | None = -1, /) -> bytes:
        end = self.size if size is None or size < 0 else min(self._at + size, self.size)
        found = b""
        for offset, data in self._parts:
            if offset <= self._at < min(end, offset + len(data)):
                more = data[self._at - offset : end - offset]
                found += more
                self._at += len(more)
        if self._at < end and self.gap is None:
            self.gap = self._at, end - self._at
        return found

    def read_at(self, offset: int, size: int) -> bytes:
        self.seek(offset)
        return self.read(size)

    def needs(self, at_least: int = 0) -> Needs | None:
        """What to fetch for the gap, if more can be fetched. Each round reaches further ahead."""
        if self.gap is None or self._raw.final or self.gap[1] > RANGE_LIMIT:
            return None
        offset, length = self.gap
        ahead = min(_SMALLEST_FETCH << len(self._raw.pieces), _MAX_GUESS)
        return Needs(offset, min(max(length, ahead, at_least), self.size - offset))


def fingerprint(raw: Raw) -> bytes:
    """The same for identical files, however much of each was fetched."""
    return b"%d " % (raw.size or len(raw.data)) + raw.data[:_FINGERPRINT_BYTES]
