"""Servers and authorities that fall short of today's TLS, as web sites and as FTP servers."""

import socket
import ssl
import struct
import threading
from contextlib import closing, contextmanager

import pytest
from OpenSSL import SSL

from tests.servers.ftp import ftp_server
from tests.servers.ftp_certificate import make_certificate
from tests.servers.web import web_server
from tests.sources.ftp.walking import connect, download_all, write
from tests.sources.web.asking import fetch
from xunmi.errors import SourceError

pytestmark = pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1:DeprecationWarning")

#: The highest version, the ciphers, and the bits of the key.
OLD_SERVERS = {
    "TLS 1.0": (ssl.TLSVersion.TLSv1, "ALL", 2048),
    "TLS 1.1": (ssl.TLSVersion.TLSv1_1, "ALL", 2048),
    "RSA key exchange with CBC": (ssl.TLSVersion.TLSv1_2, "AES128-SHA", 2048),
    "small key": (ssl.TLSVersion.TLSv1_2, "ALL", 1024),
}


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return {
        bits: make_certificate(tmp_path_factory.mktemp("tls"), bits=bits, by_authority=True)
        for bits in (1024, 2048)
    }


def authority_of(certificate):
    return certificate.file.with_name("authority.pem")


def site_with(certificate, version=ssl.TLSVersion.TLSv1_3, ciphers="ALL"):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.set_ciphers(f"{ciphers}:@SECLEVEL=0")
    tls.minimum_version, tls.maximum_version = ssl.TLSVersion.MINIMUM_SUPPORTED, version
    tls.load_cert_chain(certificate.file)
    return web_server({"/": "text"}, tls=tls)


def ftp_with(root, certificate, version=ssl.TLSVersion.TLSv1_3, ciphers="ALL", verify=0, **settings):
    tls = SSL.Context(SSL.TLS_SERVER_METHOD)
    tls.set_cipher_list(f"{ciphers}:@SECLEVEL=0".encode())
    tls.set_min_proto_version(SSL.TLS1_VERSION)
    tls.set_max_proto_version(version)
    tls.set_verify(verify)
    tls.use_certificate_chain_file(str(certificate.file))
    tls.use_privatekey_file(str(certificate.file))
    return ftp_server(root, certificate=certificate, ssl_context=tls, **settings)


def get(url, **options):
    [response] = fetch(url, (f"{url}/", None), **options)
    return response.problem or response.body


def download(server, **options):
    with connect(server.url.replace("ftp:", "ftps:"), connections=1, **options) as tree:
        try:
            return download_all(tree)
        except SourceError as error:
            return str(error)


@pytest.mark.parametrize("kind", OLD_SERVERS)
def test_an_old_site_needs_the_option_and_is_still_verified(kind, certificates):
    version, ciphers, bits = OLD_SERVERS[kind]
    authority = authority_of(certificates[bits]).read_text()
    with site_with(certificates[bits], version, ciphers) as site:
        assert "--old-tls" in get(site.url, authority=authority)
        assert get(site.url, authority=authority, old_tls=True) == b"text"
        assert "certificate is not trusted" in get(site.url, old_tls=True)


@pytest.mark.parametrize("kind", OLD_SERVERS)
def test_an_old_ftp_server_needs_the_option_and_is_still_verified(kind, certificates, tmp_path, monkeypatch):
    version, ciphers, bits = OLD_SERVERS[kind]
    files = write(tmp_path, {b"/file": b"text"})
    with ftp_with(tmp_path, certificates[bits], version, ciphers) as server:
        assert f"--pin {certificates[bits].pin}" in download(server, old_tls=True)
        assert download(server, old_tls=True, pin=certificates[bits].pin) == files
        monkeypatch.setenv("SSL_CERT_FILE", str(authority_of(certificates[bits])))
        assert "--old-tls" in download(server)
        assert download(server, old_tls=True) == files


def test_the_option_is_named_where_a_handshake_fails_after_an_unknown_certificate(certificates, tmp_path):
    """An old server's weak Diffie-Hellman group does that. Here it is the demand for a certificate."""
    demand = SSL.VERIFY_PEER | SSL.VERIFY_FAIL_IF_NO_PEER_CERT
    with ftp_with(tmp_path, certificates[2048], ssl.TLSVersion.TLSv1_2, verify=demand) as server:
        assert "--old-tls" in download(server)
        assert download(server, old_tls=True).endswith("handshake failure).")


def test_an_old_implicit_server_is_not_taken_for_a_plain_one(certificates, tmp_path, monkeypatch):
    monkeypatch.setattr("xunmi.sources.ftp.dialer.GREETING_SECONDS", 0.05)
    monkeypatch.setattr("xunmi.sources.ftp.connection.REPLY_SECONDS", 2)
    with ftp_with(tmp_path, certificates[2048], ssl.TLSVersion.TLSv1, implicit=True) as server:
        assert "--old-tls" in download(server)


@contextmanager
def resetting_server():
    """Windows answers a hello that it cannot agree to with a reset."""

    def serve():
        while (connection := listener.accept()[0]).recv(1):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.close()
        connection.close()

    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        (thread := threading.Thread(target=serve)).start()
        try:
            yield f"https://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            socket.create_connection(listener.getsockname()).close()
            thread.join()


def test_the_option_is_named_only_where_it_may_help(monkeypatch):
    monkeypatch.setattr("xunmi.sources.web.host._PAUSES_BEFORE_RETRIES", ())
    with resetting_server() as url:
        assert "--old-tls" in get(url)
        assert get(url, old_tls=True) == "no TLS connection could be made (the server hung up)"
    with web_server({}) as site:
        assert (
            get(site.url.replace("http:", "https:"))
            == "no TLS connection could be made (the answer is not TLS)"
        )


def test_a_home_made_authority_is_trusted_also_where_python_is_strict(certificates, tmp_path, monkeypatch):
    def as_from_python_3_13(*arguments, create=ssl.create_default_context, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    certificate, files = certificates[2048], write(tmp_path, {b"/file": b"text"})
    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    with site_with(certificate) as site:
        # Contexts are kept by the authority's text, so this one differs from that of the other tests.
        assert get(site.url, authority=authority_of(certificate).read_text() + "\n") == b"text"
    monkeypatch.setenv("SSL_CERT_FILE", str(authority_of(certificate)))
    with ftp_with(tmp_path, certificate) as server:
        assert download(server) == files
