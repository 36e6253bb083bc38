"""Whether the robot may move, and why not. No I/O and no clock: every time is an argument."""

from enum import Enum

LONG_FAULT_S = 2.0
FIRST_ARMING_S = 8.0  # DDS repeats a lost announcement after 3 s, so discovery can outlast LONG_FAULT_S.

REASONS = {
    "disabled": "call the service policy/enable to drive",
    "starting": "the policy has only just started",
    "emergency_stop": "emergency_stop was true; publish false there before enabling",
    "takeover": "another publisher sent a movement command to the base",
    "no_frames": "label images are not arriving; check the camera and the perception and guidance nodes",
    "frozen": "the camera repeats one picture although the robot should be moving",
    "too_late": "frames arrive too late, or the camera's clock is offset; synchronise it, or set camera_clock to own",
    "time_jump": "the clock or the camera's stamps jumped",
    "clock_stopped": "use_sim_time is set, but /clock does not advance",
    "lens_covered": "the picture is featureless; uncover the lens",
    "too_dark": "the picture is too dark; add light, or uncover the lens",
    "too_bright": "the picture is too bright; check the camera's exposure",
    "no_floor": "no floor is in view, and turning found none",
    "model_failed": "a model failed or gave non-finite values",
    "no_scan": "the lidar has gone silent or sends unusable scans",
    "lidar_veto": "the lidar sees something in the way",
    "no_base": "nothing subscribes to the command topic, so its type is unclear; start the base, or set cmd_vel_type",
    "base_type": "the command topic's subscribers take the other type, or both Twist and TwistStamped; "
    "set cmd_vel_type to the base's",
    "no_watchdog": "no watchdog answers; start one on the computer that the base is on",
    "arming": "waiting for the watchdog to confirm that it can reach the base",
    "watchdog_exit": "the watchdog was told to exit",
    "watchdog_stop": "the watchdog stopped the base, because the policy exited, hung or was cut off",
    "launcher": "the terminal or launcher that started the stack died or was suspended",
    "shutdown": "a process of the stack was told to exit, or failed",
}
"""Every reason for which safety stops the robot, and what the owner is told."""


class State(Enum):
    DISABLED = "disabled"
    WAITING = "waiting"  # enabled, but never yet ready: start-up may take as long as it needs
    DRIVING = "driving"
    PAUSED = "paused"  # by a fault that is still short


class Event(Enum):
    ENABLE = "enable"
    DISABLE = "disable"
    GOOD = "good"
    FAULT = "fault"
    LONG_FAULT = "long_fault"


_NEXT = {
    State.DISABLED: {Event.ENABLE: State.PAUSED},
    State.WAITING: {Event.DISABLE: State.DISABLED, Event.GOOD: State.DRIVING},
    State.DRIVING: {Event.DISABLE: State.DISABLED, Event.FAULT: State.PAUSED, Event.LONG_FAULT: State.DISABLED},
    State.PAUSED: {Event.DISABLE: State.DISABLED, Event.GOOD: State.DRIVING, Event.LONG_FAULT: State.DISABLED},
}


def next_state(state: State, event: Event) -> State:
    return _NEXT[state].get(event, state)


class Safety:
    """`fault` is what is wrong now. `reason` is why the robot may not move, and outlasts the fault that disabled it."""

    def __init__(self, enabled: bool = False) -> None:
        self.state = State.WAITING if enabled else State.DISABLED
        self.fault = ""
        self._disabled_by = "disabled"
        self._fault_since_s = 0.0
        self._been_ready = self._has_driven = False

    @property
    def reason(self) -> str:
        return self._disabled_by if self.state is State.DISABLED else self.fault

    def enable(self, now_s: float) -> None:
        """A fault that is present gets two seconds to clear, so that the robot never sets off long afterwards."""
        if self.state is State.DISABLED:
            self._fault_since_s = now_s
            self.state = next_state(self.state, Event.ENABLE) if self._been_ready else State.WAITING

    def disable(self, reason: str = "disabled") -> None:
        self.state, self._disabled_by = next_state(self.state, Event.DISABLE), reason

    def update(self, now_s: float, fault: str = "", since_s: float | None = None) -> None:
        """Say what is wrong now, if anything. `since_s` dates a fault that took time to notice."""
        if self.state is State.DRIVING:
            self._fault_since_s = now_s if since_s is None else since_s
        cause = fault or (self.fault if self.state is State.PAUSED else "")
        allowed_s = FIRST_ARMING_S if cause == "arming" and not self._has_driven else LONG_FAULT_S
        if cause and now_s - self._fault_since_s >= allowed_s and self.state is not State.WAITING:
            event = Event.LONG_FAULT
        else:
            event = Event.FAULT if fault else Event.GOOD
        before, self.state = self.state, next_state(self.state, event)
        if self.state is State.DISABLED and before is not State.DISABLED:
            self._disabled_by = cause
        self.fault = fault
        self._been_ready |= not fault
        self._has_driven |= self.state is State.DRIVING
