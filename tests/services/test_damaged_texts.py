"""A stored text can be damaged in ways that the database does not see."""

import pytest

from tests.driving import load, run


@pytest.mark.parametrize(
    "damage", [lambda text: text[:-3], lambda text: b"?" + text[1:]], ids=["cut", "changed"]
)
def test_it_is_reported_and_never_taken_for_an_empty_text(engine, home, damage):
    load(engine, {"a": "北京大学 library"})
    database = engine.context().catalog.database
    with database.transaction():
        database.change(
            "UPDATE contents SET text = ?", (damage(database.value("SELECT text FROM contents")),)
        )
    assert "cannot be unpacked" in run(home, "export", expect=1).stderr
    [address] = database.column("SELECT url FROM entries")
    assert f"cannot be unpacked: 1. Among them: {address}." in run(home, "doctor", expect=1).stdout
    assert not engine.doctor().ok  # Although the index now agrees with the damage.
    load(engine, {"a": "北京大学 library again"})
    assert engine.doctor().ok


def test_doctor_finds_damaged_links(engine):
    load(engine, {"a": "library"})
    engine.context().catalog.database.change("UPDATE contents SET links = text")
    report = engine.doctor()
    assert not report.ok and "cannot be unpacked: 1." in report.findings[0].message
