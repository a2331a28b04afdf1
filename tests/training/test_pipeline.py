"""All of training, on a few synthetic turns. `make test-training` installs what it needs."""

import gzip
import json

import numpy as np
import pytest
import soundfile

pytest.importorskip("torch")

from edgeturn import EdgeturnError, Engine, Models
from edgeturn.audio import RATE
from edgeturn.decision.bundle import Bundle
from examples.rig.speech import recording
from models.training.commands import HOME
from models.training.noises import NoiseFiles
from models.training.pipeline import Pipeline
from models.training.recipe import Recipe
from models.training.synthesis import ESPEAK, synthesise
from tests.scenarios import sounds
from tests.turns.invariants import check_invariants

TEXTS = ["Play some music in the Kitchen", "Stop the music", "Call Maria at home", "Is it late"]
TINY = Recipe(
    voices=(ESPEAK,),
    synthetic_turns=10,
    gate_scenes=60,
    gate_steps=80,
    word_requests=200,
    word_steps=20,
    trigram_requests=50,
    noise_scenes=6,
    takes=1,
    folds=2,
    state_steps=12,
    voice_steps=12,
    known_commands=20,
    echo_scenes=4,
    suppressor_steps=12,
    voice_clips=20,
    voiceprint_steps=12,
    talk_scenes=20,
    talk_steps=12,
)


def write_turns(texts, manifest, corpus, seeds):
    rows = map(json.loads, synthesise(texts, manifest.parent, seeds, (ESPEAK,)).open())
    renamed = (row | {"id": f"{corpus}/{n}", "speaker": f"s{n % 6}"} for n, row in enumerate(rows))
    manifest.write_text("".join(json.dumps(row) + "\n" for row in renamed))


@pytest.fixture
def data(tmp_path):
    data = tmp_path / "data"
    for folder in "text", "dialogues", "noise", "music/train":
        (data / folder).mkdir(parents=True)
    (data / "text/requests.txt").write_text("\n".join(TEXTS))
    acts = [{"finished": True, "words": [[0, 0, word] for word in text.split()]} for text in TEXTS]
    dialogue = json.dumps({"acts": acts}).encode()
    (data / "dialogues/icsi-train.jsonl.gz").write_bytes(gzip.compress(dialogue))
    for folder, kind in ("noise", sounds.tap), ("music/train", sounds.music):
        soundfile.write(data / folder / "sound.wav", sounds.noise(kind, 3 * RATE) / 20, RATE)
    write_turns(data / "text", data / "turns/train.jsonl", "an4", range(100, 170))
    write_turns(data / "text", data / "commands/words-train.jsonl", "words", range(200, 204))
    write_turns(data / "text", data / "voices/turns.jsonl", "cv", range(300, 304))
    (data / "commands/orders.yaml").write_bytes(HOME.read_bytes())
    return data


def test_training_makes_a_bundle_that_an_engine_runs_and_makes_it_again_from_checkpoints(
    data, tmp_path
):
    def train(out):
        noises = NoiseFiles.find(data, instruments=data / "music/train")
        Pipeline(data, noises, [], tmp_path / "work", TINY).write_bundle(tmp_path / out)
        checkpoints = {file: file.stat().st_mtime_ns for file in (tmp_path / "work").iterdir()}
        return Bundle.load(tmp_path / out), checkpoints

    (bundle, checkpoints), (again, same_checkpoints) = train("first"), train("second")
    assert (again.version, same_checkpoints) == (bundle.version, checkpoints)
    assert bundle.version != Bundle.load().version
    assert bundle.policy != Bundle.load().policy

    verdicts = {}
    engine = Engine(models=Models.load(bundle=bundle), on_pause=verdicts.__setitem__)
    events = engine.feed(recording(1.0, "call maria at home", 5.0)) + engine.finish()
    check_invariants(events)
    assert max(verdicts) == pytest.approx(engine.t - 5, abs=0.3)
    assert np.isfinite([verdict.wait_s for verdict in verdicts.values()]).all()


def test_without_the_further_voices_it_says_so_before_it_trains_anything(tmp_path):
    with pytest.raises(EdgeturnError, match=r"no clips in .*voices.*Common Voice"):
        Pipeline(tmp_path, NoiseFiles((), (), ()), [], tmp_path / "work", TINY)
    assert not (tmp_path / "work").exists()
