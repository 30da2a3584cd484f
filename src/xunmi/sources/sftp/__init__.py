"""A server's files over SFTP. `dialer` logs in, and `connection` lists and reads for `RemoteTree`."""

from xunmi.model.source import Login, Source
from xunmi.sources.remote import RemoteTree
from xunmi.sources.sftp.connection import SftpConnection
from xunmi.sources.sftp.dialer import SftpDialer


class SftpTree(RemoteTree[SftpConnection]):
    def __init__(self, source: Source, login: Login) -> None:
        self._dialer = SftpDialer(source, login)
        super().__init__(source, self._dialer)

    def host_key(self) -> str | None:
        return self._dialer.pin
