"""A prelude for `tests/forking.py`: the command gets SIGKILL just before its n-th write to the home."""

import os
import signal
import sys
from itertools import count

from xunmi.catalog.postgresql import Postgresql
from xunmi.catalog.sqlite import Sqlite

WRITE = "DYING_WRITE"
"""The variable that gives n."""
_writes = count(1)


def _note_write():
    if next(_writes) == int(os.environ[WRITE]):
        os.kill(os.getpid(), signal.SIGKILL)


def _noting(change):
    def noted(*arguments):
        _note_write()
        return change(*arguments)

    return noted


def _note_files(event, arguments):
    is_write = event in ("os.rename", "os.remove", "os.mkdir") or (
        event == "open" and arguments[2] & os.O_CREAT
    )
    if is_write and str(arguments[0]).startswith(os.environ["XUNMI_HOME"]):
        _note_write()


if __name__ == "__main__":
    Sqlite.change, Postgresql.change = _noting(Sqlite.change), _noting(Postgresql.change)
    sys.addaudithook(_note_files)
