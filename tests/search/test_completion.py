from tests.driving import load


def test_a_typed_sign_is_no_wildcard(engine):
    load(engine, {"notes": "a ?xml and *args"})
    assert engine.suggest("?") == engine.suggest("*") == []
