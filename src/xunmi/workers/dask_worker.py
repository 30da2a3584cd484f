"""What runs in a Dask worker: a stand-in for the home, and the same killable processes as on one machine."""

import io
import pickle
import tempfile
import threading
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from distributed import get_worker
from msgspec import Struct

from xunmi.errors import HomeError
from xunmi.messages import msg
from xunmi.plugins import Plugins, plugins_of
from xunmi.workers.local import SECONDS_FOR_AN_ITEM, LocalWorkers

_preparing = threading.Lock()


class WorkerContext(Struct, frozen=True):
    """What a worker needs of a home: its plugins, each file with its bytes."""

    version: str
    files: tuple[tuple[str, bytes], ...]

    @classmethod
    def of(cls, home: Path) -> Self:
        files = [
            file for file in sorted(home.glob("plugins/**/*")) if file.is_file() and file.suffix != ".pyc"
        ]
        return cls(
            version("xunmi"),
            tuple((f.relative_to(home).as_posix(), f.read_bytes()) for f in files),
        )

    def __repr__(self) -> str:
        return "WorkerContext()"


def deliver(worker_context: WorkerContext) -> WorkerContext:
    """As a task's result, the context is sent to each worker once, and made again when its holder dies."""
    return worker_context


def plugins_from(worker_context: WorkerContext) -> Plugins:
    with _preparing:
        return _unpacked(worker_context)


@cache
def _unpacked(worker_context: WorkerContext) -> Plugins:
    worker = get_worker()
    if (here := version("xunmi")) != worker_context.version:
        raise HomeError(
            msg(
                "The worker {address} has Xunmi {found}. Give it {wanted}, as here.",
                address=worker.address,
                found=here,
                wanted=worker_context.version,
            )
        )
    home = Path(tempfile.mkdtemp(prefix="xunmi-", dir=worker.local_directory)).resolve()
    for name, data in worker_context.files:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(data)
    return plugins_of(home)


@cache
def _processes(seconds: float) -> LocalWorkers:
    return LocalWorkers(get_worker().state.nthreads, seconds)


def pack(function: object) -> bytes:
    """With the home's plugins left out, for `run_batch` to put the worker's in their place."""

    class Packer(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            return "plugins" if isinstance(value, Plugins) else None

    Packer(packed := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(function)
    return packed.getvalue()


def run_batch(
    worker_context: WorkerContext, function: bytes, items: bytes, seconds: float = SECONDS_FOR_AN_ITEM
) -> tuple[bytes, dict[str, str]]:
    """The pickled results, and the plugins that failed. Dask would look into every list that it is handed."""
    plugins = plugins_from(worker_context)

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: Any) -> Plugins:
            return plugins

    with _preparing:
        processes = _processes(seconds)
    results = processes.submit(Unpacker(io.BytesIO(function)).load(), pickle.loads(items)).result()
    return pickle.dumps(results, pickle.HIGHEST_PROTOCOL), plugins.take_problems()
