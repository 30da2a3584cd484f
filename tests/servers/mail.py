"""An SMTP server on loopback."""

import email
import email.policy
import ssl
from contextlib import contextmanager

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.servers.ports import own_port


class _Inbox:
    def __init__(self):
        self.messages, self.logins = [], []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def mail_server(*, password=None, certificate=None, implicit=False):
    """It has no mailbox "nobody". With a `certificate` it offers STARTTLS, or with `implicit` only TLS."""
    inbox, options = _Inbox(), {}

    def check(server, session, envelope, mechanism, login):
        inbox.logins.append(login.login.decode())
        return AuthResult(success=login.password.decode() == password, handled=False)

    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate.file)
        options["ssl_context" if implicit else "tls_context"] = context
    if password:
        options |= {"authenticator": check, "auth_require_tls": False}
    port = own_port("127.0.0.1")
    controller = Controller(
        inbox, "127.0.0.1", port, server_hostname="mail.test", ready_timeout=30, **options
    )
    controller.start()
    inbox.address = f"127.0.0.1:{port}"
    try:
        yield inbox
    finally:
        controller.stop()
