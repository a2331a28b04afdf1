"""Dialogues and presses here are made up. The paper's own counts check the statistics."""

import pytest

from edgeturn.maptask.dialogue import Dialogue, Setting, Summary, Unit
from edgeturn.maptask.perception import blame, compare_counts, compare_shares, tally
from edgeturn.maptask.report import report

EARLY = Unit(1.0, 3.0, response_s=3.3)
HELD = Unit(7.0, 9.0)
DELAYED = Unit(10.5, 12.0, response_s=14.3)
LAST = Unit(20.0, 21.0, response_s=21.5)
UNITS = EARLY, HELD, DELAYED, LAST


def judged(condition, practice=False, **presses):
    setting = Setting("ada", "village", condition, practice, "2030-01-01", "none", 1.0, True)
    return Dialogue(None, setting, Summary(24.0, UNITS), {}, presses)


def rows_of(*dialogues):
    return {row[0]: row[1:] for table in report(dialogues, 0) for row in table.rows}


@pytest.mark.parametrize(
    ("press_s", "unit"),
    [
        (2.0, None),  # before any pause
        (3.35, None),  # sooner than anyone reacts
        (3.9, EARLY),
        (6.8, None),  # long after
        (10.0, HELD),
        (11.5, HELD),  # though the user has gone on
        (13.5, DELAYED),  # while waiting
        (15.0, DELAYED),  # at the late response
        (22.0, LAST),
    ],
)
def test_a_press_is_about_the_last_thing_that_could_be_noticed(press_s, unit):
    assert blame(UNITS, [press_s]) == [unit and UNITS.index(unit)]


def test_each_unit_counts_once_for_each_judge_and_practice_not_at_all():
    dialogues = [
        judged("random", bo=(0.5, 3.9, 4.1, 13.5, 15.0), cy=(10.0,)),
        judged("trained", bo=()),
        judged("trained"),
        judged("trained", practice=True, bo=(3.9,)),
    ]
    trained, random = tally(dialogues).values()
    assert (random.presses, random.unexplained, random.units) == (6, 1, 8)
    assert (random.false_responses, random.misses, random.true_holds) == (1, 2, 1)
    assert (sorted(random.early_s), random.delayed_s) == (
        pytest.approx([0.3, 0.5, 0.5]),
        pytest.approx([2.3]),
    )
    assert (trained.presses, trained.units, trained.faults) == (0, 4, 0)

    rows = rows_of(*dialogues)
    assert rows["Presses"] == ["0", "6"]
    assert rows["Units faulted"] == ["0 (0.0%)", "3 (37.5%)"]
    assert rows["…their mean time"] == ["400 ms (SD 141)", "433 ms (SD 115)"]
    assert rows["Respond: precision, recall, F"][1] == "80.0%, 66.7%, 72.7%"
    assert rows["Hold: precision, recall, F"][1] == "33.3%, 50.0%, 40.0%"
    assert rows["Is one condition faulted more often?"] == ["1.50", "0.221 (too few to trust)"]


def test_the_papers_counts_give_the_papers_statistics():
    presses = compare_counts([141, 49], exposures=[1, 1])
    assert (presses.statistic, presses.p < 0.001) == (pytest.approx(44.54, abs=0.01), True)
    early_and_delayed = [[210, 57], [292, 20]]  # Table 12
    assert compare_shares(early_and_delayed).statistic == pytest.approx(27.844, abs=0.001)


def test_more_presses_on_more_speech_are_no_difference():
    assert compare_counts([100, 50], exposures=[600, 300]).p == pytest.approx(1)


def test_one_condition_alone_is_reported_and_not_tested():
    rows = rows_of(judged("trained", bo=(3.9,)))
    assert rows["False responses"] == ["1", "0"]
    assert [row[1] for name, row in rows.items() if name.endswith("?")] == ["too few to test"] * 3
    assert "nan" not in str(rows)


def test_an_empty_folder_has_no_results():
    *_, perception = report([], 0)
    assert (perception.rows, perception.note.startswith("Nothing yet")) == ([], True)
