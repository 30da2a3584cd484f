"""What the commands refuse, and what they say."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.service.calls import ODD, SERVER, TOKEN, agent, everywhere, printed, xunmi_service
from xunmi.errors import UsageError, XunmiError


@everywhere
def test_printing_changes_nothing_and_shows_no_token(machine):
    before = machine.contents()
    assert TOKEN not in printed(*agent())
    assert (machine.contents(), machine.calls()) == (before, [])


def test_without_systemd_it_says_so(machine):
    (machine.root / "run/systemd/system").rmdir()
    with pytest.raises(XunmiError, match="systemd does not run this machine"):
        xunmi_service("install")
    assert machine.calls() == []


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_without_rights_it_says_so(machine, monkeypatch, command):
    def refuse(path):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(Path, "touch", refuse)  # No file mode stops root, who may be running the tests.
    with pytest.raises(XunmiError, match="with sudo"):
        xunmi_service(command)
    assert machine.calls() == []


def test_it_warns_of_settings_that_the_service_will_not_see(monkeypatch):
    monkeypatch.setenv("XUNMI_INSIDE_NETWORKS", "10.1.0.0/16")
    assert "does not see XUNMI_INSIDE_NETWORKS" in xunmi_service("install", "--home", ODD).stderr


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (("--listen", "everywhere"), "a host and a port"),
        (("--home", "a\nUser=root"), "control character"),
        (("--home", "\udcbf\udcce"), "not UTF-8"),
        (("--user", "no-such-user"), "no user"),
        (("--system", "windows"), "--print"),
        (("serve", "."), "xunmi add"),
        (("agent", "."), "needs all of"),
        ((*agent(), "--home", "."), "for the server"),
        (agent("a\\"), "source's name"),
        (("agent", "missing", "--server", SERVER, "--source", "a"), "no folder"),
        (("agent", ".", "--server", "http://li:pw@127.0.0.1", "--source", "a"), "without a login"),
        (agent(), "XUNMI_TOKEN"),
    ],
)
def test_a_wrong_call_changes_nothing(machine, monkeypatch, call, advice):
    monkeypatch.delenv("XUNMI_TOKEN")
    before = machine.contents()
    with pytest.raises(UsageError, match=advice):
        xunmi_service("install", *call)
    assert (machine.contents(), machine.calls()) == (before, [])


def test_importing_loads_only_the_commands():
    code = "import sys, xunmi.cli.service; print(*(m for m in sys.modules if 'xunmi.cli.service.' in m))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
