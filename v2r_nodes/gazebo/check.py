"""Episodes in Gazebo, driven by the robot's own segmenter, guidance, policy and safety."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import cv2
import numpy as np

from v2r_nodes.core.command import Command
from v2r_nodes.core.driver import STANDOFF_M
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.images import Rgb
from v2r_nodes.core.lens import Lens
from v2r_nodes.core.perception import Perception
from v2r_nodes.core.pilot import Pilot
from v2r_nodes.core.policy import caveat
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.progress import Progress
from v2r_nodes.core.safe_pilot import SafePilot
from v2r_nodes.core.safety import LONG_FAULT_S, State
from v2r_nodes.core.scan import SIZE, shrink
from v2r_nodes.core.segmenter import Segmenter
from v2r_nodes.core.vocabulary import OBSTACLE, ROLES, TARGET, Labels, Role
from v2r_nodes.gazebo.clips import Clip, Moment
from v2r_nodes.gazebo.install import find_gazebo
from v2r_nodes.gazebo.robot import Cameras, picture_size
from v2r_nodes.gazebo.scenery import find_scenery, is_sdf
from v2r_nodes.gazebo.sdf import RATE_HZ, STEP_S
from v2r_nodes.gazebo.stereo import noisy_depth
from v2r_nodes.gazebo.twin import Twin, conditions
from v2r_nodes.sim.arena import Arena, Episode
from v2r_nodes.sim.judging import Judge
from v2r_nodes.sim.operator import Operator
from v2r_nodes.sim.pictures import depth_picture
from v2r_nodes.sim.scenarios import stream
from v2r_nodes.sim.scores import Outcome, summarise
from v2r_nodes.sim.simulator import Simulator
from v2r_nodes.sim.unaided import NO_GUARD, Unaided, load_any_policy
from v2r_nodes.sim.world import SCENERY

FORWARD = "forward"
"""In a policy's place: full speed ahead, unguarded. It shows what a failed check looks like."""
_OPENING_S, _CLIP_S = 15, 6
_COLLISIONS, _OTHER_FAILURES = 20, 6  # that get a clip


@dataclass(frozen=True)
class Trial:
    world: str
    robot: RobotProfile
    task: str = "avoid"
    minutes: float = 5.0
    episodes: int = 0  # if given, it takes the place of `minutes`
    seed: int = 0
    delay_s: float = 0.1
    segmenter: str | None = "indoor"  # None takes Gazebo's labels
    policy: str | None = None
    label_map: str = ""
    standoff_m: float = STANDOFF_M
    crossing: int = 0
    leader_mps: float = 0.0
    guarded: bool = True  # only a policy that reads pictures can drive unguarded
    rate_hz: float = RATE_HZ
    rows: int = 240  # of the frame that the segmenter gets
    visits: int = 1  # episodes in each generated world; loading one costs as much as half a simulated minute


class Check:
    """An episode ends at its first collision, and `run` goes on from whatever `outcomes` holds.

    With `film`, `clips` holds the run's opening and the end of each failure. `floor_pixels` sums the intersection and
    the union of the segmenter's floor and the true one, in a scenario.
    """

    def __init__(self, trial: Trial, film: bool = True) -> None:
        policy = load_any_policy(trial.task, None if trial.policy == FORWARD else trial.policy)
        self._unaided = Unaided.if_needed(policy, trial.guarded, trial.robot, 1)
        if not (trial.guarded or self._unaided):
            raise UserError("in Gazebo only the paper's models drive without the guard; try `v2r eval --no-guard`")
        self._trial, self._film, self._sight = trial, film, self._unaided.sight if self._unaided else "labels"
        labelled = self._sight == "labels"
        self._scenery = find_scenery(trial.world, trial.robot, labelled and not trial.segmenter, trial.label_map)
        self._segmenter = Segmenter(trial.segmenter) if trial.segmenter and labelled else None
        self.caveats = list(filter(None, [caveat(policy, trial.robot), NO_GUARD * (trial.guarded and not labelled)]))
        cameras = replace(self._cameras(), steps=round(1 / (trial.rate_hz * STEP_S)))
        self._twin, self._arena = Twin(find_gazebo(), self._scenery, cameras), Arena(1)
        self._arena.sim, self._arena.robots = self._twin, self._twin.robots
        self._judge, self._world_number = Judge(self._arena), -1
        self._pilot: SafePilot | None
        self._operator: Operator | None
        self.outcomes: list[Outcome] = []
        self.incidents: list[dict[str, Any]] = []
        self.clips: list[Clip] = []
        self.floor_pixels = np.zeros(2, int)

    def _cameras(self) -> Cameras:
        trial, size = self._trial, partial(picture_size, self._trial.robot.camera)
        if self._sight == "depth":
            return Cameras(depth=size(120))
        if self._sight == "colour" or self._segmenter:
            return Cameras(colour=size(trial.rows))
        # Guidance tells targets apart by their colours.
        return Cameras({"follow": size(60), "switch": size(120)}.get(trial.task), size(120))

    def run(self, progress: bool = False, after_episode: Callable[[], None] = lambda: None) -> dict[str, Any]:
        trial, seconds = self._trial, sum(outcome.seconds for outcome in self.outcomes)
        total, unit = (trial.episodes, "episodes") if trial.episodes else (60 * trial.minutes, "simulated s")
        shown = "{percentage:3.0f}%|{bar}| {n:.0f} of {total:.0f} " + unit + " [{elapsed}<{remaining}]"
        with (
            closing(self._twin),
            Progress(total=total, bar_format=shown, disable=not progress, mininterval=2) as self._bar,
        ):
            while (len(self.outcomes) if trial.episodes else seconds) < total - 1e-6:
                self.outcomes.append(self._episode(np.inf if trial.episodes else total - seconds))
                seconds += self.outcomes[-1].seconds
                self._bar.update(bool(trial.episodes))
                after_episode()
        return self.scores()

    def scores(self) -> dict[str, Any]:
        """Of the episodes that have ended."""
        return summarise(self.outcomes, self._trial.robot.speed_mps)

    def _begin(self, left_s: float) -> None:
        trial, number = self._trial, len(self.outcomes)
        rng, first = stream(trial.seed, number, training=False), number - number % trial.visits
        if first != self._world_number:
            self._world_number = first
            self._world = self._scenery.world(rng if first == number else stream(trial.seed, first, training=False))
        if trial.visits > 1:
            self._world.routes.clear()
        options = trial.standoff_m, trial.crossing, trial.leader_mps
        how, self._rng = conditions(trial.delay_s, trial.rate_hz), rng
        self._arena.begin(0, Episode(trial.task, self._world, trial.robot, how, rng, *options, marked=False))
        if trial.task == "avoid":  # A task that has a goal gets its full time.
            self._arena.limit_s[0] = min(self._arena.limit_s[0], left_s)
        self._twin.start()
        self._judge.begin(0)
        self._pilot, self._operator, perceive = None, None, None
        if self._unaided:
            self._unaided.stacks[0].clear()
        elif trial.policy != FORWARD:
            task = "avoid" if trial.task == "avoid" else "follow"
            self._pilot = SafePilot(Pilot(trial.robot, task, trial.policy, trial.standoff_m), enabled=True)
        if self._segmenter:  # The check's camera is always upright.
            perceive = partial(
                self._perceive, Perception(self._segmenter, Lens(replace(trial.robot.camera, upside_down=False)))
            )
        if self._sight == "labels":
            self._operator = Operator(self._twin, 0, trial.robot, "", cast(Segmenter, perceive))

    def _perceive(self, perception: Perception, rgb: Rgb) -> Labels:
        """A frame that perception refuses is all obstacle, and its verdict stops the robot."""
        sight = perception(rgb)
        if self._pilot:
            self._pilot.picture = sight.verdict
        labels = np.full(rgb.shape[:2], OBSTACLE, np.uint8) if sight.labels is None else sight.labels
        if not is_sdf(self._trial.world):
            small: Any = cv2.resize(labels, (SIZE, SIZE), interpolation=cv2.INTER_NEAREST_EXACT)
            given, true = (ROLES[one] == Role.FLOOR for one in (small, Simulator.labels(self._twin, SIZE, SIZE)[0]))
            self.floor_pixels += np.count_nonzero(given & true), np.count_nonzero(given | true)
        return labels

    def _decide(self, last: Command) -> tuple[Labels, Command]:
        """The labels are guidance's, or where the policy reads none the true ones, for the film and the tally."""
        twin, pilot, operator, pose = self._twin, self._pilot, self._operator, self._arena.poses()[:, 0]
        if not operator:
            labels = Simulator.labels(twin, SIZE, SIZE)[0]
            if self._trial.task != "avoid":
                labels[twin.things(0, SIZE, SIZE) == twin.robots["target"][0]] = TARGET
        else:
            if self._arena.chosen[0]:
                operator.choose()
            labels = operator.look(pose, last)
        if self._unaided:
            pictures = self._picture(labels, self._unaided.size)[None]
            linear, angular = self._unaided.commands(pictures, np.arange(1), 1 / self._trial.rate_hz)[0].tolist()
            return labels, Command(linear, angular, "unguarded")
        if not (pilot and operator):
            return labels, Command(self._trial.robot.speed_mps, 0.0, FORWARD)
        now_s = float(twin.robots["time"][0])
        pilot.chosen(operator.guidance.state()["choice"])
        return labels, pilot.decide(labels, now_s, now_s, now_s, tuple(pose))

    def _picture(self, labels: Labels, size: int) -> np.ndarray:
        colour, depth = self._twin.colour_and_depth(0, size, size)
        if self._sight == "depth":
            return depth_picture(noisy_depth(depth, self._rng), size)
        return (
            shrink(labels)
            if self._sight == "labels"
            else cv2.resize(colour, (size, size), interpolation=cv2.INTER_AREA)
        )

    def _episode(self, left_s: float) -> Outcome:
        self._begin(left_s)
        arena, twin, robot, rate_hz = self._arena, self._twin, self._twin.robots[0], self._trial.rate_hz
        recent: deque[Moment] = deque(maxlen=round(_CLIP_S * RATE_HZ))
        opening: list[Moment] = []
        trail: list[tuple[float, float]] = []
        command, failure = Command(), None
        while failure is None:
            labels, command = self._decide(command)
            trail.append((float(robot["x"]), float(robot["y"])))
            shown = [Moment.of(twin, labels, command, len(trail))] * round(RATE_HZ / rate_hz) if self._film else []
            recent += shown
            if not self.outcomes and len(opening) < _OPENING_S * RATE_HZ:
                opening += shown
            arena.advance(np.array([[command.linear_mps, command.angular_rps]]))
            # Forbidden ground ends an episode, so all of its time is on the robot's own.
            self._judge.count(np.array([command.angular_rps]), bool((labels == TARGET).any()), True)
            failure = self._failure(command)
            self._bar.update(0 if self._trial.episodes else min(1 / rate_hz, self._bar.total - self._bar.n))

        hit = self._name_hit() if arena.collided[0] else ""
        if opening:
            self.clips.append(Clip("The first episode begins", opening, twin.boxes[0].copy(), np.array(trail)))
        if failure:
            self._note(failure, hit, list(recent), np.array(trail))
        return self._judge.outcome(0, failure, hit)

    def _failure(self, command: Command) -> str | None:
        failure = self._judge.failure(0, self._operator, command.reason == "target_lost")
        if self._pilot and not (self._arena.collided[0] or (self._arena.succeeded[0] and failure == "")):
            state, time_s = self._pilot.safety.state, self._twin.robots["time"][0]
            if state is State.DISABLED or (
                state is State.WAITING and time_s >= LONG_FAULT_S
            ):  # It would need a person.
                return f"stopped: {command.reason}"
        return failure

    def _name_hit(self) -> str:
        twin, robot = self._twin, self._twin.robots[0]
        if twin.touched in ("fall", "ground"):
            return {"fall": "a drop, or tipped over", "ground": "forbidden ground"}[twin.touched]
        on_target = robot["hit"] == robot["target"] != SCENERY
        if is_sdf(self._trial.world) and not on_target and not twin.touched.startswith("v2r_"):
            return twin.touched.partition("::")[0]
        return self._judge.name_hit(0)

    def _note(self, failure: str, hit: str, moments: list[Moment], trail: np.ndarray) -> None:
        episode, time_s, (x, y, *_) = len(self.outcomes) + 1, float(self._twin.robots["time"][0]), self._twin.frame.pose
        incident = {
            "episode": episode,
            "time_s": time_s,
            "failure": failure,
            "hit": hit,
            "at_m": [round(x, 2), round(y, 2)],
        }
        alike = sum(bool(one["hit"]) == bool(hit) for one in self.incidents)
        if moments and alike < (_COLLISIONS if hit else _OTHER_FAILURES):
            title = f"Episode {episode}, at {time_s:.1f} s: {f'collided with {hit}' if hit else failure}"
            self.clips.append(Clip(title, moments, self._twin.boxes[0].copy(), trail, incident))
        self.incidents.append(incident)
