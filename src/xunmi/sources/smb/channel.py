"""One TCP connection to an SMB server, on which many compounds are in flight, as far as credits allow.

A compound is a few requests about one file, such as open, read and close, that travel together.
"""

import math
import selectors
import socket
import struct
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from xunmi.model import reasons
from xunmi.sources.connections import PATIENCE, Pace, connect
from xunmi.sources.smb import messages
from xunmi.sources.smb.messages import CREDIT_BYTES, HEADER_BYTES, PENDING, Reply, Request
from xunmi.sources.smb.protection import Cipher, Signer
from xunmi.sources.tree import Throttle

#: The credits that we ask a server to let us hold. Windows grants at least as many, and Samba more.
WANTED_CREDITS = 512
#: Requests in flight must fit the sockets' buffers, or both sides would wait to write.
MAX_BYTES_IN_FLIGHT = 60_000
MAGIC = b"\xfeSMB"

_HEADER = struct.Struct("<4sHHIHHIIQ4xIQ16x")
_REPLY_HEADER = struct.Struct("<4s4xI2xHIIQ")
_RELATED, _SIGNED = 0x4, 0x8
_TRIES_FOR_CREDITS = 8
# The session or the share has gone, or the server is short of resources. Another connection may do better.
_BREAKING = frozenset((0xC000_035C, 0xC000_0203, 0xC000_00C9, 0xC000_009A, 0xC000_0205))

Compound = Sequence[Request]


class Session(Struct, frozen=True):
    """What a login leaves. A guest's has neither a signer nor a cipher."""

    id: int
    next_message_id: int
    credits: int
    longest_reply: int
    charges_credits: bool
    """SMB 2.0.2 does not: there every request costs one."""
    signer: Signer | None
    cipher: Cipher | None


class Channel:
    def __init__(self, throttle: Throttle, patience: float | None) -> None:
        self.usable = True
        self.was_idle = False
        self.replies = 0
        self.tree_id = 0
        self._throttle = throttle
        self._patience = patience
        self._aborted = threading.Event()
        self._sock: socket.socket | None = None
        self._buffer = bytearray()
        self._awaited: dict[int, Reply | None] = {}
        self._ungranted: dict[int, int] = {}
        """The credits that requests in flight have asked for."""
        self._asked_for = 0

    def reach(self, host: str, port: int) -> None:
        self._sock = connect(host, port, self._patience)

    def begin(self, session: Session) -> None:
        self._session = session
        self._next_id, self._credits = session.next_message_id, session.credits

    @property
    def longest_read(self) -> int:
        """Besides the credits for opening and closing the file."""
        return min(self._session.longest_reply, max(1, self._credits - 2) * CREDIT_BYTES)

    def ask(self, *compound: Request, tree_id: int | None = None) -> list[Reply]:
        return self.wait_for(self.send(compound, tree_id))

    def send(self, compound: Compound, tree_id: int | None = None) -> list[int]:
        """Gives the ids to wait for."""
        self._gather_credits(compound)
        frame, ids = self._pack(compound, self.tree_id if tree_id is None else tree_id)
        self.send_frames([frame])
        return ids

    def exchange(self, compounds: Iterable[Compound]) -> Iterator[list[Reply]]:
        """The replies to each, in order. The connection is out of step unless all are taken."""
        flying: deque[tuple[list[int], int]] = deque()
        source, in_flight = iter(compounds), 0
        waiting = next(source, None)
        while waiting or flying:
            if waiting and not flying:
                self._gather_credits(waiting)
            # Topping up only once half is back makes for few and large writes.
            if in_flight <= MAX_BYTES_IN_FLIGHT // 2:
                frames = []
                while waiting and in_flight < MAX_BYTES_IN_FLIGHT and _cost(waiting) <= self._credits:
                    frame, ids = self._pack(waiting, self.tree_id)
                    frames.append(frame)
                    flying.append((ids, len(frame)))
                    in_flight += len(frame)
                    waiting = next(source, None)
                self.send_frames(frames)
            ids, size = flying.popleft()
            in_flight -= size
            yield self.wait_for(ids)

    def wait_for(self, ids: Sequence[int]) -> list[Reply]:
        replies = []
        for id in ids:
            while (reply := self._awaited[id]) is None:
                self._take(self.receive_frame())
            del self._awaited[id]
            replies.append(reply)
        return replies

    def is_answered(self, id: int, seconds: float) -> bool:
        """For a request that may take any time. It waits for one more frame at most."""
        assert self._sock
        if self._awaited[id] is None:
            with selectors.DefaultSelector() as selector:
                selector.register(self._sock, selectors.EVENT_READ)
                if self._buffer or selector.select(seconds):
                    self._take(self.receive_frame())
        return self._awaited[id] is not None

    def send_frames(self, frames: Sequence[bytes]) -> None:
        assert self._sock
        if frames:
            self._sock.settimeout(self._patience or PATIENCE)
            self._sock.sendall(b"".join(len(frame).to_bytes(4) + frame for frame in frames))

    def receive_frame(self) -> bytes:
        assert self._sock
        buffer, pace = self._buffer, None
        while len(buffer) < 4 or len(buffer) < (end := 4 + int.from_bytes(buffer[1:4])):
            if buffer and buffer[0]:
                raise ConnectionError(reasons.NOT_SMB)
            pace = pace or Pace(self._throttle, self._aborted, math.inf, self._patience)
            if not (data := pace.receive(self._sock)):
                raise EOFError
            buffer += data
        frame = bytes(buffer[4:end])
        del buffer[:end]
        return frame

    def abort_now(self) -> None:
        self.usable = False
        self._aborted.set()
        if self._sock:
            with suppress(OSError):
                self._sock.shutdown(socket.SHUT_RDWR)

    def leave(self) -> None:
        """A server ends the session with the connection."""
        self.close()

    def close(self) -> None:
        self.usable = False
        if self._sock:
            self._sock.close()

    def _gather_credits(self, compound: Compound) -> None:
        for _ in range(_TRIES_FOR_CREDITS):
            if _cost(compound) <= self._credits:
                return
            if self._credits:
                self.ask(messages.PING)
            else:
                self._take(self.receive_frame())
        raise ConnectionError(reasons.NO_CREDITS)

    def _pack(self, compound: Compound, tree_id: int) -> tuple[bytes, list[int]]:
        session, parts, ids = self._session, [], []
        signer = None if session.cipher else session.signer
        flags = _SIGNED if signer else 0
        for number, (command, body, credits) in enumerate(compound, 1):
            self._credits -= credits
            wanted = max(1, WANTED_CREDITS - self._credits - self._asked_for)
            self._asked_for += wanted
            id, self._next_id = self._next_id, self._next_id + credits
            self._awaited[id], self._ungranted[id] = None, wanted
            step = 0
            if number < len(compound):
                body += bytes(-len(body) % 8)
                step = HEADER_BYTES + len(body)
            charge = credits if session.charges_credits else 0
            message = _HEADER.pack(
                MAGIC, 64, charge, 0, command, wanted, flags, step, id, tree_id, session.id
            )
            parts.append(signer.signed(message + body) if signer else message + body)
            ids.append(id)
            flags |= _RELATED
        frame = b"".join(parts)
        return session.cipher.encrypt(frame) if session.cipher else frame, ids

    def _take(self, frame: bytes) -> None:
        session, at = self._session, 0
        if session.cipher:
            frame = session.cipher.decrypt(frame)
        while True:
            magic, status, granted, _, step, id = _REPLY_HEADER.unpack_from(frame, at)
            if magic != MAGIC or id not in self._awaited:
                raise ConnectionError(reasons.NOT_SMB)
            if status in _BREAKING:
                raise ConnectionError(messages.reason_of(status))
            self._credits += granted
            self._asked_for -= self._ungranted.pop(id, 0)
            if status != PENDING:  # Such an interim reply is not signed, and is followed by the real one.
                message = frame[at : at + step] if step else frame[at:]
                if session.signer and not session.cipher:
                    session.signer.check(message)
                self._awaited[id] = Reply(status, message)
                self.replies += 1
            if not step:
                return
            at += step


def _cost(compound: Compound) -> int:
    return sum(request.credits for request in compound)
