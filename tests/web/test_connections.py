"""Clients that send too much, too slowly or nothing, or that ask too often."""

import asyncio
import socket
import ssl
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection

import httpx
import pytest
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse

import xunmi
from tests.driving import eventually, serving, write
from tests.homes import prepared
from tests.patience import PATIENT
from tests.servers.ftp import ftp_server
from tests.servers.ftp_certificate import make_certificate
from xunmi.web import connections, worker

RATE = 20
# Downloads go on waiting for their source, and for a connection to it.
PRELUDE = f"""
from msgspec.structs import force_setattr
from xunmi.services.downloads import _WHOLE_FILE
for limit in ("seconds_for_a_connection", "seconds_of_silence"):
    force_setattr(_WHOLE_FILE, limit, {PATIENT})
"""


def connect(url, source="127.0.0.1"):
    return socket.create_connection(("127.0.0.1", httpx.URL(url).port), PATIENT, (source, 0))


def read_to_end(connection):
    received = b""
    with suppress(ConnectionError):
        while data := connection.recv(1 << 16):
            received += data
    return received


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("connections")
    write(root, {"docs/a.txt": "folder", "ftp/b.txt": "remote", "prelude.py": PRELUDE})
    with prepared(root / "home") as home:
        with ftp_server(root / "ftp") as ftp, xunmi.Engine(home) as engine:
            engine.crawl(ftp.url, root / "docs")
        variables = {"XUNMI_PUBLIC_RATE": str(RATE), "TESTS_PRELUDE": str(root / "prelude.py")}
        with serving(home, "--public-listen", "127.0.0.1:0", **variables) as client:
            client.ftp_port = httpx.URL(ftp.url).port
            yield client


@pytest.mark.parametrize("listener", [0, 1])
@pytest.mark.parametrize(
    "head",
    [
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Long: " + b"x" * 20_000 + b"\r\n",
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n" + b"X-Many: x\r\n" * 100,
        b"GET /healthz?" + b"x" * 70_000,
    ],
    ids=["header", "headers", "line"],
)
def test_a_huge_head_is_refused_before_it_has_ended(server, listener, head):
    with connect(server.urls[listener]) as connection:
        connection.sendall(head)
        assert b" 400 " in connection.recv(100)


def test_the_longest_query_fits(server):
    assert server.search("\U00020000" * 1000)["total"] == 0


def test_all_processes_count_an_outsider_together(server):
    """Each request has a connection of its own, so both processes get some."""
    headers = {"X-Forwarded-For": "203.0.113.7", "Connection": "close"}
    answers = [server.get(f"{server.urls[1]}robots.txt", headers=headers) for _ in range(2 * RATE)]
    assert RATE <= [each.status_code for each in answers].count(200) < 1.5 * RATE


def test_downloads_that_wait_for_their_source_hold_up_nothing_else(server):
    [remote], [local] = (server.search(word)["hits"] for word in ("remote", "folder"))
    with ExitStack() as stack:
        silent = stack.enter_context(socket.create_server(("127.0.0.1", server.ftp_port)))
        waiting = [stack.enter_context(connect(server.urls[0])) for _ in range(120)]
        for each in waiting:
            each.sendall(
                f"GET /{remote['download'].lstrip('./')} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
            )
        for _ in range(4):
            stack.enter_context(silent.accept()[0])
        assert server.get("help").status_code == 200
        assert server.get(local["download"]).text == "folder"
        for each in waiting:
            each.setblocking(False)
            with pytest.raises(BlockingIOError):
                each.recv(1)


async def application(scope, receive, send):
    async def endless():
        while True:
            yield bytes(1 << 20)

    async def short():
        yield b"half"

    if scope["path"] == "/endless":
        with suppress(ClientDisconnect):
            await StreamingResponse(endless())(scope, receive, send)
        application.ended.set()
    elif scope["path"] == "/short":
        await StreamingResponse(short(), headers={"Content-Length": "8"})(scope, receive, send)
    else:
        try:
            response = Response(await Request(scope, receive).body())
        except ClientDisconnect:
            response = Response(status_code=408)
        await response(scope, receive, send)


@contextmanager
def listening(tls=None, new_loop=worker.new_event_loop):
    """The URL of `application`, served in this process, whose limits a test can lower."""

    async def start():
        connections.Connections(tls, str).serve(listener, application)

    async def finish():
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others)

    application.ended = threading.Event()
    with closing(new_loop()) as loop, socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            asyncio.run_coroutine_threadsafe(start(), loop).result()
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
            asyncio.run_coroutine_threadsafe(finish(), loop).result(PATIENT)
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()


@pytest.fixture(params=[False, True], ids=["plain", "tls"])
def tls(request, tmp_path):
    if not request.param:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(make_certificate(tmp_path).file)
    return context


def test_a_silent_connection_is_closed(tls, monkeypatch):
    monkeypatch.setattr(connections, "MAX_HEAD_SECONDS", 0.1)
    with listening(tls) as url, connect(url) as connection:
        assert read_to_end(connection) == b""


def test_a_head_that_keeps_dripping_is_cut_off_also_after_a_request(monkeypatch):
    def drip():
        try:
            connection.sendall(b"x")
        except ConnectionError:
            return True

    monkeypatch.setattr(connections, "MAX_HEAD_SECONDS", 0.3)
    with listening() as url, connect(url) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nHost: h\r\n\r\nGET / HTTP/1.1\r\nX: ")
        assert eventually(drip)


def test_a_body_is_asked_for_and_must_arrive_in_time(monkeypatch):
    monkeypatch.setattr(connections, "MAX_BODY_SECONDS", 0.1)
    with listening() as url, connect(url) as connection, connection.makefile("rb") as answer:
        connection.sendall(
            b"POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\nhalf"
        )
        assert [answer.readline()[9:12] for _ in range(3)] == [b"100", b"", b"408"]
        connection.sendall(b" more")  # Or the server would wait a while for the rest, to discard it.


def test_a_reader_that_takes_nothing_is_cut_off(monkeypatch):
    monkeypatch.setattr(connections, "MAX_WRITE_SECONDS", 0.1)
    with listening() as url, connect(url) as connection:
        connection.sendall(b"GET /endless HTTP/1.1\r\nHost: h\r\n\r\n")
        assert application.ended.wait(PATIENT)
        assert not read_to_end(connection).endswith(b"\r\n0\r\n\r\n")


def test_a_response_that_ends_short_ends_its_connection():
    with listening() as url, pytest.raises(httpx.RemoteProtocolError):
        httpx.get(f"{url}short", trust_env=False, timeout=PATIENT)


@pytest.mark.parametrize("sent", [b"", b"POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\n"])
def test_a_client_with_too_many_connections_displaces_only_its_own(sent, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 8)
    with listening() as url, ExitStack() as stack:
        other = stack.enter_context(closing(HTTPConnection("127.0.0.1", httpx.URL(url).port)))
        other.connect()
        flood = []
        for _ in range(40):
            flood.append(stack.enter_context(connect(url, "127.0.0.2")))
            flood[-1].sendall(sent)
        assert httpx.post(url, content="new", trust_env=False, timeout=PATIENT).text == "new"
        other.request("POST", "/", "old")
        assert other.getresponse().read() == b"old"
        for each in flood:
            each.setblocking(False)
        eventually(lambda: sum(map(is_open, flood)) == 6)


def is_open(connection):
    try:
        read_to_end(connection)
    except BlockingIOError:
        return True
    return False


def test_connections_that_never_begin_their_handshake_are_counted_too(tls, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 2)
    monkeypatch.setattr(connections, "MAX_HEAD_SECONDS", 600)
    with listening(tls) as url, connect(url) as first, connect(url), connect(url):
        assert read_to_end(first) == b""


def test_the_shared_listener_is_never_given_to_the_event_loop():
    """On Windows, that fails in every process but the first."""

    class Loop(asyncio.SelectorEventLoop):
        def _add_reader(self, descriptor, *arguments):
            with socket.socket(fileno=socket.dup(descriptor)) as watched:
                assert not watched.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
            return super()._add_reader(descriptor, *arguments)

    with listening(new_loop=Loop) as url:
        assert httpx.post(url, content="echo", trust_env=False, timeout=PATIENT).text == "echo"
