"""Every example of the manual is run, page by page and in order, or is listed here with a reason."""

import json
import re
import shlex
import ssl
from contextlib import ExitStack

import pytest
from typer.testing import CliRunner

import xunmi
from tests.driving import PASSWORD, eventually, serving, started, write
from tests.manual.campus import Campus
from tests.manual.pages import PAGES, blocks, commands, spans
from tests.manual.programs import bare, options, parse, xunmi_command
from xunmi.cli.app import build_app

pytestmark = pytest.mark.xdist_group("manual")

# Commands that begin so are only checked against their program's command line.
PARSED_ONLY = {
    "xunmi service": "changes the system; tests/cli/service installs under a temporary root",
    "xunmi semantic": "downloads a model; tests/embedding runs it against a mirror",
    "xunmi auth": "needs a provider; tests/auth runs it against real ones",
    "python3 -m venv": "installs; .ci/installed runs it",
    "python3 -m pip": "needs a package index; .ci/installed runs it",
    "pip": "needs a package index",
    "uv pip compile": "needs a package index; .ci/installed runs it",
    "createuser": "sets up a server",
    "createdb": "sets up a server",
    "dask": "belongs on other machines; .ci/servers starts it on loopback",
    "pytest": "would run these tests again",
    "python -m tests.": "is run by other tests, or is too long for them",
    ".ci/": "is what runs these tests",
    "python scripts/build_reference.py": "writes into the checkout; test_reference.py calls it",
    "python -m benchmarks": "takes minutes, and needs peers and data",
}
# Blocks in these languages are not run here.
SHOWN_ONLY = {
    "text": "a usage line, a diagram or output",
    "nginx": "tests/web/test_deployment.py runs it",
    "yaml": "OpenSearch's own settings, for three machines",
}
WITH_EXAMPLES = [page for page in PAGES if blocks(page) and page != "README.zh.md"]


@pytest.fixture(scope="module")
def campus(tmp_path_factory, own_settings):
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("XUNMI_WORKERS", "1")
        yield Campus(tmp_path_factory.mktemp("campus"), stack)


@pytest.fixture
def desk(campus, tmp_path, request, monkeypatch):
    with campus.desk(tmp_path, request) as desk:
        monkeypatch.chdir(desk.folder)
        monkeypatch.setenv("XUNMI_HOME", str(desk.home))
        monkeypatch.setenv("XUNMI_PASSWORD", PASSWORD)
        monkeypatch.setenv("SSL_CERT_FILE", str(campus.certificate.file))
        yield desk


def call(*arguments):
    """In this process, since starting one for each example would take most of the time."""
    done = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
    assert done.exit_code == 0, f"xunmi {shlex.join(arguments)}: {done.output}"
    return done.stdout


def serve(desk, arguments):
    sources = [word for word in arguments if "/" in word]
    with serving(desk.folder / "new", *arguments) as client:
        eventually(lambda: client.process.output().count("added") >= len(sources))
        eventually(lambda: client.paths("图书馆"))


def watch(desk, arguments):
    token = call("token", "files").strip()
    with serving(desk.home) as client:
        desk.stand_ins["http://search.example:8420"] = client.urls[0]
        folder, *rest = map(desk.localize, arguments)
        with started(desk.home, "agent", folder, *rest, XUNMI_TOKEN=token):
            write(folder, {"pub/new.txt": "announced"})
            eventually(lambda: client.paths("announced"))


def run_sh(desk, script):
    for words in commands(script):
        program, *arguments = command = bare(words)
        if " ".join(command).startswith(tuple(PARSED_ONLY)):
            parse(command)
            continue
        assert program == "xunmi", f"{shlex.join(words)} is neither run nor listed in PARSED_ONLY"
        if arguments[0] == "agent":
            watch(desk, arguments[1:])
        elif arguments[0] == "serve":
            serve(desk, [*map(desk.localize, arguments[1:])])
        else:
            call(*map(desk.localize, arguments))


def run_python(desk, program):
    addresses = re.findall(r"\.(?:add|crawl)\(\"([^\"]*)", program)
    assert [*map(desk.localize, addresses)] == addresses
    exec(program, {})


def run_toml(desk, settings):
    assert "://" not in settings, "nothing stands in for a server that a setting names"
    write(desk.home, {"xunmi.toml": settings})
    with serving(desk.home, verify=ssl.create_default_context()) as client:
        assert client.paths("图书馆")
    (desk.home / "xunmi.toml").unlink()


def run_json(desk, text):
    """An answer of the API, or else a line to import."""
    if "hits" in (shown := json.loads(text)):
        real = json.loads(call("search", "library", "type:txt", "--json"))
        assert (shown.keys(), shown["hits"][0].keys()) == (real.keys(), real["hits"][0].keys())
    else:
        write(desk.folder, {"line.jsonl": text})
        call("import", "line.jsonl")
        assert shown["url"] in call("export", "line")


RUNNERS = {"sh": run_sh, "python": run_python, "toml": run_toml, "json": run_json}


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_run(page, desk):
    for language, text in blocks(page):
        if language not in SHOWN_ONLY:
            RUNNERS[language](desk, text)
    with xunmi.Engine(desk.home) as engine:
        added = [source.name for source in engine.sources() if not source.crawled]
        assert [report.problem for report in (engine.crawl(*added) if added else ()) if not report.ok] == []


def test_both_readmes_give_the_same_commands():
    english, chinese = (
        [commands(text) for _, text in blocks(page)] for page in ("README.md", "README.zh.md")
    )
    assert english == chinese


def test_all_that_is_listed_as_parsed_only_is_in_the_manual():
    scripts = [text for page in PAGES for language, text in blocks(page) if language == "sh"]
    shown = [" ".join(bare(words)) for script in scripts for words in commands(script)]
    assert [start for start in PARSED_ONLY if not any(each.startswith(start) for each in shown)] == []


@pytest.mark.parametrize("page", PAGES)
def test_commands_within_sentences_exist_with_their_options(page):
    for program, *words in filter(None, map(str.split, spans(page))):
        if program == "xunmi":
            command, rest = xunmi_command(words)
            known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
            assert options(rest) <= {*known, "--help"}, words
            assert not (hasattr(command, "commands") and re.match("[a-z]", " ".join(rest))), words
