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
    assert "cannot be unpacked" in run(home, "doctor").stderr
