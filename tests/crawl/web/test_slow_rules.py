"""--url-filter rules that backtrack without end."""

import pytest

from tests.driving import paths
from tests.servers.web import page, web_server
from xunmi import UsageError
from xunmi.crawl import url_filter

SLOW = "-(a|aa)+$"
HARD = "/" + "a" * 80 + "!"


@pytest.fixture(autouse=True)
def little_credit(monkeypatch):
    monkeypatch.setattr(url_filter, "MAX_RULE_SECONDS", 0.02, raising=False)
    monkeypatch.setattr(url_filter, "_MAX_CREDIT", 0.16, raising=False)


@pytest.mark.unclustered
def test_a_slow_rule_is_named_and_the_crawl_goes_on(engine, tmp_path):
    (rules := tmp_path / "rules.txt").write_text(f"{SLOW}\n+.\n")
    with web_server({"/": page("start", HARD, "/b", "/aaa"), "/b": page("plain")}) as site:
        engine.crawl(engine.add(f"{site.url}/", url_filter=rules))
    assert paths(engine) == ["/", "/b"]
    assert engine.why(site.url + HARD).reason == f"it takes too long to try the --url-filter rule {SLOW}"


def test_a_slow_rule_soon_gets_less_time_and_still_decides_plain_addresses(monkeypatch):
    rules = url_filter.UrlFilter([SLOW, "+."])
    pattern, granted = rules._rules[0]._pattern, []

    class Spy:
        def search(self, text, **options):
            granted.append(options["timeout"])
            return pattern.search(text, **options)

    rules._rules[0]._pattern = Spy()
    assert all("takes too long" in rules.refusal(f"http://h.test{HARD}{n}") for n in range(200))
    assert granted[-100:] == [url_filter.MIN_RULE_SECONDS] * 100
    assert None in [rules.refusal(f"http://h.test/{n}") for n in range(10)]
    assert rules.refusal(f"http://h.test{HARD}", admitted=True) is None


def test_the_rule_of_nutch_against_loops():
    rules = url_filter.UrlFilter([r"-.*(/[^/]+)/[^/]+\1/[^/]+\1/", "+."])
    assert "matches" in rules.refusal("http://h.test/a/b/a/c/a/")
    assert rules.refusal("http://h.test/" + "/".join(map(str, range(400)))) is None


@pytest.mark.parametrize("rule", ["-((ab){1000}){100000}", "-" + "(" * 40 + "a" + ")+" * 40])
def test_a_rule_that_would_fill_the_memory_is_refused(rule):
    with pytest.raises(UsageError, match="10,000 repeats"):
        url_filter.UrlFilter([rule])


@pytest.mark.unclustered
def test_a_slow_rule_removes_nothing(engine, tmp_path):
    (rules := tmp_path / "rules.txt").write_text(f"{SLOW}\n+.\n")
    with web_server({"/": page("start", HARD), HARD: page("hard", "/b"), "/b": page("beyond")}) as site:
        engine.crawl(f"{site.url}/")
        [report] = engine.crawl(engine.add(f"{site.url}/", url_filter=rules))
    assert (paths(engine), report.removed) == (["/", HARD, "/b"], 0)
