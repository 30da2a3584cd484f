"""What runs in a Dask worker: a stand-in for the home, and the same killable processes as on one machine."""

import io
import pickle
import tempfile
import threading
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from distributed import Worker, get_worker
from msgspec import Struct

from xunmi.errors import HomeError
from xunmi.messages import msg
from xunmi.plugins import Plugins, plugins_of
from xunmi.workers import SentFolder
from xunmi.workers.local import SECONDS_FOR_AN_ITEM, LocalWorkers

_PLUGINS = "plugins"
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


def pack(function: object) -> tuple[bytes, list[SentFolder]]:
    """With the home's plugins and folders left out, for `run_batch` to put the worker's in their place."""
    folders: list[SentFolder] = []

    class Packer(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            if isinstance(value, SentFolder):
                folders.append(value)
                return value.name
            return _PLUGINS if isinstance(value, Plugins) else None

    Packer(packed := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(function)
    return packed.getvalue(), folders


def _received(worker: Worker) -> Path:
    """Dask deletes it when the worker ends."""
    return Path(worker.local_directory, "xunmi-received").resolve()


# Dask hands the worker to an argument of this name.
def has_folder(name: str, dask_worker: Worker) -> bool:
    return (_received(dask_worker) / name).is_dir()


def store_piece(name: str, file: str, offset: int, piece: bytes, dask_worker: Worker) -> None:
    (folder := _received(dask_worker) / f"{name}.part").mkdir(parents=True, exist_ok=True)
    (folder / file).touch()
    with (folder / file).open("r+b") as stream:
        stream.seek(offset)
        stream.write(piece)


def complete_folder(name: str, dask_worker: Worker) -> None:
    (_received(dask_worker) / f"{name}.part").rename(_received(dask_worker) / name)


def run_batch(
    worker_context: WorkerContext, function: bytes, items: bytes, seconds: float = SECONDS_FOR_AN_ITEM
) -> tuple[bytes | str, dict[str, str]]:
    """The pickled results, and the plugins that failed. Dask would look into every list that it is handed.

    A worker that lacks one of the folders gives its address in place of the results.
    """
    plugins, worker = plugins_from(worker_context), get_worker()
    folders: list[str] = []

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: Any) -> Plugins | SentFolder:
            if name == _PLUGINS:
                return plugins
            folders.append(name)
            return SentFolder(_received(worker), name)

    unpacked = Unpacker(io.BytesIO(function)).load()
    if not all(has_folder(name, worker) for name in folders):
        return worker.address, {}
    with _preparing:
        processes = _processes(seconds)
    results = processes.submit(unpacked, pickle.loads(items)).result()
    return pickle.dumps(results, pickle.HIGHEST_PROTOCOL), plugins.take_problems()
