"""The training loop and the ONNX export that every network shares."""

import warnings
from collections.abc import Callable, Iterator
from io import BytesIO

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from tqdm import trange

torch.set_num_threads(1)  # a core for each job, and the same sums on any number of cores


def draw_batches(chances: Tensor, steps: int, size: int) -> Iterator[Tensor]:
    return iter(torch.multinomial(chances, steps * size, replacement=True).split(size))


def fit(
    network: nn.Module,
    loss_of_a_batch: Callable[[], Tensor],
    steps: int,
    title: str,
    rate: float = 3e-3,
    decay: float = 0.05,
) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.1)
    network.train()
    progress, recent = trange(steps, desc=title, mininterval=5, leave=steps > 1000), 0.0
    for step in progress:
        loss = loss_of_a_batch()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        recent += (loss.item() - recent) / min(step + 1, 100)
        progress.set_postfix(loss=f"{recent:.4f}", refresh=False)
    network.eval()


def export(
    network: nn.Module,
    inputs: dict[str, Tensor],
    outputs: list[str],
    varying: list[str],
) -> bytes:
    """As an ONNX model, in which the `varying` inputs and outputs may have any length."""
    file = BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: f"{name}_length"} for name in varying},
            opset_version=17,
            dynamo=False,
        )
    return _with_half_weights(onnx.load_from_string(file.getvalue())).SerializeToString()


def _with_half_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Halves the file. onnxruntime widens the weights again as it loads them."""
    for weight in model.graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.size > 2000:
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model
