"""A home of each release, as `making` has stored it. Neither the files nor what is asked of them changes."""

import shutil
from pathlib import Path

import pytest

import xunmi
from tests.driving import paths, serving
from tests.releases.making import FOLDER, FTP_PASSWORD

HOMES = sorted(Path(__file__).parent.glob("*.zip"))


@pytest.mark.parametrize("stored", HOMES, ids=lambda file: file.stem)
def test_it_opens_with_all_that_it_had(stored, tmp_path, own_settings):
    shutil.unpack_archive(stored, tmp_path)
    with xunmi.Engine(home := tmp_path / "home") as engine:
        assert paths(engine, "北京") == ["/", "/book", "/名单.txt", "/课件/通知.txt"]
        sources = {each.name: each for each in engine.sources()}
        assert {name: (each.kind, each.audience, each.state) for name, each in sources.items()} == {
            "site": ("web", "everyone", "ok"),
            "files": ("ftp", "staff", "ok"),
            "docs": ("folder", "intranet", "ok"),
            "library": ("import", "intranet", "imported"),
        }
        assert (sources["site"].options.every, sources["docs"].options.exclude) == ("12h", ("*.tmp",))
        stored_sources = engine.context().catalog.sources
        assert stored_sources.login(stored_sources.named("files")).password == FTP_PASSWORD
        assert "/news" in paths(engine, "新闻")
        assert [child.name for child in engine.browse("docs").entries] == ["课件"]
        assert paths(engine, "classified OR secret") == []
        assert "hidden" in engine.why(f"{FOLDER}/docs/secret.txt").reason
        assert (engine.words("dictionary"), paths(engine, "计算机")) == (("寻觅引擎",), ["/book"])
        assert [(user.name, user.groups) for user in engine.users.all()] == [
            ("li", ("staff",)),
            ("root", ("admins",)),
        ]
        assert {finding.verdict for finding in engine.doctor().findings} == {"ok"}
        for source in stored_sources.all():  # Their addresses are somebody else's by now.
            engine.context().catalog.crawl_control.pause(source.id, True)

    bearer = {"Authorization": f"Bearer {(tmp_path / 'token').read_text()}"}
    with (
        serving(home, XUNMI_WORKERS="1") as client,
        client.visitor("li") as li,
        client.visitor(headers=bearer) as script,
    ):
        assert [each.paths("名单") for each in (client, li, script)] == [[], ["/名单.txt"], ["/名单.txt"]]
