import pickle
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from tests.workers.jobs import act_all
from xunmi.workers import Failure, child
from xunmi.workers.local import LocalWorkers

pytestmark = pytest.mark.usefixtures("real_starts")


@pytest.mark.parametrize(
    ("order", "reason"), [("crash", "it crashed the worker"), ("raise", "ValueError: as ordered")]
)
def test_a_bad_item_costs_only_itself(order, reason):
    with closing(LocalWorkers(1)) as workers:
        assert workers.submit(act_all, ["a", order, "b"]).result() == ["a", Failure(reason), "b"]
        assert workers.submit(act_all, ["c"]).result() == ["c"]


def test_an_item_that_had_all_its_time_is_not_tried_again():
    class Order:
        """Counts its tries as it is sent, since a worker may run out of time before it has started."""

        tries = 0

        def __reduce__(self):
            self.tries += 1
            return str, ("hang",)

    with closing(LocalWorkers(1, seconds=1)) as workers:
        assert workers.submit(act_all, [order := Order()]).result() == [Failure("it took more than 1 s")]
    assert order.tries == 1


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not enforce limits on memory")
def test_memory_is_limited():
    with closing(LocalWorkers(1, memory=512 << 20)) as workers:
        assert workers.submit(act_all, ["devour", "a"]).result() == [Failure("it needs too much memory"), "a"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no alarm signal")
def test_a_hanging_worker_ends_without_its_parent():
    calls = pickle.dumps((sys.path, 1 << 30)) + pickle.dumps((act_all, ["hang"], 0))
    ended = subprocess.run([sys.executable, "-P", child.__file__], input=calls, timeout=60)
    assert ended.returncode == -signal.SIGALRM
