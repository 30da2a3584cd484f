"""An upgrade that is killed leaves the catalog wholly old or wholly new, and the next command finishes it.

XUNMI_TEST_UPGRADE_STRIDE=1 kills it before every one of its writes.
"""

import os
import signal
import sqlite3
from contextlib import closing

import psycopg
import pytest
import xxhash

import xunmi
from tests.driving import paths, run, started
from tests.releases import dying
from tests.releases.checking import check_0_1
from tests.servers.postgres import dump
from xunmi.model.users import OUTSIDER
from xunmi.settings import load_settings

forking = pytest.importorskip("tests.forking", reason="It needs Linux")
STRIDE = int(os.environ.get("XUNMI_TEST_UPGRADE_STRIDE", 29))
_FORMAT = "SELECT value FROM {}facts WHERE name = 'format'"
_WITH_NUMBER = """UPDATE entries SET url = 'http://a' || path, withheld = ?,
                  details = '{"identity_digest":"digest"}' WHERE path = ? AND type = 'html'"""


def format_and_contents(home):
    if (address := load_settings(home).catalog) != "embedded":
        with psycopg.connect(address) as catalog:
            return catalog.execute(_FORMAT.format("xunmi.")).fetchone()[0], dump(address)
    # Only reading leaves the log as the killed command has left it.
    with closing(sqlite3.connect(f"file:{home}/catalog.db?mode=ro", uri=True)) as catalog:
        return catalog.execute(_FORMAT.format("")).fetchone()[0], list(catalog.iterdump())


def is_killed(home, write):
    with started(
        home, "search", "北京", **{forking.PRELUDE: dying.__file__, dying.WRITE: str(write)}
    ) as process:
        assert process.wait() in (0, -signal.SIGKILL), process.output()
        return process.returncode != 0


def test_nothing_is_lost(first_home, tmp_path):
    home = first_home(
        (_WITH_NUMBER, False, "/"),
        (_WITH_NUMBER, True, "/news"),
        ("INSERT INTO reviews VALUES (?)", xxhash.xxh3_128_hexdigest(b"http://a/ digest []")),
    )
    old, write = format_and_contents(home), 1
    while (now := format_and_contents(home))[0] == old[0]:
        assert now == old
        is_killed(home, write := write + STRIDE)
    assert write > 3 * STRIDE
    # Unless the last one went through, the index is still to be made.
    write = 1
    while is_killed(home, write):
        write += STRIDE
    with xunmi.Engine(home) as engine:
        check_0_1(engine, tmp_path)
        assert paths(engine, viewer=OUTSIDER) == ["/"]
    run(tmp_path / "restored", "restore", home / "backups/format-2.zip")
    with xunmi.Engine(tmp_path / "restored") as engine:
        check_0_1(engine, tmp_path)
