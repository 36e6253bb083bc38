"""Scenes that the photographs lack, made from pieces of them: rooms from a low camera, legs, things on the floor."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from v2r_nodes.core.class_names import UNLABELLED
from v2r_nodes.core.vocabulary import FLOOR, OBSTACLE, PERSON, ROLES, Role, class_ids

Array = Any
Pair = tuple[Array, Array]
"""A picture and its labels."""
Span = tuple[int, int, float, float]
"""A flat wall: its first and last column, and the depth in metres at each."""
WALL, CEILING, DOOR, RUG = class_ids("wall ceiling door rug")
FURNITURE = class_ids("chair table sofa")  # A small piece of these is a fragment that nobody could name.
LOOSE_THINGS = FURNITURE + class_ids("obstacle box bag pillow lamp towel toilet")
DRIVABLE = np.equal(ROLES, Role.FLOOR)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def pick(rng: Generator, items: Any) -> Any:
    return items[rng.integers(len(items))]


def smooth_noise(rng: Generator, shape: tuple[int, ...], cells: int) -> Array:
    """Blotches of about unit spread, `cells` of them each way."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


@dataclass
class Pieces:
    """What scenes are made from. A cut-out is a picture with labels that are UNLABELLED round it."""

    patches: dict[int, list[Array]] = field(default_factory=lambda: {key: [] for key in (FLOOR, RUG, WALL, DOOR)})
    backdrops: list[Pair] = field(default_factory=list)
    things: list[Pair] = field(default_factory=list)
    people: list[Pair] = field(default_factory=list)

    def add_photograph(self, rgb: Array, labels: Array) -> None:
        for key, patches in self.patches.items():
            room = cv2.distanceTransform(np.pad(labels == key, 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
            _, reach, _, (x, y) = cv2.minMaxLoc(room)
            half = int(reach) - 2
            if half >= 12:
                patches.append(rgb[y - half : y + half, x - half : x + half].copy())
        floor_rows = np.flatnonzero(DRIVABLE[labels].mean(axis=1) > 0.05)
        bottom = floor_rows[0] if floor_rows.size else len(labels) - 8
        if bottom > len(labels) // 2:
            above = labels[8:bottom, 8:-8]
            self.backdrops.append((rgb[8:bottom, 8:-8].copy(), np.where(DRIVABLE[above], UNLABELLED, above)))
        for key in LOOSE_THINGS:
            _, parts, boxes, _ = cv2.connectedComponentsWithStats((labels == key).astype(np.uint8))
            for part, (x, y, width, height, area) in enumerate(boxes[1:], start=1):
                whole = min(x, y, labels.shape[1] - x - width, labels.shape[0] - y - height) > 8
                if whole and area > (2000 if key in FURNITURE else 600) and 0.3 < width / height < 3:
                    self.things.append(_cut_out(rgb, parts == part, key))

    def add_person(self, rgb: Array, mask: Array) -> None:
        if mask.any():
            self.people.append(_cut_out(rgb, mask, PERSON))


def _cut_out(rgb: Array, mask: Array, key: int) -> Pair:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    box = np.s_[y : y + height, x : x + width]
    return rgb[box].copy(), np.where(mask[box], key, UNLABELLED).astype(np.uint8)


def paste(rng: Generator, scene: Pair, cut_out: Pair, height_px: float, foot: tuple[float, float]) -> None:
    """Stand a cut-out, in place, with the middle of its lower edge at `foot`."""
    (rgb, labels), (piece, piece_labels) = scene, cut_out
    scale = height_px / len(piece)
    across = scale * rng.uniform(0.8, 1.25) * rng.choice((-1, 1))
    move = np.array([[across, 0, foot[0] - across * piece.shape[1] / 2], [0, scale, foot[1] - height_px]])
    size = labels.shape[::-1]
    alpha = cv2.warpAffine((piece_labels != UNLABELLED).astype(np.float32), move, size)
    # Lit like its surroundings, or brightness alone would give it away.
    light = (cv2.mean(rgb)[1] / 125) ** 0.7 * rng.uniform(0.7, 1.2)
    moved = cv2.warpAffine(cv2.convertScaleAbs(piece, alpha=light), move, size, borderMode=cv2.BORDER_REPLICATE)
    rgb[:] = cv2.blendLinear(moved, rgb, alpha, 1 - alpha)
    labels[alpha > 0.5] = piece_labels.min()


def populate(rng: Generator, scene: Pair, pieces: Pieces, share: float) -> None:
    """Stand a person and loose things on the floor, each with a chance of about `share`."""
    height, width = scene[1].shape
    spots = np.flatnonzero(DRIVABLE[scene[1]])
    if spots.size < 200:
        return
    horizon = spots[0] // width - 0.05 * height
    kinds = [(pieces.things, 0.3, 3.0), (pieces.things, 0.2, 1.2), (pieces.people, 1.5, 10.0)]
    chosen = [(pick(rng, spots), *kind) for kind in kinds if kind[0] and rng.random() < share]
    for spot, cut_outs, low, high in sorted(chosen, key=lambda choice: choice[0]):
        y, x = divmod(int(spot), width)
        # Whatever is as tall as the camera reaches the horizon, so `low` and `high` are in camera heights.
        height_px = np.clip((y - horizon) * log_uniform(rng, low, high), 0.06 * height, 4.0 * height)
        too_near = cut_outs is pieces.people and height_px > 1.5 * height and rng.random() < 0.3
        paste(rng, scene, pick(rng, cut_outs), height_px, (x, height * rng.uniform(1, 1.4) if too_near else y))


def plant_legs(rng: Generator, scene: Pair) -> None:
    """Stand round legs on the floor, in place, of nearly its colour. They show mostly against what is behind them."""
    rgb, labels = scene
    height, width = labels.shape
    spots = np.flatnonzero(DRIVABLE[labels])
    if spots.size < 2000:
        return
    horizon, thickness = spots[0] // width - 0.05 * height, log_uniform(rng, 0.06, 0.3)  # in camera heights
    tint = 1 + rng.normal(0, pick(rng, (0.02, 0.05, 0.25))) + rng.normal(0, 0.01, 3)
    roundness, lit_from = rng.uniform(0.02, 0.15), rng.uniform(-1, 1)
    for spot in np.sort(rng.choice(spots, rng.integers(1, 5))):
        y, x = divmod(int(spot), width)
        colour, drop = np.array(cv2.mean(rgb[max(y - 3, 0) : y + 4, max(x - 3, 0) : x + 4])[:3]) * tint, y - horizon
        y += int(drop * rng.uniform(0, 1.5)) * (y > 0.85 * height)  # so near that its foot is below the picture
        half = max(thickness * (y - horizon) / 2, 1)
        rows, columns = np.ogrid[: min(y, height), :width]
        across = (columns - x - rng.normal(0, 0.02) * (rows - y)) / half
        leg = (np.abs(across) < 1) & (rows > y - (y - horizon) * rng.uniform(2, 5))
        shading = 1 + roundness * (0.5 - np.square(across[leg] - lit_from) / 2)
        rgb[: len(leg)][leg], labels[: len(leg)][leg] = np.clip(shading[:, None] * colour, 0, 255), OBSTACLE


def _pattern(rng: Generator) -> Array:
    """Paint, speckle, inlay, tiles or planks."""
    colour = rng.uniform(25, 235) * (1 + rng.normal(0, pick(rng, (0.04, 0.1, 0.3)), 3))
    shade = 1 + log_uniform(rng, 0.003, 0.12) * smooth_noise(rng, (96, 96), pick(rng, (4, 16, 48)))
    if rng.random() < 0.12:  # inlaid
        inlay = np.zeros((96, 96), np.uint8)
        cv2.fillPoly(inlay, list(rng.integers(0, 96, (3, 3, 2), np.int32)), (1,))
        shade *= 1 - rng.uniform(0.15, 0.6) * inlay
    elif rng.random() < 0.5:
        rows, columns = pick(rng, ((2, 2), (4, 4), (8, 1), (8, 2), (1, 6)))
        tiles = 1 + log_uniform(rng, 0.01, 0.3) * rng.standard_normal((rows, columns))
        shade *= np.kron(tiles, np.ones((96 // rows, 96 // columns)))
        shade[:: 96 // rows] *= (joint := rng.uniform(0.5, 1.2))
        shade[:, :: 96 // columns] *= joint
    return np.clip(shade[..., None] * colour, 0, 255).astype(np.uint8)


def _material(rng: Generator, pieces: Pieces, key: int) -> Array:
    """Floors and walls sometimes swap materials, so that shape and not colour tells them apart."""
    patches = pieces.patches[key if rng.random() < 0.85 else pick(rng, (FLOOR, WALL))]
    return pick(rng, patches) if patches and rng.random() < 0.6 else _pattern(rng)


def _sample(texture: Array, x: Array, y: Array, how: int = cv2.INTER_LINEAR) -> Array:
    x, y = (np.ascontiguousarray(values, np.float32) for values in np.broadcast_arrays(x, y))
    return cv2.remap(texture, x, y, how, borderMode=cv2.BORDER_REFLECT)


def resurface(rng: Generator, pair: Pair, pieces: Pieces) -> Pair:
    """Cover parts of a rendered picture with other materials, plain or photographed, and keep its shading."""
    rgb, labels = pair[0].copy(), pair[1]
    height, width = labels.shape
    right, down = np.arange(width) / width - 0.5, np.arange(height)[:, None] / height
    surfaces = np.where(DRIVABLE[labels], np.uint8(FLOOR), labels)
    texture = None
    for key in np.flatnonzero(np.bincount(surfaces[::4, ::4].ravel(), minlength=256)[:UNLABELLED] > 12):
        if key == PERSON or rng.random() < 0.35:
            continue
        mask = (surfaces == key).astype(np.uint8)
        if texture is None or rng.random() < 0.85:  # or it is made of the same stuff as the floor
            texture = _material(rng, pieces, FLOOR if key == FLOOR else WALL)
        density = len(texture) * log_uniform(rng, 0.5, 4)
        if key == FLOOR:
            ahead = 0.3 / np.maximum(down - mask.any(axis=1).argmax() / height + 0.06, 0.03)
            cover = _sample(texture, density * ahead * (right + 0.3), density * ahead * (1 - 0.3 * right))
        else:
            cover = cv2.convertScaleAbs(_sample(texture, density * right, density * down), alpha=rng.uniform(0.6, 1))
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        shading = grey / np.float32(cv2.mean(grey, mask)[0] + 1)
        if key == FLOOR and rng.random() < 0.6:
            shading = np.ones_like(shading)
        cv2.copyTo(cv2.multiply(cover, cv2.merge([shading] * 3), dtype=cv2.CV_8U), mask, rgb)
    return cv2.GaussianBlur(rgb, (3, 3), 0.5), labels


def _wall(rng: Generator, pieces: Pieces, along_m: Array, up_m: Array) -> Pair:
    if pieces.backdrops and rng.random() < 0.35:
        texture, labels = pick(rng, pieces.backdrops)
        density = len(texture) / rng.uniform(1.2, 2.5)
        x, y = (along_m + rng.uniform(0, 5)) * density, len(texture) - 1 - up_m * density
        return _sample(texture, x, y), _sample(labels, x, y, cv2.INTER_NEAREST)
    key = DOOR if pieces.patches[DOOR] and rng.random() < 0.12 else WALL
    texture = _material(rng, pieces, key)
    density = len(texture) / log_uniform(rng, 0.5, 3)
    rgb = _sample(texture, along_m * density, up_m * density)
    if key == WALL and rng.random() < 0.55:
        rgb[up_m < rng.uniform(0.04, 0.15)] = np.clip(rng.uniform(15, 240) + rng.normal(0, 8, 3), 0, 255)
    return cv2.convertScaleAbs(rgb, alpha=rng.uniform(0.7, 1.15)), np.full(up_m.shape, key, np.uint8)


def _wall_spans(rng: Generator, width: int, close: bool) -> list[Span]:
    if close:
        depth = log_uniform(rng, 0.12, 0.9)
        return [(0, width, depth, depth * log_uniform(rng, 0.6, 1.7))]
    if rng.random() < 0.4:  # a corridor
        left = int(width * rng.uniform(0.15, 0.7))
        right, end = left + int(width * rng.uniform(0.05, 0.25)), log_uniform(rng, 3, 15)
        near = rng.uniform(0.4, 2, 2)
        return [(0, left, near[0], end), (left, right, end, end), (right, width, end, near[1])]
    edges = [0, *sorted(rng.choice(np.arange(8, width, 8), rng.integers(0, 4), replace=False)), width]
    spans, depth = [], log_uniform(rng, 0.5, 6)
    for first, last in zip(edges, edges[1:], strict=False):
        start = depth if rng.random() < 0.5 else log_uniform(rng, 0.5, 6)
        depth = start * log_uniform(rng, 0.3, 3.3) ** ((last - first) / width)
        spans.append((first, last, start, depth))
    return spans


def room(rng: Generator, pieces: Pieces, size: tuple[int, int], close: bool) -> Pair:
    """Flat walls on a floor, seen from 0.08 to 0.7 m high. With `close`, one wall fills most or all of the picture."""
    width, height = size
    camera_m, focal = log_uniform(rng, 0.08, 0.7), width / 2 / np.tan(np.radians(rng.uniform(50, 110)) / 2)
    horizon = height * np.clip(rng.normal(0.46, 0.13), 0.05, 0.7)
    return _draw(rng, pieces, size, (camera_m, focal, horizon), _wall_spans(rng, width, close))


def corridor(rng: Generator, pieces: Pieces, size: tuple[int, int], half_fov_rad: float) -> Pair:
    """A long corridor with furnished stretches and things on its walls, seen from 0.15 to 1.5 m high."""
    width, height = size
    focal, end_m = width / 2 / np.tan(half_fov_rad), log_uniform(rng, 4, 25)
    vanishing, sides = width / 2 + focal * np.clip(rng.normal(0, 0.2), -0.4, 0.4), []
    for edge in (0, width):
        aside_m = log_uniform(rng, 0.5, 2.5)
        reach = abs(edge - vanishing)
        offsets = np.minimum(focal * aside_m / np.array([*rng.uniform(0.7, 4, rng.integers(3)), end_m]), reach - 2)
        columns = np.unique([edge, *np.round(vanishing + np.sign(edge - vanishing) * offsets)]).astype(int)
        sides += [(column, focal * aside_m / max(1, abs(column - vanishing))) for column in columns]
    spans = [(a, b, near, far) for (a, near), (b, far) in zip(sides, sides[1:], strict=False) if b > a]
    camera = (rng.uniform(0.15, 1.5), focal, height / 2 + focal * rng.normal(-0.05, 0.12))
    rgb, labels = _draw(rng, pieces, size, camera, spans)
    for spot in rng.integers(labels.size, size=8 if pieces.things else 0):
        y, x = divmod(int(spot), width)
        if labels[y, x] == WALL:
            paste(rng, (rgb, labels), pick(rng, pieces.things), abs(x - vanishing) * rng.uniform(0.2, 0.8) + 4, (x, y))
    return rgb, labels


def _draw(rng: Generator, pieces: Pieces, size: tuple[int, int], camera: tuple[float, ...], spans: list[Span]) -> Pair:
    """`camera` is the height in metres, the focal length in pixels and the horizon's row."""
    (width, height), (camera_m, focal, horizon) = size, camera
    down = ((np.arange(height) - horizon) / focal).astype(np.float32)[:, None]
    right = ((np.arange(width) - width / 2) / focal).astype(np.float32)
    rgb, labels = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.uint8)
    depth = np.empty(width, np.float32)
    for first, last, start_m, end_m in spans:
        span = np.s_[first:last]
        depth[span] = 1 / np.linspace(1 / start_m, 1 / end_m, last - first)
        along = np.hypot(depth[span] - start_m, depth[span] * right[span] - start_m * right[first])
        rgb[:, span], labels[:, span] = _wall(rng, pieces, along, camera_m - down * depth[span])
    up = camera_m - down * depth
    ceiling, floor = up > rng.uniform(2.3, 3.2), up < 0
    rgb[ceiling], labels[ceiling] = rng.uniform(130, 240) + rng.normal(0, 4, 3), CEILING

    key = RUG if pieces.patches[RUG] and rng.random() < 0.06 else FLOOR
    texture = _material(rng, pieces, key)
    ahead = camera_m / np.maximum(down, 0.01)
    density, turn = len(texture) / log_uniform(rng, 0.25, 2), rng.uniform(0, np.pi) * (rng.random() < 0.7)
    cos, sin = density * float(np.cos(turn)), density * float(np.sin(turn))
    ground = _sample(texture, ahead * (right * cos + sin), ahead * (cos - right * sin))
    # Far texture fades to its mean, as it does in a lens; sampling alone would make it sparkle.
    sharp = np.repeat(np.minimum(1, 5 * camera_m * focal / (density * ahead**2)), width, axis=1).astype(np.float32)
    ground = cv2.blendLinear(ground, cv2.resize(cv2.resize(texture, (1, 1)), size), sharp, 1 - sharp)
    if rng.random() < 0.5:  # polished
        base = horizon + focal * camera_m / depth
        mirrored = cv2.blur(_sample(rgb, np.arange(width), 2 * base - np.arange(height)[:, None]), (3, 9))
        gloss = rng.uniform(0.05, 0.45)
        ground = cv2.addWeighted(ground, 1 - gloss, mirrored, gloss, 0)
    cv2.copyTo(ground, floor.astype(np.uint8), rgb)
    labels[floor] = key
    return rgb, labels
