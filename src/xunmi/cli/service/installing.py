"""What a service is, what an init system must offer to run one, and putting it in place or taking it away.

An install that fails leaves everything as it was.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Protocol

from xunmi.cli.serving import TOKEN_VARIABLE
from xunmi.errors import UsageError, XunmiError
from xunmi.messages import known, msg, sentences

# Longer than the 90 s that systemd gives a service to stop.
_TIMEOUT_SECONDS = 120
_SECONDS_TO_RELEASE = 5.0
# A taken port, a refused token or a Python that the account cannot run ends a service within this time.
SECONDS_TO_PROVE_ITSELF = 4.0
_LOG_TAIL_BYTES = 2048


@dataclass(frozen=True)
class Account:
    name: str
    folder: PurePath | None = None
    """The user's own folder, where it is known."""
    ids: tuple[int, int] | None = None
    """User and group, for a POSIX account of this machine."""


@dataclass(frozen=True)
class Service:
    name: str
    """Safe as it is in a file name, a unit name and a label."""
    description: str
    account: Account
    arguments: tuple[str, ...]
    """What follows `python -m xunmi`."""
    home: PurePath | None = None
    ports: tuple[int, ...] = ()
    token: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Places:
    definition: PurePath
    folder: PurePath
    """The service's own, for its token and its log."""
    log: PurePath | None = None

    @property
    def token(self) -> PurePath:
        return self.folder / "token"


class System(Protocol):
    """An init system. What it cannot do raises `XunmiError`. The defaults suit the POSIX ones."""

    @property
    def guarded(self) -> PurePath:
        """A folder that it always has, and that only an administrator can write to."""

    def check(self) -> None:
        """Raise unless it runs this machine."""

    def places(self, name: str) -> Places: ...

    def define(self, service: Service) -> str: ...

    def encode(self, definition: str) -> bytes:
        return definition.encode()

    def close(self, folder: PurePath) -> None:
        """Where file modes do not, keep all but administrators from the files that will be made in it."""
        return

    def admit(self, account: Account, file: PurePath) -> None:
        """Let the account use one file of a closed folder."""
        return

    def start(self, name: str) -> None:
        """Load the definition, to run now and at each boot."""

    def has_ended(self, name: str) -> bool:
        """False also where the system cannot tell."""

    def stop(self, name: str) -> None:
        """Undo `start`, or as much of it as was done."""

    def forget(self, name: str) -> None:
        """Take note that the definition is gone, where `stop` does not see to that."""
        return

    def log_hint(self, name: str) -> str:
        """The command or the file that shows the service's output."""
        return str(self.places(name).log)


def ask(*command: str) -> tuple[bool, str]:
    """Whether it succeeded, and what it said, on one line."""
    program = command[0]
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE},
            encoding="oem" if os.name == "nt" else "utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except OSError as error:
        problem = msg("Cannot run {command}: {cause}.", command=program, cause=known(error.strerror))
        raise XunmiError(problem) from None
    except subprocess.TimeoutExpired:
        raise XunmiError(
            msg(
                "{command} did not answer within {seconds} seconds.",
                command=program,
                seconds=_TIMEOUT_SECONDS,
            )
        ) from None
    return done.returncode == 0, " ".join(done.stdout.split())


def run(*command: str) -> None:
    succeeded, said = ask(*command)
    if not succeeded:
        raise failure(" ".join(command[:2]), said.rstrip(".") or msg("it gave no reason"))


def failure(command: str, cause: str) -> XunmiError:
    return XunmiError(msg("{command} failed: {cause}.", command=command, cause=cause))


def unwritable(file: object, error: OSError) -> XunmiError:
    return XunmiError(msg("Cannot write to {filename}: {cause}.", filename=file, cause=known(error.strerror)))


def check_machine(system: System) -> None:
    """Raise unless this process may manage that system's services."""
    system.check()
    # Only trying tells on Windows, where os.access ignores access lists.
    probe = Path(system.guarded, f".xunmi-{os.getpid()}")
    try:
        probe.touch()
        probe.unlink()
    except PermissionError:
        how = msg('in a terminal opened with "Run as administrator"') if os.name == "nt" else msg("with sudo")
        raise XunmiError(
            msg("Only an administrator can change services. Run this again {how}.", how=how)
        ) from None
    except OSError as error:
        raise unwritable(system.guarded, error) from None


def install(system: System, service: Service) -> None:
    """Replaces a service of that name, which runs again as before if the new one does not."""
    name, places = service.name, system.places(service.name)
    definition = system.encode(system.define(service))
    private = {places.log: b""} if places.log else {}
    if service.token:
        private[places.token] = service.token.encode()
    replacing = os.path.exists(places.definition)
    try:
        with ExitStack() as undo:
            if service.home:
                _prepare_home(Path(service.home), service.account, undo)
            if replacing:
                system.stop(name)
            _on_failure(undo, lambda: (system.start if replacing else system.forget)(name))
            if private:
                _make_folder(Path(places.folder), undo)
                system.close(places.folder)
            for file, content in private.items():
                _write(Path(file), content, undo, service.account)
                system.admit(service.account, file)
            _write(Path(places.definition), definition, undo)
            _on_failure(undo, lambda: system.stop(name))
            system.start(name)
            time.sleep(SECONDS_TO_PROVE_ITSELF)
            if system.has_ended(name):
                cause = _cause(system, name)
                raise XunmiError(msg("{name} ended as it started ({cause}).", name=name, cause=cause))
            undo.pop_all()
    except UsageError:
        raise
    except (OSError, XunmiError) as error:
        problem = _explain(error) if isinstance(error, OSError) else error.at_terminal()
        outcome = msg("The earlier definition is kept.") if replacing else msg("Nothing was installed.")
        raise XunmiError(sentences(problem, outcome)) from None
    for file in (*private, places.definition):
        with suppress(OSError):  # The way back that `_write` has kept.
            Path(file).with_name(f".{file.name}.old").unlink()


def uninstall(system: System, name: str) -> bool:
    """Whether it was there. Its token and its log go with it; the home folder stays."""
    places = system.places(name)
    if not os.path.exists(places.definition) and not os.path.exists(places.folder):
        return False
    try:
        if os.path.exists(places.definition):
            system.stop(name)
            os.unlink(places.definition)
        if os.path.exists(places.folder):
            _once_released(lambda: shutil.rmtree(places.folder))
    except OSError as error:
        raise XunmiError(_explain(error)) from None
    with suppress(OSError):  # Other services may be left in it.
        os.rmdir(places.folder.parent)
    system.forget(name)
    return True


def _explain(error: OSError) -> str:
    file = error.filename or msg("a file of the service")
    return msg("Cannot change {file}: {cause}.", file=file, cause=known(error.strerror))


def _cause(system: System, name: str) -> str:
    """The log's last line where the log is ours, since it is about to be removed."""
    if log := system.places(name).log:
        lines = Path(log).read_bytes()[-_LOG_TAIL_BYTES:].decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else msg("it printed nothing: may the account run this Python?")
    return msg("see why with: {log_hint}", log_hint=system.log_hint(name))


def _prepare_home(home: Path, account: Account, undo: ExitStack) -> None:
    """Make it only where the account could not, so as to leave nothing of root's in a user's folder."""
    if not account.ids:
        return
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    if nearest.stat().st_uid == account.ids[0]:
        return
    if nearest == home:
        raise UsageError(
            msg(
                '{home} does not belong to "{name}". Name its owner with --user, or another --home.',
                home=home,
                name=account.name,
            )
        )
    _make_folder(home, undo, 0o700)
    os.chown(home, *account.ids, follow_symlinks=False)


def _on_failure(undo: ExitStack, step: Callable[[], object]) -> None:
    """A step back that fails must neither stop the others nor hide the first error."""

    def attempt() -> None:
        with suppress(OSError, XunmiError):
            step()

    undo.callback(attempt)


def _once_released(change: Callable[[], object]) -> None:
    """On Windows a task that was just ended holds its log for a moment longer."""
    deadline = time.monotonic() + _SECONDS_TO_RELEASE
    while os.name == "nt" and time.monotonic() < deadline:
        with suppress(PermissionError):
            change()
            return
        time.sleep(0.2)
    change()


def _make_folder(folder: Path, undo: ExitStack, mode: int = 0o755) -> None:
    if not folder.exists():
        _make_folder(folder.parent, undo)
        folder.mkdir(mode)
        _on_failure(undo, folder.rmdir)
        folder.chmod(mode)  # Whatever the umask.


def _write(file: Path, content: bytes, undo: ExitStack, owner: Account | None = None) -> None:
    """With an owner, nobody else can read it at any moment."""
    draft, before = (file.with_name(f".{file.name}.{age}") for age in ("new", "old"))
    draft.unlink(missing_ok=True)
    _on_failure(undo, draft.unlink)
    with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    if not owner:
        draft.chmod(0o644)
    elif owner.ids:
        os.chown(draft, *owner.ids)
    if file.exists():
        # Moved, not copied, so that it comes back with its owner and its access list.
        _once_released(lambda: file.replace(before))
        _on_failure(undo, lambda: _once_released(lambda: before.replace(file)))
    else:
        _on_failure(undo, lambda: _once_released(file.unlink))
    draft.replace(file)
