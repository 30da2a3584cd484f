"""Run Xunmi beside its peers: python -m benchmarks --help

The exit code is 1 if a row failed. A missed target is reported, and is no failure.
"""

import inspect
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness.errors import Absent, Failed
from benchmarks.harness.figures import Figure, merge, show, verdict
from benchmarks.harness.options import Options, parse
from benchmarks.rows import (
    background,
    cluster,
    folder,
    formats,
    ftp,
    meaning,
    memory,
    names,
    ocr,
    passages,
    permissions,
    phrases,
    previews,
    scale,
    shares,
    soak,
    watching,
    web,
    worst,
)
from benchmarks.rows.features import table

ROWS: dict[str, Callable[[Options], Iterator[Figure]]] = {
    "web": web.crawl,
    "folder": folder.index,
    "documents": folder.documents,
    "ftp": ftp.listing,
    "smb": shares.over_smb,
    "sftp": shares.over_sftp,
    "import": passages.importing,
    "search": passages.searching,
    "busy": web.busy,
    "busy-tasks": background.searching,
    "scale": scale.growth,
    "churn": scale.churn,
    "names": names.pieces,
    "permissions": permissions.searching,
    "worst": worst.queries,
    "watch": watching.delays,
    "memory": memory.peaks,
    "large-site": memory.large_site,
    "cluster": cluster.costs,
    "features": table.features,
    "formats": formats.reading,
    "ocr": ocr.reading,
    "meaning": meaning.searching,
    "vectors": meaning.making,
    "meaning-memory": meaning.memory,
    "previews": previews.showing,
    "phrases": phrases.groups,
    "soak": soak.endurance,
}


def run(row: str, options: Options) -> list[Figure]:
    figures = []
    for figure in ROWS[row](options):
        figures.append(figure)
        if not figure.tabled:
            show(figure)
    if options.json and not options.profile:
        merge(options.json, row, figures, options.runs)
    return figures


def main(scratch: Path) -> int:
    options = parse(
        {name: (inspect.getdoc(row) or "").splitlines()[0] for name, row in ROWS.items()}, scratch
    )
    options.work.mkdir(parents=True, exist_ok=True)
    if options.profile:
        print("Profiling slows Xunmi, so these figures mean little and are not kept.")
    summary, failed = [], False
    for row in options.rows:
        print(row)
        try:
            figures = run(row, options)
        except (Absent, Failed) as error:
            failed |= isinstance(error, Failed)
            outcome = f"{'FAILED' if isinstance(error, Failed) else 'left out'}: {error}"
            print(f"  {outcome}")
            summary.append(f"{row:11}{outcome.splitlines()[0]}")
        else:
            summary += [f"{row:11}{each.work}: {verdict(each)}" for each in figures if each.met is not None]
    if len(options.rows) > 1:
        print("", *summary, sep="\n")
    return int(failed)


if __name__ == "__main__":
    # Xunmi runs with its defaults, and no crawler may leave loopback through a proxy.
    for name in [name for name in os.environ if name.startswith("XUNMI_") or name.lower().endswith("_proxy")]:
        del os.environ[name]
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Servers are stopped on the way out.
    with tempfile.TemporaryDirectory() as work:
        Path(work).chmod(0o755)
        sys.exit(main(Path(work)))
