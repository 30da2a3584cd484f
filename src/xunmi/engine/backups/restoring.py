"""`xunmi restore`: a backup into an empty home, which becomes a home of its own.

It gets the built-in catalog and index, and a new identity, since the original may still be running on its
servers. Killed at any point, it is finished by running it again.
"""

import os
import shutil
import time
import tomllib
from contextlib import closing, nullcontext
from pathlib import Path

from xunmi.catalog.copying import alone_with, set_apart
from xunmi.catalog.opening import has_embedded_catalog
from xunmi.catalog.sqlite import FILE, LOCKS, FileLease, delete_catalog
from xunmi.engine.backups import RESTORING
from xunmi.engine.backups.archive import Manifest, read_manifest, unpack
from xunmi.engine.parts import Parts
from xunmi.errors import HomeError, UsageError
from xunmi.index import repair
from xunmi.model.decoding import read_text
from xunmi.model.status import Progress, Report
from xunmi.settings import EMBEDDED, find_home, load_settings, save_settings

_SERVERS = {"catalog": EMBEDDED, "index": EMBEDDED, "cluster": ""}
# What any command leaves in a new home, and what a disk has from the start.
_NO_DATA = (FILE, f"{FILE}-wal", f"{FILE}-shm", LOCKS, repair.FOLDER, "lost+found")


def restore(given: str | os.PathLike[str] | None, file: Path, progress: Progress) -> Report:
    """Returns once all can be found."""
    started, manifest = time.monotonic(), read_manifest(file)
    if os.environ.get("XUNMI_CATALOG", EMBEDDED) != EMBEDDED:
        raise UsageError(
            "XUNMI_CATALOG would put another catalog in the place of the restored one. Unset it."
        )
    home = find_home(given)
    if not (lease := FileLease(home, "restore")).take():
        raise HomeError(f"Another restore into {home} is under way.")
    try:
        progress(Report("backup", "unpacking"))
        left_servers = _put_in_place(home, file, manifest)
    except OSError as error:
        raise HomeError(f"Cannot restore {file} into {home}: {error.strerror}.") from None
    finally:
        lease.release()
    with closing(Parts(home)) as parts:
        parts.settle(progress)
        entries = parts.catalog.entries.count_searchable()
    notes = [f"The backup is from {manifest.made}. What was hidden, removed or revoked since then is back."]
    if left_servers:
        notes.append(
            f"The original's servers ({', '.join(left_servers)}) are left alone: this home uses the built-in "
            "parts. To put it on servers: xunmi move"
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
        raise HomeError(f"{home} is not empty. Move it aside, or choose an empty folder with --home.")
    with alone_with(home) if (home / FILE).exists() else nullcontext():
        (home / RESTORING).mkdir(mode=0o700)


def _leave_servers(draft: Path) -> list[str]:
    """By the file alone: the environment may hide a server now, and no longer tomorrow."""
    load_settings(draft)  # Says what is wrong with it.
    file = draft / "xunmi.toml"
    written = tomllib.loads(read_text(file)) if file.exists() else {}
    named = {name: built_in for name, built_in in _SERVERS.items() if written.get(name, built_in) != built_in}
    save_settings(draft, named)
    return list(named)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
