"""Things to stand in a world of training frames. A scenario's own furniture is all boxes."""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from v2r_nodes.core.class_names import vocabulary_name
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.vocabulary import FLOOR, OBSTACLE, ROLES, Role, class_id
from v2r_nodes.gazebo import looks
from v2r_nodes.gazebo.export import Exported
from v2r_nodes.gazebo.sdf import shape, system, tag
from v2r_nodes.gazebo.sdf_file import SdfFile
from v2r_nodes.gazebo.solids import Solids
from v2r_nodes.sim.world import World

_PER_WORLD = 18
_WIDEST_M = 3.5  # a model that is wider is a floor or a building
_APART_M = 1.1
_HIPS_M = 1.02  # where the origin of an actor's skin is
_PLAIN_FLOORS, _CAMOUFLAGED = 0.6, 0.35
_PLAIN = ((0, 1), (0, 0.12), (0.12, 1.0))
Part = tuple[Element, tuple[float, ...]]
"""A shape, and its pose."""


class Props:
    """Round and flat-footed things that are made here, and the furniture and people of the user's files."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._models = [model for path in files for model in _read(path.expanduser())]

    def furnish(self, contents: list[Element], world: World, scenery: Exported, rng: Generator) -> NDArray:
        """Add to a world's elements, and often make its floor plain. Returns the x and y of each thing."""
        floor = looks.colour(rng, _PLAIN)
        if rng.random() < _PLAIN_FLOORS:
            for visual in contents[-1].iter("visual"):
                if visual.findtext("plugin/label") == str(scenery.label_of(FLOOR)):
                    _repaint(visual, floor)
        places = _places(world, rng)
        for number, (x, y) in enumerate(places):
            given = self._models and rng.random() < 0.5
            model, label = deepcopy(self._models[rng.integers(len(self._models))]) if given else _oddment(rng)
            if not given or rng.random() < 0.3:
                hidden = rng.random() < _CAMOUFLAGED
                colour = floor * rng.uniform(0.9, 1.1) if hidden else looks.colour(rng, ((0, 1), (0, 0.7), (0.1, 1)))
                for visual in model.iter("visual"):
                    _repaint(visual, colour)
            for nested in model.iter("model"):
                nested[:] = [child for child in nested if child.tag != "static"]
                nested.extend(tag("model", system("Label", label=scenery.label_of(label)), static=True))
            pose = (x, y, 0, 0, 0, rng.uniform(0, 2 * math.pi))
            contents.append(tag("model", model, name=f"prop_{number}", static=True, pose=pose))
        return places


def _places(world: World, rng: Generator) -> NDArray:
    free = (np.argwhere(world.clearance_m > 0.35)[:, ::-1] + 0.5) * world.cell_m
    places: list[NDArray] = []
    while len(free) and len(places) < _PER_WORLD:
        places.append(rng.choice(free))
        free = free[np.hypot(*(free - places[-1]).T) > _APART_M]
    return np.reshape(places, (-1, 2))


def _repaint(visual: Element, colour: NDArray) -> None:
    visual[:] = [*(child for child in visual if child.tag != "material"), looks.material(colour)]


def _read(path: Path) -> Iterator[tuple[Element, int]]:
    """Each piece of furniture in a world, moved to the origin, with its class. An actor's skin is a person."""
    if path.suffix.lower() == ".dae":
        if not path.is_file():
            raise UserError(f"{path} does not exist; check the path")
        yield _model([(shape("mesh", uri=str(path.absolute())), (0, 0, _HIPS_M, 0, 0, 0))]), class_id("person")
        return
    world = SdfFile(path / "world.sdf" if path.is_dir() else path).world
    solids, found = Solids(world), False
    for model in world.findall("model"):
        triangles = [each for _, each in solids.of(model)]
        corners = np.concatenate(triangles).reshape(-1, 3) if triangles else None
        if corners is None or np.ptp(corners[:, :2], axis=0).max() > _WIDEST_M:
            continue
        for parent in model.iter():
            parent[:] = [child for child in parent if child.tag not in ("plugin", "collision", "sensor")]
        words = model.get("name", "").replace("-", "_").split("_")
        label = class_id(next(filter(None, map(vocabulary_name, reversed(words))), "obstacle"))
        x, y, _ = (corners.min(axis=0) + corners.max(axis=0)) / 2
        found = True
        yield (
            tag("model", model, name="thing", pose=(-x, -y, -corners[:, 2].min(), 0, 0, 0)),
            OBSTACLE if ROLES[label] == Role.FLOOR else label,  # as a `lamp_floor` is
        )
    if not found:
        raise UserError(f"{path} holds no solid model under {_WIDEST_M} m wide; give a world with furniture in it")


def _model(parts: Sequence[Part]) -> Element:
    visuals = (tag("visual", solid, name=f"part_{number}", pose=pose) for number, (solid, pose) in enumerate(parts))
    return tag("model", tag("link", *visuals, name="link"), name="thing")


def _upright(rounded: bool, half_m: float, low_m: float, high_m: float, x: float = 0, y: float = 0) -> Part:
    tall_m = high_m - low_m
    solid = (
        shape("cylinder", radius=half_m, length=tall_m)
        if rounded
        else shape("box", size=(2 * half_m, 2 * half_m, tall_m))
    )
    return solid, (x, y, low_m + tall_m / 2, 0, 0, 0)


def _oddment(rng: Generator) -> tuple[Element, int]:
    kind, rounded = rng.choice(["legs", "pedestal", "stand", "drum", "ball", "slab", "pipe"]), rng.random() < 0.6
    half_m, top_m, thin_m = rng.uniform(0.15, 0.5), rng.uniform(0.3, 1.0), rng.uniform(0.008, 0.035)
    foot = _upright(rng.random() < 0.5, rng.uniform(0.12, 0.3), 0, rng.uniform(0.025, 0.06))
    top = _upright(rounded, half_m, top_m, top_m + rng.uniform(0.02, 0.05))
    corners = 0.68 * half_m * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    small_m = rng.uniform(0.03, 0.15)
    parts: dict[str, list[Part]] = {
        "legs": [top, *(_upright(rounded, thin_m, 0, top_m, x, y) for x, y in corners)],
        "pedestal": [top, foot, _upright(rounded, thin_m, 0, top_m)],
        "stand": [foot, _upright(rounded, thin_m, 0, 1.6)],
        "drum": [_upright(rounded, half_m / 2, 0, top_m)],
        "ball": [(shape("sphere", radius=small_m), (0, 0, small_m, 0, 0, 0))],
        "slab": [_upright(rounded, half_m / 2, 0, small_m)],
        "pipe": [(shape("cylinder", radius=small_m / 2, length=top_m), (0, 0, small_m / 2, math.pi / 2, 0, 0))],
    }
    return _model(parts[str(kind)]), class_id("table") if kind in ("legs", "pedestal") else OBSTACLE
