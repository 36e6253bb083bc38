"""The guidance node: rewrites label images, as its services, parameters and clicks say."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, TwistStamped
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from v2r_nodes.core.command import Command
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.images import Rgb
from v2r_nodes.core.overlay import draw_overlay
from v2r_nodes.core.presets import load_presets
from v2r_nodes.core.stages import GuidanceStage
from v2r_nodes.core.vocabulary import Labels
from v2r_nodes.graph.options import Options, split
from v2r_nodes.nodes.base import LATCHED, NEWEST, Host, StackNode, about_frame, seconds
from v2r_nodes.nodes.images import to_labels, to_rgb
from v2r_nodes.nodes.status import STATUS, values_of
from v2r_nodes.nodes.surroundings import Poses, view_of

REWRITE = ("target", "swap", "remap")


class GuidanceNode(StackNode):
    def __init__(self, host: Host) -> None:
        super().__init__("guidance", host)
        self._stage, self._poses = GuidanceStage(self.robot, self.note), Poses(self)
        self._picture: tuple[Rgb | None, Header] = (None, Header())
        self._command = Command()
        self._policy: dict[str, str] = {}
        self._published: dict[str, Any] = {}
        self._overlay_size = (0, 0)
        self._mirroring = False

        self._labels = self.picture_output("guidance/labels")
        self._overlay = self.picture_output("guidance/overlay")
        self._state = self.output(String, "guidance/state", LATCHED)
        self.change(self.options, set(REWRITE))
        self.picture_input("perception/image", self._on_picture, to_rgb)
        self.picture_input("perception/labels", self._on_labels, to_labels)
        self.input(String, "perception/classes", self._on_classes, LATCHED)
        self.input(CameraInfo, "perception/camera_info", self._on_view, LATCHED)
        self.input(TwistStamped, "policy/command", self._on_command, NEWEST)
        self.input(DiagnosticStatus, "policy/status", lambda status: self._policy.update(values_of(status)), STATUS)
        self.input(Point, "guidance/overlay_mouse_left", self._on_click, NEWEST)

        config, change = load_presets(self.options.presets or None), self._stage.change
        actions: dict[str, Callable[[], None]] = {
            "clear": partial(change, target=""),
            "next": self._stage.next_instance,
        }
        actions |= {f"follow/{name}": partial(change, target=name) for name in config.follow}
        actions |= {f"preset/{name}": partial(change, **preset) for name, preset in config.presets.items()}
        for name, action in actions.items():
            self.create_service(Trigger, f"guidance/{name}", partial(self._on_trigger, action))

    def change(self, options: Options, names: set[str]) -> None:
        if not self._mirroring:
            values: dict[str, Any] = {
                "target": options.target,
                "swap": split(options.swap),
                "remap": split(options.remap),
            }
            self._stage.change(**{name: values[name] for name in REWRITE if name in names})
            self._publish_state()

    def _on_labels(self, labels: Labels, header: Header) -> None:
        stamp_s = seconds(header) or self.clock_s()
        rgb = self._picture[0] if self._picture[1].stamp == header.stamp else None
        pose, about = self._poses.at(stamp_s), about_frame(header)
        guided = self._stage.apply(labels, stamp_s, pose, rgb, self._command, **about, odom_s=self._poses.recent.used_s)
        self._publish_state()
        self._labels.send(guided, header)
        if self._overlay.wanted:
            overlay = draw_overlay(rgb, guided, self._command, self._caption())
            self._overlay_size = overlay.shape[1], overlay.shape[0]
            self._overlay.send(overlay, header)
        self.frame_done()

    def _caption(self) -> str:
        state, policy = self._published, self._policy
        target = f"{state['target']}, {state['tracking'].replace('_', ' ')}" if state["target"] else "no target"
        return " | ".join(dict.fromkeys(filter(None, [target, policy.get("state"), policy.get("reason")])))

    def _on_picture(self, rgb: Rgb, header: Header) -> None:
        self._picture = rgb, header
        self._overlay_size = rgb.shape[1], rgb.shape[0]

    def _on_classes(self, message: String) -> None:
        self._stage.classes(json.loads(message.data))
        self.change(self.options, set(REWRITE))  # A class given at the start can be refused only now.

    def _on_view(self, info: CameraInfo) -> None:
        self._stage.view(*view_of(info))

    def _on_command(self, message: TwistStamped) -> None:
        self._command = Command(message.twist.linear.x, message.twist.angular.z)

    def _on_click(self, point: Point) -> None:
        width, height = self._overlay_size
        if not (0 <= point.x < width and 0 <= point.y < height):
            self.get_logger().warning(
                f"the click at ({point.x:g}, {point.y:g}) is outside the {width}x{height} overlay"
            )
            return
        _, text = self._do(partial(self._stage.click, (point.x + 0.5) / width, (point.y + 0.5) / height))
        self.get_logger().info(f"click: {text}")

    def _on_trigger(self, action: Callable[[], None], _: Trigger.Request, response: Trigger.Response) -> Any:
        response.success, response.message = self._do(action)
        return response

    def _do(self, action: Callable[[], None]) -> tuple[bool, str]:
        """Make a change, and bring the parameters and the state topic into line with it."""
        try:
            action()
        except UserError as error:
            return False, str(error)
        self._publish_state()
        state = self._published
        values = {"target": state["target"] or "", "swap": ",".join(state["swap"]), "remap": ",".join(state["remap"])}
        self._mirroring = True
        self.set_parameters_atomically([Parameter(name, value=value) for name, value in values.items()])
        self._mirroring = False
        idle = state["target"] and self._policy.get("task") == "avoid"
        advice = "; the policy's task is avoid, so set its parameter task to follow" if idle else ""
        return True, self._stage.guidance.summary() + advice

    def _publish_state(self) -> None:
        state = self._stage.state
        if state != self._published:
            self._published = state
            self._state.publish(String(data=json.dumps({**state, "stamp_s": self.clock_s()})))
