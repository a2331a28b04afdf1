"""Turns Moonshine's published files into the two small ones that edgeturn loads.

Our own graphs (`models/moonshine_graphs.py`) ship without weights and find them in `WEIGHTS` by
byte offset. A change to that file's layout therefore needs new graphs and a new file name.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgeturn.downloads.published import TOKENIZER
from edgeturn.inference import shipped
from edgeturn.recognizers.store import VOCABULARY, WEIGHTS

INDEX = "{model}-tensors.txt"  # name, published file, byte offset and shape of each tensor
MAX_POSITIONS = 1280  # 30 s of encoder frames
ROTARY_SIZE = 32

# x86 without VNNI adds pairs of 8-bit products in 16 bits, which weights beyond ±64 can overflow.
_MAX_WEIGHT = 64
_ALIGNMENT = 64


def convert(model: str, published: Path, folder: Path) -> dict[str, tuple[int, np.ndarray]]:
    """Writes both files into the folder. Returns each tensor with its offset in `WEIGHTS`."""
    tokens = json.loads((published / TOKENIZER).read_bytes())["model"]["vocab"]
    spellings = [_spelling(token).hex() for token in sorted(tokens, key=tokens.get)]
    (folder / VOCABULARY).write_text("\n".join(spellings))
    layout = {}
    with (folder / WEIGHTS).open("wb") as file:
        for name, tensor in _tensors(model, published, len(tokens)):
            file.write(bytes(-file.tell() % _ALIGNMENT))
            layout[name] = file.tell(), tensor
            file.write(tensor.tobytes())
    return layout


def _spelling(token: str) -> bytes:
    if token in ("<unk>", "<s>", "</s>"):
        return b""
    if token.startswith("<0x"):
        return bytes.fromhex(token[3:-1])
    return token.replace("▁", " ").encode()


def _tensors(model: str, published: Path, token_count: int) -> Iterator[tuple[str, np.ndarray]]:
    for line in shipped(INDEX.format(model=model)).read_text("utf-8").splitlines():
        name, file, offset, *sizes = line.split()
        shape = tuple(map(int, sizes))
        tensor = np.asarray(np.memmap(published / file, "<f4", "r", int(offset), shape))
        if name == "embedding":  # doubles as the output layer; the rows past the text are unused
            weights, scale = _quantized(tensor[:token_count].T)
            yield from {name: weights.T, "output": weights, "output.scale": scale}.items()
        elif name == "conv1":  # padded to two whole strides
            yield name, np.pad(_matrix(tensor), ((0, 1), (0, 0)))
        elif name == "conv3":  # its input has outliers that 8 bits cannot span
            yield name, _matrix(tensor)
        elif tensor.squeeze().ndim == 1:
            yield name, tensor.squeeze()
        else:
            yield from zip((name, f"{name}.scale"), _quantized(_matrix(tensor)), strict=True)
    angles = np.outer(range(MAX_POSITIONS), 1e4 ** -(np.arange(0, ROTARY_SIZE, 2) / ROTARY_SIZE))
    yield "cos", np.cos(angles).astype(np.float32)
    yield "sin", np.sin(angles).astype(np.float32)


def _matrix(tensor: np.ndarray) -> np.ndarray:
    """A convolution becomes a matrix too, with a row for each tap and input channel."""
    return tensor.T.reshape(-1, len(tensor)) if tensor.ndim == 3 else tensor


def _quantized(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small integers, and a scale for each column."""
    scale = np.abs(matrix).max(axis=0) / _MAX_WEIGHT
    return np.rint(matrix / scale).astype(np.int8), scale
