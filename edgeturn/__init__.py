"""edgeturn tells a voice assistant when to answer."""

import os

# Both are read once, when onnxruntime and numpy are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
