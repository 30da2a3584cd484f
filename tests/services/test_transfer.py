import json

import pytest
from msgspec.structs import asdict

import xunmi
from tests.driving import paths, run, write
from tests.extract.making.printed import pdf
from tests.extract.making.recordings import mp3
from tests.servers.web import Reply, page, web_server
from xunmi.model.users import INSIDER

QUERIES = [
    "*",
    "通知",
    "奖学金",
    "artist:周",
    "type:folder",
    "tongzhi",
    "path:课件",
    "after:2021",
    "联系我们 absent",
]


def results(engine, query):
    found = engine.search(query, limit=100, explain=True, facets=True)
    # An import gives new ids, and has no files to draw.
    own = dict.fromkeys(("id", "download", "cached", "preview", "thumbnail", "explanation"))
    hits = [asdict(hit) | own for hit in found.hits]
    return found.total, found.facets, sorted(hits, key=lambda hit: hit["url"])


def test_an_export_imports_to_the_same_results(engine, home, docs, tmp_path):
    write(
        docs,
        {
            "课件/通知.pdf".encode("gbk"): pdf("一", "通知"),
            "a.mp3": mp3(v1=("朋友", "周华健", "")),
            "b.bin": "",
            "own.txt": "通知",
        },
    )
    (docs / "own.txt").chmod(0o600)
    write(tmp_path, {"closed/c.txt": "通知"})
    head = '<html lang="zh"><meta name="description" content="简介"><footer>联系我们</footer>'
    pages = {
        "/": head + page("发布时间：2026年3月1日 通知", ("x", "奖学金"), "f.pdf", title="首页"),
        "/x": page("内容"),
    }
    with web_server(pages | {"/f.pdf": Reply(pdf("通知"), type="application/pdf")}) as site:
        engine.add(tmp_path / "closed", audience="admins")
        engine.crawl(docs, site.url, "closed")
    (file := tmp_path / "all.jsonl").write_text(exported := run(home, "export").stdout, "utf-8")
    start = next(line for line in map(json.loads, exported.splitlines()) if line["url"] == f"{site.url}/")
    assert (start["details"]["description"], start["details"]["language"]) == ("简介", "zh")
    assert (start["modified"][:10], start["links"][f"{site.url}/x"], bool(start["fetched"])) == (
        "2026-03-01",
        "奖学金",
        True,
    )
    assert len(run(home, "export", "closed").stdout.splitlines()) == 1

    for name in (None, "merged"):
        with xunmi.Engine(tmp_path / f"{name}-home") as other:
            assert other.import_file(file, name=name).notes == []
            assert paths(other, viewer=INSIDER) == paths(engine, viewer=INSIDER)
            if name is None:
                assert [results(other, query) for query in QUERIES] == [
                    results(engine, query) for query in QUERIES
                ]


TABLES = [
    'url,title,text,size\nhttp://a/1,通知,"停电,\n检修",1234\n',
    '通知清单\r\n\r\nTitle; URL ;正文;大小\r\n通知;http://a/1;"停电,\r\n检修";1.234\r\n;;;\r\n',
    'sep=\t\n标题\t网址\t备注\tsize\n通知\thttp://a/1\t"停电,\n检修"\t1,234\n',
]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("table", TABLES)
def test_tables_as_spreadsheets_save_them(engine, tmp_path, table, encoding):
    (file := tmp_path / "in.csv").write_bytes(table.encode(encoding))
    assert engine.import_file(file).notes == []
    [record] = engine.export()
    assert (record.url, record.title, record.text, record.size) == ("http://a/1", "通知", "停电,\n检修", 1234)


def test_bad_rows_are_named_by_line(engine, tmp_path):
    rows = 'url,text,date\n/u1,"two\nlines",2026/3/1\n,no address,\n/u2,a,b,c\n/u3,x,01/02/2024\n'
    rows += '/u4,"a"b,\n/u5,kept,\n'
    (file := tmp_path / "in.csv").write_text(rows)
    assert [note.partition(":")[0] for note in engine.import_file(file).notes] == [
        f"line {n}" for n in (4, 5, 6, 7)
    ]
    assert paths(engine) == ["/u1", "/u5"]
    file.write_text("a,b\n1,2\n")
    with pytest.raises(xunmi.UsageError, match='"url"'):
        engine.import_file(file)
