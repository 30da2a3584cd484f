"""One SFTP connection, as a `FileConnection`. It runs an event loop in its user's thread."""

import asyncio
import stat
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import aclosing, suppress
from typing import Any, TypeVar, cast

import asyncssh
from asyncssh import SFTPAttrs, SFTPName

from xunmi.model import reasons
from xunmi.model.permissions import Acl, unknown_acl
from xunmi.model.posix_acls import OPEN_TO_ALL, remote_acl
from xunmi.model.reasons import Reason
from xunmi.sources import connections
from xunmi.sources.connections import Refused, connect, quote
from xunmi.sources.remote.connection import (
    MAX_FOLDER_ENTRIES,
    PIECE_BYTES,
    Folder,
    Node,
    Piece,
    Span,
    Start,
    answer_of,
    parent_of,
    paths_above,
)
from xunmi.sources.tree import Throttle

#: Requests that keep a file or a folder open on the server at one time, on one connection.
MAX_HANDLES = 64

_REASONS = {
    asyncssh.FX_NO_SUCH_FILE: reasons.NO_SUCH_FILE,
    asyncssh.FX_PERMISSION_DENIED: reasons.NO_PERMISSION,
}
_LOST = (asyncssh.SFTPConnectionLost, asyncssh.SFTPNoConnection, asyncssh.SFTPBadMessage)
_ENTRY_BYTES, _SECONDS_BETWEEN_LOOKS = 120, 0.1

T = TypeVar("T")
Asked = TypeVar("Asked")


class Owners:
    """The names of users and groups. SFTP 3 tells them only in the line that `ls -l` would print."""

    def __init__(self) -> None:
        self.users: dict[int, str] = {}
        self.groups: dict[int, str] = {}

    def knows(self, attrs: SFTPAttrs) -> bool:
        return attrs.uid is None or (attrs.uid in self.users and attrs.gid in self.groups)

    def learn(self, entry: SFTPName[bytes]) -> None:
        """Names with blanks, such as "domain users", are taken for the group's."""
        uid, gid, size = entry.attrs.uid, entry.attrs.gid, str(entry.attrs.size)
        if uid is None or gid is None or self.knows(entry.attrs):
            return
        words = bytes(entry.longname or b"").decode("utf-8", "replace").split()[2:]
        names = words[: words.index(size, 2)] if size in words[2:] else [""]
        user, group = names[0], " ".join(names[1:])
        self.users.setdefault(uid, "" if user == str(uid) else user)
        self.groups.setdefault(gid, "" if group == str(gid) else group)

    def acl(self, attrs: SFTPAttrs, *, passing: bool = False) -> Acl:
        """With `passing`, of a folder that a user need only enter on the way to another."""
        if (mode := attrs.permissions) is None or attrs.uid is None or attrs.gid is None:
            return unknown_acl(reasons.NO_MODE)
        owner, group = (attrs.uid, self.users.get(attrs.uid, "")), (attrs.gid, self.groups.get(attrs.gid, ""))
        return remote_acl(mode | 0o444 if passing else mode, owner, group, is_folder=stat.S_ISDIR(mode))

    def node(self, name: bytes, attrs: SFTPAttrs) -> Node:
        kind = stat.S_IFMT(attrs.permissions or 0)
        node = Node(name, kind == stat.S_IFDIR, attrs.size, attrs.mtime, self.acl(attrs))
        if kind not in (0, stat.S_IFREG, stat.S_IFDIR):
            node.skipped = reasons.LINK if kind == stat.S_IFLNK else reasons.SPECIAL_FILE
        return node


class SftpConnection:
    """Paths are the server's own, with no link in them."""

    precision = 1
    longest_read = PIECE_BYTES

    def __init__(self, throttle: Throttle, patience: float | None, owners: Owners) -> None:
        self.usable = True
        self.was_idle = False
        self.replies = 0
        self._throttle = throttle
        self._patience = patience
        self._owners = owners
        self._aborted = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._ssh: asyncssh.SSHClientConnection | None = None

    def log_in(self, endpoint: tuple[str, int], **options: Any) -> None:
        async def start() -> None:
            self._ssh = await asyncssh.connect(*endpoint, sock=sock, **options)
            self.replies += 1

        with connect(*endpoint, self._patience) as made:
            sock = made.dup()
        try:
            self._run(start())
        except BaseException:
            self._loop.run_until_complete(self._wind_up())
            sock.close()
            raise

    def start_sftp(self) -> None:
        async def start(ssh: asyncssh.SSHClientConnection) -> asyncssh.SFTPClient:
            return await ssh.start_sftp_client(path_encoding=None)

        assert self._ssh
        self._sftp = self._run(start(self._ssh))

    def find_start(self, path: bytes) -> Start:
        """`/~` is the folder that the login lands in."""
        meant = b"." + path[2:] if (path + b"/").startswith(b"/~/") else path or b"/"
        real = answer_of(*self._each(self._sftp.realpath, [meant])).rstrip(b"/")
        *above, start = self._each(self._attributes, [*paths_above(real), real])
        if not (node := self._owners.node(b"", answer_of(start))).is_folder:
            raise Refused(reasons.NOT_A_FOLDER)
        acls = (
            unknown_acl(each.args[0]) if isinstance(each, Refused) else self._owners.acl(each, passing=True)
            for each in above
        )
        return Start(real, tuple(acls), node)

    def share_acl(self) -> Acl:
        return OPEN_TO_ALL

    def describe(self, paths: Sequence[bytes]) -> list[Node | Refused]:
        found = self._each(self._attributes, paths)
        return [each if isinstance(each, Refused) else self._owners.node(b"", each) for each in found]

    def list_folders(self, paths: Sequence[bytes]) -> Iterator[Folder]:
        return map(answer_of, self._each(self._list, paths))

    def read(self, spans: Sequence[Span]) -> list[Piece | Refused]:
        return self._each(self._read, spans)

    def abort_now(self) -> None:
        self.usable = False
        self._aborted.set()

    def leave(self) -> None:
        self.close()

    def close(self) -> None:
        """The loop is wound up in a thread of its own, since the caller's may be running another."""
        self.usable = False
        if not self._loop.is_closed():
            closer = threading.Thread(target=self._loop.run_until_complete, args=(self._wind_up(),))
            closer.start()
            closer.join()
            self._loop.close()

    async def _wind_up(self) -> None:
        if self._ssh:
            self._ssh.abort()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, asyncio.sleep(0), return_exceptions=True)

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        """Gives up once nothing has been answered for too long."""

        async def watched() -> T:
            task, replies, since = asyncio.ensure_future(work), self.replies, time.monotonic()
            while not (await asyncio.wait([task], timeout=_SECONDS_BETWEEN_LOOKS))[0]:
                if self._aborted.is_set():
                    raise ConnectionAbortedError
                if replies != self.replies:
                    replies, since = self.replies, time.monotonic()
                elif time.monotonic() - since > (self._patience or connections.PATIENCE):
                    raise TimeoutError
            return task.result()

        return self._loop.run_until_complete(watched())

    def _each(self, ask: Callable[[Asked], Awaitable[T]], requests: Sequence[Asked]) -> list[T | Refused]:
        async def one(request: Asked, handles: asyncio.Semaphore) -> T | Refused:
            async with handles:
                try:
                    answer: T | Refused = await ask(request)
                except asyncssh.SFTPError as error:
                    answer = Refused(_reason_of(error))
                self.replies += 1
                return answer

        async def together() -> list[T | Refused]:
            handles = asyncio.Semaphore(MAX_HANDLES)
            return await asyncio.gather(*(one(request, handles) for request in requests))

        return self._run(together()) if requests else []

    async def _pay(self, count: int) -> None:
        """Our own pauses do not count against the server."""
        until = time.monotonic() + self._throttle.delay(count)
        while (left := until - time.monotonic()) > 0:
            await asyncio.sleep(min(left, _SECONDS_BETWEEN_LOOKS))
            self.replies += 1

    async def _attributes(self, path: bytes) -> SFTPAttrs:
        attrs = await self._sftp.lstat(path or b"/")
        # A folder's first line is mostly its own, and a file's is among those of its folder.
        for folder in (path, parent_of(path))[0 if stat.S_ISDIR(attrs.permissions or 0) else 1 :]:
            if not self._owners.knows(attrs):
                with suppress(asyncssh.SFTPPermissionDenied, asyncssh.SFTPNoSuchFile):
                    async with aclosing(self._entries(folder)) as entries:
                        async for _ in entries:
                            if self._owners.knows(attrs):
                                break
        return attrs

    async def _entries(self, path: bytes) -> AsyncGenerator[SFTPName[bytes], None]:
        listing = cast(AsyncGenerator[SFTPName[bytes], None], self._sftp.scandir(path or b"/"))
        async with aclosing(listing):
            count = 0
            async for entry in listing:
                if (count := count + 1) > MAX_FOLDER_ENTRIES:
                    limit = f"{MAX_FOLDER_ENTRIES:,}"
                    raise asyncssh.SFTPFailure(reasons.TOO_MANY_LINES(limit=limit))
                self.replies += 1
                self._owners.learn(entry)
                await self._pay(_ENTRY_BYTES)
                yield entry

    async def _list(self, path: bytes) -> Folder:
        nodes = []
        try:
            async for entry in self._entries(path):
                if entry.filename not in (b".", b".."):
                    nodes.append(self._owners.node(entry.filename, entry.attrs))
        except asyncssh.SFTPError as error:
            return Folder(nodes, _reason_of(error))
        return Folder(nodes)

    async def _read(self, span: Span) -> Piece:
        if skipped := self._owners.node(b"", await self._sftp.lstat(span.path)).skipped:
            raise asyncssh.SFTPFailure(skipped)
        async with self._sftp.open(span.path, "rb") as file:
            data, attrs = await asyncio.gather(file.read(span.length, span.offset), file.stat())
        await self._pay(len(data))
        return Piece(cast(bytes, data), attrs.size, attrs.mtime)


def _reason_of(error: asyncssh.SFTPError) -> Reason:
    if isinstance(error, _LOST):
        raise EOFError from None
    if isinstance(error.reason, Reason):
        return error.reason
    return _REASONS.get(error.code) or reasons.FTP_REPLY(reply=quote(error.reason.encode(errors="replace")))
