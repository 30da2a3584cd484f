"""The `xunmi` command. Each command imports what it needs only when it runs, so that all start quickly."""

import errno
import gc
import io
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from xunmi.cli.output import language, localized, warn
from xunmi.cli.signals import stop_on_signals
from xunmi.errors import UsageError, XunmiError
from xunmi.messages import known, msg
from xunmi.openfiles import raise_open_file_limit


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # We never use it, and its threads slow numpy's start.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    raise_open_file_limit()
    stop_on_signals()
    from xunmi.cli.app import build_app

    try:
        run: Callable[..., object] = build_app()
        if language() != "en":
            from xunmi.cli.translated_help import run_translated

            run = partial(run_translated, run)
        # On Windows, typer would replace a query or a glob that has a * with the names of files.
        run(prog_name="xunmi", windows_expand_args=False)
    except XunmiError as error:
        _fail(error.at_terminal(), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        file = error.filename or msg("the output")
        _fail(
            msg("Cannot write {file}: {cause}. Make room there.", file=file, cause=known(error.strerror)), 1
        )
    finally:
        gc.freeze()  # Or the interpreter would spend 60 ms on looking for garbage as it exits.


def _fail(message: str, exit_code: int) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # What it holds cannot be written, now or at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    warn("xunmi: " + localized(message))
    sys.exit(exit_code)
