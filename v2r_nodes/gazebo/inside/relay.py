"""Gazebo's half of the bridge: `relay.py SOCKET_FD`. Messages cross as dictionaries with ROS's field names."""

import os
import sys
import threading
from array import array
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from google.protobuf.json_format import ParseDict
from gz.msgs11.camera_info_pb2 import CameraInfo
from gz.msgs11.clock_pb2 import Clock
from gz.msgs11.image_pb2 import RGB_INT8, Image
from gz.msgs11.odometry_pb2 import Odometry
from gz.msgs11.twist_pb2 import Twist
from gz.transport14 import Node


def _time(stamp: Any) -> dict[str, int]:
    return {"sec": stamp.sec, "nanosec": stamp.nsec}


def _about(message: Any, key: str) -> str:
    return next((item.value[0] for item in message.header.data if item.key == key), "")


def _header(message: Any) -> dict[str, Any]:
    return {"header": {"stamp": _time(message.header.stamp), "frame_id": _about(message, "frame_id")}}


def _parts(vector: Any, names: str = "xyz") -> dict[str, float]:
    return {name: getattr(vector, name) for name in names}


def _image(image: Any) -> dict[str, Any]:
    encoding = {RGB_INT8: "rgb8"}[image.pixel_format_type]
    size = {"width": image.width, "height": image.height, "step": image.step}
    return {**_header(image), **size, "encoding": encoding, "data": array("B", image.data)}


def _camera_info(info: Any) -> dict[str, Any]:
    matrices = {"d": info.distortion.k, "k": info.intrinsics.k, "p": info.projection.p, "r": info.rectification_matrix}
    size = {"width": info.width, "height": info.height, "distortion_model": "plumb_bob"}
    return {**_header(info), **size, **{name: list(values) for name, values in matrices.items()}}


def _odometry(odometry: Any) -> dict[str, Any]:
    pose = {"position": _parts(odometry.pose.position), "orientation": _parts(odometry.pose.orientation, "xyzw")}
    twist = {"linear": _parts(odometry.twist.linear), "angular": _parts(odometry.twist.angular)}
    child = _about(odometry, "child_frame_id")
    return {**_header(odometry), "child_frame_id": child, "pose": {"pose": pose}, "twist": {"twist": twist}}


_TO_ROS: dict[str, tuple[Any, Callable[[Any], dict[str, Any]]]] = {
    "gz.msgs.Clock": (Clock, lambda clock: {"clock": _time(clock.sim)}),
    "gz.msgs.Image": (Image, _image),
    "gz.msgs.CameraInfo": (CameraInfo, _camera_info),
    "gz.msgs.Odometry": (Odometry, _odometry),
}


def main() -> None:
    link, lock, node, publishers = Connection(int(sys.argv[1])), threading.Lock(), Node(), {}

    def forward(index: int, convert: Callable[[Any], dict[str, Any]], message: Any) -> None:
        with lock, suppress(ConnectionError):
            link.send((index, convert(message)))

    with suppress(EOFError, ConnectionError):
        for index, entry in enumerate(link.recv()):
            if entry["direction"] == "GZ_TO_ROS":
                kind, convert = _TO_ROS[entry["gz_type_name"]]
                node.subscribe(kind, entry["gz_topic_name"], partial(forward, index, convert))
            else:
                publishers[index] = node.advertise(entry["gz_topic_name"], Twist)
        while True:
            index, fields = link.recv()
            publishers[index].publish(ParseDict(fields, Twist()))
    os._exit(0)  # The transport's threads would call into an interpreter that is shutting down.


if __name__ == "__main__":
    main()
