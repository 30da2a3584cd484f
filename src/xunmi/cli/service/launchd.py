"""macOS: a launch daemon."""

import os
import plistlib
import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import PurePath

from xunmi.cli.service.installing import Places, Service, System, ask, failure, run
from xunmi.errors import XunmiError
from xunmi.messages import msg

_SECONDS_TO_STOP = 20


@dataclass(frozen=True)
class Launchd(System):
    root: PurePath

    @property
    def guarded(self) -> PurePath:
        return self.root / "Library/LaunchDaemons"

    def check(self) -> None:
        if not os.path.isdir(self.guarded) or not shutil.which("launchctl"):
            raise XunmiError(msg("launchd was not found: launchctl must be on the PATH."))

    def places(self, name: str) -> Places:
        folder = self.root / "Library/Application Support/Xunmi" / name
        return Places(self.guarded / f"{name}.plist", folder, folder / "log.txt")

    def define(self, service: Service) -> str:
        log = str(self.places(service.name).log)
        job = {
            "Label": service.name,
            "UserName": service.account.name,
            "ProgramArguments": [sys.executable, "-m", "xunmi", *service.arguments],
            "EnvironmentVariables": {"PYTHONUNBUFFERED": "1"},
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ExitTimeOut": _SECONDS_TO_STOP,
            # Otherwise launchd throttles its processor time and its disk.
            "ProcessType": "Interactive",
            "Umask": 0o077,
            "StandardOutPath": log,
            "StandardErrorPath": log,
        }
        return plistlib.dumps(job, sort_keys=False).decode()

    def start(self, name: str) -> None:
        run("launchctl", "enable", f"system/{name}")
        run("launchctl", "bootstrap", "system", str(self.places(name).definition))

    def has_ended(self, name: str) -> bool:
        loaded, said = ask("launchctl", "print", f"system/{name}")
        return not loaded or "state = running" not in said

    def stop(self, name: str) -> None:
        if not _is_loaded(name):
            return
        # bootout may return, even with an error, while the job is still ending.
        _, said = ask("launchctl", "bootout", f"system/{name}")
        deadline = time.monotonic() + _SECONDS_TO_STOP + 5
        while _is_loaded(name):
            if time.monotonic() > deadline:
                raise failure("launchctl bootout", said or msg("the service is still loaded"))
            time.sleep(0.2)


def _is_loaded(name: str) -> bool:
    return ask("launchctl", "print", f"system/{name}")[0]
