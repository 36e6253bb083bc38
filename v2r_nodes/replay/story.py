"""What a rerun comes to: its counts, and the curves, bands and events of its report. It keeps little of each frame."""

from array import array
from collections import Counter

import numpy as np

from v2r_nodes.core.command import Command
from v2r_nodes.core.safety import REASONS
from v2r_nodes.replay.rerun import Decision, Event

SPEED, TURN, DELAY = "Speed, m/s", "Turn, rad/s (left is up)", "Delay since the frame was taken, ms"
STOPS, TARGET, DIFFERENCES = "Stops", "Target", "Differences from the recording"
_APART_S = 1.0  # Differences closer together than this are one event.


class Story:
    """Its times count from the first frame. `decisions` are the frames on which safety let the policy decide."""

    def __init__(self) -> None:
        self.frames = self.decisions = self.segmented = self.undecodable = 0
        self.compared = self.differing = self.differing_stops = 0
        self.first_difference = self.frame_error = ""
        self.time_s = 0.0
        self.reasons: Counter[str] = Counter()
        self.events: list[tuple[float, str]] = []
        self.bands: dict[str, list[tuple[float, str]]] = {STOPS: [], TARGET: [], DIFFERENCES: []}
        self._curves: dict[tuple[str, bool], array] = {}
        self._start_s: float | None = None
        self._guidance = {"target": "", "swap": [], "remap": [], "choice": 0}
        self._frame_differed, self._differed_s = False, -np.inf

    def add(self, item: Decision | Event) -> float | None:
        """The item's time; None before the first frame."""
        if self._start_s is None:
            if isinstance(item, Event):
                self.events.append((0.0, item.text))
            if isinstance(item, Event) or item.frame is None:
                return None
            self._start_s = item.now_s
        self.time_s = max(self.time_s, item.now_s - self._start_s)
        if isinstance(item, Event):
            self.events.append((self.time_s, item.text))
            return self.time_s
        self._count(item)
        self._compare(item)
        self._follow_guidance(item.guidance)
        command = item.command
        stop = "" if command.moving else command.reason or "standing"
        if stop == "no_frames" and self.frames == 1 and self.time_s < _APART_S:
            stop = "starting"  # The robot waits for a second frame, to know the camera's rate.
        text = f"Stop, {stop}: {REASONS[stop]}" if stop in REASONS else f"Stop, {stop}"
        if self._band(STOPS, stop) and stop and not self._said_lately(text):
            self.events.append((self.time_s, text))
        other = item.recorded or (Command(*item.driven) if item.driven else None)
        for each, behind in ((command, False), (other, True)):
            if each is not None:
                self._plot(SPEED, behind, each.linear_mps)
                self._plot(TURN, behind, each.angular_rps)
        if item.delay_s is not None:
            self._plot(DELAY, False, 1000 * item.delay_s)
        return self.time_s

    def curves(self, behind: bool) -> dict[str, np.ndarray]:
        """The rerun's, or those that the bag holds, which are drawn behind them."""
        return {name: np.reshape(points, (-1, 2)) for (name, side), points in self._curves.items() if side == behind}

    def _count(self, decision: Decision) -> None:
        frame = decision.frame
        if frame:
            self.frames += 1
            self.decisions += decision.command.reason not in REASONS.keys() - {"lidar_veto"}
            self.reasons[decision.command.reason] += 1
            if frame.seen:
                self.segmented += frame.seen.sight is not None
                self.undecodable += bool(frame.seen.error)
                self.frame_error = self.frame_error or frame.seen.error

    def _compare(self, decision: Decision) -> None:
        if decision.recorded is None:
            return
        if decision.frame:
            self.compared += 1
            self.differing += decision.differs
            self._frame_differed = decision.differs
        elif decision.differs and not self._frame_differed:  # Otherwise it only repeats the frame's difference.
            self.differing_stops += 1
        self._band(DIFFERENCES, "differs" * decision.differs)
        if decision.differs:
            text = f"recorded {described(decision.recorded)}; now {described(decision.command)}"
            self.first_difference = self.first_difference or f"at {self.time_s:.2f} s: {text}"
            if self.time_s - self._differed_s > _APART_S:
                self.events.append((self.time_s, f"Differs: {text}"))
            self._differed_s = self.time_s

    def _follow_guidance(self, state: dict) -> None:
        before, self._guidance = self._guidance, state
        self._band(TARGET, state["target"])
        if state["choice"] != before["choice"] and (state["target"] or before["target"]):
            self.events.append((self.time_s, f"Target: {state['target'] or 'none'}"))
        for name in ("swap", "remap"):
            if state[name] != before[name]:
                self.events.append((self.time_s, f"{name.title()}: {', '.join(state[name]) or 'none'}"))

    def _band(self, name: str, text: str) -> bool:
        band = self.bands[name]
        changed = not band or band[-1][1] != text
        if changed:
            band.append((self.time_s, text))
        return changed

    def _said_lately(self, text: str) -> bool:
        return any(said == text and self.time_s - time_s < 2 * _APART_S for time_s, said in self.events[-3:])

    def _plot(self, name: str, behind: bool, value: float) -> None:
        points = self._curves.setdefault((name, behind), array("d"))
        if not points or points[-1] != value:
            points.extend((self.time_s, value))


def described(command: Command) -> str:
    return f"{command.linear_mps:.3g} m/s, {command.angular_rps:+.3g} rad/s ({command.reason})"
