import json
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.errors import EdgeturnError
from edgeturn.users.profile import Profile
from edgeturn.users.record import MAX_FORGETS, Record, key_of

NOBODY = Record(key_of("anna"))
ANNA = NOBODY.updated("anna", Profile(turns=1).with_pauses([0.4, 0.9]))
DEVICE = st.integers(0, 2)
STEPS = st.lists(st.tuples(st.sampled_from(["learn", "forget", "hear"]), DEVICE, DEVICE))


def history(steps, start):
    """Every copy that three devices ever held."""
    devices, copies = [start] * 3, [start]
    for number, (step, device, other) in enumerate(steps):
        record = devices[device]
        if step == "learn":
            record = record.updated("anna", Profile().with_pauses([1 + number]))
        else:
            record = record.forgotten() if step == "forget" else record.merged(devices[other])
        devices[device] = record
        copies.append(record)
    return copies


@settings(derandomize=True, deadline=None)
@given(STEPS, st.sampled_from([0, MAX_FORGETS]), st.randoms(use_true_random=False))
def test_copies_converge_in_any_order_and_grouping(steps, earlier_forgets, random):
    start = history([("forget", 0, 0)] * earlier_forgets, NOBODY)[-1]
    copies = history(steps, start)
    mixed = copies * 2
    while len(mixed) > 1:
        random.shuffle(mixed)
        mixed.append(Record.from_bytes(mixed.pop().merged(mixed.pop()).to_bytes()))
    assert mixed == [reduce(Record.merged, copies)]


def test_the_copy_that_learned_more_wins():
    busy = ANNA.updated("anna", Profile(turns=2)).updated("anna", Profile(turns=3))
    assert ANNA.updated("anna", Profile(turns=2)).merged(busy) == busy


def test_forget_beats_whatever_an_offline_device_did_meanwhile():
    offline = history([("forget", 0, 0), ("learn", 0, 0)] * 5, ANNA)[-1]
    assert offline.profile
    assert offline.merged(ANNA.forgotten()).profile is None


def test_what_is_learned_after_a_forget_replaces_the_old_copies():
    afresh = ANNA.forgotten().updated("anna", Profile(turns=1))
    assert history([("learn", 0, 0)] * 9, ANNA)[-1].merged(afresh) == afresh


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("profile.turns", -1),
        ("profile.turns", "3"),
        ("profile.log_pause_s.count", -2),
        ("profile.log_pause_s.mean", float("nan")),
        ("profile.log_pause_s.mean", 900.0),
        ("profile.intensity_db.variance", -0.1),
        ("profile.intensity_db.variance", float("inf")),
        ("profile", None),
        ("user", "bob"),
        ("key", "../" + "a" * 29),
        ("forgets", [2, 1]),
        ("format", 0),
    ],
)
def test_an_impossible_value_is_named(path, value):
    values = json.loads(ANNA.to_bytes())
    *outer, name = path.split(".")
    reduce(dict.get, outer, values)[name] = value
    with pytest.raises(EdgeturnError, match=name):
        Record.from_bytes(json.dumps(values).encode())


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, len(ANNA.to_bytes())), st.integers(0, 20), st.binary(max_size=4))
def test_garbled_bytes_are_refused_or_give_a_sound_record(at, length, junk):
    data = ANNA.to_bytes()
    try:
        record = Record.from_bytes(data[:at] + junk + data[at + length :])
    except EdgeturnError:
        return
    assert Record.from_bytes(record.to_bytes()) == record
