"""The features that change a home. Each works on the copy, and on a source added for the purpose."""

import secrets
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness.client import Client, route
from benchmarks.harness.errors import Failed
from benchmarks.rows.features.stage import HUGE, SPARE, Case, Stage
from xunmi import Engine

_ADMINISTRATOR = "bench-admin"
_REMOVE = "remove a small source"


def signing_in(stage: Stage, client: Client) -> Iterator[Case]:
    """Leaves the client signed in, whichever cases are run."""
    password = secrets.token_urlsafe()
    with Engine(stage.home.path) as engine:
        engine.users.add(_ADMINISTRATOR, password, ("admins",))
    sign_in = partial(client.submit, "/signin", name=_ADMINISTRATOR, password=password)
    sign_in()
    yield Case("sign in", "HTTP", sign_in)
    yield Case("admin user", "HTTP", partial(client.get, "/admin/user", name=_ADMINISTRATOR))


def _add_spare(stage: Stage) -> None:
    stage.home.run("add", stage.files.spare, "--name", SPARE)
    stage.home.run("crawl", SPARE)


def _crawl(engine: Engine, folder: Path) -> None:
    if problem := engine.crawl(folder)[0].problem:
        raise Failed(problem)


def by_command(stage: Stage) -> Iterator[Case]:
    run = stage.home.run
    for files, folder in stage.files.formats.items():
        yield Case(f"crawl {files}", "command", partial(run, "crawl", folder), once=True)
    yield Case(_REMOVE, "command", partial(run, "remove", SPARE), True, partial(_add_spare, stage))
    yield Case("reindex", "command", partial(run, "reindex"), once=True)
    yield Case("hide and erase", "command", partial(run, "hide", f"{HUGE}/0.dat"), once=True)


def by_python(stage: Stage, engine: Engine) -> Iterator[Case]:
    def forget(folder: Path) -> None:
        if any(source.name == folder.name for source in engine.sources()):
            engine.remove(folder.name)

    for files, folder in stage.files.formats.items():
        yield Case(f"crawl {files}", "Python", partial(_crawl, engine, folder), True, partial(forget, folder))
    yield Case(_REMOVE, "Python", partial(engine.remove, SPARE), True, partial(_add_spare, stage))
    yield Case("reindex", "Python", engine.reindex, once=True)
    yield Case("hide and erase", "Python", partial(engine.hide, f"{HUGE}/1.dat"), once=True)


def by_http(stage: Stage, client: Client) -> Iterator[Case]:
    """These come last: the server goes on erasing after it has answered."""
    remove = partial(client.submit, route("/admin/remove", name=SPARE))
    yield Case(_REMOVE, "HTTP", remove, True, partial(_add_spare, stage))
    address = (stage.files.huge / "2.dat").as_uri()
    yield Case("hide", "HTTP", partial(client.submit, "/admin/hide", address=address), once=True)
