"""On a made-up corpus, the reproduction finds the effects that were planted, and no others."""

import gzip
import json
import random
from statistics import fmean

import pytest
import soundfile

pytest.importorskip("sklearn")

from benchmarks.papers import komatani, meena
from benchmarks.papers.__main__ import report
from benchmarks.papers.dialogues import cut_into_ipus, load_dialogues
from benchmarks.papers.learners import LEARNERS
from benchmarks.papers.speakers import speakers_in
from edgeturn.audio import RATE
from examples.rig.speech import recording, say


def act(speaker, *words, finished=True):
    return {"speaker": speaker, "act": "s", "finished": finished, "words": words}


def dialogue(user, tempo_s, threshold_s):
    """The user pauses in a request for under `threshold_s`, and between requests for longer."""
    rng, acts = random.Random(user), []
    for prompt_s in range(0, 400, 20):
        first = prompt_s + 0.5 + tempo_s
        second = first + 1 + threshold_s - rng.uniform(0.1, 0.2)
        third = second + 1 + threshold_s + rng.uniform(0.1, 0.2)
        acts += [
            act("system", [prompt_s, prompt_s + 0.5, "well"], finished=False),
            act(user, [first, first + 1, "the"], [second, second + 1, "bridge"]),
            act(user, [third, third + 1, "stop"]),
        ]
    return {"acts": acts}


def write_dialogues(path, tempo_tells=True):
    thresholds_s = [0.5, 0.7, 0.9, 1.1, 1.3, 1.5]
    tempos_s = [2 * each for each in thresholds_s] if tempo_tells else [1, 3, 2, 2, 3, 1]
    users = zip("abcdef", tempos_s, thresholds_s, strict=True)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress("\n".join(json.dumps(dialogue(*u)) for u in users).encode()))
    return load_dialogues(path)


def test_an_ipu_ends_at_200_ms_of_its_own_speakers_silence():
    ipus = cut_into_ipus(
        [
            act("a", [0.0, 0.3, "go"], [0.49, 1.0, "past"], [1.2, 1.5, "it"]),
            act("b", [0.4, 0.6, "yes"]),
            act("a", [3.0, 3.2, "and"], finished=False),
        ]
    )
    assert [(" ".join(ipu.words), ipu.complete) for ipu in ipus] == [
        ("go past", False),
        ("it", True),
        ("and", None),
        ("yes", True),
    ]


@pytest.mark.parametrize("learner", LEARNERS)
def test_telling_words_are_learnt_and_word_errors_spoil_them(tmp_path, learner):
    dialogues = write_dialogues(tmp_path / "dialogues.gz")
    corpus = meena.Corpus.of_dialogues(dialogues[:3], dialogues[3:])
    assert fmean(decision.respond for decision in corpus.test) == 0.5
    assert corpus.accuracy("words", learner) == 1
    assert corpus.garbled(0.49, seed=0).accuracy("words", learner) < 0.9


def test_adaptation_helps_when_tempo_tells_the_threshold(tmp_path):
    speakers = speakers_in(write_dialogues(tmp_path / "dialogues.gz"))
    assert komatani.Adaptation(speakers).slope == pytest.approx(0.5, abs=0.05)
    hits = komatani.cross_validate(speakers)
    for classifier in ("threshold", "tree"):
        assert fmean(hits["No adaptation"][classifier]) < 0.75
        assert fmean(hits["Online"][classifier]) > 0.9


def test_only_the_oracle_gains_when_tempo_tells_nothing(tmp_path):
    speakers = speakers_in(write_dialogues(tmp_path / "dialogues.gz", tempo_tells=False))
    hits = komatani.cross_validate(speakers)
    assert fmean(hits["Batch"]["threshold"]) < 0.75
    assert fmean(hits["Oracle"]["threshold"]) == 1


def write_turns(path):
    path.parent.mkdir(exist_ok=True)
    rows = []
    for room in ("kitchen", "bedroom", "garden"):
        start, rest = f"turn on the {room}", "lights please"
        audio = recording(0.3, start, 0.5, rest, 0.5)
        soundfile.write(path.with_name(f"{room}.wav"), audio, RATE)
        pause_s = 0.3 + len(say(start)) / RATE
        speech = [[0.3, pause_s], [pause_s + 0.5, len(audio) / RATE - 0.5]]
        rows.append({"id": f"home/{room}", "audio": f"{room}.wav", "speech": speech})
    path.write_text("\n".join(map(json.dumps, rows)))


@pytest.mark.filterwarnings("ignore:Feature . is constant")
def test_the_report_runs_from_a_data_folder_to_tables(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(meena, "ERROR_RATES", [0.49])
    for split in ("train", "test"):
        write_turns(tmp_path / f"turns/{split}.jsonl")
        for corpus in ("maptask", "icsi"):
            write_dialogues(tmp_path / f"dialogues/{corpus}-{split}.jsonl.gz")
    report(tmp_path, tmp_path / "words.json")
    tables = capsys.readouterr().out
    assert "| 240 / 240 | 240 / 240 | 6 / 6 |" in tables
    assert "| Speakers / pairs | 26 / 390 | 6 / 240 | 6 / 240 |" in tables
    assert "100.0% of 3" in tables
    assert "kitchen" in (tmp_path / "words.json").read_text().lower()
