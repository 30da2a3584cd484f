"""Turns the options into a `Service` for one machine, and refuses now what would only fail in a log later."""

import getpass
import hashlib
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from urllib.parse import urlsplit

from xunmi.cli.options import (
    ask_secret,
)
from xunmi.cli.service.installing import Account, Service, System
from xunmi.cli.service.launchd import Launchd
from xunmi.cli.service.systemd import Systemd
from xunmi.cli.service.windows import Windows
from xunmi.cli.serving import TOKEN_VARIABLE
from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.settings import default_home, host_and_port

_USERS = {
    "systemd": PurePosixPath("/home"),
    "launchd": PurePosixPath("/Users"),
    "windows": PureWindowsPath("C:/Users"),
}
_DATA = {"systemd": ".local/share", "launchd": "Library/Application Support", "windows": "AppData/Local"}

SERVER_NAME = "xunmi"
_MAX_STEM_LENGTH = 40
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")


@dataclass(frozen=True)
class Target:
    kind: str
    system: System
    is_here: bool

    def account(self, name: str | None) -> Account:
        """By default whoever typed the command, also through sudo or doas."""
        if not self.is_here:
            name = name or _invoker()
            return Account(name, _USERS[self.kind] / name.rpartition("\\")[2])
        if self.kind == "windows":
            return Account(name or _myself())
        return _posix_account(name or _invoker())

    def path(self, given: str | Path) -> PurePath:
        """Absolute. Links stay, so that the service follows one that is pointed elsewhere later."""
        there = type(_USERS[self.kind])(given)
        if not self.is_here and there.is_absolute():
            return there
        return Path(os.path.abspath(os.path.expanduser(given)))

    def home(self, given: Path | None, account: Account) -> PurePath:
        """The home folder that `xunmi add` uses when that account runs it."""
        if chosen := given or os.environ.get("XUNMI_HOME"):
            return self.path(chosen)
        if self.is_here and account.name.lower() == _myself().lower():
            return self.path(default_home())
        if not account.folder:
            raise UsageError(
                msg('"{name}" has no known folder of its own. Name one with --home.', name=account.name)
            )
        return account.folder / _DATA[self.kind] / "xunmi"


def this_machine() -> Target:
    if os.name == "nt":
        return Target("windows", Windows(Path(os.environ["PROGRAMFILES"])), is_here=True)
    if os.uname().sysname == "Darwin":
        return Target("launchd", Launchd(Path("/")), is_here=True)
    return Target("systemd", Systemd(Path("/")), is_here=True)


def find_target(kind: str | None) -> Target:
    here = this_machine()
    if kind is None or kind == here.kind:
        return here
    systems: dict[str, System] = {
        "systemd": Systemd(PurePosixPath("/")),
        "launchd": Launchd(PurePosixPath("/")),
        "windows": Windows(PureWindowsPath("C:/Program Files")),
    }
    return Target(kind, systems[kind], is_here=False)


def _invoker() -> str:
    myself = _myself()
    behind = os.environ.get("SUDO_USER") or os.environ.get("DOAS_USER")
    return behind if behind and myself == "root" else myself


def _myself() -> str:
    if sys.platform == "win32":
        return f"{os.environ.get('USERDOMAIN', '.')}\\{getpass.getuser()}"
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def _posix_account(name: str) -> Account:
    import pwd

    try:
        entry = pwd.getpwnam(name)
    except KeyError:
        raise UsageError(
            msg('There is no user "{name}" on this machine. Name one with --user.', name=name)
        ) from None
    folder = Path(entry.pw_dir) if os.path.isdir(entry.pw_dir) else None
    return Account(name, folder, (entry.pw_uid, entry.pw_gid))


def agent_name(source: str) -> str:
    """Differs for different sources, also where file names ignore case."""
    stem = "-".join(re.findall("[a-z0-9]+", source.lower()))[:_MAX_STEM_LENGTH]
    if stem != source:
        digest = hashlib.sha256(source.encode(errors="surrogatepass")).hexdigest()[:8]
        stem = f"{stem}_{digest}".lstrip("_")
    return f"xunmi-agent-{stem}"


def plan_server(
    target: Target, account: Account, home: Path | None, listen: str | None, public_listen: str | None
) -> Service:
    folder = target.home(home, account)
    given = {"--listen": listen, "--public-listen": public_listen}
    listeners = {option: address for option, address in given.items() if address is not None}
    arguments = ("serve", f"--home={folder}", *map("=".join, listeners.items()))
    ports = tuple(host_and_port(option, address)[1] for option, address in listeners.items())
    return _writable(Service(SERVER_NAME, "Xunmi search server", account, arguments, folder, ports))


def plan_agent(target: Target, account: Account, folder: str, server: str, source: str) -> Service:
    """Without its token, which only installing needs."""
    watched = target.path(folder)
    if target.is_here and not os.path.isdir(watched):
        raise UsageError(msg("There is no folder {folder}.", folder=watched))
    if not _is_plain_address(server):
        raise UsageError(
            msg("--server is Xunmi's address without a login, such as http://search.example:8420")
        )
    if not source.strip() or set(source) & set('/\\"'):
        raise UsageError(msg("--source is a source's name, as `xunmi sources` shows it on the server."))
    name = agent_name(source)
    token_file = target.system.places(name).token
    options = (f"--server={server}", f"--source={source}", f"--token-file={token_file}")
    return _writable(Service(name, f"Xunmi agent for {source}", account, ("agent", str(watched), *options)))


def read_token() -> str:
    """Asks at a terminal, because sudo drops the variable."""
    token = (
        os.environ.get(TOKEN_VARIABLE, "").strip() or (ask_secret(msg("The agent's token: ")) or "").strip()
    )
    if not token or not token.isascii() or not token.isprintable():
        raise UsageError(
            msg(
                "Put the agent's token in {variable} (sudo needs --preserve-env={variable}). On the server, "
                "get it with: xunmi token NAME",
                variable=TOKEN_VARIABLE,
            )
        )
    return token


def _is_plain_address(server: str) -> bool:
    try:
        parts = urlsplit(server)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and "@" not in parts.netloc


def _writable(service: Service) -> Service:
    for text in (sys.executable, service.account.name, *service.arguments):
        if _UNWRITABLE.search(text):
            raise UsageError(
                msg(
                    "{text} has a control character or is not UTF-8, so a service cannot name it. For a "
                    "folder, name a link to it.",
                    text=repr(text),
                )
            )
    return service
