"""Dialects, signing and encryption, and logins that fail."""

import random
import select
import shlex
import socket
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.driving import write
from tests.servers.domain import PASSWORD as DOMAIN_PASSWORD
from tests.servers.file_servers import PASSWORD, server_folder, smbd
from tests.sources.opening import items, opened
from xunmi.errors import LoginRefused, SourceError, SourceStalled
from xunmi.sources.tree import FileRequest

SECRET = b"the secret of the file"


@contextmanager
def relay(port, change=bytes):
    """Yields its own port, and all that the server has sent through it. It passes on one connection."""
    heard = bytearray()

    def pass_on(listener):
        with (
            suppress(OSError),
            listener.accept()[0] as near,
            socket.create_connection(("127.0.0.1", port)) as far,
        ):
            while ready := select.select([near, far], [], [])[0]:
                if not (data := ready[0].recv(1 << 20)):
                    listener.close()
                    return
                heard.extend(data * (ready[0] is far))
                near.sendall(change(data)) if ready[0] is far else far.sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=pass_on, args=(listener,), daemon=True).start()
        yield listener.getsockname()[1], heard


def read_through(port, data):
    with opened(f"smb://li:{PASSWORD}@127.0.0.1:{port}/files", connections=1) as tree:
        assert items(tree)["a.txt"].size == len(data)
        [fetched] = tree.fetch([FileRequest(b"/files/a.txt", 1 << 30)])
        return fetched.data


@pytest.mark.parametrize(
    ("settings", "encrypted"),
    [
        ("server max protocol = SMB2_02", False),
        ("server max protocol = SMB2_10\nserver signing = mandatory\nsmb2 max credits = 6", False),
        ("server max protocol = SMB3_00", True),
        ("server max protocol = SMB3_02\nserver smb encrypt = off", False),
        ("server smb encrypt = off", False),
        ("server smb encrypt = required\nserver smb3 encryption algorithms = AES-256-GCM", True),
    ],
)
def test_every_dialect_is_signed_and_is_encrypted_where_it_can_be(settings, encrypted, monkeypatch):
    monkeypatch.setattr("xunmi.sources.pool.RECONNECT_PAUSES", ())
    with server_folder() as folder, smbd(folder, settings) as server:
        write(server.files, {"a.txt": (data := SECRET + random.Random(1).randbytes(400_000))})
        with relay(server.port) as (port, heard):
            assert read_through(port, data) == data
        assert (SECRET not in heard) == encrypted

        def forge(sent):
            return sent[:-1] + bytes([sent[-1] ^ 1]) if len(sent) > 2000 else sent

        with relay(server.port, forge) as (port, _), pytest.raises(SourceError):
            read_through(port, data)


def test_a_server_that_speaks_only_smb_1_is_named_as_such():
    with (
        server_folder() as folder,
        smbd(folder, "server min protocol = NT1\nserver max protocol = NT1") as server,
    ):
        with opened(server.address("files")) as tree, pytest.raises(SourceError, match="only SMB 1"):
            tree.open()


@pytest.mark.parametrize(
    ("path", "login", "error", "words"),
    [
        ("nothing", None, SourceError, 'has no share "nothing"'),
        ("IPC$", None, SourceError, "has no share"),
        ("closed", None, SourceError, "closed cannot be opened: permission denied"),
        ("files/nothing", None, SourceError, "cannot be opened: no such file"),
        ("files", "li:wrong@", LoginRefused, 'refused the password for "li"'),
        ("open", "stranger:wrong@", LoginRefused, "only as a guest"),
        ("files", "", LoginRefused, "refused an anonymous login"),
    ],
)
def test_an_error_names_its_cause(server, path, login, error, words):
    with opened(server.address(path) if login is None else server.address(path, login)) as tree:
        with pytest.raises(SourceError, match=words) as raised:
            tree.open()
    assert type(raised.value) is error


def test_a_guest_and_a_share_that_demands_encryption(server, folder):
    write(folder, {"a.txt": "a"})
    for address in (server.address(f"open/{folder.name}", ""), server.address(f"SEALED/{folder.name}")):
        with opened(address) as tree:
            assert list(items(tree)) == ["a.txt"]


@pytest.mark.parametrize("user", ["CAMPUS;li", "campus\\LI", "CAMPUS%5Cli", "li@campus.test", "li"])
def test_each_way_to_name_a_user_of_a_domain(domain, user):
    with opened(f"smb://{user}:{DOMAIN_PASSWORD}@{domain.host}/files") as tree:
        assert tree.open() == b"/files"


def test_a_wrong_password_is_sent_once_until_it_is_set_anew(engine, server, folder):
    def attempts():
        return server.log().count("NT_STATUS_WRONG_PASSWORD")

    before = attempts()
    engine.add(server.address(f"files/{folder.name}", "li:wrong@"), name="it")
    for _ in range(2):
        assert "refused the password" in engine.crawl()[0].problem
    assert attempts() == before + 1
    engine.add("it", password=PASSWORD)
    assert engine.crawl()[0].problem is None


def test_the_command_that_is_advised_changes_the_password_of_the_same_source(engine, server, folder):
    engine.add(server.address(f"files/{folder.name}", "HOME;li:wrong@"), name="it")
    advised = shlex.split(engine.crawl()[0].problem.partition("xunmi add ")[2])[0]
    assert engine.add(advised.replace("…", f"files/{folder.name}"), password=PASSWORD).name == "it"


def test_trees_that_are_opened_together_send_a_wrong_password_once(server):
    before = server.log().count("NT_STATUS_WRONG_PASSWORD")
    with opened(address := server.address("files", "li:bad@")) as one, opened(address) as other:
        for tree in (one, other, one):
            with pytest.raises(LoginRefused):
                tree.open()
    assert server.log().count("NT_STATUS_WRONG_PASSWORD") == before + 1


@pytest.mark.parametrize("scheme", ["smb", "sftp"])
def test_a_silent_server_is_given_up_on(scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        with opened(f"{scheme}://li:x@127.0.0.1:{silent.getsockname()[1]}/files") as tree:
            tree.set_patience(0.05)
            with pytest.raises(SourceStalled):
                tree.open()


@pytest.mark.parametrize(
    ("tag", "skipped"),
    [(0xA000_0003, "link"), (0xA000_000C, "link"), (0x8000_0013, None), (0x9000_601A, None)],
    ids=["junction", "symbolic link", "deduplicated", "cloud"],
)
def test_a_reparse_point_is_skipped_only_if_it_stands_for_another_name(server, tag, skipped):
    """Samba has only DFS links. A guest's replies are not signed, so the relay can change their tag."""

    def retag(sent):
        return sent.replace((0x8000_000A).to_bytes(4, "little"), tag.to_bytes(4, "little"))

    (link := server.folder / "dfs/tagged").symlink_to("msdfs:127.0.0.1\\files")
    try:
        with relay(server.port, retag) as (port, _), opened(f"smb://127.0.0.1:{port}/dfs") as tree:
            assert items(tree)["tagged"].skipped == skipped
    finally:
        link.unlink()
