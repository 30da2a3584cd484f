import random
from functools import partial

import pytest

from tests.extract.fetching import FORMATS, fetch
from tests.extract.making import archives, compound, packages, printed, recordings
from tests.workers.hanging import HANG, TOO_SLOW, hurry_what_hangs
from tests.workers.jobs import read_all, read_or_misbehave
from xunmi.extract.formats import BUILT_IN, Formats, Parser, Raw
from xunmi.extract.reading import Document, pack
from xunmi.model.content import TEXT_LIMIT, Details, unpack_text
from xunmi.workers import Failure
from xunmi.workers.local import LocalWorkers

SENTENCE = "關於舉行消防演練的通知，請各位老師準時到場。"
TAGS = ("晴天", "周杰伦", "叶惠美")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk", "big5"])
@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.py", "README"])
def test_text_as_windows_writes_it(name, encoding):
    assert fetch(name, f"{SENTENCE}\r\nend\r\n".encode(encoding)).text == f"{SENTENCE}\nend"


def test_the_rows_of_a_table_do_not_run_together():
    data = "姓名,部门\r\n张三,财务处\r\n".encode("gbk")
    assert fetch("a.csv", data).blocks == ["姓名,部门", "张三,财务处"]


def test_a_binary_file_is_not_text():
    assert fetch("a.txt", b"\x7fELF\2\1\1\0\0\0\0\0\0\0\0\0").reason == "it is not text"
    assert fetch("a.ts", random.Random(0).randbytes(9000)).reason == "it is not text"
    assert fetch("a.log", b"a stray\0byte").text == "a stray byte"


def test_a_cut_in_a_character_does_not_spoil_the_rest():
    [content] = read_all(
        FORMATS, [Raw(f"{SENTENCE}\n{SENTENCE}".encode()[:-1], "a.txt", cut=True, final=True)]
    )
    assert (unpack_text(content.text), content.cut, content.id) == (
        f"{SENTENCE}\n{SENTENCE[:-1]}",
        True,
        None,
    )


def test_long_text_is_cut_and_marked():
    read = fetch("a.docx", packages.docx(*["字" * 1000] * (TEXT_LIMIT // 900)))
    assert (len(read.text), read.cut) == (TEXT_LIMIT, True)


def test_nuls_and_lone_surrogates_go():
    content = pack(Document("a\0b\ud800c", "t\0\udc00", details=Details(author=" x\0\ud800")))
    assert (unpack_text(content.text), content.title, content.details.author) == ("a b?c", "t ?", "x ?")


def test_page_starts_follow_the_packed_text():
    pages = [" \r\n", "one\r\nline\r\n", "two" + "." * TEXT_LIMIT, "three"]
    starts = tuple(len("".join(pages[:number])) for number in range(4))
    content = pack(Document("".join(pages), details=Details(page_starts=starts)))
    assert content.details.page_starts == (0, 0, unpack_text(content.text).index("two"))


def test_among_ten_files_one_kills_its_parser_and_one_hangs_it(monkeypatch):
    hurry_what_hangs(monkeypatch)
    formats = Formats([Parser(name="frail", read=read_or_misbehave, types=("frail",)), *BUILT_IN])
    raws = [Raw(printed.pdf(f"file {number}"), "a.pdf") for number in range(8)]
    raws[2:2] = [Raw(b"crash", "a.frail"), Raw(HANG, "b.frail")]
    workers = LocalWorkers(1)
    try:
        answers = workers.submit(partial(read_all, formats), raws).result()
    finally:
        workers.close()
    assert answers[2:4] == [Failure("it crashed the worker"), Failure(TOO_SLOW)]
    assert [unpack_text(a.text) for a in answers[:2] + answers[4:]] == [f"file {n}" for n in range(8)]


SAMPLES = {
    "a.pdf": printed.pdf("a"),
    "a.rtf": printed.rtf("a"),
    "a.doc": compound.doc("a"),
    "a.xls": compound.xls([["a"]]),
    "a.msg": compound.msg("a", "b", "c"),
    "a.docx": packages.docx("a"),
    "a.odt": packages.odf("<text:p>a</text:p>"),
    "a.ofd": packages.ofd([(0, 0, "a")]),
    "a.zip": archives.zip_of({"a.txt": b"a"}),
    "a.tgz": archives.tar_of({"a.txt": b"a"}, "gz"),
    "a.rar": archives.rar4_of({"a.txt": b"a"}),
    "b.rar": archives.rar5_of({"a.txt": b"a"}),
    "a.7z": archives.sevenzip_of({"a.txt": b"a"}),
    "a.mp3": recordings.mp3(v2=TAGS),
    "a.m4a": recordings.m4a(3, TAGS),
    "a.ogg": recordings.ogg(3, TAGS),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gets_clean_text_or_a_reason(name):
    chance = random.Random(name)
    for turn in range(40):
        data = bytearray(SAMPLES[name])
        data[chance.randrange(min(len(data), 4096))] = chance.randrange(256)
        read = fetch(name, bytes(data[: chance.randrange(len(data))] if turn % 2 else data))
        assert read.reason.startswith(("it ", "its ")) if read.reason else "\0" not in read.text
