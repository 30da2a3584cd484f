"""The program of one serving process."""

import asyncio
import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import uvicorn

from xunmi.engine.front import Door, Front, Request
from xunmi.errors import HomeError, Unreachable
from xunmi.model.viewer import OUTSIDER
from xunmi.settings import load_settings, tls_files
from xunmi.web.app import build_app
from xunmi.web.protocol import Http

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop


def serve(home: Path, doors: list[socket.socket]) -> None:
    """The first door is the inside one."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops us.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    front = _once_reachable(home)
    threading.Thread(target=front.tally.keep_writing, daemon=True).start()
    certificate, key = tls_files(home, load_settings(home))
    servers = []
    for door, kind in zip(doors, Door, strict=False):
        app = build_app(front, kind, door.getsockname()[0])
        config = uvicorn.Config(
            app,
            http=Http,
            ws="none",
            lifespan="off",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=2048,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        server = uvicorn.Server(config)
        server.capture_signals = nullcontext  # type: ignore[assignment, method-assign]
        servers.append(server.serve([door]))
    gc.freeze()
    gc.set_threshold(20_000)

    async def serve_all() -> None:
        await asyncio.gather(*servers)

    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        runner.run(serve_all())


def _once_reachable(home: Path) -> Front:
    front = None
    while front is None:
        try:
            front = Front(home)
        except Unreachable:
            time.sleep(1)
    with suppress(HomeError):
        front.search(Request("寻觅 xunmi"), OUTSIDER)  # Loads the segmenter before anyone has to wait for it.
    return front


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
