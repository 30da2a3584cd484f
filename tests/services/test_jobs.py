"""Jobs that are cut off, and what is kept of them."""

import pytest

from tests.driving import paths
from tests.homes import stored_bytes
from xunmi.services import jobs

TABLE = "网址,正文\nhttp://127.0.0.1/a,停电通知\nno address,leftover\n".encode("gbk")


def cut_off(engine):
    with pytest.raises(InterruptedError):
        jobs.run_jobs(engine.context().components, stopped=lambda: True)


def test_an_import_that_was_cut_off_starts_again_and_leaves_no_upload(engine):
    admin = engine.context()
    jobs.request_import(admin, "C:\\fakepath\\通知.csv", TABLE, "", "")
    cut_off(engine)
    assert jobs.latest(admin, "import")[0].state == "running"
    jobs.run_jobs(admin.components)
    [job] = jobs.latest(admin, "import")
    assert job.notes[0].text.startswith("通知: 1 entry") and job.notes[1].text.startswith("line 3: ")
    assert paths(engine, "停电") == ["/a"]
    admin.catalog.database.scrub()
    assert b"leftover" not in stored_bytes(engine.home)


def test_one_that_is_cut_off_again_and_again_is_given_up(engine):
    for kind in ("doctor", "doctor", "reindex"):
        jobs.request(admin := engine.context(), kind)
    for _ in range(jobs.MAX_STARTS):
        cut_off(engine)
    jobs.run_jobs(admin.components)
    assert [job.state for kind in ("doctor", "reindex") for job in jobs.latest(admin, kind)] == [
        "failed",
        "ok",
    ]
