"""Signing and encrypting the messages of a session ([MS-SMB2] 3.1.4), with the keys from its login."""

import hmac
import itertools
import struct

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESCCM, AESGCM
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.cmac import CMAC

from xunmi.model import reasons

HMAC_SHA256, AES_CMAC, AES_GMAC = 0, 1, 2
AES_128_CCM, _GCM_CIPHERS = 1, (2, 4)
ENCRYPTED = b"\xfdSMB"
_TAG_BYTES = 16
_TRANSFORM = struct.Struct("<16sI2xHQ")
_SIGNATURE = slice(48, 64)


class Signer:
    def __init__(self, algorithm: int, key: bytes) -> None:
        self._algorithm = algorithm
        self._key = key
        self._gmac = AESGCM(key)

    def signed(self, message: bytes) -> bytes:
        return message[: _SIGNATURE.start] + self._signature(message) + message[_SIGNATURE.stop :]

    def check(self, message: bytes) -> None:
        blank = message[: _SIGNATURE.start] + bytes(_TAG_BYTES) + message[_SIGNATURE.stop :]
        if not hmac.compare_digest(self._signature(blank), message[_SIGNATURE]):
            raise ConnectionError(reasons.BAD_SIGNATURE)

    def _signature(self, message: bytes) -> bytes:
        if self._algorithm == AES_GMAC:
            # The nonce is the message's id, and the flag that marks a reply.
            return self._gmac.encrypt(message[24:32] + struct.pack("<I", message[16] & 1), b"", message)
        if self._algorithm == AES_CMAC:
            mac = CMAC(AES(self._key))
            mac.update(message)
            return mac.finalize()
        return hmac.digest(self._key, message, "sha256")[:_TAG_BYTES]


class Cipher:
    def __init__(self, algorithm: int, session_id: int, ours: bytes, theirs: bytes) -> None:
        kind, self._nonce_bytes = (AESGCM, 12) if algorithm in _GCM_CIPHERS else (AESCCM, 11)
        self._session_id = session_id
        self._ours, self._theirs = kind(ours), kind(theirs)
        self._nonces = itertools.count(1)  # The keys are this connection's alone.

    def encrypt(self, frame: bytes) -> bytes:
        header = _TRANSFORM.pack(next(self._nonces).to_bytes(16, "little"), len(frame), 1, self._session_id)
        sealed = self._ours.encrypt(header[: self._nonce_bytes], frame, header)
        return ENCRYPTED + sealed[-_TAG_BYTES:] + header + sealed[:-_TAG_BYTES]

    def decrypt(self, frame: bytes) -> bytes:
        tag_end = len(ENCRYPTED) + _TAG_BYTES
        header, sealed = frame[tag_end : tag_end + _TRANSFORM.size], frame[tag_end + _TRANSFORM.size :]
        try:
            if not frame.startswith(ENCRYPTED) or not sealed:
                raise InvalidTag
            return self._theirs.decrypt(header[: self._nonce_bytes], sealed + frame[4:tag_end], header)
        except InvalidTag:
            raise ConnectionError(reasons.BAD_SIGNATURE) from None
