"""Policies: they score each action of a table from a vector of features, or from the last few label images."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.features import INPUT, INPUTS
from v2r_nodes.core.frame_stack import FrameStack
from v2r_nodes.core.geometry import Array, View
from v2r_nodes.core.model_file import load_model
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.scan import SIZE

TASKS = ("avoid", "follow")
ACTIONS = np.array(
    [(0, 0), (1, 0), (0.5, 0), (0.2, 0)]
    + [
        (speed, side * turn) for speed, turn in ((1, 0.25), (1, 0.7), (0.5, 0.6), (0, 0.35), (0, 1)) for side in (1, -1)
    ],
    np.float32,
)
"""Rows of (speed, turn), as shares of the profile's `speed_mps` and `max_turn_rps`. Left is positive."""


class Policy(Protocol):
    task: str
    actions: Array
    feature_count: int
    trained_range: dict[str, list[float]]

    def __call__(self, features: Array) -> Array:
        """[robot, action] scores; the best that the guard allows is taken."""


class OnnxPolicy:
    """`sight` is empty if it reads features. Otherwise it reads uint8 [robot, frame, size, size] of one of `sights`."""

    def __init__(self, model: str | Path, sights: Sequence[str] = ("labels",)) -> None:
        self.model = load_model(model, "policy")
        path, metadata = self.model.path, self.model.metadata
        inputs = self.model.session.get_inputs()
        self.feature_count = INPUTS.get(str(metadata.get("input")), 0)
        self.sight = next((name for name in sights if metadata.get("input") == f"{name}-1"), "")
        if self.sight:
            shape, self._period_s = inputs[0].shape, metadata.get("frame_period_s", 0)
            stated = isinstance(self._period_s, float) and len(shape) > 3 and shape[1] in range(1, 17)
            if not stated or inputs[0].type != "tensor(uint8)" or (self.sight == "labels" and shape[2:] != [SIZE] * 2):
                raise UserError(f"{path} does not take the pictures that its metadata names; retrain it")
            self._frames, self.size = shape[1:3]
        elif "frame_period_s" in metadata:
            raise UserError(
                f"{path} reads {metadata.get('input')!r}, but a robot's policy gets labels; use a Seg model"
            )
        elif not self.feature_count or [one.shape[1:] for one in inputs] != [[self.feature_count]]:
            raise UserError(f"{path} reads {metadata.get('input')!r}, not {INPUT!r}; upgrade v2r_nodes or retrain it")
        self.task: str = metadata.get("task", "")
        self.trained_range = metadata.get("trained_range", {})
        self.actions = np.array(metadata.get("actions", []), np.float32)
        table = self.actions
        if table.shape != (self.model.session.get_outputs()[0].shape[-1], 2) or not (np.abs(table) <= 1).all():
            raise UserError(f"{path} needs one action a score, each within the robot's limits; retrain it")
        if (table[:, 0] < 0).any():
            raise UserError(f"{path} can reverse, where the camera does not look; retrain it without such actions")
        self._input = inputs[0].name

    def stacked(self, stacks: Sequence[FrameStack], pictures: Array, dt: Array) -> Array:
        """The input of a policy that reads pictures, given each robot's newest."""
        robots = zip(stacks, pictures, dt, strict=True)
        return np.stack([stack.push(picture, gap_s, self._frames, self._period_s) for stack, picture, gap_s in robots])

    def __call__(self, features: Array) -> Array:
        return self.model.session.run(None, {self._input: features})[0]


def measures(robot: RobotProfile) -> dict[str, float]:
    """The figures of a robot that a policy's `trained_range` bounds."""
    camera = robot.camera
    return {
        "radius_m": robot.radius_m,
        "speed_mps": robot.speed_mps,
        "max_turn_rps": robot.max_turn_rps,
        "camera.height_m": camera.height_m,
        "camera.pitch_deg": camera.pitch_deg,
        "camera.hfov_deg": camera.hfov_deg,
        "nearest_floor_m": float(View.of(camera).nearest_floor_m),
    }


def caveat(policy: Policy, robot: RobotProfile) -> str:
    """Empty, or a sentence on how the robot lies outside what the policy was trained for."""
    values = measures(robot)
    outside = [
        f"{key} is {values[key]:.3g}, not {low:g} to {high:g}"
        for key, (low, high) in policy.trained_range.items()
        if key in values and not low - 1e-6 <= values[key] <= high + 1e-6
    ]
    if not outside:
        return ""
    return (
        f"this robot is outside the policy's trained range ({'; '.join(outside)}); "
        f"train one for it with `v2r train policy --task {policy.task} --robot YOUR_PROFILE.yaml`"
    )
