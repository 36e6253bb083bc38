"""The task and models of Hong et al., and our choices where they leave one open. No robot loads this."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.policy import ACTIONS
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.scan import SIZE
from v2r_nodes.core.vocabulary import COLOURS, ROLES, class_ids

RATE_HZ = 5.0
STEPS = 1000  # of an episode
FRAMES = 5_000_000
BACKBONE = "timm/resnet101.a1_in1k"
VELOCITIES = np.array([(0.2, 0), (0.2, 0.2), (0.2, -0.2)], np.float32)  # Table 1, but left is positive
DEPTH_M = (0.3, 25.0)
# Table 3 names 25 of its 27 labels. We add the two others that training draws most.
NON_REDUCED = class_ids(
    """wall window door fence column signboard bulletin_board floor road earth field path runway ceiling
    obstacle bed cabinet sofa table curtain chair shelf desk plant target person box"""
)
_ROLE_CLASSES = np.array(class_ids("obstacle wall floor ceiling target"))


@dataclass(frozen=True)
class Model:
    title: str
    sight: str  # "labels", "colour" or "depth"
    frames: int = 1  # that it sees at once
    reduced: bool = True  # whether classes are drawn as their roles
    resnet: bool = False
    our_reward: bool = False
    our_actions: bool = False

    @property
    def size(self) -> int:
        return 224 if self.resnet else SIZE

    @property
    def channels(self) -> int:
        return 1 if self.sight == "depth" else 3

    @property
    def randomised(self) -> bool:
        return self.sight == "colour" and not self.resnet

    @cached_property
    def palette(self) -> NDArray[np.float32]:
        """What the network gets for each value of a label or depth picture, from -1 to 1."""
        drawn = _ROLE_CLASSES[ROLES]
        if not self.reduced:
            drawn[NON_REDUCED] = NON_REDUCED
        shown = COLOURS[drawn] if self.sight == "labels" else np.arange(256)[:, None]
        return (shown / 128 - 1).astype(np.float32)

    @property
    def velocities(self) -> NDArray:
        return ACTIONS if self.our_actions else VELOCITIES

    def actions(self, robot: RobotProfile) -> NDArray:
        """Its action table, in shares of the robot's limits."""
        if self.our_actions:
            return ACTIONS
        shares = VELOCITIES / np.array([robot.speed_mps, robot.max_turn_rps], np.float32)
        if shares.max() > 1:
            raise UserError("the paper's actions need 0.2 m/s and 0.2 rad/s, which this robot lacks; choose another")
        return shares


_SEG_S = Model("Seg-S", "labels", 4)
MODELS = {
    "seg-s": _SEG_S,
    "seg": Model("Seg", "labels"),
    "depth-a3c": Model("Depth-A3C", "depth"),
    "dr-a3c": Model("DR-A3C", "colour"),
    "depth-a3c-s": Model("Depth-A3C-S", "depth", 4),
    "dr-a3c-s": Model("DR-A3C-S", "colour", 4),
    "resnet-a3c": Model("ResNet-A3C", "colour", resnet=True),
    "non-reduced-seg": Model("Non-Reduced-Seg", "labels", reduced=False),
    "non-reduced-seg-s": Model("Non-Reduced-Seg-S", "labels", 4, reduced=False),
    "seg-s-reward": replace(_SEG_S, title="Seg-S with our reward", our_reward=True),
    "seg-s-actions": replace(_SEG_S, title="Seg-S with our reward and actions", our_reward=True, our_actions=True),
}
TABLE_2 = ("seg", "seg-s", "dr-a3c", "dr-a3c-s", "depth-a3c", "depth-a3c-s", "resnet-a3c")
