"""`xunmi backup`: all of a home that cannot be made again."""

import os
import shutil
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from msgspec import Struct

from xunmi.catalog.copying import copy_to
from xunmi.catalog.database import Database, Facts
from xunmi.catalog.sqlite import FILE, LOCKS, FileLease
from xunmi.engine import backups
from xunmi.engine.backups.archive import Manifest, is_archive, write_archive
from xunmi.errors import HomeError, UsageError
from xunmi.index import repair
from xunmi.model.units import show_moment

# The catalog's files must not even be opened: closing one would drop the locks that SQLite holds on it.
_LEFT_OUT = (f"{FILE}*", repair.FOLDER, LOCKS, backups.FOLDER, "plugin-failures", "trial-*", "*.new")


class Backup(Struct, frozen=True):
    file: str
    size: int
    files: list[str]
    seconds: float


def draft_of(file: Path) -> Path:
    """The folder in which it is written. One that a killed backup has left goes with the next."""
    file = file.resolve()
    return file.parent / f".{file.name}.xunmi-draft"


def back_up(home: Path, database: Database, file: Path) -> Backup:
    """`file` is replaced only by a whole backup of a sound catalog."""
    started, file = time.monotonic(), file.resolve()
    if not (lease := FileLease(home, "backup")).take():
        raise HomeError("Another backup of this home is under way.")
    draft = draft_of(file)
    try:
        _check_target(home, file)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        made = show_moment(time.time())
        copy_to(database, draft / FILE)
        # After the catalog, so the key of every password in it has been made.
        files = {FILE: draft / FILE} | {path.relative_to(home).as_posix(): path for path in _kept(home)}
        write_archive(draft / "archive", Manifest(Facts(database)["format"], made, list(files)), files)
        os.replace(draft / "archive", file)
    except OSError as error:
        where = f" ({error.filename})" if error.filename and draft.name not in str(error.filename) else ""
        raise HomeError(f"Cannot write the backup {file}: {error.strerror}{where}.") from None
    except UnicodeEncodeError as error:
        raise HomeError(f"Cannot back up {error.object!r} in {home}. Rename it in UTF-8.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        lease.release()
    return Backup(str(file), file.stat().st_size, list(files), round(time.monotonic() - started, 2))


def _check_target(home: Path, file: Path) -> None:
    if file.is_relative_to(home) and file.parent != home / backups.FOLDER:
        raise UsageError(f"A backup inside {home} would be lost with it. Choose a file on another disk.")
    if not file.exists() or (file.is_file() and not file.stat().st_size):
        return
    if not (file.is_file() and is_archive(file)):
        raise UsageError(f"{file} is there already, and is no backup of Xunmi's. Choose another name.")


def _kept(home: Path) -> Iterator[Path]:
    for path in sorted(home.iterdir()):
        if not any(fnmatch(path.name, pattern) for pattern in _LEFT_OUT):
            inside = sorted(path.rglob("*")) if path.is_dir() else [path]
            yield from (file for file in inside if file.is_file() and file.parent.name != "__pycache__")
