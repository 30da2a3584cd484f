"""Starts Xunmi's processes as copies of one that has imported everything, which takes longer than most tests.

It takes the place of the one call by which `subprocess` and `multiprocessing` start a program. A command, a
worker or a serving process is still a child of whoever starts it, with its own arguments, environment,
folder, descriptors, limits, priority and signals. Every other program starts as usual. This needs Linux.

Run as a program, this file is the template, from which the copies are made.
"""

import _posixsubprocess
import atexit
import ctypes
import fcntl
import gc
import importlib
import io
import os
import pickle
import pkgutil
import resource
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

PRELUDE = "TESTS_PRELUDE"
"""This variable may name a script that each copy runs before its program."""
# These are loaded beforehand, though Xunmi imports them only inside functions.
_LIBRARIES = (
    *("cronsim", "cryptography.fernet", "filelock", "importlib.metadata", "opencc", "pathspec", "pi_heif"),
    *("multiprocessing.popen_forkserver", "multiprocessing.sharedctypes", "platformdirs", "rapidfuzz"),
    *("regex", "rich.progress", "rjieba", "tomlkit", "tomllib", "turbohtml.detect", "typer._adapters"),
    *("anyio._backends._asyncio", "multiprocessing.connection", "multiprocessing.resource_tracker"),
    "zoneinfo",
)
# Few processes need these, and every copy would take longer to make.
_LEFT_OUT = ("__main__", "cluster", "dask_worker", "remote_crawling", "mcp.server")
# The interpreter reads these as it starts, so a copy cannot have other values than its template.
_READ_AT_START = (b"PYTHON", b"LANG=", b"LC_", b"LD_")
# No new session, process group, group, groups, user, umask or function to call first.
_NOTHING_SPECIAL = (False, -1, None, None, None, -1, None)
_LIMITS = {number for name, number in vars(resource).items() if name.startswith("RLIMIT_")}
_SET_CHILD_SUBREAPER = 36
_READY = b"ready"
_MAX_REQUEST, _MAX_DESCRIPTORS = 1 << 17, 64

_fork_exec = _posixsubprocess.fork_exec
_libc = ctypes.CDLL(None)
_asking = threading.Lock()
# For the variables that each template has read at its start, a function that gives its socket.
_templates = {}


def _variables():
    return [b"=".join(pair) for pair in os.environb.items()]


def _read_at_start(variables):
    read = {variable for variable in variables if variable.startswith(_READ_AT_START)}
    return frozenset(read - {b"PYTHONSAFEPATH=xunmi"})  # The template runs with -P, which is the same.


def _program(command):
    """The interpreter's arguments, if they start one of Xunmi's processes."""
    interpreter, *words = command
    while words[:1] in (["-B"], ["-P"]):
        del words[0]
    if interpreter != sys.executable:
        return None
    match words:
        case ["-m", "xunmi", *_]:
            return words
        case ["-c", code, *_] if code.startswith("from multiprocessing."):
            return words
        case [file] if file.endswith("xunmi/workers/child.py"):
            return words
    return None


def _start(*arguments):
    """Has the parameters of `_posixsubprocess.fork_exec`, and returns the new process's id as that does."""
    command, _, _, kept, folder, variables, stdin, _, _, stdout, _, stderr, _, failures = arguments[:14]
    command = [os.fsdecode(word) for word in command]
    variables = _variables() if variables is None else variables
    template = _templates.get(_read_at_start(variables))
    if not (template and (program := _program(command)) and arguments[15:22] == _NOTHING_SPECIAL):
        return _fork_exec(*arguments)
    descriptors = {n: n if given == -1 else given for n, given in enumerate((stdin, stdout, stderr))}
    descriptors |= {number: number for number in kept if number != failures}
    request = SimpleNamespace(
        command=command,
        program=program,
        variables=variables,
        folder=os.path.abspath(folder or "."),
        descriptors=list(descriptors),
        limits={number: resource.getrlimit(number) for number in _LIMITS},
        niceness=os.nice(0),
        blocked=signal.pthread_sigmask(signal.SIG_BLOCK, ()),
        umask=int(Path("/proc/self/status").read_text().partition("Umask:")[2].split()[0], 8),
    )
    if len(message := pickle.dumps(request)) > _MAX_REQUEST:
        return _fork_exec(*arguments)
    with _asking:
        requests = template()
        # The copy's parent ends at once, and so this process adopts it.
        _libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            socket.send_fds(requests, [message], list(descriptors.values()))
            return int(requests.recv(16))
        except (ConnectionError, ValueError):  # A test has killed all of a command's children.
            return _fork_exec(*arguments)
        finally:
            _libc.prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def _start_by(function):
    subprocess._fork_exec = _posixsubprocess.fork_exec = function


def _start_template(stack, variables):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        compiled = stack.enter_context(tempfile.TemporaryDirectory())
        # The last argument makes room for the command lines of the copies.
        command = [sys.executable, "-P", __file__, compiled, " " * 1000]
        environment = variables | {"OPENBLAS_NUM_THREADS": "1"}
        stack.enter_context(
            subprocess.Popen(command, stdin=theirs, stdout=subprocess.DEVNULL, env=environment, cwd="/")
        )
    assert stack.enter_context(ours).recv(16) == _READY, "The template could not import Xunmi."
    return ours


@contextmanager
def copies():
    with ExitStack() as stack:
        _templates[_read_at_start(_variables())] = cache(partial(_start_template, stack, dict(os.environ)))
        stack.callback(_start_by, _fork_exec)
        _start_by(_start)
        yield


@contextmanager
def no_copies():
    _start_by(_fork_exec)
    try:
        yield
    finally:
        _start_by(_start)


def _modules(package):
    """OCR is left out, because its libraries are large, and few processes need them."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        if module.name != "xunmi.extract.ocr":
            yield module.name
            yield from _modules(module.name) if module.ispkg else ()


def _load(compiled):
    """`compiled` is a folder, in which the copies keep the pages' templates for each other."""
    for name in (*_modules("xunmi"), *_LIBRARIES):
        if not name.endswith(_LEFT_OUT):
            with suppress(ImportError):
                importlib.import_module(name)
    runpy.run_path(Path(__file__).with_name("patience.py"))["lengthen_limits"]()
    sys.modules["PIL.Image"].init()
    for language in sys.modules["xunmi.messages"].LANGUAGES:
        sys.modules["xunmi.messages"].translations(language)
        pages = sys.modules["jinja2"].FileSystemBytecodeCache(compiled, f"{language}-%s")
        sys.modules["xunmi.web.rendering"]._environment(language).bytecode_cache = pages
    assert len(os.listdir("/proc/self/task")) == 1, "An import has started a thread, which a copy would lack."
    gc.freeze()


def _make_copies(requests):
    """Ends when the other side of the socket is closed."""
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, _MAX_REQUEST, _MAX_DESCRIPTORS)
        if not message:
            os._exit(0)
        reading, writing = os.pipe()
        if not (parent := os.fork()):
            if copy := os.fork():
                os.write(writing, b"%d" % copy)
                os._exit(0)
            for number in (requests.detach(), reading, writing):
                os.close(number)
            _become(pickle.loads(message), descriptors)
        for number in (writing, *descriptors):
            os.close(number)
        os.waitpid(parent, 0)
        requests.send(os.read(reading, 16))
        os.close(reading)


def _become(request, descriptors):
    """Runs the program, and ends as the interpreter would, but without freeing each object."""
    code = 1
    try:
        _inherit(request, descriptors)
        if prelude := os.environ.get(PRELUDE):
            runpy.run_path(prelude, run_name="__main__")
        code = _run(request.program)
        threading._shutdown()
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            if not stream.closed:
                stream.flush()
    except BaseException:
        code = 120
        traceback.print_exc()
    finally:
        os._exit(code)


def _inherit(request, descriptors):
    aside = [fcntl.fcntl(number, fcntl.F_DUPFD, max(request.descriptors) + 1) for number in descriptors]
    for number in descriptors:
        os.close(number)
    for number, wanted in zip(aside, request.descriptors, strict=True):
        os.dup2(number, wanted)
        os.close(number)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        stream = _reopened(getattr(sys, name), number)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    os.environb.clear()
    os.environb.update(variable.split(b"=", 1) for variable in request.variables)
    time.tzset()
    os.chdir(request.folder)
    os.umask(request.umask)
    os.nice(request.niceness - os.nice(0))
    for number, limit in request.limits.items():
        resource.setrlimit(number, limit)
    signal.pthread_sigmask(signal.SIG_SETMASK, request.blocked)
    _show_command_line(request.command)


def _reopened(stream, number):
    """A stream remembers what kind of file it was opened on."""
    unbuffered = number > 0 and stream.write_through
    return io.TextIOWrapper(
        open(number, "wb" if number else "rb", 0 if unbuffered else -1, closefd=False),
        stream.encoding,
        stream.errors,
        newline="\n",
        line_buffering=not unbuffered and (number == 2 or os.isatty(number)),
        write_through=unbuffered,
    )


def _show_command_line(command):
    """Tests tell processes apart by what `ps` shows."""
    start, end = map(int, Path("/proc/self/stat").read_text().rpartition(")")[2].split()[45:47])
    line = os.fsencode("\0".join(command))[: end - start - 1]
    ctypes.memmove(start, line.ljust(end - start, b"\0"), end - start)


def _run(program):
    try:
        match program:
            case ["-m", module, *arguments]:
                _fork_own_template()
                sys.argv[:] = ["-m", *arguments]
                sys.path.insert(0, os.getcwd())
                runpy.run_module(module, run_name="__main__", alter_sys=True)
            case ["-c", code, *arguments]:
                sys.argv[:] = ["-c", *arguments]
                exec(code, {"__name__": "__main__"})
            case [file]:
                sys.argv[:] = program
                runpy.run_path(file, run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        sys.stderr.write(f"{stop.code}\n")
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _fork_own_template():
    """A command can adopt only its own descendants, and can be copied only before it has threads."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if not os.fork():
        try:
            ours.close()
            _let_go_of_streams()
            _show_command_line([sys.executable, __file__])
            _make_copies(theirs)
        finally:
            os._exit(1)
    theirs.close()
    _templates[_read_at_start(_variables())] = lambda: ours
    _start_by(_start)


def _let_go_of_streams(numbers=(0, 1, 2)):
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in numbers:
        os.dup2(nothing, number)
    os.close(nothing)


if __name__ == "__main__":
    _requests = socket.socket(fileno=os.dup(0))
    _let_go_of_streams([0])
    _load(sys.argv[1])
    _requests.send(_READY)
    _make_copies(_requests)
