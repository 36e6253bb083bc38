"""How often a robot, placed and moving as it is, would be hit by someone whom it had not seen coming.

Such collisions are too rare to learn from. Their expected rate is known on every step, though: each mover could be
anywhere on their path, so it is the flow of those possible people into the robot's front half.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from v2r_nodes.sim.movers import STILL_MPS
from v2r_nodes.sim.simulator import Simulator
from v2r_nodes.sim.world import PATH_STEP_M, PERSON_RADIUS_M

_SHELL_M = 0.15  # the flow is measured across a band this far to each side of contact
_NOTICE_S = (0.7, 1.2, 2.0, 3.0)  # someone who was in view this long before the contact is no surprise
_HISTORY = 96  # poses, which cover the longest notice at 30 Hz
_RAY_STEP_M = 0.2


class Hazard:
    def __init__(self, sim: Simulator) -> None:
        self._sim = sim
        self._poses = np.zeros((len(sim.robots), _HISTORY, 3))

    def per_second(self) -> NDArray:
        """Call it after every step."""
        sim = self._sim
        return _rates(sim.robots, sim.movers, sim.paths, sim.clearance_cm, self._poses)


@njit(cache=True, fastmath=True)
def _saw(robot: np.record, pose: NDArray, x: float, y: float, clearance: NDArray) -> bool:
    dx, dy = x - pose[0], y - pose[1]
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    if abs(dy * cos - dx * sin) > (dx * cos + dy * sin - robot.camera_forward) * robot.half_width:
        return False
    steps = int(math.sqrt(dx * dx + dy * dy) / _RAY_STEP_M) + 1
    hidden = 0
    for step in range(1, steps):
        row, column = (pose[1] + dy * step / steps) / robot.cell_m, (pose[0] + dx * step / steps) / robot.cell_m
        hidden += clearance[int(row), int(column)] == 0
    return hidden == 0


@njit(cache=True, fastmath=True)
def _surprises(
    robot: np.record, poses: NDArray, mover: np.record, path: NDArray, at: int, direction: int, clearance: NDArray
) -> bool:
    for notice_s in _NOTICE_S:
        earlier = min(max(at - direction * int(notice_s * mover.speed / PATH_STEP_M), 0), mover.length - 1)
        frame = max(robot.steps - min(int(notice_s / robot.period), _HISTORY - 1), 1)
        if _saw(robot, poses[frame % _HISTORY], path[earlier, 0], path[earlier, 1], clearance):
            return False
    return True


@njit(cache=True, fastmath=True)
def _flow(robot: np.record, poses: NDArray, mover: np.record, path: NDArray, clearance: NDArray) -> float:
    contact_m, cos, sin = robot.radius + PERSON_RADIUS_M, math.cos(robot.yaw), math.sin(robot.yaw)
    flow, at = 0.0, 1
    while at < mover.length - 1:
        dx, dy = path[at, 0] - robot.x, path[at, 1] - robot.y
        distance = math.sqrt(dx * dx + dy * dy)
        share, ahead = 1 - abs(distance - contact_m) / _SHELL_M, dx * cos + dy * sin
        if share > 0 and ahead > 0:
            outward = (path[at + 1, 0] - path[at - 1, 0]) * dx + (path[at + 1, 1] - path[at - 1, 1]) * dy
            for direction in (-1, 1):
                closing = (robot.linear * ahead - direction * mover.speed * outward / (2 * PATH_STEP_M)) / distance
                if closing > 0 and _surprises(robot, poses, mover, path, at, direction, clearance):
                    flow += closing * share / _SHELL_M
        at += max(int((distance - contact_m - _SHELL_M) / (1.1 * PATH_STEP_M)), 1)
    return flow / (2 * mover.length)


@njit(cache=True, fastmath=True)
def _rates(robots: NDArray, movers: NDArray, paths: NDArray, clearance: NDArray, poses: NDArray) -> NDArray:
    rates = np.zeros(len(robots))
    for index in range(len(robots)):
        robot = robots[index]
        poses[index, robot.steps % _HISTORY] = robot.x, robot.y, robot.yaw
        for number in range(robot.mover_count if robot.linear >= STILL_MPS else 0):
            mover = movers[index, number]
            if not (mover.once or mover.ring):
                rates[index] += _flow(robot, poses[index], mover, paths[index, number], clearance[index])
    return rates
