"""Labelled training frames from Gazebo, in the folder format that the segmenter's trainer reads."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from v2r_nodes.core.geometry import View
from v2r_nodes.core.images import Rgb
from v2r_nodes.core.labelled import FolderWriter
from v2r_nodes.core.progress import Progress
from v2r_nodes.core.vocabulary import NAMES, Labels
from v2r_nodes.gazebo import sdf
from v2r_nodes.gazebo.crowd import Crowd
from v2r_nodes.gazebo.export import Exported
from v2r_nodes.gazebo.install import find_gazebo
from v2r_nodes.gazebo.props import Props
from v2r_nodes.gazebo.robot import NAME, Cameras, Size, sensors
from v2r_nodes.gazebo.server import Place, Servers
from v2r_nodes.sim.conditions import Conditions, random_robot
from v2r_nodes.sim.frames import face
from v2r_nodes.sim.scenarios import stream
from v2r_nodes.sim.simulator import Simulator
from v2r_nodes.sim.world import SCENERY, World

_PER_WORLD = 40
_RADIUS_M = 0.175


def render(
    folder: Path, frames: int, scenario: str, size: Size, seed: int, props: Sequence[Path] = (), progress: bool = False
) -> dict[str, float]:
    """Write `images/`, `labels/` and `classes.csv`, and return each class's share of the pixels."""
    gazebo, scenery = find_gazebo(), Exported(scenario, random_robot(np.random.default_rng(0), _RADIUS_M))
    extras = Props(props)
    writer, pixels = FolderWriter(folder), np.zeros(256, np.int64)
    with closing(Servers(gazebo)) as servers:
        seen = islice(views(servers, scenery, size, seed, extras), frames)
        for index, (rgb, labels, _) in enumerate(Progress(seen, total=frames, disable=not progress)):
            writer.write(f"{seed}_{index:06}", rgb, labels)
            pixels += np.bincount(labels.ravel(), minlength=256)
    return {NAMES[label]: float(pixels[label] / pixels.sum()) for label in np.argsort(-pixels) if pixels[label]}


def views(
    servers: Servers, scenery: Exported, size: Size, seed: int, props: Props | None
) -> Iterator[tuple[Rgb, Labels, View]]:
    """With `props` these are training's worlds, which no check meets. Without, they are a check's, and the camera is
    level from side to side."""
    sim, cameras, training = Simulator(1), Cameras(size, size), props is not None
    for index in count():
        rng = stream(seed, index, training)
        server = servers.fresh()
        world, robot = scenery.world(rng), random_robot(rng, _RADIUS_M)
        sim.place(0, world, robot, Conditions(), rng)
        crowd, link = Crowd(sim, scenery), sdf.tag("link", *sensors(cameras, robot.camera.hfov_deg), name="link")
        contents = scenery.elements(world, server.folder, textured=True)
        places = props.furnish(contents, world, scenery, rng) if props else np.empty((0, 2))
        contents += crowd.models()
        server.load(sdf.document([*contents, sdf.tag("model", link, name=NAME, static=True)]), cameras, wheels=False)
        for _ in range(_PER_WORLD):
            sim.place(0, world, robot, Conditions(), rng)
            sim.movers["stride"] = rng.uniform(0, 2, sim.movers.shape)
            sim.aim(0, SCENERY)
            mount = replace(random_robot(rng, _RADIUS_M).camera, hfov_deg=robot.camera.hfov_deg, forward_m=0.0)
            x, y, yaw = _viewpoint(sim, world, places, rng)
            place = x, y, mount.height_m, rng.normal(0, 0.02) * training, float(np.radians(mount.pitch_deg)), yaw
            moves = {**crowd.places(), NAME: place}
            frame = server.frame([((), moves), *[((), {})] * (sdf.STEPS_PER_FRAME - 1)])
            assert frame.colour is not None and frame.labels is not None
            yield frame.colour, scenery.classes(world)[frame.labels], View.of(mount, size[0] / size[1])


def _viewpoint(sim: Simulator, world: World, props: NDArray, rng: Generator) -> Place:
    """A start pose. Things are seldom near by chance, so most views turn to a person or to furniture close by."""
    spot, boxes = sim.robots[0], sim.boxes[0, : sim.robots["box_count"][0]]
    things = boxes[boxes["thing"] != SCENERY]
    spot["yaw"] += rng.normal(0, 0.5)
    if len(props) and rng.random() < 0.6:
        face(spot, rng.choice(props), (0.55, 2.5), world, rng)
    elif len(things) and rng.random() < 0.6:
        part = rng.choice(things[things["label"] == rng.choice(np.unique(things["label"]))])
        face(spot, (part["x"], part["y"]), (0.7, 3.5), world, rng)
    return float(spot["x"]), float(spot["y"]), float(spot["yaw"])
