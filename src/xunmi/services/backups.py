"""Backing up a home, and restoring it.

A backup is a ZIP file of the home's files, with a manifest. A restored home gets the built-in catalog and
index, and a new identity, since the original may still be running on its servers. A restore that is killed
at any point is finished by running it again.
"""

import errno
import os
import shutil
import sys
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext, suppress
from fnmatch import fnmatch
from pathlib import Path, PurePath

import msgspec
from msgspec import Struct

from xunmi.catalog import has_embedded_catalog, is_empty
from xunmi.catalog.copying import alone_with, copy_to, set_apart, verify_copy
from xunmi.catalog.database import Database, Facts, holding, holding_if_free
from xunmi.catalog.migrations import current_format, refuse_newer
from xunmi.catalog.sqlite import FILE, LOCKS, FileLease, delete_catalog
from xunmi.errors import DiskFull, HomeError, UsageError, XunmiError, unreadable_file
from xunmi.extract.signatures import BACKUP_MANIFEST
from xunmi.index.repair import FOLDER
from xunmi.messages import Message, known, message_of, msg
from xunmi.model.embedding import INDEX_FOLDER
from xunmi.model.status import Progress, Report, unwatched
from xunmi.model.units import show_moment
from xunmi.services import Context, admin_only, preview_cache
from xunmi.services.components import BACKUPS, RESTORING, TRIAL_PREFIX, Components
from xunmi.settings import EMBEDDED, find_home, load_settings, save_settings, written_settings

_MAX_MANIFEST_LENGTH = 64 << 20
# What `zipfile` makes of flipped bits: they may also name an unknown method, or claim encryption.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)

# The catalog's files must not even be opened: closing one would drop the locks that SQLite holds on it.
_LEFT_OUT = (
    f"{FILE}*",
    FOLDER,
    LOCKS,
    BACKUPS,
    preview_cache.FOLDER,
    INDEX_FOLDER,
    "plugin-failures",
    f"{TRIAL_PREFIX}*",
    "*.new",
)

_SERVERS = {"catalog": EMBEDDED, "index": EMBEDDED, "cluster": ""}
# What any command leaves in a new home, and what a disk has from the start.
_NO_DATA = (FILE, f"{FILE}-wal", f"{FILE}-shm", LOCKS, FOLDER, "lost+found")


class Manifest(Struct, frozen=True):
    format: int
    """The catalog's."""
    made: str | None
    files: list[str]


class Backup(Struct, frozen=True):
    file: str
    size: int
    files: list[str]
    seconds: float


@admin_only
def create(context: Context, file: Path) -> Backup:
    home = context.components.home
    if is_empty(context.catalog.database):  # As when a scheduled job runs without its XUNMI_HOME.
        raise UsageError(msg("The home {home} is empty, so no backup is written. Check --home.", home=home))
    made = back_up(home, context.catalog.database, file)
    with suppress(DiskFull):  # A disk that is full or failing is when a backup matters most.
        context.audit("backup", made.file)
    return made


def back_up(home: Path, database: Database, file: Path) -> Backup:
    """`file` is replaced only by a whole backup of a sound catalog."""
    with holding_if_free(FileLease(home, "backup")) as taken:
        if not taken:
            raise HomeError(msg("Another backup of this home is under way."))
        return _write(home, database, file, unwatched, verified=False)


def back_up_and_verify(home: Path, database: Database, file: Path, progress: Progress) -> Backup:
    """Once no other is under way. `file` appears only after it has been unpacked and checked."""
    waiting = Report("backup", msg("waiting for another backup"))
    with holding(FileLease(home, "backup"), lambda: progress(waiting)):
        return _write(home, database, file, progress, verified=True)


def _write(home: Path, database: Database, file: Path, progress: Progress, *, verified: bool) -> Backup:
    started, file = time.monotonic(), file.resolve()
    draft = draft_of(file)
    try:
        _check_target(home, file)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        made = show_moment(time.time())
        progress(Report("backup", msg("copying the catalog")))
        copy_to(database, draft / FILE)
        # After the catalog, so the key of every password in it has been made.
        files = {FILE: draft / FILE} | {path.relative_to(home).as_posix(): path for path in _kept(home)}
        progress(Report("backup", msg("packing")))
        _write_archive(draft / "archive", Manifest(Facts(database)["format"], made, list(files)), files)
        if verified:
            progress(Report("backup", msg("verifying")))
            (draft / FILE).unlink()
            _verify(draft / "archive", draft / "unpacked")
        os.replace(draft / "archive", file)
    except InterruptedError:
        raise
    except OSError as error:
        cause = known(error.strerror)
        where = f" ({error.filename})" if error.filename and draft.name not in str(error.filename) else ""
        raise HomeError(
            msg("Cannot write the backup {file}: {cause}{where}.", file=file, cause=cause, where=where)
        ) from None
    except UnicodeEncodeError as error:
        raise HomeError(
            msg("Cannot back up {name} in {home}. Rename it in UTF-8.", name=repr(error.object), home=home)
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return Backup(str(file), file.stat().st_size, list(files), round(time.monotonic() - started, 2))


def _verify(archive: Path, folder: Path) -> None:
    """Goes through all that a restore could fail at, short of building the index."""
    if sys.platform == "linux":  # Or it would be read from memory, and not from the disk.
        with archive.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    try:
        unpack(archive, read_manifest(archive), folder)
        verify_copy(folder / FILE)
        load_settings(folder)
    except XunmiError as error:
        raise HomeError(
            msg("The new backup could not be restored, and is not kept. {cause}", cause=error.message)
        ) from None


def draft_of(file: Path) -> Path:
    """The folder in which it is written. One that a killed backup has left goes with the next."""
    file = file.resolve()
    return file.parent / f".{file.name}.xunmi-draft"


def _check_target(home: Path, file: Path) -> None:
    if file.is_relative_to(home) and file.parent != home / BACKUPS:
        raise UsageError(
            msg("A backup inside {home} would be lost with it. Choose a file on another disk.", home=home)
        )
    if not file.exists() or (file.is_file() and not file.stat().st_size):
        return
    if not (file.is_file() and is_archive(file)):
        raise UsageError(
            msg("{file} is there already, and is no backup of Xunmi's. Choose another name.", file=file)
        )


def _kept(home: Path) -> Iterator[Path]:
    for path in sorted(home.iterdir()):
        if not any(fnmatch(path.name, pattern) for pattern in _LEFT_OUT):
            inside = sorted(path.rglob("*")) if path.is_dir() else [path]
            yield from (file for file in inside if file.is_file() and file.parent.name != "__pycache__")


def _write_archive(file: Path, manifest: Manifest, files: Mapping[str, Path]) -> None:
    file.touch(mode=0o600)
    with file.open("wb") as opened:
        # Most of a catalog is text that is compressed already.
        with zipfile.ZipFile(
            opened, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as zip:
            zip.writestr(zipfile.ZipInfo(BACKUP_MANIFEST), msgspec.json.encode(manifest))
            for name in manifest.files:
                zip.write(files[name], name)
        opened.flush()
        os.fsync(opened.fileno())


def is_archive(file: Path) -> bool:
    try:
        with _opened(file) as zip:
            return BACKUP_MANIFEST in zip.namelist()
    except XunmiError:
        return False


def restore(given: str | os.PathLike[str] | None, file: Path, progress: Progress) -> Report:
    """Returns once all can be found."""
    started, manifest = time.monotonic(), read_manifest(file)
    if os.environ.get("XUNMI_CATALOG", EMBEDDED) != EMBEDDED:
        raise UsageError(
            msg("XUNMI_CATALOG would put another catalog in the place of the restored one. Unset it.")
        )
    home = find_home(given)
    with holding_if_free(FileLease(home, "restore")) as taken:
        if not taken:
            raise HomeError(msg("Another restore into {home} is under way.", home=home))
        try:
            progress(Report("backup", msg("unpacking")))
            left_servers = _put_in_place(home, file, manifest)
        except OSError as error:
            cause = known(error.strerror)
            raise HomeError(
                msg("Cannot restore {file} into {home}: {cause}.", file=file, home=home, cause=cause)
            ) from None
    with closing(Components(home)) as components:
        components.settle(progress)
        entries = components.catalog.entries.count_searchable()
    made = manifest.made
    notes: list[str] = [
        msg("The backup is from {made}. What was hidden, removed or revoked since then is back.", made=made)
    ]
    if left_servers:
        notes.append(
            msg(
                "The original's servers ({left_servers}) are left alone: this home uses the built-in "
                "parts. To put it on servers: xunmi move",
                left_servers=", ".join(left_servers),
            )
        )
    seconds = round(time.monotonic() - started, 2)
    return Report("home", "restored", entries=entries, seconds=seconds, notes=notes)


def _put_in_place(home: Path, file: Path, manifest: Manifest) -> list[str]:
    """Returns the settings that named a server."""
    draft = home / RESTORING
    if resumed := draft.exists():
        for path in draft.iterdir():
            _delete(path)
    else:
        _claim(home)
    try:
        unpack(file, manifest, draft)
        set_apart(draft / FILE)
        left = _leave_servers(draft)
    except BaseException:
        if not resumed:
            shutil.rmtree(draft, ignore_errors=True)
        raise
    delete_catalog(home)
    for path in list(draft.iterdir()):
        _delete(home / path.name)
        path.replace(home / path.name)
    draft.rmdir()
    return left


def _claim(home: Path) -> None:
    if {path.name for path in home.iterdir()}.difference(_NO_DATA) or has_embedded_catalog(home):
        raise HomeError(
            msg("{home} is not empty. Move it aside, or choose an empty folder with --home.", home=home)
        )
    with alone_with(home) if (home / FILE).exists() else nullcontext():
        (home / RESTORING).mkdir(mode=0o700)


def _leave_servers(draft: Path) -> list[str]:
    """By the file alone: the environment may hide a server now, and no longer tomorrow."""
    load_settings(draft)  # Says what is wrong with it.
    written = written_settings(draft)
    named = {name: built_in for name, built_in in _SERVERS.items() if written.get(name, built_in) != built_in}
    save_settings(draft, named)
    return list(named)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def read_manifest(file: Path) -> Manifest:
    """Raises for a file that must not be unpacked."""
    with _opened(file) as zip:
        with zip.open(BACKUP_MANIFEST) as packed:
            manifest = msgspec.json.decode(packed.read(_MAX_MANIFEST_LENGTH), type=Manifest)
        refuse_newer(msg("The backup {file}", file=file), manifest.format, current_format())
        if FILE not in manifest.files:
            raise ValueError(msg("it has no catalog"))
        for path in map(PurePath, manifest.files):
            if path.anchor or ".." in path.parts or not path.parts:
                raise ValueError(msg("{path} would lie outside the home", path=path))
    return manifest


def unpack(file: Path, manifest: Manifest, folder: Path) -> None:
    """As plain files for their owner alone, whatever the archive says of them. Each has its CRC checked."""
    with _opened(file) as zip:
        for name in manifest.files:
            (target := folder / name).parent.mkdir(parents=True, exist_ok=True)
            target.touch(mode=0o600)
            with zip.open(name) as packed, target.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
                plain.flush()
                os.fsync(plain.fileno())


@contextmanager
def _opened(file: Path) -> Iterator[zipfile.ZipFile]:
    try:
        opened = file.open("rb")
    except OSError as error:
        raise unreadable_file(file, error) from None
    try:
        with opened, zipfile.ZipFile(opened) as zip:
            yield zip
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # That is a wrong offset.
            raise
        cause = said if isinstance(said := message_of(error), Message) else said.strip('".')
        raise HomeError(
            msg("{file} is damaged, or is no backup of Xunmi's: {cause}.", file=file, cause=cause)
        ) from None
