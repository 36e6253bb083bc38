"""Steers Gazebo's people and cars in a live run, along the walks that the built-in simulator gives them."""

import math
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node

from v2r_nodes.core.geometry import motion_between
from v2r_nodes.nodes.base import seconds
from v2r_nodes.nodes.status import STATUS, values_of
from v2r_nodes.sim.movers import STILL_MPS
from v2r_nodes.sim.simulator import Simulator

_CATCH_UP_S = 0.3


def bridge_entries(names: list[str]) -> list[dict[str, str]]:
    kinds = [("truth", "nav_msgs", "Odometry", "GZ_TO_ROS"), ("cmd_vel", "geometry_msgs", "Twist", "ROS_TO_GZ")]
    return [
        {
            "ros_topic_name": f"gazebo/{name}/{topic}",
            "gz_topic_name": f"/v2r/{name}/{topic}",
            "ros_type_name": f"{package}/msg/{kind}",
            "gz_type_name": f"gz.msgs.{kind}",
            "direction": direction,
        }
        for name in names
        for topic, package, kind, direction in kinds
    ]


class Walkers(Node):
    """Nobody sets off until the robot may drive, so that no leader is gone before the stack is up."""

    def __init__(self, sim: Simulator, names: list[str], origin: tuple[float, ...]) -> None:
        super().__init__("gazebo_walkers")
        self._sim, self._origin = sim, origin
        self._begun, self._stamp_s = False, 0.0
        self.create_subscription(Odometry, "gazebo/truth", self._on_robot, 1)
        self.create_subscription(DiagnosticStatus, "policy/status", self._on_status, STATUS)
        for number, name in enumerate(names):
            output = self.create_publisher(Twist, f"gazebo/{name}/cmd_vel", 1)
            self.create_subscription(Odometry, f"gazebo/{name}/truth", partial(self._steer, number, output), 1)

    def _on_status(self, status: DiagnosticStatus) -> None:
        self._begun |= values_of(status).get("state") == "driving"

    def _on_robot(self, truth: Odometry) -> None:
        robot, twist, stamp_s = self._sim.robots[0], truth.twist.twist, seconds(truth.header)
        robot["period"], self._stamp_s = min(stamp_s - self._stamp_s, _CATCH_UP_S), stamp_s
        robot["x"], robot["y"], robot["yaw"] = self._pose(truth)
        self._begun |= twist.linear.x > STILL_MPS
        if self._begun and robot["period"] > 0:
            self._sim.step(np.array([[twist.linear.x, twist.angular.z]]))

    def _steer(self, number: int, output: Any, truth: Odometry) -> None:
        mover, twist = self._sim.movers[0, number], Twist()
        behind = motion_between(self._pose(truth), (mover["x"], mover["y"], mover["yaw"]))
        twist.linear.x, twist.linear.y, twist.angular.z = (float(part) / _CATCH_UP_S for part in behind)
        output.publish(twist)

    def _pose(self, truth: Odometry) -> tuple[float, float, float]:
        place, turn = truth.pose.pose.position, truth.pose.pose.orientation
        return place.x - self._origin[0], place.y - self._origin[1], 2 * math.atan2(turn.z, turn.w)
