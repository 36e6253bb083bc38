"""Which pose goes with a frame."""

import math
from collections import deque
from typing import Any

from v2r_nodes.core.command import Pose

STALE_S = 0.5


class RecentPoses:
    """`used_s` is the stamp of the odometry that `at` gave last."""

    def __init__(self) -> None:
        self.used_s: float | None = None
        self._poses: deque[tuple[float, Pose]] = deque(maxlen=50)
        self._heard_s = -math.inf

    def add(self, odometry: Any, now_s: float) -> None:
        """Take anything with an Odometry message's fields."""
        place, q, stamp = odometry.pose.pose.position, odometry.pose.pose.orientation, odometry.header.stamp
        yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z))
        if math.isfinite(place.x + place.y + yaw):
            self._poses.append((stamp.sec + stamp.nanosec * 1e-9, (place.x, place.y, yaw)))
            self._heard_s = now_s

    def at(self, stamp_s: float, now_s: float) -> Pose | None:
        """The pose nearest a frame's stamp; the newest if the two clocks differ; None if odometry is silent."""
        if now_s - self._heard_s > STALE_S:
            self.used_s = None
            return None
        nearest = min(reversed(self._poses), key=lambda entry: abs(entry[0] - stamp_s))
        self.used_s, pose = nearest if abs(nearest[0] - stamp_s) < 0.1 else self._poses[-1]
        return pose
