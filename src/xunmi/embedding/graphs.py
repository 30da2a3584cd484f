"""The encoders of the BERT family as ONNX graphs, built from their weights, so that no torch is needed.

A graph reads one text, so it needs no padding, and a vector depends on nothing but its text. Its input is the
tokens' rows of the embedding table. That table is most of a multilingual model, and stays in a mapped file.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from xunmi.inference import KERNELS, quantised

Floats = NDArray[np.float32]
Weights = Callable[[str], Floats]
"""By name. Raises KeyError."""
Config = Mapping[str, Any]

_OPSET, _IR_VERSION = 18, 9
_FAR = -1e4


class _Graph:
    def __init__(self, weights: Weights, config: Config) -> None:
        self.weights, self.config = weights, config
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._known: dict[str, tuple[str, str]] = {}

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name := f"n{len(self.nodes)}"], **attributes))
        return name

    def optional(self, name: str) -> Floats | None:
        try:
            return self.weights(name)
        except KeyError:
            return None

    def linear(self, x: str, name: str, part: int = 0, parts: int = 1) -> str:
        """A layer, or one of the equal `parts` of its outputs."""
        matrix, bias = np.split(self.weights(f"{name}.weight"), parts)[part], self.optional(f"{name}.bias")
        scaled, peaks = self._levelled(x)
        factors = map(self.constant, quantised(matrix.T))
        y = self.add("Mul", self.add("DynamicQuantizeMatMul", scaled, *factors, domain=KERNELS), peaks)
        return y if bias is None else self.add("Add", y, self.constant(np.split(bias, parts)[part]))

    def _levelled(self, x: str) -> tuple[str, str]:
        """Each token's values over their peak, and the peaks.

        The kernel has one scale for all tokens, so one outlier would leave the others few of the 8 bits.
        """
        if x not in self._known:
            peaks = self.add("ReduceMax", self.add("Abs", x), self.constant([-1]))
            peaks = self.add("Max", peaks, self.constant(np.full(1, 1e-6, np.float32)))
            self._known[x] = self.add("Div", x, peaks), peaks
        return self._known[x]

    def norm(self, x: str, name: str) -> str:
        factors = [self.weights(f"{name}.weight"), self.optional(f"{name}.bias")]
        epsilon = self.config.get("norm_eps") or self.config.get("layer_norm_eps", 1e-12)
        given = [self.constant(each) for each in factors if each is not None]
        return self.add("LayerNormalization", x, *given, epsilon=float(epsilon))

    def activation(self, x: str, name: str) -> str:
        if name in ("silu", "swish"):
            return self.add("QuickGelu", x, domain=KERNELS, alpha=1.0)
        if name == "relu":
            return self.add("Relu", x)
        if name not in ("gelu", "gelu_new", "gelu_pytorch_tanh"):
            raise KeyError(name)
        return self.add("FastGelu", x, domain=KERNELS)

    def attention(self, query: str, key: str, value: str, bias: str | None = None) -> str:
        inputs = [query, key, value, *(["", "", bias] if bias else [])]
        return self.add("MultiHeadAttention", *inputs, domain=KERNELS, num_heads=self.heads)

    def first(self, x: str) -> str:
        return self.add("Gather", x, self.constant([0]), axis=1)

    @property
    def heads(self) -> int:
        return int(self.config["num_attention_heads"])


def _bert(graph: _Graph, length: int, first_only: bool) -> str:
    config, weights = graph.config, graph.weights
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise KeyError(config["position_embedding_type"])
    start = 0 if config["model_type"] == "bert" else config.get("pad_token_id", 1) + 1
    places = weights("embeddings.position_embeddings.weight")[start : start + length]
    places = places + weights("embeddings.token_type_embeddings.weight")[0]
    x = graph.add("Add", "tokens", graph.add("Gather", graph.constant(places), "positions"))
    x = graph.norm(x, "embeddings.LayerNorm")
    for number in range(layers := config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        key, value = (graph.linear(x, f"{layer}.attention.self.{each}") for each in ("key", "value"))
        x = graph.first(x) if first_only and number == layers - 1 else x
        seen = graph.attention(graph.linear(x, f"{layer}.attention.self.query"), key, value)
        x = graph.add("Add", x, graph.linear(seen, f"{layer}.attention.output.dense"))
        x = graph.norm(x, f"{layer}.attention.output.LayerNorm")
        wide = graph.activation(graph.linear(x, f"{layer}.intermediate.dense"), config["hidden_act"])
        x = graph.add("Add", x, graph.linear(wide, f"{layer}.output.dense"))
        x = graph.norm(x, f"{layer}.output.LayerNorm")
    return x


def _modernbert(graph: _Graph, length: int, first_only: bool) -> str:
    config, places = graph.config, np.arange(length)
    size = config["hidden_size"] // graph.heads

    def angles(kind: str, older_name: str) -> list[str]:
        theta = config.get(older_name) or config["rope_parameters"][kind]["rope_theta"]
        turns = np.outer(places, theta ** -(np.arange(0, size, 2) / size))
        return [graph.constant(each(turns).astype(np.float32)) for each in (np.cos, np.sin)]

    everywhere = angles("full_attention", "global_rope_theta")
    nearby = angles("sliding_attention", "local_rope_theta")
    is_far = np.abs(places[:, None] - places) > config["local_attention"] // 2
    window = graph.constant(np.where(is_far, _FAR, 0).astype(np.float32)[None, None])
    end = graph.add("Shape", "positions", start=1)
    ends = graph.add("Concat", end, end, axis=0)
    window = graph.add("Slice", window, graph.constant([0, 0]), ends, graph.constant([2, 3]))
    x = graph.norm("tokens", "embeddings.norm")
    for number in range(layers := config["num_hidden_layers"]):
        layer, is_global = f"layers.{number}", number % config.get("global_attn_every_n_layers", 3) == 0
        normed = graph.norm(x, f"{layer}.attn_norm") if number else x
        query, key, value = (graph.linear(normed, f"{layer}.attn.Wqkv", part, 3) for part in range(3))
        turns = everywhere if is_global else nearby
        query, key = (
            graph.add("RotaryEmbedding", each, "positions", *turns, domain=KERNELS, num_heads=graph.heads)
            for each in (query, key)
        )
        seen = graph.attention(query, key, value, None if is_global else window)
        if first_only and number == layers - 1:
            x, seen = graph.first(x), graph.first(seen)
        x = graph.add("Add", x, graph.linear(seen, f"{layer}.attn.Wo"))
        normed = graph.norm(x, f"{layer}.mlp_norm")
        wide, gate = (graph.linear(normed, f"{layer}.mlp.Wi", part, 2) for part in range(2))
        gated = graph.add("Mul", graph.activation(wide, config["hidden_activation"]), gate)
        x = graph.add("Add", x, graph.linear(gated, f"{layer}.mlp.Wo"))
    return graph.norm(x, "final_norm")


_BERT = _bert, "embeddings.word_embeddings.weight"
ARCHITECTURES = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "modernbert": (_modernbert, "embeddings.tok_embeddings.weight"),
}
"""By `model_type`: what builds the graph, and the name of the embedding table."""


def build(weights: Weights, config: Config, length: int, *, first_only: bool) -> tuple[bytes, Floats]:
    """The graph for texts of up to `length` tokens, and its table. Raises KeyError for what it cannot build.

    With `first_only`, the last layer works out only the first token, which is all that CLS pooling reads.
    """
    layers, table = ARCHITECTURES[config["model_type"]]
    result = layers(graph := _Graph(weights, config), length, first_only)
    width, tensor = config["hidden_size"], helper.make_tensor_value_info
    inputs = [
        tensor("tokens", TensorProto.FLOAT, [1, "length", width]),
        tensor("positions", TensorProto.INT64, [1, "length"]),
    ]
    outputs = [tensor(result, TensorProto.FLOAT, [1, None, width])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid(KERNELS, 1)],
        ir_version=_IR_VERSION,
    )
    return model.SerializeToString(), weights(table)
