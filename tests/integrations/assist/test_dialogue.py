"""What users say to the satellite, and what the home does and answers."""

import pytest

from edgeturn.controls import Abort, Mute, Unmute
from edgeturn.integrations.assist import tones
from edgeturn.sentences import weighing
from edgeturn.turns.machine import Phase
from examples.rig import wait_until
from examples.rig.home import TRIGGERS
from examples.rig.witness import Witness
from tests.integrations.assist.scene import Scene

STORY = "tell me a story."


@pytest.fixture
def begin(home, stack):
    def begin(**settings):
        scene = Scene(home, **settings)
        stack.callback(scene.satellite.on_stop)
        scene.await_names()
        return scene

    return begin


def test_a_light_is_switched_at_respond_and_a_lock_at_commit_each_once(begin, witness):
    scene = begin()
    scene.ask("turn on the floor lamp.", 2, until="respond")
    assert witness.actions == ["turn_on light.floor_lamp"]
    scene.hear(5)
    scene.ask("unlock the front door.", 2, until="respond")
    assert scene.events[-1]["match"]["intent"] == "HassTurnOff"
    assert witness.actions == ["turn_on light.floor_lamp"]
    scene.hear(6)
    assert witness.actions == ["turn_on light.floor_lamp", "unlock lock.front_door"]
    assert [each.is_whole for each in scene.played] == [True, True]
    assert len(scene.said) == 2
    assert scene.engine.status.phase is Phase.IDLE


def test_a_restore_drops_the_reply_and_what_was_done_too_early_is_undone(begin, witness):
    scene = begin(area="kitchen", patience=0.3)
    scene.ask("turn on the lights", 0.8, "in the bedroom.", 6)
    assert scene.types().count("restore") == 1
    assert witness.actions == [
        "turn_on light.ceiling_light",
        "turn_off light.ceiling_light",
        "turn_on light.reading_lamp",
    ]
    assert [each.is_whole for each in scene.played] == [False, True]


def test_a_turn_that_is_aborted_or_cut_short_changes_nothing(begin, witness):
    scene = begin(patience=0.3)
    scene.ask("turn on the floor lamp.", 2, until="respond")
    scene.control(Abort())
    scene.hear(0.5)
    assert witness.actions == ["turn_on light.floor_lamp", "turn_off light.floor_lamp"]
    scene.ask("unlock the front door", 0.7, "when the guests arrive", 1, until="restore")
    scene.control(Mute())
    scene.hear(0.5)
    scene.control(Unmute())
    scene.ask("unlock the front door", 2, until="respond")
    scene.hear(0.5, "when the guests arrive", until="speech")
    scene.control(Mute())
    scene.hear(0.5)
    assert scene.types().count("commit") == 3
    assert len(witness.actions) == 2


def test_speech_pauses_a_reply_and_it_goes_on_unless_the_user_stops_it(begin, witness):
    scene = begin()
    scene.ask(STORY, 3)
    heard = len(scene.events)
    scene.hear("unlock the back door.", 14)  # as a television might
    assert scene.types(heard)[0] == "speech"
    assert scene.said == [TRIGGERS["tell me a story"]]
    assert (scene.played[0].pauses, scene.played[0].is_whole) == (1, True)
    scene.ask(STORY, 3, "stop.", 3)
    assert scene.played[1].sound.is_over and not scene.played[1].is_whole
    scene.ask(STORY, 3, "turn on the desk lamp.", 3)
    assert witness.actions == ["turn_on light.desk_lamp"]
    assert len(scene.played) == 4


def test_a_cancel_resumes_the_reply(begin):
    scene = begin()
    scene.ask(STORY, 3)
    scene.hear("and then we walked along the river", until="speech")
    assert scene.played[0].sound.is_paused
    scene.control(Abort())
    scene.hear(14)
    assert "cancel" in scene.types()
    assert scene.played[0].is_whole


def test_it_listens_for_a_follow_up_only_when_assist_asks(begin):
    scene = begin(pipeline="waiter")
    scene.ask("order a pizza.", 6)
    assert scene.said == ["Which topping would you like?"]
    assert scene.engine.status.phase is Phase.LISTENING
    scene.hear("lock the back door.", 6)
    assert scene.engine.status.phase is Phase.IDLE
    scene.hear("unlock the back door.", 3)
    assert scene.said[1:] == ["You said: lock the Back door"]  # in the same conversation
    assert scene.types().count("commit") == 2


@pytest.mark.parametrize(
    ("answer", "actions"), [("yes.", ["unlock lock.back_door"]), ("no.", []), (0.1, [])]
)
def test_it_asks_about_a_command_that_had_a_close_rival(
    begin, witness, monkeypatch, answer, actions
):
    scene = begin()
    with monkeypatch.context() as patch:
        patch.setattr(weighing, "CLEAR", 1.1)  # any rival is too close
        scene.ask("unlock the back door.", 6)
    assert scene.said == ["Did you say: unlock the Back door?"]
    assert not witness.actions
    scene.hear(answer, 10)
    assert witness.actions == actions
    scene.ask("yes.", 3)  # the question is closed
    assert witness.actions == actions


def test_it_asks_before_it_unlocks_if_more_was_said_that_it_did_not_take(begin, witness):
    scene = begin()
    scene.ask("unlock the front door.", 1.1, "what time is it?", 6)
    assert "unrequested" in [each.get("reason") for each in scene.events]
    assert scene.said == ["Did you say: unlock the Front door?"]
    assert not witness.actions


def test_the_echo_of_its_question_runs_nothing(begin, witness, monkeypatch):
    scene = begin()
    with monkeypatch.context() as patch:
        patch.setattr(weighing, "CLEAR", 1.1)
        scene.ask("unlock the back door.", 3, until="commit")
    scene.hear(0.8, "unlock the back door.", 5)
    assert scene.types().count("commit") == 2
    assert not witness.actions
    scene.hear("yes.", 2)
    assert witness.actions == ["unlock lock.back_door"]


def test_an_open_microphone_sends_only_harmless_known_sentences(begin, stand_in, witness):
    scene = begin(mode="always", open_microphone=True)
    scene.hear(0.5, "my bank account is overdrawn again.", 4, "unlock the front door.", 4)
    assert scene.types().count("commit") == 2
    assert not (stand_in.runs or scene.played)
    assert "bank" not in str(stand_in.commands)
    scene.hear("turn on the floor lamp.", 5)
    scene.ask("unlock the front door.", 3)
    assert witness.actions == ["turn_on light.floor_lamp", "unlock lock.front_door"]


def test_a_new_name_is_known_without_a_restart(begin, witness):
    scene = begin()
    aliases = [None, "lava lamp", "(odd|{name}] <text>"]
    witness.session.call("config/entity_registry/update", entity_id="light.shed", aliases=aliases)
    scene.await_names()
    scene.ask("turn on the lava lamp.", 6)  # freely, it is heard as "the lawn redemption"
    assert scene.said == ["Did you say: turn on the lava lamp?"]  # as another lamp came close
    scene.hear("yes.", 3)
    assert witness.actions == ["turn_on light.shed"]


def test_while_it_is_down_a_request_gets_a_tone_and_never_runs_later(begin, home, caplog):
    scene = begin()
    home.stop()
    wait_until(lambda: "waiting for Home Assistant" in caplog.text)
    scene.ask("turn on the floor lamp.", 3)
    assert [each.audio for each in scene.played] == [tones.TROUBLE]
    home.start()
    wait_until(lambda: "Home Assistant: ok" in scene.satellite.summary)
    assert len([each for each in caplog.records if each.levelname == "WARNING"]) == 1
    with Witness(home.settings) as witness:
        scene.ask("turn on the desk lamp.", 3)
        assert witness.actions == ["turn_on light.desk_lamp"]
        assert witness.state("light.floor_lamp")["state"] == "off"


def test_a_request_whose_answer_never_comes_is_not_sent_again(begin, stand_in, caplog):
    scene = begin()
    stand_in.answers_runs = False
    scene.satellite._server.timeout_s = 1.5
    scene.ask("turn on the floor lamp.", 2, until="respond")
    scene.satellite._server.timeout_s = 15
    wait_until(lambda: stand_in.logins == 2 and "Home Assistant: ok" in scene.satellite.summary)
    scene.hear(3)
    assert "commit" in scene.types()
    assert len(stand_in.runs) == 1
    assert [each.audio for each in scene.played] == [tones.TROUBLE]
    assert [each.message for each in caplog.records if each.levelname == "WARNING"] == [
        f"waiting for Home Assistant at {stand_in.settings.url}: no answer within 1.5 s"
    ]


def test_without_speech_synthesis_it_answers_with_tones(begin, stand_in):
    stand_in.pipeline["tts_engine"] = None
    scene = begin()
    scene.ask("turn on the floor lamp.", 3)
    scene.ask("how tall is a giraffe?", 4)
    assert [each.audio for each in scene.played] == [tones.DONE, tones.TROUBLE]
