"""Indexing folders: of HTML files, and of PDF and Office files."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness.errors import Failed, given, installed, same
from benchmarks.harness.figures import Figure, median_memory, median_time
from benchmarks.harness.home import Home, new_home, scratch_folder
from benchmarks.harness.memory import MB
from benchmarks.harness.options import Options
from benchmarks.peers.programs import recoll, recoll_total

# By default each leaves out a few names as junk; Recoll, for one, all that start with "cache".
_TOLERANCE = 0.01
_DOCUMENT_TYPES = ("pdf", "doc", "docx", "ppt", "pptx", "xls", "xlsx")
# Each side fails on a few files, and Recoll leaves out headers, notes and some cells.
_MIN_SHARE_READ = 0.5
_COMMON_WORD = "the"


def index(options: Options) -> Iterator[Figure]:
    """Index the HTML files of each --folder, beside Recoll."""
    folders = given(options.folder, "--folder")
    installed("recollindex", "recollq")
    for file in (file for folder in folders for file in folder.rglob("*.html") if file.is_file()):
        file.read_bytes()  # Neither side pays for the disk.
    runs, peer = [], []
    for _ in range(options.runs):
        with new_home(options) as home:
            for folder in folders:
                home.run("add", folder, "--include", "*.html")
            runs.append(home.measure("folder", "crawl", memory=True))
            found = home.total("type:html")
        with scratch_folder(options) as config:
            peer.append(recoll(folders, config, ["html"]))
            files = recoll_total(config, "ext:html")
        if not files or abs(found - files) > _TOLERANCE * files:
            raise Failed(f"Xunmi indexed {found:,} files and Recoll {files:,}")
    sides = median_time("Xunmi", runs), median_time("Recoll", peer)
    yield Figure("Index HTML files", "s", *sides, 3.5, note=f"{found:,} files; Recoll {files:,}")
    yield Figure("Memory for that", "MB", median_memory("Xunmi", runs), median_memory("Recoll", peer))


def documents(options: Options) -> Iterator[Figure]:
    """Index the PDF, Word, PowerPoint and Excel files of --office, without OCR, beside Recoll.

    The set that docs/performance.md reports on has every such file, once, from three places: the test suites
    of the row `formats`; ten Chinese manuals and samples from Debian's TeX and maintainers' documentation;
    and these packages of Debian 12, with their `.gz` files unpacked:

        dyssol-doc finalcif fonts-sil-taiheritagepro fonts-texgyre-math lib3mf-doc libdigidoc-doc
        libreoffice-dmaths libsmbios-doc libsystemc-doc libtango-doc openni-doc paml-doc previsat
        python-pomegranate-doc python-simpy-doc python3-drslib python3-rpyc-doc r-cran-gdata r-cran-kutils
        r-cran-mediana r-cran-officer r-cran-openxlsx r-cran-readxl r-cran-samr rocketcea tokyocabinet-doc
        toppic-common xlsx2csv
    """
    folder = given(options.office, "--office")
    installed("recollindex", "recollq", "pdftotext", "antiword")
    files = [file for kind in _DOCUMENT_TYPES for file in folder.rglob(f"*.{kind}")]
    size = sum(len(file.read_bytes()) for file in files)  # Neither side pays for the disk.
    runs, peer = [], []
    for _ in range(options.runs):
        with new_home(options) as home, scratch_folder(options) as config:
            home.run("add", folder, *(f"--include=*.{kind}" for kind in _DOCUMENT_TYPES))
            runs.append(home.measure("documents", "crawl", "--no-wait", memory=True))
            peer.append(recoll([folder], config, _DOCUMENT_TYPES))
            _check_both_read(home, config, len(files))
    sides = median_time("Xunmi", runs), median_time("Recoll", peer)
    yield Figure("Index documents", "s", *sides, 2.5, note=f"{len(files):,} files of {size / MB:,.0f} MB")
    yield Figure("Memory for that", "MB", median_memory("Xunmi", runs), median_memory("Recoll", peer))


def _check_both_read(home: Home, config: Path, files: int) -> None:
    """Recoll lists a file also where its helper is missing, so a word is looked for in each type."""
    found = sum(home.total(f"type:{kind}") for kind in _DOCUMENT_TYPES)
    listed = recoll_total(config, " OR ".join(f"ext:{kind}" for kind in _DOCUMENT_TYPES))
    same("files", Xunmi=found, Recoll=listed, given=files)
    for kind in _DOCUMENT_TYPES:
        ours = home.total(f"{_COMMON_WORD} type:{kind}")
        theirs = recoll_total(config, f"{_COMMON_WORD} ext:{kind}")
        if min(ours, theirs) < int(_MIN_SHARE_READ * max(ours, theirs)):
            raise Failed(f'Xunmi finds "{_COMMON_WORD}" in {ours:,} {kind} files, and Recoll in {theirs:,}')
