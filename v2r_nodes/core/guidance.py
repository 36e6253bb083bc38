"""Rewrites label images on command: one instance becomes the target, and classes are swapped or remapped."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.command import Command, Pose
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.fleet import Fleet
from v2r_nodes.core.geometry import View
from v2r_nodes.core.motion import FrameClock, Reckoner, pose_column
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.rewrite import Pairs, format_pairs, moves, parse_pairs, rewrite_table
from v2r_nodes.core.tracker import Tracker
from v2r_nodes.core.vocabulary import NAMES, ROLES, TARGET, Labels, Role, class_id, class_ids

_STILL = (0.0, 0.0, 0.0)
_NOT_THINGS = {TARGET, *class_ids("floor road wall ceiling sky")}
_CLICK_SLACK = 0.02  # of the picture's width, since a thin leg is hard to hit


class Guidance:
    """`classes` are those that the segmenter can give, or None while that is not known."""

    def __init__(self, robot: RobotProfile, classes: Sequence[str] | None = None) -> None:
        self.robot, self.classes = robot, classes
        self._swap: Pairs = []
        self._remap: Pairs = []
        self._table = rewrite_table([], [])
        self._tracker: Tracker | None = None
        self._choice = 0
        self._fleet, self._clock = Fleet(1), FrameClock()
        self._reckoner = Reckoner(self._fleet)
        self._shaped_for: tuple | None = None
        self._frame: tuple[Labels, View, NDArray | None] | None = None

    def change(
        self,
        target: str | None = None,
        swap: str | Sequence[str] | None = None,
        remap: str | Sequence[str] | None = None,
    ) -> None:
        """None keeps a setting and an empty value clears it. If anything is refused, nothing changes."""
        swapped = self._swap if swap is None else parse_pairs(swap, "swap")
        remapped = self._remap if remap is None else parse_pairs(remap, "remap")
        table = rewrite_table(swapped, remapped)
        for source, _ in moves(swapped if swap else [], remapped if remap else []):
            self._require(source)
        if target is not None:
            tracker = self._look_for(class_id(target)) if target.strip() else None
            if tracker:
                self._require(tracker.label)
            self._choose(tracker)
        self._swap, self._remap, self._table = swapped, remapped, table

    def next_instance(self) -> None:
        """Step to the next object of the target's class, from left to right."""
        if self._tracker is None or self._frame is None:
            raise UserError("there is no target in a picture to step from; choose a class first")
        tracker = self._look_for(self._tracker.label)
        if not tracker.step_on_from(self._tracker):
            raise UserError(f"no other {NAMES[tracker.label]} is in view; the target is unchanged")
        self._choose(tracker)

    def click(self, u: float, v: float) -> None:
        """Follow what the last picture shows at (u, v), which run from 0 to 1, rightwards and downwards."""
        if self._frame is None:
            raise UserError("no picture has arrived yet; click again once one has")
        if not (0 <= u <= 1 and 0 <= v <= 1):
            raise UserError("the click is outside the picture; click on the thing to follow")
        labels = self._frame[0]
        rows, columns = labels.shape
        row, column, slack = min(int(v * rows), rows - 1), min(int(u * columns), columns - 1), _CLICK_SLACK * columns
        top, left = max(int(row - slack), 0), max(int(column - slack), 0)
        window = labels[top : int(row + slack) + 1, left : int(column + slack) + 1]
        things = ~np.isin(window, list(_NOT_THINGS)) & (window < len(NAMES)) & (ROLES[window] != Role.FLOOR)
        spots = np.argwhere(things) + (top, left)
        if not len(spots):
            raise UserError("there is no object at that point; click on the thing to follow")
        row, column = spots[np.hypot(*(spots - (row, column)).T).argmin()]
        tracker = self._look_for(int(labels[row, column]))
        tracker.pick(row, column)
        self._choose(tracker)

    def apply(
        self,
        labels: Labels,
        stamp_s: float,
        pose: Pose | None = None,
        rgb: NDArray | None = None,
        command: Command | None = None,
    ) -> Labels:
        """Rewrite one frame. `rgb` tells people apart; `command`, the last one sent, stands in for a missing pose."""
        if self._shaped_for != (self.robot, labels.shape):
            self._shaped_for = (self.robot, labels.shape)
            self._fleet.set(0, self.robot)
            self._view = View.of(self.robot.camera, labels.shape[1] / labels.shape[0])
        self._frame = labels, self._view, rgb
        dt = self._clock.tick(stamp_s)
        out: Any = cv2.LUT(labels, self._table)
        if self._tracker:
            self._reckoner.command[:, 0] = (command.linear_mps, command.angular_rps) if command else 0
            motion = tuple(float(part[0]) for part in self._reckoner.update(dt, pose_column(pose)))
            self._tracker.update(*self._frame, motion, float(dt[0]))
            self._tracker.paint(out, TARGET)
        else:
            self._reckoner.reset(0)
        return out

    def state(self) -> dict[str, Any]:
        """What is in force. `choice` counts the targets chosen, so it changes with the instance too."""
        tracking = self._tracker.status if self._tracker else "none"
        return {
            "target": NAMES[self._tracker.label] if self._tracker else "",
            "swap": format_pairs(self._swap),
            "remap": format_pairs(self._remap),
            "tracking": tracking,
            "in_view": tracking == "in_view",
            "choice": self._choice,
        }

    def summary(self) -> str:
        state = self.state()
        seen = {"in_view": "in view", "lost": "lost; choose it again"}.get(state["tracking"], "not in view")
        parts = [f"target: {state['target']} ({seen})" if state["target"] else "no target"]
        return "; ".join(parts + [f"{key}: {', '.join(state[key])}" for key in ("swap", "remap") if state[key]])

    def _require(self, label: int) -> None:
        if self.classes is not None and NAMES[label] not in self.classes:
            raise UserError(f"the segmenter cannot see {NAMES[label]!r}; it gives {', '.join(self.classes)}")

    def _look_for(self, label: int) -> Tracker:
        """A tracker that has seen the last picture, and holds the nearest object in it."""
        if label in _NOT_THINGS:
            raise UserError(f"{NAMES[label]!r} is not a thing that can be followed; choose an object's class")
        tracker = Tracker(label)
        if self._frame:
            tracker.update(*self._frame, _STILL, 0.0)
        return tracker

    def _choose(self, tracker: Tracker | None) -> None:
        self._tracker = tracker
        self._choice += 1
