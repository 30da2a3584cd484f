"""Limits that take seconds or hundreds of megabytes to reach, each at its value and far past it."""

import gzip
import itertools
import json
import zipfile

from tests.extract.making.packages import docx, epub, odf, ofd
from tests.extract.making.printed import pdf
from tests.limits.quick import SITE, bounded, sparse
from xunmi.extract.document import Raw
from xunmi.extract.sitemaps import read_guide

MB, FAR = 1 << 20, 1 << 36
LINE = "lantern 图书馆的开放时间 0123456789 abcdefghijklmnopqrstuvwxyz\n".encode().rjust(128)


def crawled(engine, folder):
    """For each file, whether its text is whole, cut or unread."""
    engine.crawl(folder)
    return {r.name: "cut" if r.cut else "whole" if r.text else "unread" for r in engine.export()}


def filled(file, opening, piece, size, closing=b""):
    with file.open("wb") as opened:
        opened.write(opening)
        count = (size - len(opening) - len(closing)) // len(piece)
        opened.writelines(itertools.repeat(piece, count))
        opened.write(closing.rjust(size - opened.tell()))


def try_text_files(engine, folder):
    for name, size in (("txt", 16 * MB), ("csv", 16 * MB), ("html", 16 * MB), ("py", 2 * MB)):
        piece = b"<p>" * (name == "html") + LINE
        filled(folder / f"at.{name}", b"", piece, size)
        sparse(folder / f"far.{name}", piece * 100, FAR)
    assert crawled(engine, folder) == {
        f"{size}.{name}": "cut" for size in ("at", "far") for name in ("txt", "csv", "html", "py")
    } | {"at.py": "whole"}


def try_documents(engine, folder):
    for name, size in (("at", 64 * MB), ("past", 64 * MB + 1)):
        filled(folder / f"{name}.rtf", b"{\\rtf1 lantern", b"\n" * 1024, size, b"}")
        filled(folder / f"{name}.eml", b"Subject: a\n\nlantern", b" " * 75 + b"\n", size)
    for kind, opening in (("docx", docx("a")), ("pdf", pdf("a")), ("eml", b"Subject: a\n\nlantern\n")):
        sparse(folder / f"far.{kind}", opening, FAR)
    assert (found := crawled(engine, folder)) == {
        "at.rtf": "whole",
        "at.eml": "whole",
        "past.eml": "cut",
        "far.eml": "cut",
        **dict.fromkeys(("past.rtf", "far.docx", "far.pdf"), "unread"),
    }, found


def try_unpacked_xml(engine, folder):
    packages = {
        "docx": docx("a"),
        "odt": odf("<text:p>a</text:p>"),
        "epub": epub("a"),
        "ofd": ofd([(1, 1, "a")]),
    }
    for (kind, package), (name, size) in itertools.product(packages.items(), (("at", 255), ("far", 1024))):
        (file := folder / f"{name}.{kind}").write_bytes(package)
        with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            with archive.open("x/content.xml", "w") as opened:
                opened.writelines([b"<x>", *[b" " * MB] * size, b"</x>"])
    found = crawled(engine, folder)
    assert found == {
        f"{name}.{kind}": state for kind in packages for name, state in (("at", "whole"), ("far", "unread"))
    }, found


def try_archives(engine, folder):
    for name, count in (("at", 50_000), ("far", 250_000)):
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
            for number in range(count):
                archive.writestr(f"{number}.bin", "")
    blank = gzip.compress(b"a".ljust(16 * MB))
    (folder / "bomb.txt.gz").write_bytes(blank * 900)
    with zipfile.ZipFile(folder / "bombs.zip", "w") as archive:
        for number in range(900):
            archive.writestr(f"{number}.txt.gz", blank)
    for kind, opening in (("rar", b"Rar!\x1a\x07\x01\0"), ("7z", b"7z\xbc\xaf\x27\x1c"), ("mp3", b"ID3\x03")):
        sparse(folder / f"far.{kind}", opening, FAR)
    found = crawled(engine, folder)
    assert len(found) == 7 and [name for name in found if found[name] == "whole"] == ["at.zip"], found
    assert [found[name] for name in ("far.zip", "bomb.txt.gz", "bombs.zip")] == ["cut"] * 3


def try_sitemaps(engine, folder):
    entry = b"<url><loc>http://h.test/%d</loc></url>"
    at = b"<urlset>" + b"".join((entry % number).ljust(1048) for number in range(50_000))
    assert len(read_guide(Raw(gzip.compress(at, 1), url=SITE))) == 50_000
    far = gzip.compress(at.ljust(500 * MB) + entry % -1, 1)
    assert len(read_guide(Raw(far, url=SITE))) == 50_000


def try_seed_lists(engine, folder):
    def add(count):
        (file := folder / "seeds").write_text("".join(f"{SITE}{number}\n" for number in range(count)))
        assert len(engine.add(file).options.seeds) == count

    bounded(add, 100_000, "100,000")


def try_lines_of_an_import(engine, folder):
    for name, header, opening, closing in (
        ("in.jsonl", b"", b'{"url": "/a", "text": "', b'"}\n'),
        ("in.csv", b"url,text\n", b'/a,"', b'"\n'),
    ):
        with (file := folder / name).open("wb") as opened:
            opened.write(header)
            for size in (64_000_000, 64_000_001):
                opened.writelines([opening, b"a " * 16, b"a" * (size - 32 - len(opening + closing)), closing])
            opened.seek(1 << 30, 1)
            opened.write(b"\n" + opening.replace(b"/a", b"/b") + closing)
        report = engine.import_file(file)
        assert (report.done, ["64,000,000" in note for note in report.notes]) == (4, [True] * 2), report


def try_sources_of_an_import(engine, folder):
    lines = (json.dumps({"url": "/a", "source": f"s{n}", "audience": "users"}) for n in range(100_000))
    (file := folder / "in.jsonl").write_text("\n".join(lines))
    report = engine.import_file(file)
    assert (report.entries, report.failed, "1,000 sources" in report.notes[0]) == (1000, 99_000, True)
