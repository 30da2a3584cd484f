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
from contextlib import suppress
from pathlib import Path

from xunmi.auth import Listener
from xunmi.auth.rate_limit import client_key
from xunmi.engine import Engine
from xunmi.errors import HomeError, Unreachable
from xunmi.model.users import OUTSIDER, Actor
from xunmi.services import appearance, previews, search, statistics, stored_settings
from xunmi.settings import SECONDS_TO_ACT
from xunmi.web.app import build_app
from xunmi.web.connections import Connections
from xunmi.web.server import remove_temporary_files, server_context

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop


def serve(home: Path, listeners: list[socket.socket], request_counts: object) -> None:
    """The first listener is the inside one. `request_counts` is memory that all serving processes share."""
    gc.freeze()  # A collection would write to each page that is shared with the other processes.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops us.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    engine = _once_reachable(home)
    engine.authenticator.rate.count_in(request_counts)
    threading.Thread(target=statistics.keep_writing, args=(engine.context(),), daemon=True).start()
    threading.Thread(target=_follow_settings, args=(engine,), daemon=True).start()
    tls = server_context(home, engine.settings)
    gc.freeze()
    gc.set_threshold(20_000)

    async def serve_all() -> None:
        connections = Connections(tls, client_key)
        for listener, kind in zip(listeners, Listener, strict=False):
            connections.serve(listener, build_app(engine, kind, listener.getsockname()[0]))
        await asyncio.Event().wait()

    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        runner.run(serve_all())


def _once_reachable(home: Path) -> Engine:
    engine = None
    while engine is None:
        try:
            engine = Engine(home)
        except Unreachable:
            time.sleep(1)
    with suppress(HomeError):
        appearance.current(context := engine.context(Actor(OUTSIDER)))
        # This loads the segmenter before anyone waits for it.
        search.search(context, search.Request("寻觅 xunmi"))
        previews.prepare(engine.context())
    return engine


def _follow_settings(engine: Engine) -> None:
    while True:
        time.sleep(SECONDS_TO_ACT)
        with suppress(HomeError):
            stored_settings.refresh(engine.context())


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        remove_temporary_files()
        os._exit(0)
