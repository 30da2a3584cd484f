"""The folder of rendered pages and of the files that they came from, which all serving processes share.

A file gets its name only when it is whole, so a kill leaves at most a draft, which ages out like any other.
"""

import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

FOLDER = "previews"
MAX_BYTES = 1 << 30
# A file counts as at least this, which also bounds how many there are to look through.
_MIN_WEIGHT = 64 << 10
# A process looks at the whole folder each time that it has written this share of the limit.
_STEP = 1 / 64


class PreviewCache:
    def __init__(self, home: Path) -> None:
        self._folder = home / FOLDER
        self._until_trim = 0.0

    def find(self, name: str) -> Path | None:
        """Counts as a use: the files that have gone unused for longest are dropped first."""
        with suppress(OSError):
            os.utime(path := self._folder / name)
            return path
        return None

    def read(self, name: str) -> bytes | None:
        with suppress(OSError):
            return path.read_bytes() if (path := self.find(name)) else None
        return None

    def write(self, name: str, chunks: Iterable[bytes]) -> Path:
        """Raises OSError, also if the cache is erased meanwhile."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path, draft = self._folder / name, self._folder / f"{secrets.token_hex(8)}.draft"
        try:
            with draft.open("xb") as file:
                file.writelines(chunks)
                self._until_trim -= max(file.tell(), _MIN_WEIGHT)
            try:
                draft.replace(path)
            except PermissionError:  # On Windows, another process has written the same and is reading it.
                if not path.exists():
                    raise
        finally:
            draft.unlink(missing_ok=True)
        if self._until_trim < 0:
            self._until_trim = MAX_BYTES * _STEP
            self._trim()
        return path

    def erase(self) -> None:
        """All of it, since it may also hold a file under the name that it had before a move."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _trim(self) -> None:
        files = []
        with os.scandir(self._folder) as entries:
            for entry in entries:
                with suppress(OSError):
                    status = entry.stat()
                    files.append((status.st_mtime_ns, max(status.st_size, _MIN_WEIGHT), entry.path))
        # This leaves room for what up to eight processes write before they look again.
        room = MAX_BYTES * (1 - 8 * _STEP)
        for _, weight, path in sorted(files, reverse=True):
            if (room := room - weight) < 0:
                with suppress(OSError):
                    os.unlink(path)
