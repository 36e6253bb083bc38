"""From a world's triangles to a plan of it: the floor's level, the free space, and where a robot can start."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.profile import RobotProfile
from v2r_nodes.core.vocabulary import NAMES
from v2r_nodes.gazebo.solids import Triangles
from v2r_nodes.sim.scenario_file import MAX_SIDE_M
from v2r_nodes.sim.world import BOX, SCENERY, Points, World, box

CELL_M = 0.05
_STEP_M = 0.03  # what is lower than this is floor
_HEAD_M = 1.75  # free space is free up to here, for people too
_WALL_M = 2.6
_MARGIN_M = 3.0  # of the plan, round all that stands in the way
_STARTS = 400


@dataclass(frozen=True)
class Solid:
    """One collision shape. Furniture has a `thing`, and can be chosen as a target."""

    triangles: Triangles
    model: str
    label: int
    thing: int = SCENERY


class Survey:
    def __init__(self, solids: Sequence[Solid], robot: RobotProfile) -> None:
        self.floor, level = _find_floor(solids)
        band = level + _STEP_M, level + max(_HEAD_M, robot.top_m)
        outlines = [(solid, _cut(solid.triangles, *band)) for solid in solids]
        outlines = [(solid, outline) for solid, outline in outlines if len(outline)]
        points = np.concatenate([outline.reshape(-1, 2) for _, outline in outlines] or [_centre(self.floor)])
        self._corner, size = points.min(axis=0) - _MARGIN_M, np.ptp(points, axis=0) + 2 * _MARGIN_M
        if size.max() > MAX_SIDE_M:
            raise UserError(f"the world is {size.max():.0f} m across, over the limit of {MAX_SIDE_M} m; crop it")
        self.origin = float(self._corner[0]), float(self._corner[1]), level
        self._shape = tuple(np.ceil(size[::-1] / CELL_M).astype(int))

        triangles = np.concatenate([solid.triangles for solid in solids])
        heights = triangles[..., 2] - level
        ground = self._draw([triangles[(abs(heights) < _STEP_M).all(axis=1), :, :2]])
        bare = self._draw([triangles[(abs(heights) < 0.001).all(axis=1), :, :2]])
        bare &= ~self._draw([_cut(triangles, level + 0.001, band[0])])
        taken = self._draw([outline for _, outline in outlines])
        clearance = _distances(ground & ~taken)
        roomy = (clearance >= robot.radius_m + 0.25) & (_distances(bare) >= robot.radius_m)
        starts = _starts(roomy, clearance > robot.radius_m, taken)
        if not len(starts):
            raise UserError(f"the world has no free floor for a robot of radius {robot.radius_m} m; make room in it")
        furniture, building = [], []
        for solid, outline in outlines:
            # A box would be a poor picture of a kitchen that goes round a corner.
            if solid.thing == SCENERY or (self._draw([outline.reshape(1, -1, 2)]) & roomy).any():
                building.append(outline)
            else:
                furniture.append(self._bounds(solid))
        boxes = np.array(_wall_boxes(self._draw(building) | ~ground) + furniture, BOX)
        self.world = World(boxes, clearance[1::2, 1::2].copy(), 2 * CELL_M, starts, wall_height_m=_WALL_M)

    def _draw(self, outlines: Sequence[NDArray]) -> NDArray[np.bool_]:
        grid = np.zeros(self._shape, np.uint8)
        for outline in outlines:
            for points in np.floor((outline - self._corner) / CELL_M).clip(-3e4, 3e4).astype(np.int32):
                cv2.fillConvexPoly(grid, cv2.convexHull(points), 1)
        return grid > 0

    def _bounds(self, solid: Solid) -> tuple:
        points = solid.triangles.reshape(-1, 3) - self.origin
        centre, size, degrees = cv2.minAreaRect(points[:, :2].astype(np.float32))
        heights = max(points[:, 2].min(), 0), min(points[:, 2].max(), _WALL_M - 0.01)
        return box(
            centre[0], centre[1], (size[0], size[1]), heights, NAMES[solid.label], np.radians(degrees), solid.thing
        )


def _find_floor(solids: Sequence[Solid]) -> tuple[Solid, float]:
    """The lowest large surface that faces up, or what lies right on it; roofs and table tops are higher."""
    levels = []
    for solid in solids:
        a, b, c = solid.triangles.transpose(1, 0, 2)
        upwards = np.cross(b - a, c - a)[:, 2] / 2 * (np.ptp(solid.triangles[..., 2], axis=1) < 0.002)
        heights, which = np.unique(a[:, 2].round(5), return_inverse=True)
        areas = np.bincount(which, upwards.clip(0))
        levels += [(area, float(z), solid) for z, area in zip(heights, areas, strict=True) if area > 1]
    if not levels:
        raise UserError("the world has no flat floor with a <collision>; add one")
    large = min(max(area for area, _, _ in levels) / 4, 25.0)
    lowest = min(z for area, z, _ in levels if area >= large)
    _, z, solid = max((level for level in levels if level[0] >= large and level[1] < lowest + 0.3), key=lambda x: x[1])
    return solid, z


def _centre(solid: Solid) -> Points:
    return solid.triangles[..., :2].mean(axis=(0, 1))[None]


def _cut(triangles: Triangles, low: float, high: float) -> NDArray:
    """Six points for each triangle that reaches between two heights. Their hull is that part of it, from above."""
    heights = triangles[..., 2]
    starts = triangles[(heights.max(axis=1) > low) & (heights.min(axis=1) < high)]
    edges = np.roll(starts, -1, axis=1) - starts
    rise = np.where(edges[..., 2] == 0, 1e-12, edges[..., 2])
    points = np.hstack([starts + edges * ((z - starts[..., 2]) / rise).clip(0, 1)[..., None] for z in (low, high)])
    within = (points[..., 2] > low - 1e-6) & (points[..., 2] < high + 1e-6)
    stand_in = points[np.arange(len(points)), within.argmax(axis=1)]
    return np.where(within[..., None], points, stand_in[:, None])[..., :2]


def _distances(free: NDArray[np.bool_]) -> Any:
    padded = np.pad(free, 1).astype(np.uint8)
    return cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1] * np.float32(CELL_M)


def _starts(roomy: NDArray, passable: NDArray, taken: NDArray) -> Points:
    """Indoors, where the world has an indoors, and never in a cupboard or inside a hollow shape."""
    enclosed = roomy.copy()
    for axis in (0, 1):
        behind = np.cumsum(taken, axis, dtype=np.int32)
        enclosed &= (behind > 0) & (behind < behind.take([-1], axis))
    # The inside of a shape is enclosed too, but small.
    spots = enclosed if enclosed.sum() * CELL_M**2 > 2 else roomy
    regions: Any = cv2.connectedComponents(passable.astype(np.uint8), connectivity=4)[1]
    areas = np.bincount(regions[spots], minlength=regions.max() + 1)
    points = (np.argwhere(spots & (areas[regions] >= areas.max() / 3))[:, ::-1] + 0.5) * CELL_M
    rng = np.random.default_rng(0)  # The plan is the same for every seed; each episode draws from it.
    points = rng.permutation(points)[:_STARTS]
    return np.column_stack([points, rng.uniform(-np.pi, np.pi, len(points))])


def _wall_boxes(walls: NDArray[np.bool_]) -> list[tuple]:
    boxes = []
    for outline in cv2.findContours(walls.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        points = (cv2.approxPolyDP(outline, 1.0, True)[:, 0] + 0.5) * CELL_M
        for start, (dx, dy) in zip(points, np.roll(points, -1, axis=0) - points, strict=True):
            size, yaw = (np.hypot(dx, dy) + CELL_M, CELL_M), np.arctan2(dy, dx)
            boxes.append(box(start[0] + dx / 2, start[1] + dy / 2, size, (0, _WALL_M), "wall", yaw))
    return boxes or [box(0, 0, (CELL_M, CELL_M), (0, _WALL_M), "wall")]
