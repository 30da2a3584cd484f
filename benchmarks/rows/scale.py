"""What ten times the input costs, and what a week of changes leaves in the index."""

import random
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.harness.errors import Absent, same
from benchmarks.harness.figures import Figure, median_memory, median_time, number, ours
from benchmarks.harness.home import Home, new_home, scratch_folder
from benchmarks.harness.options import Options
from benchmarks.inputs.homes import Records, mixed_records, name_records, passage_pool
from benchmarks.inputs.texts import Text, mixed

_FACTOR = 10
_ROUNDS, _SHARE_CHANGED, _SHARE_REMOVED = 7, 0.05, 0.02
_FILES_A_FOLDER = 500
_MAX_BLOAT = 1.25


@dataclass(frozen=True)
class Cost:
    count: int
    cpu: float
    amounts: dict[str, float]


_UNITS = {"time": "s", "memory": "MB", "catalog": "MB", "index": "MB"}


def growth(options: Options) -> Iterator[Figure]:
    """Import a tenth, then all, of the --mixed texts and of the --names. Keeps the large homes."""
    if not (options.texts or options.paths):
        raise Absent("it needs --texts or --paths")
    if options.texts:
        tenth = mixed_records(options, max(1, options.mixed // _FACTOR))
        yield from _compare(options, tenth, mixed_records(options, options.mixed))
    if options.paths:
        names = name_records(options, options.names)
        yield from _compare(options, name_records(options, max(1, names.count // _FACTOR)), names)


def _compare(options: Options, tenth: Records, whole: Records) -> Iterator[Figure]:
    small, large = _cost(options, tenth, keep=False), _cost(options, whole, keep=True)
    limit = round(large.count / small.count, 2)
    print(f"  {whole.name:13}{small.count:>12,}{large.count:>12,}")
    print(f"    {'CPU, s':11}{number(small.cpu):>12}{number(large.cpu):>12}")
    for what, unit in _UNITS.items():
        before, after = small.amounts[what], large.amounts[what]
        figure = Figure(
            f"Growth of {what}, {whole.name}", "×", ours(after / before), limit=limit, tabled=True
        )
        outcome = f"{after / before:8.2f}×, limit {limit:g}×: {'met' if figure.met else 'MISSED'}"
        print(f"    {f'{what}, {unit}':11}{number(before):>12}{number(after):>12}{outcome}")
        yield figure
        for cost in (small, large):
            side = ours(cost.amounts[what], cost.cpu if what == "time" else None)
            yield Figure(f"Import {cost.count:,} {whole.name}, {what}", unit, side, tabled=True)


def _cost(options: Options, records: Records, *, keep: bool) -> Cost:
    runs = []
    for _ in range(options.runs):
        with new_home(options) as home:
            runs.append(records.import_into(home, memory=True))
            disk = {part: home.megabytes(part) for part in ("catalog", "index")}
            if keep:
                shutil.rmtree(records.kept_home, ignore_errors=True)
                home.path.rename(records.kept_home)
    taken = median_time("Xunmi", runs)
    amounts = {"time": taken.value, "memory": median_memory("Xunmi", runs).value, **disk}
    return Cost(records.count, taken.cpu or 0, amounts)


def churn(options: Options) -> Iterator[Figure]:
    """Change 5% and remove 2% of a tenth of the --mixed texts seven times; compare with a reindex.

    The texts are files in a folder, since an import removes nothing. It runs once: it measures bytes.
    """
    texts, rng = mixed(passage_pool(options)), random.Random(1)
    with scratch_folder(options) as root, new_home(options) as home:
        files = [
            root / str(n // _FILES_A_FOLDER) / f"{n}.txt" for n in range(max(1, options.mixed // _FACTOR))
        ]
        _write(files, texts, "start")
        home.run("crawl", root)
        for day in range(_ROUNDS):
            rng.shuffle(files)
            for _ in range(int(_SHARE_REMOVED * len(files))):
                files.pop().unlink()
            _write(changed := files[: int(_SHARE_CHANGED * len(files))], texts, f"day{day}")
            home.measure("churn", "crawl")
            same("changed files", Xunmi=home.total(f'"day{day}"'), written=len(changed))
        worn = _index_megabytes(home, len(files))
        home.run("reindex")
        fresh = _index_megabytes(home, len(files))
    note = f"{len(files):,} files left; {number(worn)} MB against {number(fresh)}"
    yield Figure("The index after a week", "× fresh", ours(worn / fresh), limit=_MAX_BLOAT, note=note)


def _write(files: list[Path], texts: Iterator[Text], mark: str) -> None:
    for file, text in zip(files, islice(texts, len(files)), strict=True):
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"{mark} {text.title}\n{text.text}", "utf-8")


def _index_megabytes(home: Home, files: int) -> float:
    same("files", Xunmi=home.total("type:txt"), written=files)
    return home.megabytes("index")
