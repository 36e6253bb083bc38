"""Live recordings: an eventful drive, and a recorder that is killed."""

import json
import math
import random
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Point, TwistStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, LaserScan

from v2r_nodes.bench.launched import Launched
from v2r_nodes.bench.rig import RATE_HZ, RELIABLE, Camera, Rig, load, wait_for
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.images import Rgb
from v2r_nodes.nodes.surroundings import pinhole_info
from v2r_nodes.replay.bag import Bag
from v2r_nodes.replay.job import Outputs, replay
from v2r_nodes.replay.messages import stamp_ns
from v2r_nodes.replay.plan import Request

MODES = ("jpeg", "lossless")


def rendered_frames(count: int = 90, size: tuple[int, int] = (640, 480)) -> list[Rgb]:
    """The demo's room, there and back, since real footage may show nothing to follow."""
    from v2r_nodes.sim.single import SingleSim

    sim, frames = SingleSim(), []
    for _ in range(count):
        sim.step(0.2, 0.0, 1 / RATE_HZ)
        frames.append(sim.colour(*size).copy())
    return frames + frames[-2:0:-1]


def eventful_drive(
    frames: list[Rgb], folder: Path, phase_s: float, everything: bool = False, **options: Any
) -> list[tuple[int, float, float]]:
    """Record a drive with dropped frames, two target switches and two faults. Gives the commands heard outside.

    `everything` adds a calibration, a lidar, a click and a swap.
    """
    heard: list[tuple[int, float, float]] = []
    with Rig(options.get("namespace", "")) as rig, Camera(rig, frames).running() as camera:
        subscribe: Any = rig.node.create_subscription
        subscribe(
            TwistStamped,
            "policy/command",
            lambda m: heard.append((stamp_ns(m), m.twist.linear.x, m.twist.angular.z)),
            RELIABLE,
        )
        with Launched(record=folder, enable=True, **options):
            rig.await_driving()
            time.sleep(phase_s)
            with _changed(camera, rate_hz=400.0):  # faster than any segmenter, so that perception drops frames
                time.sleep(0.15)
            rig.trigger("guidance/follow/person")
            _set(rig, "policy", task="follow")
            time.sleep(phase_s)
            odometry = rig.node.create_publisher(Odometry, "odom", RELIABLE)
            rig.node.create_timer(0.02, lambda: odometry.publish(_odometry(rig)))
            for reason, fault in (("too_dark", {"frames": [frames[0] // 32]}), ("no_frames", {"silent": True})):
                with _changed(camera, **fault):
                    if not wait_for(lambda reason=reason: rig.status.get("fault") == reason, 10):  # type: ignore[misc]
                        raise UserError(f"the robot did not notice {reason}; its status was {rig.status}")
                    time.sleep(0.2)
                time.sleep(phase_s / 2)
                rig.enable()
            if everything:
                _other_inputs(rig, frames[0].shape[1], frames[0].shape[0], phase_s)
            rig.trigger("guidance/follow/chair")
            time.sleep(phase_s)
    return heard


def exactness(frames: list[Rgb], name: str, layout: str, scratch: Path, phase_s: float) -> Iterator[dict[str, Any]]:
    for mode in MODES:
        print(f"an eventful drive: {name} frames, {layout} layout, {mode}", file=sys.stderr)
        folder = scratch / "drive"
        heard = eventful_drive(frames, folder, phase_s, layout=layout, record_frames=mode)
        with Bag(folder) as bag:
            entries = (json.loads(m.read().data) for m in bag.messages(["/recording/perception"]))
            dropped = sum(entry.get("replaces", False) for entry in entries)
            kept = {_decided(message.read()) for message in bag.messages(["/policy/command"])}
            row: dict[str, Any] = {"frames": name, "layout": layout, "recorded": mode, "dropped": dropped}
            for source in ("labels", "frames"):
                outcome = replay(bag, Request(source=source), Outputs())
                row |= {"compared": outcome.story.compared, f"differ_from_{source}": outcome.differences + outcome.lost}
        row |= {"moving": sum(any(command[1:]) for command in heard), "heard_not_in_bag": len(set(heard) - kept)}
        yield row | {"mb_per_min": round(megabytes(folder) / outcome.story.time_s * 60)}
        shutil.rmtree(folder)


def kill_trial(frames: list[Rgb], folder: Path, mode: str, **options: Any) -> dict[str, Any]:
    """SIGKILL the recorder. The loss runs from the newest frame that replays to the kill."""
    with (
        Rig(options.get("namespace", "")) as rig,
        Camera(rig, frames).running(),
        Launched(record=folder, record_frames=mode, enable=True, **options) as graph,
    ):
        rig.await_driving()
        time.sleep(random.uniform(1.2, 2.2))
        graph.processes()["recorder"].kill()
        killed_ns = time.time_ns()
        told = wait_for(lambda: rig.status.get("recording") == "stopped", 5)
        time.sleep(1.2)  # longer than the others outlive an essential process
        drove_on = rig.status["state"] == "driving" and time.monotonic() - rig.statuses[-1][0] < 1
    with Bag(folder) as bag:
        outcome = replay(bag, Request(), Outputs())
        entries = [json.loads(m.read().data) for m in bag.messages([outcome.plan.setup.topic("recording/policy")])]
        seen = [json.loads(m.read().data) for m in bag.messages([outcome.plan.setup.topic("recording/perception")])]
    left_out = sum(entry["call"] == "frame" and not entry["uses"] for entry in seen)
    lost_s = (killed_ns - max(entry["stamp_ns"] for entry in entries if entry["call"] == "decide")) / 1e9
    return {
        "lost_s": round(lost_s, 3),
        "replays": not outcome.failure(),
        "drove_on": drove_on and told,
        "left_out": left_out,
    }


def kills(frames: list[Rgb], scratch: Path, trials: int) -> dict[str, Any]:
    rows = []
    for trial in range(trials):
        rows.append(kill_trial(frames, scratch / "killed", MODES[trial % 2]))
        shutil.rmtree(scratch / "killed")
        print(f"kill {trial + 1}: {rows[-1]}", file=sys.stderr)
    losses_s = [row["lost_s"] for row in rows]
    return {
        "trials": trials,
        "within_1_s": sum(loss <= 1 for loss in losses_s),
        "median_lost_s": round(statistics.median(losses_s), 2),
        "worst_lost_s": round(max(losses_s), 2),
        **{key: sum(row[key] for row in rows) for key in ("replays", "drove_on", "left_out")},
        "load": load(),
    }


def _other_inputs(rig: Rig, width: int, height: int, phase_s: float) -> None:
    info, scan = pinhole_info(80, width, height), LaserScan(angle_increment=0.01, range_max=9.0, ranges=[0.25] * 628)
    info.d = [-0.1, 0.02, 0.0, 0.0, 0.0]
    infos = rig.node.create_publisher(CameraInfo, "camera/camera_info", RELIABLE)
    scans = rig.node.create_publisher(LaserScan, "scan", RELIABLE)
    clicks = rig.node.create_publisher(Point, "guidance/overlay_mouse_left", RELIABLE)
    rig.node.create_timer(0.1, lambda: infos.publish(info))
    rig.node.create_timer(0.1, lambda: scans.publish(scan))
    wait_for(lambda: rig.status.get("reason") == "lidar_veto", 5)
    scan.ranges = [5.0] * 628
    rig.trigger("guidance/clear")
    _set(rig, "guidance", swap="rug:sofa")
    wait_for(clicks.get_subscription_count, 5)
    time.sleep(phase_s / 2)
    clicks.publish(Point(x=0.5 * width, y=0.3 * height))
    time.sleep(phase_s / 2)
    rig.trigger("guidance/next")


def _set(rig: Rig, node: str, **values: str) -> None:
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    request = SetParametersAtomically.Request(parameters=parameters)
    rig.call(SetParametersAtomically, f"{node}/set_parameters_atomically", request)


@contextmanager
def _changed(camera: Camera, **values: Any) -> Iterator[None]:
    before = {name: getattr(camera, name) for name in values}
    vars(camera).update(values)
    yield
    vars(camera).update(before)


def _odometry(rig: Rig) -> Odometry:
    odometry, phase = Odometry(), time.monotonic()
    odometry.header.stamp = rig.node.get_clock().now().to_msg()
    odometry.pose.pose.position.x, odometry.pose.pose.orientation.w = 0.2 * math.sin(phase), 1.0
    return odometry


def _decided(command: Any) -> tuple[int, float, float]:
    return stamp_ns(command), command.twist.linear.x, command.twist.angular.z


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.iterdir()) / 1e6
