"""A small stand-in for ros_gz_bridge, which reads the same YAML, for a computer that has no ROS installation."""

import socket
import threading
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import yaml
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image

from v2r_nodes.core.errors import UserError

_KINDS = {
    ("rosgraph_msgs/msg/Clock", "gz.msgs.Clock", "GZ_TO_ROS"): Clock,
    ("sensor_msgs/msg/Image", "gz.msgs.Image", "GZ_TO_ROS"): Image,
    ("sensor_msgs/msg/CameraInfo", "gz.msgs.CameraInfo", "GZ_TO_ROS"): CameraInfo,
    ("nav_msgs/msg/Odometry", "gz.msgs.Odometry", "GZ_TO_ROS"): Odometry,
    ("geometry_msgs/msg/Twist", "gz.msgs.Twist", "ROS_TO_GZ"): Twist,
}
_DEPTH = 10  # reliable, as ros_gz_bridge is


class Bridge(Node):
    """The ROS half. `far_end` is for `inside/relay.py`, since Gazebo's bindings belong to another Python."""

    def __init__(self, config: Path) -> None:
        super().__init__("gazebo_bridge")
        entries = yaml.safe_load(config.read_text(encoding="utf-8"))
        ours, self.far_end = socket.socketpair()
        self._link = Connection(ours.detach())
        self._outputs: dict[int, Any] = {}
        for index, entry in enumerate(entries):
            key = tuple(entry.get(name) for name in ("ros_type_name", "gz_type_name", "direction"))
            if key not in _KINDS:
                raise UserError(f"the small bridge cannot carry {entry}; install ros_gz_bridge")
            if entry["direction"] == "GZ_TO_ROS":
                self._outputs[index] = self.create_publisher(_KINDS[key], entry["ros_topic_name"], _DEPTH)
            else:
                self.create_subscription(Twist, entry["ros_topic_name"], partial(self._to_gazebo, index), _DEPTH)
        self._link.send(entries)
        self.thread = threading.Thread(target=self._from_gazebo, daemon=True)
        """It ends when the relay does."""
        self.thread.start()

    def _to_gazebo(self, index: int, twist: Twist) -> None:
        vectors = {"linear": twist.linear, "angular": twist.angular}
        fields = {name: {"x": vector.x, "y": vector.y, "z": vector.z} for name, vector in vectors.items()}
        if all(abs(value) < 1e6 for vector in fields.values() for value in vector.values()):  # not NaN either
            with suppress(ConnectionError):
                self._link.send((index, fields))

    def _from_gazebo(self) -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                index, fields = self._link.recv()
                self._outputs[index].publish(_filled(self._outputs[index].msg_type(), fields))


def _filled(message: Any, fields: dict[str, Any]) -> Any:
    for name, value in fields.items():
        setattr(message, name, _filled(getattr(message, name), value) if isinstance(value, dict) else value)
    return message
