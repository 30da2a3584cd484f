import pytest

from tests.driving import library, names
from xunmi import QueryError, UsageError

MB = 1 << 20
ENTRIES = {
    "课件/2024/线性代数.pdf": {"text": "矩阵 cats and dogs", "size": 20 * MB, "modified": "2024-05-01"},
    "课件/讲座.mp3": {"size": 5 * MB, "modified": "2026-03-01T08:00:00Z"},
    "report(1).doc": {"title": "年度报告", "text": "note: 矩阵 dogs", "size": 1000, "modified": "2025-12-31"},
    "a1.txt": "怎么报销差旅费 cats",
    "a22.txt": "报销流程",
    "other": {"url": "https://news.school.example/notice/9.html", "text": "通知"},
}
PDF, MP3, DOC = "线性代数.pdf", "讲座.mp3", "report(1).doc"


@pytest.fixture(scope="module")
def engine():
    with library(ENTRIES) as engine:
        yield engine


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("矩阵 -cats", {DOC}),
        ("矩阵　－cats", {DOC}),
        ("矩阵NOT cats", {DOC}),
        ("通知OR流程", {"9.html", "a22.txt"}),
        ("通知 OR 矩阵 cats", {"9.html", PDF}),
        ("cats and dogs", {PDF}),
        ("cats or dogs", set()),
        ("NOT type:txt", {PDF, MP3, DOC, "9.html"}),
        ("a?.txt", {"a1.txt"}),
        ("a*.TXT", {"a1.txt", "a22.txt"}),
        ("线性？数.pdf", {PDF}),
        ("*.tx", set()),
        ("title:报告", {DOC}),
        ("title：“年度报告”", {DOC}),
        ("title:矩阵", set()),
        ("title:(报告 OR 讲座)", {DOC, MP3}),
        ("name:port(", {DOC}),
        ("name:课件", set()),
        ("path:课件", {PDF, MP3}),
        ("path:课", {PDF, MP3}),
        ("path:课件/2024", {PDF}),
        ("folder:/课件/2024", {PDF}),
        ("folder:2024", set()),
        ("site:school.example", {"9.html"}),
        ("site:news.school.example/notice", {"9.html"}),
        ("site:ool.example", set()),
        ("https://news.school.example/notice/9.html", {"9.html"}),
        ("source:library 通知", {"9.html"}),
        ("source:nothing", set()),
        ("type:PDF", {PDF}),
        ("矩阵type：.doc", {DOC}),
        ("type:audio", {MP3}),
        ("type:document 矩阵", {PDF, DOC}),
        ("type:pdf,mp3", {PDF, MP3}),
        ("size:>10MB", {PDF}),
        ("size：＜＝5mb", {MP3, DOC}),
        ("size:<5MB", {DOC}),
        ("size:1MB..10MB", {MP3}),
        ("after:2025-12-31", {DOC, MP3}),
        ("after:2026年3月", {MP3}),
        ("before:2025/12/31", {PDF}),
        ("after:2025 before:2026", {DOC}),
        ('矩阵 "dogs', {PDF, DOC}),
        ("(矩阵 dogs", {PDF, DOC}),
        ("矩阵) dogs", {PDF, DOC}),
        ("note: 矩阵", {DOC}),
        ("note:矩阵", {DOC}),
        ("report(1).doc", {DOC}),
        ("report(1).doc OR 通知", {DOC, "9.html"}),
        ("怎么报销", {"a1.txt", "a22.txt"}),
        ("如何报销？", {"a1.txt", "a22.txt"}),
        ("what are cats?", {PDF, "a1.txt"}),
        ('"怎么" 报销', {"a1.txt"}),
        ("怎么", {"a1.txt"}),
        ("", set()),
        ('""', set()),
    ],
)
def test_queries(engine, query, expected):
    assert set(names(engine, query)) == expected


@pytest.mark.parametrize(
    ("query", "position", "words"),
    [
        ("北京 AND", 3, "after it"),
        ("OR 北京", 0, "before it"),
        ("a AND OR b", 2, "after it"),
        ("(a OR) b", 3, "after it"),
        ("a size:big", 7, "10MB"),
        ("after:01/02/2024", 6, "2026-03-01"),
        ("before:2026-13", 7, "date"),
        ("字" * 1001, 1000, "at most 1000"),
        ("(" * 30 + "a OR b" + ")" * 30, 21, "nest"),
        ("NOT " * 30 + "a", 84, "nest"),
        ("*a" * 9, 0, "too complex"),
        ("*a????????b*", 0, "too complex"),
        ("*a*b* *c*d* *e*f*", 12, "patterns"),
    ],
)
def test_a_wrong_query_says_what_and_where(engine, query, position, words):
    with pytest.raises(QueryError, match=words) as caught:
        engine.search(query)
    assert caught.value.position == position


@pytest.mark.parametrize(
    "options", [{"limit": 1001}, {"offset": -1}, {"offset": 9995}, {"mode": "x"}, {"sort": "x"}]
)
def test_wrong_options_are_named(engine, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        engine.search("a", **options)


def test_partial_matches_follow_plain_words_only(engine):
    results = engine.search("矩阵 cats")
    assert results.total == 1
    assert sorted(hit.missing for hit in results.hits) == [[], ["cats"], ["矩阵"]]
    assert results.hits[0].missing == []
    for query, mode in [('"矩阵" "cats"', "smart"), ("矩阵 AND cats", "smart"), ("矩阵 cats", "exact")]:
        assert len(engine.search(query, mode=mode).hits) == 1


def test_a_partial_match_may_share_only_a_character(engine):
    results = engine.search("方阵")
    assert (results.total, [hit.missing for hit in results.hits]) == (0, [["方阵"], ["方阵"]])
    assert "矩<mark>阵</mark>" in results.hits[0].snippet_html


def test_too_much_work_is_refused_before_it_is_done(engine, monkeypatch):
    monkeypatch.setattr("xunmi.index.embedded.queries.MAX_WORK", 100)
    monkeypatch.setattr("xunmi.index.opensearch.reader.MAX_WORK", 100)
    assert engine.search('"矩阵" OR cats').total == 3
    with pytest.raises(QueryError, match="too many very common words"):
        engine.search(" OR ".join(['"矩阵"'] * 100))
