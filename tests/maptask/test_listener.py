import math
import re
from collections import Counter
from itertools import combinations
from random import Random

import pytest

from edgeturn.maptask.conditions import plan
from edgeturn.maptask.listener import STUCK_S, Kind, Listener
from edgeturn.maptask.maps import HEIGHT, WIDTH, load_maps
from edgeturn.maptask.server import PAGE

MAPS = load_maps()
VILLAGE = MAPS[0]
each_map = pytest.mark.parametrize("map_", MAPS, ids=lambda map_: map_.id)


def responses_at(name, turn_s):
    """Of many listeners, to a user who has just come to that landmark of the village."""
    landmark = next(each for each in VILLAGE.landmarks if each.name == name)
    for seed in range(300):
        listener = Listener(VILLAGE, Random(seed))
        listener.follow(20, landmark.x, landmark.y)
        yield listener.respond(21, turn_s)


@each_map
def test_a_route_runs_from_the_first_landmark_to_the_last_and_clear_of_all(map_):
    passed = [landmark for _, landmark in map_.on_the_way]
    assert (passed[0], passed[-1]) == (map_.landmarks[0], map_.landmarks[-1])
    assert len(passed) >= 7
    assert all(each.other_name for each in passed[1:-1])
    assert ((map_.route > 20) & (map_.route < (WIDTH - 20, HEIGHT - 20))).all()
    places = [(each.x, each.y) for each in map_.landmarks]
    assert min(math.dist(point, place) for point in map_.route for place in places) > 50
    assert min(math.dist(*pair) for pair in combinations(places, 2)) > 110


def test_every_icon_is_drawn_and_used():
    drawn = set(re.findall(r'<g id="(\w+)"', (PAGE / "icons.svg").read_text()))
    assert drawn == {landmark.icon for map_ in MAPS for landmark in map_.landmarks}


@each_map
def test_all_eight_kinds_come_up_and_only_the_destination_ends_it(map_):
    kinds = set()
    for seed in range(20):
        chance, t = Random(seed), 0.0
        listener = Listener(map_, chance)
        dialogue = [listener.introduction.kind]
        for x, y in [*map_.route[:-15:15], map_.route[-1]]:
            listener.follow(t, x, y)
            t += (turn_s := chance.choice([1, 2, 3, 6, 9]))
            dialogue.append(listener.respond(t, turn_s).kind)
        assert dialogue.index(Kind.ENDING) == len(dialogue) - 1
        kinds |= {*dialogue}
    assert kinds == set(Kind)
    assert len(kinds) == 8


def test_it_names_the_landmark_at_the_pointer():
    texts = {each.kind: each.text for each in responses_at("church", 2)}
    assert texts[Kind.REPRISE_FRAGMENT] == "The church, yes."
    assert texts[Kind.CLARIFICATION_REQUEST] == "The chapel?"
    assert "as far as the church" in texts[Kind.RESTART]


def test_long_turns_bring_restarts_and_requests_to_repeat():
    def share(turn_s):
        kinds = Counter(each.kind for each in responses_at("pond", turn_s))
        return (kinds[Kind.RESTART] + kinds[Kind.REPETITION_REQUEST]) / kinds.total()

    assert share(2) < 0.1 < share(7) < 0.6 < share(13)


def test_a_resting_pointer_brings_one_guess_and_its_answer_is_accepted():
    listener = Listener(VILLAGE, Random(1))
    listener.follow(0, *VILLAGE.route[95])
    listener.follow(STUCK_S - 1, *VILLAGE.route[96])
    guess = listener.respond(STUCK_S, 1)
    assert (guess.kind, guess.act) == (Kind.GUESS, "yes_no_question")
    assert guess.text == "Do I pass above the windmill?"
    assert listener.respond(STUCK_S + 4, 0.5).kind is Kind.ACKNOWLEDGEMENT


def test_a_pointer_off_the_route_or_strayed_to_its_end_gets_nobody_there():
    listener = Listener(VILLAGE, Random(1))
    listener.follow(0, WIDTH, HEIGHT)
    assert listener.progress == 0
    listener.follow(1, *VILLAGE.route[-1])
    assert listener.respond(2, 1).kind is not Kind.ENDING
    assert listener.respond(4, 1).kind is Kind.ENDING


def test_a_plan_is_a_practice_and_two_maps_of_each_condition_in_any_order():
    plans = [plan(f"secret/{number}") for number in range(100)]
    for practice, *tests in plans:
        assert (practice.practice, practice.condition) == (True, "trained")
        assert Counter(task.condition for task in tests) == {"trained": 2, "random": 2}
        assert {task.map for task in (practice, *tests)} == set(MAPS)
    assert len({tuple(task.condition for task in each) for each in plans}) == 6
    assert plan("secret/7") == plans[7]
    assert {task.condition for task in plan("secret/7", "random")} == {"random"}
