import itertools
import random

import pytest

from v2r_nodes.core.safety import Event, Safety, State, next_state

OFF, WAIT, GO, PAUSE = State.DISABLED, State.WAITING, State.DRIVING, State.PAUSED
EXPECTED = {  # enable, disable, good, fault, long fault
    OFF: (PAUSE, OFF, OFF, OFF, OFF),
    WAIT: (WAIT, OFF, GO, WAIT, WAIT),
    GO: (GO, OFF, GO, PAUSE, OFF),
    PAUSE: (PAUSE, OFF, GO, PAUSE, OFF),
}


def in_state(state):
    """A machine that reached `state` at time 0."""
    safety = Safety(enabled=True)
    safety.update(0.0, "no_frames" if state is WAIT else "")
    if state is PAUSE:
        safety.update(0.0, "too_dark")
    if state is OFF:
        safety.disable()
    assert safety.state is state
    return safety


@pytest.mark.parametrize("state, event", list(itertools.product(State, Event)))
def test_every_event_in_every_state(state, event):
    safety = in_state(state)
    {
        Event.ENABLE: lambda: safety.enable(0.1),
        Event.DISABLE: lambda: safety.disable("takeover"),
        Event.GOOD: lambda: safety.update(0.1),
        Event.FAULT: lambda: safety.update(0.1, "too_dark"),
        Event.LONG_FAULT: lambda: safety.update(2.0, "too_dark", since_s=0.0),
    }[event]()
    assert safety.state is next_state(state, event) is EXPECTED[state][list(Event).index(event)]


@pytest.mark.parametrize("length_s, state, reason", [(1.99, GO, ""), (2.0, OFF, "too_dark")])
def test_only_a_short_fault_ends_by_itself(length_s, state, reason):
    safety = in_state(PAUSE)
    safety.update(length_s)
    assert (safety.state, safety.reason) == (state, reason)


def test_faults_in_a_row_count_as_one():
    safety = in_state(PAUSE)
    safety.update(1.5, "no_frames")
    safety.update(2.1, "frozen")
    assert (safety.state, safety.reason) == (OFF, "frozen")


def test_start_up_may_take_long_but_a_later_enable_does_not_wait():
    safety = Safety()
    safety.update(0.0, "no_frames")
    safety.enable(1.0)
    safety.update(100.0, "no_frames")
    safety.update(101.0)
    assert safety.state is GO
    safety.disable()
    safety.enable(200.0)
    safety.update(200.0, "too_dark")
    safety.update(300.0)
    assert (safety.state, safety.reason) == (OFF, "too_dark")


@pytest.mark.parametrize(
    "driven, faults, state",
    [
        (False, {0.0: "arming", 7.0: "arming", 7.1: ""}, GO),
        (False, {0.0: "arming", 8.0: ""}, OFF),
        (False, {0.0: "arming", 3.0: "too_dark", 3.1: ""}, OFF),
        (True, {0.0: "arming", 2.0: ""}, OFF),
    ],
)
def test_only_the_first_arming_may_outlast_two_seconds_and_not_for_long(driven, faults, state):
    safety = Safety(enabled=driven)
    safety.update(-1.0)
    safety.disable()
    safety.enable(0.0)
    for now_s, fault in faults.items():
        safety.update(now_s, fault)
    assert safety.state is state


@pytest.mark.parametrize("seed", range(20))
def test_it_never_drives_with_a_fault_or_leaves_disabled_unasked(seed):
    rng, safety, now_s = random.Random(seed), Safety(), 0.0
    for _ in range(500):
        now_s, before, action = now_s + rng.expovariate(2), safety.state, rng.random()
        if action < 0.15:
            safety.enable(now_s)
        elif action < 0.2:
            safety.disable("takeover")
        else:
            fault = rng.choice(["", "frozen"])
            safety.update(now_s, fault)
            assert (safety.state is GO) == (safety.reason == "")
            assert not (fault and safety.state is GO)
            assert before is not OFF or safety.state is OFF
