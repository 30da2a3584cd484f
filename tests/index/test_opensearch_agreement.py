"""Both engines give the same answers to the same seeded queries."""

import random
from urllib.parse import quote

import pytest

import xunmi
from tests.driving import load
from tests.homes import configure
from tests.servers.opensearch import Server
from xunmi.text.characters import FOLDS, IRREGULAR, to_text

rng = random.Random(20262)
HAN = "北京大学生招简章图书馆的和服圖書𠮷"
# More neighbours than a fuzzy query is usually expanded to.
ALIKE = [f"sam{a}{b}ler" for a in "bcdfghp" for b in "abcdefghijklm"]
LATIN = ["of", "the", "to", "be", "running", "runs", "c++", "10.0.3.17", "gb/t", "HOLE", "beijing", "поиск"]
ODD = ["q" * 300, "q" * 255, "東京タワー", "😀", "a\\b", "\x1c", "\u3000", "\u2028", "\u00a0", "\n\n"]


def run_of(longest):
    return "".join(rng.choices(HAN, k=rng.randint(1, longest)))


def piece():
    return rng.choice(
        [run_of(6), run_of(6), f" {rng.choice(LATIN)} ", f" {rng.choice(LATIN + ALIKE + ODD)} ", "，"]
    )


def entry():
    optional = {
        "title": piece() + piece(),
        "size": rng.randrange(5000),
        "modified": str(rng.randint(1960, 2026)),
    }
    text = "".join(piece() for _ in range(rng.choice([0, 4, 40])))
    return {"text": text} | {key: value for key, value in optional.items() if rng.random() < 0.7}


def name(number):
    stem = "".join(rng.choices("ab\\[_ 预算𠮷", k=rng.randint(1, 7)))
    return quote(f"d{number % 3}/{number}{stem}{rng.choice(['.pdf', '.txt', ''])}")


PARAGRAPH = "".join(chr(0x4E00 + rng.randrange(3000)) for _ in range(900)) + "龘"
KANA = "".join(chr(0x30A2 + rng.randrange(80)) for _ in range(600))
ENTRIES = {name(number): entry() for number in range(200)} | {
    "alike": " ".join(ALIKE),
    **{word: word for word in ALIKE},
    "paragraph": PARAGRAPH,
    "nearly": PARAGRAPH[:-1],
    "end": PARAGRAPH[-1],
    "kana": KANA[:300],
    "immense": f"before {'z' * 40_000} {'я' * 40_000} after",
}


def operand():
    text = rng.choice([each["text"] for each in ENTRIES.values() if isinstance(each, dict) and each["text"]])
    at = rng.randrange(len(text))
    pattern = "".join(rng.choices("ab\\预𠮷*?", k=rng.randint(1, 4)))
    filters = ["type:pdf", "type:.", "size:>2500", "size:10..900", "after:2000", "before:1970", "folder:d1"]
    return rng.choice(
        [
            run_of(4),
            rng.choice(LATIN),
            rng.choice([*ALIKE[:5], "sample", "tushu", "bjdx", *ODD[:5]]),
            f'"{text[at : at + rng.randint(1, 16)]}"',
            f"*{pattern}*",
            f"title:{run_of(2)}",
            rng.choice(filters),
        ]
    )


def query():
    return operand() + "".join(rng.choice([" ", " OR ", " -"]) + operand() for _ in range(rng.randrange(3)))


QUERIES = [(query(), rng.choice(["smart"] * 4 + ["fuzzy", "exact"])) for _ in range(150)]


@pytest.fixture(scope="module")
def engines(opensearch_server, own_settings, tmp_path_factory):
    with Server(opensearch_server.hosts) as server, server.tidying():
        remote = tmp_path_factory.mktemp("remote")
        configure(remote, index=server.address(), shards=3)
        with xunmi.Engine(tmp_path_factory.mktemp("local")) as first, xunmi.Engine(remote) as second:
            for engine in (first, second):
                load(engine, ENTRIES)
            yield first, second


def answer(engine, query, **options):
    """All but the order of the hits, and the partial matches."""
    results = engine.search(query, facets=True, limit=1000, **options)
    assert not results.incomplete
    hits = {hit.url: hit for hit in results.hits[: results.total]}
    return results.total, results.facets, hits, len(results.hits)


def test_matches_totals_facets_and_highlights_are_the_same(engines):
    found = 0
    for query, mode in QUERIES:
        embedded, remote = (answer(engine, query, mode=mode) for engine in engines)
        assert remote == embedded, (query, mode)
        found += bool(remote[0])
    assert found > len(QUERIES) / 2


@pytest.mark.parametrize(
    ("query", "total"),
    [
        pytest.param(PARAGRAPH, 1, id="a pasted paragraph"),
        pytest.param(f"{PARAGRAPH[-1]} -{PARAGRAPH}", 1, id="one that is excluded"),
        pytest.param(f"{PARAGRAPH} OR before", 2, id="or a word"),
        pytest.param(" OR ".join(PARAGRAPH[at : at + 2] for at in range(0, 300, 2)), 2, id="many ORs"),
        pytest.param(KANA, 0, id="partial matches of one long word"),
        pytest.param("before after", 1, id="round terms that are too long"),
        pytest.param('"before after"', 0, id="which keep their places"),
        pytest.param("*a???b*预?x*", 0, id="a hard pattern"),
    ],
)
def test_queries_at_the_limits(engines, query, total):
    embedded, remote = (answer(engine, query) for engine in engines)
    assert remote == embedded and remote[0] == total


def test_a_pattern_beyond_the_embedded_engine_is_a_wrong_query(engines):
    with pytest.raises(xunmi.QueryError, match="too complex"):
        engines[0].search("*a???b*b???a*a???b*预???a*")


def test_every_similar_word_is_found(engines):
    embedded, remote = (answer(engine, "samxxler", mode="fuzzy") for engine in engines)
    assert remote == embedded and remote[0] > len(ALIKE)


@pytest.mark.parametrize(("sort", "field"), [("size", "size"), ("date", "modified"), ("name", "title")])
def test_orders_are_the_same(engines, sort, field):
    embedded, remote = (
        [getattr(hit, field) for hit in e.search("*", sort=sort, limit=1000).hits] for e in engines
    )
    assert remote == embedded


def test_folded_text_has_no_blank_that_only_java_would_split_at():
    folded = to_text(FOLDS) + "".join(IRREGULAR.values())
    assert {character for character in folded if character.isspace()} == {" ", "\n"}
