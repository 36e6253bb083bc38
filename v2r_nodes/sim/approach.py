"""The true way from each robot to its target. Training pays for progress along it, so a detour is not punished."""

import numpy as np
from numpy.typing import NDArray

from v2r_nodes.sim.paths import find_path, resample, walking_cost
from v2r_nodes.sim.world import Points, World

_POINTS, _STEP_M = 160, 0.25
_LEAD = 4  # points from the nearest to the one that gives the direction
_SQUEEZE_COST, _SOLID_COST = 40.0, 400.0


class Approach:
    def __init__(self, count: int) -> None:
        self._ways = np.zeros((count, _POINTS), np.complex64)
        self._robots = np.arange(count)

    def follow(self, index: int, path: Points) -> None:
        way = resample(path, _STEP_M)[:_POINTS] @ np.array([1, 1j])
        self._ways[index, : len(way)], self._ways[index, len(way) :] = way, way[-1]

    def plan(self, index: int, world: World, radius_m: float, start: Points, goal: Points) -> None:
        """The target itself is solid, and may stand where the robot cannot go, so nothing is quite impassable."""
        cost = walking_cost(world.clearance_m, radius_m + 0.05, radius_m + 0.4)
        inner = cost[1:-1, 1:-1]
        inner += (inner == 0) * np.where(world.clearance_m[1:-1, 1:-1] > 0, _SQUEEZE_COST, _SOLID_COST)
        path = find_path(cost, world.cell_m, goal, start)
        self.follow(index, np.array([start, goal]) if path is None else path[::-1])

    def bearings(self, robots: NDArray) -> NDArray:
        offsets = self._ways - (robots["x"] + 1j * robots["y"]).astype(np.complex64)[:, None]
        nearest = (offsets.real**2 + offsets.imag**2).argmin(axis=1)
        return np.angle(offsets[self._robots, np.minimum(nearest + _LEAD, _POINTS - 1)]) - robots["yaw"]
