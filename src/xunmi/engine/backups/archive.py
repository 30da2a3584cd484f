"""A backup is a ZIP file: some of the home's files under their own names, and a manifest that lists them."""

import errno
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePath

import msgspec
from msgspec import Struct

from xunmi.catalog.migrations import current_format, refuse_newer
from xunmi.catalog.sqlite import FILE
from xunmi.errors import HomeError, UsageError

_MANIFEST = "xunmi-backup.json"
_MAX_MANIFEST_LENGTH = 64 << 20
# What `zipfile` makes of flipped bits: they may also name an unknown method, or claim encryption.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


class Manifest(Struct, frozen=True):
    format: int
    """The catalog's."""
    made: str | None
    files: list[str]


def write_archive(file: Path, manifest: Manifest, files: Mapping[str, Path]) -> None:
    file.touch(mode=0o600)
    with file.open("wb") as opened:
        # Most of a catalog is text that is compressed already.
        with zipfile.ZipFile(
            opened, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as zip:
            zip.writestr(zipfile.ZipInfo(_MANIFEST), msgspec.json.encode(manifest))
            for name in manifest.files:
                zip.write(files[name], name)
        opened.flush()
        os.fsync(opened.fileno())


def is_archive(file: Path) -> bool:
    try:
        with _opened(file) as zip:
            return _MANIFEST in zip.namelist()
    except HomeError:
        return False


def read_manifest(file: Path) -> Manifest:
    """Raises for a file that must not be unpacked."""
    with _opened(file) as zip:
        with zip.open(_MANIFEST) as packed:
            manifest = msgspec.json.decode(packed.read(_MAX_MANIFEST_LENGTH), type=Manifest)
        refuse_newer(f"The backup {file}", manifest.format, current_format())
        if FILE not in manifest.files:
            raise ValueError("it has no catalog")
        for path in map(PurePath, manifest.files):
            if path.anchor or ".." in path.parts or not path.parts:
                raise ValueError(f"{path} would lie outside the home")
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
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
    try:
        with opened, zipfile.ZipFile(opened) as zip:
            yield zip
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # That is a wrong offset.
            raise
        cause = str(error).strip('".')
        raise HomeError(f"{file} is damaged, or is no backup of Xunmi's: {cause}.") from None
