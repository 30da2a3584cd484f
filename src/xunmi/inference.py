"""ONNX Runtime as OCR and the embedding models use it: on one core, in 8 bits, and reporting to nobody."""

import os
from functools import cache

import numpy as np
from numpy.typing import NDArray

# Or the import starts a client that keeps an id of this machine and reports to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

KERNELS = "com.microsoft"
"""The domain of the runtime's own operators, such as DynamicQuantizeMatMul."""
# With all eight bits, sums overflow on x86 processors that lack VNNI.
_MAX_WEIGHT = 63


def open_session(
    model: bytes | str, simplified_to: str | None = None, *, keeps_memory: bool = False
) -> onnxruntime.InferenceSession:
    """`simplified_to` is a file for the model with its constants and biases folded.

    `keeps_memory` is for tensors so large that the system would map each afresh, page by page.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # Each input has a size of its own, so plans for memory would only pile up.
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    if keeps_memory:
        _make_shared_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
    if simplified_to:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = simplified_to
    onnxruntime.disable_telemetry_events()  # Builds for Windows apps do not read the variable.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@cache
def _make_shared_arena() -> None:
    """Sessions run one at a time, so together they need only as much as the largest."""
    kind, default = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", kind, 0, default), None)


def quantised(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The weights and the scale of each column, as DynamicQuantizeMatMul takes them."""
    scales = np.maximum(np.abs(matrix).max(axis=0), 1e-9) / _MAX_WEIGHT
    return np.round(matrix / scales).astype(np.int8), scales.astype(np.float32)
