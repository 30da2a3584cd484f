import socket

import pytest

from tests.patience import PATIENT
from tests.servers.ftp import ftp_server
from tests.servers.ftp_certificate import make_certificate
from tests.sources.ftp.walking import WAYS, connect, download_all, write
from xunmi.errors import LoginRefused, SourceBusy, SourceError
from xunmi.model.source import Login

LI = Login("li", "s3cret word")


def test_no_login_means_anonymous_and_opening_takes_one_connection(root):
    with ftp_server(root) as server, connect(server.url) as tree:
        assert tree.open() == b""
    assert server.arguments("USER") == ["anonymous"]


def test_every_connection_is_set_up_alike(root):
    files = write(root, {b"/%d/file" % n: b"" for n in range(50)})
    choices = []

    def intercept(handler, verb, argument):
        if verb == "OPTS":
            handler.choice = argument
        if verb in ("MLSD", "RETR"):
            choices.append(getattr(handler, "choice", None))

    with (
        ftp_server(
            root, user=LI.user, password=LI.password, without=WAYS["MLSD"], intercept=intercept
        ) as server,
        connect(server.url, LI, connections=3) as tree,
    ):
        assert download_all(tree) == files
    assert set(choices) == {"UTF8 ON"}
    assert len(server.arguments("PASS")) <= 3


def test_a_refused_password_is_tried_once_and_never_shown(root):
    with ftp_server(root, user="li", password="other") as server, connect(server.url, LI) as tree:
        for _ in range(2):
            with pytest.raises(LoginRefused) as caught:
                tree.open()
    assert str(caught.value).startswith(
        f'{server.url[:-1]} refused the password for "li". Set it again with:'
    )
    assert LI.password not in repr(caught.value) + repr(caught.value.__context__)
    assert len(server.arguments("PASS")) == 1


def test_a_password_changed_during_a_scan_is_tried_once_more_at_most(root):
    files = write(root, {b"/%d/file" % n: b"" for n in range(50)})

    def intercept(handler, verb, argument):
        if verb == "PASS" and len(server.arguments("PASS")) > 1:
            handler.respond("530 Login incorrect.")
            return True
        return False

    with (
        ftp_server(root, user=LI.user, password=LI.password, intercept=intercept) as server,
        connect(server.url, LI) as tree,
    ):
        assert download_all(tree) == files
    assert len(server.arguments("PASS")) <= 2


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (b"421 There are too many connections from your internet address.", SourceBusy),
        (b"530 Sorry, the maximum number of clients (2) for this user are already connected.", SourceBusy),
        (b"530 Not logged in, only one session from same IP allowed.", SourceBusy),
        ("530 连接数已满".encode("gbk"), SourceBusy),
        (b"530 Too many failed login attempts.", LoginRefused),
        (b"421 Too many login failures.", LoginRefused),
        (b"530 Password s3cret word is not good.", LoginRefused),
    ],
)
def test_a_full_server_is_told_from_a_wrong_password(reply, error, root, no_pauses):
    def intercept(handler, verb, argument):
        if verb == "PASS":
            handler.push(reply + b"\r\n")
        return verb == "PASS"

    with ftp_server(root, intercept=intercept) as server, connect(server.url, LI) as tree:
        with pytest.raises(error) as caught:
            tree.open()
        assert (len(server.arguments("PASS")) == 1) == (error is LoginRefused)
    assert LI.password not in str(caught.value)


@pytest.mark.parametrize(("encoding", "option"), [("utf-8", None), ("gbk", "gbk")])
def test_a_chinese_login(encoding, option, root):
    user, password = (text.encode(encoding).decode("utf-8", "surrogateescape") for text in ("李", "密码"))
    with (
        ftp_server(root, user=user, password=password) as server,
        connect(server.url, Login("李", "密码"), encoding=option) as tree,
    ):
        assert tree.open() == b""


def test_a_server_that_is_not_there():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"ftp://127.0.0.1:{closed.getsockname()[1]}"
        with connect(url) as tree, pytest.raises(SourceError, match=f"{url} cannot be reached"):
            tree.open()


def test_data_goes_to_the_servers_own_address_whatever_it_announces(root):
    files = write(root, {b"/file": b"1"})
    with ftp_server(root, masquerade_address="127.0.0.2") as server, connect(server.url) as tree:
        assert download_all(tree) == files


def test_a_server_without_pasv(root):
    files = write(root, {b"/file": b"1"})
    with ftp_server(root, without=("PASV",)) as server, connect(server.url) as tree:
        assert download_all(tree) == files


def test_ipv6(root):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    files = write(root, {b"/file": b"1"})
    with ftp_server(root, host="::1") as server, connect(server.url) as tree:
        assert download_all(tree) == files


@pytest.mark.parametrize("implicit", [False, True])
def test_ftps_finds_the_kind_of_tls_and_accepts_only_the_pinned_certificate(
    implicit, root, certificate, monkeypatch
):
    monkeypatch.setattr("xunmi.sources.ftp.dialer.GREETING_SECONDS", 0.05 if implicit else PATIENT)
    files = write(root, {b"/a": b"1", b"/b": b"2"})
    with ftp_server(root, certificate=certificate, implicit=implicit) as server:
        url = server.url.replace("ftp:", "ftps:")
        for pin in (None, "0" * 64):
            with connect(url, pin=pin) as tree, pytest.raises(SourceError, match=f"--pin {certificate.pin}$"):
                tree.open()
        assert server.arguments("USER") == []
        with connect(url, pin=certificate.pin) as tree:
            assert download_all(tree) == files


def test_a_trusted_certificate_for_another_host_is_refused(root, tmp_path, monkeypatch):
    other = make_certificate(tmp_path, "127.0.0.2")
    monkeypatch.setenv("SSL_CERT_FILE", str(other.file))
    with (
        ftp_server(root, certificate=other) as server,
        connect(server.url) as tree,
        pytest.raises(SourceError, match="mismatch"),
    ):
        tree.open()


def test_ftps_never_falls_back_to_plain(root):
    with (
        ftp_server(root) as server,
        connect(server.url.replace("ftp:", "ftps:"), LI) as tree,
        pytest.raises(SourceError, match="does not offer TLS"),
    ):
        tree.open()
    assert server.arguments("USER") == []
