"""OCR of photographed pages."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness.errors import Failed, given, installed
from benchmarks.harness.figures import Figure, Side, ours
from benchmarks.harness.home import new_home, scratch_folder
from benchmarks.harness.options import Options
from benchmarks.harness.processes import timed
from benchmarks.inputs.scans import Photo, photos
from benchmarks.inputs.texts import passages

_BLANKS_IN_CHINESE = re.compile(r"(?<=[^\0-~])\s+(?=[^\0-~])")


def _missed(pages: Sequence[Photo], texts: Sequence[str]) -> float:
    """In percent. Blanks between Chinese characters are forgiven, since Tesseract puts them everywhere."""
    plain = [" ".join(_BLANKS_IN_CHINESE.sub("", text).lower().split()) for text in texts]
    lost = [
        phrase.lower() not in text for page, text in zip(pages, plain, strict=True) for phrase in page.phrases
    ]
    return 100 * sum(lost) / len(lost)


def reading(options: Options) -> Iterator[Figure]:
    """Crawl --photos of pages of the --texts and of English, beside Tesseract and RapidOCR. It runs once."""
    installed("tesseract", "fc-match")
    pages = list(photos(passages(given(options.texts, "--texts"), 20_000), options.photos))
    with scratch_folder(options) as folder, new_home(options) as home:
        files = [folder / f"{number}.jpg" for number in range(len(pages))]
        for file, page in zip(files, pages, strict=True):
            file.write_bytes(page.jpeg)
        home.run("add", folder)
        crawl = home.measure("ocr", "crawl", memory=True)
        records = map(json.loads, home.run("export").output.strip().split("\n"))
        texts = {record["name"]: record.get("text", "") for record in records}
        if not any(texts.values()):
            raise Failed("Xunmi read no text. Is the extra ocr installed?")
        missed = _missed(pages, [texts[file.name] for file in files])
        runs = [timed("tesseract", file, "-", "-l", "chi_sim+eng", OMP_THREAD_LIMIT="1") for file in files]
        rapid = timed(
            sys.executable,
            Path(__file__).parents[1] / "peers" / "rapid_ocr.py",
            *files,
            ORT_DISABLE_TELEMETRY="1",
        )
        peers = [
            ("Tesseract", 1.6, sum(run.cpu for run in runs), [run.output for run in runs]),
            ("RapidOCR", 3.0, rapid.cpu, [file.with_suffix(".txt").read_text("utf-8") for file in files]),
        ]
    note = f"{len(pages)} pages; Xunmi's time is that of the whole crawl"
    for name, target, cpu, found in peers:
        sides = ours(crawl.cpu / len(pages)), Side(name, cpu / len(pages))
        yield Figure(f"OCR of a page, beside {name}", "CPU s", *sides, target, note=note)
        theirs = _missed(pages, found)
        yield Figure(
            f"Phrases missed, beside {name}", "%", ours(missed), Side(name, theirs), limit=min(3, theirs)
        )
    assert crawl.memory
    yield Figure("Memory of all processes for that", "MB", ours(crawl.memory.own), limit=1800)
