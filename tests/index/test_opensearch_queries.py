from xunmi.index.opensearch.reader import translate
from xunmi.index.plan import Bool, Term


def test_a_plan_that_is_scored_in_part_keeps_its_boost():
    query = translate(Bool([Term("text", f"w{number}") for number in range(1500)], boost=0.25))
    assert {part["bool"]["boost"] for part in query["bool"]["must"]} == {0.25}
