"""The profiles of a batch of robots as arrays. A real robot is a batch of one.

Batched arrays put the robot on the last axis, so that these constants broadcast against them.
"""

from dataclasses import astuple

import numpy as np

from v2r_nodes.core.geometry import View
from v2r_nodes.core.profile import RobotProfile


class Fleet:
    def __init__(self, count: int) -> None:
        self.count = count
        self._table = np.ones((10, count), np.float32)
        self.radius_m, self.speed_mps, self.turn_rps, self.accel_mps2, self.turn_accel_rps2 = self._table[:5]
        self.accelerations = self._table[3:5]
        self.view = View(*self._table[5:])

    def set(self, index: int, robot: RobotProfile, aspect: float | None = None) -> None:
        body = robot.radius_m, robot.speed_mps, robot.max_turn_rps, robot.accel_mps2, robot.turn_accel_rps2
        self._table[:, index] = body + astuple(View.of(robot.camera, aspect))
