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


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(max(0, _MIN_NICENESS - os.nice(0)))
    gc.set_threshold(50_000)
    # Whatever a parser prints must not end up among the answers.
    calls, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.path[:], memory = pickle.load(calls)
    # These can be imported only now that the path is set.
    from xunmi.model.reasons import OUT_OF_MEMORY
    from xunmi.workers.limits import end_after, limit_memory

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
