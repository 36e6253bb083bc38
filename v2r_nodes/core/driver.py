"""Senses, policy and guard for a batch of robots: what the robot, the trainer and the scorer all run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from v2r_nodes.core import guard
from v2r_nodes.core.errors import UserError, unknown
from v2r_nodes.core.features import FEATURES, features
from v2r_nodes.core.fleet import Fleet
from v2r_nodes.core.frame_stack import FrameStack
from v2r_nodes.core.geometry import Array
from v2r_nodes.core.policy import TASKS, OnnxPolicy, Policy
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.rule import RulePolicy
from v2r_nodes.core.senses import AHEAD, Senses
from v2r_nodes.core.track import NEVER_S
from v2r_nodes.core.vocabulary import Labels

STANDOFF_M = 0.8
SEARCH_S = 20.0  # how long a target that left the view is looked for
_STUCK_S, _BREAK_OUT_M = 5.0, 0.8


def load_policy(task: str, policy: str | Path | None = None, sights: Sequence[str] = ("labels",)) -> Policy:
    """The shipped policy for a task, the baseline "rule", or the user's file."""
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    loaded = RulePolicy(task) if policy == "rule" else OnnxPolicy(policy or task, sights)
    if loaded.task != task:
        raise UserError(
            f"the policy {policy} was trained to {loaded.task}, not to {task}; change the task or the policy"
        )
    return loaded


class Driver:
    """`guarded=False` is for measuring what the guard adds. `Pilot`, which drives real robots, cannot ask for it."""

    def __init__(self, count: int, following: bool, guarded: bool = True) -> None:
        self.fleet = Fleet(count)
        self.senses = Senses(self.fleet)
        self.stacks = [FrameStack() for _ in range(count)]  # for a policy that reads label images
        self.following, self._guarded = following, guarded
        self._break_out_m = np.zeros(count)
        self.safe = np.zeros((0, count), bool)

    def begin(self, index: int, robot: RobotProfile, standoff_m: float) -> None:
        """Start one robot of the batch afresh."""
        self.fleet.set(index, robot)
        self.senses.reset(index)
        self.stacks[index].clear()
        self.senses.standoff_m[index], self._break_out_m[index] = standoff_m, 0

    @property
    def idle(self) -> Array:
        """Robots that are to follow, but have no target or have given up on it."""
        target = self.senses.target
        # A glimpse may be a false patch, and earns only a short search.
        return self.following & (target.unseen_s > np.minimum(10 * target.sighted_s, SEARCH_S))

    @property
    def never_saw_target(self) -> Array:
        return self.senses.target.unseen_s >= NEVER_S

    def observe(
        self, labels: Labels, dt: Array, pose: Array, actions: Array, count: int = FEATURES
    ) -> tuple[Array, Array]:
        """The first `count` features, and [robot, action] for whether each action is allowed."""
        senses = self.senses
        senses.observe(labels, dt, pose)
        if self.following:
            idle = self.idle
            busy = ~(idle | guard.at_target(senses))
            senses.stalled_s *= busy
            senses.halted_s *= busy
        self.safe = guard.safe(senses, actions, dt) | (not self._guarded)
        allowed = self.safe & guard.mannerly(senses, actions, self.following)
        if self.following:
            allowed = self._break_out(allowed & ~idle, actions[:, :1] > 0, busy, dt)
        allowed |= ~allowed.any(axis=0) & ~actions.any(axis=1, keepdims=True)
        return features(senses, count), allowed.T

    def _break_out(self, allowed: Array, forward: Array, busy: Array, dt: Array) -> Array:
        """A follower that has long turned in front of an obstacle takes the next open way, and keeps going a while."""
        senses = self.senses
        open_way = (senses.free_m[AHEAD] > _BREAK_OUT_M) & (senses.target.x > -0.3 * senses.target.range_m)
        begins = (senses.stalled_s > _STUCK_S) & open_way & (senses.target_gap_m > 0.2)
        left_m = np.where(begins, _BREAK_OUT_M, self._break_out_m - self.fleet.speed_mps * dt)
        self._break_out_m = np.maximum(left_m, 0) * busy
        return allowed & (forward | ~((self._break_out_m > 0) & (allowed & forward).any(axis=0)))

    def command(self, shares: Array) -> Array:
        """Turn [robot, 2] rows of the action table into velocities, and take them as sent."""
        self.senses.reckoner.command[:] = shares.T * self.fleet.limits
        return self.senses.reckoner.command.T

    def choose(self, policy: Policy, labels: Labels, dt: Array, pose: Array) -> Array:
        """The best allowed row of the action table for each robot; zeros if none is allowed."""
        inputs, allowed = self.observe(labels, dt, pose, policy.actions, policy.feature_count)
        if isinstance(policy, OnnxPolicy) and policy.sight:
            inputs = policy.stacked(self.stacks, labels, dt)
        scores = policy(inputs)
        if not np.isfinite(scores).all():
            raise FloatingPointError("the policy gave a value that is not finite")
        best = np.where(allowed, scores, -np.inf).argmax(axis=1)
        return policy.actions[best] * allowed.any(axis=1, keepdims=True)
