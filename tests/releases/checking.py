"""What a stored home must still hold. Each release's home holds all that those before it do."""

from tests.driving import paths
from tests.releases.making import FOLDER, FTP_PASSWORD


def check_0_1(engine, folder=FOLDER):
    assert paths(engine, "北京") == ["/", "/book", "/名单.txt", "/课件/通知.txt"]
    sources = {each.name: each for each in engine.sources()}
    assert {name: (each.kind, each.audience, each.state) for name, each in sources.items()}.items() >= {
        "site": ("web", "everyone", "ok"),
        "files": ("ftp", "staff", "ok"),
        "docs": ("folder", "intranet", "ok"),
        "library": ("import", "intranet", "imported"),
    }.items()
    assert (sources["site"].options.every, sources["docs"].options.exclude) == ("12h", ("*.tmp",))
    stored_sources = engine.context().catalog.sources
    assert stored_sources.login(stored_sources.named("files")).password == FTP_PASSWORD
    assert "/news" in paths(engine, "新闻")
    assert [child.name for child in engine.browse("docs").entries] == ["课件"]
    assert paths(engine, "classified OR secret") == []
    assert "hidden" in engine.why(f"{folder}/docs/secret.txt").reason
    assert (engine.words("dictionary"), paths(engine, "计算机")) == (("寻觅引擎",), ["/book"])
    assert [engine.users.named(name).groups for name in ("li", "root")] == [("staff",), ("admins",)]
    assert {finding.verdict for finding in engine.doctor().findings} == {"ok"}
