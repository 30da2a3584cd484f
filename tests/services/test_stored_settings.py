"""Settings in the catalog, beside those of the file and the environment."""

import pytest

import xunmi
from tests.driving import load, paths, run, run_json
from tests.homes import configure
from xunmi.errors import UsageError
from xunmi.services import stored_settings


def test_a_zone_acts_on_an_open_home(engine):
    load(engine, {"a": {"text": "word", "modified": "2025-12-31T20:00:00Z"}})
    for zone, year in (("UTC", 2025), ("asia/shanghai", 2026)):
        stored_settings.change(engine.context(), {"time_zone": zone})
        assert paths(engine, "word", year=year) == ["/a"]
    assert engine.settings.time_zone == "Asia/Shanghai"


def test_wrong_values_change_nothing(own_deadline, engine):
    for name, typed, reason in [
        ("time_zone", "Beijing", "Asia/Shanghai"),
        ("public_rate", "1.5", "whole number"),
        ("public_rate", "-1", "from 0 to"),
        ("search_deadline", "nan", "from 0.001"),
        ("search_deadline", "soon", "a number"),
        ("catalog", "embedded", "not one of"),
    ]:
        with pytest.raises(UsageError, match=reason):
            stored_settings.change(engine.context(), {"public_copies": "true", name: typed})
    assert not any(each.origin == "catalog" for each in stored_settings.listed(engine.context()))


def test_the_file_and_the_environment_win(home):
    run(home, "settings", "set", "public_rate", "１２")

    def rate(**environment):
        [found] = [
            each for each in run_json(home, "settings", "list", **environment) if "rate" in each["name"]
        ]
        return found["value"], found["origin"], found["changeable"]

    assert rate() == (12, "catalog", True)
    configure(home, public_rate=600)
    assert rate() == (600, "file", False)
    assert rate(XUNMI_PUBLIC_RATE="5") == (5, "environment", False)
    assert "xunmi.toml" in run(home, "settings", "set", "public_rate", "7", expect=2).stderr


@pytest.mark.parametrize(
    "address", ["li:hunter2@a:1", "li:hun@ter2@a:1", "a:1?password=hunter2", "a?p=x@ter2"]
)
def test_an_address_is_shown_without_its_password(home, address):
    with xunmi.Engine(configure(home, index=f"opensearch://{address}")) as engine:
        [shown] = [each.value for each in stored_settings.listed(engine.context()) if each.name == "index"]
    assert shown in ("opensearch://a:1", "opensearch://…")
