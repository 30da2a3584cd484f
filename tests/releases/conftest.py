import shutil
import sqlite3
from contextlib import closing, nullcontext
from pathlib import Path

import pytest

from tests.driving import write
from tests.homes import configure
from tests.releases.making import FOLDER
from tests.servers.postgres import database
from xunmi.catalog.copying import alone_with, copy_catalog
from xunmi.model.status import unwatched


@pytest.fixture(params=["sqlite", "postgresql"])
def first_home(request, tmp_path, monkeypatch, own_settings):
    """Gives the stored home of 0.1, with its folder on this machine, after running statements on it."""
    shutil.unpack_archive(Path(__file__).with_name("0.1.zip"), tmp_path)
    write(tmp_path / "docs", {"课件/通知.txt": "北京大学的通知", "secret.txt": "classified"})
    home = tmp_path / "home"

    def prepare(*statements):
        with closing(sqlite3.connect(home / "catalog.db", isolation_level=None)) as catalog:
            for table, column in (
                ("sources", "address"),
                ("entries", "url"),
                ("hidden", "place"),
                ("hidden", "address"),
            ):
                catalog.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (FOLDER, str(tmp_path))
                )
            for statement, *values in statements:
                assert catalog.execute(statement, values).rowcount
        if address:
            with monkeypatch.context() as patch, alone_with(home) as embedded:
                patch.setattr("xunmi.catalog.migrations.STEPS", [])
                copy_catalog(embedded, address, unwatched, lambda: configure(home, catalog=address))
        return home

    with database() if request.param == "postgresql" else nullcontext() as address:
        yield prepare
