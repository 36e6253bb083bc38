"""The episodes that training draws: every kind of building, and a range of robots and conditions."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.sim.arena import TOUCH_M, Episode
from v2r_nodes.sim.conditions import TRAINED_RANGE, random_conditions, random_robot
from v2r_nodes.sim.scenarios import find_scenario, stream
from v2r_nodes.sim.world import World

_WORLDS = 300
_USES = 12  # episodes a world, on average; building one costs as much as several hundred steps


class Curriculum:
    """With a `robot`, only that robot is driven; otherwise each episode draws one from TRAINED_RANGE."""

    def __init__(self, task: str, robot: RobotProfile | None = None, scenario: str | Path = "training") -> None:
        self._task, self._robot, self._build = task, robot, find_scenario(scenario)
        self.seed(0)

    def seed(self, seed: int | tuple[int, ...]) -> None:
        self._seed, self._rng, self._built = seed, stream(seed, 0, training=True), 0
        self._worlds: list[tuple[float, World]] = []

    def _world(self, rng: Generator) -> tuple[float, World]:
        if self._worlds and rng.random() > max(1 / _USES, 1 - len(self._worlds) / 100):
            return self._worlds[rng.integers(len(self._worlds))]
        low, high = TRAINED_RANGE["radius_m"]
        radius_m = self._robot.radius_m if self._robot else min(rng.triangular(low, 0.18, high + 0.03), high)
        self._built += 1
        world = self._build(radius_m, stream(self._seed, self._built, training=True))
        self._worlds = [*self._worlds[1 - _WORLDS :], (radius_m, world)]
        return self._worlds[-1]

    def __call__(self) -> Episode:
        rng = np.random.default_rng(self._rng.integers(1 << 62))
        radius_m, world = self._world(rng)
        episode = Episode(self._task, world, self._robot or random_robot(rng, radius_m), random_conditions(rng), rng)
        if self._task == "follow":
            if rng.random() < 0.65 and world.boxes["thing"].max() > 5:
                episode.task = "switch"
            touches = episode.task == "switch" and rng.random() < 0.3
            episode.standoff_m = TOUCH_M if touches else rng.triangular(0.3, 0.8, 1.5)
            episode.crossing = int(rng.choice([0, 1, 3, 3]))
        return episode
