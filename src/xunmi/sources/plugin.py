"""The built-in protocols as a plugin, and opening a source by the plugin that its address names.

A protocol's library loads when it is first used.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xunmi.errors import SourceError, XunmiError, require
from xunmi.hooks import SourceProtocol, hookimpl
from xunmi.messages import Advice, msg
from xunmi.model.content import Record
from xunmi.model.source import Kind, Login, Source
from xunmi.plugins import Plugins
from xunmi.sources.tree import Tree

if TYPE_CHECKING:
    from xunmi.sources.smb.watch import ShareWatcher

LIBRARIES = {Kind.SMB: ("smbprotocol", "smb"), Kind.SFTP: ("asyncssh", "sftp")}
"""The package that a kind needs, and the extra that brings it."""
DATABASES = ("sqlite", "postgresql", "mysql", "mariadb", "mssql", "oracle", "sql")


def _folder(source: Source, login: Login | None, home: Path) -> Tree:
    from xunmi.sources.folder import FolderTree

    return FolderTree(source.folder, home, source.options.bandwidth, source.root)


def _ftp(source: Source, login: Login | None, home: Path) -> Tree:
    from xunmi.sources.ftp import FtpTree

    return FtpTree(source.address, login, source.options)


def _smb(source: Source, login: Login | None, home: Path) -> Tree:
    require(*LIBRARIES[Kind.SMB], SourceError)
    from xunmi.sources.remote import RemoteTree
    from xunmi.sources.smb.dialer import SmbDialer

    return RemoteTree(source, SmbDialer(source, login))


def watch_share(source: Source, login: Login | None) -> "ShareWatcher":
    require(*LIBRARIES[Kind.SMB], SourceError)
    from xunmi.sources.smb.watch import ShareWatcher

    return ShareWatcher(source, login)


def _sftp(source: Source, login: Login | None, home: Path) -> Tree:
    require(*LIBRARIES[Kind.SFTP], SourceError)
    from xunmi.sources.sftp import SftpTree

    assert login
    return SftpTree(source, login)


def _database(source: Source, login: Login | None, home: Path) -> Iterator[Record]:
    from xunmi.sources.sql import read_rows

    return read_rows(source, login, home)


@hookimpl
def xunmi_protocols() -> list[SourceProtocol]:
    return [
        SourceProtocol(("http", "https"), Kind.WEB),
        SourceProtocol(("ftp", "ftps"), Kind.FTP, _ftp),
        SourceProtocol(("smb",), Kind.SMB, _smb),
        SourceProtocol(("sftp",), Kind.SFTP, _sftp),
        SourceProtocol(("file",), Kind.FOLDER, _folder),
        SourceProtocol(DATABASES, Kind.RECORDS, _database),
    ]


def protocol_for(plugins: Plugins, address: str) -> tuple[str, SourceProtocol] | None:
    """With the name of its plugin. In `mysql+pymysql://`, the part before the plus decides."""
    scheme = address.partition("://")[0].partition("+")[0].lower() if "://" in address else "file"
    offers = plugins.collect("xunmi_protocols", SourceProtocol)
    return next(((name, protocol) for name, protocol in offers if scheme in protocol.schemes), None)


def open_source(plugins: Plugins, source: Source, login: Login | None, home: Path) -> Any:
    """A `Tree`, or records, as the source's kind says."""
    found = protocol_for(plugins, source.address)
    if not found or not found[1].open:
        problem = msg("No plugin reads {address} any more.", address=source.address)
        raise SourceError(problem, Advice("see_plugins"))
    try:
        return found[1].open(source, login, home)
    except XunmiError:
        raise
    except Exception as error:
        raise plugin_failure(plugins, source, error) from None


def plugin_failure(plugins: Plugins, source: Source, error: Exception) -> Exception:
    """What to raise for an error in a source's code: a plugin's is the source's problem, ours a bug."""
    name = (protocol_for(plugins, source.address) or [""])[0]
    if name.startswith("xunmi."):
        return error
    plugins.note_failure(name, f"reading {source.name}", error)
    return SourceError(
        msg('The plugin "{name}" failed: {kind}: {cause}', name=name, kind=type(error).__name__, cause=error)
    )
