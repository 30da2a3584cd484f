"""Turns texts into vectors, with a model on this machine or with a server. It knows nothing of storage.

`hub` downloads a model, `preparing` converts it once, and `local` runs it. All need the extra `semantic`.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from xunmi.errors import ModelError, require
from xunmi.messages import msg
from xunmi.model.embedding import FOLDER, Description

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_PACKAGES = ("faiss", "urllib3")
_LOCAL_PACKAGES = ("tokenizers", "safetensors", "huggingface_hub", "onnx", "onnxruntime")


class Embedder(Protocol):
    """Safe to share between threads. It gives a row for each text, or raises `ModelError`."""

    def passages(self, texts: Sequence[str]) -> "NDArray[np.float32]": ...

    def queries(self, texts: Sequence[str], seconds: float) -> "NDArray[np.float32]":
        """A server is given up after `seconds`."""


def require_extra(*, local: bool) -> None:
    for package in _PACKAGES + _LOCAL_PACKAGES * local:
        require(package, "semantic", ModelError)


def folder_of(home: Path, description: Description) -> Path:
    return home / FOLDER / description.fingerprint


def check_usable(home: Path, description: Description) -> None:
    """Raises `ModelError` if this machine lacks the packages or the files. It loads neither."""
    require_extra(local=bool(description.fingerprint))
    if description.fingerprint and not folder_of(home, description).is_dir():
        raise ModelError(
            msg(
                "This home lacks the files of {model}. Enable that model again here; its vectors are kept.",
                model=description.name,
            )
        )


@lru_cache(maxsize=1)
def open_embedder(home: Path, description: Description, key: str | None) -> Embedder:
    check_usable(home, description)
    if description.fingerprint:
        from xunmi.embedding.local import LocalModel

        return LocalModel(folder_of(home, description), description)
    from xunmi.embedding.server import Server

    return Server(description, key)
