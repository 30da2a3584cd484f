"""Ctrl-C ends a command at once. Being killed loses nothing, so there is nothing to wind down."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable

from xunmi.cli.output import localized
from xunmi.messages import msg

_SHOW_CURSOR = b"\x1b[?25h"
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_FOR_THE_HANDLER = 0.2

on_stopping: list[Callable[[], None]] = []
"""Each removes what would otherwise be left lying outside the home."""
_exit_code = 130
_stopping = threading.RLock()


def stop_on_signals() -> None:
    for number in _SIGNALS:
        signal.signal(number, lambda number, frame: _stop())
    threading.Thread(target=_stop_from_thread, args=_wakeup_sockets(), name="signals", daemon=True).start()


def count_stopping_as_success() -> None:
    global _exit_code
    _exit_code = 0


def _wakeup_sockets() -> tuple[socket.socket, socket.socket]:
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    return reader, writer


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
        stopped = f"{localized(msg('Stopped.'))}\n".encode(
            getattr(sys.stderr, "encoding", "utf-8"), "replace"
        )
        with contextlib.suppress(OSError):
            os.write(2, (_SHOW_CURSOR + b"\n") * os.isatty(2) + stopped)
        for tidy in on_stopping:
            tidy()
        os._exit(_exit_code)
