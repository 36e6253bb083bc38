"""Scores the robot's own segmenter, guidance, policy and guard on episodes that training never draws."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.command import Command
from v2r_nodes.core.driver import SEARCH_S, STANDOFF_M, Driver
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.policy import caveat
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.progress import Progress
from v2r_nodes.core.rewrite import parse_pairs, rewrite_table
from v2r_nodes.core.scan import SIZE, shrink
from v2r_nodes.core.segmenter import Segmenter
from v2r_nodes.core.vocabulary import ROLES, Role, class_id
from v2r_nodes.sim import paper
from v2r_nodes.sim.arena import TOUCH_M, Arena, Episode
from v2r_nodes.sim.barn import BarnCourses
from v2r_nodes.sim.conditions import Conditions
from v2r_nodes.sim.judging import Judge
from v2r_nodes.sim.operator import Operator
from v2r_nodes.sim.physics import UNSEEN_S
from v2r_nodes.sim.pictures import pictures, shows_target
from v2r_nodes.sim.scenarios import find_scenario, stream
from v2r_nodes.sim.scores import Outcome, summarise
from v2r_nodes.sim.top_view import draw_top_view
from v2r_nodes.sim.unaided import NO_GUARD, Unaided, load_any_policy
from v2r_nodes.sim.world import FIRST_MOVER, SCENERY

_BATCH = 800
_LEAST_SHARE = 20  # episodes; fewer do not repay starting a process
_PICTURES, _PICTURE_PX = 6, 560  # of failures, and again of successes


@dataclass(frozen=True)
class Trial:
    task: str
    scenario: str | Path
    robot: RobotProfile
    episodes: int
    seed: int = 0
    conditions: Conditions = field(default_factory=Conditions)
    policy: str | Path | None = None
    segmenter: str | Path | None = None  # None takes the renderer's labels
    guarded: bool = True
    standoff_m: float = STANDOFF_M
    crossing: int = 0
    leader_mps: float = 0.0
    swap: str = ""
    steps: int = 0  # if given, episodes last this long, and the renderer marks the target in place of guidance

    def under_paper_rules(self) -> "Trial":
        conditions = replace(self.conditions, rate_hz=paper.RATE_HZ)
        return replace(self, conditions=conditions, standoff_m=TOUCH_M, steps=paper.STEPS)


class Evaluation:
    """An episode ends at its first collision. With `draw`, `pictures` gets top views of some, the failures first."""

    def __init__(self, trial: Trial, draw: bool = False) -> None:
        self._trial, self._draw = trial, draw
        self._policy = load_any_policy(trial.task, trial.policy)
        self._segmenter = Segmenter(trial.segmenter) if trial.segmenter else None
        self._build = find_scenario(trial.scenario)
        self._table = rewrite_table(parse_pairs(trial.swap, "swap"), [])
        self._drivable = ROLES[self._table] == Role.FLOOR
        self.outcomes: list[Outcome] = []
        self._pictures: dict[bool, list[NDArray]] = {False: [], True: []}
        self._reads_labels = getattr(self._policy, "sight", "") in ("", "labels")
        if not self._reads_labels and (trial.segmenter or trial.swap or trial.conditions.label_noise):
            raise UserError(f"{trial.policy} reads no labels; leave out --labels and --swap")
        self._guided = self._reads_labels and not trial.steps and (trial.task != "avoid" or bool(trial.segmenter))
        if trial.steps and trial.segmenter:
            raise UserError("under the paper's rules the simulator draws the labels; leave out --labels segmenter")
        self.caveat = NO_GUARD if trial.guarded and not self._reads_labels else caveat(self._policy, trial.robot)

    @property
    def pictures(self) -> list[NDArray]:
        return self._pictures[False] + self._pictures[True]

    def run(self, progress: bool = False, cores: int = 1) -> dict[str, Any]:
        """Guidance and the segmenter take one robot at a time, so episodes that need them are shared among `cores`."""
        trial, in_order = self._trial, isinstance(self._build, BarnCourses)
        parts = 1 if not self._guided or in_order else max(1, min(cores, trial.episodes // _LEAST_SHARE))
        own, *others = (range(first, trial.episodes, parts) for first in range(parts))
        if others:
            self._drive_beside(own, others, progress)
        else:
            self._drive(own, progress)
        return summarise(self.outcomes, trial.robot.speed_mps)

    def _drive_beside(self, own: range, others: list[range], progress: bool) -> None:
        with ProcessPoolExecutor(len(others), multiprocessing.get_context("spawn")) as pool:
            shares = [pool.submit(_share, self._trial, self._draw, numbers) for numbers in others]
            self._drive(own, progress)
            for outcomes, drawn in (share.result() for share in shares):
                self.outcomes += outcomes
                self._pictures = {key: (kept + drawn[key])[:_PICTURES] for key, kept in self._pictures.items()}

    def _drive(self, numbers: range, progress: bool) -> None:
        cv2.setNumThreads(1)  # On pictures this small, more only spin.
        trial, self._numbers = self._trial, numbers
        count = -(-len(numbers) // -(-len(numbers) // _BATCH))
        self._arena, self._driver = Arena(count), Driver(count, trial.task != "avoid", trial.guarded)
        # A swap is scored by the time spent on the ground that it makes drivable, so neither ground ends an episode.
        self._arena.sim.solid &= ~self._drivable
        self._operators: dict[int, Operator] = {}
        self._trails: list[list[tuple[float, float]]] = [[] for _ in range(count)]
        self._judge = Judge(self._arena)
        self._unaided = Unaided.if_needed(self._policy, trial.guarded, trial.robot, count)
        self._running, self._begun = np.ones(count, bool), 0
        for index in range(count):
            self._begin(index)
        with Progress(total=trial.episodes, unit="episode", disable=not progress, leave=False, mininterval=1) as bar:
            while self._running.any():
                self._step()
                bar.n = len(self.outcomes) * trial.episodes // len(numbers)  # The other shares keep pace.
                bar.set_postfix_str(f"{self._arena.robots['time'].max():.0f} s", refresh=False)
                bar.update(0)

    def _begin(self, index: int) -> None:
        trial, rng = self._trial, stream(self._trial.seed, self._numbers[self._begun], training=False)
        self._begun += 1
        world = self._build(trial.robot.radius_m, rng)
        options = trial.standoff_m, trial.crossing, trial.leader_mps, not self._guided, trial.steps
        self._arena.begin(index, Episode(trial.task, world, trial.robot, trial.conditions, rng, *options))
        self._driver.begin(index, trial.robot, trial.standoff_m)
        self._judge.begin(index)
        self._trails[index] = []
        if self._unaided:
            self._unaided.stacks[index].clear()
        if self._guided:
            self._operators[index] = Operator(self._arena.sim, index, trial.robot, trial.swap, self._segmenter)

    def _labels(self, poses: NDArray) -> NDArray:
        arena, running = self._arena, np.flatnonzero(self._running)
        self._driver.senses.target.reset(arena.chosen)
        if not self._guided and len(running) == len(self._running):
            labels = arena.sim.labels(SIZE, SIZE)
            return self._table[labels] if self._trial.swap else labels  # without a target, guidance is its table alone
        labels = np.zeros((len(self._running), SIZE, SIZE), np.uint8)
        commands = self._driver.senses.reckoner.command.T.tolist()
        for index in running.tolist():
            if not self._guided:
                labels[index] = cv2.LUT(arena.sim.labels(SIZE, SIZE, slice(index, index + 1))[0], self._table)
                continue
            if arena.chosen[index]:
                self._operators[index].choose()
            labels[index] = shrink(
                self._operators[index].look(poses[:, index], Command(commands[index][0], commands[index][1]))
            )
        return labels

    def _commands(self, labels: NDArray, poses: NDArray) -> NDArray:
        driver, unaided, periods = self._driver, self._unaided, self._arena.robots["period"].astype(np.float32)
        if not unaided:
            return driver.command(driver.choose(self._policy, labels, periods, poses) * self._running[:, None])
        running, commands = np.flatnonzero(self._running), driver.command(np.zeros((len(periods), 2)))
        shown = (
            labels[running] if self._reads_labels else pictures(self._arena.sim, unaided.sight, unaided.size, running)
        )
        commands[running] = unaided.commands(shown, running, periods[0])
        return commands

    def _step(self) -> None:
        arena, driver, robots = self._arena, self._driver, self._arena.robots
        poses = arena.poses()
        labels = self._labels(poses)
        commands = self._commands(labels, poses)
        arena.advance(commands)
        self._judge.count(commands[:, 1], driver.following and shows_target(labels), self._drivable[robots["beneath"]])
        if self._draw:
            for trail, x, y in zip(self._trails, robots["x"].tolist(), robots["y"].tolist(), strict=True):
                trail.append((x, y))
        gave_up = (driver.senses.target.unseen_s > SEARCH_S) & ~driver.never_saw_target & driver.following
        ending = self._running & (arena.collided | arena.succeeded | arena.timed_out | gave_up)
        for index in np.flatnonzero(ending).tolist():
            failure = self._judge.failure(index, self._operators.get(index), gave_up[index])
            if failure is not None:
                self._end(index, failure)

    def _end(self, index: int, failure: str) -> None:
        arena, robot = self._arena, self._arena.robots[index]
        collided, succeeded = arena.collided[index], not failure
        self.outcomes.append(self._judge.outcome(index, failure, self._name_hit(index) if collided else ""))
        if self._draw and len(self._pictures[succeeded]) < _PICTURES:
            picture = draw_top_view(robot, arena.sim.boxes[index], np.array(self._trails[index]), _PICTURE_PX, collided)
            self._pictures[succeeded].append(picture)
        if self._begun < len(self._numbers):
            self._begin(index)
        else:
            self._running[index] = False

    def _name_hit(self, index: int) -> str:
        robot, name = self._arena.robots[index], self._judge.name_hit(index)
        if robot["hit"] == SCENERY and robot["ground"] == class_id("road"):
            return "sidewalk or building"
        if robot["hit"] < FIRST_MOVER or name == "target":
            return name
        unseen_s = robot["time"] - self._arena.sim.movers["in_view_at"][index, robot["hit"] - FIRST_MOVER]
        return f"{name} from out of view" if unseen_s > UNSEEN_S else name


def _share(trial: Trial, draw: bool, numbers: range) -> tuple[list[Outcome], dict[bool, list[NDArray]]]:
    evaluation = Evaluation(trial, draw)
    evaluation._drive(numbers, progress=False)
    return evaluation.outcomes, evaluation._pictures
