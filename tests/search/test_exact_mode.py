"""Syntax works in exact mode, and the plain words between it are taken as they stand."""

from urllib.parse import quote

import pytest

from tests.driving import library, marks, names
from xunmi import QueryError
from xunmi.search.form import write_query

PASTED = [
    "report (final) - v2.docx",
    "report -travel.docx",
    "report (draft OR final).txt",
    "title:report.txt",
    "size:large.txt",
    "AND THEN.txt",
    "report NOT",
    "“十四五”规划（草案）.pdf",
    "[2026] report: why?.txt",
    "report*",
]
ENTRIES = {
    "salary.txt": "the annual report salary table",
    "travel.txt": "the annual report travel table",
    "reversed.pdf": {"text": "report annual salaries", "title": "Budget", "modified": "2026-03-05"},
    "report": {},
    **{f"pasted/{quote(name)}": {} for name in PASTED},
    **{f"titled{number}": {"title": name} for number, name in enumerate(PASTED)},
}


@pytest.fixture(scope="module")
def engine():
    with library(ENTRIES) as engine:
        yield engine


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("annual report -salary", "travel.txt"),
        ("annual report NOT salary", "travel.txt"),
        ("annual -salary report", "reversed.pdf travel.txt"),
        ("annual AND report", "reversed.pdf salary.txt travel.txt"),
        ("report salary OR report annual", "reversed.pdf salary.txt"),
        ("(report salary OR report travel) table", "salary.txt travel.txt"),
        ("annual -(report salary)", "reversed.pdf travel.txt"),
        ('"annual report", "travel"', "travel.txt"),
        ("report type:pdf", "reversed.pdf"),
        ("annual report type:pdf", ""),
        ("reports type:pdf", ""),
        ("title:budget report annual", "reversed.pdf"),
        ("annual *.pdf", "reversed.pdf"),
        ("after:2026", "reversed.pdf"),
    ],
)
def test_syntax_works_and_the_words_between_it_are_exact(engine, query, expected):
    assert sorted(names(engine, query, mode="exact")) == expected.split()


def test_the_plain_words_are_marked(engine):
    [hit] = engine.search("annual report -salary", mode="exact").hits
    assert marks(hit.snippet_html) == ["annual report"]


@pytest.mark.parametrize("mode", ["smart", "exact", "fuzzy"])
def test_a_query_from_the_advanced_form_works_in_every_mode(engine, mode):
    form = {"all": "report", "phrase": "annual salaries", "any": "salaries wages", "none": "travel"}
    form |= {"title": "budget", "name": "vers", "source": "library", "type": "pdf", "after": "2026-03-01"}
    assert names(engine, write_query(form), mode=mode) == ["reversed.pdf"]


@pytest.mark.parametrize("name", PASTED)
def test_a_pasted_name_or_title_comes_first_whatever_signs_it_holds(engine, name):
    assert names(engine, name, mode="exact")[:2] == [name, f"titled{PASTED.index(name)}"]


@pytest.mark.parametrize("query", ["{} type:docx", "{} -draft", "-draft {}", '"{}" -draft'])
def test_a_name_with_brackets_stays_whole_beside_syntax(engine, query):
    assert names(engine, query.format(PASTED[0]), mode="exact")[0] == PASTED[0]


@pytest.mark.parametrize("query", ["report OR", "size:small.txt"])
def test_wrong_syntax_that_is_no_name_is_refused(engine, query):
    with pytest.raises(QueryError):
        engine.search(query, mode="exact")
