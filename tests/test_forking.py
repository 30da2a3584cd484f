"""A command that `forking.py` starts as a copy has to be like one that is started anew."""

import json
import os
import signal
import sys

import pytest

from tests.driving import run, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only on Linux are processes copied")

PROBE = """
import json, os, psutil, resource, signal, sys, time

process = psutil.Process()
facts = {
    "copy": sys.orig_argv[1] == "-P",
    "parent": os.getppid(),
    "command": [word for word in process.cmdline() if word],
    "arguments": sys.argv,
    "variables": dict(os.environ),
    "folder": os.getcwd(),
    "path": sys.path,
    "zone": time.tzname,
    "umask": os.umask(0o22),
    "limit": resource.getrlimit(resource.RLIMIT_NOFILE),
    "blocked": list(signal.pthread_sigmask(signal.SIG_BLOCK, ())),
    "streams": [(s.encoding, s.errors, s.line_buffering, s.seekable()) for s in (sys.stdout, sys.stderr)],
}
sys.stderr.write(json.dumps(facts))
"""


def test_a_copy_inherits_what_a_new_process_does(home, tmp_path, monkeypatch, request):
    def facts():
        return json.loads(run(home, "plugins", TZ="CST-8").stderr)

    write(home, {"plugins/probe.py": PROBE})
    monkeypatch.chdir(tmp_path)
    umask, blocked = os.umask(0o27), signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    try:
        copied = facts()
        request.getfixturevalue("real_starts")
        real = facts()
    finally:
        os.umask(umask)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    assert (copied.pop("copy"), real.pop("copy")) == (True, False)
    assert copied == real
