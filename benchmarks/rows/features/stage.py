"""A copy of a home, with sources added so that every feature has something to work on."""

import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from benchmarks.harness.errors import Absent
from benchmarks.harness.home import Home
from xunmi import Engine

Interface = Literal["command", "HTTP", "MCP", "Python"]
HUGE, SPARE = "bench-huge", "bench-spare"
TEXT_FILE, BIG_FILE = "招生简章.txt", "big.bin"
BIG_MEGABYTES = 32
_WORD = re.compile("[a-z]{3,}|[\u4e00-\u9fff]{2}")
_ENTRIES_SAMPLED, _WORDS_TRIED = 500, 20


@dataclass(frozen=True)
class Case:
    feature: str
    interface: Interface
    act: Callable[[], object]
    once: bool = False
    """It changes the home, or takes as long as the home is large."""
    prepare: Callable[[], object] | None = None


@dataclass(frozen=True)
class Files:
    """Made once, for all homes."""

    huge: Path
    """One folder of very many files, among them a long text and a big download."""
    spare: Path
    """Files to hide, and a source to remove."""
    formats: dict[str, Path]


@dataclass(frozen=True)
class Stage:
    home: Home
    files: Files
    source: str
    """The home's own largest source."""
    word: str
    """One of its most frequent words."""
    address: str
    """That of one of its entries."""


def make_files(folder: Path, entries: int, documents: Path | None) -> Files:
    files = Files(folder / "huge", folder / "spare", {})
    for parent, count in ((files.huge, entries), (files.spare, max(3, entries // 10))):
        parent.mkdir()
        for number in range(count):
            (parent / f"{number}.dat").touch()
    (files.huge / TEXT_FILE).write_text("本校今年招收本科生三千名。Admission opens in May.\n" * 5000, "utf-8")
    (files.huge / BIG_FILE).write_bytes(bytes(BIG_MEGABYTES << 20))
    by_format = defaultdict(list)
    for file in sorted(documents.rglob("*.*")) if documents else ():
        if file.is_file() and file.name != "expected.json":
            by_format[file.suffix.lower()[1:]].append(file)
    for kind, found in sorted(by_format.items()):
        (parent := folder / f"format-{kind}").mkdir()
        for number, file in enumerate(found):
            shutil.copyfile(file, parent / f"{number}-{file.name}")
        files.formats[f"{len(found)} {kind}"] = parent
    return files


def set_stage(home: Home, files: Files) -> Stage:
    with Engine(home.path) as engine:
        if not (sources := [source for source in engine.sources() if source.entries]):
            raise Absent("a home is empty")
        source = max(sources, key=lambda each: each.entries).name
        sample = list(islice(engine.export(source), _ENTRIES_SAMPLED))
        last = engine.search(f'source:"{source}"', sort="name", limit=_ENTRIES_SAMPLED).hits
        text = [f"{each.path} {each.text or ''}" for each in sample] + [hit.path for hit in last]
        counts = Counter(word for each in text for word in set(_WORD.findall(each.lower())))
        words = [word for word, _ in counts.most_common(_WORDS_TRIED)] or ["a"]
        word = max(words, key=lambda each: engine.search(each, limit=0).total)
        engine.crawl(engine.add(files.huge, name=HUGE))
    return Stage(home, files, source, word, sample[-1].url)
