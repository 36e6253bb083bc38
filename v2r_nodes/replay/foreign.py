"""Someone else's bag: which topics to use, and the steps that the nodes would have taken on them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.frame_timing import BELIEVABLE_DELAY_S
from v2r_nodes.core.images import BadFrame, DepthImage
from v2r_nodes.core.lens import calibration_of, is_rectified
from v2r_nodes.core.odometry import RecentPoses
from v2r_nodes.graph.options import info_topic
from v2r_nodes.replay.bag import Bag
from v2r_nodes.replay.messages import COMPRESSED, IMAGE, INFO, ODOMETRY, SCAN, TWIST, TWIST_STAMPED, Message, stamp_ns
from v2r_nodes.replay.recording import Step

_OUR_PICTURES = ("/perception/labels", "/perception/image", "/guidance/labels", "/guidance/overlay", "/sim/map")
_LEAP_S = 1.0  # A stamp that gains this much on the recorder's clock has jumped.


@dataclass(frozen=True)
class Inputs:
    """The bag's topics that stand for the robot's; empty where it has none."""

    image: str
    info: str
    odom: str
    scan: str
    cmd_vel: str


def choose_inputs(bag: Bag, image: str, odom: str | None, scan: str | None, usual_image: str) -> Inputs:
    """The topics that the user named, or else the obvious ones. An empty `odom` or `scan` ignores it."""
    image = _named(bag, image, "image", IMAGE, COMPRESSED) if image else _camera(bag, usual_image)
    return Inputs(
        image,
        info_topic(image) if info_topic(image) in _of_kind(bag, INFO) else "",
        _beside(bag, image, "odom", ODOMETRY) if odom is None else odom and _named(bag, odom, "odom", ODOMETRY),
        _beside(bag, image, "scan", SCAN) if scan is None else scan and _named(bag, scan, "scan", SCAN),
        _beside(bag, image, "cmd_vel", TWIST, TWIST_STAMPED),
    )


def passed_over(bag: Bag, inputs: Inputs, odom: str | None, scan: str | None) -> list[str]:
    """A note on each input that the bag has but that was not obvious, unless the user has chosen."""
    return [
        f"None of {', '.join(topics)} was used; name one as --{option}-topic."
        for option, given, kind in (("odom", odom, ODOMETRY), ("scan", scan, SCAN))
        if given is None and not getattr(inputs, option) and (topics := _of_kind(bag, kind))
    ]


def _of_kind(bag: Bag, *kinds: str) -> list[str]:
    return sorted(name for name, topic in bag.topics.items() if topic.kind in kinds and topic.messages)


def _named(bag: Bag, name: str, option: str, *kinds: str) -> str:
    topics, bare = _of_kind(bag, *kinds), name.strip().strip("/")
    for wanted in (bare, f"{bare}/compressed"):
        for topic in topics:
            if topic.strip("/") == wanted:
                return topic
    others = f"choose from {', '.join(topics)}" if topics else f"its topics are {bag.listing()}"
    raise UserError(f"{bag.path} has no {kinds[0]} on {name} to be the {option} topic; {others}")


def _camera(bag: Bag, usual: str) -> str:
    pictures = [name for name in _of_kind(bag, IMAGE, COMPRESSED) if not name.endswith(_OUR_PICTURES)]
    cameras = [name for name in pictures if not _is_depth(bag, name)]
    for name in list(cameras):  # One camera in two transports: the fuller one, and then the raw one.
        if name in cameras and (twin := f"{name}/compressed") in cameras:
            cameras.remove(name if bag.topics[name].messages < 0.9 * bag.topics[twin].messages else twin)
    cameras = [name for name in cameras if name.removesuffix("/compressed").strip("/") == usual.strip("/")] or cameras
    if len(cameras) > 1:
        listed = ", ".join(f"{name} ({bag.topics[name].messages} frames)" for name in cameras)
        raise UserError(f"{bag.path} has several cameras; set the image topic to one of {listed}")
    if not cameras:
        held = f"its topics, with their types and message counts, are {bag.listing()}" if bag.topics else "it is empty"
        cause = "only depth images" if pictures else "no camera"
        raise UserError(" ".join([f"{bag.path} has {cause}, so record a colour Image topic too; {held}", *bag.damage]))
    return cameras[0]


def _is_depth(bag: Bag, topic: str) -> bool:
    try:
        for message in bag.messages([topic]):
            message.rgb()
            return "depth" in topic.lower().split("/")  # 16-bit distances may be marked as mono16.
    except BadFrame as error:
        return isinstance(error, DepthImage)
    return False


def _beside(bag: Bag, image: str, name: str, *kinds: str) -> str:
    """The topic of that name that shares the most of the camera's namespace; for odometry, else the only one."""
    topics = _of_kind(bag, *kinds)
    for namespace in PurePosixPath("/" + image.lstrip("/")).parents:
        for topic in topics:
            if "/" + topic.lstrip("/") == str(namespace / name):
                return topic
    return topics[0] if len(topics) == 1 and name == "odom" else ""


class Script:
    """The perception steps of each frame, and then a step `drive` that has the times and the pose."""

    lost = 0

    def __init__(self, bag: Bag, inputs: Inputs) -> None:
        self._bag, self._inputs = bag, inputs
        self._poses = RecentPoses()
        self._calibration: object = None
        self._moving = (0.0, 0.0)
        self._frames = self._stamp_ns = self._logged_ns = 0
        self._now_s = 1.0  # A stamp of zero would mean none.

    def __iter__(self) -> Iterator[Step]:
        inputs = self._inputs
        for message in self._bag.messages(set(vars(inputs).values()) - {""}):
            if message.topic == inputs.image:
                yield from self._frame(message)
            else:
                with suppress(BadFrame):
                    yield from self._other(message)

    def _other(self, message: Message) -> Iterator[Step]:
        content, time_ns = message.read(), message.time_ns
        if message.kind == SCAN:
            ahead_s = min(max((time_ns - self._logged_ns) / 1e9, 0.0), _LEAP_S) if self._frames else 0.0
            yield Step(time_ns, "policy", {"call": "scan", "args": {"now_s": self._now_s + ahead_s}}, {"scan": message})
        elif message.kind in (TWIST, TWIST_STAMPED):
            twist = getattr(content, "twist", content)
            if abs(twist.linear.x) + abs(twist.angular.z) < 1e3:  # and so not NaN
                self._moving = twist.linear.x, twist.angular.z
        elif message.kind == INFO and calibration_of(content) != self._calibration:
            self._calibration, rectified = calibration_of(content), is_rectified(self._inputs.image)
            yield Step(time_ns, "perception", {"call": "lens", "rectified": rectified}, {"info": message})
        else:
            if message.kind == ODOMETRY:
                self._poses.add(content, time_ns / 1e9)
            yield Step(time_ns, "", {}, {message.topic: message})

    def _frame(self, message: Message) -> Iterator[Step]:
        stamped_ns, frame_id, time_ns = 0, "", message.time_ns
        with suppress(BadFrame):
            content = message.read()
            stamped_ns, frame_id = stamp_ns(content), content.header.frame_id
        if self._frames:
            # The stamps give the camera's true pace. Where they are missing or jump, the recorder's clock does.
            by_stamp_s, by_log_s = (stamped_ns - self._stamp_ns) / 1e9, max((time_ns - self._logged_ns) / 1e9, 0.0)
            self._now_s += by_stamp_s if self._stamp_ns and 0 < by_stamp_s < by_log_s + _LEAP_S else by_log_s
        self._frames, self._stamp_ns, self._logged_ns = self._frames + 1, stamped_ns, time_ns
        named = {"frame": self._frames, "stamp_ns": stamped_ns, "frame_id": frame_id}
        yield Step(time_ns, "perception", {"call": "frame", "replaces": False, **named}, {"frame": message})
        yield Step(time_ns, "perception", {"call": "see", **named}, {})
        pose = self._poses.at(stamped_ns / 1e9, time_ns / 1e9)
        entry = {"call": "drive", "now_s": self._now_s, "pose": pose, "odom_s": self._poses.used_s}
        delay_s = (time_ns - stamped_ns) / 1e9  # up to the recorder, if the camera shared its clock
        entry["delay_s"] = delay_s if 0 <= delay_s <= BELIEVABLE_DELAY_S else None
        yield Step(time_ns, "foreign", entry | {"driven": self._moving if self._inputs.cmd_vel else None}, {})
