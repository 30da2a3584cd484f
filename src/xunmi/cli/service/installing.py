"""Puts a service in place and takes it away. An install that fails leaves everything as it was."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from xunmi.cli.service.model import Account, Service, System
from xunmi.errors import UsageError, XunmiError
from xunmi.messages import known, msg, sentences

_SECONDS_TO_RELEASE = 5.0

# A taken port, a refused token or a Python that the account cannot run ends a service within this time.
SECONDS_TO_PROVE_ITSELF = 4.0
_LOG_TAIL_BYTES = 2048


def on_failure(undo: ExitStack, step: Callable[[], object]) -> None:
    """A step back that fails must neither stop the others nor hide the first error."""

    def attempt() -> None:
        with suppress(OSError, XunmiError):
            step()

    undo.callback(attempt)


def once_released(change: Callable[[], object]) -> None:
    """On Windows a task that was just ended holds its log for a moment longer."""
    deadline = time.monotonic() + _SECONDS_TO_RELEASE
    while os.name == "nt" and time.monotonic() < deadline:
        with suppress(PermissionError):
            change()
            return
        time.sleep(0.2)
    change()


def make_folder(folder: Path, undo: ExitStack, mode: int = 0o755) -> None:
    if not folder.exists():
        make_folder(folder.parent, undo)
        folder.mkdir(mode)
        on_failure(undo, folder.rmdir)
        folder.chmod(mode)  # Whatever the umask.


def write(file: Path, content: bytes, undo: ExitStack, owner: Account | None = None) -> None:
    """With an owner, nobody else can read it at any moment."""
    draft, before = (file.with_name(f".{file.name}.{age}") for age in ("new", "old"))
    draft.unlink(missing_ok=True)
    on_failure(undo, draft.unlink)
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
        once_released(lambda: file.replace(before))
        on_failure(undo, lambda: once_released(lambda: before.replace(file)))
    else:
        on_failure(undo, lambda: once_released(file.unlink))
    draft.replace(file)


def settle(file: Path) -> None:
    """Give up the way back from `write`."""
    with suppress(OSError):
        file.with_name(f".{file.name}.old").unlink()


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
        raise XunmiError(
            msg("Cannot write to {guarded}: {cause}.", guarded=system.guarded, cause=known(error.strerror))
        ) from None


def install(system: System, service: Service) -> None:
    """Replaces a service of that name, which runs again as before if the new one does not."""
    places = system.places(service.name)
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
                system.stop(service.name)
            on_failure(undo, lambda: (system.start if replacing else system.forget)(service.name))
            if private:
                make_folder(Path(places.folder), undo)
                system.close(places.folder)
            for file, content in private.items():
                write(Path(file), content, undo, service.account)
                system.admit(service.account, file)
            write(Path(places.definition), definition, undo)
            on_failure(undo, lambda: system.stop(service.name))
            system.start(service.name)
            time.sleep(SECONDS_TO_PROVE_ITSELF)
            if system.has_ended(service.name):
                raise XunmiError(
                    msg(
                        "{name} ended as it started ({cause}).",
                        name=service.name,
                        cause=_cause(system, service.name),
                    )
                )
            undo.pop_all()
    except UsageError:
        raise
    except (OSError, XunmiError) as error:
        problem = _explain(error) if isinstance(error, OSError) else error.at_terminal()
        outcome = msg("The earlier definition is kept.") if replacing else msg("Nothing was installed.")
        raise XunmiError(sentences(problem, outcome)) from None
    for file in (*private, places.definition):
        settle(Path(file))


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
            once_released(lambda: shutil.rmtree(places.folder))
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
    make_folder(home, undo, 0o700)
    os.chown(home, *account.ids, follow_symlinks=False)
