"""What the command is given: inputs by path, their sizes, and where the peers are."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path


@dataclass(frozen=True)
class Options:
    rows: list[str]
    runs: int
    work: Path
    json: Path | None
    profile: Path | None

    site: Path | None
    folder: list[Path] | None
    paths: Path | None
    texts: Path | None
    documents: Path | None
    office: Path | None
    phrases: Path | None
    small_home: Path | None
    large_home: Path | None

    entries: int
    folders: int
    passages: int | None
    names: int | None
    restricted: int
    mixed: int
    pages: int
    photos: int
    queries: int
    pieces: int
    changes: int
    seconds: int
    minutes: int
    warm_up: int
    only: str
    skip: str | None

    scrapy_python: str
    torch_python: str
    model: str | None
    opensearch_tool: Path | None
    opensearch: str | None
    postgresql: str | None
    dask: str | None


def _existing(text: str) -> Path:
    if not (path := Path(text).resolve()).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return path


def _count(text: str) -> int:
    if (count := int(text)) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return count


def parse(rows: dict[str, str], scratch: Path, words: Sequence[str] | None = None) -> Options:
    """`rows` describes each row. `scratch` is the work folder unless another is given."""
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description="Run Xunmi beside its peers. A row whose input or peer is absent is left out.",
        epilog="rows:\n" + "\n".join(f"  {name:12}{about}" for name, about in rows.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="default: all")
    add("--runs", type=_count, default=3, help="report the median of this many (3)")
    add("--work", type=Path, default=scratch, metavar="DIR", help="keep large homes and databases here")
    add("--json", type=Path, metavar="FILE", help="merge the results into this file, row by row")
    add("--profile", type=Path, metavar="DIR", help="record Xunmi with py-spy; this slows it")

    inputs = parser.add_argument_group("inputs")
    for name, kind, about in (
        ("site", "DIR", "a static site with an index.html, which nginx can read"),
        ("paths", "FILE", "a path on each line"),
        ("texts", "PATH", "Chinese JSON Lines with title and text, plain or .xz; or a folder of them"),
        ("documents", "DIR", "files of many formats, with expected.json"),
        ("office", "DIR", "PDF, Word, PowerPoint and Excel files"),
        ("phrases", "FILE", 'JSON Lines with a "query" on each'),
        ("small-home", "DIR", "default: the home of the passages"),
        ("large-home", "DIR", "default: the homes of the names and of the mixed texts"),
    ):
        inputs.add_argument(f"--{name}", type=_existing, metavar=kind, help=about)
    inputs.add_argument("--folder", type=_existing, action="append", metavar="DIR", help="HTML; repeatable")

    sizes = parser.add_argument_group("sizes")
    for name, default, about in (
        ("entries", 100_000, "in the FTP tree, the watched tree and the huge folder"),
        ("passages", None, "cut from the texts"),
        ("names", None, "taken from the paths"),
        ("restricted", 1_000_000, "files and folders under permission sets"),
        ("mixed", 1_000_000, "documents mixed from the passages"),
        ("pages", 1_000_000, "of the generated site"),
        ("photos", 48, "of pages, for OCR"),
        ("folders", 2000, "of ten files, over SMB and SFTP"),
        ("queries", 30_000, "different ones, of 1 to 3 words"),
        ("pieces", 1000, "of names to look for"),
        ("changes", 100, "to wait for in each run"),
        ("seconds", 15, "of load in each run"),
        ("minutes", 30, "of the soak"),
        ("warm-up", 40, "seconds for OpenSearch"),
    ):
        about += f" ({default:,})" if default else " (all)"
        sizes.add_argument(f"--{name}", type=_count, default=default, metavar="N", help=about)
    sizes.add_argument("--only", default="", metavar="REGEX", help="time only these features")
    sizes.add_argument("--skip", metavar="REGEX", help="leave out these features")

    add = parser.add_argument_group("peers").add_argument
    add("--torch-python", default=sys.executable, metavar="FILE", help="a Python with Sentence Transformers")
    add("--model", help="an embedding model's name or absolute folder; features need one to time meaning")
    add("--scrapy-python", default=sys.executable, metavar="FILE", help="a Python with Scrapy and uvloop")
    add(
        "--opensearch-tool",
        type=_existing,
        metavar="FILE",
        help='a script that takes "start DIR NODES HEAP" and "stop DIR", and its port from $PORT',
    )
    add("--opensearch", metavar="URL", help="or a running node with a 2 GB heap and no login")
    add("--postgresql", metavar="URL", help="an empty database on this machine, for the row cluster")
    add("--dask", metavar="URL", help="a scheduler with its workers on this machine, for the same")

    found = parser.parse_intermixed_args(words)
    if unknown := [row for row in found.rows if row not in rows]:
        parser.error(f"there is no row {unknown[0]}; the rows are {', '.join(rows)}")
    found.rows, found.work = found.rows or list(rows), found.work.resolve()
    return Options(**{field.name: getattr(found, field.name) for field in fields(Options)})
