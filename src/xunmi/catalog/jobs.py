"""The queue of jobs, which also keeps the latest outcomes.

A job's uploaded file waits here too, so that any server can do the job, and a backup has both or neither.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from xunmi.catalog.database import Store
from xunmi.catalog.packing import pack, unpack
from xunmi.model.jobs import Job, JobKind

JOBS_KEPT = 10
"""Of each kind, besides those that have not ended."""
_PART_BYTES = 1 << 20


class Jobs(Store):
    def add(self, job: Job, upload: bytes = b"") -> None:
        with self._database.transaction("jobs"):
            sql = "INSERT INTO jobs (kind, ended, job) VALUES (?, FALSE, ?) RETURNING id"
            id = self._database.number(sql, (job.kind, pack(job)))
            for start in range(0, len(upload), _PART_BYTES):
                part = upload[start : start + _PART_BYTES]
                self._database.change("INSERT INTO uploads VALUES (?, ?, ?)", (id, start, part))

    def unfinished(self) -> list[Job]:
        """The oldest first."""
        return self._select("NOT ended ORDER BY id")

    def latest(self, kind: JobKind) -> list[Job]:
        """The newest first."""
        return self._select("kind = ? ORDER BY id DESC", kind)

    def upload(self, job: Job) -> Iterator[bytes]:
        start, sql = 0, "SELECT part FROM uploads WHERE job_id = ? AND start = ?"
        while part := self._database.value(sql, (job.id, start)):
            yield part
            start += len(part)

    def update(self, job: Job) -> None:
        has_ended = job.ended is not None
        with self._database.transaction("jobs"):
            sql = "UPDATE jobs SET ended = ?, job = ? WHERE id = ?"
            self._database.change(sql, (has_ended, pack(job), job.id))
            if has_ended:
                self._database.change("DELETE FROM uploads WHERE job_id = ?", (job.id,))
                sql = """DELETE FROM jobs WHERE ended AND kind = ? AND id NOT IN
                         (SELECT id FROM jobs WHERE ended AND kind = ? ORDER BY id DESC LIMIT ?)"""
                self._database.change(sql, (job.kind, job.kind, JOBS_KEPT))

    def _select(self, condition: str, *values: object) -> list[Job]:
        rows = self._database.rows(f"SELECT id, job FROM jobs WHERE {condition}", values)
        return [replace(unpack(packed, Job), id=id) for id, packed in rows]
