"""Writes edgeturn's own ONNX graphs for Moonshine into `models/weights`.

    python models/moonshine_graphs.py moonshine|moonshine-base FOLDER

FOLDER is a copy of the published model, at the revision that `edgeturn models fetch` pins.
The graphs compute the same network with fused 8-bit operators and hold no weights.
"""

import argparse
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edgeturn.downloads.moonshine_weights import INDEX, ROTARY_SIZE, convert
from edgeturn.downloads.published import DECODER, ENCODER
from edgeturn.recognizers.store import MOONSHINE, MOONSHINE_BASE, WEIGHTS

SHIPPED = Path(__file__).parent / "weights"
PUBLISHED = {"encoder": ENCODER, "decoder": DECODER}
SIZES = {MOONSHINE: (6, 288), MOONSHINE_BASE: (8, 416)}  # layers and width
HEADS = 8
STRIDE = 64  # of the first convolution, in samples


class Graph:
    """Collects nodes. A node's input is a name, or a constant."""

    def __init__(self, layout: dict[str, tuple[int, np.ndarray]]) -> None:
        self._layout = layout
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, TensorProto] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, shape: list[int | str], kind: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, value: str) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def op(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """Adds a node and returns its outputs' names. `ms.` marks onnxruntime's own operators."""
        names = [f"{len(self._nodes)}.{i}" for i in range(outputs)]
        domain = "com.microsoft" if kind.startswith("ms.") else ""
        sources = [self._name(value) for value in inputs]
        kind = kind.removeprefix("ms.")
        self._nodes.append(helper.make_node(kind, sources, names, domain=domain, **attributes))
        return names if outputs > 1 else names[0]

    def bias(self, layer: str) -> str:
        return f"{layer}.bias" if f"{layer}.bias" in self._layout else ""

    def save(self, path: Path) -> None:
        graph = helper.make_graph(
            self._nodes, path.stem, self._inputs, self._outputs, list(self._constants.values())
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        path.write_bytes(model.SerializeToString())

    def _name(self, value: Any) -> str:
        if not isinstance(value, str):
            name = repr(value)
            self._constants[name] = numpy_helper.from_array(np.asarray(value), name)
            return name
        if value in self._layout:
            offset, array = self._layout[value]
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor = TensorProto(name=value, dims=array.shape, data_type=kind)
            tensor.data_location = TensorProto.EXTERNAL
            for key, entry in {
                "location": WEIGHTS,
                "offset": offset,
                "length": array.nbytes,
            }.items():
                tensor.external_data.add(key=key, value=str(entry))
            self._constants[value] = tensor
        return value


def encoder(g: Graph, layers: int, width: int) -> Graph:
    """Audio, in whole strides, to its states and the keys and values that the decoder reads."""
    strides = g.op("Reshape", g.input("audio", ["samples"]), [1, -1, STRIDE])
    earlier, later = (
        g.op("Slice", strides, [0], [-1], [1]),
        g.op("Slice", strides, [1], [2**31], [1]),
    )
    x = g.op("Tanh", g.op("MatMul", g.op("Concat", earlier, later, axis=2), "conv1"))
    flat = g.op("Reshape", x, [1, 1, -1])
    flat = g.op("InstanceNormalization", flat, np.ones(1, np.float32), np.zeros(1, np.float32))
    x = g.op("Reshape", flat, [1, -1, width])
    x = g.op("Add", g.op("Mul", x, "groupnorm"), "groupnorm.bias")
    x = g.op("ms.Gelu", linear(g, windows(g, x, taps=7, stride=3), "conv2"))
    x = g.op("ms.BiasGelu", g.op("MatMul", windows(g, x, taps=3, stride=2), "conv3"), "conv3.bias")
    for i in range(layers):
        layer = f"encoder.{i}"
        qkv = rotated_qkv(g, norm(g, x, f"{layer}.input_layernorm"), layer, position=[0])
        attended = g.op("ms.MultiHeadAttention", *qkv, num_heads=HEADS)
        x = g.op("Add", x, linear(g, attended, f"{layer}.self_attn.dense"))
        hidden = linear(g, norm(g, x, f"{layer}.post_attention_layernorm"), f"{layer}.mlp.fc1")
        x = g.op("Add", x, linear(g, g.op("ms.Gelu", hidden), f"{layer}.mlp.fc2"))
    x = norm(g, x, "encoder.layer_norm")
    g.output("states", g.op("Squeeze", x, [0]))
    for i in range(layers):
        for part in "kv":
            projected = linear(g, x, f"decoder.{i}.encoder_attn.{part}_proj")
            by_head = g.op("Reshape", projected, [1, -1, HEADS, width // HEADS])
            g.output(f"audio_{part}{i}", g.op("Transpose", by_head, perm=[0, 2, 1, 3]))
    return g


def decoder(g: Graph, layers: int, width: int) -> Graph:
    """One step: each token to the log probabilities of its next, with the growing keys and values.

    The mask says which tokens each may see, so those of many texts can share a step and a cache.
    """
    token = g.input("token", [1, "new"], TensorProto.INT64)
    position = g.input("position", [1, "new"], TensorProto.INT64)
    mask = g.input("mask", [1, 1, "new", "all"])
    x = g.op("Cast", g.op("Gather", "embedding", token), to=TensorProto.FLOAT)
    x = g.op("Mul", x, g.op("Unsqueeze", g.op("Gather", "output.scale", token), [2]))
    caches = {}
    for i in range(layers):
        layer = f"decoder.{i}"
        audio, past = (
            [g.input(f"{kind}_{part}{i}", [1, HEADS, kind, width // HEADS]) for part in "kv"]
            for kind in ("audio", "past")
        )
        qkv = rotated_qkv(g, norm(g, x, f"{layer}.input_layernorm"), layer, position)
        attended, caches[f"next_k{i}"], caches[f"next_v{i}"] = g.op(
            "ms.MultiHeadAttention", *qkv, "", "", mask, *past, num_heads=HEADS, outputs=3
        )
        x = g.op("Add", x, linear(g, attended, f"{layer}.self_attn.dense"))
        query = norm(g, x, f"{layer}.post_attention_layernorm")
        query = linear(g, query, f"{layer}.encoder_attn.q_proj")
        attended = g.op("ms.MultiHeadAttention", query, *audio, num_heads=HEADS)
        x = g.op("Add", x, linear(g, attended, f"{layer}.encoder_attn.dense"))
        hidden = linear(g, norm(g, x, f"{layer}.final_layernorm"), f"{layer}.mlp.up_proj")
        hidden, gate = g.op("Split", hidden, axis=2, outputs=2)
        hidden = g.op("Mul", hidden, g.op("ms.QuickGelu", gate, alpha=1.0))  # SiLU
        x = g.op("Add", x, linear(g, hidden, f"{layer}.mlp.down_proj"))
    x = g.op("Reshape", norm(g, x, "decoder.norm"), [-1, width])
    g.output("log_probabilities", g.op("LogSoftmax", linear(g, x, "output")))
    g.output("state", x)
    for name, value in caches.items():
        g.output(name, value)
    return g


def linear(g: Graph, x: str, name: str) -> str:
    return g.op("ms.DynamicQuantizeMatMul", x, name, f"{name}.scale", "", g.bias(name))


def norm(g: Graph, x: str, name: str) -> str:
    return g.op("LayerNormalization", x, name)


def rotated_qkv(g: Graph, x: str, layer: str, position: Any) -> list[str]:
    query, key, value = (linear(g, x, f"{layer}.self_attn.{part}_proj") for part in "qkv")
    rotary = {"interleaved": 1, "num_heads": HEADS, "rotary_embedding_dim": ROTARY_SIZE}
    rotated = (
        g.op("ms.RotaryEmbedding", y, position, "cos", "sin", **rotary) for y in (query, key)
    )
    return [*rotated, value]


def windows(g: Graph, x: str, taps: int, stride: int) -> str:
    """Neighbouring frames side by side, which makes a convolution a matrix product."""
    frames = g.op("Squeeze", g.op("Shape", x, start=1, end=2))
    starts = g.op("Range", 0, g.op("Sub", frames, taps - 1), stride)
    indices = g.op("Add", g.op("Unsqueeze", starts, [1]), list(range(taps)))
    return g.op("Reshape", g.op("Gather", x, indices, axis=1), [0, 0, -1])


def index_lines(published: Path, width: int) -> Iterator[str]:
    """Where each weight lies in the published files, under the name that our graphs use."""
    for part, file in PUBLISHED.items():
        content = (published / file).read_bytes()
        graph = onnx.load_from_string(content).graph
        graphs = [graph, *(a.g for n in graph.node if n.op_type == "If" for a in n.attribute)]
        users = {name: node.name for each in graphs for node in each.node for name in node.input}
        for tensor in (tensor for each in graphs for tensor in each.initializer):
            if tensor.data_type == TensorProto.FLOAT and np.prod(tensor.dims) >= width:
                anonymous = tensor.name.startswith("onnx::")
                name = our_name(part, users[tensor.name] if anonymous else tensor.name)
                offset = content.index(tensor.raw_data)
                yield " ".join(map(str, [name, file, offset, *tensor.dims])) + "\n"


def our_name(part: str, published_name: str) -> str:
    name = published_name.strip("/").replace("/", ".")
    name = re.sub(r"model\.decoder\.|layers\.|_merged_0|\.weight|\.MatMul|\.Mul", "", name)
    name = {"embed_tokens": "embedding", "groupnorm.Add": "groupnorm.bias"}.get(name, name)
    return name if name.startswith(("conv", "groupnorm", "embedding")) else f"{part}.{name}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=SIZES)
    parser.add_argument("published", type=Path, metavar="FOLDER")
    args = parser.parse_args()
    model, published, (layers, width) = args.model, args.published, SIZES[args.model]
    (SHIPPED / INDEX.format(model=model)).write_text("".join(index_lines(published, width)))
    with tempfile.TemporaryDirectory() as scratch:
        layout = convert(model, published, Path(scratch))
    encoder(Graph(layout), layers, width).save(SHIPPED / f"{model}-encoder.onnx")
    decoder(Graph(layout), layers, width).save(SHIPPED / f"{model}-decoder.onnx")


if __name__ == "__main__":
    main()
