"""Which requests run before their turn is final."""

from dataclasses import replace

import pytest

from edgeturn.integrations.assist.errands import Errands, Request
from edgeturn.integrations.assist.home import fetch_names, find_device, find_pipeline, place_device
from edgeturn.integrations.assist.link import Assist
from edgeturn.sentences.home_assistant import EntityName
from examples.rig.home import ENTITIES, TRIGGERS

LAMP = Request(1, "turn on the floor lamp", "HassTurnOn", {"name": "Floor lamp"})


@pytest.fixture
def assist(witness):
    return Assist(witness.session, find_pipeline(witness.session), None)


def test_only_questions_lights_and_set_levels_run_early(assist, witness):
    waiting = [
        ("lock the front door", "HassTurnOn"),
        ("unlock the front door", "HassTurnOff"),
        ("open the garage door", "HassTurnOn"),
        ("set the garage door to 50 percent", "HassSetPosition"),
        ("turn the volume up", "HassSetVolumeRelative"),
        ("turn off the shed", "HassTurnOff"),  # a light, but a lock has that name too
        ("turn on the porch light", "HassTurnOn"),  # an automation's sentence
        ("turn on the lights", "HassTurnOn"),  # it has no area
        ("unlock the back door", "HassGetState"),  # Home Assistant reads it otherwise
        ("turn on the floor lamp", None),  # not heard for sure
    ]
    for text, intent in waiting:
        assert Errands().try_early(assist, Request(1, text, intent)) is None, text
    assert not witness.actions
    for text, intent in [
        ("what time is it", "HassGetCurrentTime"),
        ("is the front door locked", "HassGetState"),
        ("turn on the lights in the office", "HassTurnOn"),
        ("set the floor lamp brightness to 50 percent", "HassLightSet"),
        ("set the ceiling fan speed to 50 percent", "HassFanSetSpeed"),
    ]:
        answer = Errands().try_early(assist, Request(1, text, intent))
        assert answer.speech and not answer.has_failed, text
    assert witness.actions == [
        "turn_on light.desk_lamp",
        "turn_on light.floor_lamp",
        "turn_on fan.ceiling_fan",
    ]


def test_the_same_request_in_more_words_does_not_run_again_but_a_new_turn_does(assist, witness):
    errands, polite = Errands(), replace(LAMP, text="turn on the floor lamp please")
    first = errands.try_early(assist, LAMP)
    assert errands.try_early(assist, polite) == errands.finish(assist, polite) == first
    assert witness.actions == ["turn_on light.floor_lamp"]
    errands.finish(assist, replace(LAMP, turn=2))
    assert witness.actions == ["turn_on light.floor_lamp"] * 2


def test_a_level_that_was_set_too_early_is_put_back(assist, witness):
    errands = Errands()
    errands.finish(assist, Request(1, "set the floor lamp brightness to 20 percent"))
    before = witness.state("light.floor_lamp")["attributes"]["brightness"]
    for level in 80, 90:
        text = f"set the floor lamp brightness to {level} percent"
        errands.try_early(assist, Request(2, text, "HassLightSet", level))
        assert witness.state("light.floor_lamp")["attributes"]["brightness"] > before
    assert errands.finish(assist, Request(2, "no, forget all of that")).has_failed
    assert witness.state("light.floor_lamp")["attributes"]["brightness"] == before


def test_a_language_model_gets_nothing_early(assist):
    def behind_a_model(prefer_local):
        other = {"conversation_engine": "conversation.model", "prefer_local_intents": prefer_local}
        return replace(assist, pipeline=replace(assist.pipeline, **other))

    question = Request(1, "is the front door locked", "HassGetState")
    assert not Errands().try_early(behind_a_model(prefer_local=False), LAMP)
    assert not Errands().try_early(behind_a_model(prefer_local=True), question)
    assert Errands().try_early(behind_a_model(prefer_local=True), LAMP)


def test_the_device_is_made_once_and_follows_its_area(assist, witness):
    for area in " KITCHEN ", "living  room":
        place_device(assist.session, "pi", area)
    assert str(assist.session.call("config/device_registry/list")).count("edgeturn/pi") == 1
    device = find_device(assist.session, "pi")
    assert device.area == "Living room"
    Errands().finish(replace(assist, device=device), Request(1, "turn on the lights"))
    assert witness.actions == ["turn_on light.floor_lamp"]


def test_the_names_are_the_homes(assist):
    names = fetch_names(assist.session)
    assert set(names.entities) == {EntityName(name, domain) for domain, name, _ in ENTITIES}
    assert set(names.areas) == {area for *_, area in ENTITIES}
    assert set(names.triggers) == set(TRIGGERS)
