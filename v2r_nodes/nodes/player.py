"""A bag in a robot's place: its camera, odometry and lidar on /clock, and its recorded changes of target and task.

Nothing else in the bag is published, so a recorded cmd_vel goes nowhere.
"""

import json
import os
import struct
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan
from std_srvs.srv import SetBool, Trigger

from v2r_nodes.core.errors import UserError
from v2r_nodes.graph.options import info_topic
from v2r_nodes.nodes.base import FRAMES, Host, StackNode
from v2r_nodes.nodes.status import STATUS, values_of
from v2r_nodes.replay.bag import Bag
from v2r_nodes.replay.messages import COMPRESSED, BadMessage, Message, stamp_ns

TICK_S = 0.02
SETTLE_S = 0.5  # for the rest of discovery
SAME_CLOCK_NS = 300_000_000  # Older stamps than this would stop the robot, so they are replaced.
_KINDS = {"frame": Image, "info": CameraInfo, "odom": Odometry, "scan": LaserScan}


class PlayerNode(StackNode):
    def __init__(self, host: Host) -> None:
        super().__init__("player", host)
        self._play = json.loads(str(self.declare_parameter("play", "{}").value))
        if self._play.get("domain", "none") != os.environ.get("ROS_DOMAIN_ID"):
            raise UserError("the player enables driving, so it needs a domain of its own; use replay.launch.py")
        self._bag = Bag(Path(self._play["bag"]))
        camera, self._outputs = self._play["camera"], {}
        names = {"frame": camera, "info": info_topic(camera), "odom": "odom", "scan": "scan"}
        for topic, role in self._play["routes"].items():
            if self._bag.topics[topic].kind == COMPRESSED:
                self._outputs[topic] = self.create_publisher(CompressedImage, f"{camera}/compressed", FRAMES)
            elif role in _KINDS:
                self._outputs[topic] = self.create_publisher(_KINDS[role], names[role], FRAMES)
        self._time = self.create_publisher(Clock, "/clock", 1)
        self._enable = self.create_client(SetBool, "policy/enable")
        self._next = self.create_client(Trigger, "guidance/next")
        self._settings = {
            node: self.create_client(SetParametersAtomically, f"{node}/set_parameters_atomically")
            for node in ("guidance", "policy")
        }
        self.create_subscription(DiagnosticStatus, "policy/status", self._on_status, STATUS)
        self._now_ns, self._restamp, self._enabled_s = 0, False, 0.0
        self._wants_frames = False

    def start(self) -> None:
        self.host.thread(self._work)

    def _work(self) -> None:
        routes = self._play["routes"]
        cameras = [topic for topic, role in routes.items() if role == "frame"]
        with self._bag:
            first = next(self._bag.messages(cameras))
            with suppress(BadMessage):
                self._restamp = not 0 <= first.time_ns - stamp_ns(first.read()) < SAME_CLOCK_NS
            self._now_ns = first.time_ns
            self._await_nodes(self._outputs[first.topic])
            due_s = time.monotonic()
            for message in self._bag.messages(routes):
                while self._now_ns < message.time_ns and not self.host.stopping.is_set():
                    step_ns = min(message.time_ns - self._now_ns, round(1e9 * TICK_S * self._play["rate"]))
                    due_s = max(due_s, time.monotonic() - TICK_S) + step_ns / 1e9 / self._play["rate"]
                    self._pass_time(step_ns, due_s - time.monotonic())
                if self.host.stopping.is_set():
                    return
                with suppress(BadMessage):
                    self._send(message, routes[message.topic])
            self.get_logger().info(" ".join(["the bag has ended.", *self._bag.damage]))
        self.host.stopping.set()

    def _await_nodes(self, camera: Any) -> None:
        ready_s = time.monotonic()
        while time.monotonic() - ready_s < SETTLE_S and not self.host.stopping.is_set():
            served = all(client.service_is_ready() for client in self._settings.values())
            if not (self._wants_frames and served and camera.get_subscription_count()):
                ready_s = time.monotonic()
            self._pass_time(1000, TICK_S)  # The policy stops for a clock that stands quite still.

    def _pass_time(self, step_ns: int, wait_s: float) -> None:
        time.sleep(max(0.0, wait_s))
        self._now_ns += step_ns
        self._time.publish(Clock(clock=Time(nanoseconds=self._now_ns).to_msg()))

    def _send(self, message: Message, role: str) -> None:
        content = message.read()
        if role in self._settings:
            self._repeat(json.loads(content.data), role)
            return
        data = bytearray(message.cdr())
        if self._restamp:  # Each of these types begins with its stamp, after CDR's mark of byte order.
            struct.pack_into("<iI" if data[1] else ">iI", data, 4, *divmod(self._now_ns, 10**9))
        self._outputs[message.topic].publish(bytes(data))

    def _repeat(self, entry: dict[str, Any], node: str) -> None:
        call = entry["call"]
        if call == "next_instance":
            self._next.call_async(Trigger.Request())
        elif call in ("change", "task", "click"):
            values = {"target": entry["state"]["target"]} if call == "click" else entry["args"]
            parameters = [
                Parameter(name, value=",".join(value) if isinstance(value, list) else value).to_parameter_msg()
                for name, value in values.items()
                if value is not None
            ]
            self._settings[node].call_async(SetParametersAtomically.Request(parameters=parameters))

    def _on_status(self, status: DiagnosticStatus) -> None:
        values = values_of(status)
        self._wants_frames = values.get("fault") == "no_frames"  # and so it has found the watchdog
        # After a long fault the rest of the bag would show only a disabled robot.
        if values.get("state") == "disabled" and time.monotonic() - self._enabled_s > 1:
            self._enabled_s = time.monotonic()
            self._enable.call_async(SetBool.Request(data=True))
