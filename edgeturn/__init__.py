"""edgeturn tells a voice assistant when to answer. `docs/python.md` describes this API."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# Both are read once, when onnxruntime and numpy are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from edgeturn.config import Config, load_config
from edgeturn.errors import EdgeturnError
from edgeturn.events import Cancel, Commit, Event, Hold, Match, Respond, Restore, Speech, Wake

if TYPE_CHECKING:
    from edgeturn.turns.engine import Engine
    from edgeturn.turns.models import Models
    from edgeturn.turns.replay import replay

__all__ = [
    "Cancel",
    "Commit",
    "Config",
    "EdgeturnError",
    "Engine",
    "Event",
    "Hold",
    "Match",
    "Models",
    "Respond",
    "Restore",
    "Speech",
    "Wake",
    "load_config",
    "replay",
]

# Imported on first use, so that commands which hear nothing start at once.
_HEAVY = {"Engine": "engine", "Models": "models", "replay": "replay"}


def __getattr__(name: str) -> object:
    if name not in _HEAVY:
        raise AttributeError(f"module 'edgeturn' has no attribute {name!r}")
    return getattr(import_module(f"edgeturn.turns.{_HEAVY[name]}"), name)
