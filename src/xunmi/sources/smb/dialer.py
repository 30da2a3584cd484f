"""Makes logged-in connections to one share. smbprotocol negotiates, authenticates and derives the keys.

It does that over our own connection, so that every wait has a limit and can be broken off. NTLM is the only
mechanism offered: falling back to it from Kerberos would count a wrong password twice.
"""

import queue
import re
import struct
import uuid
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from smbprotocol import connection as library
from smbprotocol import session as library_session
from smbprotocol.exceptions import SMBException

from xunmi.errors import WRONG_PASSWORD, LoginRefused, SourceBusy, SourceError
from xunmi.messages import Message, msg, translatable
from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.model.source import Login, Source
from xunmi.model.urls import host_of, origin_of, port_of, readable
from xunmi.sources.connections import CROWDED_OUT, TURNED_AWAY, Dialer, Refused, cannot_open
from xunmi.sources.smb import messages as m
from xunmi.sources.smb.channel import MAGIC, Channel, Session
from xunmi.sources.smb.connection import SmbConnection
from xunmi.sources.smb.protection import AES_128_CCM, AES_CMAC, HMAC_SHA256, Cipher, Signer
from xunmi.sources.tree import Throttle

PORT = 445

_GUEST = Login("Guest", "")
_SMB_3, _SMB_3_1_1 = 0x300, 0x311
_SESSION_SETUP, _GUEST_OR_ANONYMOUS, _DISK_SHARE = 1, 0x3, 1
_VALIDATE_NEGOTIATE_INFO = 0x14_0204
# In NTLM, Samba calls itself Windows 6.1, build 0.
_SAMBAS_CHALLENGE = re.compile(rb"NTLMSSP\0\x02.{39}\x06\x01\0\0", re.DOTALL)
_CROWDED = (0xC000_00D0, 0xC000_00CE, 0xC000_009A)
# These say nothing about the password: no domain controller answers, or the server is at fault.
_NOT_CHECKED = (0xC000_005E, 0xC000_0192, 0xC000_018D, 0xC000_0233, 0xC000_00DC, 0xC000_00B5, 0xC000_00E5)

_EXPIRED = translatable('{address} says that the password of "{user}" has expired, or must be changed.')
_UNUSABLE = translatable('{address} says that the account "{user}" is disabled, or has expired.')
_RESTRICTED = translatable('{address} does not let "{user}" log in from here, or at this hour.')
_REFUSALS = {
    **dict.fromkeys((0xC000_006D, 0xC000_006A, 0xC000_0064), WRONG_PASSWORD),
    **dict.fromkeys((0xC000_0071, 0xC000_0224), _EXPIRED),
    **dict.fromkeys((0xC000_0072, 0xC000_0193), _UNUSABLE),
    **dict.fromkeys((0xC000_006E, 0xC000_006F, 0xC000_0070, 0xC000_015B), _RESTRICTED),
    0xC000_0234: translatable('{address} says that the account "{user}" is locked out.'),
    0xC000_0418: translatable('{address} does not take NTLM, by which Xunmi logs in, from "{user}".'),
}
_AS_GUEST = translatable(
    '{address} would let "{user}" in only as a guest, so the user name or the password is wrong.'
)
_ONLY_SMB_1 = translatable("{address} hung up on SMB 2. It may speak only SMB 1, which Xunmi does not.")
_NO_SHARE = translatable(
    '{address} has no share "{share}". For a DFS namespace, give the server and the share that it leads to.'
)


class _Relay:
    """The library's transport. Each reply is read by the thread that sends, and shown to `inspect` first."""

    connected = True

    def __init__(self, channel: Channel, inspect: Callable[[m.Reply], None]) -> None:
        self._channel = channel
        self._inspect = inspect
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def connect(self) -> None:
        """The channel is connected already."""

    def send(self, request: bytes) -> None:
        self._channel.send_frames([request])
        status = m.PENDING
        while status == m.PENDING:
            frame = self._channel.receive_frame()
            if not frame.startswith(MAGIC) or frame[24:32] != request[24:32]:
                raise EOFError
            (status,) = struct.unpack_from("<I", frame, 8)
            self._inspect(m.Reply(status, frame))
            self._replies.put(frame)

    def recv(self, timeout: float) -> bytes:
        return self._replies.get()

    def close(self) -> None:
        """Ends the library's thread, and leaves the channel open."""
        self._replies.put(b"")


class _Handshake(library.Connection):  # type: ignore[misc]
    def __init__(self, relay: _Relay, host: str, *, signed: bool) -> None:
        self._relay = relay
        super().__init__(uuid.uuid4(), host, require_signing=signed)

    @property
    def transport(self) -> _Relay:
        return self._relay

    @transport.setter
    def transport(self, _: object) -> None:
        """The library's own is never connected."""


class SmbDialer(Dialer[SmbConnection]):
    """Without a login, it logs in as a guest, who can neither sign nor encrypt."""

    broken = (OSError, EOFError, struct.error)

    def __init__(self, source: Source, login: Login | None) -> None:
        address = source.address
        super().__init__(origin_of(address), host_of(address), port_of(address) or PORT, login)
        self._share = readable(address.split("/")[3])
        self._login = login
        self._throttle = Throttle(source.options.bandwidth)
        self._has_negotiated = self._is_samba = False

    def new_connection(self) -> SmbConnection:
        return SmbConnection(self._throttle, self.patience, self.endpoint[0], self._share)

    def explain(self, error: Exception) -> Reason:
        return reasons.NOT_SMB if isinstance(error, struct.error) else super().explain(error)

    def dial(self, connection: SmbConnection) -> bool:
        self.check_not_refused()
        connection.reach(*self.endpoint)
        relay = _Relay(connection, self._inspect)
        handshake = _Handshake(relay, connection.host, signed=self._login is not None)
        try:
            self._negotiate(handshake)
            with self.one_password_at_a_time():
                connection.begin(self._log_in(handshake))
        except (SMBException, ValueError) as error:
            raise SourceError(self._turned_away(reasons.as_reason(error))) from None
        finally:
            relay.close()
        connection.is_samba = self._is_samba
        self._enter_share(connection)
        if self._login and _SMB_3 <= handshake.dialect < _SMB_3_1_1:
            _validate_negotiation(connection, handshake)
        return True

    def _negotiate(self, handshake: _Handshake) -> None:
        try:
            handshake.connect()
        except (EOFError, ConnectionResetError):
            if self._has_negotiated:
                raise
            raise SourceError(msg(_ONLY_SMB_1, address=self.server)) from None
        self._has_negotiated = True

    def _log_in(self, handshake: _Handshake) -> Session:
        login, encrypted = self._login or _GUEST, bool(self._login and handshake.supports_encryption)
        if not self._login and handshake.require_signing:
            raise self._login_refused(m.ACCESS_DENIED)
        session = library_session.Session(
            handshake, login.user, login.password, encrypted, auth_protocol="ntlm"
        )
        session.connect()
        signer, cipher, window = None, None, handshake.sequence_window
        if self._login:
            usual = AES_CMAC if handshake.dialect >= _SMB_3 else HMAC_SHA256
            chosen = handshake.signing_algorithm_id
            signer = Signer(usual if chosen is None else chosen, session.signing_key)
        if session.encrypt_data:
            keys = session.encryption_key, session.decryption_key
            cipher = Cipher(handshake.cipher_id or AES_128_CCM, session.session_id, *keys)
        large = bool(handshake.supports_multi_credit)
        longest = min(handshake.max_read_size, handshake.max_transact_size) if large else 0
        credits = window["high"] - window["low"]
        return Session(
            session.session_id, window["low"], credits, max(longest, m.CREDIT_BYTES), large, signer, cipher
        )

    def _inspect(self, reply: m.Reply) -> None:
        """Of the negotiation and of each step of the login."""
        command, status = reply.message[12], reply.status
        if status in _CROWDED:
            raise self._crowded(status)
        if status in (m.PENDING, m.MORE_PROCESSING):
            self._is_samba |= bool(_SAMBAS_CHALLENGE.search(reply.message))
            return
        if status and (command != _SESSION_SETUP or status in _NOT_CHECKED):
            raise SourceError(self._turned_away(m.reason_of(status)))
        if status:
            raise self._login_refused(status)
        flags = struct.unpack_from("<2xH", reply.message, m.HEADER_BYTES)[0]
        if command == _SESSION_SETUP and self._login and flags & _GUEST_OR_ANONYMOUS:
            raise self._login_refused(status)

    def _enter_share(self, connection: SmbConnection) -> None:
        [reply] = connection.ask(m.tree_connect(connection.host, self._share))
        if reply.status in _CROWDED:
            raise self._crowded(reply.status)
        if reply.status == m.BAD_NETWORK_NAME or (
            not reply.status and reply.message[66:67] != bytes([_DISK_SHARE])
        ):
            raise SourceError(msg(_NO_SHARE, address=self.server, share=self._share))
        if reply.status == m.ACCESS_DENIED and not self._login:
            raise self._login_refused(reply.status)
        try:
            connection.tree_id = m.tree_id_of(reply)
        except Refused as error:
            raise cannot_open(f"{self.server}/{self._share}", self.explain(error)) from None

    def _login_refused(self, status: int) -> LoginRefused:
        """A status of success is that of a login which the server has turned into a guest's."""
        if self._login is None:
            return self.anonymous_refused()
        if template := _REFUSALS.get(status) if status else _AS_GUEST:
            problem = msg(template, address=self.server, user=self._login.user)
        else:
            problem = self._turned_away(m.reason_of(status))
        # With another spelling of the user, the command would add a second source.
        return LoginRefused(problem, self.login_advice(quote(self._login.user.replace("\\", ";"), safe=";")))

    def _turned_away(self, cause: Reason) -> Message:
        return msg(TURNED_AWAY, address=self.server, cause=cause)

    def _crowded(self, status: int) -> SourceBusy:
        return SourceBusy(msg(CROWDED_OUT, address=self.server, cause=m.reason_of(status)))


def _validate_negotiation(channel: Channel, handshake: Any) -> None:
    """SMB 3.0 negotiates unsigned, and then both sides repeat what they said ([MS-SMB2] 3.2.5.5)."""
    dialects = handshake.negotiated_dialects
    ours = handshake.client_capabilities, handshake.client_guid.bytes, handshake.client_security_mode
    given = struct.pack(f"<I16sHH{len(dialects)}H", *ours, len(dialects), *dialects)
    [reply] = channel.ask(m.control(_VALIDATE_NEGOTIATE_INFO, m.JUST_OPENED, given, 24))
    theirs = (
        handshake.server_capabilities.get_value(),
        handshake.server_guid.bytes,
        handshake.server_security_mode,
    )
    # A signed refusal is as good as an answer.
    if not reply.status and reply.control_output() != struct.pack("<I16sHH", *theirs, handshake.dialect):
        raise ConnectionError(reasons.BAD_SIGNATURE)
