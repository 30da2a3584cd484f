import pytest

from tests.driving import load, write
from tests.extract.making.printed import pdf
from xunmi.errors import NotFound
from xunmi.services.texts import PART_LENGTH


def test_text_comes_by_page_and_in_parts_that_add_up(engine, docs):
    long = "".join(f"第{number}条 <规定>。\n" for number in range(3000)).strip()
    write(docs, {"a.pdf": pdf("first", "second"), "long.txt": long, "film.mkv": b"\0"})
    engine.crawl(docs)
    ids = {child.name: child.id for child in engine.browse("docs").entries}
    whole = engine.text(ids["a.pdf"])
    assert [(each.page, each.text.strip()) for each in whole.pages] == [(1, "first"), (2, "second")]
    assert (engine.text(ids["a.pdf"], page=2).pages, whole.page_count) == (whole.pages[1:], 2)
    parts = engine.text(ids["long.txt"]).pages
    assert "".join(each.text for each in parts) == long
    assert max(len(each.text) for each in parts) <= PART_LENGTH and parts[0].parts == len(parts) == 4
    assert engine.text(ids["long.txt"], part=3).pages == parts[2:3]
    assert engine.text(ids["film.mkv"]).pages == []
    for place in ({"page": 0}, {"page": 3}, {"part": 0}, {"page": 2, "part": 2}):
        with pytest.raises(NotFound, match="go from 1 to"):
            engine.text(ids["a.pdf"], **place)
    with pytest.raises(NotFound):
        engine.text(1 << 70)


def test_the_engine_takes_the_filters_of_http(engine):
    load(engine, {"a/x.txt": {"text": "word garden", "modified": "2020-06-01"}, "b/y.md": "word gardenia"})
    for chosen in ({"folder": "/a"}, {"type": "txt"}, {"year": 2020}):
        assert [hit.path for hit in engine.search("word", source="library", **chosen).hits] == ["/a/x.txt"]
        assert engine.suggest("gard", **chosen) == ["garden"]
    assert engine.search("word", source="other").hits == []
