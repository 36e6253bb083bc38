"""Colours, textures and lighting for exported worlds, all drawn from a world's `look`."""

from typing import Any
from xml.etree.ElementTree import Element

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from v2r_nodes.core.vocabulary import NAMES
from v2r_nodes.gazebo.sdf import tag

TEXTURE_M = 4.0  # a texture repeats after this, which is more than a room is high
_PX = 512
_SKIRTING_M = 0.08
_WOODS = ((0.07, 0.11), (0.3, 0.6), (0.35, 0.75))
_FABRICS = ((0, 1), (0.1, 0.7), (0.2, 0.75))
# For each class: the ranges of hue, saturation and value, the patterns, and the strongest contrast.
_STYLES = {
    name: style
    for names, style in {
        "floor": (((0.04, 0.16), (0, 0.5), (0.35, 0.8)), "planks tiles grain", 0.16),
        "wall column": (((0, 1), (0, 0.16), (0.7, 0.95)), "grain grain grain bricks", 0.05),
        "building": (((0, 0.14), (0.1, 0.5), (0.45, 0.85)), "bricks tiles", 0.15),
        "ceiling": (((0, 1), (0, 0.04), (0.85, 0.97)), "grain tiles", 0.03),
        "door table shelf cabinet": (_WOODS, "planks grain", 0.1),
        "box": (((0.07, 0.12), (0.3, 0.55), (0.55, 0.8)), "grain", 0.06),
        "road": (((0, 1), (0, 0.05), (0.28, 0.45)), "grain", 0.15),
        "sidewalk": (((0.05, 0.15), (0, 0.12), (0.55, 0.75)), "tiles", 0.1),
        "terrain tree": (((0.2, 0.33), (0.4, 0.7), (0.3, 0.55)), "grain", 0.3),
    }.items()
    for name in names.split()
}
_ANY = (_FABRICS, "grain tiles", 0.12)
_SKIN = ((0.04, 0.08), (0.3, 0.55), (0.35, 0.9))


def colour(rng: Generator, ranges: tuple = _FABRICS) -> NDArray:
    """Red, green and blue, from 0 to 1."""
    hue, saturation, value = (rng.uniform(*each) for each in ranges)
    return cv2.cvtColor(np.array([[[360 * hue, saturation, value]]], np.float32), cv2.COLOR_HSV2RGB)[0, 0]


def material(rgb: NDArray) -> Element:
    """A plain one. Gazebo takes its colours as linear light."""
    rgba = [*rgb.clip(0, 1) ** 2.2, 1]
    return tag("material", ambient=rgba, diffuse=rgba)


def paint(rng: Generator, skin: bool = False) -> Element:
    return material(colour(rng, _SKIN if skin else _FABRICS))


def texture(label: int, rng: Generator) -> NDArray[np.uint8]:
    """An RGB picture that tiles."""
    ranges, patterns, contrast = _STYLES.get(NAMES[label], _ANY)
    base, pattern = colour(rng, ranges), rng.choice(patterns.split())
    relief: Any = 0.4 * rng.normal(size=(_PX, _PX))
    if pattern != "grain":
        count = int(rng.choice([8, 16]))
        rows, columns = {"planks": (4 * count, 4), "tiles": (count, count), "bricks": (4 * count, 2 * count)}[pattern]
        down, along = np.indices((_PX, _PX))
        row = down * rows // _PX
        along = (along + (pattern != "tiles") * (row % 2) * _PX // columns // 2) % _PX
        relief = relief / 2 + rng.uniform(-1, 1, (rows, columns))[row, along * columns // _PX]
        relief[(down % (_PX // rows) == 0) | (along % (_PX // columns) == 0)] = -2
    # Lamps from afar light a surface evenly, as no room's do. Waves of a metre or so stand in for the difference.
    waves = rng.integers(-4, 5, (4, 2)) @ np.indices((64, 64)).reshape(2, -1) / 64 + rng.random((4, 1))
    light = cv2.resize(1 + 0.02 * np.sin(2 * np.pi * waves).sum(axis=0).reshape(64, 64), (_PX, _PX))
    shade = light * (1 + contrast * rng.uniform(0.3, 1) * relief)
    if NAMES[label] == "wall":  # as the built-in renderer draws them
        shade[np.arange(-round(_SKIRTING_M / TEXTURE_M * _PX), 2)] *= rng.uniform(0.45, 0.8)
    return np.dstack([cv2.convertScaleAbs(shade, alpha=255 * float(part)) for part in base])


def lighting(rng: Generator) -> list[Element]:
    """The scene, and lamps from three sides, one of them shining upwards. A ceiling's shadow would hide them."""
    tint, bearing = 0.92 + rng.uniform(-0.08, 0.08) * np.array([1, 0, -1]), rng.uniform(0, 2 * np.pi)
    brightness = rng.uniform(0.6, 1.2)
    elements = [tag("scene", ambient=[*tint, 1], background=(0.5, 0.65, 0.9, 1), shadows=False, grid=False)]
    for number, (intensity, rise) in enumerate([(2.0, -0.8), (1.3, -0.5), (1.5, 1.0)]):
        angle = bearing + 2 * np.pi * number / 3
        lamp = tag(
            "light",
            name=f"v2r_lamp_{number}",
            cast_shadows=False,
            intensity=brightness * intensity * rng.uniform(0.8, 1.2) / 2,
            diffuse=[*tint, 1],
            specular=(0.1, 0.1, 0.1, 1),
            direction=(np.cos(angle), np.sin(angle), rise),
        )
        lamp.set("type", "directional")
        elements.append(lamp)
    return elements
