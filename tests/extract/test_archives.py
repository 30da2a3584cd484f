import bz2
import gzip
import lzma
import os
import random
import shutil
import subprocess
import zipfile
from functools import partial

import pytest
import rars

from tests.extract.fetching import fetch
from tests.extract.making.archives import rar4_of, rar5_of, sevenzip_of, tar_of, zip_of
from tests.extract.making.packages import docx
from tests.extract.making.printed import pdf
from tests.extract.making.recordings import mp3
from xunmi.extract import archives, rar, reading, sevenzip
from xunmi.extract.formats import BYTE_LIMIT, DOCUMENT_LIMIT
from xunmi.extract.members import NESTING_LIMIT, Allowance

MEMBERS = {
    "资料/说明.txt": "请先阅读安装说明".encode("gbk"),
    "资料/方案.docx": docx("消防演练"),
    "电影.mkv": b"\x1a\x45",
    "歌.mp3": mp3(3, v1=("晴天", "", "")),
}
HUGE = {"前.txt": b"first", "电影.mkv": bytes(DOCUMENT_LIMIT), "后.txt": b"last"}
TEXTS = ["请先阅读安装说明", "消防演练", "晴天"]
SOME_LOCKED = "only a part of it could be read: files inside it are protected by a password"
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
    assert (read.blocks, read.cut) == ([*MEMBERS, *TEXTS], False)


def test_big5_names_whose_bytes_include_a_backslash():
    names = ["功課/會議記錄.jpg", "許可證.jpg"]
    assert fetch("a.zip", zip_of(dict.fromkeys(names, b"x"), "big5")).blocks == names


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_one_packed_file(packer):
    assert fetch("a.pdf.gz", packer.compress(pdf("text"))).blocks == ["a.pdf", "text"]


@pytest.mark.parametrize("name", LISTERS)
def test_rar_and_7z_give_names_and_texts(name):
    read = fetch(name, LISTERS[name](MEMBERS))
    assert (read.blocks, read.cut) == ([*MEMBERS, *TEXTS], False)


@pytest.mark.parametrize("name", ["a.rar", "new.rar", "a.7z"])
def test_a_huge_rar_or_7z_gives_all_names_and_the_texts_that_were_fetched(name):
    read = fetch(name, LISTERS[name](HUGE))
    assert (read.blocks, read.cut) == ([*HUGE, "first"], True)
    assert read.fetched < 5 << 20


def packed_rar(members, **options):
    builder = rars.RarBuilder(**options)
    for name, data in members.items():
        builder.add_bytes(data, name)
    return builder


def run_on(folder, members, program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    for name, data in members.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    subprocess.run(
        [program, *arguments],
        cwd=folder,
        check=True,
        capture_output=True,
        env={"LANG": "C.UTF-8", "PATH": os.environ["PATH"]},
    )


def by_7zip(folder, members, name, *options):
    run_on(folder, members, "7zz", "a", *options, name, *members)
    return (folder / name).read_bytes() if (folder / name).exists() else b""


@pytest.mark.parametrize("solid", [False, True])
@pytest.mark.parametrize("version", ["rar29", "rar50"])
def test_a_packed_rar(version, solid):
    read = fetch("a.rar", packed_rar(MEMBERS, format=version, solid=solid).to_bytes())
    assert (read.blocks, read.cut) == ([*MEMBERS, *TEXTS], False)


@pytest.mark.parametrize(
    "options",
    [
        "-mx5",
        "-ms=off",
        "-m0=LZMA",
        "-m0=BZip2",
        "-m0=Deflate",
        "-m0=Copy",
        "-m0=BCJ -m1=LZMA",
        "-mf=Delta:2",
    ],
)
def test_what_7zip_packs(tmp_path, options):
    members = MEMBERS | {"空.txt": b""}
    read = fetch("a.7z", by_7zip(tmp_path, members, "a.7z", *options.split()))
    assert (sorted(read.blocks), read.cut) == (sorted([*members, *TEXTS]), False)


def test_a_method_that_is_not_read_is_named(tmp_path):
    for name, option in ("a.7z", "-m0=PPMd"), ("a.zip", "-mm=PPMd"):
        read = fetch(name, by_7zip(tmp_path, {"a.txt": b"text " * 99}, name, option))
        assert read.blocks == ["a.txt"] and read.shortfall.endswith("a method that is not read")


@pytest.mark.parametrize("name", ["a.7z", "a.zip"])
def test_where_only_some_members_have_a_password(tmp_path, name):
    by_7zip(tmp_path, {"open.txt": b"public"}, name)
    read = fetch(name, by_7zip(tmp_path, {"工资.bin": b"secret"}, name, "-psesame"))
    assert (sorted(read.blocks), read.shortfall) == (["open.txt", "public", "工资.bin"], SOME_LOCKED)


@pytest.mark.parametrize("version", ["rar29", "rar50"])
def test_a_rar_with_a_password_gives_names_also_from_inside_a_zip(version):
    locked = packed_rar({"pay.txt": b"secret"}, format=version, password="sesame").to_bytes()
    read = fetch("a.zip", zip_of({"a.rar": locked}))
    assert (read.blocks, read.cut, read.shortfall) == (["a.rar", "pay.txt"], True, SOME_LOCKED)


def test_each_volume_says_what_it_is(tmp_path):
    members = {"a.txt": b"first", "b.bin": random.Random(0).randbytes(150_000)}
    packed_rar(members, store=True, volume_size=70_000).write_volumes(tmp_path / "v.part1.rar")
    by_7zip(tmp_path, members, "v.7z", "-v70k")
    last = bytearray(zip_of(members))
    last[-18] = last[-16] = 1
    (tmp_path / "v.zip").write_bytes(last)
    reads = {file.name: fetch(file.name, file.read_bytes()) for file in tmp_path.glob("v.*")}
    assert len(reads) == 7 and "first" in reads[min(name for name in reads if "part" in name)].blocks
    assert all((read.reason or read.shortfall).endswith("multi-volume archive") for read in reads.values())


def test_nothing_is_unpacked_from_behind_the_limit(tmp_path, monkeypatch):
    members = {"a.txt": b"first", "b.bin": bytes(20_000), "c.txt": b"last"}
    for module in (rar, sevenzip):
        monkeypatch.setattr(module, "EXPANSION_LIMIT", 10_000)
    for data in (packed_rar(members, solid=True).to_bytes(), by_7zip(tmp_path, members, "a.7z")):
        read = fetch("a.rar", data)
        assert (read.blocks, read.cut) == ([*members, "first"], True)


def test_a_help_file_gives_its_title_and_pages(tmp_path):
    chance = random.Random(0)
    long = " ".join(f"word{chance.randrange(3000)}" for _ in range(20_000))
    members = {
        "a.htm": '<meta charset="gbk"><p>请先阅读安装说明</p><img src="b.gif">'.encode("gbk"),
        "b.gif": chance.randbytes(70_000),
        "c.html": f"<p>{long}</p>".encode(),
        "a.hhp": b"[OPTIONS]\nCompiled file=a.chm\nTitle=Field guide\n[FILES]\na.htm\nb.gif\nc.html\n",
    }
    run_on(tmp_path, members, "chmcmd", "--no-html-scan", "a.hhp")
    data = (tmp_path / "a.chm").read_bytes()
    read = fetch("a.chm", data)
    assert (read.title, read.blocks, read.cut) == ("Field guide", ["请先阅读安装说明", long], False)
    for _ in range(20):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data))] ^= 0xFF
        read = fetch("a.chm", bytes(damaged))
        assert read.reason or read.text or read.cut


@pytest.mark.parametrize("make", [rar4_of, rar5_of, sevenzip_of])
def test_names_behind_a_password(make):
    assert fetch("a.rar", make(MEMBERS, password=True)).reason == "it is protected by a password"


def test_a_zip_with_a_password_gives_names():
    data = bytearray(zip_of({"工资.txt": b"secret"}))
    data[6] |= 1
    data[data.index(b"PK\1\2") + 8] |= 1
    read = fetch("a.zip", bytes(data))
    assert (read.blocks, read.cut, read.shortfall) == (["工资.txt"], True, SOME_LOCKED)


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
    assert (read.blocks, read.cut) == (["前.txt", "电影.mkv", "first"], True)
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
    ids = [fetch("a.zip", zip_of({"a.mkv": data})).id for data in (b"1", b"1", b"2")]
    assert ids[0] == ids[1] != ids[2]


def test_a_7z_with_a_damaged_packed_header_says_so():
    data = bytearray(sevenzip_of({"a.txt": b"first"}))
    record = 32 + int.from_bytes(data[12:20], "little")
    data[record - 30 : record] = b"\xff" * 30
    assert fetch("a.7z", bytes(data)).reason == "it is damaged"
