import subprocess
import sys

import pytest

from xunmi import UsageError
from xunmi.crawl.rules import Rules
from xunmi.model.source import Options


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_seed_list_as_it_is_really_saved(engine, tmp_path, encoding):
    lines = (
        '# 网站\r\n\r\n"http://a.test/课件/",,\r\nhttp://b.test/ # 图书馆\r\n http://c.test/\tnutch.score=2'
    )
    (file := tmp_path / "seeds.txt").write_bytes(lines.encode(encoding))
    seeds = engine.add(file).options.seeds
    assert seeds == ("http://a.test/%E8%AF%BE%E4%BB%B6/", "http://b.test/", "http://c.test/")


@pytest.mark.parametrize(("rules", "words"), [("# none\n", "is empty"), ("-[a-z&&[^b]]", "set inside a set")])
def test_rules_that_would_mean_something_else(engine, tmp_path, rules, words):
    (file := tmp_path / "regex-urlfilter.txt").write_text(rules)
    with pytest.raises(UsageError, match=words):
        engine.add("http://a.test/", url_filter=file)


@pytest.mark.parametrize(("glob", "path"), [("*.key", "/a\nb/c.key"), ("[[]draft]*", "/[draft] a.doc")])
def test_awkward_names_are_excluded(glob, path):
    assert Rules(Options(exclude=(glob,))).exclusion(path)


def test_the_library_for_globs_loads_only_for_a_source_that_has_some():
    program = "import sys, xunmi.crawl.crawler; print('pathspec' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_a_wrong_glob_is_named_without_the_librarys_words(engine, docs):
    with pytest.raises(UsageError, match=r"cannot be understood: !$"):
        engine.add(docs, exclude=["!"])
