"""Real OpenSearch servers for the tests, and `--on opensearch`, which puts every home on one.

XUNMI_TEST_OPENSEARCH lists the hosts of a cluster, as in `127.0.0.1:9200,127.0.0.1:9201`.
XUNMI_TEST_OPENSEARCH_SHARDS is the number of shards of those homes, if not one.
"""

import os
import secrets
from contextlib import contextmanager, nullcontext

import httpx
import pytest

from tests.patience import PATIENT


class Server(httpx.Client):
    """Keeps to indexes under a prefix of its own, so that test processes can share a cluster."""

    def __init__(self, hosts):
        self.hosts = hosts
        self.prefix = f"test{secrets.token_hex(4)}"
        super().__init__(base_url=f"http://{hosts[0]}", timeout=PATIENT, trust_env=False)

    def address(self, hosts=None, start="opensearch://"):
        return f"{start}{','.join(hosts or self.hosts)}/{self.prefix}"

    def indexes(self):
        return set(self.get(f"/{self.prefix}-*/_alias").raise_for_status().json())

    @contextmanager
    def tidying(self):
        """Deletes the indexes of the homes that were made inside."""
        older = {index.rpartition("-")[0] for index in self.indexes()}
        try:
            yield self
        finally:
            if made := [index for index in self.indexes() if index.rpartition("-")[0] not in older]:
                self.delete(f"/{','.join(made)}?ignore_unavailable=true").raise_for_status()


@pytest.fixture(scope="session")
def opensearch_server():
    if "XUNMI_TEST_OPENSEARCH" not in os.environ:
        pytest.skip("XUNMI_TEST_OPENSEARCH does not list the hosts of an OpenSearch cluster")
    with Server(os.environ["XUNMI_TEST_OPENSEARCH"].split(",")) as server:
        yield server


@pytest.fixture(scope="module")
def own_settings():
    """For tests that choose each home's engine themselves, whatever `--on` says."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XUNMI_INDEX", "XUNMI_SHARDS"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def embedded_index(monkeypatch):
    """For tests of the embedded engine's files, whatever `--on` says."""
    monkeypatch.delenv("XUNMI_INDEX", raising=False)


@pytest.fixture
def opensearch(opensearch_server, own_settings):
    with Server(opensearch_server.hosts) as server, server.tidying():
        yield server


@pytest.fixture(scope="session", autouse=True)
def homes_on_opensearch(request, no_settings_from_outside):
    if "opensearch" not in request.config.getoption("on"):
        yield None
        return
    server = request.getfixturevalue("opensearch_server")
    with pytest.MonkeyPatch.context() as patch, server.tidying():
        patch.setenv("XUNMI_INDEX", server.address())
        patch.setenv("XUNMI_SHARDS", os.environ.get("XUNMI_TEST_OPENSEARCH_SHARDS", "1"))
        yield server


def _tidy(homes_on_opensearch):
    with homes_on_opensearch.tidying() if homes_on_opensearch else nullcontext():
        yield


tidy_module = pytest.fixture(scope="module", autouse=True, name="tidy_module")(_tidy)
tidy_test = pytest.fixture(autouse=True, name="tidy_test")(_tidy)
