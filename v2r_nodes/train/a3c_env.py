"""The simulator under the paper's rules, for A3C's workers."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.scan import SIZE
from v2r_nodes.sim import paper
from v2r_nodes.sim.arena import TOUCH_M, Arena, Episode
from v2r_nodes.sim.conditions import Conditions
from v2r_nodes.sim.indoor import WIDE
from v2r_nodes.sim.pictures import pictures, shows_target
from v2r_nodes.sim.scenarios import find_scenario, stream
from v2r_nodes.sim.scores import paper_reward
from v2r_nodes.sim.world import World

_FURNISHINGS = 16  # of each layout
_ATTEMPTS = 20
_OUR_REWARD = 0.01  # which brings ours to the size of the paper's
_CONDITIONS = Conditions(rate_hz=paper.RATE_HZ)


class PaperEnv:
    """`seed` fixes the worlds, and `rng` draws the episodes in them. `totals` gets each episode's paper reward."""

    def __init__(
        self,
        count: int,
        model: paper.Model,
        task: str,
        robot: RobotProfile,
        scenario: str | Path,
        seed: int,
        rng: np.random.Generator,
    ) -> None:
        self._model, self._task, self._robot, self._seed, self._rng = model, task, robot, seed, rng
        self._builders = [find_scenario(name) for name in (WIDE if scenario == "training" else [scenario])]
        self._velocities = model.actions(robot) * np.array([robot.speed_mps, robot.max_turn_rps])
        self._worlds: dict[int, World] = {}
        self._arena, (self._in_sight, self._earned) = Arena(count), np.zeros((2, count))
        self.totals: list[float] = []
        for index in range(count):
            self._begin(index)
        self._look()

    def _begin(self, index: int) -> None:
        self._in_sight[index] = self._earned[index] = 0
        for attempts_left in reversed(range(_ATTEMPTS)):
            number = int(self._rng.integers(_FURNISHINGS * len(WIDE)))
            try:
                if number not in self._worlds:
                    build = self._builders[number % len(self._builders)]
                    self._worlds[number] = build(self._robot.radius_m, stream(self._seed, number, training=True))
                world = self._worlds[number]
                episode = Episode(self._task, world, self._robot, _CONDITIONS, self._rng, TOUCH_M, steps=paper.STEPS)
                return self._arena.begin(index, episode)
            except UserError:  # this world allows no start
                if not attempts_left:
                    raise
        return None

    def _look(self) -> None:
        model, sim = self._model, self._arena.sim
        self.pictures = pictures(sim, model.sight, model.size, randomised=model.randomised)
        self._paid: NDArray | bool = True
        if self._task == "follow":
            self._paid = shows_target(self.pictures if model.sight == "labels" else sim.labels(SIZE, SIZE))

    def step(self, actions: NDArray) -> tuple[NDArray, NDArray]:
        """The rewards, and whose episodes ended. `pictures` then shows the start of their next."""
        arena, commands = self._arena, self._velocities[actions]
        ours = arena.step(commands) * _OUR_REWARD if self._model.our_reward else arena.advance(commands)  # type: ignore[func-returns-value]
        self._in_sight += self._paid & ~arena.collided
        earned = paper_reward(self._in_sight, arena.touched)
        rewards, self._earned = earned - self._earned, earned
        ended = arena.collided | arena.touched | arena.timed_out
        for index in np.flatnonzero(ended).tolist():
            self.totals.append(float(earned[index]))
            self._begin(index)
        self._look()
        return rewards if ours is None else ours, ended
