from datetime import datetime

import pytest

from xunmi.model.units import is_quiet, next_crawl


def at(day, hour, minute=0):
    return datetime(2027, 1, day, hour, minute).astimezone().timestamp()


@pytest.mark.parametrize(
    ("every", "due"),
    [
        ("6h", at(4, 16)),
        ("1h 30min", at(4, 11, 30)),
        ("2D", at(6, 10)),
        ("0 2 * * *", at(5, 2)),
        ("0 2 * * sun", at(10, 2)),
    ],
)
def test_durations_and_cron_lines(every, due):
    assert next_crawl(every, at(4, 10)) == due


@pytest.mark.parametrize(
    ("hours", "quiet"), [("8-18", [8, 12, 17]), ("22:00-06:00", [0, 23]), ("8-12，13:30-24", [8, 17, 18, 23])]
)
def test_quiet_hours(hours, quiet):
    assert [hour for hour in (0, 7, 8, 12, 17, 18, 23) if is_quiet(hours, at(4, hour))] == quiet
