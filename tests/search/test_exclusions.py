"""An exclusion removes what holds that word, and nothing else."""

import pytest

from tests.driving import library, names

ENTRIES = {
    "chart.txt": "plan",
    "holds.txt": "plan for art",
    "modern_art.txt": "plan",
    "typo.txt": "plan for atr",
    "synonym.txt": "plan for painting",
    "预算.txt": "plan",
    "spelled.txt": "plan yusuan",
    "meeting.txt": "plan 教学会议",
    "rooms.txt": "plan 教学楼的会议室",
    "meeting-title.txt": {"title": "教學會議", "text": "plan"},
    "rooms-title.txt": {"title": "教学楼的会议室", "text": "plan"},
    "mail.txt": "plan by e-mail",
    "apart.txt": "plan e of the mail",
    "chapter.txt": "plan 第3章",
    "scattered.txt": "plan 第1章 有3页",
    "xgb.tar": "plan",
    "question.txt": "what plan",
    "forms.txt": "plan salaries",
}
ART = "holds.txt modern_art.txt"


@pytest.fixture(scope="module")
def engine():
    with library(ENTRIES) as engine:
        engine.words("synonyms", add="art, painting")
        yield engine


def removed(engine, exclusion, mode):
    return ENTRIES.keys() - names(engine, f"plan {exclusion}", mode=mode)


@pytest.mark.parametrize("mode", ["smart", "exact", "fuzzy"])
@pytest.mark.parametrize(
    ("exclusion", "expected"),
    [
        ("-art", ART),
        ("NOT art", ART),
        ('-"art"', ART),
        ("NOT NOT NOT art", ART),
        ("-(art OR yusuan)", f"{ART} spelled.txt"),
        ("-(art AND for)", "holds.txt"),
        ("-(art -for)", "modern_art.txt"),
        ("-(for -art)", "typo.txt synonym.txt"),
        ("-教学会议", "meeting.txt meeting-title.txt"),
        ("-title:教学会议", "meeting-title.txt"),
        ("-title:yusuan", ""),
        ("-title:(art OR 预算)", "modern_art.txt 预算.txt"),
        ("-path:art", "modern_art.txt"),
        ("-e-mail", "mail.txt"),
        ("-第3章", "chapter.txt"),
        ("-gb.t", ""),
        ('-"gb.t"', ""),
        ("-(what AND plan)", "question.txt"),
        ('-""', ""),
        ("-name:art", "chart.txt modern_art.txt apart.txt"),
        ("-type:tar", "xgb.tar"),
        ("(-type:tar)", "xgb.tar"),
        ("-*art.txt", "chart.txt modern_art.txt apart.txt"),
    ],
)
def test_only_what_holds_the_word_is_removed(engine, exclusion, expected, mode):
    assert removed(engine, exclusion, mode) == set(expected.split())


@pytest.mark.parametrize("mode", ["smart", "exact", "fuzzy"])
def test_a_double_negation_keeps_just_what_one_removes(engine, mode):
    assert sorted(names(engine, "plan -(-art)", mode=mode)) == ART.split()


def test_other_forms_of_a_word_go_with_it_unless_it_is_quoted_or_exact(engine):
    assert removed(engine, "-salary", "smart") == removed(engine, "-salary", "fuzzy") == {"forms.txt"}
    assert removed(engine, '-"salary"', "smart") == removed(engine, "-salary", "exact") == set()
