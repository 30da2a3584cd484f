"""Watching a share by its server's change notifications. It only says which folders to list again."""

import threading
import time
from contextlib import closing

from xunmi.errors import LoginRefused, SourceError
from xunmi.messages import msg
from xunmi.model.source import Login, Source
from xunmi.sources.changes import RESCAN_SECONDS, Changed, PendingChanges, unwatched
from xunmi.sources.connections import Refused
from xunmi.sources.remote.connection import parent_of, start_of
from xunmi.sources.smb import messages as m
from xunmi.sources.smb.connection import SmbConnection, raw_path, windows_path
from xunmi.sources.smb.dialer import SmbDialer

#: The permissions of the start folder and of its share are not among the notifications, so they are looked
#: at this often. That also shows whether the connection is alive.
SECONDS_BETWEEN_LOOKS = 30.0
#: The pause before connecting again doubles from the first to the second.
RECONNECT_SECONDS = (1.0, 60.0)


class ShareWatcher:
    """It has a thread and a connection of its own. Whenever it begins to watch, it answers "everything"."""

    def __init__(self, source: Source, login: Login | None) -> None:
        self._dialer = SmbDialer(source, login)
        self._top = start_of(source)
        self._changes = PendingChanges()
        self._closed = threading.Event()
        self._connection: SmbConnection | None = None
        self._pause = RECONNECT_SECONDS[0]
        self.problem: str | None = None
        self._refusal: LoginRefused | None = None
        threading.Thread(target=self._run, name="xunmi-watch", daemon=True).start()

    def take(self) -> Changed:
        if self._refusal:
            raise self._refusal.with_traceback(None)
        return self._changes.take()

    def close(self) -> None:
        self._closed.set()
        if connection := self._connection:
            connection.abort_now()

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                with closing(self._dialer.new_connection()) as self._connection:
                    self._dialer.dial(self._connection)
                    self._watch(self._connection)
            except LoginRefused as error:
                self._refusal = error
                return
            except Refused as error:
                self.problem = unwatched(self._why(error))
                self._closed.wait(RESCAN_SECONDS)
                self._changes.note({None})
            except (SourceError, *self._dialer.broken):
                if self._pause > RECONNECT_SECONDS[0]:
                    self.problem = msg("the connection for watching is down, and is being tried again")
                self._closed.wait(self._pause)
                self._pause = min(2 * self._pause, RECONNECT_SECONDS[1])

    def _why(self, error: Refused) -> str:
        return msg("it cannot be watched ({cause})", cause=self._dialer.explain(error))

    def _watch(self, connection: SmbConnection) -> None:
        """Until who may read the start folder is no longer the same."""

        def look() -> object:
            start = connection.find_start(self._top)
            return start.above, start.node.acl, connection.share_acl()

        path, before = connection.find_start(self._top).path, look()
        folder = m.handle_of(*connection.ask(m.create(windows_path(path), m.READ_DATA, m.A_FOLDER)))
        [request] = connection.send([m.change_notify(folder)])
        connection.ask(m.PING)  # From here on, the server keeps what happens between two of our requests.
        if not connection.is_answered(request, 0):
            self.problem = None
        self._changes.note({None})
        looked = time.monotonic()
        while not self._closed.is_set():
            if connection.is_answered(request, SECONDS_BETWEEN_LOOKS):
                [reply] = connection.wait_for([request])
                self._changes.note(_changed_folders(reply))
                [request] = connection.send([m.change_notify(folder)])
                self.problem = None
            if time.monotonic() - looked >= SECONDS_BETWEEN_LOOKS:
                looked, self._pause = time.monotonic(), RECONNECT_SECONDS[0]
                if look() != before:
                    return


def _changed_folders(reply: m.Reply) -> Changed:
    """An empty notification means that there were more changes than the server could keep."""
    if reply.status == m.NOTIFY_ENUM_DIR or not (names := reply.checked().output()):
        return {None}
    return {parent_of(b"/" + raw_path(name)) for name in m.changed_names(names)}
