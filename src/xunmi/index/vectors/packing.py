"""A stored vector is a scale, as a 32-bit float, and a signed byte for each dimension."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Records = NDArray[np.void]


def record_type(dimensions: int) -> np.dtype[Any]:
    return np.dtype([("scale", "<f4"), ("values", "i1", (dimensions,))])


def pack(vectors: Floats) -> list[bytes]:
    records = np.zeros(len(vectors), record_type(vectors.shape[1]))
    scales = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / 127
    records["scale"], records["values"] = scales, np.round(vectors / scales[:, None])
    return [record.tobytes() for record in records]


def records_of(packed: Sequence[bytes]) -> Records:
    return np.frombuffer(b"".join(packed), record_type(len(packed[0]) - 4))


def unpack(records: Records) -> Floats:
    vectors: Floats = records["values"] * records["scale"][:, None]
    return vectors
