"""Addresses of shares and SFTP servers as people type them, and the paths that hits show."""

from pathlib import Path

import pytest

from tests.driving import write
from xunmi.errors import UsageError
from xunmi.model import reasons
from xunmi.plugins import Plugins
from xunmi.services.source_addresses import parse_source

PLUGINS = Plugins(Path("none"))


@pytest.mark.parametrize(
    ("typed", "address", "user", "password"),
    [
        ("SMB://CAMPUS;li@NAS:445/Files", "smb://nas/Files/", "CAMPUS\\li", None),
        ("smb://CAMPUS\\li:a%40b@nas:80\\files\\a b", "smb://nas:80/files/a%20b/", "CAMPUS\\li", "a@b"),
        ("smb://li@campus.test@nas/files/a/../b/", "smb://nas/files/b/", "li@campus.test", None),
        ("smb://li@campus.test:x#?@nas/c$/#1?", "smb://nas/c%24/%231%3F/", "li@campus.test", "x#?"),
        ("smb://nas/files/a@b", "smb://nas/files/a%40b/", None, None),
        ("smb://li@nas/files/a@b.txt", "smb://nas/files/a%40b.txt/", "li", None),
        ("smb://[::1]:1445/files", "smb://[::1]:1445/files/", None, None),
        ("\\\\NAS\\资\\50%41@x\\", "smb://nas/%E8%B5%84/50%2541%40x/", None, None),
        ('"\\\\nas\\files\\a b"', "smb://nas/files/a%20b/", None, None),
        ("\\nas\\files", "smb://nas/files/", None, None),
        ("//nas/files", "smb://nas/files/", None, None),
        ("\\\\?\\UNC\\nas\\files", "smb://nas/files/", None, None),
        ("SFTP://li:x@Host:22/srv/a\\b", "sftp://host/srv/a%5Cb/", "li", "x"),
        ("sftp://li@host", "sftp://host/~/", "li", None),
        ("sftp://li@host/", "sftp://host/", "li", None),
    ],
)
def test_an_address_has_one_normal_form(typed, address, user, password):
    parsed = parse_source(typed, PLUGINS)
    assert (parsed.address, parsed.user, parsed.password) == (address, user, password)


@pytest.mark.parametrize(
    ("typed", "choices", "words"),
    [
        ("\\\\nas", {}, "Name the share"),
        ("smb://nas:99999/files", {}, "its port is wrong"),
        ("smb:///files", {}, "its host"),
        ("smb://nas/files/%00", {}, "NUL"),
        ("sftp://host/srv", {}, "needs a user"),
        ("\\\\nas\\files", {"user": "li"}, "needs a password"),
        ("smb://nas/files", {"key": "-----BEGIN"}, "--key is for SFTP"),
        ("sftp://li:x@host/", {"pin": "ab" * 32}, "as OpenSSH shows it"),
        ("sftp://li:x@host/", {"watch": True}, "is for folders and SMB"),
        (".", {"shown_as": "files"}, "such as"),
        (".", {"user": "li"}, "takes no user name"),
    ],
)
def test_a_wrong_address_or_option_is_explained(engine, typed, choices, words):
    with pytest.raises(UsageError, match=words):
        engine.add(typed, **choices)


def test_a_mounted_folder_is_shown_and_traced_as_its_users_know_it(engine, docs):
    write(docs, {"资料/A.txt": "apple"})
    engine.add(docs)
    engine.crawl()
    assert engine.search("apple").hits[0].shown_path is None
    for typed, shown in (("//nas/files/", "\\\\nas\\files"), ("z:\\", "Z:")):
        engine.add(docs, shown_as=typed)
        assert engine.search("apple").hits[0].shown_path == f"{shown}\\资料\\A.txt"
        assert engine.why(f"{shown}\\资料\\a.txt".lower()).indexed
        assert engine.why(f"{shown}\\b.txt").reason == reasons.NOT_LISTED
    engine.hide("z:/资料/a.txt")
    assert not engine.search("apple").hits
