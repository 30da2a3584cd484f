import pytest

from tests.driving import library, marks, names

ENTRIES = {
    "年度总结.doc": {},
    "2025年度总结.doc": {},
    "titled": {"title": "年度总结.doc", "text": "标题"},
    "mention": "请查收年度总结.doc 年度总结.doc",
    "图书馆规则.pdf": {},
    "图书室.pdf": {},
    "campus": "北京大学研究生院欢迎你",
    "far": "北京的天气和大学的食堂",
    "schedule": "the examination schedule",
    "scheduler": "a scheduler",
}


@pytest.fixture(scope="module")
def engine():
    with library(ENTRIES) as engine:
        yield engine


def test_exact_puts_whole_names_before_titles_before_text(engine):
    assert names(engine, "年度总结.DOC", mode="exact") == ["年度总结.doc", "titled", "mention"]


def test_exact_takes_no_piece_of_a_name_and_no_other_form(engine):
    assert names(engine, "图书馆", mode="exact") == []
    assert names(engine, "examinations", mode="exact") == []


@pytest.mark.parametrize(
    ("query", "first", "mark"),
    [
        ("图书官规则", "图书馆规则.pdf", "图书馆规则"),
        ("涂书馆", "图书馆规则.pdf", "图书馆"),
        ("图馆规则", "图书馆规则.pdf", "图书馆规则"),
        ("tsggz", "图书馆规则.pdf", "图书馆规则"),
        ("北大京学", "campus", "北京大学"),
        ("北京大雪研究生院", "campus", "北京大学研究生院"),
        ("shcedule", "schedule", "schedule"),
        ("examinaton", "schedule", "examination"),
    ],
)
def test_fuzzy_ranks_by_similarity(engine, query, first, mark):
    hit = engine.search(query, mode="fuzzy").hits[0]
    assert (hit.path, hit.missing) == (f"/{first}", [])
    assert mark in marks(hit.title_html + hit.snippet_html)
    assert hit.via in (["similar"], ["pinyin"])


def test_fuzzy_puts_what_was_typed_first(engine):
    assert names(engine, "图书室", mode="fuzzy") == ["图书室.pdf", "图书馆规则.pdf"]


@pytest.mark.parametrize(
    ("query", "suggestion"),
    [
        ("examinaton shcedule", "examination schedule"),
        ("图书官", "图书馆"),
        ("北京大雪", "北京大学"),
        ("北京大学", None),
        ("qqqqqq", None),
        ("examination 图书馆", None),
    ],
)
def test_did_you_mean(engine, query, suggestion):
    assert engine.search(query).suggestion == suggestion


@pytest.mark.parametrize(
    ("typed", "completion"),
    [
        ("图书", "图书馆"),
        ("图书馆", "图书馆规则.pdf"),
        ("研究", "研究生院"),
        ("tushuguan", "图书馆"),
        ("exam", "examination"),
        ("examination sch", "examination schedule"),
    ],
)
def test_completion(engine, typed, completion):
    assert completion in engine.suggest(typed)


def test_completions_lead_to_results(engine):
    assert engine.suggest("examination schedul") == ["examination schedule"]
    assert engine.suggest("zzz") == engine.suggest("") == []
