"""The names that other people's data sets and models give to classes, and the vocabulary's for them."""

import re
from collections.abc import Sequence

import numpy as np

from v2r_nodes.core.vocabulary import NAMES, OBSTACLE, ROLES, Labels, Role, class_id, class_ids

UNLABELLED = 255
DATA_SETS = {
    "ade20k": NAMES[2:152],
    "cityscapes": tuple(
        """road sidewalk building wall fence pole traffic_light traffic_sign vegetation terrain sky person rider car
        truck bus train motorcycle bicycle""".split()
    ),
}
"""Class lists, in the order of a model's outputs."""

_SYNONYMS = {
    other: own
    for own, others in {
        "airplane": "aeroplane",
        "bulletin_board": "whiteboard",
        "animal": "cat dog",
        "ceiling": "ceil",
        "column": "pillar",
        "conveyor_belt": "conveyer_belt",
        "display_case": "case",
        "earth": "ground",
        "motorcycle": "minibike motorbike",
        "pedestal": "base",
        "person": "pedestrian people human",
        "rider": "bicyclist",
        "rug": "floor_mat carpet",
        "sidewalk": "pavement",
        "sofa": "couch",
        "television": "television_receiver tv",
        "traffic_sign": "signsymbol",
        "trash_can": "ashcan",
        "window": "windowpane glasses",
    }.items()
    for other in others.split()
}
_KINDS_OF = {
    "chair": "armchair swivel_chair seat stool",
    "table": "desk coffee_table pool_table",
    "person": "rider",
    "car": "bus truck van",
    "vegetation": "tree palm plant grass terrain",
}
_ROLE_CLASSES = {Role.FLOOR: ("road", "floor"), Role.WALL: ("building", "wall"), Role.CEILING: ("sky", "ceiling")}


def vocabulary_name(name: str) -> str | None:
    """None if there is no such class. Of a list of synonyms, as in "earth, ground", the first counts."""
    first, *rest = ("_".join(part.replace("-", " ").split()) for part in re.split("[,;]", name.lower()))
    # One common copy of ADE20K's names has semicolons for spaces too: "coffee;table;cocktail;table".
    for key in ("_".join([first, *rest[:2]]), "_".join([first, *rest[:1]]), first) if ";" in name else (first,):
        if _SYNONYMS.get(key, key) in NAMES and key != "target":
            return _SYNONYMS.get(key, key)
    return None


def nearest_classes(classes: Sequence[str]) -> Labels:
    """For every id, the id of the class among `classes` that stands for it: itself, its kind, or its role's."""
    table = np.full(256, OBSTACLE, np.uint8)
    for role, names in _ROLE_CLASSES.items():
        for name in (name for name in names if name in classes):
            table[np.equal(ROLES, role)] = class_id(name)
    for name in classes:
        table[class_ids(_KINDS_OF.get(name, ""))] = class_id(name)
    for name in classes:
        table[class_id(name)] = class_id(name)
    table[UNLABELLED] = UNLABELLED
    return table
