"""A home of each release, as `making` has stored it. Neither the files nor what is asked of them changes."""

import shutil
from pathlib import Path

import pytest

import xunmi
from tests.driving import run, serving
from tests.releases.checking import CHECKS
from tests.servers.postgres import database

HOMES = sorted(Path(__file__).parent.glob("*.zip"))


@pytest.mark.parametrize("stored", HOMES, ids=lambda file: file.stem)
def test_it_opens_with_all_that_it_had(stored, tmp_path, own_settings):
    shutil.unpack_archive(stored, tmp_path)
    with xunmi.Engine(home := tmp_path / "home") as engine:
        for check in CHECKS[stored.stem]:
            check(engine)
        for source in engine.context().catalog.sources.all():  # Their addresses are somebody else's by now.
            engine.context().catalog.crawl_control.pause(source.id, True)

    bearer = {"Authorization": f"Bearer {(tmp_path / 'token').read_text()}"}
    with (
        serving(home, XUNMI_WORKERS="1") as client,
        client.visitor("li") as li,
        client.visitor(headers=bearer) as script,
    ):
        assert [each.paths("名单") for each in (client, li, script)] == [[], ["/名单.txt"], ["/名单.txt"]]


def test_the_latest_moves_to_postgresql_with_all_that_it_had(tmp_path, own_settings):
    shutil.unpack_archive(HOMES[-1], tmp_path)
    with database() as address:
        run(home := tmp_path / "home", "move", "--catalog", address)
        with xunmi.Engine(home) as engine:
            for check in CHECKS[HOMES[-1].stem]:
                check(engine)
