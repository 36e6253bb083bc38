"""What every node shares: parameters from the graph's options, and topics that skip DDS within a process."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.profile import load_profile
from v2r_nodes.graph.options import FIELDS, LIVE, PARAMETERS, Options, help_of, parse
from v2r_nodes.graph.recording import SENDERS
from v2r_nodes.nodes.host import Host

__all__ = ["FRAMES", "LATCHED", "NEWEST", "SENSOR", "Host", "StackNode", "about_frame", "seconds", "steady_timer"]

FRAMES = QoSProfile(depth=5)
NEWEST = QoSProfile(depth=1)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches every publisher


def seconds(header: Header) -> float:
    return header.stamp.sec + header.stamp.nanosec * 1e-9


def about_frame(header: Header) -> dict[str, Any]:
    """How a journal names a frame."""
    return {"stamp_ns": header.stamp.sec * 10**9 + header.stamp.nanosec, "frame_id": header.frame_id}


def steady_timer(node: Node, period_s: float, callback: Callable[[], None]) -> Any:
    """A timer that neither simulated time nor a change of the system's clock can hold up."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Output:
    """A publisher that calls the listeners in its own process at once, and serialises only for others."""

    def __init__(self, node: "StackNode", kind: type, topic: str, qos: QoSProfile) -> None:
        self.listeners: list[Callable[..., None]] = []
        self.last: Any = None
        self._latched = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        self._publisher, self._lock = node.create_publisher(kind, topic, qos), node.host.lock
        self._topic, self._journal = self._publisher.topic_name, node.journal
        node.host.outputs[self._topic] = self

    @property
    def subscribed(self) -> bool:
        return self._publisher.get_subscription_count() > 0

    @property
    def wanted(self) -> bool:
        return bool(self.listeners) or self.subscribed

    def publish(self, message: Any) -> None:
        if self._latched:
            self.last = message
        if self._journal:
            self._journal.message(self._topic, message)
        self.hand_on(message)
        if self._latched or self.subscribed:
            self._publisher.publish(message)

    def hand_on(self, *values: Any) -> None:
        """Call the listeners in this process only."""
        for listener in self.listeners:
            with self._lock:
                listener(*values)


class PictureOutput(Output):
    """Its listeners get the array itself, with the header."""

    def send(self, pixels: Any, header: Header) -> None:
        self.hand_on(pixels, header)
        self.send_outside(pixels, header)

    def send_outside(self, pixels: Any, header: Header) -> None:
        if self.subscribed:
            from v2r_nodes.nodes.images import to_message  # late, so that the watchdog never loads OpenCV

            self._publisher.publish(to_message(pixels, header))


class StackNode(Node):
    """A node in a Host. `options` holds its parameters, checked."""

    def __init__(self, name: str, host: Host) -> None:
        self._group = ReentrantCallbackGroup()
        super().__init__(name)
        self.host = host
        self._inputs: list[tuple[str, Callable[..., None], Callable[[], Any]]] = []
        for key in PARAMETERS[name]:
            about = ParameterDescriptor(description=help_of(key), read_only=key not in LIVE, dynamic_typing=True)
            self.declare_parameter(key, FIELDS[key].default, about)
        self.options = parse({key: self.get_parameter(key).value for key in PARAMETERS[name]})
        self.robot = load_profile(self.options.robot)
        self.journal = self._open_journal() if name in SENDERS else None
        self.note = self.journal.note_for(name) if self.journal else None
        self.add_on_set_parameters_callback(self._on_parameters)

    @property
    def default_callback_group(self) -> ReentrantCallbackGroup:
        """The host's lock keeps callbacks apart. An exclusive group would hide one executor's timers from it
        while the other ran a service."""
        return self._group

    def output(self, kind: type, topic: str, qos: QoSProfile) -> Output:
        return Output(self, kind, topic, qos)

    def picture_output(self, topic: str) -> PictureOutput:
        return PictureOutput(self, Image, topic, FRAMES)

    def input(self, kind: type, topic: str, callback: Callable[[Any], None], qos: QoSProfile) -> None:
        self.listen(topic, callback, lambda: self.create_subscription(kind, topic, callback, qos))

    def picture_input(self, topic: str, callback: Callable[[Any, Header], None], decode: Callable[[Any], Any]) -> None:
        def on_message(message: Image) -> None:
            try:
                pixels = decode(message)
            except UserError as error:
                self.get_logger().warning(f"{topic}: {error}", throttle_duration_sec=5.0)
            else:
                callback(pixels, message.header)

        self.listen(topic, callback, lambda: self.create_subscription(Image, topic, on_message, NEWEST))

    def listen(self, topic: str, callback: Callable[..., None], subscribe: Callable[[], Any]) -> None:
        """Have `callback` called by the topic's output in this process; if there is none, `subscribe`."""
        self._inputs.append((topic, callback, subscribe))

    def connect(self) -> None:
        """Wire the inputs, once every node of the process has made its outputs."""
        for topic, callback, subscribe in self._inputs:
            output = self.host.outputs.get(self.resolve_topic_name(topic))
            if output is None:
                subscribe()
                continue
            output.listeners.append(callback)
            if output.last is not None:
                callback(output.last)

    def clock_s(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    def start(self) -> None:
        """Called when every node of the process is wired."""

    def stop(self) -> None:
        """Called on exit, while messages can still be sent."""

    def change(self, options: Options, names: set[str]) -> None:
        """Take on new values of the parameters `names`, or raise UserError and change nothing."""

    def _open_journal(self) -> Any:
        about = ParameterDescriptor(description="internal: where the recorder listens", read_only=True)
        address = self.declare_parameter("journal", "", about).value
        if address and not self.host.journal:
            from v2r_nodes.nodes.journal import Journal

            self.host.journal = Journal(address, self.get_logger().error)
        return self.host.journal

    def frame_done(self) -> None:
        """Call it once a frame's output is sent, so that recording uses the time until the next."""
        if self.journal:
            self.journal.send_soon()

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        given = {item.name: "" if item.value is None else item.value for item in parameters if item.name in LIVE}
        try:
            if given:
                options = parse({**asdict(self.options), **given})
                self.change(options, set(given))
                self.options = options
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)
