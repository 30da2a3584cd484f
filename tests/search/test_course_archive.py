"""Names and folders, searched for as students type them."""

import pytest

import xunmi
from tests.driving import full_hits, marks, serving, write
from tests.homes import prepared

CHAPTERS = ["第一章", "第2章", "第三章", "第九章", "第十章", "第十一章"]
FILES = {
    "高等数学（三）期末.txt": "极限",
    "高等数学（一）期末.txt": "第 3 题",
    "高等数学（十三）.txt": "极限",
    "高等数学/三角函数.txt": "极限",
    "高等数学B/期中.txt": "极限",
    "高等数学A/期中B卷.txt": "极限",
    "答疑.txt": "今天讲高数，还有马原，不讲期末。" + "别的事情。" * 50,
    "线性代数/2019期末.txt": "矩阵",
    "线性代数/讲义.txt": "线性代数，线性代数",
    "大学物理/期末考试.txt": "期末考试，期末考试",
    "有机化学/期末考试安排.txt": "期末考试",
    "普通生物/期末考试范围.txt": "期末考试",
    "考试/法语期末.txt": "",
    "中国人民大学.txt": "",
    "北京师范大学.txt": "",
    "北京理工大学.txt": "",
    "马克思主义基本原理.txt": "",
    "毛泽东思想和中国特色社会主义理论体系概论.txt": "",
    "概率论与数理统计.txt": "",
    "提高学习数量的办法/学数等高.txt": "",
    "英语四级.txt": "",
    "高三语文.txt": "",
    "形势与政策.txt": "",
    "Calculus III.txt": "",
    "Calculus IV.txt": "",
    "What I think.txt": "",
    "馆舍/图书馆规则.txt": "",
    "馆舍/知识产权.txt": "",
    "地方/漯河市.txt": "",
    "地方/图书室.txt": "",
    "心理咨询预约.html": "<title>Booking form</title>text",
    **{f"书/{chapter}.txt": "" for chapter in CHAPTERS},
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    root = tmp_path_factory.mktemp("archive")
    write(root / "docs", FILES)
    with prepared(root / "home") as home:
        yield home


@pytest.fixture(scope="module")
def engine(home):
    with xunmi.Engine(home) as engine:
        engine.add(str(home.parent / "docs"))
        engine.crawl()
        yield engine


def files(engine, query, **options):
    return [
        hit.path[1:].removesuffix(".txt")
        for hit in full_hits(engine, query, **options)
        if hit.type != "folder"
    ]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        *(
            (query, "高等数学（三）期末")
            for query in ("高等数学3", "高数三", "高等数学III", "高等数学Ⅲ", "高数 3")
        ),
        ("高等数学1", "高等数学（一）期末"),
        ("高等数学13", "高等数学（十三）"),
        *((query, "高等数学B/期中") for query in ("高等数学B 期中", "高数b期中", "高等数学 B 期中")),
        *((query, "线性代数/2019期末") for query in ("线代 期末", "线代期末", "线性代数 期末")),
        ("英语4级", "英语四级"),
        ("高3语文", "高三语文"),
        ("形策", "形势与政策"),
        ("calculus 3", "Calculus III"),
        ("第3章", "书/第三章"),
        ("第二章", "书/第2章"),
        ("luohe", "地方/漯河市"),
    ],
)
def test_the_right_file_comes_first(engine, query, first):
    assert files(engine, query)[0] == first


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("人大", "人民大学"),
        ("北师大", "北京师范大学"),
        ("北理工", "北京理工"),
        ("马原", "马克思主义基本原理"),
        ("毛概", "毛泽东思想和中国特色社会主义理论体系概论"),
        ("概统", "概率论与数理统计"),
    ],
)
def test_an_abbreviation_finds_the_full_name_and_says_so(engine, query, name):
    hit = full_hits(engine, query)[-1]
    assert (marks(hit.title_html), hit.via) == ([name], ["abbreviation"])


@pytest.mark.parametrize("query", ["高数", "马原"])
def test_abbreviations_rank_below_the_word_itself_and_stay_out_of_quotes(engine, query):
    first, *others = full_hits(engine, query)
    assert (first.path, first.via) == ("/答疑.txt", [])
    assert others
    assert all(hit.via == ["abbreviation"] for hit in others)
    assert files(engine, f'"{query}"') == files(engine, query, mode="exact") == ["答疑"]
    assert "答疑" not in files(engine, f"极限 -{query}") != []


def test_the_title_filter_takes_an_abbreviation(engine):
    found = files(engine, "title:高数")
    assert "高等数学（十三）" in found
    assert "高等数学/三角函数" not in found


def test_with_several_words_an_abbreviation_ranks_below_them_all_in_full(engine):
    assert files(engine, "高数 期末")[0] == "答疑"
    assert set(files(engine, "高数 期末")[1:]) == {"高等数学（三）期末", "高等数学（一）期末"}


def test_a_match_in_a_folder_is_marked_in_the_path(engine):
    assert full_hits(engine, "线代 期末")[0].path_html == "/<mark>线性代数</mark>/2019期末.txt"


def test_a_character_that_is_no_number_is_not_found_as_one(engine):
    assert "高等数学/三角函数" not in files(engine, "高等数学3")
    assert not files(engine, "think 1")
    assert marks(full_hits(engine, "高等数学3")[0].title_html) == ["高等数学", "三"]


def test_a_compound_may_be_spread_over_folder_and_name(engine):
    assert files(engine, "期末考试")[-1] == "考试/法语期末"
    hit = engine.search("线性代数期末考试").hits[0]
    assert (hit.path, hit.missing) == ("/线性代数/2019期末.txt", ["期末考试"])


def test_chapters_sort_by_value(engine):
    assert files(engine, "folder:/书", sort="name") == [f"书/{chapter}" for chapter in CHAPTERS]


@pytest.mark.parametrize(
    ("typed", "completion"),
    [
        *((typed, "图书馆") for typed in ("tushug", "tushugu", "tusuguang", "tu shu g")),
        ("zisican", "知识产权"),
        ("guize tushug", "guize 图书馆"),
        ("心理", "心理咨询"),
        ("xinglizix", "心理咨询"),
        ("folder:/地方 tushu", "folder:/地方 图书室"),
    ],
)
def test_completion(engine, typed, completion):
    assert engine.suggest(typed)[0] == completion


def test_completion_keeps_to_the_chosen_folder(engine, home):
    with serving(home) as client:
        for folder, expected in (("/地方", ["图书室"]), ("/馆舍", ["图书馆"])):
            answer = client.get("/api/suggest", params={"q": "tushu", "folder": folder})
            assert answer.json()["suggestions"] == expected


@pytest.mark.parametrize(
    ("typed", "meant"), [("心理咨旬", "心理咨询"), ("zisichanquan", "知识产权"), ("资识", "知识")]
)
def test_did_you_mean(engine, typed, meant):
    assert engine.search(typed).suggestion == meant


def test_a_file_with_a_title_has_its_name_marked_too(engine):
    [hit] = full_hits(engine, "预约 booking")
    assert (marks(hit.name_html), marks(hit.title_html)) == (["预约"], ["Booking"])
