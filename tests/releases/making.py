"""Stores a small home made by this release, which every later one must open.

Run it once for each release, as root, from the project's root: python -m tests.releases.making 0.2
It needs what the tests of OCR, SMB, SFTP and OpenLDAP need.
"""

import os
import shutil
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import xunmi
from tests.driving import IDENTITY_NUMBER, LONG_AGO, PASSWORD, eventually, load, run, serving, write
from tests.extract.making.pictures import photo
from tests.servers import domain
from tests.servers.embeddings import embeddings_server
from tests.servers.file_servers import UID, new_key, server_folder, smbd, sshd
from tests.servers.ftp import ftp_server
from tests.servers.sign_in import ldap_group, ldap_user, slapd, user_dn
from tests.servers.web import page, web_server
from xunmi.services import (
    appearance,
    channels,
    jobs,
    origins,
    reviews,
    scheduled_backups,
    statistics,
    stored_settings,
)

FOLDER = "/srv/xunmi-example"
"""Addresses go into hashes, so the sources really lie here while the home is made."""
FTP_PASSWORD, MODEL_KEY, MAIL_PASSWORD = "hunter2 密码", "a key", "a mail password"
GROUP, GROUP_SID = 4001, "S-1-5-21-1-2-3-4001"
_YEAR_3000 = 32_503_680_000
# These hold only what is under way. Every other table must have a row, so that nothing new is forgotten.
_PASSING = {"queue", "hints", "agents", "turns", "attempts", "unerased", "submissions"}


def _fill_as_0_1(engine, root):
    """Returns a user's token."""
    write(root / "docs", {"课件/通知.txt": "北京大学的通知", "secret.txt": "classified"})
    write(root / "ftp", {"名单.txt": "北京的名单"})
    pages = {"/": page("北京 home", ("news", "新闻"), title="首页"), "/news": page("寻觅引擎 news")}
    with web_server(pages) as site, ftp_server(root / "ftp", user="li", password=FTP_PASSWORD) as ftp:
        engine.add(site.url, name="site", audience="everyone", every="12h")
        engine.add(ftp.url.replace("//", "//li@"), name="files", password=FTP_PASSWORD, audience="staff")
        engine.add(root / "docs", exclude=["*.tmp"])
        assert all(report.ok for report in engine.crawl())
    load(engine, {"book": {"title": "图书", "text": "北京的电脑"}})
    engine.hide("docs/secret.txt")
    engine.words("dictionary", add="寻觅引擎")
    engine.words("synonyms", add="电脑, 计算机")
    engine.users.add("root", PASSWORD, ("admins",))
    engine.users.add("li", PASSWORD, ("staff",))
    return engine.users.token("li", "script")


def _write_salaries(folder):
    write(folder, {"salaries.txt": "salaries"})
    os.chown(folder / "salaries.txt", UID, GROUP)
    (folder / "salaries.txt").chmod(0o640)


def _add_sources_of_0_2(engine, root):
    office = root / "office"
    files = {"scan.png": photo("消防演练的照片"), "inner/plan.txt": "merger"}
    write(office, files | {f"{name}.txt": f"{name} {IDENTITY_NUMBER}" for name in ("released", "withheld")})
    write(office, {"draft.txt": "car rules".ljust(2000)}, LONG_AGO + 0.123456)
    _write_salaries(office)
    engine.add(office, audience="everyone", weight=2, shown_as=r"\\nas\office")
    engine.add(office / "inner", audience="staff")
    with server_folder() as folder:
        _write_salaries(folder / "files")
        new_key(folder / "key")
        shutil.copy(folder / "key.pub", folder / "authorized_keys")
        with smbd(folder, "rpc start on demand helpers = yes") as share, sshd(folder) as server:
            share.map_group(GROUP, GROUP_SID)
            engine.add(share.address("files"), name="share", audience="intranet")
            engine.add(server.address("~/", "li@"), name="server", key=folder / "key", audience="intranet")
            assert all(report.ok for report in engine.crawl("office", "inner", "share", "server"))
    context = engine.context()
    [review] = [each for each in reviews.waiting(context, None, 0, 9) if each.entry.name == "released.txt"]
    reviews.release(context, {review.entry.id: review.key})
    run(engine.home, "follow", "add", "li", "rules")
    engine.pin("handbook", office / "draft.txt", description="Read this first")
    engine.pin("canteen", "https://www.example.edu/menu", title="Menu", audience="everyone")
    (office / "draft.txt").rename(office / "rules.txt")
    write(office, {"more.txt": "more rules"})
    assert engine.crawl("office")[0].ok


def _add_people_of_0_2(engine, scratch):
    engine.users.add("wang", PASSWORD, display_name="王五")
    engine.users.disable("wang")
    (scratch / "slapd").mkdir()
    with slapd(scratch / "slapd") as directory:
        directory.apply(ldap_user("zhao"), ldap_group("teachers", user_dn("zhao")))
        login = {"user": user_dn("reader"), "secret": domain.PASSWORD}
        engine.providers.add("ldap", directory.address, authority=directory.authority.read_text(), **login)
        engine.viewer("ldap/zhao")


def _add_upkeep_of_0_2(engine, root):
    context = engine.context()
    with embeddings_server(key=MODEL_KEY) as server:
        engine.semantic.enable(server.url, key=MODEL_KEY)
        # The sources' servers have stopped, and paused sources are left alone.
        for source in context.catalog.sources.all():
            context.catalog.crawl_control.pause(source.id, True)
        with serving(engine.home) as client:
            hit = client.search("car")["hits"][0]
            client.post("opened", params={"q": "car", "id": hit["id"]}).raise_for_status()
            eventually(lambda: statistics.usage(context).most_opened and context.catalog.statistics.sizes())
    for source in context.catalog.sources.all():
        context.catalog.crawl_control.pause(source.id, source.name == "server")
    appearance.change(context, "校园搜索", "A footer", None)
    origins.allow(context, ["https://www.example.edu"])
    stored_settings.change(context, {"public_rate": "77", "time_zone": "Asia/Shanghai"})
    mail = {"user": "it@example.edu", "password": MAIL_PASSWORD, "recipients": "boss@example.edu"}
    channels.save(context, "email", "mail", address="127.0.0.1:465", **mail)
    scheduled_backups.schedule(context, str(root / "backups"), "03:30", 5)
    jobs.request(context, "backup")
    jobs.run_jobs(context.components)
    record = b'{"url": "http://127.0.0.1/late", "text": "latecomer"}'
    jobs.request_import(context, "late.jsonl", record, "", "")


def _make_timeless(home):
    """The token outlasts the tests, and nothing that was deleted stays in the file."""
    with closing(sqlite3.connect(home / "catalog.db", isolation_level=None)) as catalog:
        catalog.execute("UPDATE user_keys SET expires = ?", (_YEAR_3000,))
        catalog.execute("VACUUM")
        tables = {name for (name,) in catalog.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        empty = {name for name in tables if not catalog.execute(f"SELECT 1 FROM {name}").fetchone()}
    assert empty <= _PASSING, f"Give the home some {', '.join(sorted(empty - _PASSING))}."


def store(file):
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        home = (scratch := Path(temporary).resolve()) / "home"
        (root := Path(FOLDER)).mkdir(parents=True)
        stack.callback(shutil.rmtree, root)
        with xunmi.Engine(home) as engine:
            token = _fill_as_0_1(engine, root)
            _add_sources_of_0_2(engine, root)
            _add_people_of_0_2(engine, scratch)
            _add_upkeep_of_0_2(engine, root)
        _make_timeless(home)
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("token", token)
            for path in sorted(home.rglob("*")):
                if path.is_file() and path.parent.name != "locks":
                    assert scratch.name.encode() not in path.read_bytes(), path
                    archive.write(path, path.relative_to(scratch))


if __name__ == "__main__":
    store(Path(__file__).with_name(f"{sys.argv[1]}.zip"))
