"""The class ids that every topic, bag, model and simulator shares. Ids are stored: only ever append."""

import colorsys
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.errors import unknown

Labels = NDArray[np.uint8]


class Role(IntEnum):
    """What a class means for driving (Table 3 of Hong et al.)."""

    OBSTACLE = 0
    WALL = 1
    FLOOR = 2
    CEILING = 3
    TARGET = 4


# Two classes of our own, ADE20K's 150 in its order, then those that only Cityscapes has.
NAMES: tuple[str, ...] = tuple(
    """obstacle target
    wall building sky floor tree ceiling road bed window grass cabinet sidewalk person earth door table mountain
    plant curtain chair car water painting sofa shelf house sea mirror rug field armchair seat fence desk rock
    wardrobe lamp bathtub railing cushion pedestal box column signboard chest_of_drawers counter sand sink
    skyscraper fireplace refrigerator grandstand path stairs runway display_case pool_table pillow screen_door
    stairway river bridge bookcase blind coffee_table toilet flower book hill bench countertop stove palm
    kitchen_island computer swivel_chair boat bar arcade_machine hovel bus towel light truck tower chandelier
    awning streetlight booth television airplane dirt_track apparel pole land bannister escalator ottoman bottle
    buffet poster stage van ship fountain conveyor_belt canopy washer plaything swimming_pool stool barrel basket
    waterfall tent bag motorcycle cradle oven ball food step tank trade_name microwave pot animal bicycle lake
    dishwasher screen blanket sculpture hood sconce vase traffic_light tray trash_can fan pier crt_screen plate
    monitor bulletin_board shower radiator glass clock flag
    traffic_sign vegetation terrain rider train""".split()
)
_IDS = {name: index for index, name in enumerate(NAMES)}


def class_id(name: str) -> int:
    """The id of a class. Letter case and spaces do not matter."""
    key = "_".join(str(name).lower().replace("-", " ").split())
    if key not in _IDS:
        raise unknown("class", name, NAMES)
    return _IDS[key]


def class_ids(names: str) -> list[int]:
    """The ids of classes named with spaces between them."""
    return [_IDS[name] for name in names.split()]


OBSTACLE, TARGET, FLOOR, PERSON = class_ids("obstacle target floor person")
WALKERS = class_ids("person rider animal")
VEHICLES = class_ids("car bus truck van motorcycle train")
# Furniture with floor beneath it, and legs so far apart that a robot fits between them.
OVERHANGS = class_ids("table desk coffee_table pool_table shelf bench bed")

ROLES = np.full(256, Role.OBSTACLE, np.uint8)
"""The role of every possible id."""
ROLES[class_ids("wall building house skyscraper window door screen_door fence column signboard")] = Role.WALL
ROLES[class_ids("bulletin_board")] = Role.WALL
ROLES[class_ids("floor rug road earth field path runway")] = Role.FLOOR
ROLES[class_ids("ceiling sky")] = Role.CEILING
ROLES[TARGET] = Role.TARGET

_FIXED_COLOURS = {
    "obstacle": (205, 95, 60),
    "target": (255, 225, 0),
    "wall": (125, 135, 160),
    "building": (105, 105, 120),
    "floor": (70, 165, 95),
    "rug": (125, 200, 140),
    "road": (50, 135, 90),
    "sidewalk": (215, 150, 200),
    "ceiling": (215, 220, 230),
    "sky": (165, 205, 240),
    "person": (225, 45, 105),
    "chair": (55, 120, 230),
    "table": (150, 90, 205),
    "sofa": (40, 185, 205),
    "door": (150, 110, 70),
    "vegetation": (125, 120, 45),
    "car": (60, 80, 200),
}
# Golden-ratio steps keep neighbouring ids apart; the hues leave out the target's yellow and the floor's green.
COLOURS = (255 * np.array([colorsys.hsv_to_rgb(0.5 + 0.58 * (i * 0.618 % 1), 0.6, 0.8) for i in range(256)])).astype(
    np.uint8
)
"""The RGB colour of every possible id."""
COLOURS[[_IDS[name] for name in _FIXED_COLOURS]] = list(_FIXED_COLOURS.values())
