"""The two networks of PP-OCR, which come in RapidOCR's wheel, rewritten in memory to run in 8 bits.

Most of their work is 1×1 convolutions. Those are matrix products, for which ONNX Runtime has a quick kernel
that quantises its input as it goes. That makes the recogniser 2.5 times as fast, and the detector 1.5 times.
"""

import tempfile
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from xunmi.inference import KERNELS, open_session, quantised

Pixels = NDArray[np.uint8]

_GELU = ["Div", "Erf", "Add", "Mul", "Mul"]
_CHANNELS_LAST, _CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]
_MIN_CHANNELS = 48


class Network:
    def __init__(self, file: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            # This first pass folds constants and biases, and can write its result only to a file.
            simplified = str(Path(folder, file))
            open_session((files("rapidocr") / "models" / file).read_bytes(), simplified)
            model = onnx.load(simplified)
        self.metadata = {each.key: each.value for each in model.metadata_props}
        nodes = list(_quickened(model.graph))
        used = {name for node in nodes for name in node.input}
        weights = [each for each in model.graph.initializer if each.name in used]
        graph = helper.make_graph(nodes, file, model.graph.input, model.graph.output, weights)
        model = helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
        self._session = open_session(model.SerializeToString(), keeps_memory=True)

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        """`pixels` are rows of RGB."""
        planes = pixels[:, :, ::-1].transpose(2, 0, 1).astype(np.float32, order="C") / 127.5 - 1
        output: NDArray[np.float32] = self._session.run(None, {"x": planes[None]})[0][0]
        return output


@cache
def detector() -> Network:
    """Gives for each pixel how likely it lies in the core of a line. Both sides are multiples of 32."""
    return Network("PP-OCRv6_det_small.onnx")


@cache
def recogniser() -> Network:
    """Gives for each step along a line of 48 pixels' height the logit of each character."""
    return Network("PP-OCRv6_rec_small.onnx")


def _quickened(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """The graph's nodes, with the slow ones replaced. The runtime drops the transpositions that cancel."""
    weights, nodes, at = {each.name: each for each in graph.initializer}, list(graph.node), 0
    if nodes[-1].op_type == "Softmax":  # Most steps along a line show no character, and need none.
        nodes[-1] = helper.make_node("Identity", nodes[-1].input, nodes[-1].output)
    while at < len(nodes):
        node, at = nodes[at], at + 1
        matrix = _matrix(node, weights)
        if matrix is None:
            yield from _in_integers(graph, node, weights) or [node]
            continue
        name = result = node.output[0]
        values, scales = quantised(matrix)
        graph.initializer.append(numpy_helper.from_array(values, f"{name}/w"))
        graph.initializer.append(numpy_helper.from_array(scales, f"{name}/s"))
        factors = [f"{name}/w", f"{name}/s", "", *node.input[2:]]
        if node.op_type == "MatMul":
            addition, at = nodes[at], at + 1  # The kernel adds the bias as it goes.
            inputs = [node.input[0], *factors, addition.input[1]]
            yield helper.make_node("DynamicQuantizeMatMul", inputs, addition.output, domain=KERNELS)
            continue
        last = f"{name}/product"
        yield helper.make_node("Transpose", node.input[:1], [f"{name}/in"], perm=_CHANNELS_LAST)
        yield helper.make_node("DynamicQuantizeMatMul", [f"{name}/in", *factors], [last], domain=KERNELS)
        if [each.op_type for each in nodes[at : at + len(_GELU)]] == _GELU and nodes[at].input[0] == name:
            at += len(_GELU)
            yield helper.make_node("FastGelu", [last], [f"{name}/gelu"], domain=KERNELS)
            last, result = f"{name}/gelu", nodes[at - 1].output[0]
        yield helper.make_node("Transpose", [last], [result], perm=_CHANNELS_FIRST)


def _in_integers(
    graph: onnx.GraphProto, node: onnx.NodeProto, weights: dict[str, onnx.TensorProto]
) -> list[onnx.NodeProto]:
    """The nodes that stand for a convolution with a wider kernel over many channels, if it is one."""
    if node.op_type != "Conv" or len(node.input) < 3:
        return []
    kernel, bias = (numpy_helper.to_array(weights[name]) for name in node.input[1:])
    if kernel.shape[2:] == (1, 1) or kernel.shape[1] < _MIN_CHANNELS // 2:
        return []
    scales = np.maximum(np.abs(kernel).max(axis=(1, 2, 3)), 1e-9)[:, None, None] / 127
    constants = {
        "w": (np.round(kernel / scales[:, None]) + 128).astype(np.uint8),
        "w0": np.array(128, np.uint8),
        "ws": scales.astype(np.float32),
        "bias": bias[:, None, None],
    }
    names = {"in": node.input[0], "out": node.output[0]}

    def named(words: str) -> list[str]:
        return [names.get(word, f"{node.output[0]}/{word}") for word in words.split()]

    graph.initializer.extend(numpy_helper.from_array(value, *named(key)) for key, value in constants.items())
    return [
        helper.make_node("DynamicQuantizeLinear", named("in"), named("x xs x0")),
        helper.make_node("ConvInteger", named("x w x0 w0"), named("sums"), **_attributes(node)),
        helper.make_node("Cast", named("sums"), named("real"), to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", named("xs ws"), named("scale")),
        helper.make_node("Mul", named("real scale"), named("scaled")),
        helper.make_node("Add", named("scaled bias"), named("out")),
    ]


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def _matrix(node: onnx.NodeProto, weights: dict[str, onnx.TensorProto]) -> NDArray[np.float32] | None:
    """The constant by which the node multiplies its input, if that is all it does, and it is large."""
    if node.op_type not in ("Conv", "MatMul") or node.input[1] not in weights:
        return None
    matrix = numpy_helper.to_array(weights[node.input[1]])
    if node.op_type == "MatMul":
        return matrix if matrix.shape[1] > 1000 else None
    stated = _attributes(node)
    is_plain = stated.get("group", 1) == 1 and stated.get("strides", [1, 1]) == [1, 1]
    is_large = min(matrix.shape[:2]) >= _MIN_CHANNELS
    return matrix[:, :, 0, 0].T if is_plain and is_large and matrix.shape[2:] == (1, 1) else None
