"""How Xunmi speaks TLS as a client, and why a handshake failed."""

import re
import ssl
from pathlib import Path

from xunmi.model import reasons
from xunmi.model.reasons import Reason

# Python names this option only from 3.12 on.
_OP_LEGACY_SERVER_CONNECT = 0x4
# Python's own choice. Some builds, such as Debian's, leave it to OpenSSL, which also takes weaker ciphers.
_CIPHERS = "@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:!aNULL:!eNULL:!aDSS:!SHA1:!AESCCM"
# A cipher without authentication would skip the check of the certificate.
_OLD_CIPHERS = "ALL:!aNULL:!eNULL:@SECLEVEL=0"
# OpenSSL's codes for a certificate with a small key, an authority with one, and a weak digest.
_WEAK_CERTIFICATE = (66, 67, 68)
# What OpenSSL says when the answer is not TLS at all.
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG")


def client_context(
    *, authority_file: Path | None = None, authority: str = "", old: bool = False, verify: bool = True
) -> ssl.SSLContext:
    """Verifies certificates against `authority_file` or the PEM in `authority`, or else as the system does.

    With `old`, it also accepts TLS 1.0 and 1.1, weak ciphers and keys, and no secure renegotiation.
    Without `verify`, the caller must check the certificate itself.
    """
    if verify:
        context = ssl.create_default_context(cafile=authority_file, cadata=authority or None)
    else:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    # From 3.13 on, Python asks for extensions that home-made authorities lack and browsers do not miss.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if old:
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers(_OLD_CIPHERS)
        context.options |= _OP_LEGACY_SERVER_CONNECT
    else:
        context.minimum_version = max(context.minimum_version, ssl.TLSVersion.TLSv1_2)
        context.set_ciphers(_CIPHERS)
    return context


def certificates_in(text: str) -> str | None:
    """Only the certificates of a PEM file, which may hold a key too. None unless they can be loaded."""
    pattern = r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----"
    pem = "\n".join(re.findall(pattern, text, re.ASCII))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError):
        return None
    return pem


def may_be_old(error: OSError) -> bool:
    """Whether a handshake that failed so might succeed with `old`. Windows servers refuse by hanging up."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return error.verify_code in _WEAK_CERTIFICATE
    if isinstance(error, ssl.SSLError):
        return getattr(error, "reason", None) not in _NOT_TLS
    return isinstance(error, ConnectionError)


def explain_handshake(error: OSError, *, old: bool) -> Reason:
    """The failure as a clause. `old` is whether the source has --old-tls already."""
    reason = getattr(error, "reason", None) or ""
    if isinstance(error, ssl.SSLCertVerificationError):
        why = error.verify_message
    elif reason in _NOT_TLS:
        why = reasons.NOT_TLS
    elif reason and "EOF" not in reason:
        why = reason.lower().replace("_", " ")
    else:
        why = reasons.HUNG_UP
    return (reasons.OLD_TLS if may_be_old(error) and not old else reasons.NO_TLS)(cause=why)
