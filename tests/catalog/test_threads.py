"""The catalog's connections, of which each thread has its own."""

import threading
from contextlib import closing

import psutil

from xunmi.catalog.sqlite import Sqlite


def test_threads_that_have_ended_keep_no_files_open(tmp_path):
    together = threading.Barrier(20)
    answers = []

    def ask(wait):
        answers.append(database.rows("SELECT count(*) FROM entries"))
        wait()

    def run(count, wait):
        threads = [threading.Thread(target=ask, args=(wait,)) for _ in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def logs():
        return sum(file.path == f"{database.path.resolve()}-wal" for file in psutil.Process().open_files())

    with closing(Sqlite(tmp_path)) as database:
        run(together.parties, together.wait)
        assert logs() >= together.parties
        run(1, lambda: None)
        assert 1 <= logs() <= 2
    assert answers == [[(0,)]] * (together.parties + 1)
