"""A clock that leaps ahead or back costs nothing that setting it right does not give back."""

import time

import pytest

import xunmi
from tests.driving import PASSWORD, eventually, serving, write
from tests.faults.tampering import Tampering
from xunmi.catalog.statistics import QueryCounts
from xunmi.errors import Throttled
from xunmi.model.timezones import today
from xunmi.services.accounts import sign_in

pytestmark = pytest.mark.usefixtures("frugal")
DECADE = 3650 * 86_400


@pytest.mark.unclustered
def test_serve_keeps_crawling_and_keeps_its_records(home, docs):
    write(docs, {"a.txt": "word"})
    with xunmi.Engine(home) as engine:
        catalog = engine.context().catalog
        engine.crawl(docs)
        catalog.statistics.add(today(), [], [QueryCounts("query", "query", 1)])
        (clock := Tampering(home)).shift_clock(DECADE)
        write(docs, {"ahead.txt": "word"})
        with serving(home) as client:
            eventually(lambda: "/ahead.txt" in client.paths() and catalog.statistics.sizes())
            eventually(lambda: engine.sources()[0].state == "ok")
            write(docs, {"back.txt": "word"})
            clock.shift_clock(0)
            eventually(lambda: "/back.txt" in client.paths())
        # The server counts this test's own searches too, once it has run for a few seconds.
        assert ("query", 1) in catalog.statistics.frequent(0, 9, "asked")
        assert catalog.audit.read(0, 1)


def test_records_age_by_the_days_that_were_served(engine):
    statistics = engine.context().catalog.statistics
    for day in (*range(100, 200), 5000):
        statistics.note_size(day, 0)
    assert [statistics.days_ago(day, 90) for day in (150, 199, 5000)] == [0, 109, 110]


def test_sessions_tokens_and_locks(engine, monkeypatch):
    def shift(seconds, now=time.time):
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    accounts = engine.context().catalog.accounts
    engine.users.add("li", PASSWORD)
    token = engine.users.token("li")
    shift(DECADE)
    session = sign_in(engine.context(), "li", PASSWORD)
    assert accounts.holder("session", session) and not accounts.holder("token", token)
    for _ in range(5):
        with pytest.raises(xunmi.UsageError, match="wrong"):
            sign_in(engine.context(), "li", "guess")
    with pytest.raises(Throttled):
        sign_in(engine.context(), "li", PASSWORD)
    for seconds in (0, -DECADE):
        shift(seconds)
        assert accounts.holder("token", token) and not accounts.holder("session", session)
        assert accounts.holder("session", sign_in(engine.context(), "li", PASSWORD))
