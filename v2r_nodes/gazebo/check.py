"""Episodes in Gazebo, driven by the robot's own segmenter, guidance, policy and safety."""

from collections import deque
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from tqdm import tqdm

from v2r_nodes.core.command import Command
from v2r_nodes.core.driver import STANDOFF_M
from v2r_nodes.core.images import Rgb
from v2r_nodes.core.lens import Lens
from v2r_nodes.core.perception import Perception
from v2r_nodes.core.pilot import Pilot
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.safe_pilot import SafePilot
from v2r_nodes.core.safety import LONG_FAULT_S, State
from v2r_nodes.core.segmenter import Segmenter
from v2r_nodes.core.vocabulary import NAMES, OBSTACLE, Labels
from v2r_nodes.gazebo.clips import Clip, Moment
from v2r_nodes.gazebo.install import find_gazebo
from v2r_nodes.gazebo.robot import Cameras, picture_size
from v2r_nodes.gazebo.scenery import find_scenery, is_sdf
from v2r_nodes.gazebo.sdf import RATE_HZ
from v2r_nodes.gazebo.twin import Twin, conditions
from v2r_nodes.sim.arena import Arena, Episode
from v2r_nodes.sim.operator import Operator
from v2r_nodes.sim.scenarios import stream
from v2r_nodes.sim.scores import Outcome, summarise
from v2r_nodes.sim.world import SCENERY

FORWARD = "forward"
"""In a policy's place: full speed ahead, unguarded. It shows what a failed check looks like."""
_OPENING_S, _CLIP_S = 15, 6
_OTHER_FAILURES = 6  # that get a clip, as every collision does
_PAPER_REWARD = 0.001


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


class Check:
    """An episode ends at its first collision. `clips` holds the run's opening, and the end of each failure."""

    def __init__(self, trial: Trial) -> None:
        self._trial, mount = trial, trial.robot.camera
        self._scenery = find_scenery(trial.world, trial.robot, trial.segmenter is None, trial.label_map)
        self._segmenter = Segmenter(trial.segmenter) if trial.segmenter else None
        self.caveats = list(filter(None, [self._new_pilot().pilot.caveat]))
        if self._segmenter:
            cameras = Cameras(colour=picture_size(mount, 240))
        else:  # Guidance tells targets apart by their colours.
            colour = {"follow": picture_size(mount, 60), "switch": picture_size(mount, 120)}.get(trial.task)
            cameras = Cameras(colour, picture_size(mount, 120))
        self._twin, self._arena = Twin(find_gazebo(), self._scenery, cameras), Arena(1)
        self._arena.sim, self._arena.robots = self._twin, self._twin.robots
        self.outcomes: list[Outcome] = []
        self.incidents: list[dict[str, Any]] = []
        self.clips: list[Clip] = []

    def run(self, progress: bool = False) -> dict[str, Any]:
        trial, seconds = self._trial, 0.0
        total, unit = (trial.episodes, "episodes") if trial.episodes else (60 * trial.minutes, "simulated s")
        shown = "{percentage:3.0f}%|{bar}| {n:.0f} of {total:.0f} " + unit + " [{elapsed}<{remaining}]"
        with closing(self._twin), tqdm(total=total, bar_format=shown, disable=not progress, mininterval=2) as self._bar:
            while (len(self.outcomes) if trial.episodes else seconds) < total - 1e-6:
                self.outcomes.append(self._episode(np.inf if trial.episodes else total - seconds))
                seconds += self.outcomes[-1].seconds
                self._bar.update(bool(trial.episodes))
        return summarise(self.outcomes, trial.robot.speed_mps)

    def _new_pilot(self) -> SafePilot:
        trial = self._trial
        task, policy = "avoid" if trial.task == "avoid" else "follow", None if trial.policy == FORWARD else trial.policy
        return SafePilot(Pilot(trial.robot, task, policy, trial.standoff_m), enabled=True)

    def _begin(self, left_s: float) -> None:
        trial, rng = self._trial, stream(self._trial.seed, len(self.outcomes), training=False)
        world, how = self._scenery.world(rng), conditions(trial.delay_s)
        self._arena.begin(
            0, Episode(trial.task, world, trial.robot, how, rng, trial.standoff_m, trial.crossing, marked=False)
        )
        if trial.task == "avoid":  # A task that has a goal gets its full time.
            self._arena.limit_s[0] = min(self._arena.limit_s[0], left_s)
        self._twin.start()
        self._pilot, perceive = self._new_pilot(), None
        if self._segmenter:  # The check's camera is always upright.
            perceive = partial(
                self._perceive, Perception(self._segmenter, Lens(replace(trial.robot.camera, upside_down=False)))
            )
        self._operator = Operator(self._twin, 0, trial.robot, "", cast(Segmenter, perceive))

    def _perceive(self, perception: Perception, rgb: Rgb) -> Labels:
        """A frame that perception refuses is all obstacle, and its verdict stops the robot."""
        sight = perception(rgb)
        self._pilot.picture = sight.verdict
        return np.full(rgb.shape[:2], OBSTACLE, np.uint8) if sight.labels is None else sight.labels

    def _decide(self) -> tuple[Labels, Command]:
        pilot, now_s, pose = self._pilot, float(self._twin.robots["time"][0]), self._arena.poses()[:, 0]
        if self._arena.chosen[0]:
            self._operator.choose()
        labels = self._operator.look(pose, pilot.command)
        if self._trial.policy == FORWARD:
            return labels, Command(self._trial.robot.speed_mps, 0.0, FORWARD)
        pilot.chosen(self._operator.guidance.state()["choice"])
        return labels, pilot.decide(labels, now_s, now_s, now_s, tuple(pose))

    def _episode(self, left_s: float) -> Outcome:
        self._begin(left_s)
        arena, twin, robot = self._arena, self._twin, self._twin.robots[0]
        recent: deque[Moment] = deque(maxlen=round(_CLIP_S * RATE_HZ))
        opening: list[Moment] = []
        trail: list[tuple[float, float]] = []
        in_sight = reversals = 0
        last, failure = Command(), None
        while failure is None:
            labels, command = self._decide()
            trail.append((float(robot["x"]), float(robot["y"])))
            recent.append(Moment.of(twin, labels, command, len(trail)))
            if not self.outcomes and len(opening) < _OPENING_S * RATE_HZ:
                opening.append(recent[-1])
            arena.step(np.array([[command.linear_mps, command.angular_rps]]))
            seen = not arena.collided[0] if self._trial.task == "avoid" else self._operator.guidance.state()["in_view"]
            in_sight, reversals, last = (
                in_sight + seen,
                reversals + (command.angular_rps * last.angular_rps < 0),
                command,
            )
            failure = self._judge(command)
            self._bar.update(0 if self._trial.episodes else min(1 / RATE_HZ, self._bar.total - self._bar.n))

        seconds, hit = float(robot["time"]), self._name_hit() if arena.collided[0] else ""
        if opening:
            self.clips.append(Clip("The first episode begins", opening, twin.boxes[0].copy(), np.array(trail)))
        if failure:
            self._note(failure, hit, list(recent), np.array(trail))
        return Outcome(
            seconds=seconds,
            metres=max(0.0, float(robot["travelled_m"])),
            new_cells=int(robot["new_cells"]),
            hit=hit,
            bumped=int(robot["bumped"]),
            failure=failure,
            reward=min(_PAPER_REWARD * in_sight, 1.0),
            seconds_on_own_ground=seconds,
            reversals=int(reversals),
        )

    def _judge(self, command: Command) -> str | None:
        """How the episode has failed; "" if it has succeeded, and None while it goes on."""
        arena, operator = self._arena, self._operator
        if arena.collided[0]:
            return "collided"
        if arena.succeeded[0] and operator.has_the_right_target():
            return ""
        state, time_s = self._pilot.safety.state, self._twin.robots["time"][0]
        never_started = state is State.WAITING and time_s >= LONG_FAULT_S and self._trial.policy != FORWARD
        if state is State.DISABLED or never_started:  # It would need a person.
            return f"stopped: {command.reason}"
        gave_up = command.reason == "target_lost"
        if not (arena.timed_out[0] or gave_up):
            return None
        if self._trial.task == "avoid":
            return ""
        if operator.guidance.state()["in_view"] and not operator.has_the_right_target():
            return "wrong target"
        return "lost the target" if gave_up else "out of time"

    def _name_hit(self) -> str:
        twin, robot = self._twin, self._twin.robots[0]
        if twin.touched in ("fall", "ground"):
            return {"fall": "a drop, or tipped over", "ground": "forbidden ground"}[twin.touched]
        if robot["hit"] == robot["target"] != SCENERY:
            return "target"
        if is_sdf(self._trial.world) and not twin.touched.startswith("v2r_"):
            return twin.touched.partition("::")[0]
        boxes = twin.boxes[0, : robot["box_count"]]
        return "wall" if robot["hit"] == SCENERY else NAMES[boxes["label"][boxes["thing"] == robot["hit"]][0]]

    def _note(self, failure: str, hit: str, moments: list[Moment], trail: np.ndarray) -> None:
        episode, time_s, (x, y, *_) = len(self.outcomes) + 1, float(self._twin.robots["time"][0]), self._twin.frame.pose
        incident = {
            "episode": episode,
            "time_s": time_s,
            "failure": failure,
            "hit": hit,
            "at_m": [round(x, 2), round(y, 2)],
        }
        if hit or sum(not one["hit"] for one in self.incidents) < _OTHER_FAILURES:
            title = f"Episode {episode}, at {time_s:.1f} s: {f'collided with {hit}' if hit else failure}"
            self.clips.append(Clip(title, moments, self._twin.boxes[0].copy(), trail, incident))
        self.incidents.append(incident)
