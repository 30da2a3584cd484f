"""The command speaks Chinese where the locale does."""

import json
import re
import sys

import pytest

from tests.driving import run, write
from xunmi.cli.output import language, width_of

CHINESE = {"LANGUAGE": "zh_CN:en"}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "en_US.UTF-8"}, "en"),
        ({"LC_MESSAGES": "zh_CN.UTF-8", "LC_ALL": "C.UTF-8"}, "en"),
        ({"LC_ALL": "en_US.UTF-8", "LANGUAGE": "fr:zh_TW:en"}, "zh"),
        ({"LANG": "zh_CN.GBK", "LANGUAGE": ""}, "zh"),
        ({"LANGUAGE": "C:zh"}, "en"),
        ({"LANG": "fr_FR.UTF-8"}, "en"),
    ],
)
def test_the_locale_is_read_as_gettext_reads_it(monkeypatch, variables, expected):
    monkeypatch.setattr(sys, "stdout", None)
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert language() == expected


def test_a_terminal_that_cannot_show_chinese_gets_english(tmp_path):
    assert "Usage: xunmi" in run(tmp_path, "--help", PYTHONIOENCODING="latin-1", **CHINESE).stdout


def test_the_help_is_chinese_and_fits_the_terminal(tmp_path):
    done = run(tmp_path, "search", "--help", COLUMNS="80", PYTHONPROFILEIMPORTTIME="1", **CHINESE)
    assert done.stdout.startswith("用法：xunmi search")
    assert re.search(r"--offset \S+ +跳过多少条结果。\[默认：0\]", done.stdout)
    assert max(map(width_of, done.stdout.splitlines())) <= 80
    assert "babel" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["sourcs"], "命令名有误"),
        (["sources", "--jso"], "没有选项 --jso。是不是“--json”？"),
        (["ls"], "缺少 place。"),
        (["ls", "docs", "--limit", "many"], "--limit 的值有误"),
        (["user"], "设置用户组"),
        (
            ["remove", "ftp://li:secret@127.0.0.1/"],
            "ftp://li:…@127.0.0.1/”的来源。查看所有来源：xunmi sources",
        ),
    ],
)
def test_mistakes_are_told_in_chinese_with_the_same_exit_code(home, arguments, said):
    assert said in run(home, *arguments, expect=2, **CHINESE).stderr


def test_output_is_chinese_and_json_stays_english(home, tmp_path):
    write(tmp_path / "docs", {"plan.txt": "招生计划"})
    assert "docs：1 个条目；新增 1；" in run(home, "crawl", tmp_path / "docs", **CHINESE).stdout
    heading, row = run(home, "sources", **CHINESE).stdout.splitlines()[:2]
    assert row.split()[:2] == ["docs", "文件夹"]
    assert width_of(heading.partition("地址")[0]) == width_of(row.partition(str(tmp_path))[0])
    assert re.search("目录库 +正常 +完好。", run(home, "doctor", **CHINESE).stdout)
    findings = json.loads(run(home, "doctor", "--json", **CHINESE).stdout)["findings"]
    assert findings[0] == {"check": "catalog", "verdict": "ok", "message": "It is sound."}
    [hit] = json.loads(run(home, "search", "招生", "--explain", "--json", **CHINESE).stdout)["hits"]
    assert any(part["part"].endswith("in the text") for part in hit["explanation"]["parts"])
