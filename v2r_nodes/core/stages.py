"""Every call that a node makes on Guidance and SafePilot, by a name that a recording can hold.

Those two depend only on the calls made on them, so the same calls in the same order give the same commands.
The names and arguments here are stored in bags: add to them, but never change one.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from v2r_nodes.core.command import Command, Pose
from v2r_nodes.core.guidance import Guidance
from v2r_nodes.core.images import Rgb
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.safe_pilot import SafePilot
from v2r_nodes.core.segmenter import shrink
from v2r_nodes.core.vocabulary import Labels

Note = Callable[..., None]
"""Takes an entry for the journal, which JSON can hold, and by keyword the pictures or messages that go with it."""


def digest(labels: Labels) -> int:
    """Tells apart label images that share a stamp."""
    return zlib.crc32(labels.data)


def with_view(robot: RobotProfile, hfov_deg: float, aspect: float) -> RobotProfile:
    """The profile with the label image's true field of view."""
    if not 20 <= hfov_deg <= 160:
        return robot
    return replace(robot, camera=replace(robot.camera, hfov_deg=hfov_deg, aspect=aspect))


class GuidanceStage:
    """Guidance gets colours only at the labels' size and only for a target, which keeps an exact recording small."""

    PLAIN_CALLS = ("classes", "view", "change", "next_instance", "click")

    def __init__(self, robot: RobotProfile, note: Note | None = None) -> None:
        self.guidance = Guidance(robot, None)
        self.state = self.guidance.state()
        self._robot, self._note = robot, note
        self._last: tuple[Labels, float, Pose | None, Command, dict[str, Any]] | None = None
        self._unused_rgb: Rgb | None = None

    def classes(self, names: Sequence[str]) -> None:
        self.guidance.classes = names
        self._did("classes", names=names)

    def view(self, hfov_deg: float, aspect: float) -> None:
        self.guidance.robot = with_view(self._robot, hfov_deg, aspect)
        self._did("view", hfov_deg=hfov_deg, aspect=aspect)

    def change(self, **settings: Any) -> None:
        if settings.get("target"):
            self.colour(self._unused_rgb)
        self.guidance.change(**settings)
        self._did("change", **settings)

    def next_instance(self) -> None:
        self.guidance.next_instance()
        self._did("next_instance")

    def click(self, u: float, v: float) -> None:
        self.colour(self._unused_rgb)
        self.guidance.click(u, v)
        self._did("click", u=u, v=v)

    def colour(self, rgb: Rgb | None) -> None:
        """Show the last frame again with its colours, for the target that is about to be chosen in it."""
        if rgb is not None and self._last is not None:
            labels, stamp_s, pose, command, about = self._last
            colours, self._unused_rgb = shrink(rgb, (labels.shape[1], labels.shape[0])), None
            self.guidance.apply(labels, stamp_s, pose=pose, rgb=colours, command=command)
            if self._note:
                self._note({"call": "colour", **about}, colours=colours)

    def apply(
        self, labels: Labels, stamp_s: float, pose: Pose | None, rgb: Rgb | None, command: Command, **about: Any
    ) -> Labels:
        """`about` goes into the journal: it names the frame and the odometry."""
        wanted = self.state["target"]
        colours = shrink(rgb, (labels.shape[1], labels.shape[0])) if wanted and rgb is not None else None
        self._last, self._unused_rgb = (labels, stamp_s, pose, command, about), None if wanted else rgb
        guided = self.guidance.apply(labels, stamp_s, pose=pose, rgb=colours, command=command)
        self.state = self.guidance.state()
        if self._note:
            args = {"stamp_s": stamp_s, "pose": pose, "command": (command.linear_mps, command.angular_rps)}
            entry = {"call": "apply", "args": args, "labels": digest(labels), "guided": digest(guided), **about}
            entry["had_picture"] = rgb is not None
            self._note(entry, labels=labels, guided=guided, **({} if colours is None else {"colours": colours}))
        return guided

    def _did(self, call: str, **args: Any) -> None:
        """A call that was refused changed nothing, so it is not noted."""
        self.state = self.guidance.state()
        if self._note:
            self._note({"call": call, "args": args, "state": self.state})


class PolicyStage:
    PLAIN_CALLS = ("view", "task", "chosen", "picture", "outside", "enable", "disable", "sent")

    def __init__(self, safe: SafePilot, note: Note | None = None) -> None:
        self.safe = safe
        self._robot, self._note = safe.pilot.robot, note
        self._choice: int | None = None

    def view(self, hfov_deg: float, aspect: float) -> None:
        self.safe.pilot.robot = with_view(self._robot, hfov_deg, aspect)
        self._did("view", hfov_deg=hfov_deg, aspect=aspect)

    def task(self, task: str, standoff_m: float) -> None:
        self.safe.pilot.task, self.safe.pilot.standoff_m = task, standoff_m
        self._did("task", task=task, standoff_m=standoff_m)

    def chosen(self, choice: int) -> None:
        if choice != self._choice:
            self._choice = choice
            self.safe.chosen(choice)
            self._did("chosen", choice=choice)

    def picture(self, verdict: str) -> None:
        if verdict != self.safe.picture:
            self.safe.picture = verdict
            self._did("picture", verdict=verdict)

    def outside(self, fault: str) -> None:
        if fault != self.safe.outside_fault:
            self.safe.outside_fault = fault
            self._did("outside", fault=fault)

    def enable(self, now_s: float) -> None:
        self.safe.enable(now_s)
        self._did("enable", now_s=now_s)

    def disable(self, reason: str) -> None:
        self.safe.safety.disable(reason)
        self._did("disable", reason=reason)

    def sent(self, linear_mps: float, angular_rps: float) -> None:
        """Say that the base got another command than the pilot's own, as it did under a replay's "what if"."""
        self.safe.pilot.sent(Command(linear_mps, angular_rps))
        self._did("sent", linear_mps=linear_mps, angular_rps=angular_rps)

    def scan(self, scan: Any, now_s: float, stored: Any = None) -> None:
        """`scan` has a LaserScan's fields. `stored` takes its place in the recording."""
        limits_m = scan.range_min, scan.range_max
        self.safe.lidar.scan(scan.ranges, scan.angle_min, scan.angle_increment, limits_m, now_s)
        if self._note:
            self._note({"call": "scan", "args": {"now_s": now_s}}, scan=stored or scan)

    def check(self, now_s: float) -> Command:
        command = self.safe.check(now_s)
        if self._note:
            self._note({"call": "check", "args": {"now_s": now_s}, "command": vars(command)})
        return command

    def decide(
        self, labels: Labels, stamp_s: float, now_s: float, clock_s: float, pose: Pose | None, **about: Any
    ) -> Command:
        command = self.safe.decide(labels, stamp_s, now_s, clock_s, pose)
        if self._note:
            args = {"stamp_s": stamp_s, "now_s": now_s, "clock_s": clock_s, "pose": pose}
            used = {"guided": digest(labels), "choice": self._choice, "age_s": self.safe.frames.age_s, **about}
            self._note({"call": "decide", "args": args, "command": vars(command), **used})
        return command

    def _did(self, call: str, **args: Any) -> None:
        if self._note:
            self._note({"call": call, "args": args})
