"""Search by meaning, with a model that knows a car for an automobile, and a doctor for a physician."""

import json
import random
import shutil
from contextlib import ExitStack, contextmanager
from itertools import product

import psycopg
import pytest
from typer.testing import CliRunner

import xunmi
from tests.homes import configure
from tests.patience import PATIENT
from tests.servers.embeddings import embeddings_server
from tests.servers.postgres import database
from xunmi.cli.app import build_app
from xunmi.model.status import unwatched
from xunmi.model.users import ADMINISTRATOR, INSIDER, OUTSIDER
from xunmi.search import nearness
from xunmi.services import search as searching
from xunmi.services import stored_settings
from xunmi.services.moving import move
from xunmi.settings import load_settings


@pytest.fixture
def server():
    with embeddings_server() as server:
        yield server


def load(engine, tmp_path, records, **options):
    lines = [json.dumps({"url": f"http://127.0.0.1/{n}", **record}) for n, record in enumerate(records)]
    (file := tmp_path / "records.jsonl").write_text("\n".join(lines), "utf-8")
    engine.import_file(file, **options)


def titles(results):
    return [hit.title for hit in results.hits]


def sent(server):
    texts, server.requests = [text for request in server.requests for text in request], []
    return texts


def test_meaning_adds_hits_but_only_to_words_and_filters(engine, server, tmp_path):
    filler = "lorem ipsum dolor sit amet. " * 20
    pages = {"text": f"{filler}An automobile, a motorcar.", "details": {"page_starts": [0, len(filler)]}}
    load(
        engine,
        tmp_path,
        [
            {"title": "a", "text": "car car my car"},
            {"title": "b", "type": "pdf", **pages},
            {"title": "c", "text": "some physician"},
        ],
    )
    assert engine.semantic.enable(server.url).entries == 3
    results = engine.search("car", facets=True)
    assert (results.total, titles(results), results.more, results.incomplete) == (1, ["a", "b"], False, False)
    assert sum(each.count for each in results.facets.source) == 1
    full, close = results.hits
    assert (full.via, close.via, close.missing, close.page) == ([], ["meaning"], ["car"], 2)
    assert close.snippet_html == "…An automobile, a motorcar."
    assert titles(engine.search("car type:pdf")) == ["b"]
    assert titles(engine.search("car type:doc")) == []
    for query in ('"car"', "car -boat", "car OR boat", "car AND my", "car*", "asdfgh", "9981"):
        assert "b" not in titles(engine.search(query)), query
    for options in ({"mode": "exact"}, {"mode": "fuzzy"}, {"sort": "date"}):
        assert titles(engine.search("car", **options)) == ["a"], options
    export = searching.Request("car").as_export(everything=True)
    assert titles(searching.search(engine.context(), export)) == ["a"]
    assert titles(engine.similar(full.id)) == ["b"]
    assert not engine.semantic.disable().enabled
    logged = engine.context().catalog.database.rows("SELECT action FROM audit")
    assert {("semantic",), ("semantic-off",)} <= set(logged)
    assert titles(engine.search("car")) == ["a"]


def test_meaning_reorders_below_a_whole_name_and_a_code(engine, server, tmp_path):
    noise = "alpha beta gamma delta epsilon " * 9
    records = [
        {"title": "car", "text": f"{noise} zeta eta theta"},
        {"title": "words", "text": f"car car {noise}"},
        {"title": "meant", "text": "car " + "automobile motorcar " * 23},
        {"title": "code", "text": f"XK-20931 {noise}"},
    ]
    load(engine, tmp_path, records)
    assert titles(engine.search("car")) == ["car", "words", "meant"]
    engine.semantic.enable(server.url)
    assert titles(engine.search("car")) == ["car", "meant", "words"]
    assert titles(engine.search("automobile motorcar XK-20931"))[0] == "code"


def test_paging_neither_repeats_nor_skips(engine, server, tmp_path):
    pick = random.Random(1)
    texts = [
        f"{word} " * pick.randint(1, 4) + f"w{n % 11}" for word in ("car", "automobile") for n in range(17)
    ]
    load(engine, tmp_path, [{"text": text} for text in texts * 2])
    engine.semantic.enable(server.url)
    for query, group in ((q, g) for q in ("car", "motorcar", "car w3") for g in (False, True)):
        paged, more = [], True
        while more:
            results = engine.search(query, offset=len(paged), limit=7, group=group)
            paged, more = paged + results.hits, results.more
        whole = engine.search(query, limit=len(paged), group=group)
        assert [hit.id for hit in paged] == [hit.id for hit in whole.hits] and not whole.more
        assert len({hit.content_id if group else hit.id for hit in paged}) == len(paged)
        assert paged[-1].via == ["meaning"]


@contextmanager
def on_pgvector(home, **settings):
    with database() as address, psycopg.connect(address, autocommit=True) as connection:
        if not connection.execute("SELECT FROM pg_available_extensions WHERE name = 'vector'").fetchall():
            pytest.skip("the PostgreSQL server has no pgvector")
        # So few rows would otherwise be read one by one, and not through the graph.
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET enable_sort = off")
        yield configure(home, catalog=address, **settings), connection


@pytest.fixture(params=["as configured", "pgvector", "opensearch"])
def any_engine(request, tmp_path):
    with ExitStack() as stack:
        if request.param == "as configured":
            home = request.getfixturevalue("home")
        elif request.param == "pgvector":
            home, _ = stack.enter_context(on_pgvector(tmp_path / "home"))
        else:
            index = request.getfixturevalue("opensearch").address()
            home = configure(tmp_path / "home", index=index)
        yield stack.enter_context(xunmi.Engine(home))


def test_each_viewer_gets_the_nearest_of_what_they_may_see(any_engine, server, tmp_path, monkeypatch):
    """Both by widening and by listing. What few may see is nearest, and crowds out the rest."""
    monkeypatch.setattr(nearness, "_FIRST_COUNT", 4)
    engine, pick, seen = any_engine, random.Random(1), {}
    for audience, count, noise in (("admins", 200, 1), ("intranet", 9, 2), ("everyone", 8, 3)):
        records = [
            {
                "url": f"http://127.0.0.1/{audience}/{n}",
                "text": "automobile automobile " + " ".join(f"w{pick.randrange(999)}" for _ in range(noise)),
                "owner_only": pick.random() < 0.3,
                "type": pick.choice(["pdf", "doc"]),
            }
            for n in range(count)
        ]
        load(engine, tmp_path, records, name=audience, audience=audience)
    engine.semantic.enable(server.url)
    for viewer, listed in product((OUTSIDER, INSIDER, ADMINISTRATOR), (0.01, 1000)):
        monkeypatch.setattr(nearness, "_LISTED_FOR_A_PASSAGE", listed)
        for condition in ("", " type:pdf"):
            allowed = {
                hit.id for hit in engine.search(f"automobile{condition}", limit=500, viewer=viewer).hits
            }
            found = {hit.id for hit in engine.search(f"car{condition}", limit=50, viewer=viewer).hits}
            assert found <= allowed and len(found) == min(20, len(allowed)) > 0
            seen.setdefault(viewer, allowed)
        own = min(seen[viewer])
        similar = {hit.id for hit in engine.similar(own, viewer=viewer).hits}
        assert similar <= seen[viewer] - {own} and len(similar) == min(20, len(seen[viewer]) - 1)
        assert {hit.type for hit in engine.similar(own, type="pdf", viewer=viewer).hits} == {"pdf"}
    with pytest.raises(xunmi.XunmiError, match="no such entry"):
        engine.similar(min(seen[ADMINISTRATOR] - seen[OUTSIDER]), viewer=OUTSIDER)


def test_no_text_is_embedded_twice_and_the_index_follows(engine, server, docs, home):
    (docs / "1.txt").write_text("lorem ipsum dolor sit amet. " * 40 + "automobile " * 90)
    (docs / "2.txt").write_text("physician")
    (docs / "3.txt").write_text("poison")
    engine.semantic.enable(server.url)
    sent(server)
    engine.crawl(docs)
    texts = sent(server)
    assert texts.index("physician") < min(
        at for at, text in enumerate(texts) if text.startswith("automobile")
    )
    shutil.copy(docs / "1.txt", docs / "4.txt")
    (docs / "2.txt").rename(docs / "5.txt")
    engine.crawl(docs)
    engine.reindex()
    engine.semantic.disable()
    assert engine.semantic.enable().waiting == 0
    assert not [text for text in sent(server) if text in texts and text != "test"]
    assert sorted(titles(engine.search("car"))) == ["1.txt", "4.txt"]
    for file in (home / "vectors").glob("*/signs"):  # As a kill would leave it.
        file.write_bytes(file.read_bytes()[:40])
    with xunmi.Engine(home) as again:
        assert titles(again.search("doctor")) == ["5.txt"]
    (docs / "4.txt").write_text("medic")
    (docs / "5.txt").unlink()
    engine.crawl(docs)
    assert (titles(engine.search("car")), titles(engine.search("doctor"))) == (["1.txt"], ["4.txt"])


def test_hiding_erases_the_vectors(engine, server, docs, home):
    (docs / "1.txt").write_text("automobile")
    (docs / "2.txt").write_text("physician")
    engine.crawl(docs)
    engine.semantic.enable(server.url)
    catalog = engine.context().catalog
    [vector] = catalog.vectors.of_entry(1, engine.search("car").hits[0].id)

    def holders():
        return [file for file in home.rglob("*") if file.is_file() and vector in file.read_bytes()]

    assert holders() or engine.semantic.status().index == "pgvector"
    engine.hide(str(docs / "1.txt"))
    assert not holders() and (vector,) not in catalog.database.rows("SELECT vector FROM vectors")
    assert (titles(engine.search("car")), titles(engine.search("doctor"))) == ([], ["2.txt"])


def test_the_old_model_answers_until_the_new_one_is_ready(engine, server, tmp_path, home):
    load(engine, tmp_path, [{"title": "a", "text": "automobile"}])
    engine.semantic.enable(server.url)
    with embeddings_server(seed=1, key="open-sesame") as other:
        with pytest.raises(xunmi.XunmiError, match="wants a key"):
            engine.semantic.enable(other.url)
        with pytest.raises(xunmi.XunmiError, match="only Latin letters"):
            engine.semantic.enable(other.url, key="芝麻开门")
        status = engine.semantic.enable(other.url, key="open-sesame", wait=False)
        assert status.answering.startswith(server.url) and status.waiting == 1
        assert titles(engine.search("car")) == ["a"] and "car" in sent(server)
        assert engine.semantic.enable().answering.startswith(other.url)
        assert titles(engine.search("car")) == ["a"] and "car" in sent(other)
    assert engine.context().catalog.database.column("SELECT model FROM vectors") == [2]
    assert not [file for file in home.rglob("*") if file.is_file() and b"open-sesame" in file.read_bytes()]


def test_the_words_answer_while_the_server_fails_or_hangs(own_deadline, engine, server, tmp_path):
    def allow(seconds):
        stored_settings.change(engine.context(), {"search_deadline": str(seconds)})

    allow(PATIENT)
    engine.semantic.enable(server.url)
    server.status = 404
    load(engine, tmp_path, [{"title": "a", "text": "car"}, {"title": "b", "text": "automobile"}])
    status = engine.semantic.status()
    assert (status.waiting, status.failed) == (2, 0) and "404" in status.problem
    results = engine.search("car")
    assert (titles(results), results.incomplete) == (["a"], True)
    server.status = 200
    assert engine.semantic.enable().problem is None
    server.awake.clear()
    allow(0.5)
    results = engine.search("car")
    assert (titles(results), results.incomplete) == (["a"], True)
    server.awake.set()
    allow(PATIENT)
    assert titles(engine.search("car")) == ["a", "b"]


def test_a_restore_computes_nothing_again(engine, server, tmp_path):
    load(engine, tmp_path, [{"title": "a", "text": "automobile"}])
    engine.semantic.enable(server.url)
    assert not [file for file in engine.backup(tmp_path / "backup.zip").files if file.startswith("vectors")]
    sent(server)
    restored = CliRunner().invoke(
        build_app(), ["restore", str(tmp_path / "backup.zip"), "--home", str(tmp_path / "other")]
    )
    assert restored.exit_code == 0, restored.output
    with xunmi.Engine(tmp_path / "other") as other:
        assert titles(other.search("car")) == ["a"]
    assert sent(server) == ["car"]


def test_vectors_move_to_pgvector_whose_failures_cost_only_meaning(server, tmp_path):
    with xunmi.Engine(home := tmp_path / "home") as engine:
        texts = {"a": "car", "b": "automobile", "c": "motorcar motorcar"}
        load(engine, tmp_path, [{"title": title, "text": text} for title, text in texts.items()])
        engine.semantic.enable(server.url)
    assert "b\nautomobile" in sent(server)
    with on_pgvector(tmp_path / "unused") as (unused, connection):
        move(home, {"catalog": load_settings(unused).catalog}, unwatched)
        with xunmi.Engine(home) as engine:
            assert "install pgvector" in engine.semantic.status().note
            assert len(engine.search("car").hits) == 3
            assert engine.semantic.enable().index == "pgvector"
            assert sorted(titles(engine.search("car"))) == ["a", "b", "c"]
            assert "b\nautomobile" not in sent(server)
            engine.hide("http://127.0.0.1/2")
            assert connection.execute("SELECT count(*) FROM xunmi.vector_index_1").fetchone() == (2,)
            assert titles(engine.search("car")) == ["a", "b"]
            connection.execute("DROP TABLE xunmi.vector_index_1")  # As when its model has just been retired.
            results = engine.search("car")
            assert (titles(results), results.incomplete) == (["a"], True)


def test_a_text_that_has_changed_is_not_similar_any_more(engine, server, tmp_path):
    load(engine, tmp_path, [{"text": "car"}, {"text": "automobile"}])
    engine.semantic.enable(server.url)
    own = engine.search("car").hits[0].id
    assert len(engine.similar(own).hits) == 1
    load(engine, tmp_path, [{"text": "car"}, {"text": "physician"}])
    assert not engine.similar(own).hits


def test_whoever_may_not_read_stored_text_gets_no_longer_snippet_by_meaning(engine, server, tmp_path):
    load(engine, tmp_path, [{"text": "automobile " * 60 + "end"}], audience="everyone")
    engine.semantic.enable(server.url)
    [inside], [outside] = (engine.search("car", viewer=viewer).hits for viewer in (INSIDER, OUTSIDER))
    assert inside.snippet_html.endswith("end")
    assert outside.snippet_html == inside.snippet_html[:240] + "…"


def test_doctor_names_a_server_whose_key_cannot_be_read(engine, server, home):
    engine.semantic.enable(server.url, key="hunter2")
    assert engine.doctor().ok
    (home / "secret.key").unlink()
    [failed] = [each for each in engine.doctor().findings if each.verdict == "failed"]
    assert (failed.check, server.url in failed.message) == ("passwords", True)
