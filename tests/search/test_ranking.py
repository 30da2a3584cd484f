import pytest

from tests.driving import library, load, marks, names

FILLER = "其他无关的内容。" * 40


@pytest.mark.parametrize(
    ("query", "better", "worse"),
    [
        (
            "放假通知",
            {"text": "放假通知", "modified": "2026-09-01"},
            {"text": "放假通知", "modified": "2019-09-01"},
        ),
        (
            "国庆节放假通知",
            {"title": "关于国庆节放假的通知", "text": f"各单位：国庆节放假七天。{FILLER}"},
            {"title": "通知公告", "text": "关于国庆节放假的通知\n\n关于停电的通知\n\n关于体检的通知"},
        ),
        ("图书馆", "图书馆规则", "圖書館規則"),
        ("圖書館", "圖書館規則", "图书馆规则"),
        ("乾", "乾杯", "干杯"),
        ("budget", {"title": "budget", "text": "plan"}, {"title": "plan", "text": "budget"}),
        ("heat transfer", "heat transfer " + "x " * 30, "heat " + "x " * 30 + "transfer"),
        ("招生 简章", f"招生的简章{FILLER}", f"招生的{FILLER}简章"),
        ("招生计划", "招生计划在南方", "计划在南方招生"),
    ],
)
def test_the_better_of_two_goes_first(query, better, worse):
    # In both orders, since a tie would go by position.
    with library({"0": worse, "1": better, "2": worse}) as engine:
        assert names(engine, query)[0] == "1"
        assert engine.search(query).total == 3


def test_explanation_adds_up_to_the_score_that_orders_the_hits():
    with library(
        {"a": {"title": "预算", "text": "年度预算 budget"}, "b": "预算 budgets", "c": "预备"}
    ) as engine:
        hits = engine.search("预算 budget", explain=True).hits
    for hit in hits:
        why = hit.explanation
        assert why.score == pytest.approx(why.standing * sum(part.score for part in why.parts), rel=1e-3)
        assert 1 < why.standing < 2
    assert hits[0].explanation.score > hits[1].explanation.score
    assert "预算 in the title" in [part.part for part in hits[0].explanation.parts]


def test_an_undated_entry_stands_the_same_whether_or_not_others_have_dates():
    for other in ({"text": "会议"}, {"text": "会议", "modified": "2026-03-01"}):
        with library({"a": "预算", "b": other}) as engine:
            [hit] = engine.search("预算", explain=True).hits
        assert hit.explanation.standing == pytest.approx(1.36, abs=1e-3)


def test_the_snippet_is_the_passage_with_most_of_the_query():
    text = f"停电。{FILLER}" * 50 + f"周三停电检修。{FILLER}"
    with library({"a": text, "b": f"停电{FILLER}检修{FILLER}"}) as engine:
        snippets = {hit.path: hit.snippet_html for hit in engine.search("停电 检修").hits}
    assert "周三<mark>停电检修</mark>。" in snippets["/a"]
    assert marks(snippets["/b"]) == ["停电", "检修"]
    assert max(map(len, snippets.values())) < 200


def test_a_long_text_is_found_at_its_end_and_a_longer_one_is_marked_as_cut():
    with library({"long": "字" * 1_900_000 + "结尾", "longer": "开头" + "字" * 2_000_000}) as engine:
        assert marks(engine.search("结尾").hits[0].snippet_html) == ["结尾"]
        assert [hit.cut for hit in engine.search("开头").hits[:1] + engine.search("结尾").hits[:1]] == [
            True,
            False,
        ]
        assert sorted(hit.missing for hit in engine.search("结尾 开头 a b c d e f g h").hits)[0][0] == "开头"


def test_the_dictionary_acts_without_a_recrawl(engine):
    load(engine, {"whole": "寻觅星图系统上线", "apart": "寻觅，星图系统上线"})
    assert len(names(engine, "觅星图")) == 2
    assert engine.words("dictionary", add=["觅星图 100 n", "", "# a remark"]) == ("觅星图",)
    assert "觅星图" in engine.analyze("寻觅星图系统").words
    assert names(engine, "觅星图") == ["whole"]
    assert "觅星图 as a whole word" in [
        p.part for p in engine.search("觅星图", explain=True).hits[0].explanation.parts
    ]
    engine.words("dictionary", remove=["觅星图"])
    assert len(names(engine, "觅星图")) == 2


def test_synonyms_act_at_once_rank_lower_and_are_named(engine):
    load(
        engine, {"typed": "电脑维修", "other": "计算机维修", "english": "personal computers", "both": "北大"}
    )
    engine.words("synonyms", add=['"电脑"，计算机, computer', "北京大学、北大、Peking University"])
    hits = engine.search("电脑").hits
    assert [(hit.path, hit.via) for hit in hits[:1]] == [("/typed", [])]
    assert {marks(hit.snippet_html)[0]: hit.via for hit in hits[1:]} == {
        "计算机": ["synonym"],
        "computers": ["synonym"],
    }
    assert names(engine, "peking university") == ["both"]
    assert names(engine, '"电脑"') == ["typed"]
    assert names(engine, "维修 -电脑") == ["other"]
    engine.words("synonyms", remove=["computer"])
    assert names(engine, "电脑") == ["typed"]
