"""A scenario of the built-in simulator as Gazebo's scenery."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

import cv2
import numpy as np
from numpy.random import Generator

from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.vocabulary import Labels, class_id
from v2r_nodes.gazebo import looks
from v2r_nodes.gazebo.sdf import shape, system, tag
from v2r_nodes.sim.scenarios import find_scenario
from v2r_nodes.sim.world import BOX, FLAT_M, Boxes, World, box, corners

_LOOKS = 3  # materials of one class; each is a draw call
_MARGIN_M = 100.0  # of ground and ceiling round the world
_LAYER_M = 0.0005  # between patches of ground that may overlap
# A box's corners are its footprint's four at the bottom, then at the top. Each face runs anticlockwise from outside.
_FACES = np.array([[4, 5, 6, 7], [3, 2, 1, 0], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]])


class Exported:
    """Gazebo's label of a class is its id plus one, since 0 is the background."""

    origin = (0.0, 0.0, 0.0)
    version = "1.9"

    def __init__(self, scenario: str | Path, robot: RobotProfile) -> None:
        self._build, self._robot = find_scenario(scenario), robot

    def world(self, rng: Generator) -> World:
        return self._build(self._robot.radius_m, rng)

    def label_of(self, label: int) -> int:
        return label + 1

    def classes(self, world: World) -> Labels:
        return np.array([world.overhead, *range(255)], np.uint8)

    def thing_of(self, collision: str) -> int:
        return int(collision.rpartition("_")[2])

    def elements(self, world: World, folder: Path, textured: bool) -> list[Element]:
        """Writes meshes and textures into `folder`. Boxes of one material are one mesh, which renders much faster."""
        groups = defaultdict(list)
        for part in np.concatenate([_shell(world), _layered(world.boxes)]):
            groups[int(part["label"]), int(part["look"]) % _LOOKS * textured].append(part)
        link = tag("link", *self._collisions(world), name="link")
        for (label, look), parts in groups.items():
            name = f"{world.look}_{label}_{look}"
            mesh = folder / f"{name}.obj"
            mesh.write_text(_obj(np.array(parts)))
            visual = tag("visual", shape("mesh", uri=str(mesh)), system("Label", label=self.label_of(label)), name=name)
            if textured:
                picture = looks.texture(label, np.random.default_rng([world.look, label, look]))
                mesh.with_suffix(".png").write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
                metal = tag("metal", albedo_map=str(mesh.with_suffix(".png")), roughness=0.9, metalness=0)
                visual.append(tag("material", tag("pbr", metal), ambient=(1, 1, 1, 1), diffuse=(1, 1, 1, 1)))
            link.append(visual)
        return [*looks.lighting(np.random.default_rng(world.look)), tag("model", link, name="scenery", static=True)]

    def _collisions(self, world: World) -> list[Element]:
        """Only what the robot can reach. Each is named for its `thing`."""
        boxes, ground = world.boxes, _shell(world)[:1]
        within_reach = boxes[(boxes["top"] > FLAT_M) & (boxes["bottom"] < self._robot.top_m + 0.05)]
        return [
            tag("collision", box_shape(part), name=f"part_{index}_{part['thing']}", pose=box_pose(part))
            for index, part in enumerate(np.concatenate([ground, within_reach]))
        ]


def box_shape(part: np.void) -> Element:
    return shape("box", size=(2 * part["half_x"], 2 * part["half_y"], part["top"] - part["bottom"]))


def box_pose(part: np.void) -> tuple[float, ...]:
    middle = float(part["top"] + part["bottom"]) / 2
    return float(part["x"]), float(part["y"]), middle, 0.0, 0.0, float(np.arctan2(part["sin"], part["cos"]))


def _shell(world: World) -> Boxes:
    """The ground, and the ceiling if there is one."""
    size = np.array(world.clearance_m.shape[::-1]) * world.cell_m
    levels = [(-1.0, 0.0), (world.wall_height_m, world.wall_height_m + 0.1)]
    shell = np.array([box(size[0] / 2, size[1] / 2, tuple(size + 2 * _MARGIN_M), z, "floor") for z in levels], BOX)
    shell["label"] = world.ground, world.overhead
    return shell[: 1 + (world.overhead != class_id("sky"))]


def _layered(boxes: Boxes) -> Boxes:
    """The built-in renderer paints later patches of ground over earlier ones; here they must lie higher."""
    boxes, flat = boxes.copy(), np.flatnonzero(boxes["top"] <= FLAT_M)
    boxes["top"][flat] += _LAYER_M * np.cumsum(np.diff(boxes["label"][flat], prepend=boxes["label"][flat[:1]]) != 0)
    return boxes


def _obj(boxes: Boxes) -> str:
    """A Wavefront mesh, whose texture coordinates are metres along each face."""
    footprints = np.tile(np.array([corners(part) for part in boxes], float), (1, 2, 1))
    heights = np.repeat(np.column_stack([boxes["bottom"], boxes["top"]]), 4, axis=1)
    quads = np.dstack([footprints, heights])[:, _FACES].reshape(-1, 4, 3)
    along, up = (_unit(quads[:, corner] - quads[:, 0]) for corner in (1, 3))
    uv = np.stack([(quads * axis[:, None]).sum(axis=2) for axis in (along, up)], axis=2) / looks.TEXTURE_M
    lines = ["o boxes"]
    for prefix, rows in (("v", quads.reshape(-1, 3)), ("vt", uv.reshape(-1, 2)), ("vn", np.cross(along, up))):
        lines += [prefix + " %.4f" * len(row) % tuple(row) for row in rows.tolist()]
    for face in range(len(quads)):
        a, b, c, d = (f"{vertex}/{vertex}/{face + 1}" for vertex in range(4 * face + 1, 4 * face + 5))
        lines += [f"f {a} {b} {c}", f"f {a} {c} {d}"]
    return "\n".join(lines) + "\n"


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
