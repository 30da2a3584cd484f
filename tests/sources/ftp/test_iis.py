"""Names on a server that converts them as IIS does, by default with a code page of GBK."""

import os
from urllib.parse import quote

import pytest

from tests.servers.ftp import ftp_server
from tests.sources.ftp.walking import WAYS, connect, download_all, write
from xunmi.errors import SourceError

pytestmark = pytest.mark.usefixtures("no_pauses")

UNMAPPABLE = "451 No mapping for the Unicode character exists in the target multi-byte code page."


def iis(root, *, allow_utf8):
    """A session speaks the code page until `OPTS UTF8 ON`, and refuses bytes that are not valid just then."""

    def intercept(handler, verb, argument):
        encoding = getattr(handler, "names", "gbk")
        if verb == "FEAT":
            handler.respond(
                "211-Extended features supported:\r\n" + " UTF8\r\n" * allow_utf8 + " SIZE\r\n211 END"
            )
        elif verb == "OPTS":
            handler.names = "utf-8" if allow_utf8 and argument.upper() == "UTF8 ON" else "gbk"
            handler.respond(
                "200 OPTS UTF8 command successful." if allow_utf8 else "501 Option not supported."
            )
        elif verb == "LIST":
            lines = (
                f"03-05-20  09:30AM {'<DIR>' if each.is_dir() else each.stat().st_size:>20} {each.name}\r\n"
                for each in os.scandir(handler.fs.ftp2fs(handler.fs.cwd))
            )
            handler.push_dtp_data("".join(lines).encode(encoding, "replace"), cmd="LIST")
        elif not argument.isascii():
            try:
                name = os.fsencode(argument).decode(encoding)
            except UnicodeError:
                handler.respond(UNMAPPABLE)
            else:
                super(type(handler), handler).pre_process_command(f"{verb} {name}", verb, name)
        else:
            return False
        return True

    return ftp_server(root, without=WAYS["LIST"], intercept=intercept, banner="Microsoft FTP Service")


@pytest.mark.parametrize(
    ("allow_utf8", "encoding", "typed_in", "spoken"),
    [
        (True, None, "utf-8", "utf-8"),
        (True, "gbk", "utf-8", "gbk"),
        (False, None, "utf-8", "gbk"),
        (False, "gbk", "utf-8", "gbk"),
        (True, None, "gbk", "utf-8"),
    ],
)
def test_a_chinese_start_folder(root, allow_utf8, encoding, typed_in, spoken):
    file = "/教务处/课件/通知书.txt"
    write(root, {file.encode(): b"text"})
    with (
        iis(root, allow_utf8=allow_utf8) as server,
        connect(server.url + quote("教务处/课件/", encoding=typed_in), encoding=encoding) as tree,
    ):
        assert download_all(tree) == {file.encode(spoken): b"text"}


def test_a_start_folder_that_is_not_there_is_named(root):
    with (
        iis(root, allow_utf8=False) as server,
        connect(server.url + quote("教务处/")) as tree,
        pytest.raises(SourceError, match="教务处 cannot be opened"),
    ):
        tree.open()
