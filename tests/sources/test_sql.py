import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.servers.postgres import database
from xunmi.errors import SourceError
from xunmi.model.source import Kind, Options, Source
from xunmi.sources.sql import read_rows


@pytest.fixture
def address(tmp_path):
    with closing(sqlite3.connect(tmp_path / "news.db")) as database:
        database.executescript("""
            CREATE TABLE news (id, body); INSERT INTO news VALUES (1, 'story');
            CREATE TABLE notes (id, body); INSERT INTO notes VALUES (7, 'remark');
        """)
    return f"sqlite:///{tmp_path}/news.db"


def rows(address, query="SELECT 1 AS id"):
    source = Source(1, "news", Kind.RECORDS, address, options=Options(query=query))
    return [(record.url, record.text) for record in read_rows(source, None, Path.home())]


@pytest.mark.parametrize("query", ["DROP TABLE news", "WITH x AS (SELECT 1) DELETE FROM news RETURNING id"])
def test_a_query_cannot_change_a_file(address, query):
    with pytest.raises(SourceError, match="readonly"):
        rows(address, query)
    assert rows(address, "SELECT * FROM news") == [("sql://1/1", "story")]


def test_a_query_cannot_change_postgresql_through_a_function():
    with database() as address, psycopg.connect(address, autocommit=True) as owner:
        owner.execute("CREATE SEQUENCE tickets")
        with pytest.raises(SourceError, match="read-only transaction"):
            rows(address, "SELECT nextval('tickets') AS id")
        assert rows(address, "SELECT 1 AS id, is_called FROM tickets") == [("sql://1/1", "False")]


def test_a_join_that_repeats_names_keeps_the_first_key_and_all_text(address):
    assert rows(address, "SELECT * FROM news, notes") == [("sql://1/1", "story\n\nremark")]


def test_a_missing_driver_is_named_as_it_is_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "MySQLdb", None)
    with pytest.raises(SourceError, match=r"pip install mysqlclient$"):
        rows("mysql://127.0.0.1:9/news")


def test_a_wrong_option_in_the_address_is_an_error_of_the_source(address):
    with pytest.raises(SourceError, match="cannot be read"):
        rows(f"{address}?timeout=soon")
