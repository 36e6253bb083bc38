"""The built-in simulator's people and cars as bodies in Gazebo, which can be seen and hit."""

from xml.etree.ElementTree import Element

import numpy as np

from v2r_nodes.core.geometry import carry
from v2r_nodes.core.vocabulary import PERSON
from v2r_nodes.gazebo import looks
from v2r_nodes.gazebo.export import box_pose, box_shape
from v2r_nodes.gazebo.robot import true_pose
from v2r_nodes.gazebo.scenery import Scenery
from v2r_nodes.gazebo.sdf import shape, system, tag
from v2r_nodes.gazebo.server import Place
from v2r_nodes.sim.simulator import Simulator
from v2r_nodes.sim.state import PARTS_PER_MOVER
from v2r_nodes.sim.world import CAR_HALF_M, PERSON_RADIUS_M, Boxes

PREFIX = "v2r_mover_"
_SOLE_M = 0.02  # a body that scraped the floor would cost contacts on every step
_NECK_M = 1.2


class Crowd:
    """The movers of the first robot of `sim`. Their outline is the one that the built-in simulator scores."""

    def __init__(self, sim: Simulator, scenery: Scenery) -> None:
        self._sim, self._scenery = sim, scenery
        self.names = [f"{PREFIX}{number}" for number in range(sim.robots["mover_count"][0])]

    def models(self, live: bool = False) -> list[Element]:
        """In lock-step they are put in place, and legs swing. `live` ones take velocities, and glide."""
        models = []
        for number, name in enumerate(self.names):
            mover, parts = self._sim.movers[0, number], self._parts(number).copy()
            label = system("Label", label=self._scenery.label_of(int(mover["label"])))
            legs = [] if live else self._legs(number)
            for index in legs:
                link = tag("link", _visual(parts[index], index, (0,) * 6), name="link")
                models.append(
                    tag("model", link, label, name=f"{name}_leg_{index}", static=True, pose=(0, 0, -9, 0, 0, 0))
                )
            parts["x"], parts["y"] = carry(parts["x"], parts["y"], (mover["x"], mover["y"], mover["yaw"]))
            parts["cos"], parts["sin"] = 1, 0
            visuals = [_visual(part, i, box_pose(part)) for i, part in enumerate(parts) if i not in legs]
            link = tag("link", _outline(mover["label"], float(parts["top"].max())), *visuals, name="link")
            place = self.place(number) if live else (0, 0, -9, 0, 0, 0)
            models.append(tag("model", link, label, name=name, static=not live, pose=place))
            if live:
                link.extend(
                    tag("link", tag("inertial", tag("inertia", ixx=1e3, iyy=1e3, izz=1e3), mass=70), gravity=False)
                )
                models[-1].extend([system("VelocityControl", topic=f"/v2r/{name}/cmd_vel"), true_pose(name)])
        return models

    def place(self, number: int) -> Place:
        """Where a mover is now, in Gazebo."""
        mover = self._sim.movers[0, number]
        return self._in_gazebo((float(mover["x"]), float(mover["y"]), 0.0, 0.0, 0.0, float(mover["yaw"])))

    def places(self) -> dict[str, Place]:
        """The same for every model, legs too."""
        places = {name: self.place(number) for number, name in enumerate(self.names)}
        for number, name in enumerate(self.names):
            for index in self._legs(number):
                places[f"{name}_leg_{index}"] = self._in_gazebo(box_pose(self._parts(number)[index]))
        return places

    def _in_gazebo(self, place: Place) -> Place:
        x, y, z = self._scenery.origin
        return place[0] + x, place[1] + y, place[2] + z, *place[3:]

    def _parts(self, number: int) -> Boxes:
        first = self._sim.robots["box_count"][0] - PARTS_PER_MOVER * (len(self.names) - number)
        return self._sim.boxes[0, first : first + PARTS_PER_MOVER]

    def _legs(self, number: int) -> list[int]:
        walks = self._sim.movers["label"][0, number] == PERSON
        return np.flatnonzero(self._parts(number)["bottom"] == 0).tolist() if walks else []


def _visual(part: np.void, index: int, pose: Place) -> Element:
    skin = part["label"] == PERSON and part["bottom"] > _NECK_M
    material = looks.paint(np.random.default_rng(int(part["look"])), skin)
    return tag("visual", box_shape(part), material, name=f"part_{index}", pose=pose)


def _outline(label: int, top_m: float) -> Element:
    height = top_m - _SOLE_M
    if label == PERSON:
        solid = shape("cylinder", radius=PERSON_RADIUS_M, length=height)
    else:
        solid = shape("box", size=(2 * CAR_HALF_M[0], 2 * CAR_HALF_M[1], height))
    return tag("collision", solid, name="outline", pose=(0, 0, _SOLE_M + height / 2, 0, 0, 0))
