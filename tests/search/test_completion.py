from tests.driving import load


def test_a_typed_sign_is_no_wildcard(engine):
    load(engine, {"notes": "a ?xml and *args"})
    assert engine.suggest("?") == engine.suggest("*") == []


def test_the_script_that_was_typed_comes_first(engine):
    load(engine, {"a": {"title": "圖書館"}, "b": {"title": "圖書館的規則"}, "c": "图书馆", "d": "图书室"})
    assert engine.suggest("图书") == ["图书馆", "图书室", "圖書館的規則"]
    assert engine.suggest("圖書") == ["圖書館", "圖書館的規則", "图书室"]
