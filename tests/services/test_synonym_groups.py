"""Removing a group of synonyms removes that group only."""

import pytest

import xunmi
from tests.driving import PASSWORD, run_json, serving

GROUPS = {"电脑, 计算机", "电脑, PC", "电脑, 计算机, 微机", "machine learning, ML"}


@pytest.fixture
def engine(engine):
    engine.words("synonyms", add=GROUPS)
    return engine


@pytest.mark.parametrize(
    ("typed", "gone"),
    [
        ("电脑, 计算机", "电脑, 计算机"),
        ("計算機、電腦", "电脑, 计算机"),
        ("ｐｃ　电脑", "电脑, PC"),
        ("微机", "电脑, 计算机, 微机"),
        ("Machine  Learning", "machine learning, ML"),
        ("ml machine learning", "machine learning, ML"),
    ],
)
def test_a_group_is_named_by_its_words_or_by_one_that_no_other_has(engine, typed, gone):
    assert set(engine.words("synonyms", remove=["# a comment", typed])) == GROUPS - {gone}


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("电脑", "is in several groups.*电脑, PC"),
        ("微机, 计算机", "There is no group.*share a word.*电脑, 计算机, 微机"),
        ("手机", 'There is no group "手机", so nothing was removed.$'),
    ],
)
def test_nothing_is_removed_unless_each_line_names_one_group(engine, typed, said):
    with pytest.raises(xunmi.UsageError, match=said):
        engine.words("synonyms", remove=["电脑, PC", typed])
    assert set(engine.words("synonyms")) == GROUPS


def test_the_command_and_the_page_remove_one_group(engine, home):
    assert set(run_json(home, "synonyms", "--remove", "计算机", "电脑")) == GROUPS - {"电脑, 计算机"}
    engine.users.add("root", PASSWORD, ["admins"])
    with serving(home) as client, client.visitor("root") as admin:
        assert admin.submit("admin/words", kind="synonyms", remove="电脑, PC").status_code == 303
        assert "There is no group" in admin.submit("admin/words", kind="synonyms", remove="电脑, PC").text
    assert set(engine.words("synonyms")) == {"电脑, 计算机, 微机", "machine learning, ML"}
