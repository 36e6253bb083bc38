"""The actors of a user's world. Gazebo draws them but lets anything pass through, so meetings are judged here."""

from collections.abc import Mapping

import numpy as np

from v2r_nodes.core.geometry import carry
from v2r_nodes.gazebo.server import Place
from v2r_nodes.sim.world import PERSON_RADIUS_M

_STRIDE_M = 0.5  # more than this in a frame is a jump back to the start of a script


class Actors:
    """Each is as wide as a person. One who came from behind, or met a standing robot, walks on through it."""

    def __init__(self, radius_m: float) -> None:
        self._reach_m = radius_m + PERSON_RADIUS_M
        self._last: dict[str, np.ndarray] = {}
        self._apart: set[str] = set()

    def meet(self, places: Mapping[str, tuple[float, float]], pose: Place, moving: bool) -> tuple[str, int]:
        """The actor whom the robot has driven into, if any, and how many have just walked into it."""
        hit, bumps = "", 0
        for name, place in places.items():
            stride = place - self._last.get(name, np.array(place))
            self._last[name] = np.array(place)
            x, y = place + stride * (np.hypot(*stride) < _STRIDE_M)  # Gazebo tells where they were a frame ago.
            ahead, left = carry(x, y, (pose[0], pose[1], pose[5]))
            if np.hypot(ahead, left) > self._reach_m:
                self._apart.add(name)
            elif name in self._apart:
                self._apart.remove(name)
                hit, bumps = (name, bumps) if moving and ahead > 0 else (hit, bumps + 1)
        return hit, bumps
