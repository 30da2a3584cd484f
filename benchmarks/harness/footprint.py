"""What a server holds over time, process by process, on Linux."""

import csv
import re
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness.memory import MB, family

ALLOCATED = "Allocated memory"
_PSS = re.compile(r"^Pss_(\w+): +(\d+)", re.MULTILINE)
# Pictures of pages have a limit of their own, and a model never changes.
_APART = ("previews", "models")


class Footprint:
    """`samples` has a series for each measure and unit. Each process's figures also go into a CSV file."""

    def __init__(self, pid: int, home: Path, log: Path) -> None:
        self._pid, self._home, self._log = pid, home, log
        self._began = time.monotonic()
        self.samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        self.by_role: dict[str, list[float]] = defaultdict(list)
        """The allocated MB of each kind of process."""
        log.write_text("second,pid,role,allocated_mb,mapped_mb,handles,threads,cpu_seconds\n")

    def sample(self) -> None:
        rows = []
        for process in family(self._pid):
            with suppress(psutil.Error, OSError, KeyError):
                rows.append(self._measure(process))
        with self._log.open("a", newline="") as file:
            csv.writer(file).writerows((round(time.monotonic() - self._began), *row) for row in rows)
        # A browser lives only for one crawl, so what it holds would be counted by chance.
        rows = [row for row in rows if row[1] != "browser"]
        roles: Counter[str] = Counter()
        for _, role, allocated, *_ in rows:
            roles[role] += allocated  # type: ignore[assignment]
        for role in ("main", "serving", "worker"):
            self.by_role[role].append(roles[role])
        files = (file for part in self._home.iterdir() if part.name not in _APART for file in _files(part))
        self.samples[ALLOCATED, "MB"].append(sum(row[2] for row in rows))
        self.samples["Mapped files", "MB"].append(sum(row[3] for row in rows))
        self.samples["Open files and sockets", "handles"].append(sum(row[4] for row in rows))
        self.samples["Threads", "threads"].append(sum(row[5] for row in rows))
        self.samples["The home on disk", "MB"].append(sum(map(_size, files)) / MB)

    def _measure(self, process: psutil.Process) -> tuple[int, str, float, float, int, int, float]:
        kilobytes = dict(_PSS.findall(Path(f"/proc/{process.pid}/smaps_rollup").read_text()))
        allocated, mapped = int(kilobytes["Anon"]) + int(kilobytes["Shmem"]), int(kilobytes["File"])
        return (
            process.pid,
            self._role(process),
            round(allocated / 1024, 1),
            round(mapped / 1024, 1),
            process.num_fds(),
            process.num_threads(),
            round(sum(process.cpu_times()[:4]), 1),
        )

    def _role(self, process: psutil.Process) -> str:
        if process.pid == self._pid:
            return "main"
        command = " ".join(process.cmdline())
        return "worker" if "child.py" in command else "serving" if "multiprocessing" in command else "browser"


def _files(path: Path) -> list[Path]:
    with suppress(FileNotFoundError):
        return [path, *path.rglob("*")]
    return []


def _size(file: Path) -> int:
    with suppress(FileNotFoundError):
        return file.stat().st_size
    return 0
