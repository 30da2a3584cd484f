"""What the unit, the plist and the task say, and that their commands run."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

import httpx
import pytest

from tests.cli.service.calls import (
    ODD,
    SERVER,
    SOURCE,
    TASK,
    TOKEN,
    agent,
    command_of,
    everywhere,
    printed,
    xunmi_service,
)
from xunmi.cli.service.windows import unshield

needs_systemd = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="systemd-analyze is missing (Debian package systemd)"
)


def analyze(unit, level):
    environment = os.environ | {"SYSTEMD_LOG_LEVEL": level, "LC_ALL": "C.UTF-8"}
    command = ["systemd-analyze", "verify", "--man=no", unit]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@everywhere
def test_odd_names_stay_text(machine, tmp_path):
    command = command_of(machine.kind, printed(*agent()).encode())
    assert command[:3] == [sys.executable, "-m", "xunmi"]
    arguments = list(map(unshield, command[7:])) if machine.kind == "windows" else command[3:]
    assert arguments[:4] == ["agent", str(tmp_path / ODD), f"--server={SERVER}", f"--source={SOURCE}"]


@needs_systemd
@pytest.mark.parametrize("python", ["plain", "程序 100%", ODD])
@pytest.mark.parametrize("call", [("--home", ODD, "--listen", "127.0.0.1:80"), agent()])
def test_systemd_accepts_the_unit_and_reads_the_same_command(machine, tmp_path, monkeypatch, python, call):
    link = tmp_path / f"{python}.python"
    link.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(link))
    xunmi_service("install", *call)
    [unit] = machine.system.guarded.iterdir()
    assert unit.name not in analyze(unit, "info")
    dump = analyze(unit, "debug").partition(f"Unit {unit.name}:")[2]
    words = shlex.split(re.search("Command Line: (.*)", dump)[1])
    # The dump quotes for a shell, and variables are expanded only at the start.
    read = [word.replace("\\$", "$").replace("$$", "$") for word in words]
    assert read == command_of("systemd", unit.read_bytes())
    assert str(link) in read


@everywhere
def test_the_installed_command_serves(machine, tmp_path, real_starts):
    xunmi_service("install", "--home", ODD, "--listen", "127.0.0.1:0")
    places = machine.system.places("xunmi")
    command = command_of(machine.kind, places.definition.read_bytes())
    log = places.log if machine.kind == "windows" else tmp_path / "output"
    with (
        open(tmp_path / "output", "wb") as output,
        subprocess.Popen(
            command, cwd="/", env={"XUNMI_WORKERS": "1"}, stdin=subprocess.DEVNULL, stdout=output
        ) as process,
    ):
        try:
            while not (url := re.search(r"http://127\.0\.0\.1:\d+/", log.read_text())):
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.05)
            assert httpx.get(f"{url[0]}healthz", timeout=60, trust_env=False).status_code == 200
        finally:
            process.terminate()
    assert process.returncode == 0
    assert any((tmp_path / ODD).iterdir())


@everywhere
def test_the_installed_agent_sends_its_token(machine):
    sent = []

    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            sent.append(self.headers["Authorization"])
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.timeout = 60
        url = f"http://127.0.0.1:{server.server_port}"
        xunmi_service("install", "agent", ODD, "--server", url, "--source", "files")
        definition = machine.system.places("xunmi-agent-files").definition.read_bytes()
        with subprocess.Popen(command_of(machine.kind, definition), cwd="/", env={}) as process:
            server.handle_request()
    assert (sent, process.returncode) == ([f"Bearer {TOKEN}"], 1)


def test_each_definition_starts_at_boot_and_after_a_failure():
    unit = printed().splitlines()
    assert {"WantedBy=multi-user.target", "Restart=on-failure", "StartLimitIntervalSec=0"} <= set(unit)
    job = plistlib.loads(printed("--system", "launchd", "--user", "li").encode())
    assert (job["RunAtLoad"], job["KeepAlive"], job["UserName"]) == (True, {"SuccessfulExit": False}, "li")
    assert job["ProgramArguments"][-1] == "--home=/Users/li/Library/Application Support/xunmi"
    task = ElementTree.fromstring(printed("--system", "windows", "--user", "SCHOOL\\li"))
    expected = {
        "Triggers/BootTrigger": "",
        "Triggers/TimeTrigger/Repetition/Interval": "PT1M",
        "Settings/MultipleInstancesPolicy": "IgnoreNew",
        "Settings/ExecutionTimeLimit": "PT0S",
        "Principals/Principal/UserId": "SCHOOL\\li",
        "Principals/Principal/LogonType": "S4U",
    }
    assert {path: task.findtext(path, None, TASK) for path in expected} == expected
    assert task.findtext(".//Arguments", None, TASK).endswith(r"--home=C:\Users\li\AppData\Local\xunmi")


def test_a_built_in_windows_account_goes_by_number():
    task = printed("--system", "windows", "--user", "NT AUTHORITY\\Local Service", "--home", "D:\\xunmi")
    assert "<UserId>S-1-5-19</UserId>" in task and "S4U" not in task and "--home=D:\\xunmi" in task


def test_the_unit_gets_only_the_rights_that_it_needs():
    assert "CAP_NET_BIND_SERVICE" in printed("--public-listen", "127.0.0.1:80")
    assert "CAP_" not in printed() and "ProtectSystem=full" in printed()
    assert "ProtectSystem" not in printed("--home", "/usr/local/xunmi")
