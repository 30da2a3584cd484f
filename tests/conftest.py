import compileall
import gc
import os
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import xunmi
from tests import homes
from tests.patience import PATIENT, lengthen_limits

if sys.platform == "linux":
    from tests import forking

pytest_plugins = ["tests.servers.domain", "tests.servers.opensearch", "tests.warm_workers"]
_CHEAP_FIXTURES = {"tidy_module", "own_settings", "totals"}

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--on",
        action="append",
        default=[],
        choices=["opensearch", "postgresql", "dask"],
        help="Run every home on this server instead of what is embedded.",
    )


def pytest_configure(config):
    homes.ON.update(config.getoption("on"))
    gc.set_threshold(50_000)  # As in the command.
    # Where Python is told to write no bytecode, each process would otherwise compile all that it imports.
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(Path(xunmi.__file__).parent, quiet=2)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests of a file that share a fixture go to one process. Each process would set it up again."""
    for item in items:
        fixtures = (each[-1] for each in item._fixtureinfo.name2fixturedefs.values())
        shared = {each.argname for each in fixtures if each.scope in ("module", "package")}
        if shared - _CHEAP_FIXTURES and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


def pytest_collection_finish():
    """The modules and the tests stay until the end, so no collection of garbage needs to look at them."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def no_settings_from_outside():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("XUNMI_")]:
            if not name.startswith("XUNMI_TEST_"):
                patch.delenv(name)
        patch.setenv("XUNMI_WORKERS", "2")
        patch.setenv("XUNMI_SEARCH_DEADLINE", str(PATIENT))
        patch.setenv("LANGUAGE", "en")
        patch.setenv("PYTHONUTF8", "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_starts(no_settings_from_outside):
    with forking.copies() if sys.platform == "linux" else nullcontext():
        yield


@pytest.fixture
def real_starts():
    """For tests of how a process starts or ends, of what it imports, or of which children it has."""
    with forking.no_copies() if sys.platform == "linux" else nullcontext():
        yield


@pytest.fixture
def patient(monkeypatch):
    lengthen_limits(monkeypatch.setattr)


@pytest.fixture
def own_deadline(monkeypatch):
    """For tests that set `search_deadline` themselves. It must come before their engine."""
    monkeypatch.delenv("XUNMI_SEARCH_DEADLINE")


@pytest.fixture
def home(request, tmp_path):
    clustered = not request.node.get_closest_marker("unclustered")
    with homes.prepared(tmp_path / "home", clustered=clustered) as home:
        yield home


@pytest.fixture
def engine(home):
    with xunmi.Engine(home) as engine:
        yield engine


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


@pytest.fixture(scope="session")
def shared_data():
    if "XUNMI_TEST_DATA" not in os.environ:
        pytest.skip("XUNMI_TEST_DATA does not name the folder of public test sets")
    return Path(os.environ["XUNMI_TEST_DATA"])
