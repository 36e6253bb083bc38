"""What guidance and policy both take in beside the labels: odometry, and the camera's true field of view."""

import math
import time

from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo

from v2r_nodes.core.command import Pose
from v2r_nodes.core.odometry import RecentPoses
from v2r_nodes.nodes.base import SENSOR, StackNode


class Poses:
    """A node's odometry. With `recorded`, its messages go into the recording."""

    def __init__(self, node: StackNode, recorded: bool = False) -> None:
        self.recent, self._node, self._recorded = RecentPoses(), node, recorded
        if node.options.odom_topic:
            node.input(Odometry, node.options.odom_topic, self._on_odometry, SENSOR)

    def at(self, stamp_s: float) -> Pose | None:
        return self.recent.at(stamp_s, time.monotonic())

    def _on_odometry(self, message: Odometry) -> None:
        self.recent.add(message, time.monotonic())
        if self._recorded and self._node.journal:
            self._node.journal.message(self._node.options.odom_topic, message)


def pinhole_info(hfov_deg: float, width: int, height: int) -> CameraInfo:
    focal, x, y = width / (2 * math.tan(math.radians(hfov_deg) / 2)), (width - 1) / 2, (height - 1) / 2
    info = CameraInfo(width=width, height=height, distortion_model="plumb_bob", d=[0.0] * 5)
    info.k = [focal, 0.0, x, 0.0, focal, y, 0.0, 0.0, 1.0]
    info.r = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
    info.p = [focal, 0.0, x, 0.0, 0.0, focal, y, 0.0, 0.0, 0.0, 1.0, 0.0]
    return info


def view_of(info: CameraInfo) -> tuple[float, float]:
    """The field of view and the aspect of the label image that `info` describes; zeros if it describes none."""
    if not info.height:
        return 0.0, 0.0
    return round(math.degrees(2 * math.atan2(info.width, 2 * info.k[0])), 3), info.width / info.height
