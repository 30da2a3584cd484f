"""Until a lost index has been refilled, no answer passes for the whole truth."""

import shutil

import pytest

import xunmi
from tests.driving import eventually, load, serving

pytestmark = pytest.mark.usefixtures("frugal")


def test_answers_are_incomplete_and_the_server_is_not_healthy(home, embedded_index):
    with xunmi.Engine(home) as engine:
        load(engine, {"a": "word"})
        shutil.rmtree(home / "index")
        engine.context().components.repair_index()
        indexing = engine.context().catalog.database.lease("index")
        assert indexing.take()
        with serving(home) as client:
            answer = client.search("word")
            assert (answer["total"], answer["incomplete"], client.get("healthz").status_code) == (
                0,
                True,
                503,
            )
            indexing.release()
            eventually(lambda: client.get("healthz").status_code == 200)
            answer = client.search("word")
            assert (answer["total"], answer["incomplete"]) == (1, False)
