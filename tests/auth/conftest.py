"""One Xunmi for all these tests. Each adds the providers that it needs, which are removed after it."""

import pytest

import xunmi
from tests.driving import PASSWORD, load, serving
from tests.servers import domain as domains
from tests.servers.domain import domain  # noqa: F401
from tests.servers.sign_in import slapd, user_dn
from tests.web.conftest import browser, new_root  # noqa: F401

AUDIENCES = ("intranet", "users", "staff", "finance", "admins")


class Site:
    """A source for each of `AUDIENCES`, and the local administrator "root"."""

    def __init__(self, engine, served):
        self.engine, self.served, self.home = engine, served, engine.home
        self.url = served.urls[0]

    def add_directory(self, server, **options):
        options = {"user": user_dn("reader"), "secret": domains.PASSWORD} | options
        return self.engine.providers.add(
            "ldap", server.address, authority=server.authority.read_text(), **options
        )

    def pass_time(self, seconds):
        """All that providers have said becomes older, for every serving process."""
        self.engine.context().catalog.database.change(
            "UPDATE external_users SET confirmed = confirmed - ?", (seconds,)
        )

    def forget_attempts(self):
        self.engine.context().catalog.database.change("DELETE FROM attempts")

    def events(self, action):
        return [
            (each.name, each.subject) for each in self.engine.context().catalog.audit.read(0, 100, action)
        ]


@pytest.fixture(scope="package")
def running_site(request):
    root = new_root(request, "sign-in")
    with xunmi.Engine(root / "home") as engine:
        for audience in AUDIENCES:
            load(engine, {audience: f"common to {audience}"}, name=audience, audience=audience)
        engine.users.add("root", PASSWORD, ("admins",))
        settings = {"XUNMI_ALLOWED_HOSTS": "search.test", "XUNMI_TRUSTED_PROXIES": "127.0.0.5"}
        with serving(root / "home", "--public-listen", "127.0.0.1:0", **settings) as served:
            yield Site(engine, served)


@pytest.fixture
def site(running_site):
    yield running_site
    for provider in running_site.engine.providers.all():
        running_site.engine.providers.remove(provider.settings.name)
    running_site.forget_attempts()


@pytest.fixture
def client(site):
    with site.served.visitor() as client:
        yield client


@pytest.fixture(scope="package")
def openldap(tmp_path_factory):
    with slapd(tmp_path_factory.mktemp("slapd")) as server:
        yield server
