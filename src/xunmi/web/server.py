"""Binds the listeners and supervises one HTTP worker per core."""

import errno
import logging
import multiprocessing
import os
import shutil
import socket
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.process import BaseProcess
from multiprocessing.util import get_temp_dir
from pathlib import Path
from typing import Self

from xunmi.engine import Engine
from xunmi.errors import UsageError, XunmiError
from xunmi.messages import known, msg
from xunmi.settings import Settings, host_and_port

_log = logging.getLogger(__name__)
_BACKLOG = 2048
# Room for the request counts of 65,536 outsiders.
_REQUEST_COUNT_BYTES = 1 << 20
# A process that ends sooner than this after its start would only end again.
_SECONDS_TO_PROVE_ITSELF = 3.0
_MAX_EARLY_ENDS = 5
# With much more than this, a server that is busy searching would make sound files run out of time.
_NICENESS_OF_CRAWLING = 7
# These take 80 MB with their tables and dictionary. Processes that are forked from one share most of that.
_SHARED_MODULES = ["xunmi.web.worker", "xunmi.search.searcher", "rjieba"]
_SAFE_PATH, _SET_BY_US = "PYTHONSAFEPATH", "xunmi"


def _open_listener(address: str, option: str) -> socket.socket:
    host, port = host_and_port(option, address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise XunmiError(
                msg(
                    "Port {port} is already in use. Choose another with {option} {host}:PORT",
                    port=port,
                    option=option,
                    host=host,
                )
            ) from None
        cause = known(str(getattr(error, "strerror", error)).partition(" (while")[0])
        raise XunmiError(msg("Cannot listen on {address}: {cause}.", address=address, cause=cause)) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _serve(home: Path, listeners: list[socket.socket], request_counts: object) -> None:
    from xunmi.web.worker import serve  # Only the serving processes load the application.

    _unset_safe_path()
    serve(home, listeners, request_counts)


def _start_process(*arguments: object) -> BaseProcess:
    # Or the new process would import from the current folder, which may be a source.
    os.environ[_SAFE_PATH] = os.environ.get(_SAFE_PATH) or _SET_BY_US
    try:
        return _fork_or_spawn(arguments)
    finally:
        _unset_safe_path()


def _unset_safe_path() -> None:
    """A script that a plugin runs must still be able to import what lies beside it."""
    if os.environ.get(_SAFE_PATH) == _SET_BY_US:
        del os.environ[_SAFE_PATH]


def _fork_or_spawn(arguments: tuple[object, ...]) -> BaseProcess:
    if sys.platform == "linux":  # The libraries of macOS do not survive a fork.
        multiprocessing.set_forkserver_preload(_SHARED_MODULES)
        # The fork server needs a socket in the temporary folder.
        with suppress(OSError, EOFError):
            get_temp_dir()  # The new process inherits its name, and removes it if this one is killed.
            forked = multiprocessing.get_context("forkserver").Process(
                None, _serve, args=arguments, daemon=True
            )
            forked.start()
            return forked
    spawned = multiprocessing.get_context("spawn").Process(None, _serve, args=arguments, daemon=True)
    spawned.start()
    return spawned


def remove_temporary_files() -> None:
    """For a process that ends without its exit handlers, which would do this."""
    with suppress(OSError):
        shutil.rmtree(get_temp_dir())


class Server:
    """The listeners are open from the start, so a request that comes early waits instead of failing."""

    def __init__(self, engine: Engine, listen: str, public_listen: str | None) -> None:
        self._engine = engine
        self._scheme = "https" if server_context(engine.home, engine.settings) else "http"
        self._listeners = [_open_listener(listen, "--listen")]
        if public_listen:
            try:
                self._listeners.append(_open_listener(public_listen, "--public-listen"))
            except XunmiError:
                self._listeners[0].close()
                raise
        self._processes: list[tuple[BaseProcess, float]] = []
        self._early_ends = 0
        self._request_counts = multiprocessing.RawArray("B", _REQUEST_COUNT_BYTES)
        # On Linux each thread has its own priority, which a new process inherits. This one keeps its.
        self._spawner = ThreadPoolExecutor(1, "spawner")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for process, _ in self._processes:
            process.kill()  # They only read, or write in transactions.
            process.join()
        self._spawner.shutdown()
        for listener in self._listeners:
            listener.close()

    @property
    def urls(self) -> list[str]:
        addresses = [listener.getsockname() for listener in self._listeners]
        return [
            f"{self._scheme}://{f'[{host}]' if ':' in host else host}:{port}/" for host, port, *_ in addresses
        ]

    def setup_url(self, key: str) -> str:
        inside = self.urls[0].replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
        return f"{inside}setup?key={key}"

    def start(self) -> None:
        """From now on, what the caller does gives way to searches."""
        self._engine.prepare_to_serve()
        self._processes = [self._spawn() for _ in range(self._engine.settings.processes)]
        if hasattr(os, "nice"):
            os.nice(_NICENESS_OF_CRAWLING)

    def keep_alive(self) -> bool:
        """Replace the processes that have ended."""
        for number, (process, started) in enumerate(self._processes):
            if not process.is_alive():
                early = time.monotonic() - started < _SECONDS_TO_PROVE_ITSELF
                self._early_ends = self._early_ends + 1 if early else 0
                if self._early_ends >= _MAX_EARLY_ENDS:
                    raise XunmiError(
                        msg("The serving processes keep ending as they start. See the errors above.")
                    )
                _log.warning("A serving process ended (code %s), and is replaced.", process.exitcode)
                self._processes[number] = self._spawn()
        return True

    def _spawn(self) -> tuple[BaseProcess, float]:
        arguments = (self._engine.home, self._listeners, self._request_counts)
        return self._spawner.submit(_start_process, *arguments).result(), time.monotonic()


def server_context(home: Path, settings: Settings) -> ssl.SSLContext | None:
    """None where the settings name no certificate."""
    if not settings.tls_certificate:
        return None
    certificate, key = home / settings.tls_certificate, home / settings.tls_key if settings.tls_key else None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # With a password given, a locked key fails instead of waiting for somebody to type one.
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise UsageError(
            msg(
                "Cannot use {certificate} for TLS: {cause}. tls_certificate and tls_key name PEM files that "
                "belong together, the key without a password.",
                certificate=certificate,
                cause=known(error.strerror),
            )
        ) from None
    return context
