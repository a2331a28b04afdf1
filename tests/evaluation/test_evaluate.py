import re
from dataclasses import replace
from pathlib import Path

import pytest
import soundfile

from edgeturn import Config, Engine, Models, Respond, replay
from edgeturn.audio import RATE
from edgeturn.config import RecognizerSettings, TurnSettings
from edgeturn.evaluation.memory import remembering
from edgeturn.evaluation.recordings import Recording, load_recordings
from edgeturn.evaluation.report import report, suggest
from edgeturn.evaluation.scores import TAIL_S, Score, silence_timer
from edgeturn.evaluation.sweep import sweep
from examples.rig.speech import recording

TURN = Recording("own/a", Path(), "ada", ((0.5, 1.0), (1.4, 2.0), (3.0, 4.0)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kitchen")
    turns = [
        ("open the garage door.",),
        ("close the blinds.", 0.6, "in the study."),
        ("set a timer for,", 0.5, "ten minutes.", 2.4, "please."),
    ]
    for number, parts in enumerate(turns):
        soundfile.write(folder / f"{number}.wav", recording(0.4, *parts, TAIL_S + 0.3), RATE)
    return folder


@pytest.fixture(scope="module")
def models():
    return Models.load(Config(recognizer=RecognizerSettings("moonshine")))


def respond(t, end):
    return Respond(1, t, "", 0.5, end, 1, 0.9, "complete", "ada")


def test_a_respond_without_the_last_span_is_a_cut_off_however_late():
    events = [respond(1.3, end=1.0), respond(4.1, end=2.0), respond(4.5, end=4.0), respond(6, 5.5)]
    assert Score.of(TURN, events) == Score(1, pauses=2, cut_offs=2, total_wait_s=0.5)
    assert Score.of(TURN, []) == Score(1, pauses=2, unanswered=1, total_wait_s=TAIL_S)


def test_the_timer_must_outlast_the_pauses():
    timer = silence_timer([TURN])
    assert [timer.wait_for(share) for share in (0, 0.5, 1)] == pytest.approx([1.0, 0.4, 0.2])
    assert [timer.cut_offs_at(wait_s) for wait_s in (0.3, 0.7, 1.1)] == [1, 0.5, 0]


def test_the_sweep_gives_exactly_what_replay_gives(folder, models):
    recordings = load_recordings(folder)
    curve = sweep(recordings, Config(turns=TurnSettings(mode="on_request")), models, (10, 0.1, 1))
    for patience, score in curve.items():
        config = Config(turns=TurnSettings(patience))
        events = [list(replay(each.audio, Engine(config, models))) for each in recordings]
        assert score == Score.pooled(map(Score.of, recordings, events))
    assert curve[0.1].cut_offs > 0
    assert curve[0.1].wait_s < curve[10].wait_s


def test_remembering_models_change_no_event_and_recognise_nothing_twice(folder, models):
    class Counting:
        name, gives_text, language, streams = "moonshine", True, "en", 0

        def stream(self):
            self.streams += 1
            return models.recognizer.stream()

    def events(models, patience):
        return list(replay(folder / "2.wav", Engine(Config(turns=TurnSettings(patience)), models)))

    counting = Counting()
    remembered = remembering(replace(models, recognizer=counting))
    for patience in 10, 0.1:
        assert events(remembered, patience) == events(models, patience)
    streams = counting.streams
    assert events(remembered, 10)
    assert counting.streams == streams


@pytest.mark.parametrize(
    ("pauses", "cut_offs", "patience", "advice"),
    [
        (100, [9, 5, 1], 1, "patience = 1, .* cut-offs at 2% to 10%"),
        (100, [5, 6, 1], 2, "patience = 2, "),
        (100, [30, 20, 10], None, "No patience keeps .* 2 leaves 10.0%"),
        (59, [0, 0, 0], None, "takes 60 mid-turn pauses, and these recordings have 59"),
        (0, [1, 0, 0], None, "these recordings have 0"),
    ],
)
def test_a_patience_is_suggested_only_on_enough_evidence(pauses, cut_offs, patience, advice):
    curve = {
        each: Score(10, pauses, count, total_wait_s=4 * each)
        for each, count in zip((0.5, 1, 2), cut_offs, strict=True)
    }
    assert suggest(curve) == patience
    assert re.search(advice, " ".join(report(curve, silence_timer([TURN]), 1).split()))


def test_the_command_reports_and_draws(edgeturn, folder, tmp_path):
    result = edgeturn("evaluate", folder, "--recognizer=none", "--patience=1.25", "--plot=c.png")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("Turns: 3. Mid-turn pauses: 3.")
    assert re.search(r"^ +1\.25 +\d .* ms .* now$", result.stdout, re.M)
    assert re.search(r"\|.*o", result.stdout)
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("path", "cause"), [("gone", "No such file"), (".", "no recording with speech")]
)
def test_nothing_to_evaluate_gives_one_line(edgeturn, path, cause):
    result = edgeturn("evaluate", path, "--recognizer=none")
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert result.returncode == 1


def test_texts_are_scored_where_the_manifest_has_them(edgeturn, folder, tmp_path):
    (tmp_path / "turns.csv").write_text(
        f"audio,id,text\n{folder}/0.wav,a,OPEN the garage door\n"
        f"{folder}/0.wav,b,close the garage door\n{folder}/1.wav,c,\n"
    )
    lines = edgeturn("evaluate", "turns.csv", "--recognizer=moonshine").stdout.splitlines()
    assert lines[-1] == "Texts right: 1 of 2 (50%). Word errors: 1 in 8 (12.5%)."
    assert "Texts" not in edgeturn("evaluate", "turns.csv", "--recognizer=none").stdout
