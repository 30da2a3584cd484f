"""Why a request got no answer, in words."""

import os
import socket
import ssl
import zlib

import aiohttp

from xunmi.model.tls import explain_handshake, may_be_old

NO_ANSWER = (aiohttp.ClientError, OSError, ValueError, zlib.error)


def explain(error: Exception, *, old_tls: bool = False) -> str:
    cause = error
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = error.certificate_error
    elif isinstance(error, aiohttp.ClientConnectorError):
        cause = error.os_error
    if isinstance(cause, TimeoutError):
        return "the server did not answer in time"
    if isinstance(cause, socket.gaierror | UnicodeError):
        return "the host name is unknown"
    if isinstance(cause, ssl.SSLCertVerificationError) and not may_be_old(cause):
        return f"its certificate is not trusted ({cause.verify_message})"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return "the proxy cannot be reached"
    # While connecting, only a handshake can be cut off.
    if isinstance(error, aiohttp.ClientConnectorError) and isinstance(
        cause, ssl.SSLError | ConnectionResetError
    ):
        return explain_handshake(cause, old=old_tls)
    if isinstance(cause, OSError) and cause.strerror:
        return (os.strerror(cause.errno) if cause.errno else cause.strerror).lower()
    if isinstance(error, aiohttp.ClientPayloadError | zlib.error):
        return "its body is cut short, or cannot be unpacked"
    return "the server broke off or sent something that is not HTTP"
