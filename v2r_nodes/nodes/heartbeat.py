"""The exchange between policy and watchdog. The watchdog answers each beat, so one exchange proves both directions."""

import json
import math
import time
import uuid
from dataclasses import dataclass

from rclpy.node import Node
from std_msgs.msg import String

from v2r_nodes.nodes.base import SENSOR
from v2r_nodes.nodes.base_link import BaseLink

BEAT_TOPIC, ANSWER_TOPIC = "policy/heartbeat", "watchdog/heartbeat"
BEAT_S = 0.04


@dataclass(frozen=True)
class Beat:
    """It tells the watchdog all that it needs, so the two cannot be set up differently."""

    run: str  # new each time that driving is enabled
    sent_s: float  # on the policy's steady clock
    armed: bool  # whether the base may be moving
    topic: str
    kind: str
    listeners: int  # the subscribers that the sender's commands reach
    timeout_s: float
    stamp_ns: int  # the policy's ROS time, which may be simulated
    stopped: str = ""  # in an answer: why the watchdog has stopped this run

    def message(self) -> String:
        return String(data=json.dumps(vars(self)))

    @classmethod
    def read(cls, message: String) -> "Beat | None":
        try:
            values = json.loads(message.data)
            return cls(**{name: kind(values[name]) for name, kind in cls.__annotations__.items()})
        except (ValueError, TypeError, KeyError, OverflowError):
            return None


class Heartbeat:
    """The policy's end."""

    def __init__(self, node: Node, timeout_s: float) -> None:
        self._node, self._timeout_s = node, timeout_s
        self._publisher = node.create_publisher(String, BEAT_TOPIC, SENSOR)
        node.create_subscription(String, ANSWER_TOPIC, self._on_answer, SENSOR)
        self._answered_s, self._beat_s, self._listeners = -math.inf, math.inf, 0
        self.reaches_base = False
        self.new_run()

    def new_run(self) -> None:
        self._run, self._stopped, self.confirmed = uuid.uuid4().hex, "", False

    def fault(self, ahead_s: float = 0.0) -> str:
        """What is wrong, or will be in `ahead_s` if nothing is heard."""
        now_s = time.monotonic() + ahead_s
        if self._stopped or now_s - self._beat_s > self._timeout_s:
            return self._stopped or "watchdog_stop"
        # Timed from when the answered beat was sent, since answers that queued up during a hang prove nothing.
        return "no_watchdog" if now_s - self._answered_s > self._timeout_s + BEAT_S / 2 else ""

    def beat(self, armed: bool, base: BaseLink) -> None:
        stamp_ns = self._node.get_clock().now().nanoseconds
        self._listeners, self._beat_s = base.listeners, time.monotonic()
        beat = Beat(self._run, self._beat_s, armed, base.topic, base.kind, self._listeners, self._timeout_s, stamp_ns)
        self._publisher.publish(beat.message())

    def _on_answer(self, message: String) -> None:
        answer = Beat.read(message)
        if answer is not None and answer.run == self._run:
            self._answered_s, self._stopped = answer.sent_s, answer.stopped
            # Two: the policy's own subscription, and a base. Further ones may be out of the watchdog's reach.
            self.reaches_base = answer.listeners >= min(self._listeners, 2)
            self.confirmed = answer.armed and self.reaches_base
