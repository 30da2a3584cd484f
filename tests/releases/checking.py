"""What a stored home must still hold. Each release's home holds all that those before it do."""

from tests.driving import paths
from tests.releases.making import FOLDER, FTP_PASSWORD, GROUP, GROUP_SID, MAIL_PASSWORD, MODEL_KEY
from tests.servers import domain
from tests.servers.embeddings import embeddings_server
from xunmi.model.users import INSIDER, OUTSIDER, Actor, Identity, Viewer
from xunmi.services import appearance, channels, following, jobs, ocr, origins, reviews, scheduled_backups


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


def check_0_2(engine):
    """It also turns off all that would talk to the servers of the day on which the home was made."""
    _check_meaning(engine)
    _check_upkeep(engine)
    _check_sources(engine)
    _check_people(engine)


def _check_meaning(engine):
    catalog = engine.context().catalog
    assert catalog.models.key(catalog.models.all()["current"].id) == MODEL_KEY
    before = engine.semantic.status()
    with embeddings_server() as server:
        engine.semantic.enable(server.url)
        assert engine.search("automobile rules").hits[0].path == "/rules.txt"
        assert "meaning" in engine.search("automobile").hits[0].via
        assert not [text for texts in server.requests for text in texts if "car rules" in text]
    assert engine.semantic.status().passages == before.passages > 0
    engine.semantic.disable()


def _check_upkeep(engine):
    context = engine.context()
    settings = context.components.settings
    assert (settings.public_rate, settings.time_zone) == (77, "Asia/Shanghai")
    assert (appearance.current(context).name, origins.listed(context)) == (
        "校园搜索",
        ["https://www.example.edu"],
    )
    mail = channels.named(context, "mail")
    assert mail.settings.recipients == ("boss@example.edu",)
    assert context.catalog.channels.secrets(mail).password == MAIL_PASSWORD
    channels.remove(context, "mail")
    backups = scheduled_backups.status(context)
    assert (backups.plan.folder, backups.plan.every, backups.plan.keep) == (f"{FOLDER}/backups", "03:30", 5)
    assert backups.last_good.size > 0 and jobs.latest(context, "backup")[0].ended
    scheduled_backups.unschedule(context)
    jobs.run_jobs(context.components)
    assert paths(engine, "latecomer") == ["/late"]


def _check_sources(engine):
    context = engine.context()
    catalog, sources = context.catalog, {each.name: each for each in engine.sources()}
    assert (catalog.sources.named("office").weight, sources["office"].options.shown_as) == (
        2,
        r"\\nas\office",
    )
    assert (sources["server"].state, sources["server"].options.pin[:7]) == ("paused", "SHA256:")
    assert "PRIVATE KEY" in catalog.sources.login(catalog.sources.named("server")).key

    identity = Identity(frozenset({GROUP_SID}), "member", 5001, frozenset({GROUP}))
    viewers = INSIDER, Viewer(INSIDER.audiences, identity=identity)
    found = [{hit.source for hit in engine.search("salaries", viewer=each).hits} for each in viewers]
    assert (found, len(paths(engine, "salaries"))) == ([set(), {"office", "share"}], 3)
    assert (paths(engine, "merger", viewer=INSIDER), len(paths(engine, "merger"))) == ([], 2)
    assert paths(engine, "released OR withheld", viewer=OUTSIDER) == ["/released.txt"]
    assert [url for url, _ in reviews.releases(context, 0, 9)] == [f"file://{FOLDER}/office/released.txt"]

    [scan] = engine.search("消防演练").hits
    [entry] = catalog.entries.by_id([scan.id])
    assert [line.text for line in ocr.recognised_lines(catalog, entry, 0)] == ["消防演练的照片"]
    assert [(pin.words, pin.address) for pin in sorted(engine.pins(), key=lambda pin: pin.id)] == [
        (("handbook",), f"file://{FOLDER}/office/rules.txt"),
        (("canteen",), "https://www.example.edu/menu"),
    ]
    assert catalog.statistics.most_opened(0, 9) == {engine.search("car").hits[0].id: 1}


def _check_people(engine):
    wang, zhao = engine.users.named("wang"), engine.users.named("ldap/zhao")
    assert (wang.display_name, wang.disabled, zhao.groups) == ("王五", True, ("teachers",))
    catalog = engine.context().catalog
    [provider] = catalog.providers.all()
    assert (provider.settings.kind, catalog.secret_store.unseal(provider.sealed_secret)) == (
        "ldap",
        domain.PASSWORD,
    )
    engine.providers.remove("ldap")
    li = engine.context(Actor(engine.viewer("li"), "li"))
    # One of the two files that it finds has only been renamed.
    assert [(each.search.query, each.new) for each in following.listed(li)] == [("rules", 1)]


CHECKS = {"0.1": [check_0_1], "0.2": [check_0_2, check_0_1]}
"""For the home of each release."""
