"""How closely Gazebo and the built-in simulator agree, in what the camera sees and in how the robot moves."""

import math
from contextlib import closing

import numpy as np

from v2r_nodes.core.geometry import motion_between
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.vocabulary import class_id
from v2r_nodes.gazebo.export import Exported
from v2r_nodes.gazebo.install import find_gazebo
from v2r_nodes.gazebo.robot import Cameras, picture_size
from v2r_nodes.gazebo.sdf import RATE_HZ
from v2r_nodes.gazebo.twin import Twin, conditions
from v2r_nodes.sim.scenarios import stream
from v2r_nodes.sim.simulator import Simulator
from v2r_nodes.sim.world import BOX, PATH_STEP_M, Mover, World, box

_APPROACH_S = 2.0

# Seconds, and shares of the top speed and turn rate: straights, arcs both ways, turns on the spot and stops.
COMMANDS = [
    (4, 1, 0),
    (3, 1, 0.25),
    (2, 0, -1),
    (3, 0.5, 0.6),
    (1, 0, 0),
    (4, 1, -0.7),
    (2, 0, 1),
    (4, 0.2, 0),
    (5, 1, 0),
]


def compare_labels(scenario: str, robot: RobotProfile, poses: int, seed: int) -> dict[str, float]:
    """The share of equal pixels. The built-in renderer is given the pose that was asked for, not Gazebo's own."""
    scenery, rng, size = Exported(scenario, robot), stream(seed, 0, training=False), picture_size(robot.camera, 120)
    world, shares = scenery.world(rng), []
    with closing(Twin(find_gazebo(), scenery, Cameras(labels=size))) as twin:
        for _ in range(poses):
            start = world.starts[rng.integers(len(world.starts))] + (0, 0, rng.uniform(-math.pi, math.pi))
            twin.place(0, world, robot, conditions(), rng, start)
            built_in = Simulator.labels(twin, *size)
            twin.start()
            shares.append(float(np.mean(twin.labels(*size) == built_in)))
    return {"poses": poses, "equal_pixels": float(np.mean(shares)), "equal_pixels_in_worst_pose": min(shares)}


def compare_motion(robot: RobotProfile, delay_s: float = 0.1) -> dict[str, float]:
    """How far apart COMMANDS end, on an open floor and without the built-in simulator's random slip."""
    world, built_in = _open_floor(), Simulator(1)
    with closing(Twin(find_gazebo(), Exported("demo", robot), Cameras(labels=(16, 12)))) as twin:
        for sim in (built_in, twin):
            sim.place(0, world, robot, conditions(delay_s), np.random.default_rng(0))
        twin.start()
        for seconds, speed, turn in [*COMMANDS, (2, 0, 0)]:
            for sim in [built_in, twin] * round(seconds * RATE_HZ):
                sim.step(np.array([[speed * robot.speed_mps, turn * robot.max_turn_rps]]))
    ahead, left, turned = motion_between(*(sim.robots[0][["x", "y", "yaw"]].item() for sim in (built_in, twin)))
    return {
        "driven_m": float(twin.robots["travelled_m"][0]),
        "apart_m": math.hypot(ahead, left),
        "apart_deg": abs(math.degrees(turned)),
    }


def compare_encounters(robot: RobotProfile, count: int, seed: int) -> dict[str, int]:
    """People and cars come at a robot that drives blindly on, from all sides. Both must judge each meeting alike."""
    world, built_in, rng, hits = _open_floor(), Simulator(1), np.random.default_rng(seed), []
    x, y, _ = world.starts[0]
    with closing(Twin(find_gazebo(), Exported("demo", robot), Cameras(labels=(16, 12)))) as twin:
        for number in range(count):
            name, speed, half_m = ("person", rng.uniform(0.5, 1.2), 0.3) if number < 0.75 * count else ("car", 2.5, 2.2)
            reach_m, bearing = half_m + _APPROACH_S * speed, rng.uniform(-math.pi, math.pi)
            meeting = np.array([x + _APPROACH_S * robot.speed_mps, y + rng.uniform(-0.2, 0.2)])
            along = np.linspace(reach_m, -reach_m, round(2 * reach_m / PATH_STEP_M))[:, None]
            mover = Mover(meeting + along * (math.cos(bearing), math.sin(bearing)), speed, class_id(name), once=True)
            for sim in (built_in, twin):
                sim.place(0, world, robot, conditions(), np.random.default_rng(0), np.array([x, y, 0]), [mover])
            twin.start()
            hits.append([_collides(sim, robot.speed_mps) for sim in (built_in, twin)])
    there, here = np.array(hits).T
    return {
        "encounters": count,
        "hits_built_in": int(there.sum()),
        "hits_gazebo": int(here.sum()),
        "judged_alike": int((there == here).sum()),
    }


def _collides(sim: Simulator, speed_mps: float) -> bool:
    for _ in range(round(3 * _APPROACH_S * RATE_HZ)):
        sim.step(np.array([[speed_mps, 0.0]]))
        if sim.robots["hit"][0] >= 0:
            return True
    return False


def _open_floor() -> World:
    boxes = np.array([box(1, 1, (0.1, 0.1), (0, 1), "pole")], BOX)
    return World(boxes, np.full((200, 200), 2, np.float32), 1.0, np.array([[100.0, 100.0, 0.3]]))
