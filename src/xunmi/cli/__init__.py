"""The `xunmi` command as a process: how it starts, fails and is stopped. `app.py` lists the commands.

Each command imports what it needs only when it runs, so that all start quickly. Ctrl-C ends it at once: being
killed loses nothing, so there is nothing to wind down.
"""

import contextlib
import errno
import gc
import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from xunmi.cli.output import language, localized, warn
from xunmi.errors import UsageError, XunmiError
from xunmi.messages import known, msg
from xunmi.openfiles import raise_open_file_limit

_SHOW_CURSOR = b"\x1b[?25h"
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_FOR_THE_HANDLER = 0.2

on_stopping: list[Callable[[], None]] = []
"""Each removes what would otherwise be left lying outside the home."""
_exit_code = 130
_stopping = threading.RLock()


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # We never use it, and its threads slow numpy's start.
    gc.set_threshold(100_000)  # So that a short command never collects garbage.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    raise_open_file_limit()
    _stop_on_signals()
    from xunmi.cli.app import build_app
    from xunmi.cli.plain_values import take_plain_values

    take_plain_values()
    try:
        run: Callable[..., object] = build_app(*sys.argv[1:2])
        if language() != "en":
            from xunmi.cli.translated_help import run_translated

            run = partial(run_translated, run)
        # On Windows, typer would replace a query or a glob that has a * with the names of files.
        run(prog_name="xunmi", windows_expand_args=False)
    except XunmiError as error:
        _fail(error.at_terminal(), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        file, cause = error.filename or msg("the output"), known(error.strerror)
        _fail(msg("Cannot write {file}: {cause}. Make room there.", file=file, cause=cause), 1)
    finally:
        gc.freeze()  # Or the interpreter would spend 60 ms on looking for garbage as it exits.


def _fail(message: str, exit_code: int) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # What it holds cannot be written, now or at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    warn("xunmi: " + localized(message))
    sys.exit(exit_code)


def _stop_on_signals() -> None:
    for number in _SIGNALS:
        signal.signal(number, lambda number, frame: _stop())
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    threading.Thread(target=_stop_from_thread, args=(reader, writer), name="signals", daemon=True).start()


def _stop_from_thread(reader: socket.socket, kept_open: socket.socket) -> None:
    """A handler runs only in the main thread, which can be inside SQLite for minutes."""
    while reader.recv(1)[0] not in _SIGNALS:
        pass
    time.sleep(_SECONDS_FOR_THE_HANDLER)
    _stop()


def _stop() -> None:
    with _stopping:
        if multiprocessing := sys.modules.get("multiprocessing"):
            # The serving processes would end by themselves, but hold the port for a moment longer.
            for process in multiprocessing.active_children():
                process.kill()
                process.join()
        with contextlib.suppress(OSError, RuntimeError):
            sys.stdout.flush()
        encoding = getattr(sys.stderr, "encoding", "utf-8")
        stopped = (localized(msg("Stopped.")) + "\n").encode(encoding, "replace")
        with contextlib.suppress(OSError):
            os.write(2, (_SHOW_CURSOR + b"\n") * os.isatty(2) + stopped)
        for tidy in on_stopping:
            tidy()
        os._exit(_exit_code)


def count_stopping_as_success() -> None:
    global _exit_code
    _exit_code = 0
