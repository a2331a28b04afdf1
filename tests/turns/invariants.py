"""What every subscriber may rely on."""

from itertools import groupby


def check_invariants(events):
    assert [event.t for event in events] == sorted(event.t for event in events)
    assert [event.turn for event in events] == sorted(event.turn for event in events)
    kinds = "wake", "speech", "respond", "cancel"
    closings = [each for each in events if each.event_type in kinds]
    assert not closings or closings[-1].event_type in ("respond", "cancel")
    for _, turn in groupby(events, lambda event: event.turn):
        check_turn(list(turn))


def check_turn(events):
    kinds = [event.event_type for event in events]
    responds = [event for event in events if event.event_type == "respond"]
    assert [respond.revision for respond in responds] == list(range(1, len(responds) + 1))
    assert all(respond.start < respond.end <= respond.t for respond in responds)
    answers = [kind for kind in kinds if kind in ("respond", "restore", "commit")]
    if responds:
        assert answers == ["respond", "restore"] * (len(responds) - 1) + ["respond", "commit"]
        commit = events[-1]
        assert commit.event_type == "commit"
        assert (commit.text, commit.revision) == (responds[-1].text, responds[-1].revision)
    else:
        assert not answers
        assert kinds[-1] == "cancel"
    # Speech that a commit hands on to the next turn is announced again there, and closed there.
    speaking = False
    for kind in kinds:
        assert not (kind == "speech" and speaking)
        assert not (kind == "hold" and not speaking)
        speaking = kind == "speech" or (speaking and kind not in ("respond", "cancel", "commit"))
    assert not speaking
