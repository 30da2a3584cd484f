import bz2
import gzip
import lzma
import random
import zipfile
from functools import partial

import pytest

from tests.extract.fetching import fetch
from tests.extract.making.archives import rar4_of, rar5_of, sevenzip_of, tar_of, zip_of
from tests.extract.making.packages import docx
from tests.extract.making.printed import pdf
from tests.extract.making.recordings import mp3
from xunmi.extract import archives, reading
from xunmi.extract.formats import BYTE_LIMIT
from xunmi.extract.members import NESTING_LIMIT, Allowance

MEMBERS = {
    "资料/说明.txt": "请先阅读安装说明".encode("gbk"),
    "资料/方案.docx": docx("消防演练"),
    "照片.jpg": b"\xff\xd8",
    "歌.mp3": mp3(3, v1=("晴天", "", "")),
}
HUGE = {"前.txt": b"first", "电影.mkv": bytes(BYTE_LIMIT + 200_000), "后.txt": b"last"}
LISTERS = {
    "a.rar": rar4_of,
    "gbk.rar": partial(rar4_of, encoding="gbk"),
    "new.rar": rar5_of,
    "a.7z": sevenzip_of,
    "plain.7z": partial(sevenzip_of, packed_header=False),
}


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("packer", ["zip", "", "gz", "bz2", "xz"])
def test_names_and_then_texts(packer, encoding):
    data = zip_of(MEMBERS, encoding) if packer == "zip" else tar_of(MEMBERS, packer, encoding)
    read = fetch(f"a.{packer or 'tar'}", data)
    assert (read.blocks, read.cut) == ([*MEMBERS, "请先阅读安装说明", "消防演练", "晴天"], False)


def test_big5_names_whose_bytes_include_a_backslash():
    names = ["功課/會議記錄.jpg", "許可證.jpg"]
    assert fetch("a.zip", zip_of(dict.fromkeys(names, b"x"), "big5")).blocks == names


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_one_packed_file(packer):
    assert fetch("a.pdf.gz", packer.compress(pdf("text"))).blocks == ["a.pdf", "text"]


@pytest.mark.parametrize("members", [MEMBERS, HUGE], ids=["small", "huge"])
@pytest.mark.parametrize("name", LISTERS)
def test_rar_and_7z_give_names(name, members):
    read = fetch(name, LISTERS[name](members))
    assert (read.blocks, read.cut) == (list(members), False)
    assert read.fetched < 5 << 20


@pytest.mark.parametrize("make", [rar4_of, rar5_of, sevenzip_of])
def test_names_behind_a_password(make):
    assert fetch("a.rar", make(MEMBERS, password=True)).reason == "it is protected by a password"


def test_a_zip_with_a_password_gives_names():
    data = bytearray(zip_of({"工资.txt": b"secret"}))
    data[6] |= 1
    data[data.index(b"PK\1\2") + 8] |= 1
    read = fetch("a.zip", bytes(data))
    assert (read.blocks, read.cut) == (["工资.txt"], True)


def test_a_huge_zip_gives_all_names_and_the_texts_that_were_fetched():
    members = HUGE | {"结尾.jpg": bytes(200_000)}
    read = fetch("a.zip", zip_of(members, "gbk", zipfile.ZIP_STORED))
    assert (read.blocks, read.cut) == ([*members, "first"], True)
    assert read.fetched < BYTE_LIMIT + 100_000


@pytest.mark.parametrize("source", [{"ranges": False}, {"sized": False}])
def test_where_the_end_is_out_of_reach(source):
    for data in (zip_of(HUGE, "gbk", zipfile.ZIP_STORED), tar_of(HUGE)):
        read = fetch("a.zip", data, **source)
        assert (read.blocks, read.cut) == (["前.txt", "电影.mkv", "first"], True)
    read = fetch("a.rar", rar5_of(HUGE), **source)
    assert (read.blocks, read.cut) == (["前.txt", "电影.mkv"], True)
    assert fetch("a.7z", sevenzip_of(HUGE), **source).reason == "its list of members could not be fetched"


def test_an_unfinished_download():
    members = {"a.txt": b"first", "b.jpg": random.Random(0).randbytes(90_000)}
    for data in (zip_of(members), tar_of(members, "gz")):
        read = fetch("a.zip", data[:60_000])
        assert (read.blocks, read.cut) == (["a.txt", "b.jpg", "first"], True)
    assert fetch("a.zip", b"\0nothing of the kind").reason == "it is damaged"


def test_a_bad_member_costs_only_itself():
    read = fetch("a.zip", zip_of({"a.pdf": b"%PDF-", "b.txt": b"fine"}))
    assert (read.blocks, read.cut) == (["a.pdf", "b.txt", "fine"], True)


@pytest.mark.parametrize("depth", [NESTING_LIMIT, NESTING_LIMIT + 1])
def test_nesting(depth):
    data = zip_of({"a.txt": b"core"})
    for _ in range(depth - 1):
        data = zip_of({"inner.zip": data})
    read = fetch("a.zip", data)
    assert ("core" in read.blocks, read.cut) == (depth == NESTING_LIMIT, depth > NESTING_LIMIT)


@pytest.mark.parametrize(
    ("limit", "blocks"),
    [
        ({"unpacked": 3}, ["a.txt", "b.txt", "one"]),
        ({"characters": 3}, ["a.txt", "b.txt", "one"]),
        ({"members": 1}, ["a.txt", "one"]),
        ({"deadline": 0}, ["a.txt", "b.txt"]),
    ],
)
def test_each_limit_marks_the_text_as_cut(monkeypatch, limit, blocks):
    monkeypatch.setattr(reading, "Allowance", partial(Allowance, **limit))
    read = fetch("a.zip", zip_of({"a.txt": b"one", "b.txt": b"two"}))
    assert (read.blocks, read.cut) == (blocks, True)


def test_a_tar_is_not_unpacked_without_end_for_its_names(monkeypatch):
    monkeypatch.setattr(archives, "EXPANSION_LIMIT", 10_000)
    read = fetch("a.tgz", tar_of({"a.bin": bytes(20_000), "b.bin": b"b"}, "gz"))
    assert (read.blocks, read.cut) == (["a.bin"], True)


def test_archives_with_the_same_names_are_not_copies():
    ids = [fetch("a.zip", zip_of({"a.jpg": data})).id for data in (b"1", b"1", b"2")]
    assert ids[0] == ids[1] != ids[2]
