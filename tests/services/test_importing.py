import json

import pytest

from tests.driving import load, paths
from xunmi import UsageError

LINES = '{"url": "http://127.0.0.1:9/a", "title": "通知", "text": "下周一全楼停电检修"}\n\n{"url": "b.pdf"}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_they_are_really_saved(engine, tmp_path, encoding, newline):
    (file := tmp_path / "in.jsonl").write_bytes(LINES.replace("\n", newline).encode(encoding))
    report = engine.import_file(file)
    assert (report.source, report.added, report.notes) == ("in", 2, [])
    assert [hit.title for hit in engine.search("停电 OR type:pdf").hits] == ["通知", "b.pdf"]


def test_bad_lines_are_named_by_number_and_the_rest_is_kept(engine, tmp_path):
    bad = [b"{oops", b'{"title": "x"}', b"[1]", b'{"url": "u", "text": 5}', b'{"url": "u", "text": "\xff"}']
    bad += [
        b'{"url": "u", "modified": "01/02/2024"}',
        b'{"url": " "}',
        b'{"url": "http://[x"}',
        b'{"x":' + b"[" * 10**5,
    ]
    good = '{"url": "ftp://li:secret@127.0.0.1/x", "text": "停电", "id": "a1", "source": "甲/乙"}'.encode()
    (file := tmp_path / "in.jsonl").write_bytes(b"\n".join([*bad, good]))
    report = engine.import_file(file)
    assert [note.partition(":")[0] for note in report.notes] == [f"line {n + 1}" for n in range(len(bad))]
    assert (report.ok, [hit.url for hit in engine.search("停电").hits]) == (True, ["ftp://127.0.0.1/x"])


def test_a_file_without_one_good_line_leaves_no_source(engine, tmp_path):
    (file := tmp_path / "in.jsonl").write_text("hello\n")
    assert "No line" in engine.import_file(file).problem
    assert engine.sources() == []


def test_importing_again_replaces_by_address_and_crawling_leaves_it_alone(engine):
    load(engine, {"a": "old", "b": "same", "c": "stays", "d": "emptied"})
    report = load(engine, {"a": "new", "b": "same", "d": {}})
    assert (report.added, report.updated, report.entries) == (0, 2, 4)
    assert engine.crawl() == []
    assert paths(engine, "new OR same OR stays OR old OR emptied") == ["/a", "/b", "/c"]
    assert paths(engine, "old") == []


def test_a_wrong_source_or_detail_costs_only_its_line(engine, tmp_path):
    wrong = [{"source": "a/b"}, {"source": "b", "audience": "?"}, {"details": {"seconds": "nan"}}]
    lines = ({"url": f"/{n}", "audience": "users"} | fields for n, fields in enumerate([{}, *wrong, {}]))
    (file := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert (engine.import_file(file).failed, paths(engine)) == (3, ["/0", "/4"])


@pytest.mark.parametrize("document", ['[{"url": "/a"},\n{"url": "/b"}\n]', '{\n  "url": "/a"\n}'])
def test_one_json_document_is_named_as_such(engine, tmp_path, document):
    (file := tmp_path / "in.json").write_text(document)
    with pytest.raises(UsageError, match="not JSON Lines"):
        engine.import_file(file)


def test_a_table_from_a_western_spreadsheet(engine, tmp_path):
    rows = "url;title;size;date\r\n/a;Crème brûlée;8,1234E+04;14-Mar-2026\r\n"
    (file := tmp_path / "in.csv").write_bytes((rows * 2).encode("cp1252"))
    assert engine.import_file(file).notes == []
    assert [(r.title, r.size, r.modified[:10]) for r in engine.export()] == [
        ("Crème brûlée", 81234, "2026-03-14")
    ]
