"""The format of our own recordings: standard topics, the settings, and a journal of calls for each node.

An entry of a journal comes straight after the messages that it used, and names their topics under `uses`.
"""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from v2r_nodes import __version__
from v2r_nodes.core import images, resources, settings
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.graph.options import FIELDS, Options, info_topic, parse
from v2r_nodes.graph.recording import SENDERS
from v2r_nodes.replay import messages
from v2r_nodes.replay.bag import Bag
from v2r_nodes.replay.messages import COMPRESSED, STRING, Message
from v2r_nodes.replay.wire import Part
from v2r_nodes.replay.writer import BagWriter

FORMAT = 1
JPEG_QUALITY = 90
SETTINGS = "recording/settings"
_LATCHED = (SETTINGS, "guidance/state", "perception/classes", "perception/camera_info")


@dataclass(frozen=True)
class Setup:
    """What was in force when a recording began. `models` has the name and SHA-256 of each model, by its job."""

    options: Options
    robot: RobotProfile
    models: dict[str, dict[str, str]] = field(default_factory=dict)
    live: bool = True  # whether a robot made it, and not a replay of someone else's bag

    def text(self) -> str:
        stored = replace(self, options=replace(self.options, record=""))  # A bag may be moved and shared.
        return json.dumps({"format": FORMAT, "version": __version__, **asdict(stored)})

    def topic(self, name: str) -> str:
        namespace = self.options.namespace.strip("/")
        return name if name.startswith("/") else f"/{namespace}/{name}" if namespace else f"/{name}"


@dataclass
class Step:
    """An entry of a stage's journal, with the messages that it used by their roles; or, with no stage, a message."""

    time_ns: int
    stage: str
    entry: dict[str, Any]
    parts: dict[str, Message]

    @property
    def call(self) -> str:
        return self.entry.get("call", "")


def model_files(options: Options) -> dict[str, Path]:
    """The files of the segmenter and of each task's policy."""
    names = {"segmenter": options.segmenter}
    if options.policy != "rule":
        names |= {"avoid": "avoid", "follow": "follow"} | ({options.task: options.policy} if options.policy else {})
    return {job: resources.find(name, "models", ".onnx", "model") for job, name in names.items()}


def fingerprint(file: Path) -> dict[str, str]:
    return {"name": file.name, "sha256": hashlib.sha256(file.read_bytes()).hexdigest()}


def keep_own_policy(file: Path | None, folder: Path) -> None:
    """A policy that does not ship is small, and no other computer could rerun the drive without it."""
    if file is not None and file.parent != resources.shipped("models"):
        shutil.copyfile(file, folder / "policy.onnx")


class Recording:
    """Writes one."""

    def __init__(self, folder: Path, setup: Setup, time_ns: int) -> None:
        self.bag, self._setup = BagWriter(folder, _LATCHED, setup.options.record_frames == "lossless"), setup
        self._counts: Counter[str] = Counter()
        camera = setup.options.image_topic.removesuffix("/compressed")
        self._topics = {
            **{"labels": "perception/labels", "guided": "guidance/labels", "colours": "perception/image"},
            **{"frame": camera, "info": info_topic(camera), "scan": setup.options.scan_topic},
        }
        self._write(SETTINGS, time_ns, messages.serialised(STRING, data=setup.text()))

    def add(self, time_ns: int, stage: str, entry: dict[str, Any], parts: Mapping[str, Part]) -> None:
        """`parts` go by role. With no stage there is no entry, and they go by topic."""
        uses = {}
        for role, part in parts.items():
            if "kind" not in part.about:
                part = self._picture(role, part, messages.header(entry["stamp_ns"], entry["frame_id"]))
            topic = self._topics[role] if stage else role
            uses[role] = self._write(topic + "/compressed" * (part.about["kind"] == COMPRESSED), time_ns, part)
        if stage:
            text = json.dumps({**entry, "n": self._counts[stage], "uses": uses})
            self._counts[stage] += 1
            self._write(f"recording/{stage}", time_ns, messages.serialised(STRING, data=text))

    def _picture(self, role: str, part: Part, header: Any) -> Part:
        if role == "frame" and self._setup.options.record_frames == "jpeg":
            try:
                return messages.jpeg(images.decode_raw(part.data, **part.about), header, JPEG_QUALITY)
            except images.BadFrame:
                pass  # What the robot could not decode is kept as it came.
        return messages.image(part, header)

    def _write(self, name: str, time_ns: int, part: Part) -> str:
        topic = self._setup.topic(name)
        self.bag.write(topic, part.about["kind"], time_ns, part.data)
        return topic


def read_setup(bag: Bag) -> Setup | None:
    """None for a bag that holds no recording of ours from its start."""
    topics = [name for name, topic in bag.topics.items() if name.endswith(f"/{SETTINGS}") and topic.kind == STRING]
    message = next(bag.messages(topics), None) if topics else None
    if message is None:
        return None
    try:
        stored = json.loads(message.read().data)
        if stored["format"] > FORMAT:
            raise UserError(f"it has format {stored['format']}, from v2r_nodes {stored['version']}; upgrade v2r_nodes")
        options = parse({name: value for name, value in stored["options"].items() if name in FIELDS})
        return Setup(options, settings.build(RobotProfile, stored["robot"]), stored["models"], stored["live"])
    except UserError as error:
        raise UserError(f"the settings of {bag.path} cannot be used: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        return None  # someone else's topic of that name


class Journals:
    """Reads one. `lost` counts the entries that are missing before its end, or that lack something that they used."""

    def __init__(self, bag: Bag, setup: Setup) -> None:
        self.lost = 0
        self._bag = bag
        self._stages = {setup.topic(f"recording/{stage}"): stage for stage in SENDERS}
        self._odometry = setup.topic(setup.options.odom_topic)
        self._info = setup.topic(info_topic(setup.options.image_topic))

    def __iter__(self) -> Iterator[Step]:
        newest: dict[str, Message] = {}
        expected: Counter[str] = Counter()
        for message in self._bag.messages(self._bag.topics):
            stage = self._stages.get(message.topic)
            if stage is None:
                newest[message.topic] = message
                if message.topic in (self._odometry, self._info):
                    yield Step(message.time_ns, "", {}, {message.topic: message})
                continue
            try:
                entry = json.loads(message.read().data)
                number, uses = int(entry.pop("n")), dict(entry.pop("uses"))
            except (ValueError, KeyError, TypeError, AttributeError):
                continue  # The next entry's number shows the loss.
            parts = {role: newest.pop(topic) for role, topic in uses.items() if topic in newest}
            needed = uses.keys() - parts.keys() - {"frame", "guided"}
            self.lost += abs(number - expected[stage]) + bool(needed)
            expected[stage] = number + 1
            if not needed - {"colours"}:
                yield Step(message.time_ns, stage, entry, parts)
