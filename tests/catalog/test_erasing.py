"""What was deleted leaves the files of the embedded catalog, and writers do not wait for that."""

import random
import re
from contextlib import closing

import pytest

import xunmi
from tests.driving import PASSWORD, eventually, serving, write
from tests.homes import stored_bytes
from xunmi.catalog.copying import copy_to, set_apart
from xunmi.catalog.sqlite import FILE, Sqlite, connect
from xunmi.model.content import pack_text
from xunmi.services.hiding import hide, is_erasing


@pytest.mark.parametrize(("count", "restored"), [(10_000, False), (100, True)])
def test_no_copy_of_a_deleted_row_stays_in_pages_that_were_split_and_merged(tmp_path, count, restored):
    """SQLite 3.40 leaves some, even with `secure_delete`. So does a copy that is made without that."""
    chance, ids = random.Random(0), range(count)
    gone = chance.sample(ids, count * 3 // 5)
    database = Sqlite(home := tmp_path)
    with database.transaction():
        for id in (*ids, *chance.choices(ids, k=len(ids))):
            sql = "INSERT INTO contents VALUES (?, NULL, ?) ON CONFLICT DO UPDATE SET text = excluded.text"
            database.change(sql, (id, b"<%06d>" % id * chance.choice((2, 5, 20, 60, 600))))
    if restored:
        (home := tmp_path / "restored").mkdir()
        with closing(database):
            copy_to(database, home / FILE)
        set_apart(home / FILE)
        database = Sqlite(home)
    with closing(database):
        with database.transaction():
            for id in gone:
                database.change("DELETE FROM contents WHERE entry_id = ?", (id,))
        assert database.scrub()
        assert set(map(int, re.findall(rb"<(\d{6})>", stored_bytes(home)))) == set(ids) - set(gone)


def test_a_sign_in_and_a_download_go_through_while_an_erasure_is_under_way(tmp_path, docs):
    write(docs, {"a.txt": "qzxwvkjq", "b.txt": "harmless"})
    with xunmi.Engine(home := tmp_path / "home") as engine, closing(connect(home / FILE)) as reader:
        engine.crawl(docs)
        engine.users.add("li", PASSWORD)
        context, queue = engine.context(), engine.context().catalog.queue
        segments = list(home.glob("index/*/*.term"))
        with serving(home) as server:
            # As a long backup does, this reader keeps the erasure from its last step.
            reader.execute("BEGIN; SELECT count(*) FROM contents").fetchall()
            hide(context, "docs/a.txt", copies=False)
            eventually(lambda: not any(file.exists() for file in segments) and not queue.last())
            assert not context.catalog.database.scrub()
            with server.visitor("li") as li:
                assert li.get(li.search("harmless")["hits"][0]["download"]).text == "harmless"
            assert is_erasing(context)
            assert pack_text("qzxwvkjq") in stored_bytes(home)
            reader.execute("COMMIT")
            eventually(lambda: not is_erasing(context))
            assert pack_text("qzxwvkjq") not in stored_bytes(home)
