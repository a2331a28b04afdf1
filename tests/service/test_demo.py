from examples import demo


def test_the_demo_shows_a_hold_and_a_repaired_turn(capsys):
    assert demo.main() == 0
    assert "call my mother on friday" in capsys.readouterr().out.splitlines()[-1].lower()
