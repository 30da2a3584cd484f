"""Runs a model from the folder that `preparing` has written."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from xunmi.embedding.tokenizing import Tokenizing
from xunmi.errors import ModelError
from xunmi.inference import open_session
from xunmi.messages import msg
from xunmi.model.embedding import Description, Pooling

GRAPH, TABLE = "model.onnx", "table.npy"
"""A model that came as ONNX has its embedding table inside."""

Floats = NDArray[np.float32]
_POOLINGS: dict[Pooling, Callable[[Floats], Floats]] = {
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
    "mean": lambda states: states.mean(axis=0),
    "max": lambda states: states.max(axis=0),
}


def unusable(name: str, cause: object) -> ModelError:
    said = cause if isinstance(cause, str) else " ".join(str(cause).split())[:200].rstrip(".")
    return ModelError(msg("The model {name} cannot be used: {cause}.", name=name, cause=said))


class LocalModel:
    def __init__(self, folder: Path, description: Description) -> None:
        self._description = description
        try:
            self._session = open_session(str(folder / GRAPH))
            self._inputs = [each.name for each in self._session.get_inputs()]
            self._table = np.load(folder / TABLE, mmap_mode="r") if "tokens" in self._inputs else None
            self._tokenizing = Tokenizing(folder, description.length)
        except Exception as error:  # The runtime's errors have no base of their own.
            raise unusable(description.name, error) from None
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def passages(self, texts: Sequence[str]) -> Floats:
        return np.array([self._vector(self._description.passage_prefix + text) for text in texts])

    def queries(self, texts: Sequence[str], seconds: float) -> Floats:
        return np.array([self._vector(self._description.query_prefix + text, True) for text in texts])

    def _vector(self, text: str, is_query: bool = False) -> Floats:
        text = (text.lower() if self._description.lower_case else text).encode(errors="replace").decode()
        try:
            ids = np.array([self._tokenizing.ids(text, is_query=is_query)], np.int64)
            positions = np.arange(ids.size, dtype=np.int64)[None]
            offered = {
                "tokens": None if self._table is None else self._table[ids].astype(np.float32),
                "positions": positions,
                "position_ids": positions,
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            [[states]] = self._session.run([self._output], {name: offered[name] for name in self._inputs})
        except Exception as error:
            raise unusable(self._description.name, error) from None
        pooled = _POOLINGS[self._description.pooling](states) if states.ndim > 1 else states
        return np.asarray(pooled, np.float32)
