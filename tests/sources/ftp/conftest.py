import pytest

from tests.servers.ftp_certificate import make_certificate
from tests.servers.ftp_daemons import public_folder


@pytest.fixture
def root():
    with public_folder() as folder:
        yield folder


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr("xunmi.sources.pool.BUSY_PAUSES", (0.01, 0.01))
    monkeypatch.setattr("xunmi.sources.pool.RECONNECT_PAUSES", (0.01, 0.01))
