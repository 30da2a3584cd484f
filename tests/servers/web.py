"""A web server on loopback whose pages a test sets, and which can misbehave."""

import sys
import threading
import zlib
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers.ports import own_port


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    type: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    etag: bool = True


def redirect(target, status=301):
    return Reply(status=status, headers={"Location": target})


def page(text="", *links, title=""):
    """A link is an address, or an address and its text."""
    pairs = [(link, "") if isinstance(link, str) else link for link in links]
    anchors = " ".join(f'<a href="{href}">{label}</a>' for href, label in pairs)
    return f"<title>{title}</title><p>{text}</p>{anchors}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        reply = site.pages.get(self.path, site.otherwise)
        reply = reply(self) if callable(reply) else reply
        if reply is None:  # The function has answered by itself, or chooses not to.
            self.close_connection = True
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        status, tag = reply.status, f'"{zlib.crc32(body)}"'
        if status == 200 and reply.etag and self.headers["If-None-Match"] == tag:
            status, body = 304, b""
        site.requests.append((self.path, status, self.headers))
        self.send_response(status)
        headers = {"Content-Type": reply.type, "ETag": reply.etag and tag, "Content-Length": str(len(body))}
        for name, value in (headers | reply.headers).items():
            if value:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *_):
        pass


class _Site(ThreadingHTTPServer):
    request_queue_size = 128
    otherwise = Reply("nothing here", 404)

    def asked(self, status=None):
        """The paths that were requested, robots.txt and the sitemap aside."""
        chosen = [path for path, answered, _ in self.requests if status in (None, answered)]
        return [path for path in chosen if path not in ("/robots.txt", "/sitemap.xml")]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


@contextmanager
def web_server(pages, host="127.0.0.1", port=0, tls=None):
    """`pages` maps paths to HTML, a Reply, or a function of the handler. `site.closing` is set at the end."""
    with _Site((host, port or own_port(host)), _Handler) as site:
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
        site.pages, site.requests, site.closing = pages, [], threading.Event()
        site.port = site.server_address[1]
        site.url = f"http{'s' * bool(tls)}://{host}:{site.port}"
        thread = threading.Thread(target=site.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield site
        finally:
            site.closing.set()
            site.shutdown()
            thread.join()
