"""Logs in to an SSH server, once it has shown the pinned host key.

Nothing is taken from the account that Xunmi runs as: no ssh configuration, agent, keys or known hosts.
"""

import struct
from collections.abc import Sequence
from typing import Any

import asyncssh
from asyncssh import SSHKey

from xunmi.errors import WRONG_PASSWORD, LoginRefused, SourceError, UsageError
from xunmi.messages import Advice, msg, translatable
from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.model.source import Login, Source
from xunmi.model.urls import host_of, origin_of, port_of
from xunmi.sources.connections import Dialer, quote
from xunmi.sources.sftp.connection import Owners, SftpConnection
from xunmi.sources.tree import Throttle

PORT = 22

# In the order of preference, each kind of host key with the algorithms that use it.
_HOST_KEYS = {
    "ssh-ed25519": ["ssh-ed25519"],
    **{kind: [kind] for kind in ("ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521")},
    "ssh-rsa": ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"],
}

_KEY_CHANGED = translatable("{address} showed a host key other than the pinned one, so no login was sent.")
_WRONG_KEY = translatable('{address} refused the key for "{user}".')
_NO_PASSWORDS = translatable('{address} takes no password for "{user}". It may want a key.')


def private_key(text: str, passphrase: str | None) -> SSHKey:
    try:
        return asyncssh.import_private_key(text, passphrase or None)
    except (asyncssh.KeyImportError, asyncssh.KeyEncryptionError, ValueError) as error:
        if "passphrase" in str(error).lower() or "decrypt" in str(error).lower():
            problem = msg("The key needs its passphrase, which is given as the password.")
            raise UsageError(problem, Advice("give_password")) from None
        raise UsageError(msg("The key is no private key in the format of OpenSSH or PEM.")) from None


class _Client(asyncssh.SSHClient):
    """Answers the library's questions during one login. The host key comes first, the password only once."""

    def __init__(self, pin: str | None, password: str | None) -> None:
        self._pin = pin
        self._password = password
        self.shown: SSHKey | None = None
        self.has_sent_password = False

    def validate_host_public_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        self.shown = key
        self._pin = self._pin or key.get_fingerprint()
        return key.get_fingerprint() == self._pin

    def password_auth_requested(self) -> str | None:
        password, self._password = self._password, None
        self.has_sent_password |= password is not None
        return password

    def kbdint_auth_requested(self) -> str | None:
        return None if self._password is None else ""

    def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str] | None:
        """One hidden question is taken for the password's, in whatever language it is."""
        if not prompts:
            return []
        password = self.password_auth_requested() if [echo for _, echo in prompts] == [False] else None
        return None if password is None else [password]


class SftpDialer(Dialer[SftpConnection]):
    broken = (OSError, EOFError, asyncssh.Error, struct.error)

    def __init__(self, source: Source, login: Login) -> None:
        address = source.address
        super().__init__(origin_of(address), host_of(address), port_of(address) or PORT, login)
        self.pin = source.options.pin
        self._name = source.name
        self._login = login
        self._keys = [private_key(login.key, login.password)] if login.key else None
        self._throttle = Throttle(source.options.bandwidth)
        self._owners = Owners()
        self._kinds = list(_HOST_KEYS)

    def new_connection(self) -> SftpConnection:
        return SftpConnection(self._throttle, self.patience, self._owners)

    def explain(self, error: Exception) -> Reason:
        if isinstance(error, asyncssh.ConnectionLost):
            return reasons.CONNECTION_CLOSED
        if isinstance(error, asyncssh.Error):
            return reasons.CONNECTION_FAILED(cause=quote(error.reason.encode(errors="replace")))
        return super().explain(error)

    def dial(self, connection: SftpConnection) -> bool:
        with self.one_password_at_a_time():
            self._log_in(connection)
        try:
            connection.start_sftp()
        except (asyncssh.ChannelOpenError, asyncssh.SFTPError):
            raise SourceError(
                msg("{address} takes the login, but offers no SFTP.", address=self.server)
            ) from None
        return True

    def _log_in(self, connection: SftpConnection) -> None:
        """A server has a key of each kind, and any of them may be the pinned one."""
        kinds, first = list(self._kinds), None
        while kinds:
            client = _Client(self.pin, None if self._keys else self._login.password)
            try:
                connection.log_in(self.endpoint, **self._options(client, kinds))
            except asyncssh.HostKeyNotVerifiable:
                if not client.shown:
                    raise
                first = first or client.shown
                kinds.remove(client.shown.get_algorithm())
                continue
            except self.broken as error:
                if first and isinstance(error, asyncssh.KeyExchangeFailed):
                    break
                # A server may hang up on a wrong password.
                hung_up = client.has_sent_password and isinstance(error, asyncssh.ProtocolError)
                if hung_up or isinstance(error, asyncssh.PermissionDenied):
                    raise self._login_refused(client) from None
                raise
            finally:
                self.pin = self.pin or (client.shown.get_fingerprint() if client.shown else None)
            self._kinds = kinds
            return
        assert first
        advice = Advice("accept_host_key", {"name": self._name, "pin": first.get_fingerprint()})
        raise SourceError(msg(_KEY_CHANGED, address=self.server), advice)

    def _options(self, client: _Client, kinds: Sequence[str]) -> dict[str, Any]:
        return {
            "client_factory": lambda: client,
            "username": self._login.user,
            "client_keys": self._keys,
            "preferred_auth": ["publickey"] if self._keys else ["password", "keyboard-interactive"],
            "server_host_key_algs": [algorithm for kind in kinds for algorithm in _HOST_KEYS[kind]],
            "known_hosts": ([], [], []),
            # The library's first choice, ChaCha20, takes it several times as long.
            "encryption_algs": "^aes128-gcm@openssh.com,aes256-gcm@openssh.com",
            **dict.fromkeys(("config", "agent_path", "gss_host", "x509_trusted_certs", "compression_algs")),
        }

    def _login_refused(self, client: _Client) -> LoginRefused:
        template = _WRONG_KEY if self._keys else WRONG_PASSWORD if client.has_sent_password else _NO_PASSWORDS
        advice = self.login_advice() if client.has_sent_password else Advice("give_key", {"name": self._name})
        return LoginRefused(msg(template, address=self.server, user=self._login.user), advice)
