"""The user's own SDF world as scenery."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from numpy.random import Generator

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.vocabulary import OBSTACLE, ROLES, Labels, Role, class_id
from v2r_nodes.gazebo import looks
from v2r_nodes.gazebo.sdf import SYSTEMS, system
from v2r_nodes.gazebo.sdf_file import SdfFile
from v2r_nodes.gazebo.solids import Solids
from v2r_nodes.gazebo.survey import Solid, Survey
from v2r_nodes.sim.world import SCENERY, World

LABEL_MAP = "1:floor,2:wall"
_FURNITURE_M = 3.5  # a model that is wider is part of the building


class OwnWorld:
    def __init__(self, path: Path, robot: RobotProfile, truth: bool, label_map: str) -> None:
        file = SdfFile(path / "world.sdf" if path.is_dir() else path)
        self._contents, self.version = file.world, file.version
        self._classes = _parse_label_map(label_map or LABEL_MAP)
        models = file.world.findall("model")
        if taken := [name for model in models if (name := model.get("name", "")).startswith("v2r_")]:
            raise UserError(f"{path}: names that begin with v2r_ are the check's own; rename the model {taken[0]!r}")
        unlabelled = [name for child in file.world for name in _unlabelled(child, 0, "")]
        if truth and unlabelled:
            names = ", ".join(list(dict.fromkeys(unlabelled))[:5])
            raise UserError(
                f"{path}: no label on {names}, so true labels would not show what is there; "
                "give each model Gazebo's Label plugin, or use --labels segmenter"
            )
        self._mover_label = max(set(range(1, 256)) - {_label(element) for element in file.world.iter()}, default=255)
        self._classes[self._mover_label] = class_id("person")
        solids = list(self._solids(models))
        self._things = {solid.model: solid.thing for solid in solids}
        survey = Survey(solids, robot)
        if truth and ROLES[survey.floor.label] != Role.FLOOR:
            raise UserError(
                f"{path}: the label of its floor, {survey.floor.model!r}, does not stand for a floor; "
                f"say what the numbers mean with --label-map, as in {LABEL_MAP}"
            )
        self.origin, self._plan = survey.origin, survey.world

    def _solids(self, models: list[Element]) -> Iterator[Solid]:
        shapes = Solids(self._contents)
        for thing, model in enumerate(models, 1):
            found = list(shapes.of(model))
            if not found:
                continue
            width_m = np.ptp(np.concatenate([triangles for _, triangles in found])[..., :2], axis=(0, 1)).max()
            for link, triangles in found:
                number = next(filter(None, map(_label, [*link.findall("visual"), *model.iter("model")])), 0)
                label = int(self._classes[number]) if number else OBSTACLE
                furniture = ROLES[label] == Role.OBSTACLE and width_m < _FURNITURE_M
                yield Solid(triangles, model.get("name", ""), label, thing if furniture else SCENERY)

    def world(self, rng: Generator) -> World:
        return replace(self._plan, routes=[])

    def elements(self, world: World, folder: Path, textured: bool) -> list[Element]:
        """The world as it is, but with our physics step and systems, and lit if it has no light."""
        lit = self._contents.find(".//light") is not None
        kept = [
            child
            for child in self._contents
            if child.tag != "physics"
            and not (child.tag == "plugin" and child.get("name", "").rpartition("::")[2] in SYSTEMS)
        ]
        scene, *lamps = looks.lighting(np.random.default_rng(0))
        return kept + [scene] * (self._contents.find("scene") is None) + lamps * (not lit)

    def label_of(self, label: int) -> int:
        return self._mover_label

    def classes(self, world: World) -> Labels:
        return self._classes

    def thing_of(self, collision: str) -> int:
        return self._things.get(collision.partition("::")[0], SCENERY)


def _parse_label_map(text: str) -> Labels:
    classes = np.full(256, OBSTACLE, np.uint8)
    classes[0] = class_id("sky")
    for pair in filter(str.strip, text.split(",")):
        found = re.fullmatch(r"\s*([0-9]{1,3})\s*:(.+)", pair)
        if not found or not 1 <= int(found[1]) <= 255:
            raise UserError(f"{pair.strip()!r} is not a label from 1 to 255 and a class; write it as in {LABEL_MAP}")
        classes[int(found[1])] = class_id(found[2])
    return classes


def _label(element: Element) -> int:
    """The number that the element's own Label plugin gives it, or 0."""
    for plugin in element.findall("plugin"):
        text = plugin.findtext("label", "").strip()
        if plugin.get("name", "").endswith("::Label") and text.isdecimal() and int(text) < 256:
            return int(text)
    return 0


def _unlabelled(element: Element, inherited: int, name: str) -> Iterator[str]:
    """The models and actors with a visual that has no label. Gazebo's labels skip nested models, so pass them down."""
    if element.tag not in ("model", "actor"):
        return
    name, label = name + element.get("name", ""), _label(element)
    if inherited and not label:
        element.append(system("Label", label=(label := inherited)))
    if not label and (element.tag == "actor" or not all(map(_label, element.findall("link/visual")))):
        yield name
    for child in element.findall("model"):
        yield from _unlabelled(child, label, f"{name}::")
