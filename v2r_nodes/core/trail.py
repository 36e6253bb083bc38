"""The way that a target has walked. It leads round corners and between obstacles, where the straight line does not."""

import numpy as np

from v2r_nodes.core.geometry import Array, carry
from v2r_nodes.core.motion import Motion
from v2r_nodes.core.track import Track

_MARKS = 8
_SPACING_M = 0.4
_REACHED_M = 0.6
_SURE_M = 4.0  # farther off, a range is too uncertain to mark
_SMOOTH_S = 0.5
_AGE = np.arange(1, _MARKS + 1)[:, None]


class Trail:
    """Points are in the robot's frame: first the target's smoothed place, then marks from the newest to the oldest."""

    def __init__(self, count: int) -> None:
        self._robots = np.arange(count)
        self._points = np.zeros((2, 1 + _MARKS, count), np.float32)
        self._ahead = np.zeros(count, np.intp)  # how many marks the robot has yet to reach

    def update(self, target: Track, motion: Motion, dt: Array) -> None:
        points, place = self._points, np.array([target.x, target.y])
        points[:] = carry(points[0], points[1], motion)
        new = target.sighted_s < _SMOOTH_S
        points[:, 0] += (place - points[:, 0]) * np.minimum(dt / _SMOOTH_S, 1) * (target.unseen_s == 0)
        if new.any():
            points[:, :, new], self._ahead[new] = place[:, None, new], 0
        # A mark is due sooner for a step across the line of sight than for one along it, which may be noise.
        (x, y), (dx, dy) = points[:, 0], points[:, 0] - points[:, 1]
        range_m = np.hypot(x, y) + 1e-6
        along, across = (dx * x + dy * y) / range_m / (1 + 0.1 * range_m**2), (dy * x - dx * y) / range_m
        due = (np.hypot(along, across) > _SPACING_M) & (range_m < _SURE_M)
        if due.any():
            points[:, 1:, due] = points[:, :-1, due]
            self._ahead = np.minimum(self._ahead + due, _MARKS)
        distance = np.hypot(points[0, 1:], points[1, 1:])
        behind = (distance < _REACHED_M) | (distance > range_m + _SPACING_M)
        self._ahead = np.minimum(self._ahead, np.where(distance < _REACHED_M, _AGE - 1, _MARKS).min(axis=0))
        self._ahead -= behind[np.maximum(self._ahead - 1, 0), self._robots] & (self._ahead > 0)

    @property
    def end(self) -> Array:
        """Where the target was last seen."""
        return self._points[:, 0]

    def course(self) -> Array:
        """[2, robot]: the target's direction over its last few marks; shorter than 1, and 0 if it has not moved."""
        walked = self._points[:, 0] - self._points[:, 3]
        return walked / (np.hypot(*walked) + 0.4)

    def features(self) -> Array:
        """[6, robot]: the direction and nearness of the next mark, and the target's course over its last few."""
        x, y = self._points[:, self._ahead, self._robots]
        distance = np.hypot(x, y) + 1e-6
        return np.array(
            [x / distance, y / distance, np.tanh(4 * y / distance), np.exp(-distance), *(1.5 * self.course())]
        )
