import random

from rapidfuzz.distance import OSA

from tests.driving import load
from xunmi.index import fields as f
from xunmi.index.plan import Fixed, Similar


def test_similar_terms_are_exactly_those_within_one_edit(engine):
    rng = random.Random(1)
    words = {"".join(rng.choices("bcdbcd7ж", k=rng.randrange(2, 9))) for _ in range(600)}
    load(engine, {str(number): f"{word} 招生" for number, word in enumerate(words)})
    scope, near = engine.context().scope(), 0
    for _ in range(150):
        typed = "".join(rng.choices("bcd", k=rng.randrange(3, 8)))
        expected = sum(OSA.distance(typed, word) <= 1 for word in words)
        assert scope.count(Fixed(Similar(f.TEXT, typed, 1))) == expected, typed
        near += expected
    assert near > 300
