"""What the check needs of a world, whether it is a scenario or the user's own SDF."""

from pathlib import Path
from typing import Protocol
from xml.etree.ElementTree import Element

from numpy.random import Generator

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.vocabulary import Labels
from v2r_nodes.gazebo.export import Exported
from v2r_nodes.sim.world import World


class Scenery(Protocol):
    origin: tuple[float, float, float]  # where a World's corner lies in Gazebo
    version: str  # of SDF

    def world(self, rng: Generator) -> World:
        """One episode's plan: what is where, the free space, and who walks in it."""

    def elements(self, world: World, folder: Path, textured: bool) -> list[Element]:
        """The fixed contents of Gazebo's world."""

    def label_of(self, label: int) -> int:
        """Gazebo's label for a person's or a car's class."""

    def classes(self, world: World) -> Labels:
        """The class id for each of Gazebo's labels."""

    def thing_of(self, collision: str) -> int:
        """The `thing` that a scoped collision name belongs to."""


def is_sdf(world: str | Path) -> bool:
    path = Path(world).expanduser()
    return path.suffix.lower() in (".sdf", ".world", ".xml") or (path / "world.sdf").is_file()


def find_scenery(world: str | Path, robot: RobotProfile, truth: bool = False, label_map: str = "") -> Scenery:
    """With `truth`, a world in which anything lacks a label is refused."""
    if is_sdf(world):
        from v2r_nodes.gazebo.own_world import OwnWorld  # late, since its mesh library takes a while to load

        return OwnWorld(Path(world).expanduser(), robot, truth, label_map)
    if label_map:
        raise UserError("a label map is for your own SDF world; a scenario is labelled already, so leave it out")
    return Exported(world, robot)
