"""The cost benchmarks' own arithmetic and tools. No test here is about speed."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks import smart_turn, throttle
from benchmarks.live import Run
from benchmarks.slow_device import waits_s
from edgeturn.evaluation.recordings import Recording
from examples.rig import wait_until


def test_a_wait_ends_with_the_first_respond_decided_after_the_turn():
    times = [(1.5, 2.1), (2.4, 2.9), (3.0, 3.1), (11.6, 11.7)]  # early, the answer, a later one
    events = [{"event_type": "respond", "t": t, "arrived": arrived} for t, arrived in times]
    script = SimpleNamespace(turns=[(0.5, 2.0), (6.0, 7.0)])
    (answered,) = waits_s(Run(0, 0, 0, 0, 0, events), script)
    assert answered == pytest.approx([0.9, 0.5])


def test_the_peer_is_tuned_to_trust_itself_where_it_is_right():
    turn = Recording("own/a", Path(), "ada", ((0.5, 1.0), (2.0, 3.0)))
    policy = smart_turn.tuned([turn], {turn.id: [0.31, 0.9]}, cut_off_share=0)
    assert 0.31 < policy.bar < 0.9
    assert (policy.delay_s, policy.timeout_s) == pytest.approx((0.2, 1.0))


def test_without_a_cgroup_a_process_is_stopped_in_bursts_and_then_let_go(monkeypatch):
    monkeypatch.setattr(throttle, "_own_cgroup", lambda: None)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        with throttle.throttled(child.pid, 0.1):
            wait_until(lambda: "(stopped)" in Path(f"/proc/{child.pid}/status").read_text())
        child.communicate(b"\n", timeout=30)
    assert child.returncode == 0
