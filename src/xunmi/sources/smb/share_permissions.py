"""A share's own permissions: NetrShareGetInfo at level 502 ([MS-SRVS] 3.1.4.10), over the pipe srvsvc.

Windows tells them to administrators and operators only.
"""

import struct
from uuid import UUID

from xunmi.model import reasons
from xunmi.model.descriptors import windows_acl
from xunmi.model.permissions import Acl, unknown_acl
from xunmi.model.posix_acls import OPEN_TO_ALL
from xunmi.sources.connections import Refused, explain
from xunmi.sources.smb import messages as m
from xunmi.sources.smb.channel import Channel

_SRVSVC = UUID("4b324fc8-1670-01d3-1278-5a47bf6ee188").bytes_le + struct.pack("<I", 3)
_NDR = UUID("8a885d04-1ceb-11c9-9fe8-08002b104860").bytes_le + struct.pack("<I", 2)
_PIPE_TRANSCEIVE = 0x11_C017
_REQUEST, _RESPONSE, _BIND, _BIND_ACK = 0, 2, 11, 12
_FIRST_FRAGMENT, _LAST_FRAGMENT, _LITTLE_ENDIAN = 1, 2, 0x10
_FRAGMENT_BYTES, _MAX_FRAGMENTS, _RESPONSE_HEADER_BYTES = 4280, 64, 24
_GET_INFO, _LEVEL, _GET_FILE_SECURITY, _OWNER = 16, 502, 39, 1
_PRESENT = struct.pack("<I", 1)
"""A pointer that is not null."""
_ERROR_ACCESS_DENIED, _SPECIAL_SHARE = 5, 0x8000_0000
_PDU = struct.Struct("<BBBBIH2xI")
_SHARE_INFO = struct.Struct("<8xIII12xII4xI")


def read_share_acl(channel: Channel, host: str, share: str, *, is_samba: bool) -> Acl:
    def ask(operation: int, arguments: bytes) -> bytes:
        arguments = _PRESENT + _string(f"\\\\{host}") + arguments
        return _call(
            channel, pipes, pipe, _REQUEST, struct.pack("<I2xH", len(arguments), operation) + arguments
        )

    try:
        pipes = m.tree_id_of(*channel.ask(m.tree_connect(host, "IPC$"), tree_id=0))
        pipe = m.handle_of(*channel.ask(m.create("srvsvc", m.READ_AND_WRITE, m.NO_FOLDER), tree_id=pipes))
        try:
            binding = struct.pack("<HH4xB3x2xBx", _FRAGMENT_BYTES, _FRAGMENT_BYTES, 1, 1) + _SRVSVC + _NDR
            _call(channel, pipes, pipe, _BIND, binding)
            question = _string(share) + struct.pack("<I", _LEVEL)
            acl = acl_in(ask(_GET_INFO, question))
            if acl is None and is_samba:
                # Samba 4.17 has not opened its table of shares until it has been asked about a file in one.
                ask(_GET_FILE_SECURITY, _PRESENT + _string(share) + _string(".") + struct.pack("<I", _OWNER))
                # Unlike Windows, it has a descriptor for every share, so a missing one is not an open one.
                return acl_in(ask(_GET_INFO, question)) or unknown_acl(reasons.BAD_DESCRIPTOR, of_share=True)
            return acl or OPEN_TO_ALL
        finally:
            channel.ask(m.close(pipe), tree_id=pipes)
    except Refused as error:
        return unknown_acl(explain(error), of_share=True)
    except struct.error:
        return unknown_acl(reasons.BAD_DESCRIPTOR, of_share=True)


def acl_in(result: bytes) -> Acl | None:
    """None where there is no descriptor. Raises `Refused` or `struct.error`."""
    if error := struct.unpack("<I", result[-4:])[0]:
        denied = error == _ERROR_ACCESS_DENIED
        raise Refused(reasons.NO_PERMISSION if denied else reasons.FTP_REPLY(reply=error))
    name, kind, remark, path, password, descriptor = _SHARE_INFO.unpack_from(result)
    if not descriptor:
        if kind & _SPECIAL_SHARE:  # Such as C$, which is for the server's administrators.
            raise Refused(reasons.NO_PERMISSION)
        return None
    at = _SHARE_INFO.size
    for _ in filter(None, (name, remark, path, password)):
        length = 2 * struct.unpack_from("<8xI", result, at)[0]
        at += 12 + length + -length % 4
    (length,) = struct.unpack_from("<I", result, at)
    return windows_acl(result[at + 4 : at + 4 + length], "share")


def _string(text: str) -> bytes:
    data = m.to_wire(text + "\0")
    return struct.pack("<III", len(data) // 2, 0, len(data) // 2) + data + bytes(-len(data) % 4)


def _call(channel: Channel, pipes: int, pipe: bytes, kind: int, body: bytes) -> bytes:
    """The results, out of all the fragments of the response."""
    flags = _FIRST_FRAGMENT | _LAST_FRAGMENT
    pdu = _PDU.pack(5, 0, kind, flags, _LITTLE_ENDIAN, _PDU.size + len(body), 1) + body
    [reply] = channel.ask(m.control(_PIPE_TRANSCEIVE, pipe, pdu, _FRAGMENT_BYTES), tree_id=pipes)
    fragment, results = reply.checked().control_output(), b""
    for _ in range(_MAX_FRAGMENTS):
        _, _, answer, flags, _, length, _ = _PDU.unpack_from(fragment)
        if answer not in (_RESPONSE, _BIND_ACK):
            raise Refused(reasons.NO_PERMISSION)
        results += fragment[_RESPONSE_HEADER_BYTES:length]
        if flags & _LAST_FRAGMENT:
            return results
        [reply] = channel.ask(m.read(0, _FRAGMENT_BYTES, pipe), tree_id=pipes)
        fragment = reply.checked().data()
    raise struct.error
