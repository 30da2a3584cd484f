import pytest

from tests.driving import library, load, marks, names, write
from xunmi.index.embedded import queries, ranking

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


@pytest.mark.parametrize(
    ("word", "by_chance", "meant"),
    [
        ("和服", "产品和服务", "在日本，人们过节时常常穿和服上街"),
        ("华人", "中华人民共和国", "当地的许多华人每年都会回乡探亲"),
        ("华人", "中華人民共和國", "當地的許多華人每年都會回鄉探親"),
        ("学生", "化学生物", "这所学校的大学生每年都会回乡探亲"),
    ],
)
def test_a_word_ranks_above_the_same_characters_across_other_words(engine, word, by_chance, meant):
    load(engine, {f"chance{number}": f"{by_chance} {number}" for number in range(60)} | {"meant": meant})
    pages = [engine.search(word, offset=offset, explain=True) for offset in range(0, 70, 10)]
    hits = [hit for page in pages for hit in page.hits if not hit.missing]
    assert hits[0].path == engine.search(f'"{word}"').hits[0].path == "/meant"
    assert len({hit.id for hit in hits}) == len(hits) == pages[0].total == 61
    first, second = (hit.explanation for hit in hits[:2])
    assert first.score > second.score
    assert second.parts[-1].part == f"{word} only across other words"
    assert second.score == pytest.approx(sum(part.score for part in second.parts) * second.standing, abs=1e-3)


def test_a_whole_word_in_the_title_counts_however_often_the_text_has_it_by_chance(engine):
    load(engine, {"both": {"title": "和服", "text": "产品和服务。" * 30}})
    [hit] = engine.search("和服", explain=True).hits
    assert all(part.score > 0 for part in hit.explanation.parts)


def test_a_sources_weight_moves_its_hits_and_changes_nothing_else(engine, tmp_path):
    for name, filler in (("near", ""), ("far", " and so on")):
        write(tmp_path / name, {f"{n}.txt": f"plan {name} {n}" + filler + " x" * (n % 3) for n in range(12)})
        engine.crawl(engine.add(tmp_path / name, name=name))

    def sources(**options):
        pages = [engine.search("plan", offset=at, limit=7, **options) for at in range(0, 28, 7)]
        hits = [hit for page in pages for hit in page.hits]
        assert len({hit.id for hit in hits}) == len(hits) == pages[0].total == 24
        return [hit.source for hit in hits]

    assert sources() == ["near"] * 12 + ["far"] * 12
    by_name = sources(sort="name")
    engine.add(tmp_path / "far", name="far", weight=3)
    assert sources() == sources(group=True) == ["far"] * 12 + ["near"] * 12
    assert sources(sort="name") == by_name


def test_very_many_matches_are_counted_exactly_and_the_best_are_ranked_in_full(engine, monkeypatch):
    texts = {f"apart{n}": f"budget {'x ' * (9 + n % 7)} report" for n in range(150)}
    load(engine, texts | {"near": "budget report " + "x " * 10, "other": "budget"})
    in_one_step = [hit.id for hit in engine.search("budget report").hits]
    monkeypatch.setattr(ranking, "MAX_MATCHES_RANKED", 10)
    monkeypatch.setattr(ranking, "MIN_WORK_SAVED", 10)
    pages = [engine.search("budget report", offset=offset, limit=40) for offset in range(0, 160, 40)]
    hits = [hit for page in pages for hit in page.hits]
    assert (hits[0].path, [hit.id for hit in hits[:10]]) == ("/near", in_one_step)
    assert len({hit.id for hit in hits}) == len(hits) == pages[0].total == 151


@pytest.mark.parametrize("query", ["budget", "budget -x9", "budget report"])
def test_a_word_in_nearly_every_entry_keeps_its_matches_and_their_order(engine, monkeypatch, query):
    texts = {f"n{n}": f"budget report x{n} {'y ' * n}" for n in range(150)}
    load(engine, texts | {"budget": "report", "budget plan": "budget report", "mybudgets": "report"})

    def found():
        pages = [engine.search(query, offset=offset, limit=40) for offset in range(0, 160, 40)]
        return {page.total for page in pages}, [hit.path for page in pages for hit in page.hits]

    totals, paths = found()
    for name in ("MAX_MATCHES_RANKED", "MIN_WORK_SAVED", "MAX_MATCHES_WEIGHTED"):
        monkeypatch.setattr(ranking, name, 10)
    assert found() == (totals, paths)
    assert (totals, "/mybudgets" in paths) == ({len(set(paths))}, True)


def test_a_common_long_word_beside_a_rare_one_keeps_its_matches_and_scores(engine, monkeypatch):
    texts = {f"common{n}": "人民政府" * (1 + n % 3) for n in range(30)}
    both = {"twice": "人民政府，人民政府，航道", "once": "人民政府，航道，其他", "人民政府": "航道"}
    load(engine, texts | both | {"apart": "人民，政府，民政，航道"})

    def found():
        results = engine.search("人民政府 航道", explain=True)
        return results.total, [(hit.path, hit.missing, hit.explanation) for hit in results.hits]

    plain = found()
    monkeypatch.setattr(queries, "_COSTLY_MARGIN", 0)
    assert (found(), plain[0]) == (plain, 3)


@pytest.mark.parametrize(("others", "near"), [(3, "招生的简章"), (520, "招生简章")])
def test_chinese_words_that_stand_together_come_first_however_common_they_are(engine, others, near):
    filler = "学校今年的工作安排如下"
    texts = {f"apart{number}": f"招生{filler}简章" for number in range(others)}
    load(engine, texts | {"near": (near + filler)[: len(filler) + 4]})
    assert names(engine, "招生 简章")[0] == "near"


@pytest.mark.parametrize("query", ["安全检查 OR 期末考试", '安全检查 OR "期末"'])
def test_no_character_of_an_absent_alternative_is_marked(query):
    with library({"a": "本学期的安全检查"}) as engine:
        assert marks(engine.search(query).hits[0].snippet_html) == ["安全检查"]
