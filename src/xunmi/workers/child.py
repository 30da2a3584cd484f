"""The program of a worker process: read a pickled call, answer with a pickled result, until input ends."""

import gc
import math
import os
import pickle
import signal
import sys

# The parent ends a call that is overdue. If it has not done so this much later, it is gone.
_SECONDS_OF_GRACE = 5
# Searches come first.
_MIN_NICENESS = 5

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _EXTENDED_LIMITS, _LIMIT_PROCESS_MEMORY = 9, 0x100

    class _JobLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with its inner structures laid flat."""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("processes", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
            ("counters", ctypes.c_uint64 * 6),
            ("process_memory", ctypes.c_size_t),
            ("job_memory_and_peaks", ctypes.c_size_t * 3),
        )

    def limit_memory(size: int) -> None:
        """Where the system refuses, the worker runs without the limit."""
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = wintypes.HANDLE
        job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        limits = _JobLimits(flags=_LIMIT_PROCESS_MEMORY, process_memory=size)
        if kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)):
            kernel.AssignProcessToJobObject(job, wintypes.HANDLE(kernel.GetCurrentProcess()))

    def end_after(seconds: int) -> None:
        """Windows has no timer that ends a process which is stuck in native code."""

else:
    import contextlib
    import resource

    def limit_memory(size: int) -> None:
        """Limits what is allocated, not the address space, of which libraries reserve far more."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A crashed parser leaves no dump of a document.
        with contextlib.suppress(ValueError, OSError):  # The limit is lower already, or this is macOS.
            resource.setrlimit(resource.RLIMIT_DATA, (size, resource.getrlimit(resource.RLIMIT_DATA)[1]))

    def end_after(seconds: int) -> None:
        """The system ends this process then, whatever it is doing. 0 takes that back."""
        signal.alarm(seconds)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(max(0, _MIN_NICENESS - os.nice(0)))
    gc.set_threshold(50_000)
    # Whatever a parser prints must not end up among the answers.
    calls, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.path[:], memory = pickle.load(calls)
    # This can be imported only now that the path is set.
    from xunmi.model.reasons import OUT_OF_MEMORY

    limit_memory(memory)
    while True:
        function, items, seconds = pickle.load(calls)
        end_after(math.ceil(seconds) + _SECONDS_OF_GRACE)
        try:
            answer = pickle.dumps(list(function(items)), pickle.HIGHEST_PROTOCOL)
        except MemoryError:
            answer = pickle.dumps(OUT_OF_MEMORY)
        except Exception as error:
            answer = pickle.dumps(f"{type(error).__name__}: {error}"[:200])
        end_after(0)
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    try:
        main()
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        os._exit(0)  # The parent has gone.
