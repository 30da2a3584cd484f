"""Long work that is asked for on a page: an import, a rebuild, a check or a backup.

The page only queues a job in the catalog, and shows what is stored of it. So the job goes on when the tab is
closed, and starts again after a restart. Of all servers, the one with the lease does the jobs, in order.
"""

import io
import logging
import time
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath, PureWindowsPath
from typing import cast

from msgspec.structs import replace

from xunmi.auth.users import groups_without_members
from xunmi.catalog.database import holding_if_free
from xunmi.errors import UsageError, XunmiError
from xunmi.messages import Message, known, labelled, msg, sentences
from xunmi.model.decoding import SAMPLE_BYTES
from xunmi.model.jobs import BROKE_OFF, Job, JobKind, Note, Step
from xunmi.model.status import Progress, Report
from xunmi.model.summaries import changes_of, count_entries, notes_of, plugin_failures_of
from xunmi.model.units import show_size
from xunmi.model.users import ADMINISTRATOR, Actor
from xunmi.services import Context, admin_only, doctor, scheduled_backups, transfer
from xunmi.services.components import Components
from xunmi.services.registration import refuse_opening

MAX_UPLOAD_BYTES = 100 << 20
MAX_WAITING_IMPORTS = 10
MAX_STARTS = 3
"""A job that has been cut off this often may itself be what ends the server."""
_MAX_FILE_NAME_LENGTH = 200
_SECONDS_BETWEEN_STEPS = 0.5

_log = logging.getLogger(__name__)


@admin_only
def latest(context: Context, kind: JobKind) -> list[Job]:
    """The newest first."""
    return context.catalog.jobs.latest(kind)


@admin_only
def request(context: Context, kind: JobKind) -> None:
    """Unless the same has been asked for, and has not ended."""
    if kind == "backup":
        scheduled_backups.required_plan(context)
    with context.catalog.database.transaction("jobs"):
        if not _unfinished(context, kind):
            context.catalog.jobs.add(_new(context, kind))


@admin_only
def request_import(context: Context, file_name: str, data: bytes, name: str, audience: str) -> None:
    """An empty `name` or `audience` is as if the command had not been given that option."""
    if not data:
        raise UsageError(msg("Choose a file that is not empty."))
    if len(data) > MAX_UPLOAD_BYTES:
        raise UsageError(too_large())
    refuse_opening(None, audience)
    if name:
        transfer.source_to_fill(context, name)
    context.components.disk_space.check()
    file = PureWindowsPath(file_name).name[-_MAX_FILE_NAME_LENGTH:] or "import"
    with context.catalog.database.transaction("jobs"):
        if len(_unfinished(context, "import")) >= MAX_WAITING_IMPORTS:
            raise UsageError(msg("{most} imports are waiting already. Try later.", most=MAX_WAITING_IMPORTS))
        context.catalog.jobs.add(_new(context, "import", file=file, name=name, audience=audience), data)


def too_large() -> Message:
    return msg("A file has at most {most} here. Split a larger one.", most=show_size(MAX_UPLOAD_BYTES))


def _unfinished(context: Context, kind: JobKind) -> list[Job]:
    return [job for job in context.catalog.jobs.unfinished() if job.kind == kind]


def _new(context: Context, kind: JobKind, **arguments: str) -> Job:
    return Job(0, kind, time.time(), context.actor.name, context.actor.address, arguments)


def run_jobs(components: Components, stopped: Callable[[], bool] = lambda: False) -> None:
    """All that wait, unless another process is at it. Raises InterruptedError once `stopped`."""
    jobs = components.catalog.jobs
    if jobs.unfinished():
        with holding_if_free(components.catalog.database.lease("jobs")) as taken:
            while taken and (waiting := jobs.unfinished()):
                _run(components, waiting[0], stopped)


def _run(components: Components, job: Job, stopped: Callable[[], bool]) -> None:
    jobs, next_step = components.catalog.jobs, 0.0
    jobs.update(job := replace(job, starts=job.starts + 1, step=None))

    def progress(report: Report) -> None:
        nonlocal next_step
        if stopped():
            raise InterruptedError
        if time.monotonic() >= next_step:
            share = report.done / (report.done + report.waiting) if report.waiting else None
            jobs.update(replace(job, step=Step(known(report.stage), report.done, share)))
            next_step = time.monotonic() + _SECONDS_BETWEEN_STEPS

    context = Context(components, Actor(ADMINISTRATOR, job.user, job.address))
    try:
        if job.starts > MAX_STARTS:
            raise XunmiError(msg("It was cut off {count} times, and is not started again.", count=MAX_STARTS))
        notes = tuple(_WORK[job.kind](context, job, progress))
    except XunmiError as error:
        notes = (Note("failed", known(error.message), error.advice),)
    except Exception:
        if stopped():
            raise InterruptedError from None
        _log.exception("The job %s broke off.", job.kind)
        notes = (Note("failed", BROKE_OFF),)
    jobs.update(replace(job, ended=time.time(), notes=notes))


def _import(context: Context, job: Job, progress: Progress) -> Iterator[Note]:
    data, given = io.BytesIO(), job.arguments
    data.writelines(context.catalog.jobs.upload(job))
    size = data.tell()
    data.seek(0)

    def with_lines_left(report: Report) -> None:
        left = report.waiting if data.closed else report.done * (size - data.tell()) // max(1, data.tell())
        progress(replace(report, waiting=left))

    file = cast(io.BufferedReader, io.BufferedReader(data, SAMPLE_BYTES))
    called = PurePosixPath(given["file"])
    report = transfer.import_stream(context, file, called, given["name"], given["audience"], with_lines_left)
    if report.problem:
        yield Note("failed", known(report.problem))
    if changes := changes_of(report):
        yield Note("ok", changes)
    yield from (Note("warning", known(each)) for each in (*notes_of(report), *plugin_failures_of(report)))
    for group in groups_without_members(context.catalog, given["audience"]) if given["audience"] else ():
        yield Note("warning", msg('Nobody is in the group "{name}".', name=group.name))


def _reindex(context: Context, job: Job, progress: Progress) -> Iterator[Note]:
    report = doctor.reindex(context, progress)
    entries, seconds = count_entries(report.entries), report.seconds
    yield Note("ok", msg("Indexed {entries} anew in {seconds:.1f} s.", entries=entries, seconds=seconds))


def _doctor(context: Context, job: Job, progress: Progress) -> Iterator[Note]:
    for finding in doctor.findings(context, progress):
        said = sentences(msg("Repaired.") if finding.verdict == "mended" else "", finding.message)
        text = labelled(known(finding.check), said)
        yield Note("warning" if finding.verdict == "mended" else finding.verdict, text, finding.advice)


def _backup(context: Context, job: Job, progress: Progress) -> Iterator[Note]:
    yield from scheduled_backups.make(context, progress, audited=bool(job.user or job.address)).notes


_WORK: dict[JobKind, Callable[[Context, Job, Progress], Iterator[Note]]] = {
    "import": _import,
    "reindex": _reindex,
    "doctor": _doctor,
    "backup": _backup,
}
