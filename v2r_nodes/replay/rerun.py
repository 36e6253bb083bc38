"""Makes a bag's calls again on the robot's own classes, and tells what came of each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from v2r_nodes.core.command import Command, Pose
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.frame_timing import FrameTiming
from v2r_nodes.core.pilot import Pilot
from v2r_nodes.core.safe_pilot import SafePilot
from v2r_nodes.core.safety import State
from v2r_nodes.core.stages import GuidanceStage, Note, PolicyStage
from v2r_nodes.core.vocabulary import Labels
from v2r_nodes.replay.plan import Plan
from v2r_nodes.replay.recording import Step
from v2r_nodes.replay.sights import Seen

KEPT_FRAMES = 8  # In separate processes, a node may be this far behind the one before it.


@dataclass
class Frame:
    """One frame on its way through the stages. One that perception refused has no labels."""

    seen: Seen | None
    labels: Labels | None = None
    guided: Labels | None = None


@dataclass(frozen=True)
class Decision:
    """A command, for a `frame` or, without one, between frames. `recorded` is what the robot decided."""

    now_s: float
    command: Command
    recorded: Command | None
    guidance: dict[str, Any]
    frame: Frame | None = None
    stamp_ns: int = 0
    pose: Pose | None = None
    delay_s: float | None = None
    driven: tuple[float, float] | None = None  # someone else's command to the base

    @property
    def differs(self) -> bool:
        return self.recorded is not None and _velocity(self.recorded) != _velocity(self.command)


@dataclass(frozen=True)
class Event:
    now_s: float
    text: str


class Rerun:
    """`notes` takes each stage's new journal. `unmatched` counts decisions whose frame is not in the bag."""

    def __init__(self, plan: Plan, notes: dict[str, Note] | None = None) -> None:
        self.unmatched = self.unsegmented = 0
        self._plan, self._what_if, notes = plan, plan.what_if, notes or {}
        options, robot = plan.setup.options, plan.setup.robot
        pilot = Pilot(robot, plan.policy_task, options.policy or None, options.standoff_m)
        timing = FrameTiming(options.timeout_s, options.camera_clock == "own", plan.setup.live)
        self._policy = PolicyStage(SafePilot(pilot, options.enable, timing), notes.get("policy"))
        self._guidance = GuidanceStage(robot, notes.get("guidance"))
        self._seen: dict[tuple, Seen] = {}
        self._guided: dict[tuple, Frame] = {}
        self._newest: Seen | None = None
        self._refused: Seen | None = None
        self._verdicts: dict[str, str] = {}  # the recorded verdict on the newest frame, and the new one
        self._view = (0.0, 0.0)
        self._now_s = 0.0

    def run(self, steps: Iterable[tuple[Step, Seen | None]]) -> Iterator[Decision | Event]:
        options = self._plan.setup.options
        self._policy.task(options.task, options.standoff_m)
        if self._what_if.target is not None:
            self._guidance.change(target=self._what_if.target)
        for step, seen in steps:
            if seen:
                self._see(seen)
            elif step.stage == "guidance":
                yield from self._guide(step)
            elif step.stage == "policy":
                yield from self._pilot(step)
            elif step.stage == "foreign" and self._newest:
                yield self._drive(self._newest, step.entry)

    def _see(self, seen: Seen) -> None:
        entry, self._newest = seen.entry, seen
        self.unsegmented += self._plan.from_frames and seen.message is None
        if "verdict" not in entry:
            return
        if entry["labels"] is None:
            self._refused = seen
        else:
            _keep(self._seen, (entry["stamp_ns"], entry["labels"]), seen)
        verdict = seen.sight.verdict if seen.sight else entry["verdict"]
        if self._verdicts or verdict != entry["verdict"]:
            self._policy.picture(verdict)
        self._verdicts = {entry["verdict"]: verdict} if verdict != entry["verdict"] else {}

    def _guide(self, step: Step) -> Iterator[Event]:
        stage, call, args = self._guidance, step.call, step.entry.get("args", {})
        if call == "apply":
            self._apply(step)
        elif call == "colour":
            if not (stage.state["target"] or self._plan.from_frames) and "colours" in step.parts:
                stage.colour(step.parts["colours"].rgb())
        elif call == "view":
            stage.view(*self._true_view(**args))
        elif call == "classes":
            if not self._what_if.segmenter:  # Another segmenter has been asked already.
                stage.classes(**args)
                if self._what_if.target:
                    stage.change(target=self._what_if.target)  # for its refusal
        elif self._what_if.target is None or call == "change":
            if self._what_if.target is not None:
                args = {name: value for name, value in args.items() if name != "target"}
            try:
                _plain_call(stage, call, args)
            except UserError as error:
                yield Event(self._now_s, f"The recorded {call.replace('_', ' ')} is refused now: {error}")

    def _apply(self, step: Step) -> None:
        entry, args = step.entry, step.entry["args"]
        seen = self._seen.get((entry["stamp_ns"], entry["labels"]))
        frame, rgb = Frame(seen, seen.sight.labels if seen and seen.sight else step.parts["labels"].labels()), None
        if seen and seen.sight:
            # In a process of its own, guidance sometimes gets the labels before their picture.
            rgb = seen.rgb if entry["had_picture"] or self._what_if.target else None
        elif "colours" in step.parts:
            rgb = step.parts["colours"].rgb()
        elif seen and self._what_if.target:
            rgb = seen.rgb
        if frame.labels is not None:
            sent = Command(*args["command"])  # The recorded path followed the recorded commands.
            frame.guided = self._guidance.apply(frame.labels, args["stamp_s"], _pose(args), rgb, sent, **_about(entry))
        _keep(self._guided, (entry["stamp_ns"], entry["guided"]), frame)

    def _pilot(self, step: Step) -> Iterator[Decision | Event]:
        stage, call, args = self._policy, step.call, step.entry["args"]
        if call in ("decide", "check"):
            yield self._decide(step.entry)
        elif call == "scan":
            stage.scan(step.parts["scan"].read(), args["now_s"], step.parts["scan"])
        elif call == "view":
            stage.view(*self._true_view(**args))
        elif call == "picture":
            stage.picture(self._verdicts.get(args["verdict"], args["verdict"]))
        elif call == "task":
            task, before = self._what_if.task or args["task"], stage.safe.pilot
            if (task, args["standoff_m"]) != (before.task, before.standoff_m):
                yield Event(self._now_s, f"Task: {task}, with a stand-off of {args['standoff_m']:g} m")
            stage.task(task, args["standoff_m"])
        elif call in ("disable", "outside") and self._what_if.enable:
            pass
        elif call != "chosen" or self._what_if.target is None:
            _plain_call(stage, call, args)

    def _decide(self, entry: dict[str, Any]) -> Decision:
        args, recorded = entry["args"], Command(**entry["command"])
        now_s = self._now_s = args["now_s"]
        if self._what_if.enable:
            self._keep_enabled(now_s)
        if entry["call"] == "check":
            seen, self._refused = self._refused, None
            frame, stamp_ns = (Frame(seen), seen.entry["stamp_ns"]) if seen else (None, 0)
        else:
            frame, stamp_ns = self._guided.get((entry["stamp_ns"], entry["guided"])), entry["stamp_ns"]
            self.unmatched += frame is None
        if frame is None or frame.guided is None:
            command = self._policy.check(now_s)
        else:
            times = args["stamp_s"], now_s, args["clock_s"]
            command = self._policy.decide(frame.guided, *times, _pose(args), **_about(entry))
        if self._plan.setup.live and _velocity(command) != _velocity(recorded):
            self._policy.sent(*_velocity(recorded))  # The pilot reckons its motion, and the pictures follow these.
        delay_s = entry.get("age_s") if self._plan.setup.live else None
        return Decision(now_s, command, recorded, self._guidance.state, frame, stamp_ns, _pose(args), delay_s)

    def _drive(self, seen: Seen, entry: dict[str, Any]) -> Decision:
        """One frame of someone else's bag, as the nodes would take it."""
        policy, guidance, sight = self._policy, self._guidance, seen.sight
        about, now_s, pose = _about(seen.entry | entry), entry["now_s"], entry["pose"]
        frame = Frame(seen, sight.labels if sight else None)
        policy.picture(sight.verdict if sight else "bad_frame")
        self._keep_enabled(now_s)  # After a long fault, the rest of the bag would otherwise tell nothing.
        if frame.labels is None:
            command = policy.check(now_s)
        else:
            view = round(seen.hfov_deg, 3), frame.labels.shape[1] / frame.labels.shape[0]
            if view != self._view:
                self._view = view
                guidance.view(*view)
                policy.view(*view)
            frame.guided = guidance.apply(frame.labels, now_s, pose, seen.rgb, policy.safe.command, **about)
            policy.chosen(guidance.state["choice"])
            command = policy.decide(frame.guided, now_s, now_s, now_s, pose, **about)
        found = about["stamp_ns"], pose, entry["delay_s"], entry["driven"]
        return Decision(now_s, command, None, guidance.state, frame, *found)

    def _keep_enabled(self, now_s: float) -> None:
        if self._policy.safe.safety.state is State.DISABLED:
            self._policy.enable(now_s)

    def _true_view(self, hfov_deg: float, aspect: float) -> tuple[float, float]:
        """Without a calibration the field of view was the recorded profile's, which another profile replaces."""
        uncalibrated = self._newest and not self._newest.entry["calibrated"]
        return self._plan.setup.robot.camera.hfov_deg if self._what_if.robot and uncalibrated else hfov_deg, aspect


def _plain_call(stage: GuidanceStage | PolicyStage, call: str, args: dict[str, Any]) -> None:
    if call not in stage.PLAIN_CALLS:
        raise UserError(f"the bag holds a call {call!r}, which this release does not know; upgrade v2r_nodes")
    getattr(stage, call)(**args)


def _keep(recent: dict, key: tuple, value: object) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > KEPT_FRAMES:
        del recent[next(iter(recent))]


def _about(entry: dict[str, Any]) -> dict[str, Any]:
    return {name: entry[name] for name in ("stamp_ns", "frame_id", "odom_s") if name in entry}


def _pose(args: dict[str, Any]) -> Any:
    return tuple(args["pose"]) if args.get("pose") else None


def _velocity(command: Command) -> tuple[float, float]:
    return command.linear_mps, command.angular_rps
