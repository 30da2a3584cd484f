"""The certificate that both listeners present."""

import ssl
from pathlib import Path

from xunmi.errors import UsageError
from xunmi.settings import Settings, tls_files


def server_context(home: Path, settings: Settings) -> ssl.SSLContext | None:
    """None where the settings name no certificate."""
    certificate, key = tls_files(home, settings)
    if not certificate:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # With a password given, a locked key fails instead of waiting for somebody to type one.
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise UsageError(
            f"Cannot use {certificate} for TLS: {error.strerror}. "
            "tls_certificate and tls_key name PEM files that belong together, the key without a password."
        ) from None
    return context
