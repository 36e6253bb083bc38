"""Colour frames with their labels, for training a segmenter."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from v2r_nodes.core.vocabulary import Labels, class_id
from v2r_nodes.sim.conditions import Conditions, random_robot
from v2r_nodes.sim.scenarios import BUILT_IN, stream
from v2r_nodes.sim.simulator import Simulator
from v2r_nodes.sim.world import World

_FRAMES_PER_WORLD = 24


def face(robot: np.void, place: ArrayLike, range_m: tuple[float, float], world: World, rng: Generator) -> None:
    """Put the robot on free floor within `range_m` of an x and y, looking roughly there, if it can be."""
    spots = (np.argwhere(world.clearance_m > 0.22)[:, ::-1] + 0.5) * world.cell_m
    offsets = np.subtract(place, spots)
    distances = np.hypot(*offsets.T)
    fitting = np.flatnonzero((distances > range_m[0]) & (distances < rng.uniform(range_m[0] + 0.3, range_m[1])))
    if len(fitting):
        chosen = rng.choice(fitting)
        robot["x"], robot["y"] = spots[chosen]
        robot["yaw"] = np.arctan2(*offsets[chosen, ::-1]) + rng.normal(0, 0.25)


def training_frames(seed: int, width: int, height: int) -> Iterator[tuple[NDArray[np.uint8], Labels]]:
    """Endless views of the training buildings, from many cameras and with new colours in each."""
    sim = Simulator(1)
    for index in count():
        rng = stream(seed, index, training=True)
        world = BUILT_IN["training"](0.175, rng)
        for _ in range(_FRAMES_PER_WORLD):
            profile = random_robot(rng, 0.175)
            world.look = int(rng.integers(1 << 30))
            sim.place(
                0, world, replace(profile, camera=replace(profile.camera, aspect=width / height)), Conditions(), rng
            )
            robot = sim.robots[0]
            robot["yaw"] += rng.normal(0, 0.5)
            subject, chairs = rng.random(), world.boxes[world.boxes["label"] == class_id("chair")]
            # Chairs, walls and people are seldom near by chance.
            if subject < 0.3 and len(chairs):
                face(robot, rng.choice(chairs)[["x", "y"]].item(), (0.5, 3.0), world, rng)
            elif subject < 0.37:
                wall = rng.choice(world.boxes[world.boxes["label"] == class_id("wall")])
                face(robot, wall[["x", "y"]].item(), (0.25, 0.7), world, rng)
            if world.movers and rng.random() < 0.4:
                person, away, bearing = sim.movers[0, 0], rng.uniform(0.6, 3.0), robot["yaw"] + rng.normal(0, 0.3)
                person["x"], person["y"] = robot["x"] + away * np.cos(bearing), robot["y"] + away * np.sin(bearing)
                person["yaw"], person["stride"] = rng.uniform(0, 2 * np.pi, 2)
                sim.aim(0, 0)
            yield sim.colour_and_depth(0, width, height)[0], sim.labels(width, height)[0]
