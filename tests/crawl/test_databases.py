import pytest
import sqlalchemy

from tests.driving import full_hits
from tests.servers.postgres import database
from xunmi import UsageError

QUERY = "SELECT ID, Title, body, room, modified FROM news WHERE title NOT LIKE '%草稿%'"


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/news.db"
    else:
        with database() as address:
            yield address.replace("postgresql:", "postgresql+psycopg:")


def execute(address, *statements):
    with sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def titles(engine, query="*"):
    return sorted(hit.title for hit in full_hits(engine, query))


def test_rows_are_indexed_and_followed(engine, address):
    execute(
        address,
        "CREATE TABLE news (id INTEGER, title TEXT, body TEXT, room INTEGER, modified TIMESTAMP)",
        """INSERT INTO news VALUES (1, '停电', '全楼检修', 301, '2026-03-01 08:00:00'),
           (2, '放假', NULL, NULL, NULL),
           (3, '讲座', '量子', 5, NULL), (4, '草稿', '', 0, NULL)""",
    )
    with pytest.raises(UsageError, match="--query"):
        engine.add(address)
    source = engine.add(address, query=QUERY, name="news")
    assert ("secret" in source.address, source.audience) == (False, "admins" if source.user else "intranet")
    assert engine.crawl()[0].added == 3
    assert (titles(engine, "检修 301"), engine.search("检修").hits[0].modified) == (
        ["停电"],
        "2026-03-01T08:00:00Z",
    )

    execute(address, "UPDATE news SET body = '改期' WHERE id = 1", "DELETE FROM news WHERE id = 2")
    [report] = engine.crawl()
    assert (report.added, report.updated, report.removed) == (0, 1, 1)
    assert (titles(engine), titles(engine, "改期")) == (["停电", "讲座"], ["停电"])

    engine.add(address, name="keyless", query="SELECT title FROM news")
    execute(address, "ALTER TABLE news RENAME COLUMN room TO place")
    assert [
        "room" in engine.crawl("news")[0].problem,
        '"id" or "url"' in engine.crawl("keyless")[0].problem,
    ] == [True] * 2
    assert titles(engine) == ["停电", "讲座"]
    if source.user:
        wrong = engine.add(address.replace("secret", "hunter2"), name="news")
        assert "refused the password" in engine.crawl(wrong)[0].problem


def test_a_missing_database_file_is_not_made(engine, tmp_path):
    engine.add(f"sqlite:///{tmp_path}/none.db", query="SELECT 1 AS id")
    assert "no database file" in engine.crawl()[0].problem
    assert not (tmp_path / "none.db").exists()


def test_the_own_catalog_is_no_source(engine, home):
    engine.add(f"sqlite:///{home}/catalog.db", query="SELECT id, password FROM users")
    assert "is in the home" in engine.crawl()[0].problem
