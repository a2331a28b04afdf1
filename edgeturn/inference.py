"""Opens ONNX models the way a small device needs them."""

from importlib import resources
from pathlib import Path
from typing import TypeAlias

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession


def session_options() -> onnxruntime.SessionOptions:
    """One thread: more would spin between our short runs and use a whole core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it keeps a plan for every input length that it meets
    options.log_severity_level = 3
    return options


def shipped(name: str) -> Path:
    """A file from `models/weights`, which is installed inside the package."""
    return Path(str(resources.files("edgeturn.weights") / name))


def open_session(
    model: bytes | Path | str, options: onnxruntime.SessionOptions | None = None
) -> Session:
    return Session(model, options or session_options(), providers=["CPUExecutionProvider"])
