"""The engine is held to a plain scan of the same documents."""

import fnmatch
import random
import re
from functools import cache
from unittest.mock import patch
from urllib.parse import quote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.driving import full_hits, library, marks, unmarked
from xunmi import UsageError

HAN = "北京大学生招简章图书馆的和服"
TRADITIONAL = str.maketrans("学简图书馆", "學簡圖書館")
SIMPLIFIED = {new: old for old, new in TRADITIONAL.items()}
WORDS = ["alpha", "beta", "gamma", "delta", "of", "the", "42"]
NAME_CHARACTERS = "xyz7_.- 预算表(+"


def make_text(rng):
    def piece():
        run = "".join(rng.choices(HAN, k=rng.randint(1, 9)))
        return rng.choice(
            [run, run, run.translate(TRADITIONAL), f" {rng.choice(WORDS)} ", rng.choice("，。<&")]
        )

    return "".join(piece() for _ in range(rng.choice([3, 12, 120])))


rng = random.Random(20261)
TEXTS = {f"k{number}k": make_text(rng).strip() for number in range(150)}
SIMPLE_TEXTS = {key: text.translate(SIMPLIFIED) for key, text in TEXTS.items()}
NAMES = sorted({"".join(rng.choices(NAME_CHARACTERS, k=rng.randint(1, 12))) + "z" for _ in range(200)})


@pytest.fixture(scope="module")
def texts():
    with library(TEXTS) as engine:
        yield engine


@pytest.fixture(scope="module")
def files():
    with library({quote(name): {} for name in NAMES}) as engine:
        yield engine


def found(engine, query, **options):
    return {hit.path[1:] for hit in full_hits(engine, query, **options)}


@cache
def having(piece):
    pattern = rf"(?<![a-z0-9]){piece}(?![a-z0-9])" if piece.isascii() else piece.translate(SIMPLIFIED)
    return frozenset(key for key, text in SIMPLE_TEXTS.items() if re.search(pattern, text))


@st.composite
def pieces(draw, strings):
    whole = draw(st.sampled_from(strings))
    start = draw(st.integers(0, len(whole) - 1))
    return whole[start : start + draw(st.integers(1, 10))]


RUNS = sorted({run for text in TEXTS.values() for run in re.findall("[\u4e00-\u9fff]+", text)})


@given(pieces(RUNS) | st.text(HAN, min_size=1, max_size=4))
def test_any_run_finds_exactly_the_texts_that_hold_it(texts, run):
    assert found(texts, f'"{run}"') == found(texts, run, mode="exact") == having(run)
    assert found(texts, run) >= having(run)


@given(st.data())
def test_any_stretch_of_whole_words_is_found_as_a_phrase(texts, data):
    key = data.draw(st.sampled_from(sorted(TEXTS)))
    units = re.findall(r"[a-z0-9]+|.", TEXTS[key])
    start = data.draw(st.integers(0, len(units) - 1))
    stretch = "".join(units[start : start + data.draw(st.integers(1, 14))])
    if re.search(r"\w", stretch):
        assert key in found(texts, f'"{stretch}"')


LEAVES = st.sampled_from([*WORDS[:4], "北京", "大学", "图书", "招生", "章"]).map(
    lambda word: (word if word.isascii() else f'"{word}"', having(word))
)


def combined(operands):
    two = st.tuples(operands, operands)
    return st.one_of(
        two.map(lambda p: (f"({p[0][0]} AND {p[1][0]})", p[0][1] & p[1][1])),
        two.map(lambda p: (f"({p[0][0]} {p[1][0]})", p[0][1] & p[1][1])),
        two.map(lambda p: (f"({p[0][0]} OR {p[1][0]})", p[0][1] | p[1][1])),
        two.map(lambda p: (f"({p[0][0]} AND NOT {p[1][0]})", p[0][1] - p[1][1])),
        two.map(lambda p: (f"({p[0][0]} -{p[1][0]})", p[0][1] - p[1][1])),
        operands.map(lambda o: (f"(NOT {o[0]})", TEXTS.keys() - o[1])),
    )


@given(st.recursive(LEAVES, combined, max_leaves=7), st.booleans())
@settings(max_examples=200)
def test_boolean_queries_give_exactly_the_right_set(texts, case, full_width):
    query, expected = case
    typed = query.translate(str.maketrans('() "', "（）\u3000“")) if full_width else query
    assert found(texts, typed) == expected


@given(
    st.lists(pieces(RUNS) | st.sampled_from(WORDS), min_size=1, max_size=3),
    st.sampled_from(["smart", "fuzzy"]),
)
def test_snippets_are_original_text_and_hits_say_what_they_lack(texts, words, mode):
    results = texts.search(" ".join(words), limit=20, mode=mode)
    for number, hit in enumerate(results.hits):
        text = TEXTS[hit.path[1:]]
        assert all(passage in text for passage in unmarked(hit.snippet_html).split("…"))
        assert not re.search("[<>]", re.sub("</?mark>", "", hit.snippet_html))
        assert bool(hit.missing) == (number >= results.total)
        assert not any(hit.path[1:] in having(word) for word in hit.missing)
        if mode == "smart":
            assert marks(hit.snippet_html)
            required = texts.analyze(" ".join(words)).required
            assert all(hit.path[1:] in having(word) for word in required if word not in hit.missing)


@given(pieces(NAMES))
def test_any_piece_of_a_name_finds_the_file(files, piece):
    expected = {name for name in NAMES if piece in name}
    if piece.strip():
        assert found(files, f'name:"{piece}"') == expected
        if not re.search(r"(^|[ (])-[^ )-]", piece):  # That would be an exclusion.
            assert found(files, piece) >= expected


@st.composite
def patterns_from_names(draw):
    """Pieces of one name, which may overlap or be in another order."""
    name = draw(st.sampled_from([name for name in NAMES if not re.search("[ (-]", name)]))
    middles = draw(st.lists(pieces([name]), max_size=2))
    return "*".join([name[: draw(st.integers(0, 4))], *middles, name[len(name) - draw(st.integers(0, 3)) :]])


@given(
    st.text("xyz7_.预算*?", min_size=1, max_size=6).filter(lambda text: "*" in text) | patterns_from_names(),
    st.sampled_from([1, 1000]),
)
@settings(max_examples=400)
def test_wildcards_match_as_in_a_shell_in_a_small_index_and_a_large_one(files, pattern, price):
    with patch("xunmi.search.filters.SCANNED_FOR_ONE_TRIED", price):
        assert found(files, pattern) == {name for name in NAMES if fnmatch.fnmatchcase(name, pattern)}


SYNTAX = [
    "AND",
    "OR",
    "NOT",
    " ",
    " ",
    "-",
    '"',
    "“",
    "(",
    ")",
    "（",
    ":",
    "*",
    "?",
    "title:",
    "size:",
    "type:",
    "site:",
    "path:",
    "name:",
    "http://",
    "[",
    "after:",
    "北京",
    "a",
    "1",
    "\\",
    "\n",
    "\u200b",
    "ﬁ",
    "'s",
]


@given(
    st.lists(st.sampled_from(SYNTAX) | st.characters(), max_size=10).map("".join),
    st.sampled_from(["smart", "exact", "fuzzy"]),
)
@example("\udcff\0", "smart")
@settings(max_examples=1500)
def test_any_input_is_searched_or_refused_with_its_place(texts, query, mode):
    assert len(texts.suggest(query)) <= 8
    try:
        results = texts.search(query, mode=mode, limit=3, explain=True, facets=True)
    except UsageError as error:
        assert 0 <= error.position < len(query)
    else:
        assert len(results.hits) >= min(results.total, 3)
