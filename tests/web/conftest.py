import random
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

import xunmi as package
from tests.driving import IDENTITY_NUMBER, PASSWORD, load, serving, write
from tests.homes import prepared
from tests.patience import PATIENT
from tests.servers.ftp import ftp_server

FILM = random.Random(1).randbytes(3_000_000)
expect.set_options(timeout=1000 * PATIENT)


def new_root(request, name):
    root, stack = request.getfixturevalue("tmp_path_factory").mktemp(name), ExitStack()
    stack.enter_context(prepared(root / "home"))
    request.addfinalizer(stack.close)
    return root


@pytest.fixture(scope="module")
def served(request):
    """A server with a source for each audience. `served.ftp` is the FTP server behind "files"."""
    root = new_root(request, "web")
    write(root / "ftp", {"课件/线性 代数.mkv".encode("gbk"): FILM, "课件/通知.txt".encode("gbk"): "停电通知"})
    write(root / "docs", {f"many/n{n:03}.txt": f"北京大学 第{n}号" for n in range(250)})
    write(
        root / "docs",
        {"film.mkv": FILM, "copy.txt": "停电通知", '<img src=x onerror="alert(1)">.txt': "markup"},
    )
    write(root / "closed", {"salaries/payroll.txt": "confidential 工资表"})
    with ftp_server(root / "ftp") as ftp:
        with package.Engine(root / "home") as engine:
            engine.add(ftp.url, name="files")
            engine.add(root / "closed", audience="admins")
            engine.add(root / "docs")
            engine.crawl()
            load(
                engine,
                {"news": "public 新闻", "x": {"url": "javascript:alert(1)", "text": "markup"}},
                audience="everyone",
            )
        settings = {"XUNMI_TRUSTED_PROXIES": "127.0.0.5", "XUNMI_ALLOWED_HOSTS": "search.test"}
        with serving(root / "home", "--public-listen", "127.0.0.1:0", **settings) as client:
            client.ftp, client.root, client.film = ftp, root, FILM
            yield client


@pytest.fixture(scope="module")
def school(request):
    """A folder source for each audience, each holding a word of its own, and a user of each kind."""
    root = new_root(request, "school")
    with package.Engine(root / "home") as engine:
        for audience in ("everyone", "intranet", "users", "staff", "admins"):
            write(root / audience, {f"for{audience}file.txt": f"common for{audience}text"})
            engine.add(root / audience, name=f"for{audience}source", audience=audience)
        write(root / "everyone", {"forownerfile.txt": "common forownertext"})
        (root / "everyone/forownerfile.txt").chmod(0o600)
        write(root / "everyone", {"forreviewfile.txt": f"common forreviewtext {IDENTITY_NUMBER}"})
        engine.crawl()
        for name, groups in (("pupil", ()), ("teacher", ("staff",)), ("root", ("admins",))):
            engine.users.add(name, PASSWORD, groups)
    with serving(root / "home", "--public-listen", "127.0.0.1:0", XUNMI_PUBLIC_RATE="0") as client:
        client.root = root
        yield client


# The first is the same engine without the browser's own windows, which cost more than the pages.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser, served):
    page = browser.new_page(base_url=served.urls[0], locale="zh-CN")
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda request: request.url.startswith(served.urls[0]) or problems.append(request.url))
    yield page
    page.close()
    assert problems == []
