"""Perception and guidance for one simulated robot, with a user who clicks on whatever the episode has chosen."""

from contextlib import suppress

import numpy as np

from v2r_nodes.core.command import Command
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.guidance import Guidance
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.segmenter import Segmenter
from v2r_nodes.core.vocabulary import PERSON, TARGET, Labels
from v2r_nodes.sim.simulator import Simulator
from v2r_nodes.sim.world import FIRST_MOVER

_ROWS = 120  # of the label image; a segmenter gets twice that, and the tracker's colour frame half
_PATIENCE = 5  # frames for which the user waits for the object to bear its own label


class Operator:
    def __init__(self, sim: Simulator, index: int, robot: RobotProfile, swap: str, segmenter: Segmenter | None) -> None:
        self._sim, self._index, self._segmenter = sim, index, segmenter
        self._size = round(_ROWS * robot.camera.aspect), _ROWS
        self.guidance = Guidance(robot)
        self.guidance.change(swap=swap)
        self._waited: int | None = None
        self._guided: Labels

    def choose(self) -> None:
        self.guidance.change(target="")
        self._waited = 0

    def look(self, pose: np.ndarray, command: Command) -> Labels:
        """The guided label image of the present frame."""
        sim, index, (width, height) = self._sim, self._index, self._size
        robot = sim.robots[index]
        rgb: np.ndarray | None
        if self._segmenter:
            rgb = sim.colour_and_depth(index, 2 * width, 2 * height)[0]
            labels = self._segmenter(rgb)
        else:
            shrunk = 2 if robot["target"] >= FIRST_MOVER else 1  # people are large, and colour is slow to draw
            rgb = sim.colour_and_depth(index, width // shrunk, height // shrunk)[0]
            labels = sim.labels(width, height, slice(index, index + 1))[0]
        self._guided = self.guidance.apply(labels, float(robot["time"]), tuple(pose), rgb, command)
        if self._waited is not None:
            self._click(labels, self._waited)
        return self._guided

    def _shown(self) -> np.ndarray:
        return self._sim.things(self._index, *self._guided.shape[::-1]) == self._sim.robots["target"][self._index]

    def _click(self, labels: Labels, waited: int) -> None:
        boxes, thing = self._sim.boxes[self._index], self._sim.robots["target"][self._index]
        label = PERSON if thing >= FIRST_MOVER else boxes["label"][boxes["thing"] == thing][0]
        spots = np.argwhere(self._shown() & ((labels == label) | (waited >= _PATIENCE)))
        self._waited = waited + 1
        if len(spots):
            row, column = spots[np.abs(spots - spots.mean(axis=0)).sum(axis=1).argmin()]
            with suppress(UserError):
                self.guidance.click((column + 0.5) / labels.shape[1], (row + 0.5) / labels.shape[0])
                self._waited = None

    def has_the_right_target(self) -> bool:
        """Whether most of what guidance marks is the chosen object."""
        marked = self._guided == TARGET
        return bool(2 * np.count_nonzero(marked & self._shown()) > np.count_nonzero(marked))
