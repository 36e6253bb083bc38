"""The collision shapes of an SDF world, as triangles in the world's frame."""

from collections.abc import Iterator
from functools import cache
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from numpy.typing import NDArray
from trimesh import creation, transformations

from v2r_nodes.core.errors import UserError

Triangles = NDArray[np.float64]
"""[triangle, corner, xyz]"""
_FRAMES = ("model", "link", "joint", "frame")


class Solids:
    def __init__(self, world: Element) -> None:
        self._world = world
        self._parents = {child: parent for parent in world.iter() for child in parent}
        self._mesh = cache(_read_mesh)

    def of(self, model: Element) -> Iterator[tuple[Element, Triangles]]:
        """Each link of a model, nested ones too, with one of its collision shapes."""
        for link in model.iter("link"):
            for collision in link.findall("collision"):
                try:
                    for geometry in collision.findall("geometry/*"):
                        triangles, frame = self._triangles(geometry), self._frame(collision)
                        if not np.isfinite(frame).all() or not np.isfinite(triangles).all():
                            raise ValueError("a number is not finite")
                        if len(triangles):
                            yield link, triangles @ frame[:3, :3].T + frame[:3, 3]
                except (ValueError, RecursionError) as error:
                    cause = " ".join(str(error).split())
                    raise UserError(f"the model {model.get('name')!r} cannot be read ({cause}); mend it") from None

    def _frame(self, element: Element, top: Element | None = None) -> NDArray:
        """The element's pose in the frame of `top`, or of the world."""
        if element is top or element is self._world:
            return np.eye(4)
        pose, scope = element.find("pose"), self._parents[element]
        usual = element.get("attached_to") or (element.findtext("child") if element.tag == "joint" else "")
        name = (pose.get("relative_to") if pose is not None else "") or usual
        while name and scope.tag not in ("model", "world"):
            scope = self._parents[scope]
        frame = self._frame(_named(scope, name) if name else scope, top) @ _matrix(pose)
        if placed_by := element.get("placement_frame"):
            frame = frame @ np.linalg.inv(self._frame(_named(element, placed_by), element))
        return frame

    def _triangles(self, shape: Element) -> Triangles:
        def sizes(name: str, default: str) -> NDArray:
            return _numbers(shape.findtext(name) or default, len(default.split()))

        if shape.tag == "mesh":
            return self._mesh(shape.findtext("uri", "")) * sizes("scale", "1 1 1")
        if shape.tag == "plane":
            sheet = creation.box([*sizes("size", "100 100"), 0]).triangles
            return sheet @ trimesh.geometry.align_vectors([0, 0, 1], sizes("normal", "0 0 1"))[:3, :3].T
        if shape.tag == "polyline":
            points = [_numbers(point.text or "", 2) for point in shape.findall("point")]
            height = sizes("height", "1")[0]
            edges = zip(points, points[1:] + points[:1], strict=True)
            return np.array([[[*a, 0], [*b, 0], [*end, height]] for a, b in edges for end in (a, b)])
        if shape.tag == "box":
            return creation.box(sizes("size", "1 1 1")).triangles
        if shape.tag in ("cylinder", "capsule", "cone"):
            radius, length = sizes("radius", "0.5")[0], sizes("length", "1")[0]
            return creation.cylinder(radius, length + 2 * radius * (shape.tag == "capsule"), sections=16).triangles
        if shape.tag in ("sphere", "ellipsoid"):
            return creation.icosphere(1).triangles * sizes("radius", "1") * sizes("radii", "1 1 1")
        if shape.tag == "empty":
            return np.zeros((0, 3, 3))
        raise ValueError(f"a {shape.tag} is not supported, as the floor must be flat")


def _named(scope: Element, name: str) -> Element:
    for part in name.strip().split("::"):
        if part not in ("__model__", "world"):
            found = [child for child in scope if child.tag in _FRAMES and child.get("name") == part]
            if not found:
                raise ValueError(f"it has no frame {name!r}")
            scope = found[0]
    return scope


def _numbers(text: str, count: int) -> NDArray:
    if len(text.split()) != count:
        raise ValueError(f"{text.strip()!r} is not {count} numbers")
    return np.array([float(word) for word in text.split()])


def _matrix(pose: Element | None) -> NDArray:
    if pose is None or not (pose.text or "").strip():
        return np.eye(4)
    if pose.get("rotation_format") == "quat_xyzw":
        values = _numbers(pose.text or "", 7)
        matrix = transformations.quaternion_matrix(np.roll(values[3:], 1))
    else:
        values = _numbers(pose.text or "", 6)
        matrix = transformations.euler_matrix(
            *values[3:] * (np.pi / 180 if pose.get("degrees") in ("true", "1") else 1)
        )
    matrix[:3, 3] = values[:3]
    return matrix


def _read_mesh(path: str) -> Triangles:
    """As Gazebo reads it: in COLLADA's unit, whatever its up axis."""
    try:
        scene = trimesh.load_scene(path, process=False, skip_materials=True)
        unit = next((mesh.units for mesh in scene.geometry.values() if mesh.units), "meters")
        triangles = np.array(scene.to_mesh().triangles) * trimesh.units.unit_conversion(unit, "meters")
    except Exception as error:  # Each format's reader has errors of its own.
        raise ValueError(f"its mesh {path}: {type(error).__name__}: {error}") from None
    if not len(triangles):
        raise ValueError(f"its mesh {path} holds no triangles")
    return triangles
