"""Passwords are stored encrypted, with a key in a file that only the owner can read.

Of tokens and sessions, which need only be recognised, a hash is stored.
"""

import hashlib
import secrets
from pathlib import Path

from xunmi.catalog.database import Database, Store
from xunmi.errors import HomeError
from xunmi.messages import msg, translatable
from xunmi.settings import write_privately

KEY_FILE = "secret.key"


def new_token() -> str:
    return "xm" + secrets.token_urlsafe(32)


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class SecretStore:
    """`cryptography` is slow to load, and most sources have no secrets: it is imported when needed."""

    def __init__(self, home: Path, key: bytes | None = None) -> None:
        """A `key` that is given stands in for the home's."""
        self._file = home / KEY_FILE
        self._given = key

    def key(self) -> bytes | None:
        try:
            return self._given or self._file.read_bytes()
        except OSError:
            return None

    def seal(self, secret: str) -> str:
        """Call inside a transaction, which keeps two processes from making two keys."""
        from cryptography.fernet import Fernet

        if not self._file.exists():
            write_privately(self._file, Fernet.generate_key())
        try:
            fernet = Fernet(self._file.read_bytes())
        except (OSError, ValueError):
            problem = translatable(
                "{file} holds no key. Bring it back from a backup, or delete it to get a new one."
            )
            raise HomeError(msg(problem, file=self._file)) from None
        return fernet.encrypt(secret.encode()).decode()

    def unseal(self, sealed: str) -> str | None:
        """None when the key is lost or is another one."""
        from cryptography.fernet import Fernet, InvalidToken

        try:
            return Fernet(self.key() or b"").decrypt(sealed).decode()
        except (ValueError, InvalidToken):
            return None


class StoreWithSecrets(Store):
    def __init__(self, database: Database, secret_store: SecretStore) -> None:
        super().__init__(database)
        self._secret_store = secret_store
