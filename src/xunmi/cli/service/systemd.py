"""Linux: a system unit."""

import os
import sys
from dataclasses import dataclass
from pathlib import PurePath

from xunmi.cli.service.installing import Places, Service, System, ask, run
from xunmi.errors import XunmiError
from xunmi.messages import msg

_FIRST_OPEN_PORT = 1024
_PROTECTED = ("/usr", "/boot", "/efi", "/etc")

# No PrivateTmp or ProtectHome: any folder may be a source, and a hidden one would look emptied.
_UNIT = """\
# Written by `xunmi service install`. To add to it: systemctl edit {name}
[Unit]
Description={description}
Wants=network-online.target
After=network-online.target remote-fs.target nss-user-lookup.target
StartLimitIntervalSec=0

[Service]
User={user}
ExecStart={command}
Environment=PYTHONUNBUFFERED=1
SyslogIdentifier={name}
Restart=on-failure
RestartSec=10
KillMode=mixed
OOMPolicy=continue
LimitNOFILE=16384
UMask=0077
NoNewPrivileges=yes
{rights}
[Install]
WantedBy=multi-user.target
"""


def _word(text: str) -> str:
    """Quotes alone stop neither specifiers (%h) nor variables (${HOME})."""
    for special, literal in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("$", "$$")):
        text = text.replace(special, literal)
    return f'"{text}"'


def _command(service: Service) -> str:
    words = [sys.executable, "-m", "xunmi", *service.arguments]
    if set(sys.executable) & set("\"'\\$*?["):
        # systemd takes these in an argument, but not in the program's own path.
        words = ["/bin/sh", "-c", 'exec "$@"', "sh", *words]
    return " ".join(map(_word, words))


@dataclass(frozen=True)
class Systemd(System):
    root: PurePath

    @property
    def guarded(self) -> PurePath:
        return self.root / "etc/systemd/system"

    def check(self) -> None:
        if not os.path.isdir(self.root / "run/systemd/system"):
            raise XunmiError(
                msg(
                    "systemd does not run this machine. Have its init system or container run Xunmi "
                    "instead; --print shows the command."
                )
            )

    def places(self, name: str) -> Places:
        return Places(self.guarded / f"{name}.service", self.root / "etc/xunmi" / name)

    def define(self, service: Service) -> str:
        rights = ""
        if not (service.home and any(map(service.home.is_relative_to, _PROTECTED))):
            rights += "ProtectSystem=full\n"
        if any(0 < port < _FIRST_OPEN_PORT for port in service.ports):
            rights += "AmbientCapabilities=CAP_NET_BIND_SERVICE\n"
        return _UNIT.format(
            name=service.name,
            description=service.description.replace("%", "%%"),
            user=service.account.name.replace("%", "%%"),
            command=_command(service),
            rights=rights,
        )

    def start(self, name: str) -> None:
        run("systemctl", "daemon-reload")
        run("systemctl", "enable", f"{name}.service")
        run("systemctl", "restart", f"{name}.service")

    def has_ended(self, name: str) -> bool:
        return not ask("systemctl", "is-active", f"{name}.service")[0]

    def stop(self, name: str) -> None:
        run("systemctl", "disable", "--now", f"{name}.service")

    def forget(self, name: str) -> None:
        ask("systemctl", "reset-failed", f"{name}.service")
        run("systemctl", "daemon-reload")

    def log_hint(self, name: str) -> str:
        return f"sudo journalctl -u {name}"
