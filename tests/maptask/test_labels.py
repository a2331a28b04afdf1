"""The labels here are the tests' own, set by the script that was spoken."""

import json
import shutil
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from edgeturn import EdgeturnError
from edgeturn.audio import RATE
from edgeturn.evaluation.recordings import find_speech, load_recordings
from edgeturn.maptask.agreement import agreements
from edgeturn.maptask.conditions import models_for
from edgeturn.maptask.dialogue import LABELS, MAX_RATERS, Dialogue
from edgeturn.maptask.folder import MANIFEST, MARKER
from examples.rig.speech import say
from tests.maptask.scripted import INTRODUCTION_S, Always, read_lines, record

PHRASES = "go straight to the", "old stone church", "then turn", "to the left", "and you are there"
SCRIPT = (INTRODUCTION_S, PHRASES[0], 0.6, PHRASES[1], 7.0, PHRASES[2], 0.8, PHRASES[3], 1.0)


@pytest.fixture
def patient(study):
    """Its listener holds at every pause."""
    return replace(study, models=models_for("random", study.models, Always(1)))


@pytest.fixture
def dialogue(patient):
    dialogue = record(patient, *SCRIPT, PHRASES[4], 1.0)
    assert len(dialogue.summary.units) == len(PHRASES)
    return dialogue


@pytest.fixture
def label(study, dialogue):
    """Takes a letter for each unit, and returns the turns that the manifest then has."""

    def label(letters, labeller="bo"):
        names = {"r": "respond", "h": "hold", "o": "optional", "n": "noise"}
        for unit, letter in enumerate(letters):
            if letter in names:
                study.folder.label(dialogue.id, labeller, unit, names[letter])
        return read_lines(study.folder.path / MANIFEST)

    return label


def shape(turns):
    """Each turn's first unit, and how many it has."""
    return [(int(turn["id"].rsplit("-")[-1]), len(turn["speech"])) for turn in turns]


def test_holds_and_a_respond_make_a_turn_whose_clip_has_just_that_speech(study, label):
    assert shape(label("hrhhr")) == [(0, 2), (2, 3)]
    first, second = load_recordings(study.folder.path)
    assert (first.speaker, first.corpus, first.act) == ("ada", "maptask", "open_question")
    assert first.prompt.startswith("Hello!")
    assert first.pauses_s + second.pauses_s == pytest.approx([0.6, 0.8, 1.0], abs=0.15)
    lengths_s = [end_s - start_s for start_s, end_s in first.speech + second.speech]
    assert lengths_s == pytest.approx([len(say(each)) / RATE for each in PHRASES], abs=0.15)
    for turn in first, second:
        heard = find_speech(turn.samples(), study.models.networks)
        assert np.ravel(heard) == pytest.approx(np.ravel(turn.speech), abs=0.1)


def test_what_ends_in_no_respond_is_left_out_and_a_new_label_replaces_the_clips(dialogue, label):
    assert shape(label("hrhhr")) == [(0, 2), (2, 3)]
    assert shape(label("horhh")) == [(2, 1)]
    assert len(list(dialogue.path.glob("turns/*"))) == 1


def test_an_unlabelled_unit_is_in_no_turn(label):
    assert shape(label("h-hr-")) == [(2, 2)]


def test_noise_and_the_listeners_words_are_cut_from_a_pause(study, dialogue, label):
    assert shape(label("nhhnr")) == [(1, 3)]
    (turn,) = load_recordings(study.folder.path)
    assert len(find_speech(turn.samples(), study.models.networks)) == 3
    gaps_s = [after.start_s - before.end_s for before, after in pairwise(dialogue.summary.units)]
    start_s, end_s = dialogue.summary.listener_spans[1]
    expected_s = [gaps_s[1] - (end_s - start_s), gaps_s[2] + gaps_s[3] - 0.2]
    assert turn.pauses_s == pytest.approx(expected_s, abs=0.03)


def test_a_tie_is_left_out_until_a_third_labeller_settles_it(label):
    label("hrhhr")
    assert shape(label("hrhrr", "cy")) == [(0, 2), (4, 1)]
    assert shape(label("---h-", "di")) == [(0, 2), (2, 3)]


def test_the_folder_goes_straight_into_evaluate(label, edgeturn):
    unlabelled = edgeturn("evaluate", "out", "--recognizer", "none")
    assert (unlabelled.returncode, "needs labels first" in unlabelled.stderr) == (1, True)
    label("hrhhr")
    result = edgeturn("evaluate", "out", "--recognizer", "none")
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("Turns: 2. Mid-turn pauses: 3.")


def test_deleting_leaves_nothing_of_a_dialogue(study, dialogue, label):
    label("hrhhr")
    study.folder.delete(dialogue.id)
    left = {path.name: path.read_text() for path in study.folder.path.rglob("*.*")}
    assert (left.keys(), left[MANIFEST]) == ({MARKER, MANIFEST}, "")


def test_a_restart_keeps_labels_and_order_and_passes_over_damage(
    study, dialogue, label, open_study, caplog
):
    turns = label("hrhhr")
    damaged = shutil.copytree(dialogue.path, dialogue.path.with_name("damaged"))
    (damaged / LABELS).write_text(json.dumps({"bo": ["hold"]}))
    shutil.rmtree(dialogue.path / "turns")
    again = open_study()
    assert again.folder.dialogues == [dialogue]
    assert "damaged is left out: labels.json does not fit" in caplog.text
    assert again.plan_for("ada") == study.plan_for("ada")
    assert read_lines(study.folder.path / MANIFEST) == turns
    assert all((study.folder.path / turn["audio"]).exists() for turn in turns)


def test_a_dialogue_takes_only_so_many_labellers(dialogue):
    dialogue.labels = {f"labeller {n}": (None,) * len(PHRASES) for n in range(MAX_RATERS)}
    with pytest.raises(EdgeturnError, match="at most 50 labellers"):
        dialogue.label("one more", 0, "hold")


def agreement_of(pairs):
    one, other = zip(*pairs, strict=True)
    (agreement,) = agreements([Dialogue(None, None, None, {"bo": one, "cy": other}, {})])
    return agreement


def test_kappa_is_cohens_over_the_units_that_both_took_for_speech():
    table = {
        ("respond", "respond"): 20,
        ("respond", "hold"): 5,
        ("hold", "respond"): 10,
        ("hold", "hold"): 15,
        ("optional", "optional"): 6,
        ("optional", "hold"): 4,
        ("noise", "hold"): 7,
        ("hold", None): 9,
    }
    agreement = agreement_of([pair for pair, count in table.items() for _ in range(count)])
    by_chance = (25 * 30 + 25 * 24 + 10 * 6) / 60**2
    assert (agreement.units, agreement.same, agreement.same_if_decided) == (60, 41 / 60, 0.7)
    assert agreement.kappa == pytest.approx((41 / 60 - by_chance) / (1 - by_chance))


def test_kappa_is_undefined_if_there_was_only_ever_one_label():
    assert agreement_of([("hold", "hold")] * 3).kappa is None
