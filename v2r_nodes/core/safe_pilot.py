"""The pilot under safety's supervision: what the policy node and the Pipeline both run."""

import math

from v2r_nodes.core.command import Command, Pose
from v2r_nodes.core.frame_timing import FrameTiming
from v2r_nodes.core.lidar import Lidar
from v2r_nodes.core.picture_check import PICTURE_FAULTS, SAME_PICTURE
from v2r_nodes.core.pilot import Pilot
from v2r_nodes.core.safety import Safety, State
from v2r_nodes.core.vocabulary import Labels

FROZEN_S = 0.6
LEAST_FLOOR_SHARE = 0.005
FLOOR_SEARCH_S = 10.0
# Between a frame's capture and its timeout the robot covers at most this far, and this long at its full speed.
BLIND_M = 0.5
BLIND_S = 0.75
SLOWING_STEP = 0.75  # Slowing in steps keeps the commands to a small table.


class SafePilot:
    """Turns label images into safe commands. The result depends only on the calls made and the times given."""

    def __init__(self, pilot: Pilot, enabled: bool = False, frames: FrameTiming | None = None) -> None:
        self.pilot = pilot
        self.safety = Safety(enabled)
        self.frames = frames or FrameTiming()
        self.lidar = Lidar(pilot.robot)
        self.command = Command(reason=self.safety.reason)
        self.picture = ""
        """Perception's verdict on the last frame: PictureCheck's, "model_failed" or "no_frames"."""
        self.outside_fault = ""
        """What only a live robot can lack, such as a watchdog or a base."""
        self.model_error = ""
        self._choice: object = None
        self._frozen_s = self._search_s = self._search_rad = 0.0

    def enable(self, now_s: float) -> None:
        if self.safety.state is State.DISABLED:
            self._frozen_s = self._search_s = self._search_rad = 0.0
            self.safety.enable(now_s)

    def chosen(self, choice: object) -> None:
        """Take guidance's count of target choices, so that the robot does not go on to the last target's place."""
        if choice != self._choice:
            self._choice = choice
            self.pilot.forget_target()

    def decide(self, labels: Labels, stamp_s: float, now_s: float, clock_s: float, pose: Pose | None = None) -> Command:
        """The command for one frame. FrameTiming explains the three times."""
        elapsed_s = 0.0 if self.frames.arrived_s is None else max(0.0, now_s - self.frames.arrived_s)
        if self.frames.silent(now_s):
            self._update_safety(now_s)
        self.frames.frame(stamp_s, now_s, clock_s)
        if self.frames.jumped:
            self.pilot.reset()
        try:
            wanted, self.model_error = self.pilot.decide(labels, now_s - self.frames.age_s, pose), ""
            if not math.isfinite(wanted.linear_mps + wanted.angular_rps):
                raise FloatingPointError("the policy gave a non-finite command")
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            wanted, self.model_error = Command(), " ".join(f"{type(error).__name__}: {error}".split())
            self.pilot.reset()
        self._watch_picture(elapsed_s)
        wanted = self._watch_floor(wanted, elapsed_s)
        self._update_safety(now_s)
        return self._send(self._allowed(wanted, now_s))

    def check(self, now_s: float) -> Command:
        """Between frames: the command in force, or a stop. It never starts the robot."""
        before = self.safety.state
        self._update_safety(now_s)
        if self.safety.state is not State.DRIVING:
            return self._send(Command(reason=self.safety.reason))
        if before is not State.DRIVING:
            return self._send(Command(reason="ready"))
        if self.lidar.vetoes(self.command, now_s):
            return self._send(Command(reason="lidar_veto"))
        return self.command

    def _send(self, command: Command) -> Command:
        self.command = command
        self.pilot.sent(command)
        return command

    def _watch_picture(self, elapsed_s: float) -> None:
        if self.picture != SAME_PICTURE:
            self._frozen_s = 0.0
        elif self.command.moving:
            self._frozen_s += elapsed_s

    def _watch_floor(self, wanted: Command, elapsed_s: float) -> Command:
        """Without floor in view the robot may only turn, and for one turn at most."""
        if self.pilot.floor_share >= LEAST_FLOOR_SHARE or wanted.reason in ("at_target", "no_target"):
            self._search_s = self._search_rad = 0.0
        elif self.safety.state is State.DRIVING:
            self._search_s += elapsed_s * self._slowing()
            self._search_rad += elapsed_s * abs(self.command.angular_rps)
        if self.pilot.floor_share >= LEAST_FLOOR_SHARE:
            return wanted
        return Command(0.0, wanted.angular_rps, wanted.reason)

    def _update_safety(self, now_s: float) -> None:
        frames = self.frames
        arming = self.outside_fault == "arming"  # It may last longer than the others, so it must hide none of them.
        faults = (
            "" if arming else self.outside_fault,
            self.picture if self.picture in (*PICTURE_FAULTS, "model_failed", "no_frames") else "",
            frames.fault(now_s),
            "model_failed" if self.model_error else "",
            "frozen" if self._frozen_s >= FROZEN_S else "",
            "no_floor" if self._search_s >= FLOOR_SEARCH_S or self._search_rad >= math.tau else "",
            "no_scan" if self.lidar.silent(now_s) else "",
            self.outside_fault,
        )
        due_s = (frames.arrived_s or 0.0) + (frames.period_s or 0.0)
        silent = frames.silent(now_s) or self.picture == "no_frames"
        self.safety.update(now_s, next(filter(None, faults), ""), due_s if silent else None)

    def _allowed(self, wanted: Command, now_s: float) -> Command:
        if self.safety.state is not State.DRIVING:
            return Command(reason=self.safety.reason)
        robot, slowing = self.pilot.robot, self._slowing()
        linear = slowing * min(max(wanted.linear_mps, -robot.speed_mps), robot.speed_mps)
        angular = slowing * min(max(wanted.angular_rps, -robot.max_turn_rps), robot.max_turn_rps)
        command = Command(float(linear), float(angular), wanted.reason)
        return Command(0.0, command.angular_rps, "lidar_veto") if self.lidar.vetoes(command, now_s) else command

    def _slowing(self) -> float:
        """The share of its speed at which the robot keeps within the limits on driving blind."""
        allowed_s = min(BLIND_S, BLIND_M / self.pilot.robot.speed_mps)
        share = allowed_s / (self.frames.timeout_s + self.frames.age_s)
        return SLOWING_STEP ** max(0, math.ceil(math.log(share, SLOWING_STEP) - 1e-9))
