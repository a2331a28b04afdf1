"""Synthetic voices that say a turn's fragments, one sound for each."""

import json
import subprocess
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
import onnx
import soundfile
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper
from piper import PiperConfig, PiperVoice
from scipy.signal.windows import tukey

from edgeturn.inference import open_session

VOICE_RATE = 22_050
PIPER_REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"
_PIPER_HOP = 256
_MOST_NOISE_VALUES = 500_000


def espeak(fragments: list[str], voice: str, slowness: float) -> list[np.ndarray]:
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(round(180 / slowness))]
    runs = (
        subprocess.run(command, input=text.encode(), capture_output=True, check=True)
        for text in fragments
    )
    return [soundfile.read(BytesIO(run.stdout), dtype="float32")[0] for run in runs]


def piper(
    fragments: list[str], name: str, slowness: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """Said in one breath and cut at the commas, so that the tune carries over each pause.

    The last sounds before a pause are often drawn out, as by someone looking for a word.
    """
    voice = _piper_voice(name)
    phonemes: list[str] = []
    commas = []
    for text in fragments:
        sounds = "".join(phoneme for sentence in voice.phonemize(text) for phoneme in sentence)
        commas.append(len(phonemes) + len(sounds.rstrip(" ,.")))
        phonemes += sounds if len(commas) == len(fragments) else sounds.rstrip(" ,.") + ", "
    ids = voice.phonemes_to_ids(phonemes)
    # Each phoneme has an id and a padding, after those of the start.
    breaks = [2 + 2 * comma for comma in commas[:-1]]
    stretch = np.ones(len(ids), np.float32)
    for at in breaks:
        stretch[max(at - 6, 0) : at] = rng.choice([1, rng.uniform(1, 2.2)])
        stretch[at : at + 4] = 2
    sound, durations = voice.session.run(
        None,
        {
            "input": np.array([ids]),
            "input_lengths": np.array([len(ids)]),
            "scales": np.array([0.667, slowness, 0.8], np.float32),
            "stretch": stretch,
            "noise": rng.standard_normal(_MOST_NOISE_VALUES, np.float32),
        },
    )
    sound = sound.ravel() / np.abs(sound).max()
    starts = np.cumsum([0, *durations.ravel().astype(int)])
    power = sound.reshape(-1, _PIPER_HOP).var(axis=1)
    cuts = [starts[at] + power[starts[at] : starts[at + 4] + 1].argmin() for at in breaks]
    pieces = np.split(sound, [cut * _PIPER_HOP for cut in cuts])
    return [piece * tukey(len(piece), 200 / len(piece)).astype(np.float32) for piece in pieces]


@cache
def _piper_voice(name: str) -> PiperVoice:
    """`name` is such as en_US-john-medium."""
    file = f"en/{name.replace('-', '/')}/{name}.onnx"
    model, config = (
        hf_hub_download("rhasspy/piper-voices", part, revision=PIPER_REVISION)
        for part in (file, file + ".json")
    )
    session = open_session(_steerable(onnx.load(model)).SerializeToString())
    return PiperVoice(session, PiperConfig.from_dict(json.loads(Path(config).read_text())))


def _steerable(model: onnx.ModelProto) -> onnx.ModelProto:
    """Lets the caller stretch each phoneme, learn its duration, and supply the randomness."""
    graph, nodes = model.graph, []
    graph.initializer.append(helper.make_tensor("origin", TensorProto.INT64, [1], [0]))
    for name in ("stretch", "noise"):
        graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [f"{name}_size"]))
    for node in graph.node:
        result = node.output[0]
        if node.op_type == "Ceil":
            nodes.append(helper.make_node("Mul", [node.input[0], "stretch"], ["stretched"]))
            nodes.append(helper.make_node("Ceil", ["stretched"], [result]))
            graph.output.append(helper.make_tensor_value_info(result, TensorProto.FLOAT, None))
        elif node.op_type == "RandomNormalLike":
            shape, size, flat = (f"{result}.{part}" for part in ("shape", "size", "flat"))
            nodes.append(helper.make_node("Shape", node.input, [shape]))
            nodes.append(helper.make_node("ReduceProd", [shape], [size]))
            nodes.append(helper.make_node("Slice", ["noise", "origin", size], [flat]))
            nodes.append(helper.make_node("Reshape", [flat, shape], [result]))
        else:
            nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
    return model
