"""The standard messages that replay reads and writes, as CDR bytes and as objects."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from v2r_nodes.core import images
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.images import BadFrame, Rgb
from v2r_nodes.core.vocabulary import Labels
from v2r_nodes.replay.wire import Part

# These types are the same in every release, so a bag's own definitions, which may be absent or broken, are not read.
STORE: Any = get_typestore(Stores.ROS2_HUMBLE)
IMAGE, COMPRESSED, INFO, SCAN = (
    f"sensor_msgs/msg/{n}" for n in ("Image", "CompressedImage", "CameraInfo", "LaserScan")
)
TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
ODOMETRY, STRING = "nav_msgs/msg/Odometry", "std_msgs/msg/String"


class BadMessage(BadFrame):
    """A message whose bytes are not those of its type."""


class Topic(NamedTuple):
    kind: str
    messages: int


@dataclass(frozen=True)
class Message:
    topic: str
    kind: str
    time_ns: int  # when it was recorded
    data: Any
    ros1: bool = False

    def cdr(self) -> Any:
        try:
            return STORE.ros1_to_cdr(self.data, self.kind) if self.ros1 else self.data
        except (SerdeError, AssertionError) as error:
            raise self._bad(error) from None

    def read(self) -> Any:
        try:
            return STORE.deserialize_cdr(memoryview(self.cdr()), self.kind)
        except (SerdeError, AssertionError) as error:
            raise self._bad(error) from None

    def rgb(self) -> Rgb:
        return images.decode_message(self.read())

    def labels(self) -> Labels:
        image = self.read()
        return images.unpadded_rows(image.data, image.width, image.height, image.step)

    def _bad(self, error: Exception) -> UserError:
        return BadMessage(f"a message on {self.topic} is not a whole {self.kind} ({error}); record it again")


def ros2_name(kind: str) -> str:
    """`sensor_msgs/Image` as ROS 2 names it."""
    return kind.replace("/", "/msg/") if kind.count("/") == 1 else kind


def stamp_ns(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def make(kind: str, **fields: Any) -> Any:
    return STORE.types[kind](**fields)


def serialised(kind: str, **fields: Any) -> Part:
    return Part({"kind": kind}, STORE.serialize_cdr(make(kind, **fields), kind))


def header(stamp_ns: int, frame_id: str) -> Any:
    stamp = make("builtin_interfaces/msg/Time", sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9)
    return make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def image(part: Part, head: Any) -> Part:
    return serialised(IMAGE, header=head, data=np.frombuffer(part.data, np.uint8), **part.about)


def jpeg(rgb: Rgb, head: Any, quality: int) -> Part:
    data = np.frombuffer(images.encode_jpeg(rgb, quality), np.uint8)
    return serialised(COMPRESSED, header=head, format=images.JPEG_FORMAT, data=data)


def twist_stamped(linear_mps: float, angular_rps: float, head: Any) -> Part:
    linear = make("geometry_msgs/msg/Vector3", x=linear_mps, y=0.0, z=0.0)
    angular = make("geometry_msgs/msg/Vector3", x=0.0, y=0.0, z=angular_rps)
    return serialised(TWIST_STAMPED, header=head, twist=make(TWIST, linear=linear, angular=angular))
