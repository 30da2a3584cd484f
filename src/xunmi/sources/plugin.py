"""The built-in protocols. Each one's library loads when it is first used."""

from collections.abc import Iterator
from pathlib import Path

from xunmi.hooks import SourceProtocol, hookimpl
from xunmi.model.content import Record
from xunmi.model.source import Kind, Login, Source
from xunmi.sources.tree import Tree

DATABASES = ("sqlite", "postgresql", "mysql", "mariadb", "mssql", "oracle", "sql")


def _folder(source: Source, login: Login | None, home: Path) -> Tree:
    from xunmi.sources.folder import FolderTree

    return FolderTree(source.folder, home, source.options.bandwidth, source.root.acl)


def _ftp(source: Source, login: Login | None, home: Path) -> Tree:
    from xunmi.sources.ftp import FtpTree

    return FtpTree(source.address, login, source.options)


def _database(source: Source, login: Login | None, home: Path) -> Iterator[Record]:
    from xunmi.sources.sql import read_rows

    return read_rows(source, login, home)


@hookimpl
def xunmi_protocols() -> list[SourceProtocol]:
    return [
        SourceProtocol(("http", "https"), Kind.WEB),
        SourceProtocol(("ftp", "ftps"), Kind.FTP, _ftp),
        SourceProtocol(("file",), Kind.FOLDER, _folder),
        SourceProtocol(DATABASES, Kind.RECORDS, _database),
    ]
