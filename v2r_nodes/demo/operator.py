"""The demo's user: watches the graph from outside, and calls its services."""

import json
import sys
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from v2r_nodes.core.command import Command
from v2r_nodes.core.images import Rgb, encode_jpeg
from v2r_nodes.core.progress import Progress
from v2r_nodes.demo.story import Moment, Story
from v2r_nodes.nodes.base import FRAMES, LATCHED
from v2r_nodes.nodes.images import to_labels, to_rgb
from v2r_nodes.nodes.status import STATUS, values_of

# What a starved computer causes. Any other stop, such as an emergency stop from another terminal, is left in force.
_STALLS = ("no_frames", "too_late", "clock_stopped", "watchdog_stop", "no_watchdog")


class Operator(Node):
    def __init__(self) -> None:
        super().__init__("demo")
        self.story = Story()
        self.status = "the nodes have not started"
        self._frames: deque[Image] = deque(maxlen=30)
        self._last: dict[str, Any] = {"cmd_vel": Twist()}
        self._reason = self._fault = self._state = self._target = ""
        self._switch: Any = None
        self._enabling: Any = None
        self.create_subscription(Image, "camera/image_raw", lambda frame: self._frames.append(frame), FRAMES)
        self.create_subscription(Image, "guidance/labels", self._on_labels, FRAMES)
        self.create_subscription(String, "guidance/state", self._on_guidance, LATCHED)
        self.create_subscription(DiagnosticStatus, "policy/status", self._on_status, STATUS)
        for kind, topic in ((Image, "sim/map"), (String, "sim/truth"), (Twist, "cmd_vel")):
            self.create_subscription(kind, topic, self._keeper(topic), FRAMES)
        self._follow_chair = self.create_client(Trigger, "guidance/follow/chair")
        self._enable = self.create_client(SetBool, "policy/enable")

    def _keeper(self, topic: str) -> Any:
        return lambda message: self._last.update({topic: message})

    def _on_guidance(self, message: String) -> None:
        self._target = json.loads(message.data)["target"] or ""

    def _on_status(self, status: DiagnosticStatus) -> None:
        values = values_of(status)
        self.status, self._reason, self._fault = status.message, values["reason"], values.get("fault", "")
        if values["state"] != self._state and self.story.moments:
            self._tell("driving" if values["state"] == "driving" else f"stopped: {status.message}")
        self._state = values["state"]

    def _on_labels(self, labels: Image) -> None:
        if not (self._frames and "sim/map" in self._last and "sim/truth" in self._last):
            return
        # The robot sets off only now that it is watched, so that the video misses nothing.
        stopped = self._state == "disabled" and (self._reason in _STALLS or not self._enabling)
        ready = self._fault != "no_frames" and self._enable.service_is_ready()
        if stopped and ready and (self._enabling is None or self._enabling.done()):
            self._enabling = self._call(self._enable, SetBool.Request(data=True))
        truth = json.loads(self._last["sim/truth"].data)
        if truth["time_s"] <= max(self.story.time_s, 0.01):
            return
        frame = next((each for each in self._frames if each.header.stamp == labels.header.stamp), self._frames[-1])
        twist = self._last["cmd_vel"]
        command = Command(twist.linear.x, twist.angular.z, self._reason)
        pictures = (
            to_labels(labels),
            encode_jpeg(to_rgb(frame), 95),
            encode_jpeg(_trimmed(to_rgb(self._last["sim/map"])), 95),
        )
        self.story.moments.append(
            Moment(
                truth["time_s"],
                truth["pose"],
                truth["collisions"],
                truth["distance_m"],
                self._target,
                command,
                *pictures,
            )
        )
        if self._switch is None and self.story.time_to_switch() and self._follow_chair.service_is_ready():
            self._switch = self._call(self._follow_chair, Trigger.Request())

    def _call(self, client: Any, request: Any) -> Any:
        reply = client.call_async(request)
        reply.add_done_callback(lambda done: self._tell(f"called {client.srv_name}: {done.result().message}"))
        return reply

    def _tell(self, text: str) -> None:
        self.story.note(text)
        Progress.write(f"{self.story.time_s:5.1f} s  {text}", sys.stderr)


def _trimmed(top_view: Rgb) -> Rgb:
    """The square map, cut to 4:3 like the other panels if that loses only blank paper."""
    margin = len(top_view) // 8
    return top_view[margin:-margin] if (top_view[:margin] == top_view[0, 0]).all() else top_view
