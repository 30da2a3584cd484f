"""Backups on a schedule: written to one folder, verified, and deleted again once there are enough newer ones.

A file gets its name only once it has been verified, and that name holds the catalog's identity. So every
file that counts is a good one, and neither another home's backups nor a restored copy's are ever deleted.
"""

import os
import re
import shutil
import sys
import tempfile
import time
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.database import CLOCK_SKEW, holding
from xunmi.errors import DiskFull, HomeError, UsageError, XunmiError
from xunmi.messages import Message, known, msg, translatable
from xunmi.model.jobs import BROKE_OFF, Job, Note
from xunmi.model.source import Kind
from xunmi.model.status import Progress, Report
from xunmi.model.units import next_crawl, parse_duration, show_size
from xunmi.services import Context, admin_only, backups
from xunmi.services.components import BACKUPS, Components

DEFAULT_EVERY, DEFAULT_KEEP = "02:00", 7
MAX_KEPT = 1000
MIN_SECONDS_BETWEEN = 60
SECONDS_AFTER_A_FAILURE = 3600
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)")
_STAMP = "%Y%m%dT%H%M%S"


class Plan(Struct, frozen=True):
    folder: str
    every: str
    """A time of day, a duration or a cron line."""
    keep: int

    def after(self, moment: float) -> float:
        daily = _TIME_OF_DAY.fullmatch(self.every)
        return next_crawl(f"{int(daily[2])} {int(daily[1])} * * *" if daily else self.every, moment)


class BackupFile(Struct, frozen=True):
    file: str
    size: int
    made: float


class History(Struct, frozen=True):
    planned: float = 0
    """When the folder was chosen."""
    good: BackupFile | None = None
    tried: float = 0
    """When the last try began, unless that succeeded."""
    failure: Message | None = None

    def due(self, plan: Plan, now: float) -> float:
        """When the next backup should begin, as if none had failed. The first is due at once."""
        if not self.good or Path(self.good.file).parent != Path(plan.folder):
            return min(self.planned, now)
        return now if self.good.made > now + CLOCK_SKEW else plan.after(self.good.made)

    def next_try(self, plan: Plan, now: float) -> float:
        if not self.tried or self.tried > now + CLOCK_SKEW:
            return self.due(plan, now)
        return min(self.tried + SECONDS_AFTER_A_FAILURE, plan.after(self.tried))


class Status(Struct, frozen=True):
    plan: Plan | None
    last_good: BackupFile | None
    failure: Message | None
    next: float | None
    files: list[BackupFile]
    """Those of this home that are in the folder now, the newest first."""
    warnings: list[Message]


class Made(Struct, frozen=True):
    file: str
    size: int
    seconds: float
    deleted: list[str]
    notes: list[Note]


def plan_of(catalog: Catalog) -> Plan | None:
    return catalog.home_state.get("backup plan", Plan)


def history_of(catalog: Catalog) -> History:
    return catalog.home_state.get("backup history", History) or History()


@admin_only
def is_scheduled(context: Context) -> bool:
    return plan_of(context.catalog) is not None


@admin_only
def required_plan(context: Context) -> Plan:
    if not (plan := plan_of(context.catalog)):
        raise UsageError(msg("No folder has been chosen for backups yet."))
    return plan


@admin_only
def status(context: Context) -> Status:
    plan, history = plan_of(context.catalog), history_of(context.catalog)
    if not plan:
        return Status(None, history.good, None, None, [], [])
    files, warnings = [], []
    with suppress(OSError):  # A folder that is gone shows in the last backup's being gone.
        files = _own_files(context.catalog, Path(plan.folder))
        if os.stat(plan.folder).st_dev == context.components.home.stat().st_dev:
            warnings.append(msg("The folder is on the same disk as the home, and would be lost with it."))
    if history.good and not os.path.exists(history.good.file):
        warnings.append(msg("The last good backup is no longer where it was written."))
    return Status(plan, history.good, history.failure, history.next_try(plan, time.time()), files, warnings)


@admin_only
def schedule(context: Context, folder: str, every: str, keep: int) -> Plan:
    """The folder is made if the one above it exists."""
    if not 1 <= keep <= MAX_KEPT:
        raise UsageError(msg("The number of backups to keep goes from 1 to {most:,}.", most=MAX_KEPT))
    every = _checked_every(every)
    plan, catalog = Plan(str(_prepared_folder(context.components, folder)), every, keep), context.catalog
    with catalog.database.transaction():
        if not (old := plan_of(catalog)) or old.folder != plan.folder:
            catalog.home_state.put("backup history", History(time.time(), history_of(catalog).good))
        catalog.home_state.put("backup plan", plan)
        context.audit("backup-schedule", f"{plan.folder}, {plan.every}, {plan.keep}")
    return plan


@admin_only
def unschedule(context: Context) -> None:
    """The files stay."""
    with context.catalog.database.transaction():
        context.audit("backup-schedule-off", required_plan(context).folder)
        context.catalog.home_state.put("backup plan", None)


def _checked_every(typed: str) -> str:
    every = " ".join(unicodedata.normalize("NFKC", typed).split())
    with suppress(UsageError):
        Plan("", every, 1).after(time.time())
        if (parse_duration(every) or MIN_SECONDS_BETWEEN) >= MIN_SECONDS_BETWEEN:
            return every
    problem = translatable(
        "A schedule is a time of day such as 02:00, a duration of at least a minute such as 12h, or a cron "
        'line such as "0 2 * * 0", not "{every}".'
    )
    raise UsageError(msg(problem, every=every[:60]))


def _prepared_folder(components: Components, typed: str) -> Path:
    typed = typed.strip().strip('"')  # Windows copies a path in quotes.
    if not typed.isprintable() or not (folder := Path(os.path.expanduser(typed))).is_absolute():
        raise UsageError(msg("Give the whole path of a folder on the server, such as /mnt/backups/xunmi."))
    folder = Path(os.path.realpath(folder))
    if flaw := misplacement(components, folder):
        raise UsageError(flaw)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(_unusable(folder, error)) from None
    return folder


def _unusable(folder: Path, error: OSError) -> Message:
    cause = msg("it is a file") if isinstance(error, FileExistsError) else known(error.strerror)
    return msg("Cannot write to the folder {folder}: {cause}.", folder=folder, cause=cause)


def misplacement(components: Components, folder: Path) -> Message | None:
    """Why no backup may be written there, if so. A source may have been added since it was chosen."""
    home = components.home
    if _lies_in(folder, home) and folder != home / BACKUPS:
        return msg(
            "A backup inside {home} would be lost with it. Choose a folder on another disk.", home=home
        )
    for source in components.catalog.sources.all():
        if source.kind == Kind.FOLDER and _lies_in(folder, Path(source.folder)):
            problem = translatable(
                '{folder} lies inside the source "{name}", where backups could be found and downloaded. '
                "Choose another folder."
            )
            return msg(problem, folder=folder, name=source.name)
    return None


def _lies_in(folder: Path, outer: Path) -> bool:
    """Also by way of a link, a second mount, or another case of its letters."""
    real = Path(os.path.realpath(folder))
    for each in (real, *real.parents):
        with suppress(OSError):
            if each.samefile(outer):
                return True
    return real.is_relative_to(outer)


def request_if_due(components: Components, now: float) -> None:
    catalog = components.catalog

    def is_due() -> bool:
        if not (plan := plan_of(catalog)) or any(job.kind == "backup" for job in catalog.jobs.unfinished()):
            return False
        return history_of(catalog).next_try(plan, now) <= now

    if is_due():
        with catalog.database.transaction("jobs"):
            if is_due():  # Another server may have asked meanwhile.
                catalog.jobs.add(Job(0, "backup", now))


@admin_only
def make(context: Context, progress: Progress, *, audited: bool = True) -> Made:
    """One backup into the schedule's folder, now. It waits for any other that is under way."""
    catalog, waiting = context.catalog, Report("backup", msg("waiting for another backup"))
    with holding(catalog.database.lease("scheduled-backup"), lambda: progress(waiting)):
        plan, began = required_plan(context), time.time()
        _note(catalog, tried=began)
        try:
            made = _write(context.components, Path(plan.folder), began, progress)
        except InterruptedError:
            raise
        except Exception as error:
            _note(catalog, failure=known(error.message) if isinstance(error, XunmiError) else BROKE_OFF)
            raise
        _note(catalog, good=BackupFile(made.file, made.size, began), tried=0, failure=None)
        if audited:
            with suppress(DiskFull):
                context.audit("backup", made.file)
        said = msg("Wrote and verified {file}, {size}.", file=made.file, size=show_size(made.size))
        result = Made(made.file, made.size, made.seconds, [], [Note("ok", said)])
        warnings = [*_delete_old(catalog, plan, result), *_if_readable_by_others(made.file)]
        result.notes.extend(Note("warning", each) for each in warnings)
        return result


def _note(catalog: Catalog, **changes: object) -> None:
    """A disk that is full or failing is when a backup matters most."""
    with suppress(DiskFull), catalog.database.transaction("backups"):
        catalog.home_state.put("backup history", replace(history_of(catalog), **changes))


def _write(components: Components, folder: Path, began: float, progress: Progress) -> backups.Backup:
    """The folder is not made again: it may be on a disk that is not mounted."""
    if flaw := misplacement(components, folder):
        raise HomeError(flaw)
    prefix, second = _prefix(components.catalog), int(began)
    try:
        names = os.listdir(folder)
    except OSError as error:
        raise HomeError(_unusable(folder, error)) from None
    for name in names:  # What killed backups have left.
        inner = name.removeprefix(".").rpartition(".")[0]
        if _made(prefix, inner) and backups.draft_of(folder / inner).name == name:
            shutil.rmtree(folder / name, ignore_errors=True)
    while (name := f"{prefix}{time.strftime(_STAMP, time.gmtime(second))}Z.zip") in names:
        second += 1
    return backups.back_up_and_verify(components.home, components.catalog.database, folder / name, progress)


def _delete_old(catalog: Catalog, plan: Plan, made: Made) -> Iterator[Message]:
    """Never the one just made, which is not the newest by its name after the clock was set back."""
    try:
        older = [Path(each.file) for each in _own_files(catalog, Path(made.file).parent)]
        older = [file for file in older if str(file) != made.file and backups.is_archive(file)]
        for file in older[plan.keep - 1 :]:
            file.unlink()
            made.deleted.append(str(file))
    except OSError as error:
        yield msg("Cannot delete older backups: {cause}.", cause=known(error.strerror))


def _if_readable_by_others(file: str) -> Iterator[Message]:
    if sys.platform != "win32" and os.stat(file).st_mode & 0o077:
        yield msg("That disk keeps no permissions of files, so others may be able to read the backup.")


def _prefix(catalog: Catalog) -> str:
    return f"xunmi-{catalog.facts['identity']:016x}-"


def _made(prefix: str, name: str) -> float | None:
    """None for a name that is not one of ours."""
    if match := re.fullmatch(rf"{prefix}([0-9]{{8}}T[0-9]{{6}})Z\.zip", name):
        with suppress(ValueError):
            return datetime.strptime(match[1], _STAMP).replace(tzinfo=UTC).timestamp()
    return None


def _own_files(catalog: Catalog, folder: Path) -> list[BackupFile]:
    """The newest first."""
    prefix = _prefix(catalog)
    with os.scandir(folder) as entries:
        files = [
            BackupFile(entry.path, entry.stat().st_size, made)
            for entry in entries
            if (made := _made(prefix, entry.name)) and entry.is_file(follow_symlinks=False)
        ]
    return sorted(files, key=lambda file: -file.made)
