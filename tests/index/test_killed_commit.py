"""A commit that is killed leaves files under the very names that its replay needs."""

import shutil

import xunmi
from tests.driving import LONG_AGO, paths, write
from xunmi.crawl.context import CrawlRequest
from xunmi.crawl.crawler import Crawler
from xunmi.model.status import unwatched


def test_the_files_of_a_killed_commit_do_not_block_the_next(tmp_path, docs):
    home, twin = tmp_path / "home", tmp_path / "twin"
    write(docs, {f"{n}.txt": "draft" for n in range(200)})
    with xunmi.Engine(home) as engine:
        engine.crawl(source := engine.add(docs))
        engine.reindex()  # Into one segment, which a single deletion does not wear out.
        write(docs, {"7.txt": "final"}, LONG_AGO + 1)
        Crawler(engine.context().components.crawl_context, unwatched, lambda: False).crawl(
            source, CrawlRequest()
        )
    shutil.copytree(home, twin)
    with xunmi.Engine(twin) as engine:
        assert paths(engine, "final") == ["/7.txt"]
    # All of the commit but its last step.
    assert list(twin.glob("index/*/*.del"))
    shutil.copytree(twin / "index", home / "index", ignore=lambda *_: ["meta.json"], dirs_exist_ok=True)
    with xunmi.Engine(home) as engine:
        assert paths(engine, "final") == ["/7.txt"]
