"""TLS directly, and behind the nginx configuration that the manual gives."""

import re
import shutil
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

from tests.driving import PASSWORD, Served, eventually, run, serving
from tests.servers.ftp_certificate import make_certificate
from tests.servers.ports import own_port

MANUAL = Path(__file__).parents[2] / "docs/deployment.md"


def test_tls_directly(home, tmp_path, engine):
    assert "tls_key" in run(home, "serve", expect=2, XUNMI_TLS_CERTIFICATE="missing.pem").stderr
    file = make_certificate(home).file
    engine.users.add("li", PASSWORD)
    with serving(
        home, verify=ssl.create_default_context(cafile=file), XUNMI_TLS_CERTIFICATE=file.name
    ) as client:
        assert client.urls[0].startswith("https://")
        assert "Secure" in client.submit("signin", name="li", password=PASSWORD).headers["set-cookie"]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def proxied(school, tmp_path):
    if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.skip("there is no nginx")
    port = own_port("127.0.0.1")
    file = make_certificate(tmp_path).file
    server = re.search("```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    server = re.sub(r"/etc/ssl/\S+(?=;)", str(file), server.replace("443", f"127.0.0.1:{port}"))
    server = server.replace("http://127.0.0.1:8421/", school.urls[1])
    folders = "".join(
        f"{each}_temp_path {tmp_path};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}"
        f"http {{ access_log off; {folders} {server} }}"
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
        try:
            eventually(lambda: is_open(port) or nginx.poll() is not None)
            trust = ssl.create_default_context(cafile=file)
            with Served(
                base_url=f"https://127.0.0.1:{port}/search/", verify=trust, trust_env=False
            ) as client:
                yield client
        finally:
            nginx.terminate()


def test_behind_nginx_with_tls_and_a_path_prefix(proxied, school, browser):
    base = str(proxied.base_url)
    assert proxied.paths("common") == ["/foreveryonefile.txt"]
    assert proxied.get("admin/").status_code == 404
    assert "Disallow: /search/" in proxied.get(base.replace("search/", "robots.txt")).text
    assert f'template="{base}?q=' in proxied.get("opensearch.xml").text
    with browser.new_page(ignore_https_errors=True, locale="en") as page:
        strays = []
        page.on("response", lambda r: (r.url.startswith(base) and r.status < 400) or strays.append(r.url))
        page.goto(f"{base}?q=common")
        page.get_by_role("link", name="Sign in").click()
        page.get_by_label("User name").fill("teacher")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        with page.expect_download() as downloading:
            page.get_by_role("link", name="forstafffile.txt").click()
        assert downloading.value.path().read_text() == "common forstafftext"
        cookies = {(each["path"], each["secure"]) for each in page.context.cookies()}
    assert (cookies, strays) == ({("/search", True)}, [])
