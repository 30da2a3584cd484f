import pickle
import random
import subprocess
import sys

import pytest

from tests.extract.fetching import FORMATS, fetch
from tests.extract.making.archives import zip_of
from tests.extract.making.compound import doc
from tests.extract.making.packages import docx, epub, odf, ofd
from tests.extract.making.printed import pdf, rtf
from xunmi.extract.formats import BUILT_IN, BYTE_LIMIT, DOCUMENT_LIMIT, PROBE_BYTES, Formats, Parser, Raw
from xunmi.extract.reading import Document

WORDS = "消防演练通知"
NOISE = random.Random(0).randbytes(100_000)
SAMPLES = {
    "pdf": pdf(WORDS),
    "doc": doc(WORDS),
    "docx": docx(WORDS),
    "odt": odf(f"<text:p>{WORDS}</text:p>"),
    "epub": epub(f"<p>{WORDS}</p>"),
    "ofd": ofd([(0, 0, WORDS)]),
    "rtf": rtf(WORDS),
    "html": f'<!-- saved --><html><meta charset="gb2312"><p>{WORDS}'.encode("gbk"),
}


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("name", ["a.doc", "A.PDF", "a.txt", "a.zip", "a.mp3", "no extension"])
def test_the_content_decides(kind, name):
    assert fetch(name, SAMPLES[kind]).blocks == [WORDS]


@pytest.mark.parametrize("media_type", ["application/octet-stream", "application/x-msdownload", "text/html"])
def test_a_download_script_needs_no_ranges(media_type):
    data = docx(WORDS, extra={"word/media/a.png": NOISE})
    assert fetch("download.jsp", data, media_type, ranges=False, sized=False).blocks == [WORDS]
    assert fetch("download.jsp", b"\r\n\r\n" + pdf(WORDS), media_type).blocks == [WORDS]


@pytest.mark.parametrize("sized", [True, False])
def test_a_file_without_extension_is_fetched_whole_only_if_it_is_readable(sized):
    data = docx(WORDS, extra={"word/media/a.png": NOISE})
    read = fetch("report", data, sized=sized)
    assert (read.blocks, read.cut) == ([WORDS], False)
    assert fetch("report", data, ranges=False).reason == "only its beginning could be fetched"
    text = fetch("README", b"a line\n" * 10_000 + b"the end", sized=sized)
    assert text.text.endswith("the end") and not text.cut
    program = fetch("ls", b"\x7fELF\0" + NOISE, sized=sized)
    assert (program.reason, program.fetched) == ("its format is not read", PROBE_BYTES)


def test_a_private_key_is_not_read():
    assert fetch("id_rsa", b"-----BEGIN OPENSSH PRIVATE KEY-----\nabc").reason == "its format is not read"


@pytest.mark.parametrize(
    ("name", "media_type"),
    [
        *((name, None) for name in ("a.psd", "a.exe", ".env", "~$a.docx", "._a.pdf")),
        *(("thumb.php", "image/svg+xml"), ("feed", "application/rss+xml"), ("api.jsp", "application/json")),
        *(("a.exe", "application/octet-stream"), ("a.iso", "text/plain"), ("a.ts", "video/mp2t")),
    ],
)
def test_what_is_never_fetched(name, media_type):
    assert FORMATS.first_bytes(name, media_type) == 0
    assert FORMATS.refusal(name, media_type) == "its format is not read"


def test_a_document_over_the_limit_is_refused_and_a_text_is_not():
    assert FORMATS.first_bytes("a.pdf", size=DOCUMENT_LIMIT + 1) == 0
    assert FORMATS.refusal("a.pdf", size=DOCUMENT_LIMIT + 1) == "it is larger than 64 MB"
    assert FORMATS.first_bytes("a.log", size=DOCUMENT_LIMIT + 1) == BYTE_LIMIT
    assert fetch("a.pdf", pdf(WORDS) + bytes(DOCUMENT_LIMIT), sized=False).reason == "it is larger than 64 MB"


@pytest.mark.parametrize(
    ("name", "media_type", "data", "parser"),
    [
        ("File:a.pdf", "text/html", b"<p>about a.pdf", "html"),
        ("a.md", None, b'<p align="center">logo</p>', "markdown"),
        ("a.txt", None, "text".encode("utf-16"), "plain"),
        ("a.txt", None, b"ID3 tags explained; files start with %PDF-", "plain"),
        ("a.csv", "application/vnd.ms-excel", b"a,b", "office"),
        ("a.zip", None, zip_of({"a.docx": docx("a"), "my/word/document.xml": "a"}, method=0), "zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_lookalikes(name, media_type, data, parser):
    assert FORMATS.choose(Raw(data, name, media_type=media_type)).name == parser


def shout(raw):
    return Document(raw.data.decode().upper())


def broken(_):
    raise RuntimeError


def test_an_earlier_parser_wins_also_inside_archives():
    formats = pickle.loads(
        pickle.dumps(Formats([Parser(name="loud", read=shout, types=("txt",)), *BUILT_IN]))
    )
    assert fetch("a.txt", b"quiet", formats=formats).text == "QUIET"
    assert fetch("a.zip", zip_of({"a.txt": "quiet"}), formats=formats).blocks == ["a.txt", "QUIET"]


def test_a_broken_parser_is_named_and_costs_only_its_own_files():
    mine = [Parser(name="mine", read=broken, types=("x",)), Parser(name="nosy", read=shout, sniff=broken)]
    formats = Formats([*mine, *BUILT_IN])
    assert (
        fetch("a.x", b"a", formats=formats).reason
        == "it is damaged, or the mine reader failed (RuntimeError)"
    )
    assert fetch("a.txt", b"fine", formats=formats).text == "fine"


def test_libraries_load_only_when_they_read():
    program = """
import sys
from xunmi.extract.formats import BUILT_IN, Formats, Raw
from xunmi.extract.reading import read
libraries = {"turbohtml", "pypdfium2", "office_oxide", "anydoc", "olefile", "tinytag", "tarfile"}
print(*libraries & set(sys.modules), end="|")
[read(Formats(BUILT_IN), raw) for raw in (Raw(b"a", "a.txt"), Raw(b"<p>a", "a.html"))]
print(*libraries & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "|turbohtml"
