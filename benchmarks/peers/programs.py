"""The peers that are one command each: Scrapy, Recoll, rclone and plocate."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness.errors import Absent, Failed
from benchmarks.harness.memory import peak_memory
from benchmarks.harness.processes import Timing, timed

_RECOLL_SETTINGS = """
noaspell = 1
idxflushmb = 100
thrQSizes = 2 2 2
thrTCounts = 2 2 1
"""


def scrapy_version(python: str) -> str:
    """Its releases differ by a third in speed."""
    try:
        return timed(python, "-c", "import scrapy, uvloop; print(scrapy.__version__)").output.strip()
    except (Failed, OSError):
        raise Absent("it needs --scrapy-python, a Python with Scrapy and uvloop") from None


def scrapy(python: str, start: str) -> tuple[Timing, int]:
    """With the number of pages."""
    timing = timed(python, Path(__file__).with_name("scrapy_crawl.py"), start)
    return timing, int(timing.output)


def recoll(folders: Sequence[Path], config: Path, types: Sequence[str]) -> Timing:
    """Indexes the files with these extensions. `config` is an empty folder."""
    tops = " ".join(f'"{folder}"' for folder in folders)
    names = " ".join(f"*.{kind}" for kind in types)
    (config / "recoll.conf").write_text(f"topdirs = {tops}\nonlyNames = {names}{_RECOLL_SETTINGS}")
    return timed("recollindex", "-c", config, "-z", watcher=peak_memory)


def recoll_total(config: Path, query: str) -> int:
    """How many files of its index match."""
    return len(set(timed("recollq", "-c", config, "-b", "-n", "0-100000000", query).output.splitlines()))


def rclone(port: int) -> tuple[Timing, int]:
    return rclone_listing(f":ftp,host=127.0.0.1,port={port},user=anonymous,pass={{password}}:", "anonymous")


def rclone_listing(remote: str, password: str) -> tuple[Timing, int]:
    """With the number of entries. `remote` has `{password}` where that belongs."""
    obscured = timed("rclone", "obscure", password).output.strip()
    timing = timed("rclone", "lsf", "-R", "--checkers", "8", remote.replace("{password}", obscured))
    return timing, timing.output.count("\n")


def build_plocate(paths: Path, database: Path) -> None:
    timed("plocate-build", "--plaintext", "--require-visibility", "no", paths, database)


def plocate(database: Path, pieces: Sequence[str]) -> list[tuple[Timing, int]]:
    """Each search is a new process, since plocate has no server.

    A shell starts and times them: it does so at less cost than this large process could.
    """
    search = shlex.join(["plocate", "-d", str(database), "-i", "-b", "-c", "--"])
    step = f'start=$EPOCHREALTIME; {search} "$piece"; echo $start $EPOCHREALTIME'
    loop = f"unset LOCATE_PATH; for piece; do {step}; done"
    run = timed("bash", "-c", loop, "bash", *pieces, LC_ALL="C.UTF-8")
    found = re.findall(r"^(\d+)\n(\S+) (\S+)$", run.output, re.MULTILINE)
    if len(found) != len(pieces):
        raise Failed(f"plocate answered {len(found):,} of {len(pieces):,} searches")
    return [(Timing(float(end) - float(start), run.cpu / len(pieces)), int(n)) for n, start, end in found]
