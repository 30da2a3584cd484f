"""Installs go under a temporary root, with stand-ins for the system's programs. No real service is made."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.cli.service.calls import (
    ODD,
    TOKEN,
)
from xunmi.cli.service import installing, planning
from xunmi.cli.service.launchd import Launchd
from xunmi.cli.service.systemd import Systemd
from xunmi.cli.service.windows import Windows

STAND_IN = """
import json, os, pathlib, sys
here = pathlib.Path(sys.argv[0]).parent
verb, loaded, failing = sys.argv[1], here / "loaded", here / "failing"
with open(here / "calls", "a") as calls:
    print(json.dumps([os.path.basename(sys.argv[0]), *sys.argv[1:]]), file=calls)
assert "XUNMI_TOKEN" not in os.environ
if failing.exists() and failing.read_text() in sys.argv:
    failing.unlink()
    sys.exit("It went\\nwrong.")
if verb in ("restart", "bootstrap", "/Create"):
    loaded.touch()
if verb in ("disable", "bootout", "/Delete"):
    loaded.unlink(missing_ok=True)
if verb in ("is-active", "print", "/Query"):
    print("state = running")
    sys.exit(not loaded.exists())
"""


@dataclass
class Machine:
    kind: str
    root: Path
    programs: Path
    system: object

    def calls(self):
        file = self.programs / "calls"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def fail_once(self, word):
        (self.programs / "failing").write_text(word)

    def is_running(self):
        return (self.programs / "loaded").exists()

    def contents(self):
        return {
            path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in self.root.rglob("*")
        }


@pytest.fixture(autouse=True)
def machine(request, tmp_path, monkeypatch):
    pytest.importorskip("pwd", reason="the stand-in programs need POSIX")
    kind = getattr(request, "param", "systemd")
    root, programs = tmp_path / "root", tmp_path / "programs"
    system = {"systemd": Systemd, "launchd": Launchd, "windows": Windows}[kind](root)
    for folder in (root / "run/systemd/system", system.guarded, programs):
        folder.mkdir(parents=True, exist_ok=True)
    for name in ("systemctl", "launchctl", "schtasks", "icacls"):
        (programs / name).write_text(f"#!{sys.executable} -IS{STAND_IN}")
        (programs / name).chmod(0o755)
    for name in ("SUDO_USER", "DOAS_USER", "XUNMI_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XUNMI_TOKEN", TOKEN)
    monkeypatch.setattr(planning, "this_machine", lambda: planning.Target(kind, system, is_here=True))
    monkeypatch.setattr(installing, "SECONDS_TO_PROVE_ITSELF", 0)
    monkeypatch.chdir(tmp_path)
    (tmp_path / ODD).mkdir()
    return Machine(kind, root, programs, system)
