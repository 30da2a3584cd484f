from tests.driving import load


def test_a_typed_sign_is_no_wildcard(engine):
    load(engine, {"notes": "why?not a*b"})
    assert engine.suggest("?") == engine.suggest("*") == []
