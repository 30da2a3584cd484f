"""The rows of a query, on any database that SQLAlchemy reaches, as records."""

import datetime
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from xunmi.errors import WRONG_PASSWORD, LoginRefused, SourceError, require
from xunmi.messages import Advice, msg, translatable
from xunmi.model.content import Record
from xunmi.model.decoding import decode
from xunmi.model.source import Login, Source
from xunmi.model.units import parse_moment, show_moment

_ROWS_AT_ONCE = 1000
_MILLISECONDS_FROM = 1e11
_MARKUP = re.compile(r"</(?:p|div|span|b|strong|font|td|a)>|<br\s*/?>", re.IGNORECASE)
_KEYS = ("url", "id")
_NOT_TEXT = (*_KEYS, "title", "modified")
_REFUSALS = ("password authentication failed", "access denied for user", "login failed for user", "ora-01017")
# Never committing is not enough: SQLite's driver begins no transaction for DROP, MySQL commits DDL by itself,
# and a sequence does not roll back.
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    **dict.fromkeys(("postgresql", "oracle"), "SET TRANSACTION READ ONLY"),
    **dict.fromkeys(("mysql", "mariadb"), "SET SESSION TRANSACTION READ ONLY"),
}
# Drivers that are not installed under the name that they are imported by.
_PACKAGES = {"MySQLdb": "mysqlclient", "psycopg": '"psycopg[binary]"', "psycopg2": "psycopg2-binary"}


def read_rows(source: Source, login: Login | None, home: Path) -> Iterator[Record]:
    """Raises SourceError unless every row has been yielded."""
    require("sqlalchemy", "sql", SourceError)
    import sqlalchemy

    try:
        url = sqlalchemy.make_url(source.address.removeprefix("sql+"))
        if login:
            url = url.set(username=login.user, password=login.password)
        dialect = url.get_backend_name()
        # It holds the passwords, and a second SQLite in this process would break the first one's locks.
        if dialect == "sqlite" and Path(url.database or "").resolve().parent == home.resolve():
            raise SourceError(msg("{path} is in the home, which cannot be a source.", path=url.database))
        if dialect == "sqlite" and not os.path.isfile(url.database or ""):  # Connecting would make one.
            raise SourceError(msg("There is no database file {path}.", path=url.database))
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        # The transaction is never committed, so that a query cannot change anything by mistake.
        with engine.connect() as connection:
            if dialect in _READ_ONLY:
                connection.exec_driver_sql(_READ_ONLY[dialect])
            streaming = connection.execution_options(yield_per=_ROWS_AT_ONCE, no_parameters=True)
            with streaming.exec_driver_sql(source.options.query or "") as rows:
                yield from _records(source, [name.lower() for name in rows.keys()], rows)  # noqa: SIM118
    except ImportError as error:
        advice = Advice("install_driver", {"package": str(_PACKAGES.get(error.name or "", error.name))})
        raise SourceError(msg("The database's driver is missing."), advice) from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError) as error:
        raise _failure(source.address, login, error) from None


def _failure(address: str, login: Login | None, error: Exception) -> SourceError:
    cause = " ".join(str(getattr(error, "orig", None) or error).split())[:300]
    if login and any(refusal in cause.lower() for refusal in _REFUSALS):
        problem = msg(WRONG_PASSWORD, address=address, user=login.user)
        return LoginRefused(problem, Advice("set_database_password"))
    cause = cause.replace(login.password, "…") if login and login.password else cause
    return SourceError(msg("{address} cannot be read: {cause}", address=address, cause=cause))


def _records(source: Source, columns: list[str], rows: Iterable[Sequence[Any]]) -> Iterator[Record]:
    if not set(columns) & set(_KEYS):
        problem = translatable('The query needs a column named "id" or "url". It has: {columns}.')
        raise SourceError(msg(problem, columns=", ".join(columns)))
    return (_record(source, list(zip(columns, row, strict=True))) for row in rows)


def _record(source: Source, cells: list[tuple[str, Any]]) -> Record:
    """A join may repeat a name. The first `id` or `title` counts, and every column of text."""
    row = dict(reversed(cells))
    id = row.get("id")
    key = id.hex() if isinstance(id, bytes | memoryview) else _text(id)
    texts = (_without_markup(_text(value)) for name, value in cells if name not in _NOT_TEXT)
    return Record(
        url=_text(row.get("url")) or (key and f"sql://{source.id}/{quote(key, '')}"),
        title=_text(row.get("title")),
        text="\n\n".join(filter(None, texts)),
        modified=_date(row.get("modified")),
    )


def _date(value: object) -> str | None:
    """A row is worth more than its date, so one that is none, such as MySQL's 0000-00-00, is left out."""
    if isinstance(value, int | float) and value >= 1e8:
        return show_moment(value / 1000 if value > _MILLISECONDS_FROM else value)
    return show_moment(parse_moment(_text(value)))


def _without_markup(text: str) -> str:
    """Content systems keep their articles as HTML."""
    if not _MARKUP.search(text):
        return text
    import turbohtml

    return turbohtml.parse(text).remove("script, style").to_text()


def _text(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        text = decode(bytes(value))
        return "" if "\0" in text else text
    if isinstance(value, datetime.date):
        return value.isoformat()
    return "" if value is None else str(value)
