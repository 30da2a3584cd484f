"""The advanced form opens filled from any query, and writes one that means the same."""

from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xunmi.errors import QueryError
from xunmi.search.form import read_query, write_query
from xunmi.search.syntax import And, Filter, Not, Or, narrow, parse

PIECES = (
    'a 通知 c++ "x y" “甲 乙” -b NOT AND OR ( ) (a OR b) title:t name:"n m" type:pdf *.doc after:2026 a,b "'
)


@pytest.mark.parametrize(
    ("query", "fields"),
    [
        ("a “x y” -b (c OR d) 通知", {"all": "a 通知", "phrase": "x y", "none": "b", "any": "c d"}),
        ("a OR b", {"any": "a b"}),
        ("type:pdf after:2026-03-01 size:>5MB", {"type": "pdf", "after": "2026-03-01", "size": "5"}),
        ("a after:2026-03 author:李 *.doc", {"all": "a", "rest": "after:2026-03 author:李 *.doc"}),
        ("a b OR c", {"rest": "a b OR c"}),
    ],
)
def test_each_part_goes_to_its_field(query, fields):
    assert read_query(query, exact=False) == fields


def test_a_new_condition_applies_to_all_of_the_rest():
    assert write_query({"type": "pdf", "rest": "a b OR c"}) == "type:pdf (a b OR c)"


def meaning(node):
    if isinstance(node, And | Or):
        return isinstance(node, And), frozenset(Counter(map(meaning, node.operands)).items())
    if isinstance(node, Not | Filter):
        return (node.name, meaning(node.value)) if isinstance(node, Filter) else ("-", meaning(node.operand))
    return node and (type(node), narrow(node.text))


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=7).map(" ".join), st.booleans())
def test_nothing_is_lost(query, exact):
    written = write_query(read_query(query, exact=exact))
    with suppress(QueryError):
        before = meaning(parse(query, exact=exact))
        assert meaning(parse(written, exact=exact)) == before
