"""Windows: a Task Scheduler task. A true service must speak to the service manager, which Python does not.

It keeps no output, so the launcher sends that to a file. It expands `%NAME%` and `$(Arg0)` in arguments
and has no escape for them, so those signs travel as `^25` and `^24`, and the caret itself as `^5e`.
"""

import io
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from xml.sax.saxutils import escape

from xunmi.cli import main
from xunmi.cli.service.installing import Account, Places, Service, System, ask, run, unwritable
from xunmi.errors import UsageError, XunmiError
from xunmi.messages import msg

# By number, because Windows translates their names.
_ADMINISTRATORS = "S-1-5-32-544"
_BUILT_IN = {"system": "S-1-5-18", "localservice": "S-1-5-19", "networkservice": "S-1-5-20"}

# RestartOnFailure covers only a program that cannot be started. One that ends is started again by
# the trigger that fires each minute, which IgnoreNew makes harmless while it runs.
# The defaults would end a task after three days or on battery, and give it a low priority.
_TASK = """\
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>{description}</Description>
  </RegistrationInfo>
  <Triggers>
    <BootTrigger/>
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition>
        <Interval>PT1M</Interval>
      </Repetition>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Account">
      <UserId>{user}</UserId>{logon}
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>4</Priority>
    <RestartOnFailure>
      <Interval>PT1M</Interval>
      <Count>255</Count>
    </RestartOnFailure>
  </Settings>
  <Actions Context="Account">
    <Exec>
      <Command>"{python}"</Command>
      <Arguments>{arguments}</Arguments>
    </Exec>
  </Actions>
</Task>
"""


def _built_in(account: Account) -> str | None:
    return _BUILT_IN.get(account.name.lower().removeprefix("nt authority\\").replace(" ", ""))


@dataclass(frozen=True)
class Windows(System):
    program_files: PurePath

    @property
    def guarded(self) -> PurePath:
        """In ProgramData any user could make our folder first, and so own it."""
        return self.program_files

    def check(self) -> None:
        if not shutil.which("schtasks"):
            raise XunmiError(msg("The Task Scheduler was not found: schtasks must be on the PATH."))

    def places(self, name: str) -> Places:
        folder = self.guarded / "Xunmi" / name
        return Places(folder / "task.xml", folder, folder / "log.txt")

    def define(self, service: Service) -> str:
        if sys.executable.count("%") > 1:
            raise UsageError(
                msg(
                    "Windows would read a variable in {executable}. Install Xunmi in a folder without %.",
                    executable=sys.executable,
                )
            )
        words = map(shield, (str(self.places(service.name).log), *service.arguments))
        built_in = _built_in(service.account)
        return _TASK.format(
            description=escape(service.description),
            user=escape(built_in or service.account.name),
            # S4U runs with nobody signed in, and stores no password.
            logon="" if built_in else "\n      <LogonType>S4U</LogonType>",
            python=escape(sys.executable),
            arguments=escape(subprocess.list2cmdline(["-m", "xunmi", "service", "run", "--", *words])),
        )

    def encode(self, definition: str) -> bytes:
        return f'<?xml version="1.0" encoding="UTF-16"?>\n{definition}'.encode("utf-16")

    def close(self, folder: PurePath) -> None:
        run("icacls", str(folder), "/inheritance:r", "/grant:r", f"*{_ADMINISTRATORS}:(OI)(CI)F")

    def admit(self, account: Account, file: PurePath) -> None:
        user = f"*{number}" if (number := _built_in(account)) else account.name
        run("icacls", str(file), "/grant:r", f"{user}:(R,W)")

    def start(self, name: str) -> None:
        run("schtasks", "/Create", "/TN", name, "/XML", str(self.places(name).definition), "/F")
        run("schtasks", "/Run", "/TN", name)

    def has_ended(self, name: str) -> bool:
        return False  # schtasks gives the state only in the language of the installation.

    def stop(self, name: str) -> None:
        if ask("schtasks", "/Query", "/TN", name)[0]:
            ask("schtasks", "/Change", "/TN", name, "/DISABLE")
            ask("schtasks", "/End", "/TN", name)
            run("schtasks", "/Delete", "/TN", name, "/F")


def shield(word: str) -> str:
    return re.sub(r"[%$^]", lambda sign: f"^{ord(sign[0]):02x}", word)


def unshield(word: str) -> str:
    return re.sub(r"\^(25|24|5e)", lambda code: chr(int(code[1], 16)), word)


def launch(log: str, arguments: Sequence[str]) -> None:
    """Become `xunmi ARGUMENTS`, with all output appended to the log. Both come shielded."""
    try:
        with open(unshield(log), "ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
    except OSError as error:
        raise unwritable(error.filename, error) from None
    # The old streams would go on writing as to a console.
    sys.stdout = sys.stderr = io.TextIOWrapper(io.FileIO(2, "w", closefd=False), "utf-8", line_buffering=True)
    sys.argv[1:] = map(unshield, arguments)
    main()
