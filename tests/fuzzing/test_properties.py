"""A seeded sample of what a fuzzer would try, made of the pieces that each parser tells apart."""

import json
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from tests.fuzzing import properties
from xunmi import UsageError
from xunmi.crawl.rules import compile_globs
from xunmi.model.content import Details, Record
from xunmi.settings import Settings

AWKWARD = [
    "\0",
    "\n",
    "\t",
    " ",
    "\udc80",
    "\ufeff",
    "\u0301",
    "İ",
    "ﷺ",
    "٣",
    "𠀀",
    "9" * 25,
    "\\",
    '"',
    "课件",
]


def made_of(pieces, awkward=AWKWARD):
    return st.lists(st.sampled_from([*pieces.split(), *awkward]), max_size=10).map("".join)


VALUES = made_of("a / http://h/ [ %00 2026 -01 users") | st.sampled_from(
    [
        None,
        True,
        0,
        -1,
        1e308,
        10**20,
        "nan",
        "inf",
        [],
        {},
        [5, 0],
        [-3],
        ["\0"],
        {"\0": "\x01"},
        "0001-01-01",
    ]
)


def filled(struct):
    return st.dictionaries(st.sampled_from(struct.__struct_fields__), VALUES, max_size=2)


@pytest.fixture(scope="module")
def library():
    with properties.small_library() as engine:
        yield engine


@settings(max_examples=150)
@given(
    made_of(
        "OR AND NOT ( ) - * ? ？ “ a 北京 zhaosheng title: name: path: site: type: size: after: >1MB .. 0001 "
        "http:// [ %00",
        [*AWKWARD, " ", " OR "],
    )
)
def test_queries(library, query):
    properties.check_query(library, query)


@given(made_of("* ** / [ ] ! ^ - # ? a && ||"))
@example("*****;")
@example("[[]a]*")
def test_globs(text):
    properties.check_globs(text)


@settings(max_examples=300)
@given(made_of("* * * a b ab ? / ** [ab] [!a] [a-b] \\* . ( ]", ()), st.lists(made_of("a a b / * . ( ]", ())))
def test_globs_match_as_the_library_has_them(glob, paths):
    with suppress(UsageError):
        ours, theirs = compile_globs([glob]), GitIgnoreSpec.from_lines([glob], backend="simple")
        paths = [*paths, *(glob.replace("*", filler) for filler in ("", "a", "ab", "a/b", "bab"))]
        assert list(ours.match_files(paths)) == list(theirs.match_files(paths))


@pytest.mark.filterwarnings("ignore:Possible set:FutureWarning")  # Of `[a--b]`, which is read as meant.
@given(made_of("+ - ( ) (?i) {9} [ ] \\1 \\p{L} .* | a &&").map("-".__add__))
@example("-{99999999999}")
@example("-[[")
@example("\n")
def test_url_filters(text):
    properties.check_url_filter(text)


@given(made_of("0 1 24 . MB h w ms * / , - : L # sun Mar 2026 年 T + Z", [*AWKWARD, " ", " * * *"]))
@example("9999999w")
def test_schedules_sizes_and_dates(text):
    properties.check_units(text)


def test_addresses(engine):
    @settings(max_examples=60)
    @given(
        st.sampled_from(["http://", "ftp://", "ftps://"]),
        made_of("h.test li : @ / ? # [ ] [::1] 21 % %00 %ff", [" ", "\n", "\\", "课件"]),
    )
    def check(scheme, rest):
        properties.check_source(engine, scheme + rest)

    check()


def test_imports(engine, tmp_path):
    lines, rows = [], ["url,title,size,date,type"]

    @settings(max_examples=150)
    @given(filled(Record), filled(Details), made_of(', , , "" 1,234 1.5MB 2026/3/1 a'))
    def collect(fields, details, row):
        usual = {"url": f"/{len(lines)}", "text": "a 通知", "audience": "users", "details": details}
        lines.append(json.dumps(usual | fields))
        rows.append(f"/row{len(rows)},{row}")

    collect()
    for name, content in (("in.jsonl", lines), ("in.csv", rows)):
        (file := tmp_path / name).write_text("\n".join(content), "utf-8-sig", "surrogateescape")
        report = engine.import_file(file)
        assert 0 < report.failed < report.done
    properties.check_imported(engine, tmp_path)


def test_settings(tmp_path):
    @given(filled(Settings), st.just("") | made_of("[ ] = # a ' inf"))
    @example({"tls_certificate": "\0"}, "")
    def check(values, more):
        text = "".join(f"{name} = {json.dumps(value)}\n" for name, value in values.items()) + more
        properties.check_settings(tmp_path, text.encode(errors="surrogateescape"))

    check()


@pytest.mark.unclustered
def test_messages_of_an_agent(engine, docs):
    folders = st.lists(st.sampled_from(["", "L2E=", "Ly4u", "Ly8=", "LwA=", "L/8=", "YQ==", "!"]))
    fields = st.dictionaries(
        st.sampled_from(["source", "folders", "everything", "problem"]), VALUES | folders
    )
    with properties.agent_route(engine, docs) as post:

        @given(folders, fields)
        def check(some, others):
            assert post(json.dumps({"source": "docs", "folders": some} | others).encode()) in (204, 400, 403)

        check()
    properties.check_hints_are_harmless(engine)
