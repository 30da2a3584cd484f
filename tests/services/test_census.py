"""What a source says of its entries and of its next crawl."""

import time
from datetime import datetime

from tests.driving import write
from xunmi.model.timezones import local_time
from xunmi.services import census, sources
from xunmi.services.schedule import scheduler_lease


def test_a_large_source_is_counted_in_the_background(engine, docs, monkeypatch):
    monkeypatch.setattr(census, "MAX_COUNTED_AT_ONCE", 2)
    monkeypatch.setattr(census, "_MIN_KEPT", 2)
    write(docs, {"a/a.txt": "text", "b.mkv": "", "c.bak": ""})
    engine.crawl(engine.add(docs, exclude=["*.bak"]))
    context = engine.context()

    def counted(*, in_the_background):
        if in_the_background:
            census.CensusTaker(context.catalog, lambda: False).count_what_has_changed()
        counts = census.census(context, sources.named(context, "docs"), with_rules=True)
        return counts.with_text, counts.files, counts.rules, counts.is_behind

    assert counted(in_the_background=False) == (1, 2, {}, False)
    assert counted(in_the_background=True) == (1, 2, {"*.bak": 1}, False)
    write(docs, {"d.txt": "text", "e.bak": ""})
    engine.crawl()
    assert counted(in_the_background=False) == (1, 2, {"*.bak": 1}, True)
    [afresh] = engine.sources()
    assert counted(in_the_background=True) == (2, 3, {"*.bak": 2}, False)
    [kept] = engine.sources()
    assert (afresh.files, kept.files, kept.states, kept.reasons) == (3, 3, afresh.states, afresh.reasons)


def test_a_source_says_when_it_is_crawled_and_why_a_change_waits(engine, docs):
    engine.crawl(engine.add(docs, name="files", every="2h"))
    [summary] = engine.sources()
    ahead = datetime.fromisoformat(summary.next_crawl) - datetime.fromisoformat(summary.crawled)
    assert (ahead.total_seconds(), summary.unapplied_change) == (7200, None)
    hour = local_time(time.time()).hour
    source = engine.add("files", depth=1, quiet_hours=f"{hour}-{(hour + 2) % 24}")
    assert engine.sources()[0].obstacle == "no-scheduler"
    lease = scheduler_lease(engine.context().components)
    assert lease.take()
    assert f"{(hour + 2) % 24:02}:00" in engine.sources()[0].unapplied_change
    sources.pause(engine.context(), source, True)
    assert "paused" in engine.sources()[0].unapplied_change
    lease.release()
    engine.crawl()
    assert engine.sources()[0].unapplied_change is None
